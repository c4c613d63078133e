"""The gate that every picture passes, and what a picture can do for itself."""

import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

import imgsvd
from imgsvd import Metadata, Picture
from imgsvd.api.prepare import checked_picture
from imgsvd.files.metadata import icc
from imgsvd.model import transparent as hidden
from imgsvd.model.picture import as_picture

RAMPS = np.dstack(np.broadcast_arrays(np.arange(48) * 5, np.arange(32)[:, None] * 8, 90, 255)).astype(np.uint8)
P3 = icc.rgb_profile("Display P3", icc.PRIMARIES[12], icc.tone_curve(icc.SRGB_CURVE))
Tag = ExifTags.Base


def erased(seed, kind=np.uint8, channels=4):
    """The same visible picture for every seed, with another secret under alpha 0."""
    pixels = RAMPS[..., -channels:].astype(kind)
    pixels[4:28, 8:] = np.random.default_rng(seed).integers(0, 256, (24, 40, channels))
    pixels[4:28, 8:, -1] = 0
    return pixels


def exif_of(tags):
    exif = Image.Exif()
    exif.update(tags)
    return exif.tobytes()[6:]


@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_hidden_colour_is_replaced_and_nothing_else(kind, channels, monkeypatch):
    monkeypatch.setattr(hidden, "_TILE", 12)  # some tiles are whole, some partly hidden and some wholly
    pixels = erased(1, kind, channels)
    filled = as_picture(pixels).pixels
    np.testing.assert_array_equal(filled, as_picture(erased(2, kind, channels)).pixels, strict=True)
    np.testing.assert_array_equal(filled[pixels[..., -1] > 0], pixels[pixels[..., -1] > 0])
    np.testing.assert_array_equal(filled[..., -1], pixels[..., -1])
    np.testing.assert_array_equal(pixels, erased(1, kind, channels))
    assert as_picture(pixels, keep_hidden=True).pixels is pixels


def test_a_result_passes_again_without_work_and_cannot_gain_a_secret():
    filled = as_picture(erased(1)).pixels
    assert as_picture(filled).pixels is filled
    with pytest.raises(ValueError, match="read-only"):
        filled[0, 0, -1] = 0


@pytest.mark.parametrize("mode", Image.MODES)
def test_a_pillow_image_in_any_mode_is_the_picture_that_it_shows(mode):
    if mode.startswith(("I", "F")):
        expected = RAMPS[..., 0] * np.uint16(257)
        image = Image.new(mode, (48, 32))
        for (row, column), value in np.ndenumerate(expected):
            image.putpixel((column, row), value / 65535 if mode == "F" else int(value))
    else:
        plain = {"La": "LA", "RGBa": "RGBA"}.get(mode, "RGB")
        image = Image.fromarray(RAMPS).convert(plain).convert(mode)
        shown = {"1": "L", "L": "L", "LA": "LA", "La": "LA", "PA": "RGBA", "RGBA": "RGBA"}.get(mode, plain)
        expected = np.asarray(image.convert(shown))
    np.testing.assert_array_equal(checked_picture(image).pixels, expected, strict=True)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "WEBP", "AVIF"])
def test_a_pillow_image_is_upright_and_has_its_profile(format):
    file = io.BytesIO()
    Image.fromarray(RAMPS[..., :3]).save(file, format, icc_profile=P3, exif=b"Exif\0\0" + exif_of({Tag.Orientation: 6}))
    picture = checked_picture(Image.open(file))
    np.testing.assert_array_equal(picture.pixels, ImageOps.exif_transpose(Image.open(file)))
    assert (picture.pixels.shape, picture.metadata.icc) == ((48, 32, 3), P3)


def test_a_fax_has_tall_pixels():
    metadata = Metadata(exif=exif_of({Tag.XResolution: 204.0, Tag.YResolution: 98.0}))
    assert Picture(RAMPS, metadata).pixel_aspect == pytest.approx(98 / 204)
    assert Picture(RAMPS, Metadata(exif=b"unreadable")).pixel_aspect == 1


def test_a_notebook_gets_a_small_png_in_srgb():
    wide = np.full((10, 3200, 3), (200, 100, 50), np.uint8)
    shown = Image.open(io.BytesIO(Picture(wide, Metadata(icc=P3))._repr_png_()))
    assert (shown.format, shown.size) == ("PNG", (1600, 5))
    np.testing.assert_allclose(shown.getpixel((9, 2)), (215, 93, 31), atol=2)
    assert Picture(erased(1))._repr_png_() == Picture(erased(2))._repr_png_()


def test_numpy_takes_a_picture_for_its_pixels():
    assert np.asarray(Picture(RAMPS)) is RAMPS


@pytest.mark.parametrize("name", ["a.png", "a.JPEG", "a.webp", "a.avif", "a.tif", "a.isvd"])
def test_a_picture_is_saved_by_its_suffix_and_without_its_place(name, tmp_path):
    picture = Picture(RAMPS[..., :3], Metadata(P3, xmp=b'<x City="Oslo" Title="Ramps"/>'))
    target = {"rank": 8} if name == "a.isvd" else {}
    picture.save(tmp_path / name, **target)
    back = imgsvd.load(tmp_path / name)
    np.testing.assert_allclose(back.pixels, picture.pixels, atol=6)
    assert (back.metadata.icc, back.metadata.xmp) == (P3, b'<x Title="Ramps"/>')
    picture.save(str(tmp_path / name), keep_location=True, **target)
    assert b"Oslo" in imgsvd.load(tmp_path / name).metadata.xmp


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.tif"])
def test_a_saved_picture_has_hidden_colour_only_on_request(name, tmp_path):
    Picture(erased(1)).save(tmp_path / name)
    np.testing.assert_array_equal(imgsvd.load(tmp_path / name).pixels, as_picture(erased(2)).pixels)
    Picture(erased(1)).save(tmp_path / name, lossless=True)
    np.testing.assert_array_equal(imgsvd.load(tmp_path / name).pixels, erased(1))


def test_saving_says_what_it_cannot_do(tmp_path):
    with pytest.raises(imgsvd.Error, match=r"must end in \.png"):
        Picture(RAMPS).save(tmp_path / "a.gif")
    with pytest.raises(imgsvd.Error, match="lossless goes with"):
        Picture(RAMPS).save(tmp_path / "a.jpg", lossless=True)
    assert list(tmp_path.iterdir()) == []
    with pytest.warns(UserWarning, match="over white"):
        Picture(RAMPS).save(tmp_path / "a.jpg")
