import io

import numpy as np
import pytest
from made_stacks import picture
from PIL import Image

from imgsvd.codec.stack.encode.targets import Planner
from imgsvd.codec.stack.progress import Meter
from imgsvd.parallel import in_turn


def passing_object(number):
    """One frame of a fixed camera's video."""
    frame, file = picture("coffee.png", "RGB")[:288, :288].copy(), io.BytesIO()
    frame[100:140, 15 * number : 15 * number + 40] = picture("astronaut.png", "RGB")[90:130, 200:240]
    Image.fromarray(frame).save(file, "JPEG", quality=80)
    return np.asarray(Image.open(file))


@pytest.mark.parametrize("step", [6, 20])
def test_the_filters_save_about_what_was_foreseen_although_components_differ(step):
    frames = np.stack([passing_object(number) for number in range(16)])
    encoding = Planner(frames, "best", in_turn, Meter(None)).encoding(step)
    before, foreseen, after = (
        encoding.run(1, measure=True, learn=learn).squared_error for learn in (False, True, False)
    )
    assert after < before
    assert after == pytest.approx(foreseen, rel=0.03)
