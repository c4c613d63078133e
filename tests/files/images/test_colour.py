import numpy as np
import pytest
import pyvips
from PIL import Image, ImageCms

from imgsvd import Metadata, Picture
from imgsvd.files.images.colour import over_white, reduced, to_8_bits, to_gray, to_srgb8
from imgsvd.files.metadata import icc
from imgsvd.files.metadata.profiles import fitted_profile, srgb_profile

RGBA = np.random.default_rng(0).integers(0, 256, (40, 60, 4), np.uint8)


def vips_profile(name):
    image = pyvips.Image.new_from_array(RGBA[..., :3], interpretation="srgb")
    return image.icc_transform(name).get("icc-profile-data")


def test_gray_is_pillows_luma_with_the_alpha_and_without_the_rgb_profile():
    gray = to_gray(Picture(RGBA, Metadata(icc=vips_profile("p3"), xmp=b"<x/>")))
    np.testing.assert_array_equal(gray.pixels, Image.fromarray(RGBA).convert("LA"))
    assert gray.metadata == Metadata(xmp=b"<x/>")


def test_gray_keeps_the_tones_of_a_linear_profile():
    linear = Metadata(icc=icc.rgb_profile("Linear", icc.PRIMARIES[9], icc.LEVELS))
    assert to_srgb8(to_gray(Picture(np.full((1, 1, 3), 64, np.uint8), linear))).tolist() == [[137]]


def test_gray_keeps_16_bits():
    pixels = np.array([[[65535] * 3, [301] * 3, [65535, 0, 0]]], np.uint16)
    assert to_gray(Picture(pixels)).pixels.tolist() == [[65535, 301, 19595]]


def test_16_bits_are_scaled_and_rounded():
    levels = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    np.testing.assert_array_equal(to_8_bits(levels), np.rint(levels / 257))


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_over_white_is_the_usual_blend(scale):
    pixels, top = RGBA * scale, 255 * int(scale)
    opacity = pixels[..., 3:] / top
    np.testing.assert_array_equal(over_white(pixels), np.rint(pixels[..., :3] * opacity + top * (1 - opacity)))


def test_figures_get_srgb():
    profile = vips_profile("p3")
    image = pyvips.Image.new_from_array(RGBA[..., :3], interpretation="srgb")
    shown = to_srgb8(Picture(RGBA, Metadata(icc=profile)))
    np.testing.assert_allclose(shown[..., :3], image.icc_transform("srgb", input_profile="p3").numpy(), atol=2)
    np.testing.assert_array_equal(shown[..., 3], RGBA[..., 3])


def test_linear_light_is_brightened_for_the_screen():
    assert to_srgb8(Picture(np.array([[0, 64, 255]], np.uint8), Metadata(gamma=1.0))).tolist() == [[0, 136, 255]]


def test_a_made_profile_acts_like_a_published_one():
    made = icc.rgb_profile("P3", icc.PRIMARIES[12], icc.tone_curve(icc.SRGB_CURVE))
    ours, theirs = (to_srgb8(Picture(RGBA, Metadata(icc=profile))) for profile in (made, vips_profile("p3")))
    assert np.abs(ours.astype(int) - theirs).mean() < 0.3


def test_hdr_paper_white_is_bright_and_not_clipped():
    for curve, paper_white in ((icc.PQ, 0.58), (icc.HLG, 0.75)):  # ITU-R BT.2408's signal levels for 203 nits
        assert np.interp(paper_white, icc.LEVELS, icc.tone_curve(curve)) == pytest.approx(np.tanh(1), abs=0.01)


def test_plain_srgb_becomes_a_flag_whoever_wrote_it():
    for profile in (
        ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
        vips_profile("srgb"),
        srgb_profile(),
    ):
        assert fitted_profile(Metadata(icc=profile), 3) == Metadata(srgb=True)


def test_a_profile_is_not_taken_for_srgb_by_its_name():
    near = icc.rgb_profile("sRGB", icc.PRIMARIES[1], icc.LEVELS**2.2)
    assert fitted_profile(Metadata(icc=near), 3) == Metadata(icc=near)


def test_reducing_agrees_with_pillow_and_never_enlarges():
    picture = Picture(RGBA[..., :3] // 2 + 64)
    expected = Image.fromarray(picture.pixels).resize((30, 20), Image.Resampling.LANCZOS)
    np.testing.assert_allclose(reduced(picture, 30).pixels, expected, atol=1)
    assert reduced(picture, 100) is picture


def test_hidden_colours_do_not_bleed_when_reducing():
    pixels = np.zeros((8, 8, 4), np.uint16)
    pixels[:, ::2], pixels[:, 1::2] = (1000, 0, 0, 65535), (0, 65535, 0, 0)
    small = reduced(Picture(pixels), 4).pixels
    assert small.dtype == np.uint16
    assert (small[..., :3] == (1000, 0, 0)).all()
