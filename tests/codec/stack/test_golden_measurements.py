"""Stacks of any type, their holes and their shells. They must open in every release: add to them, and never change one.

samples.npz has each stack's frames and holes, and sources.zip the files that those with a shell were made from.
"""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import imgsvd
from imgsvd.cli import run
from imgsvd.codec.chunks import split_chunks
from imgsvd.codec.container import read_file, read_header
from imgsvd.codec.stack.exact import read_values
from imgsvd.codec.stack.holes import read_holes
from imgsvd.codec.stack.noise import KEPT, ZERO, read_noise
from imgsvd.codec.stack.scaling import read_scaling
from imgsvd.codec.stack.shell import read_index
from imgsvd.parallel import in_turn, thread_pool

GOLDEN = Path(__file__).parents[2] / "golden" / "measurement"
EXPECTED = dict(np.load(GOLDEN / "samples.npz"))
FILES = {file.stem: file.read_bytes() for file in sorted(GOLDEN.glob("*.isvd"))}
STACKS = [name for name, data in FILES.items() if read_header(data).frames]
with zipfile.ZipFile(GOLDEN / "sources.zip") as archive:
    SOURCES = {name: archive.read(name) for name in archive.namelist()}

PACKING_TAGS = {"Compression", "StripOffsets", "StripByteCounts", "TileOffsets", "TileByteCounts"}


@pytest.mark.parametrize("name", STACKS)
def test_a_golden_stack_gives_its_samples_and_its_holes(name):
    stack, expected = imgsvd.load_stack(FILES[name]), EXPECTED[name]
    holes = EXPECTED.get(f"{name} holes", np.zeros(expected.shape, bool))
    assert (stack.pixels.shape, stack.pixels.dtype) == (expected.shape, expected.dtype)
    assert (holes == (False if stack.holes is None else stack.holes)).all()
    is_exact = holes | (read_header(FILES[name]).layout == "exact")
    assert stack.pixels[is_exact].tobytes() == expected[is_exact].tobytes()
    if not is_exact.all():
        values, wanted = stack.pixels[~holes].astype(float), expected[~holes].astype(float)
        step = np.spacing(np.abs(expected[~holes])) if expected.dtype.kind == "f" else 1
        errors, rounding = np.abs(values - wanted), 1e-5 * np.ptp(wanted)
        assert (errors <= step + rounding).all()
        assert np.mean(errors > rounding) < 0.02


def decompressed(name, output):
    assert run(["decompress", str(GOLDEN / f"{name}.isvd"), "-o", str(output)]) == 0
    return output


@pytest.mark.parametrize(
    "source",
    [
        *("npy.npy", "envi.hdr", "folder"),
        *(f"tiff-{kind}.tif" for kind in ("plain", "volume", "tiled", "packed", "bilevel", "other-page")),
    ],
)
def test_an_uncompressed_source_comes_back_byte_for_byte(source, tmp_path):
    name = Path(source).stem
    decompressed(name, tmp_path / source)
    back = {file.relative_to(tmp_path).as_posix(): file.read_bytes() for file in tmp_path.rglob("*.*")}
    assert back == {path: data for path, data in SOURCES.items() if path.startswith((f"{name}.", f"{name}/"))}


def pages(file):
    """Each page's samples, and its tags but for those that say how they are packed."""
    with tifffile.TiffFile(file) as tiff:
        return [
            (page.asarray(), {tag.code: tag.value for tag in page.tags if tag.name not in PACKING_TAGS})
            for page in tiff.pages
        ]


@pytest.mark.parametrize("kind", ["compressed", "compressed-float", "reversed", "sparse", "overviews"])
def test_a_compressed_tiff_comes_back_with_its_pages_values_and_tags(kind, tmp_path):
    back = pages(decompressed(f"tiff-{kind}", tmp_path / "back.tif"))
    for (samples, tags), source in zip(back, pages(io.BytesIO(SOURCES[f"tiff-{kind}.tif"])), strict=True):
        np.testing.assert_array_equal(samples, source[0], strict=True)
        assert tags == source[1]


def test_a_lossy_tiff_keeps_its_tags_and_its_mask_and_gets_a_new_overview(tmp_path):
    back, tags = zip(*pages(decompressed("tiff-overviews-lossy", tmp_path / "back.tif")), strict=True)
    source, source_tags = zip(*pages(io.BytesIO(SOURCES["tiff-overviews-lossy.tif"])), strict=True)
    full, mask, overview = back
    assert tags == source_tags
    assert 0 < np.abs(full.astype(int) - source[0]).max() <= 8
    np.testing.assert_array_equal(mask, source[1])
    assert np.abs(overview - full.reshape(10, 2, 12, 2).mean(axis=(1, 3)))[mask[::2, ::2]].max() <= 0.5


def test_a_lossy_tiff_keeps_its_alpha(tmp_path):
    ((samples, tags),) = pages(decompressed("tiff-alpha-lossy", tmp_path / "back.tif"))
    ((source, source_tags),) = pages(io.BytesIO(SOURCES["tiff-alpha-lossy.tif"]))
    assert tags == source_tags
    np.testing.assert_array_equal(samples[..., 3], source[..., 3])
    assert np.abs(np.moveaxis(samples, 2, 0).astype(int) - EXPECTED["tiff-alpha-lossy"]).max() <= 1


@pytest.mark.parametrize("name", ["palette", "palette-repeats"])
def test_a_palette_picture_comes_back_with_its_indices(name, tmp_path):
    with (
        Image.open(decompressed(name, tmp_path / "a.png")) as back,
        Image.open(io.BytesIO(SOURCES[f"{name}.png"])) as png,
    ):
        assert (back.mode, back.getpalette(), back.tobytes()) == ("P", png.getpalette(), png.tobytes())
        assert back.convert("RGBA").tobytes() == png.convert("RGBA").tobytes()


def having(section):
    """The header, that section and all the sections of each file that has one."""
    return [(header, own[section], own) for header, own in map(read_file, FILES.values()) if section in own]


def test_they_have_every_type_and_use_every_part_of_values_and_scaling():
    exact, scaled = having("values"), having("scaling")
    wide = {"bool", "int8", "uint32", "int32", "uint64", "int64", "float16", "float32", "float64"}
    assert {header.dtype.name for header, *_ in exact} == wide
    assert {header.dtype.name for header, *_ in scaled} == wide | {"uint8", "uint16", "int16"}
    assert {header.channels for header, *_ in exact} == {header.channels for header, *_ in scaled} == {1, 3}
    bins = [read_values(payload, header).bins for header, payload, _ in exact]
    assert {each.index_type.name for each in bins} == {"uint8", "uint16"}
    assert {each.bases.itemsize for each in bins if each.widths.any()} == {2, 4, 8}
    assert any(each.shifts.any() for each in bins) and any(each.widths.max() > 32 for each in bins)
    scalings = [read_scaling(payload, header) for header, payload, _ in scaled]
    assert {header.layout for header, *_ in scaled} == {"exact", "stack"}
    assert {each.coded_type.name for each in scalings} == {"uint8", "uint16", "int16", "float32"}
    assert {len(each.swaps) for each in scalings} == {0, 1, 2}
    assert {each.scales.shape[1] for each in scalings if len(each.scales) > 1} == {1, 3}


def test_they_use_every_part_of_noise():
    found = [
        read_noise(payload, header, read_scaling(own["scaling"], header), in_turn)
        for header, payload, own in having("noise")
    ]
    assert {(each.growths.any(), (each.levels == KEPT).any()) for each in found} >= {(True, True), (False, True)}
    assert {(each.kept.dtype.kind, each.levels.shape[3]) for each in found} == {("u", 1), ("i", 1), ("f", 3)}
    assert all(each.levels[each.levels != KEPT].min() < ZERO < each.levels.max() for each in found)


def test_they_use_every_part_of_holes_shell_and_palette():
    with thread_pool(1) as each:
        kept = [read_holes(payload, header, "scaling" in own, each) for header, payload, own in having("holes")]
    assert {label for one in kept for label in one.labels.flat} == {0, 1, 2}
    assert {(len(one.labels) > 1, one.labels.shape[3]) for one in kept} >= {(False, 1), (True, 1), (True, 3)}
    assert {None if one.values is None else one.values.size > 1 for one in kept} == {None, False, True}

    shells = [read_index(payload) for _, payload, _ in having("shell")]
    assert {shell["comes_back"] for shell in shells} == {"same bytes", "same values", "same tags"}
    layouts = [file["layout"] for shell in shells for file in shell["files"]]
    entries = [*layouts, *(page for one in layouts for page in one.get("pages", []) + one.get("overviews", []))]
    assert {key for entry in entries for key, value in entry.items() if value} == {
        *("format", "start", "dtype", "shape", "order", "suffix", "big", "bands", "bits", "inverted", "pages"),
        *("overviews", "planes", "separate", "depth", "starts", "counts", "moved", "lists", "changes", "segment"),
        *("tiled", "predictor", "deflated", "reversed", "empty", "size", "stale"),
    }
    assert {len(split_chunks(payload, 2)[1]) > 0 for _, payload, _ in having("palette")} == {False, True}
