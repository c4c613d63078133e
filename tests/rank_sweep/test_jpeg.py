"""The JPEG that the codecs are compared with."""

import io

import numpy as np
import pytest
from PIL import Image

from imgsvd.rank_sweep.jpeg import optimised_jpeg


@pytest.mark.parametrize("shape", [(400, 400), (400, 400, 3)])
def test_noise_gives_a_jpeg_that_pillow_reads_and_that_is_smaller_than_a_plain_one(shape):
    pixels = 255 * np.random.default_rng(0).integers(0, 2, shape, np.uint8)
    data, decoded = optimised_jpeg(pixels, 94)
    plain = io.BytesIO()
    Image.fromarray(pixels).save(plain, "JPEG", quality=94)
    np.testing.assert_array_equal(decoded, Image.open(io.BytesIO(data)))
    np.testing.assert_array_equal(decoded, Image.open(plain))
    assert len(data) < plain.tell()
