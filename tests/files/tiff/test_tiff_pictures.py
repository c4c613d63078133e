import io
import struct

import numpy as np
import pytest
import pyvips
import tifffile
from made_images import DEEP, RGB, SMOOTH, assert_near, assert_same, packed, saved, tiff
from PIL import Image, ImageOps

import imgsvd
from imgsvd import Metadata, Picture
from imgsvd.files.images.export import image_bytes
from imgsvd.files.images.reading import read_image
from imgsvd.files.raster import SampleError

CUBE = np.random.default_rng(1).integers(0, 65536, (5, 6, 10), np.uint16)
RAMP = np.linspace(0, 1, 600).reshape(20, 30)


def frames_of(data):
    return np.array([read_image(data, frame).pixels for frame in range(1, read_image(data).frames + 1)])


@pytest.mark.parametrize(
    "floats",
    [RAMP * 1e-6, 0.5 + RAMP * 1e-4, np.full((4, 4), 1e-6), np.where(RAMP == 1, 1, RAMP * 1e-6), (RAMP == 1) * 1e-6],
    ids=["tiny", "narrow", "flat", "with a hot pixel", "sparse"],
)
@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_floats_that_16_bits_would_lose_are_refused(floats, kind):
    with pytest.raises(SampleError, match="load_stack"):
        read_image(tiff(floats.astype(kind)))


def test_faint_floats_that_are_whole_levels_are_read():
    levels = np.arange(12, dtype=np.uint16).reshape(3, 4)
    assert_same(read_image(tiff(levels / np.float32(65535))).pixels, levels)


def test_a_picture_says_whether_its_samples_are_the_files_own():
    own = [tiff(RGB), packed(CUBE[0] >> 4, 12), tiff(CUBE[0].astype("i4")), saved(SMOOTH, "JPEG")]
    converted = [tiff(RAMP), *(saved(Image.fromarray(RGB).convert(mode), "TIFF") for mode in ("CMYK", "LAB"))]
    assert [read_image(data).altered for data in own + converted] == [False] * 4 + [True] * 3
    assert all(read_image(data).notices for data in converted)


@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "zstd", "lzma", "packbits"])
@pytest.mark.parametrize(("kind", "top"), [("?", 1), ("u1", 255), ("u2", 65535), ("u4", 65535), ("f2", 1), (">f4", 1)])
def test_zero_is_white_where_the_file_says_so(kind, top, compression):
    data = tiff(np.array([[0, top]] * 2, kind), photometric="miniswhite", compression=compression)
    assert read_image(data).pixels[0].tolist() == [255 if kind in ("?", "u1") else 65535, 0]


def test_white_at_zero_leaves_alpha_alone():
    data = tiff(np.array([[[5, 200]]], np.uint8), photometric="miniswhite", extrasamples=[2])
    assert read_image(data).pixels.tolist() == [[[250, 200]]]


@pytest.mark.parametrize("bits", [2, 4, 6, 10, 12, 14])
@pytest.mark.parametrize("photometric", ["minisblack", "rgb"])
def test_odd_depths_reach_white(bits, photometric):
    kind, top = np.uint8 if bits < 8 else np.uint16, 2**bits - 1
    samples = (DEEP[..., :3] if photometric == "rgb" else DEEP[..., 0]) >> (16 - bits)
    picture = read_image(packed(samples, bits))
    assert_same(picture.pixels, np.rint(samples / top * np.iinfo(kind).max).astype(kind))


@pytest.mark.parametrize("layout", [{"tile": (16, 16)}, {"rowsperstrip": 2}, {"compression": "lzw", "predictor": True}])
@pytest.mark.parametrize("pixels", [SMOOTH, DEEP], ids=["RGB", "deep RGBA"])
def test_separate_planes(pixels, layout):
    data = tiff(np.moveaxis(pixels, 2, 0), photometric="rgb", planarconfig="separate", **layout)
    assert_same(read_image(data).pixels, pixels)


@pytest.mark.parametrize(("kind", "top"), [("u1", 255), ("u2", 65535), ("f4", 1)])
@pytest.mark.parametrize("colours", [1, 3])
def test_premultiplied_alpha_is_divided_out(colours, kind, top):
    stored = np.array([[[0.2] * colours + [0.4], [0] * colours + [0]]]) * top
    picture = read_image(
        tiff(stored.astype(kind), photometric="rgb" if colours == 3 else "minisblack", extrasamples=[1])
    )
    white = np.iinfo(picture.pixels.dtype).max
    np.testing.assert_allclose(picture.pixels / white, [[[0.5] * colours + [0.4], [0] * (colours + 1)]], atol=0.003)


@pytest.mark.parametrize(("scale", "kind"), [(1, np.uint8), (256, np.uint8), (257, np.uint8), (255, np.uint16)])
def test_a_palette_is_looked_up_at_its_own_depth(scale, kind):
    palette = np.random.default_rng(0).integers(0, 256, (3, 256), np.uint16)
    expected = palette.T[RGB[..., 0]] * (scale if kind == np.uint16 else 1)
    assert_same(read_image(tiff(RGB[..., 0], colormap=palette * scale)).pixels, expected.astype(kind))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_ycbcr_is_turned_once(orientation):
    reference = Image.fromarray(SMOOTH)
    reference.getexif()[0x0112] = orientation
    data = saved(Image.fromarray(SMOOTH).convert("YCbCr"), "TIFF", tiffinfo={0x0112: orientation})
    assert_near(read_image(data).pixels, np.asarray(ImageOps.exif_transpose(reference)))


@pytest.mark.parametrize("compression", ["group3", "group4", "tiff_ccitt"])
def test_a_fax_is_read_with_its_tall_pixels(compression):
    page = Image.fromarray(SMOOTH[..., 0] > SMOOTH[..., 1])
    picture = imgsvd.load(saved(page, "TIFF", compression=compression, dpi=(204, 98)))
    assert_same(picture.pixels, np.asarray(page.convert("L")))
    assert picture.pixel_aspect == pytest.approx(98 / 204)
    on_its_side = imgsvd.load(saved(page, "TIFF", compression=compression, dpi=(204, 98), tiffinfo={0x0112: 6}))
    assert on_its_side.pixel_aspect == pytest.approx(204 / 98)


def test_lab_in_floats_and_with_an_offset():
    floats = pyvips.Image.new_from_array(SMOOTH, interpretation="srgb").colourspace("lab").tiffsave_buffer()
    assert_near(read_image(floats).pixels, SMOOTH * np.uint16(257), 257)
    red = tiff(np.array([[[138, 128 + 81, 128 + 70]]], np.uint8), photometric="icclab")  # sRGB's red is 54.3, 81, 70
    assert_near(read_image(red).pixels, np.array([[[255, 0, 0]]]), 2)


@pytest.mark.parametrize("extra", [0, 2], ids=["unspecified", "called alpha"])
@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("count", [3, 4, 5])
def test_every_band_is_a_frame(count, planes, extra):
    stored = CUBE[:count] if planes == "separate" else np.moveaxis(CUBE[:count], 0, 2)
    data = tiff(stored, photometric="minisblack", planarconfig=planes, extrasamples=[extra] * (count - 1))
    assert_same(frames_of(data), CUBE[:count])


def test_bands_beside_the_colours_follow_them_as_frames():
    data = tiff(np.moveaxis(CUBE, 0, 2), photometric="rgb", extrasamples=[0, 2])
    assert read_image(data).frames == 2
    assert_same(read_image(data, 1).pixels, np.dstack(CUBE[[0, 1, 2, 4]]))
    assert_same(read_image(data, 2).pixels, CUBE[3])


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "truncate": True},
        {"imagej": True, "truncate": True, "byteorder": ">"},
        {"truncate": True},
        {"volumetric": True, "tile": (2, 16, 16)},
        {"imagej": True},
        {"ome": True},
    ],
    ids=str,
)
def test_every_slice_is_a_frame(options):
    assert_same(frames_of(tiff(CUBE, **options)), CUBE)


@pytest.mark.parametrize("options", [{"imagej": True, "truncate": True}, {"truncate": True}, {}], ids=str)
def test_a_stack_that_lost_its_last_slices_is_refused(options, capfd):
    data = tiff(CUBE, **options)
    with pytest.raises(imgsvd.Error, match="cut short"):
        read_image(data[: data.index(CUBE[3].tobytes())])
    assert capfd.readouterr().err == ""


def test_a_cut_strip_of_jpeg_is_refused():
    with pytest.raises(imgsvd.Error, match="cut short"):
        read_image(tiff(SMOOTH, compression="jpeg")[:-60])


def test_a_header_that_claims_too_many_bands_is_refused():
    data = tiff(CUBE[0])
    for tag, kind, value in ((256, 4, 10_000), (257, 4, 10_000), (277, 3, 900)):
        start = data.index(struct.pack("<HHI", tag, kind, 1)) + 8
        data = data[:start] + struct.pack("<I", value) + data[start + 4 :]
    with pytest.raises(imgsvd.Error, match="over the limit"):
        read_image(data)


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {}], ids=["ImageJ", "OME", "tifffile"])
def test_one_frame_does_not_carry_the_description_of_its_stack(options):
    written = image_bytes(read_image(tiff(CUBE, **options), 2), "tiff")
    with tifffile.TiffFile(io.BytesIO(written)) as result:
        assert result.pages.first.description == ""
        assert_same(result.asarray(), CUBE[1])


def test_a_description_that_an_older_file_carries_is_not_written_and_a_caption_is():
    for text, kept in (("ImageJ=1.54\nimages=5\nslices=5", ""), ("The shape of a leaf", "The shape of a leaf")):
        exif = Image.Exif()
        exif[0x010E] = text
        written = image_bytes(Picture(CUBE[0], Metadata(exif=exif.tobytes()[6:])), "tiff")
        with tifffile.TiffFile(io.BytesIO(written)) as result:
            assert result.pages.first.description == kept


def test_a_slice_saved_with_its_old_description_is_one_frame():
    assert read_image(tiff(CUBE[0], description="ImageJ=1.54\nimages=5\nslices=5", metadata=None)).frames == 1


def test_imagejs_scale_outlives_its_description():
    picture = read_image(tiff(CUBE, imagej=True, resolution=(2, 2), metadata={"unit": "um"}))
    assert Image.open(io.BytesIO(image_bytes(picture, "tiff"))).info["dpi"] == (50_800, 50_800)


def test_tags_that_are_dropped_are_named():
    picture = read_image(tiff(RGB, extratags=[(33550, "d", 3, (1, 1, 0)), (65000, "s", 0, "note")]))
    assert picture.notices == ("some metadata is dropped: the TIFF tag 65000, the georeferencing",)
