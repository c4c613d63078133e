"""Images as people really save them. Each file is made here, from pixels that the test knows."""

import io
import struct
import subprocess
import sys

import numpy as np
import pytest
import pyvips
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from made_images import DEEP, P3, RGB, SMOOTH, assert_near, assert_same, heic, png, saved, tiff, turned
from PIL import Image, ImageOps

import imgsvd
from imgsvd.files.images import colour
from imgsvd.files.images.reading import read_image
from imgsvd.files.metadata import icc


@pytest.mark.parametrize("format", ["PNG", "TIFF", "BMP", "PPM", "GIF", "WEBP"])
def test_lossless_formats_give_their_pixels(format):
    data = saved(RGB, format, lossless=True)
    picture = read_image(data)
    assert_same(picture.pixels, RGB)
    assert (picture.frames, picture.file_bytes, picture.notices) == (1, len(data), ())


@pytest.mark.parametrize("compression", ["tiff_lzw", "tiff_adobe_deflate", "packbits", "lzma", "zstd"])
def test_tiff_compressions(compression):
    assert_same(read_image(saved(RGB, "TIFF", compression=compression)).pixels, RGB)


def test_strips_join_without_a_seam(monkeypatch):
    monkeypatch.setattr("imgsvd.model.strips._STRIP_PIXELS", 40)
    for format in ("PNG", "TIFF"):
        assert_same(read_image(saved(RGB, format, exif=turned(6))).pixels, np.rot90(RGB, -1))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "TIFF", "AVIF"])
def test_pictures_are_turned_once_and_keep_no_stale_tag(format, orientation, tmp_path):
    reference = Image.fromarray(SMOOTH)
    reference.getexif()[0x0112] = orientation
    path = tmp_path / "photo"  # by path, since that is how Pillow scrambles an uncompressed TIFF
    path.write_bytes(saved(SMOOTH, format, exif=turned(orientation)))
    picture = read_image(path)
    assert_near(picture.pixels, np.asarray(ImageOps.exif_transpose(reference)))
    exif = Image.Exif()
    exif.load(picture.metadata.exif)
    assert exif[0x010F] == "Maker"
    assert 0x0112 not in exif


def test_heic_is_not_turned_twice():
    picture = read_image(heic(SMOOTH, exif=turned(6).tobytes()))
    assert_near(picture.pixels, np.rot90(SMOOTH, -1))


def test_an_orientation_in_xmp_alone_counts():
    picture = read_image(saved(RGB, "WEBP", lossless=True, xmp=b'<x tiff:Orientation="3"/>'))
    assert_same(picture.pixels, RGB[::-1, ::-1])
    assert b"Orientation" not in picture.metadata.xmp


@pytest.mark.parametrize("exif", [b"Exif\0\0garbage", b"Exif\0\0II*\0\xff\xff\xff\x7f"])
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_unreadable_exif_does_not_stop_the_job(exif):
    picture = read_image(saved(SMOOTH, "JPEG", exif=exif))
    assert_near(picture.pixels, SMOOTH)
    assert picture.metadata.exif is None
    assert "EXIF is unreadable" in picture.notices[0]


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bits_keep_their_low_byte(channels):
    pixels = DEEP[..., :channels].squeeze()
    rows = [row.astype(">u2").tobytes() for row in pixels]
    assert_same(read_image(png(10, 6, 16, [0, 4, 2, 6][channels - 1], rows)).pixels, pixels)
    options = {"photometric": "rgb" if channels > 2 else "minisblack", "extrasamples": [2] * (1 - channels % 2)}
    assert_same(read_image(tiff(pixels, byteorder=">", **options)).pixels, pixels)


def test_deep_pnm_is_scaled_to_16_bits():
    expected = np.array([[[0, 32800, 65535]]], np.uint16)
    assert_same(read_image(b"P6\n1 1\n1023\n" + struct.pack(">3H", 0, 512, 1023)).pixels, expected)
    assert_same(read_image(b"P3\n# note\n1 1\n1023\n0 512 # more\n1023\n").pixels, expected)
    assert_same(read_image(b"P5 2 1 65535\n\x01\x02\xff\xfe").pixels, np.array([[0x0102, 0xFFFE]], np.uint16))


def test_10_bit_avif_and_heic_come_at_16_bits_with_white_at_the_top():
    pixels = np.repeat(np.linspace(0, 65535, 64).astype(np.uint16), 3).reshape(1, 64, 3).repeat(32, axis=0)
    deep = pyvips.Image.new_from_array(pixels, interpretation="rgb16")
    for data in (deep.heifsave_buffer(compression="av1", bitdepth=10, lossless=True), heic(pixels, mode="RGB;16")):
        result = read_image(data).pixels
        assert_near(result, pixels, 64)
        assert result.max() == 65535


def test_floats_from_0_to_1_become_16_bits():
    picture = read_image(tiff(np.array([[0, 0.25, 1]], np.float32)))
    assert_same(picture.pixels, np.array([[0, 16384, 65535]], np.uint16))
    assert "16 bits" in picture.notices[0]


@pytest.mark.parametrize(("value", "kind"), [(1.5, "f4"), (-0.1, "f4"), (np.nan, "f4"), (-3, "i2"), (70000, "i4")])
def test_samples_out_of_range_are_an_error_not_a_clip(value, kind):
    with pytest.raises(imgsvd.Error, match=f"one is {value}"):
        read_image(tiff(np.array([[0, value]], kind)))


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (png(2, 1, 4, 0, [b"\x3f"], tRNS=b"\0\x0f"), [[51, 255], [255, 0]]),
        (png(2, 1, 1, 0, [b"\x40"], tRNS=b"\0\x01"), [[0, 255], [255, 0]]),
        (png(2, 1, 8, 0, [b"\x07\x08"], tRNS=b"\0\x08"), [[7, 255], [8, 0]]),
        (png(2, 1, 16, 0, [b"\x01\x02\x01\x03"], tRNS=b"\x01\x03"), [[258, 65535], [259, 0]]),
        (png(2, 1, 8, 2, [b"\1\2\3\4\5\6"], tRNS=b"\0\4\0\5\0\6"), [[1, 2, 3, 255], [4, 5, 6, 0]]),
        (png(2, 1, 8, 3, [b"\0\1"], PLTE=b"\1\2\3\4\5\6", tRNS=b"\x80"), [[1, 2, 3, 128], [4, 5, 6, 255]]),
    ],
    ids=["4-bit key", "1-bit key", "8-bit key", "16-bit key", "RGB key", "palette"],
)
def test_every_kind_of_transparency_becomes_alpha(data, expected):
    assert read_image(data).pixels[0].tolist() == expected


def test_a_tiff_channel_that_is_not_alpha_does_not_hide_the_picture():
    picture = read_image(tiff(np.dstack([RGB, RGB[..., 0] * 0]), photometric="rgb", extrasamples=[0]))
    assert_same(picture.pixels, RGB)
    assert "dropped" in picture.notices[0]


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "TIFF", "AVIF"])
def test_a_wide_gamut_profile_is_carried(format):
    assert read_image(saved(SMOOTH, format, icc_profile=P3)).metadata.icc == P3


def test_an_rgb_profile_on_gray_pixels_is_left_out():
    assert read_image(saved(RGB[..., 0], "PNG", icc_profile=P3)).metadata == imgsvd.Metadata()


def test_primaries_named_without_a_profile_get_one():
    points = struct.pack(">8I", *(round(value * 1e5) for value in icc.PRIMARIES[12]))
    patch = np.full((32, 32, 3), (200, 100, 50), np.uint8)
    rows = [row.tobytes() for row in patch]
    for data in (
        png(32, 32, 8, 2, rows, cHRM=points),
        png(32, 32, 8, 2, rows, cICP=bytes([12, 13, 0, 1])),
        heic(patch, color_primaries=12, transfer_characteristics=13),
    ):
        assert_near(colour.to_srgb8(read_image(data))[0, 0], np.array([215, 93, 31]), 2)


def test_png_gamma_and_srgb_are_read():
    metadata = read_image(png(1, 1, 8, 0, [b"\0"], gAMA=struct.pack(">I", 45455), sRGB=b"\0")).metadata
    assert metadata == imgsvd.Metadata(srgb=True, gamma=0.45455)


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_cmyk_goes_through_its_profile(format):
    inks = pyvips.Image.new_from_array(SMOOTH // 2 + 64, interpretation="srgb").icc_transform("cmyk")
    image = Image.frombytes("CMYK", (64, 32), inks.numpy().tobytes())
    picture = read_image(saved(image, format, icc_profile=inks.get("icc-profile-data")))
    expected = inks.icc_transform("srgb", embedded=True, intent="perceptual").numpy()
    assert_near(picture.pixels, expected)
    assert np.abs(np.asarray(image.convert("RGB"), int) - expected).mean() > 6  # what ignoring the profile gives
    assert (picture.metadata.icc, picture.metadata.srgb) == (None, True)


def test_lab_becomes_srgb():
    assert_near(read_image(saved(Image.fromarray(SMOOTH).convert("LAB"), "TIFF")).pixels, SMOOTH)
    deep = pyvips.Image.new_from_array(SMOOTH, interpretation="srgb").colourspace("labs").tiffsave_buffer()
    assert_near(read_image(deep).pixels, SMOOTH * np.uint16(257), 257)


@pytest.mark.parametrize("compression", [None, "tiff_lzw", "jpeg"])
def test_ycbcr_tiff_becomes_rgb(compression):
    assert_near(
        read_image(saved(Image.fromarray(SMOOTH).convert("YCbCr"), "TIFF", compression=compression)).pixels, SMOOTH
    )


def multi_picture(second, kind=0):
    data = bytearray(saved(SMOOTH, "MPO", save_all=True, append_images=[second]))
    entries = data.index(struct.pack("<I", 0x030000), data.index(b"MPF\0") + 50)
    data[entries + 16 : entries + 20] = struct.pack("<I", kind)
    return bytes(data)


def test_a_phones_gain_map_or_preview_is_not_a_frame():
    gain_map = Image.new("L", (16, 8))
    gain_map.encoderinfo = {"xmp": b'<x xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/"/>'}
    picture = read_image(multi_picture(gain_map))
    assert (picture.frames, len(picture.notices)) == (1, 1)
    assert "HDR gain map is dropped" in picture.notices[0]
    preview = read_image(multi_picture(Image.new("RGB", (16, 8)), 0x010001))
    assert (preview.frames, preview.notices) == (1, ())


@pytest.mark.parametrize("kind", [0x020002, 0])
def test_a_stereo_pair_is_two_frames(kind):
    picture = read_image(multi_picture(Image.fromarray(255 - SMOOTH), kind), 2)
    assert picture.frames == 2
    assert_near(picture.pixels, 255 - SMOOTH)


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF", "AVIF", "HEIC"])
def test_frames_are_counted_and_can_be_chosen(format):
    frames = [np.full((16, 16, 3), level, np.uint8) for level in (20, 120, 220)]
    rest = [Image.fromarray(frame) for frame in frames[1:]]
    data = heic(*frames) if format == "HEIC" else saved(frames[0], format, save_all=True, append_images=rest)
    for frame, expected in ((None, 20), (1, 20), (3, 220)):
        picture = read_image(data, frame)
        assert picture.frames == 3
        assert picture.pixels[..., :3].mean() == pytest.approx(expected, abs=2)
    for frame in (0, 4):
        with pytest.raises(imgsvd.Error, match="frames 1 to 3"):
            read_image(data, frame)


def test_a_tiffs_thumbnail_is_not_a_page():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(RGB[::2, ::2], subfiletype=1)
        writer.write(RGB)
    picture = read_image(file.getvalue())
    assert picture.frames == 1
    assert_same(picture.pixels, RGB)


def test_camera_raw_is_refused_rather_than_read_as_its_thumbnail():
    nested = io.BytesIO()
    with tifffile.TiffWriter(nested) as writer:
        writer.write(RGB, subfiletype=1, subifds=1)
        writer.write(np.zeros((60, 100), np.uint16), photometric="cfa")
    dng = tiff(RGB, extratags=[(50706, "B", 4, (1, 4, 0, 0))])
    for data in (nested.getvalue(), dng, b"II*\0\x10\0\0\0CR\2\0" + bytes(64), b"\0\0\0\x18ftypcrx " + bytes(64)):
        with pytest.raises(imgsvd.Error, match="camera raw"):
            read_image(data)


def test_a_200_megapixel_header_is_let_through():
    class AdmittedError(imgsvd.Error):
        pass

    def admit(width, height):
        raise AdmittedError(f"{width} {height}")

    with pytest.raises(AdmittedError, match="16320 12240"):
        read_image(png(16320, 12240, 8, 2, []), admit=admit)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "TIFF", "GIF", "BMP", "PPM", "AVIF"])
def test_pillows_pixel_limit_neither_applies_nor_changes(format, monkeypatch):
    data = saved(SMOOTH, format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert read_image(data).pixels.shape == SMOOTH.shape
    assert Image.MAX_IMAGE_PIXELS == 100


def test_a_still_webp_is_turned_without_loss():
    assert_same(read_image(saved(RGB, "WEBP", lossless=True, exif=turned(3))).pixels, RGB[::-1, ::-1])


def claiming_too_much():
    def patched(data, marker, skip, value):
        start = data.index(marker) + skip
        return data[:start] + value + data[start + len(value) :]

    wide = patched(tiff(RGB), struct.pack("<HHI", 256, 4, 1), 8, struct.pack("<I", 60_000))
    return {
        "PNG": png(20_000, 20_000, 8, 2, []),
        "JPEG": patched(saved(RGB, "JPEG"), b"\xff\xc0", 5, struct.pack(">HH", 20_000, 20_000)),
        "GIF": patched(saved(RGB, "GIF"), b"GIF", 6, struct.pack("<HH", 60_000, 60_000)),
        "BMP": patched(saved(RGB, "BMP"), b"BM", 18, struct.pack("<II", 20_000, 20_000)),
        "WebP": patched(saved(RGB, "WEBP", exif=turned(1)), b"VP8X", 12, b"\x1f\x4e\0" * 2),
        "TIFF": patched(wide, struct.pack("<HHI", 257, 4, 1), 8, struct.pack("<I", 60_000)),
        "AVIF": patched(saved(RGB, "AVIF"), b"ispe", 8, struct.pack(">II", 20_000, 20_000)),
        "HEIC": patched(heic(SMOOTH), b"ispe", 8, struct.pack(">II", 20_000, 20_000)),
        "PNM": b"P6 20000 20000 255\n",
    }


@pytest.mark.parametrize(("format", "data"), claiming_too_much().items(), ids=claiming_too_much())
def test_a_header_over_the_limit_is_refused(format, data):
    with pytest.raises(imgsvd.Error, match="limit of 300 megapixels"):
        read_image(data)


def test_content_picks_the_reader_and_only_from_the_list(tmp_path, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **__: pytest.fail("a program was started"))
    path = tmp_path / "photo.jpg"
    for foreign in (saved(RGB, "EPS"), saved(RGB, "TGA"), b"BMW service notes, first page"):
        path.write_bytes(foreign)
        with pytest.raises(imgsvd.Error, match=r"photo\.jpg: this is not an image"):
            read_image(path)
    path.write_bytes(saved(RGB, "PNG"))
    assert_same(read_image(path).pixels, RGB)


def test_missing_and_empty_files_and_folders_are_named(tmp_path):
    (tmp_path / "empty.png").touch()
    for name, cause in (("absent.png", "no such file"), ("empty.png", "is empty"), ("", "is a folder")):
        with pytest.raises(imgsvd.Error, match=cause) as caught:
            read_image(tmp_path / name)
        assert str(caught.value).startswith(f"{tmp_path / name}: ")


def test_heic_without_its_extra_says_how_to_install_it(monkeypatch):
    data = heic(SMOOTH)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(imgsvd.Error, match="pip install pillow-heif"):
        read_image(data)


WHOLE = {format: saved(SMOOTH, format) for format in ("PNG", "JPEG", "WEBP", "TIFF", "GIF", "BMP", "PPM", "AVIF")}
WHOLE |= {"HEIC": heic(SMOOTH), "deep TIFF": tiff(DEEP, compression="zlib"), "deep PPM": b"P6 4 4 999\n" + bytes(96)}


@pytest.mark.parametrize("format", WHOLE)
def test_a_cut_file_is_one_line_and_no_picture(format, capfd):
    data = WHOLE[format]
    for length in (20, len(data) // 2, len(data) * 9 // 10):
        with pytest.raises(imgsvd.Error) as caught:
            read_image(data[:length])
        assert "\n" not in str(caught.value)
    assert capfd.readouterr().err == ""


def test_a_png_that_fails_its_checksum_is_refused():
    data = bytearray(saved(RGB, "PNG", compress_level=0))
    data[-40] ^= 1
    with pytest.raises(imgsvd.Error, match="checksum"):
        read_image(bytes(data))


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from(list(WHOLE)), st.integers(0, 400), st.integers(0, 255))
def test_a_changed_byte_gives_a_picture_or_an_expected_error(format, place, value):
    def admit(width, height):
        if width * height > 10**6:
            raise imgsvd.Error("too slow for a test")

    data = bytearray(WHOLE[format])
    data[place % len(data)] = value
    try:
        pixels = read_image(bytes(data), admit=admit).pixels
    except imgsvd.Error:
        return
    assert pixels.dtype in (np.uint8, np.uint16)


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_a_plain_photo_is_read_without_the_larger_libraries(format, tmp_path):
    (tmp_path / "a").write_bytes(saved(SMOOTH, format, dpi=(300, 300)))
    script = "import sys, imgsvd; imgsvd.load(sys.argv[1]); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script, tmp_path / "a"], capture_output=True, text=True, check=True)
    assert not {"PIL", "tifffile", "xml"} & set(run.stdout.split())
