import struct
import zlib

import numpy as np
import pytest
from made_images import P3, RGB, assert_near, assert_same, png, saved
from PIL import Image

import imgsvd
from imgsvd import Metadata, Picture
from imgsvd.files.images import png as png_reader
from imgsvd.files.images.colour import to_srgb8
from imgsvd.files.images.export import image_bytes
from imgsvd.files.images.reading import read_image
from imgsvd.files.metadata import icc
from imgsvd.files.metadata.profiles import srgb_profile

ORANGE = [bytes([200, 100, 50])]
RIVALS = {
    "iCCP": b"a\0\0" + zlib.compress(icc.rgb_profile("Wide", icc.PRIMARIES[9], icc.LEVELS)),
    "cHRM": struct.pack(">8I", *(round(value * 1e5) for value in icc.PRIMARIES[9])),
    "gAMA": struct.pack(">I", 100_000),
    "sRGB": b"\0",
}


@pytest.mark.parametrize("rival", RIVALS)
@pytest.mark.parametrize(("primaries", "expected"), [(12, (215, 93, 31)), (1, (200, 100, 50))])
def test_code_points_come_before_every_other_chunk(primaries, expected, rival):
    data = png(1, 1, 8, 2, ORANGE, **{rival: RIVALS[rival]}, prVt=bytes(70_000), cICP=bytes([primaries, 13, 0, 1]))
    assert_near(to_srgb8(read_image(data))[0, 0], np.array(expected), 1)


def test_code_points_that_name_nothing_leave_the_profile():
    data = png(1, 1, 8, 2, ORANGE, iCCP=b"a\0\0" + zlib.compress(P3), cICP=bytes([2, 2, 0, 1]))
    assert read_image(data).metadata.icc == P3


def test_linear_gray_is_shown_brighter():
    assert to_srgb8(read_image(png(1, 1, 8, 0, [b"\x40"], cICP=bytes([1, 8, 0, 1])))).tolist() == [[136]]


@pytest.mark.parametrize(("kind", "unit", "white"), [("u1", 1, 255), (">u2", 256, 65535)])
def test_narrow_range_is_stretched_and_alpha_is_not(kind, unit, white):
    row = (np.array([[16, 16], [89, 16], [235, 235]]) * unit).astype(kind)
    picture = read_image(png(3, 1, 8 * row.itemsize, 4, [row.tobytes()], cICP=bytes([1, 13, 0, 0])))
    assert picture.pixels[0].tolist() == [[0, 16 * unit], [white // 3, 16 * unit], [white, 235 * unit]]
    assert picture.altered


LONG_XMP = b"<x>" + b"caption " * 400_000 + b"</x>"
LONG_PROFILE = P3 + bytes(3_000_000)


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_megabytes_of_metadata_that_we_wrote_are_read(kind):
    picture = Picture(RGB.astype(kind), Metadata(LONG_PROFILE, xmp=LONG_XMP))
    result = read_image(image_bytes(picture, "png"))
    assert_same(result.pixels, picture.pixels)
    assert result.metadata == picture.metadata


def test_compressed_text_is_read_up_to_a_limit(monkeypatch):
    data = png(1, 1, 8, 2, ORANGE, iTXt=b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(LONG_XMP))
    assert read_image(data).metadata.xmp == LONG_XMP
    monkeypatch.setattr(png_reader, "_MOST_INFLATED", 1000)
    picture = read_image(data)
    assert (picture.metadata.xmp, picture.notices) == (None, ("some metadata is dropped: unreadable text",))


def test_imagemagicks_hexadecimal_blocks_are_read():
    text = f"\nicc\n{len(srgb_profile()):8}\n{srgb_profile().hex()}\n".encode()
    assert read_image(png(1, 1, 8, 2, ORANGE, zTXt=b"Raw profile type icc\0\0" + zlib.compress(text))).metadata.srgb


def test_all_the_pixels_without_the_end_chunk_are_a_picture():
    assert_same(read_image(saved(RGB, "PNG")[:-12]).pixels, RGB)


def test_too_few_rows_are_refused():
    with pytest.raises(imgsvd.Error, match="cut short"):
        read_image(png(1, 2, 8, 2, ORANGE))


def test_libpngs_remarks_stay_off_the_terminal(caplog):
    interlaced = png(1, 1, 8, 2, ORANGE, IHDR=struct.pack(">IIBB2xB", 1, 1, 8, 2, 1))
    assert read_image(interlaced).pixels.tolist() == [[[200, 100, 50]]]
    assert caplog.records == []


def test_a_side_that_libpng_refuses_is_read():
    assert read_image(png(1_000_001, 1, 8, 0, [bytes(1_000_001)])).pixels.shape == (1, 1_000_001)


def test_a_still_picture_before_an_animation_is_a_frame():
    rest = [Image.new("L", (4, 4), level) for level in (100, 200)]
    data = saved(Image.new("L", (4, 4), 7), "PNG", save_all=True, default_image=True, append_images=rest)
    assert [read_image(data, frame).pixels[0, 0] for frame in (1, 2, 3)] == [7, 100, 200]
