"""ENVI cubes are paired and understood as GDAL does it."""

import numpy as np
import pytest

from imgsvd import Error, load_stack
from imgsvd.files.stacks.envi import cube_files

CUBE = np.arange(3 * 4 * 5, dtype=np.uint16).reshape(3, 4, 5) * 3
SIDES = "ENVI\nsamples = 5\nlines = 4\nbands = 3\n"


@pytest.mark.parametrize(
    ("header", "data", "fields", "stored"),
    [
        ("a.hdr", "a.ref", "data type = 12\nbyte_order = 1", CUBE.astype(">u2")),
        ("a.Hdr", "a.Raw", "DATA_TYPE = 12", CUBE),
        ("a.hdr", "a.bil", "data type = 12", CUBE.transpose(1, 0, 2)),
        ("a.hdr", "a.bil", "data type = 12\ninterleave = BIP ; by pixel", CUBE.transpose(1, 2, 0)),
        ("a.001.HDR", "a.001", "", CUBE.astype(np.uint8)),
        ("a.hdr", "a.img", "data type = 12\nnote = see {\nbyte order = 1\n}", CUBE),
        ("a.hdr", "a", "data type = 12.0\nmajor frame offsets = {0, 0}", CUBE),
    ],
)
def test_either_file_opens_the_cube(tmp_path, header, data, fields, stored):
    (tmp_path / header).write_text(SIDES + fields)
    (tmp_path / data).write_bytes(stored.tobytes())
    (tmp_path / "a.sta").write_bytes(bytes(999))
    for name in (header, data):
        np.testing.assert_array_equal(load_stack(tmp_path / name).pixels, CUBE)
    assert cube_files(tmp_path / "a.sta") is None


def test_a_header_named_after_the_whole_name_comes_first(tmp_path):
    for name in ("a.hdr", "a.img.hdr"):
        (tmp_path / name).write_text(SIDES)
    for name in ("a.img", "a.dat"):
        (tmp_path / name).write_bytes(bytes(60))
    assert [cube_files(tmp_path / name)[1].name for name in ("a.hdr", "a.img.hdr")] == ["a.dat", "a.img"]


@pytest.mark.parametrize(
    "field", ["major frame offsets = {4, 0}", "minor_frame_offsets = {0, 2}", "interleave = x", "byte order = big"]
)
def test_a_field_that_moves_samples_and_is_not_understood_is_refused(tmp_path, field):
    (tmp_path / "a.hdr").write_text(SIDES + field)
    (tmp_path / "a.img").write_bytes(bytes(999))
    with pytest.raises(Error, match=field[:5]):
        load_stack(tmp_path / "a.hdr")
