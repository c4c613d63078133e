from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from imgsvd.lesson.builder import page_bytes
from imgsvd.lesson.content import make_lesson
from imgsvd.model.picture import Picture


@pytest.fixture(scope="session")
def photo():
    """200×300 colour: several checkpoints deep, and quick."""
    return np.asarray(Image.open(Path(__file__).parents[2] / "sample_images" / "coffee.png").reduce(2))


@pytest.fixture(scope="session")
def lesson(photo):
    return make_lesson(Picture(photo), "coffee.png")


@pytest.fixture(scope="session")
def lesson_file(lesson, tmp_path_factory):
    path = tmp_path_factory.mktemp("lesson") / "lesson.html"
    path.write_bytes(page_bytes(lesson))
    return path
