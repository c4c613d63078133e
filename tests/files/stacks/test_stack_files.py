"""Stack files in and out. What comes back is read with tifffile, which knows nothing of the stack in between."""

import gzip
import io
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from PIL import Image

from imgsvd import Error, Stack, encode_stack, load_stack
from imgsvd.api.open import open_image
from imgsvd.api.prepare import prepared
from imgsvd.files.stacks.shell import write_from_shell
from imgsvd.files.stacks.writing import frame_format, frame_writers, write_stack


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(1, 250, shape).astype(dtype)


def tiff_of(samples, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, **{"photometric": "minisblack"} | options)
    return file.getvalue()


def pages_of(*pages, **options):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for number, page in enumerate(pages):
            writer.write(page, extratags=[(285, 2, 0, f"page {number}", True)], **options)
    return file.getvalue()


def npy_of(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def written(stack, format="tiff"):
    """The file that a stack gives after it has been through an .isvd file."""
    file, copy = io.BytesIO(), load_stack(encode_stack(stack))
    if copy.shell:
        write_from_shell(file, copy.shell.files[0], copy)
    else:
        write_stack(file, copy, format)
    file.seek(0)
    return file


SERIES = {
    "lzw": (noise(5, 12, 16), {"compression": "lzw", "predictor": True, "metadata": None}, 5),
    "deflate tiles": (noise(5, 20, 40), {"compression": "zlib", "tile": (16, 16)}, 5),
    "bigtiff, big-endian": (noise(5, 12, 16, dtype=np.int16), {"bigtiff": True, "byteorder": ">"}, 5),
    "three pages": (noise(3, 12, 16, dtype=np.uint8), {}, 3),
    "three columns": (noise(5, 12, 3, dtype=np.uint8), {}, 5),
    "interleaved bands": (noise(12, 16, 6), {"planarconfig": "contig"}, 6),
    "separate bands": (noise(6, 12, 16, dtype=np.float32), {"planarconfig": "separate"}, 6),
    "colour and infrared": (noise(12, 16, 4), {"photometric": "rgb", "extrasamples": [0]}, 4),
    "colour pages": (noise(4, 12, 16, 3, dtype=np.uint8), {"photometric": "rgb"}, 4),
    "planar colour pages": (noise(4, 3, 12, 16), {"photometric": "rgb", "planarconfig": "separate"}, 4),
    "scanned pages": (noise(2, 12, 16) > 99, {"photometric": "miniswhite"}, 2),
    "hyperstack": (noise(2, 3, 2, 12, 16), {"imagej": True, "metadata": {"axes": "TZCYX"}}, 12),
    "one directory": (noise(5, 12, 16), {"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}}, 5),
    "ome": (noise(2, 3, 12, 16), {"ome": True, "metadata": {"axes": "CZYX"}}, 6),
    "own axes": (noise(2, 3, 12, 16), {"metadata": {"axes": "TEYX"}}, 6),
    "one signed image": (-noise(12, 16, dtype=np.int16), {}, 1),
    "one float image": (noise(12, 16, dtype=np.float32) - 99, {}, 1),
}


@pytest.mark.parametrize(("samples", "options", "frames"), SERIES.values(), ids=SERIES)
def test_a_series_comes_back_with_its_shape_type_and_axes(samples, options, frames):
    data = tiff_of(samples, **options)
    assert isinstance(open_image(data), Stack)
    stack = load_stack(data)
    assert (len(stack.pixels), stack.file_bytes, stack.notices) == (frames, len(data), ())
    with tifffile.TiffFile(io.BytesIO(data)) as before, tifffile.TiffFile(written(stack)) as after:
        np.testing.assert_array_equal(after.asarray(), samples, strict=True)
        assert after.series[0].axes == before.series[0].axes
        assert (after.is_imagej, after.is_ome) == (before.is_imagej, before.is_ome)
        assert after.pages[0].photometric == before.pages[0].photometric
        with tifffile.TiffFile(written(prepared(stack, strip=True))) as stripped:
            np.testing.assert_array_equal(stripped.asarray(), samples, strict=True)
            assert stripped.series[0].axes == before.series[0].axes


def test_each_band_is_a_frame():
    samples = noise(12, 16, 6)
    np.testing.assert_array_equal(load_stack(tiff_of(samples, planarconfig="contig")).pixels[4], samples[..., 4])


def test_imagej_keeps_its_pixel_size_labels_and_colours():
    luts = [np.tile(np.arange(256, dtype=np.uint8), (3, 1)) // divisor for divisor in (1, 2)]
    fields = {"axes": "ZCYX", "spacing": 0.3, "unit": "um", "Labels": ["é", "b", "c", "d"], "LUTs": luts}
    stack = load_stack(tiff_of(noise(2, 2, 8, 8), imagej=True, metadata=fields, resolution=(4, 5)))
    assert stack.names == fields["Labels"]
    with tifffile.TiffFile(written(stack)) as after:
        assert after.pages[0].resolution == (4, 5)
        for key in ("spacing", "unit", "Labels", "LUTs"):
            np.testing.assert_array_equal(after.imagej_metadata[key], fields[key])


def test_ome_keeps_its_pixel_size_and_channels():
    fields = {"axes": "CYX", "PhysicalSizeX": 0.25, "Channel": {"Name": ["DAPI", "GFP µ"]}}
    with tifffile.TiffFile(written(load_stack(tiff_of(noise(2, 8, 8), ome=True, metadata=fields)))) as after:
        pixels = tifffile.xml2dict(after.ome_metadata)["OME"]["Image"]["Pixels"]
    assert (pixels["PhysicalSizeX"], [one["Name"] for one in pixels["Channel"]]) == (0.25, ["DAPI", "GFP µ"])


@pytest.mark.parametrize("options", [{}, {"metadata": None}])
def test_pages_written_one_by_one_keep_their_order_and_names(options):
    samples = noise(3, 8, 8)
    with tifffile.TiffFile(written(load_stack(pages_of(*samples, **options)))) as after:
        np.testing.assert_array_equal(after.asarray(key=range(3)), samples)
        assert [page.aspage().tags.valueof("PageName") for page in after.pages] == ["page 0", "page 1", "page 2"]


def test_stripping_drops_the_georeferencing_and_keeps_the_pixel_size():
    gdal = '<GDALMetadata><Item name="north">46.5</Item><Item name="DESCRIPTION" sample="0">red</Item></GDALMetadata>'
    keys = (1, 1, 0, 1, 3072, 0, 1, 32633)
    tags = [(33550, 12, 3, (30.0, 30.0, 0.0)), (33922, 12, 6, (0, 0, 0, 5e5, 4e6, 0)), (34735, 3, 8, keys)]
    data = tiff_of(noise(8, 8, 5), planarconfig="contig", extratags=[*tags, (42112, 2, 0, gdal)])
    stack = load_stack(data)
    with tifffile.TiffFile(io.BytesIO(data)) as before, tifffile.TiffFile(written(stack)) as after:
        assert after.geotiff_metadata == before.geotiff_metadata
        assert after.gdal_metadata == gdal
    assert "georeference" in stack.origin
    with tifffile.TiffFile(written(prepared(stack, strip=True))) as after:
        assert [code for code in (33550, 33922, 34735, 42112) if code in after.pages[0].tags] == [33550]


def test_stripping_drops_the_text_and_keeps_the_axes():
    data = tiff_of(noise(2, 3, 8, 8), description="Ward 7", metadata={"axes": "TZYX", "patient": "P-19"})
    assert all(text in written(load_stack(data)).getvalue() for text in (b"Ward 7", b"P-19"))
    file = written(prepared(load_stack(data), strip=True))
    assert not any(text in file.getvalue() for text in (b"Ward 7", b"P-19"))
    with tifffile.TiffFile(file) as after:
        assert after.series[0].axes == "TZYX"


def test_one_frame_is_not_described_as_the_whole():
    stack = load_stack(tiff_of(noise(5, 8, 8), imagej=True, resolution=(4, 4)))
    with tifffile.TiffFile(written(replace(stack, pixels=stack.pixels[2:3]))) as after:
        assert (after.is_imagej, after.pages[0].resolution) == (False, (4, 4))
        np.testing.assert_array_equal(after.asarray(), stack.pixels[2])


@pytest.mark.parametrize(
    "array",
    [noise(4, 6, 8), noise(2, 6, 8, 3, dtype=np.uint8), noise(6, 8, dtype=np.float32), noise(4, 6, 8).T],
    ids=["gray", "colour", "one image", "column order"],
)
def test_npy_comes_back(array):
    stack = load_stack(npy_of(array))
    assert stack.origin.source_format == "npy"
    np.testing.assert_array_equal(np.load(written(stack, "npy")), array, strict=True)


def test_a_folder_is_read_in_natural_order_and_keeps_its_names(tmp_path):
    for number in (10, 2, 1):
        Image.new("RGBA", (8, 6), (number, 0, 0, 255)).save(tmp_path / f"t{number}.png")
    (tmp_path / "notes.txt").write_text("lamp on the left")
    stack = load_stack(tmp_path)
    assert (stack.pixels.shape, stack.pixels[:, 0, 0, 0].tolist()) == ((3, 6, 8, 3), [1, 2, 10])
    assert list(frame_writers(stack, frame_format(stack))) == ["t1.png", "t2.png", "t10.png"]


def test_a_folder_of_float_slices_keeps_its_values(tmp_path):
    slices = noise(2, 6, 8, dtype=np.float32) / 777
    for number, one in enumerate(slices):
        tifffile.imwrite(tmp_path / f"{number}.tif", one)
    stack = load_stack(tmp_path)
    file = io.BytesIO()
    frame_writers(stack, frame_format(stack))["1.tif"](file)
    file.seek(0)
    np.testing.assert_array_equal(tifffile.imread(file), slices[1], strict=True)


def test_a_frames_name_cannot_leave_its_folder_or_replace_another(monkeypatch):
    monkeypatch.setattr("imgsvd.files.stacks.writing.sys", SimpleNamespace(platform="win32"))
    names = ["../../x.png", "C:\\y.png", "NUL.png", "a.png", "A.jpg", ""]
    stack = Stack(noise(6, 2, 2), origin={"format": "folder", "names": names})
    expected = ["1-_._.._x.png", "2-C__y.png", "3-_NUL.png", "4-a.png", "5-A.png", "6-6.png"]
    assert list(frame_writers(stack, "png")) == expected


@pytest.mark.parametrize("options", [{}, {"photometric": "rgb", "extrasamples": [2]}, {"photometric": "separated"}])
def test_a_plain_picture_is_a_stack_only_if_its_shell_is_wanted(options):
    data = tiff_of(noise(8, 8, 4) if options else noise(8, 8, dtype=np.uint8), metadata=None, **options)
    assert [isinstance(open_image(data, with_shell=wanted), Stack) for wanted in (False, True)] == [False, True]


def huge_npy():
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<u2", "fortran_order": False, "shape": (19000, 900, 900)})
    return file.getvalue()


REFUSED = {
    "not complex128": npy_of(np.zeros((2, 2, 2), complex)),
    "FITS files are not read.*npy": b"SIMPLE  =                    T",
    "NIfTI files are not read.*npy": gzip.compress(bytes(344) + b"n+1\0"),
    "HDF5 and NetCDF files are not read.*npy": b"\x89HDF\r\n\x1a\n",
    "not object": npy_of(np.array([[[{}]]])),
    "over the limit": huge_npy(),
    "npy file is damaged": npy_of(noise(4, 6, 8))[:-9],
    "damaged": tiff_of(noise(9, 30, 30), compression="zlib", metadata=None)[:6000],
    "cut short": tiff_of(noise(9, 30, 30), imagej=True, truncate=True)[:6000],
    "none of them": b"GIF89a",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_no_whole_stack_gets_its_cause(cause):
    with pytest.raises(Error, match=cause):
        load_stack(REFUSED[cause])


def test_a_tiff_cut_anywhere_never_gives_fewer_or_other_frames():
    samples = noise(4, 6, 6)
    refused = 0
    for options in ({"metadata": None}, {"compression": "zlib"}, {"imagej": True}, {"ome": True}):
        data = tiff_of(samples, **options)
        for length in range(9, len(data), 23):
            try:
                np.testing.assert_array_equal(load_stack(data[:length]).pixels, samples)
            except Error:
                refused += 1
    assert refused > 100


def test_frames_of_two_sizes_in_a_folder_are_named(tmp_path):
    Image.new("L", (8, 6)).save(tmp_path / "a.png")
    Image.new("L", (8, 7)).save(tmp_path / "b.png")
    with pytest.raises(Error, match=r"a\.png is 8×6 gray uint8 and b\.png is 8×7"):
        load_stack(tmp_path)


@pytest.mark.parametrize("origin", [{"tags": [[1]]}, {"resolution": [1]}])
def test_a_forged_origin_is_an_error(origin):
    with pytest.raises(Error, match="damaged"):
        written(Stack(noise(2, 2, 2), origin=origin))


@pytest.mark.parametrize("origin", [{"page": 1}, {"resolution": "x"}, {"page": {}}, {"mine": [1, "a"]}])
def test_an_entry_of_another_form_is_passed_on_and_never_used(origin):
    stack = Stack(noise(2, 2, 2), origin=origin)
    assert stack.origin == stack.origin.unknown == origin
    np.testing.assert_array_equal(tifffile.imread(written(stack)), stack.pixels)


@pytest.mark.parametrize(("unit", "per_centimetre"), [("µm", 40_000), ("nm", 40_000_000)])
def test_stripping_keeps_the_pixel_size_of_ome(unit, per_centimetre):
    fields = {"axes": "CYX", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}
    fields |= {"PhysicalSizeXUnit": unit, "PhysicalSizeYUnit": unit}
    stack = prepared(load_stack(tiff_of(noise(2, 8, 8), ome=True, metadata=fields)), strip=True)
    with tifffile.TiffFile(written(stack)) as after:
        assert (after.pages[0].resolution, after.pages[0].resolutionunit) == ((per_centimetre, per_centimetre / 2), 3)


def test_the_descriptions_of_later_pages_come_back():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for number, page in enumerate(noise(3, 8, 8)):
            writer.write(page, description=f"exposure {number}", metadata=None)
    assert written(load_stack(file.getvalue())).getvalue() == file.getvalue()
