"""Measurements come back whole. What comes back is compared by bytes, or read with tifffile and Pillow."""

import io
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from command_line import PHOTO, assert_one_line, files
from made_images import packed
from made_stacks import cube
from PIL import Image

import imgsvd

FRAMES = np.rint(100 + 3000 * cube(6, 40, 56)).astype(np.uint16)
BANDS = np.moveaxis(FRAMES, 0, 2)
VALID = np.arange(56) > np.arange(40)[:, None]
PACKING = {259, 262, 273, 279, 317, 324, 325, 530}
NO_DATA, PLACE = (42113, "s", 0, "-9999", True), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0), True)
PAGES_ALONE = {"is_ome": False, "is_scanimage": False}


def tiff(*pages, **options):
    """Each page is its samples, or those and its own options."""
    file = io.BytesIO()
    with tifffile.TiffWriter(file, **options) as writer:
        for page in pages:
            samples, own = page if isinstance(page, tuple) else (page, {})
            writer.write(samples, **{"photometric": "minisblack", "metadata": None} | own)
    return file.getvalue()


def with_dirty_padding():
    data = bytearray(tiff((FRAMES[0], {"tile": (32, 32)})))
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        data[file.pages[0].dataoffsets[-1] + file.pages[0].databytecounts[-1] - 1] = 77
    return bytes(data)


def pages_of(path):
    with tifffile.TiffFile(path, **PAGES_ALONE) as file:
        pages = [each for page in file.pages for each in (page, *(page.pages or ()))]
        return [(page.asarray(), {tag.code: repr(tag.value) for tag in page.tags}) for page in pages]


def round_trip(cli, name, options=""):
    record = cli(f"compress {name} -fo a.isvd --json {options}").record
    back = Path("back").with_suffix(Path(name).suffix)
    assert cli(f"decompress a.isvd -fo {back}").status == 0
    return record, back


UNCOMPRESSED = {
    "pages": lambda: tiff(*FRAMES),
    "trailing bytes": lambda: tiff(FRAMES) + b"a maker's own index",
    "big-endian BigTIFF": lambda: tiff(FRAMES.astype(np.int32), bigtiff=True, byteorder=">"),
    "one directory": lambda: tiff((FRAMES, {"truncate": True, "metadata": {}}), imagej=True),
    "a run that stopped early": lambda: tiff((FRAMES, {"description": "ImageJ=1.54f\nimages=12\nslices=12\n"})),
    "interleaved floats": lambda: tiff((BANDS / 7, {"planarconfig": "contig"})),
    "separate bands": lambda: tiff((FRAMES, {"planarconfig": "separate", "rowsperstrip": 7})),
    "three channels": lambda: tiff((FRAMES[:3], {"photometric": "rgb", "planarconfig": "separate", "metadata": {}})),
    "tiles": lambda: tiff((BANDS, {"planarconfig": "contig", "tile": (16, 32)})),
    "a volume": lambda: tiff((FRAMES, {"volumetric": True, "tile": (4, 16, 16)})),
    "dirty padding": with_dirty_padding,
    "12 bits": lambda: packed(FRAMES[0, :, :55], 12),
    "one bit": lambda: tiff((FRAMES[:, :, :53] > 900, {"photometric": "miniswhite"})),
    "unlike pages": lambda: tiff(PHOTO[..., 0], *FRAMES, (FRAMES[0, :9] * 0.5, {"description": "a label"})),
}
COMPRESSED = {
    "LZW": lambda: tiff((FRAMES, {"compression": "lzw", "predictor": True})),
    "mixed": lambda: tiff(*((frame, {"compression": kind}) for frame, kind in zip(FRAMES, [1, 8, 5] * 2, strict=True))),
    "tiled floats": lambda: tiff(
        (BANDS / 7, {"planarconfig": "contig", "compression": "zstd", "predictor": True, "tile": (16, 16)})
    ),
    "big-endian": lambda: tiff((FRAMES, {"compression": "zlib", "predictor": True, "rowsperstrip": 3}), byteorder=">"),
    "one strip": lambda: tiff(
        (FRAMES[0].astype(np.int8), {"compression": "packbits", "extratags": [PLACE]}), bigtiff=True
    ),
}


@pytest.mark.parametrize("name", UNCOMPRESSED)
def test_an_uncompressed_tiff_comes_back_byte_for_byte(cli, name):
    Path("a.tif").write_bytes(UNCOMPRESSED[name]())
    record, back = round_trip(cli, "a.tif", "--lossless")
    assert (record["exact"], record["comes_back"]) == (True, "same bytes")
    assert back.read_bytes() == Path("a.tif").read_bytes()


@pytest.mark.parametrize(
    ("name", "bound"), [*((name, 0) for name in COMPRESSED), *((name, 2) for name in COMPRESSED | UNCOMPRESSED)]
)
def test_pages_types_and_tags_come_back(cli, name, bound):
    Path("a.tif").write_bytes((COMPRESSED | UNCOMPRESSED)[name]())
    record, back = round_trip(cli, "a.tif", f"--max-error {bound}")
    assert bound or (record["exact"], record["comes_back"]) == (True, "same values")
    for (old, old_tags), (new, new_tags) in zip(pages_of("a.tif"), pages_of(back), strict=True):
        assert (new.shape, new.dtype) == (old.shape, old.dtype)
        assert np.abs(new.astype(float) - old).max() <= record["max_error"] <= bound
        assert {code for code in old_tags if new_tags.get(code) != old_tags[code]} <= PACKING


def test_the_report_says_how_the_file_will_come_back(cli):
    for name, words in (("pages", "byte for byte"), ("LZW", "same pages, types, values and tags")):
        Path("a.tif").write_bytes((COMPRESSED | UNCOMPRESSED)[name]())
        assert words in " ".join(cli("compress a.tif -f").text.split())


def test_a_jpeg_in_a_tiff_keeps_its_own_bytes_until_its_samples_change(cli):
    Path("a.tif").write_bytes(tiff((PHOTO, {"photometric": "rgb", "compression": "jpeg", "extratags": [PLACE]})))
    assert round_trip(cli, "a.tif", "--lossless")[1].read_bytes() == Path("a.tif").read_bytes()
    with Image.open(round_trip(cli, "a.tif", "--max-error 1")[1]) as image:
        assert np.abs(np.asarray(image, int) - tifffile.imread("a.tif")).max() == 1


@pytest.mark.parametrize("below", [False, True], ids=["pages", "sub-directories"])
def test_under_a_lossy_target_masks_stay_and_overviews_are_made_again(cli, below):
    bands = np.where(VALID[::-1, :, None], BANDS.astype(np.int16), -9999)
    common = {"planarconfig": "contig", "compression": "zlib"}
    noise = np.random.default_rng(0).integers(0, 9999, (20, 28, 6), np.int16)
    main = bands, common | {"extratags": [NO_DATA]} | ({"subifds": 2} if below else {})
    mask = VALID, {"photometric": "mask", "subfiletype": 4}
    Path("a.tif").write_bytes(tiff(main, mask, (noise, common | {"subfiletype": 1})))
    assert np.array_equal(pages_of(round_trip(cli, "a.tif", "--lossless")[1])[2][0], noise)
    record, back = round_trip(cli, "a.tif", "--rmse 9")
    (copy, _), (valid, _), (overview, _) = pages_of(back)
    np.testing.assert_array_equal(valid, VALID)
    holes = (bands == -9999) | ~VALID[..., None]
    np.testing.assert_array_equal(copy[holes], bands[holes])
    assert record["rmse"] == pytest.approx(np.sqrt(np.mean((copy - bands)[~holes] ** 2.0)))
    whole = ~holes.reshape(20, 2, 28, 2, 6).any(axis=(1, 3))
    np.testing.assert_allclose(overview[whole], copy.reshape(20, 2, 28, 2, 6).mean(axis=(1, 3))[whole], atol=0.5)
    np.testing.assert_array_equal(overview == -9999, copy[1::2, 1::2] == -9999)


def test_transparency_stays_exact_and_hides_colour_only_in_a_picture(cli):
    pixels = np.dstack([PHOTO[:40, :56], 255 * VALID.astype(np.uint8)])
    Path("a.tif").write_bytes(tiff((pixels, {"photometric": "rgb", "extrasamples": [2], "extratags": [PLACE]})))
    copy = tifffile.imread(round_trip(cli, "a.tif", "--max-error 3")[1])
    np.testing.assert_array_equal(copy[..., 3], pixels[..., 3])
    assert np.abs(copy.astype(int) - pixels).max() == 3
    np.testing.assert_array_equal(imgsvd.decode(Path("a.isvd").read_bytes()), copy)
    cli("decompress a.isvd -o a.png")
    shown = np.asarray(Image.open("a.png"))
    np.testing.assert_array_equal(shown[VALID], copy[VALID])
    assert (shown[~VALID] != copy[~VALID]).any(axis=1).mean() > 0.9


def test_transparency_is_no_part_of_a_dim_maps_range(cli):
    pixels = np.dstack([BANDS[..., :3], 65535 * VALID.astype(np.uint16)])
    Path("a.tif").write_bytes(tiff((pixels, {"photometric": "rgb", "extrasamples": [2], "extratags": [PLACE]})))
    assert imgsvd.load_stack("a.tif").survey[:3] == ([], BANDS[..., :3].min(), BANDS[..., :3].max())
    for target in ("--rmse 20", "--noise 1", "--max-error 9"):
        np.testing.assert_array_equal(tifffile.imread(round_trip(cli, "a.tif", target)[1])[..., 3], pixels[..., 3])


def test_colours_of_any_type_can_be_made_gray(cli):
    Path("a.tif").write_bytes(tiff((BANDS[..., :3] - 2000.5, {"photometric": "rgb"})))
    luma = (BANDS[..., :3] - 2000.5) @ [0.299, 0.587, 0.114]
    np.testing.assert_allclose(tifffile.imread(round_trip(cli, "a.tif", "--gray")[1]), luma, atol=0.05)


def test_nan_behind_lercs_mask_is_a_hole(cli):
    strip = imagecodecs.lerc_encode(FRAMES[0] / np.float32(7), masks=VALID, version=4)
    options = {"compression": "lerc", "rowsperstrip": 40, "shape": VALID.shape, "dtype": "float32"}
    Path("a.tif").write_bytes(tiff((iter([strip]), options)))
    np.testing.assert_array_equal(np.isnan(tifffile.imread(round_trip(cli, "a.tif", "--rmse 1")[1])), ~VALID)


def lerc_page(strip, samples, **options):
    layout = {"shape": samples.shape, "dtype": samples.dtype, "rowsperstrip": 40, "planarconfig": "contig"}
    return tiff((iter([strip]), {"compression": "lerc"} | layout | options))


def test_lerc_bands_with_masks_of_their_own_stay_apart():
    bands = FRAMES[:4] / np.float32(7)
    bands[1, ~VALID] = np.nan
    strip = imagecodecs.lerc_encode(np.nan_to_num(bands), masks=~np.isnan(bands), planar=True, version=4)
    np.testing.assert_array_equal(imgsvd.load_stack(lerc_page(strip, np.moveaxis(bands, 0, 2))).pixels, bands)


def test_lercs_mask_can_be_alpha():
    colour = (BANDS[..., :3] // 16 * VALID[..., None]).astype(np.uint8, order="C")
    pixels = np.dstack([colour, np.uint8(255) * VALID])
    strip = imagecodecs.lerc_encode(colour, masks=VALID, version=4)
    np.testing.assert_array_equal(imgsvd.load(lerc_page(strip, pixels, photometric="rgb")).pixels, pixels)


def test_lerc_holds_the_bytes_in_the_files_order():
    options = {"compression": "lerc", "rowsperstrip": 40, "shape": VALID.shape, "dtype": "uint16"}
    data = tiff((iter([imagecodecs.lerc_encode(FRAMES[0].byteswap(), version=4)]), options), byteorder=">")
    np.testing.assert_array_equal(imgsvd.load_stack(data).pixels[0], FRAMES[0])


def test_three_gray_bands_in_one_jpeg_are_not_taken_for_ycbcr():
    bands = (BANDS[..., :3] // 16).astype(np.uint8, order="C")
    strip = imagecodecs.jpeg8_encode(bands, 100, colorspace="UNKNOWN", outcolorspace="UNKNOWN")
    options = {"compression": "jpeg", "shape": bands.shape, "dtype": "uint8", "planarconfig": "contig"}
    pixels = imgsvd.load_stack(tiff((iter([strip]), options | {"rowsperstrip": 40}))).pixels
    np.testing.assert_allclose(np.moveaxis(pixels, 0, 2).astype(int), bands, atol=2)


def test_colours_that_lie_apart_as_jpegs_are_read():
    bands = (FRAMES[:3] // 16).astype(np.uint8)
    strips = [imagecodecs.jpeg8_encode(band) for band in bands]
    options = {"compression": "jpeg", "shape": bands.shape, "dtype": "uint8", "rowsperstrip": 40}
    data = tiff((iter(strips), options | {"planarconfig": "separate", "photometric": "rgb"}))
    expected = np.dstack([Image.open(io.BytesIO(strip)) for strip in strips])
    np.testing.assert_array_equal(imgsvd.load_stack(data).pixels[0], expected)


@pytest.mark.parametrize(("dtype", "no_data"), [("float32", "-3.4e38"), ("int16", "32767"), ("int16", "-9999.0")])
def test_the_tiles_that_a_sparse_file_leaves_out_are_holes(dtype, no_data):
    tiles = iter([FRAMES[0, :32, :32].astype(dtype), None])
    tags = [(42113, "s", 0, no_data, True)]
    options = {"shape": (32, 64), "dtype": dtype, "tile": (32, 32), "compression": "zlib", "extratags": tags}
    holes = imgsvd.load_stack(tiff((tiles, options))).holes[0]
    assert holes[:, 32:].all() and not holes[:, :32].any()


@pytest.mark.parametrize("sidecar", ["a.tfw", "a.tif.aux.xml", "a.tif.msk"])
def test_a_sidecar_makes_a_photo_a_measurement(cli, sidecar):
    Image.fromarray(PHOTO).save("a.tif")
    Path(sidecar).touch()
    assert round_trip(cli, "a.tif", "-q 90")[0]["comes_back"] == "same tags"


def test_one_frame_of_a_measurement_is_exact_by_default(cli):
    photo = PHOTO[..., 0]
    Path("a.tif").write_bytes(tiff(photo, photo[::-1]))
    assert cli("compress a.tif --frame 2 --json").record["kind"] == "measurement"
    np.testing.assert_array_equal(imgsvd.load("a.isvd").pixels, photo[::-1])


def test_one_frame_that_is_exact_by_default_does_not_keep_what_its_alpha_hides(cli):
    stored = []
    for hidden in (0, 200):
        pixels = np.dstack([np.where(VALID[..., None], BANDS[..., :3] // 16, hidden), 255 * VALID]).astype(np.uint8)
        Path("a.tif").write_bytes(tiff(*[(pixels, {"photometric": "rgb"})] * 2))
        assert cli("compress a.tif --frame 2 -f").status == 0
        stored.append(Path("a.isvd").read_bytes())
    assert stored[0] == stored[1]


def test_one_frame_of_twelve_bits_keeps_its_counts(cli):
    Path("a.tif").write_bytes(packed(FRAMES[0], 12))
    np.testing.assert_array_equal(tifffile.imread(round_trip(cli, "a.tif", "--frame 1")[1]), FRAMES[0])


def test_a_folder_of_pgm_files_keeps_its_counts(cli):
    Path("frames").mkdir()
    counts = np.arange(4096, dtype=">u2").reshape(2, 32, 64)
    for number, frame in enumerate(counts):
        Path(f"frames/{number}.pgm").write_bytes(b"P5 64 32 4095\n" + frame.tobytes())
    np.testing.assert_array_equal(imgsvd.load_stack("frames").pixels, counts)


@pytest.mark.parametrize("options", [{"extratags": [PLACE]}, {"extratags": [NO_DATA]}, {"photometric": "miniswhite"}])
def test_an_odd_file_in_a_folder_does_not_turn_measurements_into_pictures(cli, options):
    Path("frames").mkdir()
    Path("frames/a.tif").write_bytes(tiff((FRAMES[0], options)))
    Image.fromarray(FRAMES[1]).save("frames/odd.png")
    result = cli("compress --stack frames")
    assert result.status == 1 and "odd.png" in result.messages[0]


def test_what_a_stack_leaves_in_its_folder_is_counted(cli):
    Path("frames/darks").mkdir(parents=True)
    for name in ("a.tif", "b.tif", "darks/a.tif"):
        Path("frames", name).write_bytes(tiff(FRAMES[0]))
    Path("frames/log.txt").touch()
    assert "2 of other kinds passed over" in cli("compress --stack frames").text


def test_feathered_alpha_is_exact(cli):
    alpha = np.broadcast_to(np.clip(np.arange(56) * 6 - 30, 0, 255), VALID.shape)
    pixels = np.dstack([BANDS[..., :3] // 16, alpha]).astype(np.uint8)
    Path("a.tif").write_bytes(tiff((pixels, {"photometric": "rgb", "extratags": [PLACE]})))
    np.testing.assert_array_equal(tifffile.imread(round_trip(cli, "a.tif", "--rmse 5")[1])[..., 3], alpha)


def test_the_error_of_one_bit_pages_at_a_rank_is_that_of_what_comes_back(cli):
    Path("a.tif").write_bytes(tiff(*(bits := FRAMES.mean() < FRAMES)))
    record, back = round_trip(cli, "a.tif", "-k 2")
    assert record["rmse"] == pytest.approx(np.sqrt(np.mean((tifffile.imread(back) - 255.0 * bits) ** 2)))


def test_classes_are_exact_under_any_target(cli):
    classes, colormap = (FRAMES[0] // 300).astype(np.uint8), np.arange(768, dtype=np.uint16).reshape(3, 256) * 80
    Path("a.tif").write_bytes(tiff((classes, {"photometric": "palette", "colormap": colormap})))
    assert round_trip(cli, "a.tif", "-q 20")[1].read_bytes() == Path("a.tif").read_bytes()


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.bmp"])
def test_a_palette_picture_keeps_its_indices_by_default(cli, name):
    image = Image.fromarray(indices := PHOTO[..., 1] // 2, "P")
    image.putpalette(palette := np.random.default_rng(0).integers(0, 256, (64, 3)).repeat(2, axis=0).ravel().tolist())
    image.save(name, optimize=False, **({} if name == "a.bmp" else {"transparency": 60}))
    Path("a.isvd").touch()
    assert cli(f"compress {name} -f --json").record["exact"]
    assert cli("decompress a.isvd -o back.png").status == 0
    with Image.open("back.png") as back, Image.open(name) as source:
        assert (back.mode, back.getpalette()[:384]) == ("P", palette)
        np.testing.assert_array_equal(back, indices)
        np.testing.assert_array_equal(back.convert("RGBA"), source.convert("RGBA"))


def test_a_palette_is_not_kept_for_pixels_that_have_changed(cli):
    Image.fromarray(PHOTO).quantize(16).save("a.png")
    picture = imgsvd.load("a.png")
    picture.pixels[:9] = 7
    picture.save("b.png")
    np.testing.assert_array_equal(imgsvd.load("b.png").pixels, picture.pixels)
    np.testing.assert_array_equal(imgsvd.load(imgsvd.encode(picture, lossless=True)).pixels, picture.pixels)


def test_a_cameras_location_goes_unless_it_is_asked_for(cli):
    exif = {271: "Maker", 34853: {1: "N", 27: b"SECRET-GPS"}, 700: b'<x City="SECRET" Rating="5"/>'}
    exif[33723] = b"\x1c\x02\x5a\0\x06SECRET\x1c\x02\x50\0\x03Ann"
    Image.fromarray(FRAMES[0]).save("a.tif", tiffinfo=exif)
    assert Path("a.tif").read_bytes().count(b"SECRET") == 3
    record, back = round_trip(cli, "a.tif")
    assert (record["comes_back"], "--keep-location" in record["notices"][0]) == ("same values", True)
    assert [word for word in (b"SECRET", b"Maker", b"Rating", b"Ann") if word not in back.read_bytes()] == [b"SECRET"]
    assert b"SECRET" not in b"".join(
        filter(None, (imgsvd.load("a.isvd").metadata.exif, imgsvd.load("a.isvd").metadata.xmp))
    )
    np.testing.assert_array_equal(Image.open(back), FRAMES[0])
    assert round_trip(cli, "a.tif", "--keep-location")[1].read_bytes() == Path("a.tif").read_bytes()


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (np.asfortranarray(FRAMES.reshape(2, 3, 40, 56)), ""),
        ((BANDS / 3).astype(">f8"), "--axes YXC"),
        (np.asfortranarray(BANDS), "--axes YXC"),
        (FRAMES[0, 0] > 900, ""),
    ],
)
def test_a_npy_file_comes_back_byte_for_byte(cli, array, options):
    np.save("a.npy", array)
    assert round_trip(cli, "a.npy", f"--lossless {options}")[1].read_bytes() == Path("a.npy").read_bytes()
    np.testing.assert_array_equal(imgsvd.decode_stack(Path("a.isvd").read_bytes()), array, strict=True)
    copy = np.load(round_trip(cli, "a.npy", f"--max-error 2 {options}")[1])
    np.testing.assert_allclose(copy, array, atol=2, strict=True)


def test_bands_last_get_a_notice(cli):
    np.save("a.npy", BANDS)
    assert_one_line(cli("compress a.npy"), 0, "--axes")


def envi(name, data_name, interleave="bil", extra=""):
    order = {"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (1, 2, 0)}[interleave]
    Path(name).parent.mkdir(exist_ok=True)
    Path(data_name).write_bytes(b"head" + FRAMES.transpose(order).astype(">u2").tobytes())
    fields = (
        f"Samples = 56\r\nlines   = 40\r\nbands=6\r\nheader offset = 4\r\ndata type = 12\r\nbyte order = 1\r\n{extra}"
    )
    text = f"ENVI\r\ndescription = {{\r\n bands = 99 in this note}}\r\n{fields}interleave = {interleave.upper()}\r\n"
    Path(name).write_bytes(text.encode())


@pytest.mark.parametrize(
    ("header", "data", "interleave", "back"),
    [("a.hdr", "a.img", "bil", "b.img"), ("a.hdr", "a", "bsq", "b"), ("a.raw.hdr", "a.raw", "bip", "b")],
)
def test_an_envi_cube_comes_back_byte_for_byte(cli, header, data, interleave, back):
    envi(header, data, interleave, "band names = {a, b,\r\n c, d, e, f}\r\n")
    for name in (header, data):
        stack = imgsvd.load_stack(name)
        np.testing.assert_array_equal(stack.pixels, FRAMES, strict=True)
        assert stack.names == list("abcdef")
    assert cli(f"compress {header} {data} -o small/ --json").statuses == ["done"]
    assert cli(f"decompress small/{files('small')[0]} -o b.hdr").status == 0
    assert [Path(name).read_bytes() for name in ("b.hdr", back)] == [Path(name).read_bytes() for name in (header, data)]


def test_an_envi_cube_in_a_tree_is_one_input(cli):
    envi("day/a.hdr", "day/a.dat", extra=f"data ignore value = {FRAMES[0, 0, 0]}\r\n")
    Path("day/other.hdr").write_text("#?RADIANCE")
    assert cli("compress -r day -o small --rmse 20 --copy-rest").status == 0
    assert files("small") == ["a.isvd", "other.hdr"]
    assert cli("decompress -r small -o back").status == 0
    assert files("back") == ["a.dat", "a.hdr"]
    np.testing.assert_array_equal(imgsvd.load_stack("back/a.hdr").holes, FRAMES[0, 0, 0] == FRAMES)
    assert_one_line(cli("decompress small/a.isvd -fo day/other.hdr --frame 1"), 1, "ENVI")


@pytest.mark.parametrize("header", ["day/a.hdr", "day/a.tif.hdr"])
def test_a_header_that_only_describes_a_tiff_is_no_cube(cli, header):
    envi(header, "day/a.tif")
    Path("day/a.tif").write_bytes(UNCOMPRESSED["pages"]())
    assert cli("compress -r day -o small --json").record["input"] == str(Path("day/a.tif"))


def test_one_frame_keeps_its_holes(cli):
    marked = np.where(VALID, FRAMES, 0)
    Path("a.tif").write_bytes(tiff((marked, {"planarconfig": "separate", "extratags": [(*NO_DATA[:3], "0", True)]})))
    np.testing.assert_array_equal(tifffile.imread(round_trip(cli, "a.tif", "--frame 2 -q 50")[1]) > 0, VALID)


def test_what_is_wrong_with_an_envi_cube_is_named(cli):
    envi("a.hdr", "a.img")
    Path("a.img").write_bytes(bytes(99))
    assert_one_line(cli("compress a.hdr"), 1, "cut short")
    Path("a.img").unlink()
    assert_one_line(cli("compress a.hdr"), 1, "no data beside it")


def test_a_folder_of_tiffs_comes_back_byte_for_byte(cli):
    Path("scan").mkdir()
    for number, frame in enumerate(FRAMES):
        Path(f"scan/{number}.tif").write_bytes(tiff((frame, {"description": f"angle {number}"})))
    assert cli("compress --stack scan --json").record["comes_back"] == "same bytes"
    assert cli("decompress scan.isvd -o back").status == 0
    assert [Path("back", name).read_bytes() for name in files("back")] == [
        Path("scan", name).read_bytes() for name in files("scan")
    ]


def test_a_folder_of_palette_pictures_keeps_their_indices(cli):
    Path("labels").mkdir()
    for number in range(2):
        Image.fromarray(PHOTO[number:][:40]).quantize(9).save(f"labels/{number}.png")
    cli("compress --stack labels --lossless"), cli("decompress labels.isvd -o back")
    for name in files("labels"):
        np.testing.assert_array_equal(Image.open(f"back/{name}"), Image.open(f"labels/{name}"), strict=True)


def test_samples_that_a_program_changed_are_written_without_the_old_hash(cli):
    Path("a.tif").write_bytes(UNCOMPRESSED["pages"]())
    stack = imgsvd.load_stack("a.tif")
    stack.pixels[0] = 5
    Path("a.isvd").write_bytes(imgsvd.encode_stack(stack))
    assert cli("decompress a.isvd -o back.tif").status == 0
    np.testing.assert_array_equal([samples for samples, _ in pages_of("back.tif")], stack.pixels)


def test_a_file_that_does_not_match_its_hash_is_not_written(cli, monkeypatch):
    np.save("a.npy", FRAMES)
    cli("compress a.npy")
    monkeypatch.setattr("imgsvd.files.stacks.arrays.write_array", lambda file, array, _: file.write(struct.pack("x")))
    assert_one_line(cli("decompress a.isvd -o back.npy"), 1, "does not give back the bytes")
    assert not Path("back.npy").exists()


def test_no_data_can_be_named(cli):
    np.save("a.npy", marked := np.where(VALID, FRAMES, 1000))
    copy = np.load(round_trip(cli, "a.npy", "--rmse 30 --no-data 1000")[1])
    np.testing.assert_array_equal(copy == 1000, marked == 1000)
    assert_one_line(cli("compress a.npy -f --no-data -1"), 1, "uint16")


def test_a_target_that_leaves_little_of_the_data_gets_a_notice(cli):
    np.save("stars.npy", np.random.default_rng(0).poisson(300, (5, 48, 48)).astype(np.uint16))
    assert_one_line(cli("compress stars.npy --psnr 60"), 0, "most of the data is gone")
    assert cli("compress stars.npy --rmse 3 -f").messages == []


def test_a_rank_of_one_frame_is_that_of_its_rows_and_columns(cli):
    np.save("a.npy", FRAMES[0])
    assert cli("compress a.npy -k 3 --json").record["layout"] == "rank"
    np.save("a.npy", FRAMES[0] - 2000.5)
    assert cli("compress a.npy -k 3 -f").status == 0
    s = np.linalg.svd(matrix := np.load("a.npy"), compute_uv=False)
    error = np.linalg.norm(imgsvd.decode_stack(Path("a.isvd").read_bytes()) - matrix)
    assert error == pytest.approx(np.linalg.norm(s[3:]), rel=0.02)
