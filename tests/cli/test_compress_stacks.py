"""Stacks on the command line."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command_line import PHOTO, assert_one_line, files, save
from PIL import Image

import imgsvd
from imgsvd import encode_stack, load_stack

_RANDOM = np.random.default_rng(0)
CUBE = np.rint(np.moveaxis(PHOTO @ _RANDOM.uniform(1, 9, (3, 12)), 2, 0) + _RANDOM.uniform(0, 8, (12, 64, 96)))
CUBE = CUBE.astype(np.uint16)
PLACE = [(33922, "d", 6, (0, 0, 0, 500_000, 4_000_000, 0), True)]  # GeoTIFF's tie point


@pytest.fixture
def cube(cli):
    tifffile.imwrite("cube.tif", CUBE, photometric="minisblack")


@pytest.fixture
def folder(cli):
    frames = [PHOTO // number for number in (1, 2, 3)]
    for name, frame in zip(("f1", "f2", "f10"), frames, strict=True):
        save(f"day.1/{name}.png", frame)
    return np.stack(frames)


def test_by_default_a_stack_comes_back_exactly(cli, cube):
    text = cli("compress cube.tif").text
    assert all(words in text for words in ("12 frames", "stored exactly", "far smaller"))
    assert cli("decompress cube.isvd").status == 0
    np.testing.assert_array_equal(tifffile.imread("cube.decoded.tiff"), CUBE, strict=True)


def test_the_reports_figures_are_those_of_the_decoded_file(cli, cube):
    record = cli("compress cube.tif --psnr 60 --json").record
    cli("decompress cube.isvd -o back.npy")
    errors = np.load("back.npy").astype(float) - CUBE
    by_frame = np.sqrt((errors**2).mean(axis=(1, 2)))
    assert record["psnr"] >= 60
    assert record["rmse"] == pytest.approx(np.sqrt((errors**2).mean()))
    assert (record["max_error"], record["frames"]) == (np.abs(errors).max(), 12)
    assert record["worst_frame"] == str((worst := (by_frame / CUBE.std(axis=(1, 2))).argmax()) + 1)
    assert record["worst_frame_rmse"] == pytest.approx(by_frame[worst])
    assert record["frame_rmse"] == pytest.approx(by_frame)
    assert record["frame_max_error"] == np.abs(errors).max(axis=(1, 2)).tolist()
    text = " ".join(cli("compress cube.tif --psnr 60 -f").text.split())
    assert f"{record['components']} components kept" in text
    assert f"the worst frame is {record['worst_frame']}:" in text


def test_every_target_reaches_the_stack_codec(cli, cube):
    def record(target):
        return cli(f"compress cube.tif -f --json {target}").record

    assert record("-q 30")["output_bytes"] < record("-q 90")["output_bytes"]
    assert 2400 < record("--size 3kB")["output_bytes"] <= 3000
    assert record("--max-error 5")["max_error"] == 5
    assert record("--lossless")["exact"]


def test_ranks_frames_and_the_bytes_of_each_component(cli, cube):
    assert [record["components"] for record in cli("compress cube.tif -k 1,3 --json").json["files"]] == [1, 3]
    cli("decompress cube-rank-003.isvd -k 1 --frame 5 -o frame.npy")
    u, s, vt = np.linalg.svd(CUBE.reshape(12, -1).astype(float), full_matrices=False)
    np.testing.assert_allclose(np.load("frame.npy"), (u[4, 0] * s[0] * vt[0]).reshape(64, 96), atol=100)
    cli("decompress cube-rank-003.isvd --frame 5")
    assert imgsvd.load("cube-rank-003.decoded.png").pixels.shape == (64, 96)
    record = cli("info cube-rank-003.isvd --json").record
    (group,) = record["groups"]
    assert 0 < record["parts"]["components"] - sum(group["component_bytes"]) < 20
    rows = [line.split() for line in cli("info cube-rank-003.isvd").text.splitlines()[-3:]]
    assert rows == [[str(number), f"{count:,}"] for number, count in enumerate(group["component_bytes"], 1)]
    assert_one_line(cli("decompress cube-rank-003.isvd --frame 13 -f"), 1, "no frame 13")


@pytest.mark.parametrize("name", ["cube.tif", "cube.npy"])
def test_one_frame_is_a_picture_and_is_not_compared_with_the_whole_file(cli, cube, name):
    np.save("cube.npy", CUBE)
    assert "%" not in cli(f"compress {name} --frame 3").text
    np.testing.assert_array_equal(imgsvd.load("cube.isvd").pixels, CUBE[2])
    assert cli(f"compress {name} --frame 3 -f --json").record["input_bytes"] is None


@pytest.mark.parametrize("pixels", [CUBE.astype(np.int16) - 3000, CUBE * np.float32(1e-9)], ids=["signed", "float"])
def test_a_npy_file_keeps_its_shape_and_type_through_a_pipe(cli, pixels):
    np.save("a.npy", pixels)
    bound = float(np.ptp(pixels)) / 500
    packed = cli(f"compress - --max-error {bound}", stdin=Path("a.npy").read_bytes()).out
    back = np.load(io.BytesIO(cli("decompress -", stdin=packed).out))
    assert (back.shape, back.dtype) == (pixels.shape, pixels.dtype)
    assert np.abs(back - pixels).max() <= bound
    assert_one_line(cli("decompress - --frame 1 --format png", stdin=packed), 1, "tiff or npy")


def test_a_float_image_is_bounded_in_its_own_units(cli):
    pixels = PHOTO[..., 0] / np.float32(256.3)
    tifffile.imwrite("a.tif", pixels)
    cli("compress a.tif --max-error 1e-6"), cli("decompress a.isvd")
    np.testing.assert_allclose(tifffile.imread("a.decoded.tiff"), pixels, rtol=0, atol=1e-6, strict=True)
    cli("compress a.tif -f"), cli("decompress a.isvd -f")
    assert Path("a.decoded.tiff").read_bytes() == Path("a.tif").read_bytes()


@pytest.mark.parametrize(("output", "place"), [("", "day.1.decoded"), ("-o back", "back"), ("-o back/", "back")])
def test_a_folder_comes_back_as_a_folder_with_its_names(cli, folder, output, place):
    assert_one_line(cli("compress day.1"), 1, "-r", "--stack")
    assert cli("compress --stack day.1/ --lossless").status == 0
    for force in ("", "-f"):
        assert cli(f"decompress day.1.isvd {output} {force}").status == 0
        assert files(place) == files("day.1")
    np.testing.assert_array_equal(load_stack(place).pixels, folder)
    assert_one_line(cli(f"decompress day.1.isvd {output}"), 1, "--force")
    assert_one_line(cli("decompress day.1.isvd -o a.png"), 1, "3 frames", "--frame")


def test_a_folders_frame_its_luma_and_its_worst_frames_name(cli, folder):
    cli("compress --stack day.1 --frame 3 --lossless -o one.isvd")
    np.testing.assert_array_equal(imgsvd.load("one.isvd").pixels, folder[2])
    assert not cli("compress --stack day.1 --gray --lossless -o gray.isvd --json").record["exact"]
    cli("decompress gray.isvd -o gray.tif")
    np.testing.assert_array_equal(tifffile.imread("gray.tif")[1], Image.fromarray(folder[1]).convert("L"))
    assert cli("compress --stack day.1 -q 50 --json").record["worst_frame"] in files("day.1")


def test_names_in_a_file_stay_inside_the_folder(cli, folder, tmp_path):
    names = ["../up.png", str(tmp_path / "absolute.png"), "..\\up.png"]
    stack = replace(load_stack("day.1"), origin={"format": "folder", "names": names})
    Path("odd.isvd").write_bytes(encode_stack(stack))
    before = files()
    assert cli("decompress odd.isvd -o back").status == 0
    assert [Path(name).parent.name for name in set(files()) - set(before)] == ["back"] * 3


def test_a_tree_holds_stacks_too(cli, folder):
    np.save("day.1/cube.npy", CUBE)
    assert cli("compress -r day.1 -o files --lossless").status == 0
    assert files("files") == ["cube.isvd", "f1.isvd", "f10.isvd", "f2.isvd"]
    save("day.1/more/1.png"), save("day.1/more/2.png")
    assert cli("compress -r --stack day.1 -o stacks --lossless").status == 0
    assert files("stacks") == ["cube.isvd", "day.1.isvd", "more.isvd"]
    assert [cli("decompress -r stacks -o back --json").statuses for _ in range(2)] == [["done"] * 3, ["exists"] * 3]
    assert {Path(name).parts[0] for name in files("back")} == {"cube.npy", "day.1", "more"}


@pytest.mark.parametrize(("option", "described", "placed"), [("", True, True), ("--strip", False, False)])
def test_georeferencing_stays_unless_it_is_stripped(cli, option, described, placed):
    tifffile.imwrite("map.tif", CUBE, photometric="minisblack", description="Field 7", metadata=None, extratags=PLACE)
    result = cli(f"compress map.tif {option}")
    assert not result.messages
    assert cli("info map.isvd --json").record["location"] == placed
    cli("decompress map.isvd -o all.tif"), cli("decompress map.isvd --frame 2 -o one.tif")
    with tifffile.TiffFile("all.tif") as whole, tifffile.TiffFile("one.tif") as one:
        assert (33922 in whole.pages[0].tags, 33922 in one.pages[0].tags) == (placed, placed)
    assert (b"Field 7" in Path("all.tif").read_bytes()) == described
