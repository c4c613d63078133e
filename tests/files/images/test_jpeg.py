import io
import re
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from made_images import SMOOTH, assert_near, assert_same, jpeg_with, saved, segment
from PIL import ExifTags, Image

import imgsvd
from imgsvd.files.images.colour import to_srgb8
from imgsvd.files.images.reading import read_image
from imgsvd.files.metadata.policy import stripped
from imgsvd.files.metadata.profiles import srgb_profile

Tag, IFD = ExifTags.Base, ExifTags.IFD
NOISE = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
KINDS = {
    "baseline": saved(NOISE, "JPEG"),
    "progressive": saved(NOISE, "JPEG", progressive=True),
    "restarts": saved(NOISE, "JPEG", restart_marker_rows=1),
    "gray": saved(NOISE[..., 0], "JPEG"),
    "CMYK": saved(Image.fromarray(NOISE).convert("CMYK"), "JPEG"),
    "stray bytes": saved(NOISE, "JPEG").replace(b"\xff\xdb", b"\0\0\xff\xdb", 1),
    "wrong scan header": saved(NOISE, "JPEG").replace(b"\x03\x11\0\x3f\0", b"\x03\x11\0\0\0", 1),
}
END = b"\xff\xd9"
TRAILER = b"\0\0\x01\x0aImage_UTC_Data" + np.random.default_rng(1).bytes(200) + b"\xff\x3fSEFT"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("ending", [b"", TRAILER, END + TRAILER, bytes(500), b"junk" * 9 + END, KINDS["gray"]], ids=len)
def test_all_the_pixels_are_a_picture_however_the_file_ends(kind, ending):
    expected = np.asarray(Image.open(io.BytesIO(KINDS[kind])).convert("L" if kind == "gray" else "RGB"))
    assert_same(read_image(KINDS[kind][:-2] + ending).pixels, expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("ending", [b"", END, END + TRAILER, bytes(9000)], ids=len)
@pytest.mark.parametrize("share", [0.1, 0.5, 0.98])
def test_missing_pixels_are_refused_however_the_file_ends(kind, ending, share, capfd):
    with pytest.raises(imgsvd.Error, match="cut short"):
        read_image(KINDS[kind][: int(share * len(KINDS[kind]))] + ending)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", ["baseline", "restarts"])
def test_a_gap_in_the_middle_is_refused(kind):
    with pytest.raises(imgsvd.Error, match="cut short"):
        read_image(KINDS[kind][:1200] + KINDS[kind][2400:])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("lost", [2, 3, 5, 20])
def test_a_cut_in_the_very_last_blocks_is_refused(kind, lost):
    with pytest.raises(imgsvd.Error, match="cut short"):
        read_image(KINDS[kind][: -2 - lost] + END)


@pytest.mark.parametrize("lost", [1, 8])  # restarts count up to 8, so after that loss they are still in order
def test_a_loss_of_whole_restart_intervals_is_refused(lost):
    data = saved(NOISE, "JPEG", restart_marker_blocks=1)
    restarts = [match.start() for match in re.finditer(rb"\xff[\xd0-\xd7]", data)]
    with pytest.raises(imgsvd.Error, match="cut short"):
        read_image(data[: restarts[2]] + data[restarts[2 + lost] :])


def test_a_progressive_file_without_an_early_scan_is_refused():
    data = KINDS["progressive"]
    second_scan = data.index(b"\xff\xc4", data.index(b"\xff\xda"))
    with pytest.raises(imgsvd.Error, match="a scan is missing"):
        read_image(data[:second_scan] + data[data.index(b"\xff\xc4", second_scan + 2) :])


def test_a_progressive_file_without_its_last_scan():
    early = KINDS["progressive"][: KINDS["progressive"].rindex(b"\xff\xc4")]
    with pytest.raises(imgsvd.Error, match="cut short"):
        read_image(early)
    assert "finest detail" in read_image(early + END).notices[0]  # some web sites serve such files on purpose


ARITHMETIC = Path(__file__).with_name("arithmetic.jpg").read_bytes()  # part of camera.png, from cjpeg -arithmetic


def test_an_arithmetic_coded_file_is_read():
    camera = imgsvd.load(Path(__file__).parents[3] / "sample_images/camera.png").pixels
    assert_near(read_image(ARITHMETIC).pixels, camera[100:164, 200:264], 5)


@pytest.mark.parametrize("ending", [b"", END, bytes(9000)], ids=len)
@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_a_cut_arithmetic_coded_file_is_refused(ending, share):
    with pytest.raises(imgsvd.Error, match="cut short"):
        read_image(ARITHMETIC[: int(share * len(ARITHMETIC))] + ending)


def test_a_whole_arithmetic_coded_file_may_omit_any_number_of_zeros():
    stripes = Path(__file__).with_name("arithmetic-stripes.jpg")  # from cjpeg -arithmetic -progressive -quality 50
    assert_near(read_image(stripes).pixels, np.tile(np.uint8([0, 255]), (256, 192)), 30)
    assert "may be cut short" in read_image(stripes).notices[0]
    assert not read_image(ARITHMETIC).notices


def test_12_bits_come_as_16():
    data = imagecodecs.jpeg8_encode(SMOOTH * np.uint16(16), 98, bitspersample=12, subsampling="444")
    assert_near(read_image(data).pixels, SMOOTH * np.uint16(256), 256)


def camera(colour_space, rules=None, primaries=False):
    exif = Image.Exif()
    exif[IFD.Exif] = {Tag.ColorSpace: colour_space} | ({IFD.Interop: {1: rules}} if rules else {})
    if primaries:
        exif[Tag.WhitePoint], exif[Tag.PrimaryChromaticities] = (0.313, 0.329), (0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
        exif[IFD.Exif][Tag.Gamma] = 2.2
    return exif


GREEN = np.full((16, 16, 3), (100, 160, 70), np.uint8)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("exif", [camera(0xFFFF, "R03"), camera(0xFFFF, primaries=True), camera(2)])
def test_adobe_rgb_stated_only_in_exif_becomes_a_profile_that_outlives_it(exif, format):
    picture = read_image(saved(GREEN, format, exif=exif, quality=100, lossless=True))
    shown = to_srgb8(imgsvd.Picture(picture.pixels, stripped(picture.metadata)))
    np.testing.assert_allclose(shown[0, 0], (53, 161, 60), atol=2)


def test_exif_does_not_overrule_a_profile_or_invent_one():
    converted = read_image(saved(GREEN, "JPEG", exif=camera(0xFFFF, "R03"), icc_profile=srgb_profile())).metadata
    assert (converted.icc, converted.srgb) == (None, True)
    for exif in (camera(1, "R98"), camera(1, "R03", primaries=True), camera(0xFFFF)):
        assert read_image(saved(GREEN, "JPEG", exif=exif)).metadata.icc is None


def test_a_profile_in_several_segments_is_joined():
    profile = bytes(16) + b"RGB " + np.random.default_rng(0).bytes(150_000)
    assert read_image(saved(SMOOTH, "JPEG", icc_profile=profile)).metadata.icc == profile


def test_segments_and_trailers_that_are_dropped_are_named():
    picture = read_image(jpeg_with(segment(0xE5, b"ssuniqueid"), segment(0xEB, b"JP..jumbc2pa")) + TRAILER)
    assert len(picture.notices) == 2
    assert all(words in " ".join(picture.notices) for words in ("APP5", "Content Credentials", "follows the picture"))
