"""TIFFs are read as their own tools read them. libtiff is the second reader, of the input and of what comes back."""

import io
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from made_images import SMOOTH, assert_same, restored, saved, tiff
from PIL import Image

import imgsvd
import imgsvd.pillow
from imgsvd.api.encode import encoding_notices
from imgsvd.codec.target import Target

GRAY = SMOOTH[..., 0] * np.uint16(40) + np.random.default_rng(0).integers(0, 900, SMOOTH.shape[:2], np.uint16)


def with_tags(data, **values):
    file = io.BytesIO(data)
    with tifffile.TiffFile(file) as written:
        for page in written.pages:
            for name, value in values.items():
                page.tags[name].overwrite(value)
    return file.getvalue()


def by_libtiff(dtype, compression, predictor, **layout):
    return imagecodecs.tiff_encode(GRAY.astype(dtype), compression=compression, predictor=predictor, **layout)


def with_reversed_bits():
    data = tiff(iter([imagecodecs.bitorder_encode(imagecodecs.lerc_encode(GRAY))]), **LERC, extratags=[(265, 3, 1, 2)])
    return data.replace(struct.pack("<HHI", 265, 3, 1), struct.pack("<HHI", 266, 3, 1))  # tifffile writes no FillOrder


LERC = {"shape": GRAY.shape, "dtype": GRAY.dtype, "compression": "lerc", "rowsperstrip": len(GRAY)}
VARIANTS = {
    **{
        f"{dtype}, {compression}, predictor {predictor}, {layout}": by_libtiff(dtype, compression, predictor, **layout)
        for dtype, predictor in (("u2", 2), ("i4", 2), ("f4", 2), ("f4", 3), ("f8", 3))
        for compression, layout in (("lzw", {}), ("deflate", {"tile": (16, 48)}))
    },
    "a stray predictor": saved(GRAY, "TIFF", tiffinfo={317: 2}),
    "a stray predictor with PackBits": saved(GRAY, "TIFF", compression="packbits", tiffinfo={317: 2}),
    "LERC with reversed bits": with_reversed_bits(),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_libtiff_sees_the_same_samples_before_and_after(name):
    data = VARIANTS[name]
    expected = imagecodecs.tiff_decode(data)
    np.testing.assert_array_equal(expected, GRAY)
    assert_same(imgsvd.load_stack(data).pixels[0], expected)
    assert_same(imagecodecs.tiff_decode(restored(data)), expected)
    assert 0 < np.abs(imagecodecs.tiff_decode(restored(data, max_error=2)).astype(float) - expected).max() <= 2


def test_a_file_on_which_readers_differ_keeps_its_own_bytes():
    data = VARIANTS["a stray predictor with PackBits"]
    assert restored(data) == data


def lsm(slices, compression=None, **options):
    """As Zeiss writes it: a thumbnail after each slice, and the lengths that the strips have before compression."""
    file, info = io.BytesIO(), struct.pack("<II", 0x0400494C, 512).ljust(512, b"\0")
    with tifffile.TiffWriter(file) as writer:
        for number, planes in enumerate(slices):
            own = {"photometric": "minisblack", "planarconfig": "separate" if planes.ndim == 3 else None} | options
            own["extratags"] = [*own.get("extratags", ()), *([] if number else [(34412, 1, 512, info)])]
            writer.write(planes, compression=compression, rowsperstrip=len(GRAY), metadata=None, **own)
            writer.write(SMOOTH[:4, :4], subfiletype=1, metadata=None)
    file.seek(0)
    with tifffile.TiffFile(file, is_lsm=False) as written:
        for page in written.pages[::2]:
            page.tags["StripByteCounts"].overwrite([GRAY.nbytes] * len(page.dataoffsets), dtype=4)
    return file.getvalue()


def test_zeiss_compressed_strips_are_found_and_stay_as_they_are():
    slices = np.array([GRAY // 512, GRAY // 1024])
    data = lsm(slices, "lzw")
    assert_same(imgsvd.load_stack(data).pixels, slices)
    assert restored(data) == restored(data, max_error=2) == data


def test_zeiss_channels_are_neither_colours_nor_alpha():
    slices = np.array([[GRAY, GRAY // 2, GRAY // 3, GRAY // 4]] * 2)
    stack = imgsvd.load_stack(data := lsm(slices, photometric="rgb"))
    assert_same(stack.pixels, slices.reshape(8, *GRAY.shape))
    assert (stack.origin.exact_frames, imgsvd.load(data).frames) == ([], 8)


def test_one_page_that_an_editor_saved_with_zeiss_tag_is_read():
    assert_same(imgsvd.load(tiff(GRAY, extratags=[(34412, 1, 8, bytes(8))])).pixels, GRAY)


def test_a_palette_that_is_too_short_for_the_samples_clips_nothing():
    data = with_tags(tiff(GRAY, imagej=True, colormap=np.zeros((3, 256), np.uint16)), PhotometricInterpretation=3)
    assert_same(imgsvd.load(data).pixels, GRAY)
    assert_same(imgsvd.load(imgsvd.encode_stack(imgsvd.load_stack(data))).pixels, GRAY)


@pytest.mark.parametrize("read", [imgsvd.load, imgsvd.load_stack])
def test_a_compression_whose_colours_are_uncertain_is_refused(read):
    with pytest.raises(imgsvd.Error, match="APERIO_JP2000_YCBC"):
        read(with_tags(tiff(SMOOTH, compression="jpeg2000"), Compression=33003))


def test_only_canons_whole_signature_means_a_raw_file():
    pixels = SMOOTH.copy()
    pixels[0, 0] = list(b"CR\2")
    data = imagecodecs.tiff_encode(pixels)
    assert data[8:11] == b"CR\2"
    assert_same(imgsvd.load(data).pixels, pixels)


def subsampled(pages):
    image = Image.fromarray(SMOOTH).convert("YCbCr")
    return with_tags(saved(image, "TIFF", save_all=True, append_images=[image] * (pages - 1)), YCbCrSubSampling=(2, 2))


def ycbcr_pages(**options):
    noise = np.random.default_rng(0).integers(0, 256, (3, 16, 24, 3), np.uint8)
    return tiff(noise, photometric="ycbcr", subsampling=(1, 1), **options)


@pytest.mark.parametrize("levels", [(0, 255, 128, 255, 128, 255), (16, 235, 128, 240, 128, 240)], ids=["full", "video"])
def test_ycbcr_pages_have_libtiffs_colours_in_their_isvd_file_too(levels):
    data = with_tags(ycbcr_pages(), ReferenceBlackWhite=[part for level in levels for part in (level, 1)])
    stored = imgsvd.encode_stack(imgsvd.load_stack(data))
    for page in range(3):
        expected = imagecodecs.tiff_decode(data, page, asrgb=True)[..., :3]
        assert_same(imgsvd.load(data, page + 1).pixels, expected)
        assert_same(imgsvd.load(stored, page + 1).pixels, expected)


def test_a_rank_file_of_samples_that_cannot_be_packed_again_gives_that_rank():
    frames = np.random.default_rng(0).random((6, 40, 50), np.float32)
    strips = (imagecodecs.deflate_encode(imagecodecs.float24_encode(frame)) for frame in frames)
    data = tiff(strips, shape=frames.shape, dtype="f4", compression="zlib", photometric="minisblack", metadata=None)
    stack = imgsvd.load_stack(data := with_tags(data, BitsPerSample=24))
    stored = imgsvd.encode_stack(stack, rank=2)
    assert len(stored) < len(data) / 3
    assert imgsvd.load_stack(stored).shell is None
    assert "plain frames" in encoding_notices(stack, Target(rank=2))[0]
    assert restored(data) == data


def test_rare_pages_are_not_lost_to_a_rank():
    with pytest.raises(imgsvd.Error, match="--frame"):
        imgsvd.encode_stack(imgsvd.load_stack(subsampled(2)), rank=1)


def unlike_pages():
    first, *others = map(Image.fromarray, (SMOOTH[:8, :8], SMOOTH, SMOOTH[::-1]))
    return saved(first, "TIFF", save_all=True, append_images=others)


@pytest.mark.parametrize("data", [subsampled(1), subsampled(2), unlike_pages()], ids=["rare", "two rare", "unlike"])
def test_every_picture_of_an_odd_file_comes_back_by_every_way_out(data):
    assert restored(data) == data
    stored, count = imgsvd.encode_stack(imgsvd.load_stack(data)), imgsvd.load(data).frames
    with Image.open(io.BytesIO(stored)) as image:
        assert image.n_frames == count
        for frame in range(count):
            image.seek(frame)
            assert_same(np.asarray(image), imgsvd.load(data, frame + 1).pixels)
            assert_same(imgsvd.load(stored, frame + 1).pixels, np.asarray(image))


@pytest.mark.parametrize(
    "target", [{"quality": 50}, {"max_error": 9}, {"rmse": 9}, {"rank": 1}, {"size": 4000}], ids=str
)
@pytest.mark.parametrize(
    ("photometric", "extra", "alpha"),
    [("rgb", [2], [3]), ("rgb", [0, 1], [4]), ("minisblack", [2], [1]), ("minisblack", [0, 0, 2], [3])],
)
def test_a_band_that_is_marked_as_alpha_is_exact_whatever_it_looks_like(photometric, extra, alpha, target):
    count = len(extra) + (3 if photometric == "rgb" else 1)
    bands = np.dstack([np.roll(GRAY, 7 * band) // 50 + 1 for band in range(count)]).astype(np.uint8)
    back = imagecodecs.tiff_decode(restored(tiff(bands, photometric=photometric, extrasamples=extra), **target))
    assert_same(back[..., alpha], bands[..., alpha])


def test_a_cube_with_every_band_but_the_first_marked_has_no_alpha():
    data = tiff(np.dstack([GRAY] * 5), photometric="minisblack", extrasamples=[2] * 4)
    assert imgsvd.load_stack(data).origin.exact_frames == []


STATISTICS = (42112, "s", 0, '<GDALMetadata><Item name="STATISTICS_MAXIMUM" sample="0">9</Item></GDALMetadata>')


@pytest.mark.parametrize(("target", "count"), [(Target(), 0), (Target(lossless=True), 0), (Target(max_error=2), 1)])
def test_a_lossy_target_says_that_gdals_statistics_go_stale(target, count):
    notices = encoding_notices(imgsvd.load_stack(tiff(GRAY, extratags=[STATISTICS])), target)
    assert ["statistics" in notice for notice in notices] == [True] * count


def test_statistics_beside_the_file_go_stale_too(tmp_path):
    (tmp_path / "a.tif.aux.xml").write_text('<PAMDataset><MDI key="STATISTICS_MEAN">9</MDI></PAMDataset>')
    stack, target = imgsvd.load_stack(tiff(GRAY)), Target(rmse=5)
    assert [len(encoding_notices(stack, target, source=tmp_path / name)) for name in ("a.tif", "b.tif")] == [1, 0]


@pytest.mark.parametrize(("compression", "note", "count"), [("zlib", True, 1), ("zlib", False, 0), (None, True, 0)])
def test_a_cloud_optimised_geotiff_says_so_if_its_tiles_move(compression, note, count):
    data = tiff(GRAY, tile=(16, 16), compression=compression, description="LAYOUT=IFDS_BEFORE_DATA" if note else None)
    notices = encoding_notices(imgsvd.load_stack(data), Target())
    assert ["cloud-optimised" in notice for notice in notices] == [True] * count
