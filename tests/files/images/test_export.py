import io
from pathlib import Path

import numpy as np
import pytest
import pyvips
import tifffile
from PIL import ExifTags, Image

from imgsvd import Error, Metadata, Picture
from imgsvd.files.images import colour
from imgsvd.files.images.export import LOSSY_FORMATS, check_format, format_notices, image_bytes
from imgsvd.files.images.reading import read_image
from imgsvd.files.metadata import icc

DEEP = np.random.default_rng(0).integers(0, 65536, (9, 7, 4), np.uint16)
PHOTO = Picture(read_image(Path(__file__).parents[3] / "sample_images/chelsea.png").pixels[100:164, 150:246])
PROFILE = icc.rgb_profile("Display P3", icc.PRIMARIES[12], icc.tone_curve(icc.SRGB_CURVE))


def reopened(picture, format):
    return Image.open(io.BytesIO(image_bytes(picture, format)))


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_other_readers_get_the_exact_pixels_from_png_and_tiff(channels, kind, monkeypatch):
    monkeypatch.setattr("imgsvd.model.strips._STRIP_PIXELS", 30)
    picture = Picture(DEEP[..., :channels].astype(kind).squeeze())
    from_png = pyvips.Image.pngload_buffer(image_bytes(picture, "png"), fail_on="warning").numpy()
    np.testing.assert_array_equal(from_png, picture.pixels, strict=True)
    np.testing.assert_array_equal(
        tifffile.imread(io.BytesIO(image_bytes(picture, "tiff"))), picture.pixels, strict=True
    )


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
@pytest.mark.parametrize("format", ["png", "jpg", "webp", "avif", "tiff"])
def test_profile_exif_and_xmp_go_into_every_format(format, kind, order):
    exif = Image.Exif()
    exif.endian = order
    exif[ExifTags.Base.Make], exif[ExifTags.IFD.Exif] = "Maker", {ExifTags.Base.LensModel: "A long lens"}
    picture = Picture(DEEP[..., :3].astype(kind), Metadata(PROFILE, exif=exif.tobytes()[6:], xmp=b"<x>caption</x>"))
    image = reopened(picture, format)
    assert (image.info["icc_profile"], image.info["xmp"]) == (PROFILE, b"<x>caption</x>")
    assert image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.LensModel] == "A long lens"
    if format in ("png", "tiff"):
        np.testing.assert_array_equal(read_image(image_bytes(picture, format)).pixels, picture.pixels)


@pytest.mark.parametrize("format", ["png", "jpg", "webp", "avif", "tiff"])
def test_the_srgb_flag_survives(format):
    picture = Picture(DEEP[..., :3], Metadata(srgb=True))
    assert read_image(image_bytes(picture, format)).metadata == picture.metadata


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_gamma_goes_into_png(kind):
    picture = Picture(DEEP.astype(kind), Metadata(gamma=1.0))
    assert reopened(picture, "png").info["gamma"] == 1.0
    assert format_notices(picture, "png") == []


@pytest.mark.parametrize("format", ["jpg", "webp", "avif", "tiff"])
@pytest.mark.parametrize(
    ("shape", "metadata"),
    [
        ((8, 8), Metadata(gamma=1.0)),
        ((8, 8, 3), Metadata(gamma=1.0)),
        ((8, 8), Metadata(icc.gray_profile("a", icc.LEVELS))),
    ],
    ids=["gray with a gamma", "colour with a gamma", "gray with a profile"],
)
def test_linear_light_looks_the_same_in_every_format(shape, metadata, format):
    picture = Picture(np.full(shape, 64, np.uint8), metadata)
    np.testing.assert_allclose(colour.to_srgb8(read_image(image_bytes(picture, format))), 137, atol=1)
    assert format_notices(picture, format) == []


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(1, 1), (3000, 1), (200, 300, 4)])
def test_a_quick_png_holds_even_noise_exactly(shape, kind):
    noise = np.random.default_rng(0).integers(0, np.iinfo(kind).max, shape, kind)[::-1]
    for quick in (False, True):
        data = image_bytes(Picture(noise), "png", quick=quick)
        np.testing.assert_array_equal(read_image(data).pixels, noise, strict=True)


def test_a_quick_jpeg_is_pillows_plain_one():
    plain = io.BytesIO()
    Image.fromarray(PHOTO.pixels).save(plain, "JPEG", quality=75)
    assert image_bytes(PHOTO, "jpg", quality=75, quick=True) == plain.getvalue()
    assert len(image_bytes(PHOTO, "jpg", quality=75)) < len(plain.getvalue())


def test_16_bits_are_scaled_for_webp_with_a_notice():
    picture = Picture(DEEP[..., :3])
    np.testing.assert_array_equal(reopened(picture, "webp"), np.rint(picture.pixels / 257))
    assert "16 bits are scaled" in format_notices(picture, "webp")[0]


def test_jpeg_shows_white_where_the_picture_is_clear():
    picture = Picture(np.full((8, 8, 4), (255, 0, 0, 0), np.uint8))
    assert np.asarray(reopened(picture, "jpg")).min() == 255
    assert "over white" in format_notices(picture, "jpg")[0]


def test_a_block_too_long_for_jpeg_is_dropped_with_a_notice():
    picture = Picture(np.zeros((8, 8), np.uint8), Metadata(xmp=b"<x>" + b"a" * 70_000 + b"</x>"))
    assert "xmp" not in reopened(picture, "jpg").info
    assert "XMP is too long" in format_notices(picture, "jpg")[0]


@pytest.mark.parametrize(("format", "side"), [("webp", 16_383), ("jpg", 65_500)])
def test_the_limits_are_the_formats_own(format, side):
    assert reopened(Picture(np.zeros((1, side), np.uint8)), format).width == side
    with pytest.raises(Error, match=f"at most {side:,} pixels"):
        check_format(1, side + 1, format)


@pytest.mark.parametrize("format", LOSSY_FORMATS)
def test_a_size_gets_the_highest_quality_that_fits(format):
    at_60 = image_bytes(PHOTO, format, quality=60)
    assert len(at_60) <= len(image_bytes(PHOTO, format, size=len(at_60) + 20)) <= len(at_60) + 20
    assert len(image_bytes(PHOTO, format, quality=30)) < len(at_60) < len(image_bytes(PHOTO, format))
    with pytest.raises(Error, match=f"at least {len(image_bytes(PHOTO, format, quality=1)):,} bytes"):
        image_bytes(PHOTO, format, size=50)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_avif_holds_gray_colour_and_alpha(channels):
    pixels = np.dstack([PHOTO.pixels, PHOTO.pixels[..., 0] | 128])[..., -channels:].squeeze()
    back = reopened(Picture(pixels), "avif").convert(Image.fromarray(pixels).mode)
    assert np.abs(np.asarray(back, int) - pixels).mean() < 2
    assert read_image(image_bytes(Picture(pixels), "avif")).pixels.shape == pixels.shape


@pytest.mark.parametrize("format", LOSSY_FORMATS)
def test_a_lossy_copy_does_not_depend_on_hidden_colour(format):
    one = DEEP.astype(np.uint8)
    one[2:7, :, 3] = 0
    other = one.copy()
    other[2:7, :, :3] = 7
    assert image_bytes(Picture(one), format, quality=80) == image_bytes(Picture(other), format, quality=80)


def test_noise_does_not_overflow_the_jpeg_writer(capfd):
    noise = Picture(np.random.default_rng(0).integers(0, 2, (300, 300, 3), np.uint8) * np.uint8(255))
    assert all(image_bytes(noise, "jpg", quality=quality) for quality in range(70, 101))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("format", "target"),
    [("png", {"quality": 50}), ("tiff", {"size": 900}), ("jpg", {"quality": 0}), ("webp", {"quality": 9, "size": 900})],
)
def test_a_target_that_cannot_apply_is_refused(format, target):
    with pytest.raises(ValueError, match="quality"):
        image_bytes(PHOTO, format, **target)
