import struct

import imagecodecs
import numpy as np
import pytest
from made_images import SMOOTH, assert_near, saved, turned

from imgsvd.files.images.colour import to_srgb8
from imgsvd.files.images.reading import read_image


def cropped_avif(left, top, width, height, **options):
    """A profile of the right length holds the place of the crop box, which Pillow cannot write."""
    data = bytearray(saved(SMOOTH, "AVIF", quality=100, subsampling="4:4:4", icc_profile=b"?" * 28, **options))
    offsets = 2 * left + width - 64, 2, 2 * top + height - 32, 2
    start = data.index(b"colrprof")
    data[start : start + 36] = b"clap" + struct.pack(">8i", width, 1, height, 1, *offsets)
    data[data.index(b"ipma") + 18] |= 0x80  # the fourth property is now essential
    return bytes(data)


@pytest.mark.parametrize(("left", "top", "width", "height"), [(0, 0, 40, 20), (11, 5, 41, 21), (24, 12, 40, 20)])
def test_what_is_cropped_away_stays_away(left, top, width, height):
    expected = SMOOTH[top : top + height, left : left + width]
    assert_near(read_image(cropped_avif(left, top, width, height)).pixels, expected, 1)
    assert_near(read_image(cropped_avif(left, top, width, height, exif=turned(6))).pixels, np.rot90(expected, -1), 1)


def with_pixels_first(data):
    meta, pixels = data.index(b"meta") - 4, data.index(b"mdat") - 4
    boxes = data[meta:pixels].replace(struct.pack(">I", pixels + 8), struct.pack(">I", meta + 8))
    return data[:meta] + data[pixels:] + boxes


@pytest.mark.parametrize("bits", [10, 12])
def test_depth_and_colours_are_found_wherever_the_boxes_lie(bits):
    top = 2**bits - 1
    samples = np.rint(np.full((16, 16, 3), (200, 100, 50)) / 255 * top).astype(np.uint16)
    data = imagecodecs.avif_encode(samples, 100, bitspersample=bits, primaries=12, transfer=13)
    for layout in (data, with_pixels_first(data)):
        picture = read_image(layout)
        assert_near(picture.pixels, samples / top * 65535, 40)
        assert_near(to_srgb8(picture)[0, 0], np.array([215, 93, 31]), 2)


def test_a_deep_animation_says_that_it_lost_bits():
    data = imagecodecs.avif_encode(np.full((2, 16, 16, 3), 512, np.uint16), bitspersample=10)
    picture = read_image(data, 2)
    assert (picture.frames, picture.altered, picture.pixels[0, 0, 0]) == (2, True, 128)
