"""Mirrored folders: what counts as done, what is copied, and what an output takes from its input."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from command_line import PHOTO, assert_one_line, files, save

import imgsvd
from imgsvd.batch import delivery

NOISE = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
DATE = 1_234_567_890_123_456_700


def forget(monkeypatch, tmp_path_factory):
    empty = tmp_path_factory.mktemp("empty")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: empty)


@pytest.mark.parametrize("options", ["", "-k 2,3"])
def test_a_tree_is_resumed_without_reading_a_finished_picture(cli, monkeypatch, options):
    save("in/a.png")
    cli(f"compress -r in -o out {options}")
    with monkeypatch.context() as patch:
        patch.setattr("imgsvd.batch.compress.open_image", None)
        assert cli(f"compress -r in -o out --json {options}").statuses == ["exists"]
    save("in/b.png")
    result = cli(f"compress -r in -o out --json {options}")
    assert (result.status, result.statuses[:2]) == (0, ["exists", "done"])


def test_without_receipts_outputs_are_compared_and_missing_ones_made(cli, monkeypatch, tmp_path_factory):
    save("in/a.png"), save("in/b.png")
    cli("compress -r in -o out -k 2,3")
    Path("out/b-rank-002.isvd").unlink()
    forget(monkeypatch, tmp_path_factory)
    assert cli("compress -r in -o out -k 2,3 --json").statuses == ["exists", "done", "done"]
    assert len(files("out")) == 4


def edit_keeping_size_and_date():
    pixels, before = PHOTO.copy(), Path("in/a.bmp").stat()
    pixels[20:24, 20:24] = 255
    save("in/a.bmp", pixels)
    os.utime("in/a.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Path("in/a.bmp").stat().st_size == before.st_size


def change_the_output(change):
    output = Path("out/a.isvd")
    before = output.stat()
    output.write_bytes(change(output.read_bytes()))
    os.utime(output, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("remembered", [True, False])
@pytest.mark.parametrize(
    "mishap",
    [
        edit_keeping_size_and_date,
        lambda: (save("in/a.bmp", PHOTO[::-1]), os.utime("in/a.bmp", (0, 0))),
        lambda: save("in/a.bmp", NOISE, format="WEBP", quality=5),  # alone, it would be skipped
        lambda: change_the_output(lambda data: b""),
        lambda: change_the_output(lambda data: data[:-1]),
        lambda: change_the_output(lambda data: imgsvd.encode(PHOTO[::-1])),
    ],
    ids=["edited", "replaced by an older", "replaced by a tiny", "emptied", "cut", "another picture's"],
)
def test_an_output_that_is_not_this_inputs_is_reported_and_kept_until_forced(
    cli, monkeypatch, tmp_path_factory, mishap, remembered
):
    save("in/a.bmp")
    cli("compress -r in -o out")
    mishap()
    if not remembered:
        forget(monkeypatch, tmp_path_factory)
    stale = Path("out/a.isvd").read_bytes()
    assert_one_line(cli("compress -r in -o out"), 1, "a.bmp", "a.isvd", "--force")
    assert Path("out/a.isvd").read_bytes() == stale
    assert cli("compress -r in -o out -f").status == 0
    assert Path("out/a.isvd").read_bytes() == cli("compress in/a.bmp -o -").out
    assert cli("compress -r in -o out --json").statuses == ["exists"]


def test_other_options_are_not_done_but_a_new_date_is(cli):
    save("in/a.png")
    cli("compress -r in -o out")
    Path("in/a.png").touch()
    assert cli("compress -r in -o out --json").statuses == ["exists"]
    assert cli("compress -r in -o out --json -q 20").statuses == ["failed"]


def test_decompress_knows_what_is_done_too(cli, monkeypatch, tmp_path_factory):
    cli("compress photo.png -o in/")
    assert [cli("decompress -r in -o out --json").statuses for _ in range(2)] == [["done"], ["exists"]]
    forget(monkeypatch, tmp_path_factory)
    assert cli("decompress -r in -o out --json").statuses == ["exists"]
    cli("compress photo.png -o in/ -f -q 10")
    assert cli("decompress -r in -o out --json").statuses == ["failed"]


@pytest.mark.parametrize("line", ["compress photo.png -o out/photo.isvd", "compress -r . -o out"])
def test_of_two_runs_at_once_the_slower_is_refused(cli, monkeypatch, line):
    write_files = delivery.write_files

    def lose_the_race(*arguments, **options):
        Path("out").mkdir()
        Path("out/photo.isvd").write_bytes(b"the other run's")
        return write_files(*arguments, **options)

    monkeypatch.setattr(delivery, "write_files", lose_the_race)
    assert_one_line(cli(line), 1, "exists already")
    assert (files("out"), Path("out/photo.isvd").read_bytes()) == (["photo.isvd"], b"the other run's")


@pytest.fixture
def mixed_tree(cli):
    save("in/a.png"), save("in/deep/tiny.webp", NOISE, quality=5)
    Path("in/deep/clip.mov").write_bytes(b"a film")
    Path("in/empty.txt").touch()


def test_the_report_counts_what_a_mirror_lacks(cli, mixed_tree):
    assert "3 files missing from out; add --copy-rest" in cli("compress -r in -o out").text
    assert cli("compress -r in -o out --json").json["total"]["missing"] == 3


def test_copy_rest_makes_the_mirror_whole_both_ways(cli, mixed_tree):
    result = cli("compress -r in -o out --copy-rest --json")
    assert (result.status, result.json["total"]["copied"], result.json["total"]["missing"]) == (0, 3, 0)
    assert_one_line(result, 0, "copied unchanged", "location")
    rest = ["deep/clip.mov", "deep/tiny.webp", "empty.txt"]
    assert files("out") == ["a.isvd", *rest]
    assert cli("compress -r in -o out --copy-rest --json").statuses == ["exists"] * 4
    assert cli("decompress -r out -o back --copy-rest").status == 0
    assert [Path("back", name).read_bytes() for name in rest] == [Path("in", name).read_bytes() for name in rest]
    Path("in/deep/clip.mov").write_bytes(b"a FILM")
    assert_one_line(cli("compress -r in -o out --copy-rest"), 1, "clip.mov", "--force")


def test_a_file_that_fails_is_reported_and_still_copied(cli):
    Path("bad.jpg").write_text("text")
    result = cli("compress bad.jpg absent.png -o out --copy-rest --json")
    assert (result.status, result.json["total"]["missing"], files("out")) == (1, 1, ["bad.jpg"])


def test_a_mirror_inside_its_tree_is_not_mirrored_again(cli):
    for _ in range(2):
        assert cli("compress -r . -o small --copy-rest").status == 0
    assert files() == ["photo.png", "small/photo.isvd"]
    save("small/own.png")
    result = cli("compress -r . -o small --json")
    assert (len(result.statuses), result.json["total"]["missing"]) == (2, 0)


def test_outputs_and_copies_keep_their_inputs_date(cli, mixed_tree):
    for name in files("in"):
        os.utime(Path("in", name), ns=(DATE, DATE))
    cli("compress -r in -o out --copy-rest"), cli("decompress -r out -o back")
    outputs = [Path(folder, name) for folder in ("out", "back") for name in files(folder)]
    assert [path.stat().st_mtime_ns for path in outputs] == [DATE] * 5


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_private_files_and_folders_stay_private(cli, mixed_tree):
    for name, mode in {"in/a.png": 0o600, "in/empty.txt": 0o600, "in/deep": 0o700}.items():
        Path(name).chmod(mode)
    cli("compress -r in -o out --copy-rest"), cli("decompress out/a.isvd")
    for name in ("a.isvd", "a.decoded.png", "empty.txt", "deep"):
        assert Path("out", name).stat().st_mode & 0o077 == 0


def test_on_windows_a_name_with_brackets_means_that_file(cli, monkeypatch):
    save("img[1].png"), save("img1.png", PHOTO[:32])
    monkeypatch.setattr("imgsvd.cli.options.sys", type(sys)("sys"))
    monkeypatch.setattr("imgsvd.cli.options.sys.platform", "win32", raising=False)
    assert cli("compress img[1].png --json").record["height"] == 64
    assert cli("info *.isvd --json").record["file"] == "img[1].isvd"


@pytest.mark.parametrize("line", ["compress -r in -o out", "compress -r in -o out -k 2,3", "decompress -r done"])
def test_the_report_fits_80_columns_and_cuts_no_name(cli, line):
    names = ["IMG_20240101_120000", "a photo with a name that is far longer than any column could be"]
    for name in names:
        save(f"in/2024/the summer holiday by the sea/{name}.png")
    shutil.copy("photo.png", "in")
    cli("compress -r in -o done")
    text = cli(line).text
    assert max(map(len, text.splitlines())) <= 80
    assert all(name in text for name in [*names, "the summer holiday by the sea"])
    assert ("%" in text) == line.startswith("compress")


def test_after_a_run_with_other_options_what_is_there_is_not_missing(cli, mixed_tree):
    cli("compress -r in -o out --copy-rest")
    result = cli("compress -r in -o out --gray")
    assert (result.status, "missing" in result.text) == (1, False)
    Path("out/empty.txt").unlink()
    assert cli("compress -r in -o out --gray --json").json["total"]["missing"] == 1


def test_quiet_prints_only_errors_and_losses(cli, mixed_tree):
    assert cli("compress -r in -o out --copy-rest --quiet") == (0, b"", [])
    assert cli("decompress -r out -o back --quiet") == cli("decompress -r out --test --quiet") == (0, b"", [])
    save("clear.png", np.dstack([PHOTO, PHOTO[..., 0]]))
    assert_one_line(cli("compress clear.png -o a.jpg --quiet"), 0, "no alpha")
    assert_one_line(cli("compress absent.png --quiet"), 1, "absent.png")
