"""Each kind of input goes to every command, and all must agree with NumPy on what it holds."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import tifffile
from command_line import PHOTO
from PIL import Image

import imgsvd

pytestmark = pytest.mark.slow

GRAY = PHOTO[:32, :48, 1]
BANDS = (np.moveaxis(PHOTO[:32, :48] @ np.random.default_rng(0).uniform(1, 9, (3, 4)), 2, 0) + 900).astype(np.int16)
HOLED = BANDS.copy()
HOLED[:, :6, :9] = 0  # a declared value, too near the data to be guessed
NO_DATA = {"metadata": None, "extratags": [(42113, "s", 0, "0", True)]}


def write_envi(name, cube):
    fields = "samples = 48\nlines = 32\nbands = 4\ndata type = 2\ninterleave = bsq\nbyte order = 0\n"
    Path(name).write_text(f"ENVI\n{fields}data ignore value = 0\n")
    cube.astype("<i2").tofile(Path(name).with_suffix(".img"))


def write_folder(name, frames):
    Path(name).mkdir()
    for number, frame in enumerate(frames):
        tifffile.imwrite(f"{name}/{number}.tif", frame, **NO_DATA)


def write_tiff(name, frames):
    tifffile.imwrite(name, frames, photometric="minisblack", **NO_DATA)


def write_picture(name, frames):
    Image.fromarray(frames[0]).save(name)


def write_as_rgb(name, frames):
    Image.fromarray(frames[0]).convert("RGB").save(name)


def write_isvd(name, frames):
    Path(name).write_bytes(imgsvd.encode_stack(frames, no_data=0))


class Input(NamedTuple):
    name: str
    frames: np.ndarray  # N×H×W, with 0 for a hole
    write: object


STACKS = [
    Input("pages.tif", HOLED, write_tiff),
    Input("cube.hdr", HOLED, write_envi),
    Input("folder", HOLED, write_folder),
    Input("stored.isvd", HOLED, write_isvd),
    Input("array.npy", BANDS, np.save),
]
SINGLES = [
    Input("picture.png", GRAY[None], write_picture),
    Input("gray-as-rgb.png", GRAY[None], write_as_rgb),
    Input("plain.tif", GRAY[None], write_picture),
    Input("deep.png", BANDS[:1].astype(np.uint16), write_picture),
    Input("signed-band.tif", HOLED[:1], write_tiff),
    Input("unsigned-band.tif", HOLED[:1].astype(np.uint16), write_tiff),
    Input("matrix.npy", BANDS[:1] / 7, lambda name, frames: np.save(name, frames[0])),
]
each_stack = pytest.mark.parametrize("given", STACKS, ids=lambda each: each.name, indirect=True)
each_input = pytest.mark.parametrize("given", STACKS + SINGLES, ids=lambda each: each.name, indirect=True)


@pytest.fixture
def given(request, cli):
    request.param.write(request.param.name, request.param.frames)
    return request.param


def run(cli, line):
    result = cli(f"{line} --json")
    assert result.status == 0, result.messages
    return result.json


def stored_frames(cli, name, shape):
    run(cli, f"decompress {name} -fo back.npy")
    samples = np.load("back.npy")
    return (samples[..., 0] if samples.shape[-1] == 3 else samples).reshape(shape)


@each_input
def test_compress_info_and_view_take_all_of_it(cli, given):
    line = f"compress {given.name} --lossless {'--stack' * (given.name == 'folder')}"
    run(cli, f"{line} -o all.isvd")
    np.testing.assert_array_equal(stored_frames(cli, "all.isvd", given.frames.shape), given.frames)
    assert "48×32" in cli("info all.isvd").text
    run(cli, "view all.isvd")

    run(cli, f"{line} --resize 24 -o small.isvd")
    small = stored_frames(cli, "small.isvd", (-1, 16, 24))
    np.testing.assert_array_equal(small == 0, given.frames[:, 1::2, 1::2] == 0)
    assert small[small != 0].mean() == pytest.approx(given.frames[given.frames != 0].mean(), rel=0.01)


@each_input
def test_sweep_and_compress_give_its_first_frame_the_same_rank_file(cli, given):
    first = given.frames[0].astype(float)
    (row,) = run(cli, f"sweep {given.name} --frame 1 -k 3 -o ranks")["rows"]
    run(cli, f"compress {given.name} --frame 1 -k 3 -o rank.isvd {'--stack' * (given.name == 'folder')}")
    copy = stored_frames(cli, "rank.isvd", first.shape)
    np.testing.assert_array_equal(copy, stored_frames(cli, next(Path("ranks").glob("*.isvd")), first.shape))
    np.testing.assert_array_equal(copy == 0, first == 0)
    assert row["numbers"] == 3 * (32 + 48 + 1)
    if first.all():
        values = np.linalg.svd(first, compute_uv=False)
        assert row["relative_error"] == pytest.approx(np.linalg.norm(values[3:]) / np.linalg.norm(values), rel=1e-4)


@each_stack
def test_sweep_and_pca_leave_out_the_holes_of_a_stack(cli, given):
    valid = given.frames[:, given.frames.all(axis=0)].astype(float)
    values = np.linalg.svd(valid, compute_uv=False)
    (row,) = run(cli, f"sweep {given.name} --stack -k 1")["rows"]
    assert row["relative_error"] == pytest.approx(np.linalg.norm(values[1:]) / np.linalg.norm(values), rel=1e-4)
    variances = np.linalg.eigvalsh(np.cov(valid))[::-1]
    assert run(cli, f"pca {given.name} --transpose")["explained"] == pytest.approx(
        variances / variances.sum(), abs=1e-6
    )


@each_input
def test_explain_makes_a_lesson_of_it(cli, given):
    assert run(cli, f"explain {given.name}")["bytes"] == Path("lesson.html").stat().st_size


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
@pytest.mark.parametrize(("named", "private"), [("cube.hdr", "cube.img"), ("cube.img", "cube.hdr")])
@pytest.mark.parametrize("command", ["sweep {} -k 1 -o out", "pca {} -o out", "explain {} -o out/lesson.html"])
def test_no_output_is_more_open_than_either_file_of_a_cube(cli, command, named, private):
    write_envi("cube.hdr", BANDS)
    Path(named).chmod(0o644)
    Path(private).chmod(0o600)
    assert cli(command.format(named)).status == 0
    assert {path.stat().st_mode & 0o077 for path in Path("out").rglob("*.*")} == {0}
