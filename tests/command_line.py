"""What the tests of compress, decompress and info share."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

with Image.open(Path(__file__).parents[1] / "sample_images" / "chelsea.png") as cat:
    PHOTO = np.asarray(cat.convert("RGB").crop((130, 80, 226, 144)))


class Result(NamedTuple):
    status: int
    out: bytes
    messages: list[str]

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def text(self):
        return self.out.decode()

    @property
    def record(self):
        (only,) = self.json["files"]
        return only

    @property
    def statuses(self):
        return [record["status"] for record in self.json["files"]]


def save(name, pixels=PHOTO, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name, **options)


def files(folder="."):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def assert_one_line(result, status, *words):
    assert (result.status, len(result.messages)) == (status, 1), result.messages
    assert not [word for word in words if word not in result.messages[0]], result.messages
