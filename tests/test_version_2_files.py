"""Files and Zarr arrays that release 2.0.0 wrote give back what they gave there. Never change one.

decompressed.zip has what its `decompress` made of each file, and zarr-values.npz what it read from each array.
"""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

from imgsvd.cli import run

GOLDEN = Path(__file__).parent / "golden" / "version-2"
ZARR_VALUES = dict(np.load(GOLDEN / "zarr-values.npz"))
with zipfile.ZipFile(GOLDEN / "decompressed.zip") as archive:
    RELEASED = {name: archive.read(name) for name in archive.namelist()}


def decompressed(name, output):
    assert run(["decompress", str(GOLDEN / f"{name}.isvd"), "-o", str(output)]) == 0
    return output


def contents(file):
    """The samples, the axes and the tags. Where the samples lie in the file is up to tifffile."""
    with tifffile.TiffFile(file) as tiff:
        tags = [{tag.name: tag.value for tag in page.aspage().tags if "Strip" not in tag.name} for page in tiff.pages]
        return [(series.asarray(), series.dtype, series.axes) for series in tiff.series], tags


@pytest.mark.parametrize("name", ["imagej", "ome", "geotiff", "named-pages"])
def test_a_tiff_comes_back_with_the_same_samples_and_tags(name, tmp_path):
    back = decompressed(name, tmp_path / "back.tif")
    np.testing.assert_equal(contents(back), contents(io.BytesIO(RELEASED[f"{name}.tif"])))


def test_a_folder_comes_back_with_the_same_names_and_pixels(tmp_path):
    folder = decompressed("folder", tmp_path / "folder")
    assert sorted(file.name for file in folder.iterdir()) == ["north.png", "south.png"]
    for file in folder.iterdir():
        with Image.open(file) as back, Image.open(io.BytesIO(RELEASED[f"folder/{file.name}"])) as released:
            np.testing.assert_array_equal(np.asarray(back), np.asarray(released), strict=True)


@pytest.mark.parametrize("name", ZARR_VALUES)
def test_a_zarr_array_gives_the_same_values(name):
    with zarr.storage.ZipStore(GOLDEN / "zarr.zip", mode="r") as store:
        values, expected = zarr.open_array(store, path=name, mode="r")[:], ZARR_VALUES[name]
    rounding = 0 if name.endswith("max-error") else 1e-5 if expected.dtype.kind == "f" else 1
    assert (values.shape, values.dtype) == (expected.shape, expected.dtype)
    assert np.abs(values.astype(float) - expected).max() <= rounding
