"""In a 16-bit picture, outliers of any share leave the rest about as close as it would be without them."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import imgsvd

SAMPLES = Path(__file__).parents[3] / "sample_images"
SIDE = 192


def dim(name, black=2000):
    pixels = imgsvd.load(SAMPLES / name).pixels[60 : 60 + SIDE, 150 : 150 + SIDE]
    return (black + 4.0 * pixels + np.random.default_rng(0).normal(0, 4, pixels.shape)).astype(np.uint16)


def scattered(share):
    return np.random.default_rng(1).random((SIDE, SIDE)) < share


def band(share):
    return np.indices((SIDE, SIDE)).sum(axis=0) < SIDE * np.sqrt(2 * share)


def label():
    image = Image.new("L", (SIDE, SIDE))
    ImageDraw.Draw(image).text((5, 5), "20 um\n12:03:55", fill=255, font_size=30)
    return np.asarray(image)


def noise(lowest):
    return np.random.default_rng(2).integers(lowest, 65536, (SIDE, SIDE))


OUTLIERS = {
    "0.2% saturated": (scattered(0.002), 65535),
    "5% saturated": (scattered(0.05), 65535),
    "30% saturated": (scattered(0.3), 65535),
    "5% hot, at any level": (scattered(0.05), noise(4000)),
    "30% hot, at any level": (scattered(0.3), noise(4000)),
    "5% dead": (scattered(0.05), 0),
    "a saturated corner": (band(0.3), 65535),
    "mostly saturated": (~band(0.1), 65535),
    "a saturated corner with noise": (band(0.3), noise(65400)),
    "a black corner": (band(0.3), 0),
    "a label with soft edges": (label() > 0, 257 * label().astype(int)),
}


@pytest.mark.parametrize("name", ["camera.png", "astronaut.png"])
@pytest.mark.parametrize("kind", OUTLIERS)
def test_outliers_do_not_set_the_step(kind, name):
    where, values = OUTLIERS[kind]
    clean = dim(name)
    spoilt = clean.copy()
    np.atleast_3d(spoilt)[where] = np.broadcast_to(values, where.shape)[where, None]
    errors = [
        (imgsvd.decode(imgsvd.encode(pixels, quality=75)).astype(float) - pixels)[~where] for pixels in (clean, spoilt)
    ]
    without, among = (np.sqrt(np.mean(error**2)) for error in errors)
    assert among < 1.3 * without


@pytest.mark.parametrize("name", ["astronaut.png", "camera.png", "coffee.png", "rocket.jpg", "flag-japan.png"])
def test_a_full_range_picture_takes_about_the_bytes_of_its_8_bit_copy(name):
    pixels = imgsvd.load(SAMPLES / name).pixels
    assert len(imgsvd.encode(pixels.astype(np.uint16) * 257, quality=75)) < 1.2 * len(imgsvd.encode(pixels, quality=75))
