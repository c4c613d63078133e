"""Uncompressed measurements are stored and restored through a map of their file."""

import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command_line import assert_one_line

import imgsvd
from imgsvd.model.mapped import MappedFrames

CUBE = np.random.default_rng(0).poisson(np.arange(50, 290).reshape(12, 20), (6, 12, 20)).astype(np.uint16)
GRAY = {"photometric": "minisblack"}


def uneven_pages(name):
    """As Micro-Manager writes them, each with a text of its own length."""
    with tifffile.TiffWriter(name) as tiff:
        for number, frame in enumerate(CUBE):
            tiff.write(frame, description="x" * 37 * number**2, metadata=None)


def with_mask(name):
    with tifffile.TiffWriter(name) as tiff:
        tiff.write(CUBE, planarconfig="separate", metadata=None, **GRAY)
        tiff.write(CUBE[0] > 90, photometric="mask", subfiletype=4, metadata=None)


def envi(name):
    Path(name).write_text("ENVI\nsamples = 20\nlines = 12\nbands = 6\ndata type = 12\ninterleave = bil\nbyte order = 1")
    CUBE.transpose(1, 0, 2).astype(">u2").tofile(Path(name).with_suffix(".img"))


def tiff(samples, **options):
    return lambda name: tifffile.imwrite(name, samples, **options)


WRITERS = {
    "uneven.tif": uneven_pages,
    "imagej.tif": tiff(CUBE, imagej=True, byteorder=">", truncate=True),
    "bands.tif": tiff(CUBE.transpose(1, 2, 0), planarconfig="contig", **GRAY),
    "masked.tif": with_mask,
    "colour.tif": tiff(CUBE.reshape(2, 12, 20, 3), photometric="rgb"),
    "planes.tif": tiff(CUBE.reshape(2, 3, 12, 20), photometric="rgb", planarconfig="separate"),
    "volume.tif": tiff(CUBE.reshape(2, 3, 12, 20), volumetric=True, planarconfig="separate", **GRAY),
    "cube.hdr": envi,
    "fortran.npy": lambda name: np.save(name, np.asfortranarray(CUBE.reshape(2, 3, 12, 20))),
    "floats.npy": lambda name: np.save(name, (CUBE / 7).astype(">f4")),
    "marks.npy": lambda name: np.save(name, CUBE[0] > 99),
}


@pytest.fixture
def uses(monkeypatch):
    """Maps files of any size, and gives the set of the ways in which they are then used."""
    found, views = set(), MappedFrames._views

    def watched(self, *key):
        found.add("read" if isinstance(self.file, str) else "written")
        return views(self, *key)

    monkeypatch.setattr("imgsvd.model.mapped.LEAST_MAPPED_BYTES", 0)
    monkeypatch.setattr(MappedFrames, "_views", watched)
    return found


@pytest.mark.parametrize("name", WRITERS)
def test_a_mapped_file_has_its_samples_stored_and_comes_back_byte_for_byte(cli, uses, name):
    WRITERS[name](name)
    assert cli(f"compress {name} --lossless -o small/ --json").record["exact"]
    (stored,) = Path("small").iterdir()
    np.testing.assert_array_equal(imgsvd.load_stack(stored).pixels, imgsvd.load_stack(name).pixels, strict=True)
    assert cli(f"decompress {stored} --test").status == cli(f"decompress {stored} -o back/").status == 0
    assert [path.read_bytes() == Path(path.name).read_bytes() for path in Path("back").iterdir()] in ([1], [1, 1])
    assert uses == {"read", "written"}


@pytest.mark.parametrize("target", ["--max-error 2", "--rmse 3", "--noise 1", "-k 2"])
def test_a_lossy_file_is_decoded_into_its_output_too(cli, uses, target):
    uneven_pages("a.tif")
    cli(f"compress a.tif {target}"), cli("decompress a.isvd -o back.tif")
    np.testing.assert_array_equal(tifffile.imread("back.tif", key=range(6)), imgsvd.load_stack("a.isvd").pixels)
    assert uses == {"written"}


def test_a_file_that_changes_meanwhile_is_refused(cli, monkeypatch):
    uneven_pages("a.tif")
    monkeypatch.setattr("imgsvd.batch.compress.encoding_notices", lambda *_, **__: os.utime("a.tif", (1, 1)) or [])
    assert_one_line(cli("compress a.tif --lossless"), 1, "changed while")
    assert not Path("a.isvd").exists()


@pytest.mark.slow
def test_each_further_byte_takes_little_more_memory_than_its_part_of_the_isvd_file(cli):
    def peak(line):
        tracemalloc.start()
        assert cli(f"{line} -f -j 1").status == 0
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    frames, peaks = np.random.default_rng(0).poisson(100, (64, 128, 128)).astype(np.uint16), []
    for copies in (1, 9, 18):  # the first run also loads the codec
        tifffile.imwrite("a.tif", np.tile(frames, (copies, 1, 1)), imagej=True, byteorder=">")
        peaks.append(np.array([peak("compress a.tif"), peak("decompress a.isvd"), Path("a.isvd").stat().st_size]))
    storing, restoring, stored = peaks[2] - peaks[1]
    assert max(storing, restoring) < 1.4 * stored < 0.7 * 9 * frames.nbytes
