import base64
import json
import os
import re
import shutil
import stat
from pathlib import Path

import pytest

from imgsvd.cli import run
from imgsvd.viewer import builder

SOUND = Path(__file__).parents[1] / "golden" / "rank-rgb-8.isvd"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("trip/day").mkdir(parents=True)
    for name in ("a.isvd", "trip/10.isvd", "trip/9.ISVD", "trip/day/1.isvd", "trip/notes.txt"):
        shutil.copyfile(SOUND, name)


def carried(path="view.html"):
    page = Path(path).read_text("utf-8")
    listed = json.loads(re.search(r'id="files" type="application/json">(.*?)</script>', page)[1])
    contents = map(base64.b64decode, re.findall(r'type="application/octet-stream">(.*?)</script>', page))
    return dict(zip([entry["name"] for entry in listed], contents, strict=True))


def test_a_page_holds_the_files_own_bytes_in_natural_order_and_names_no_outer_folder(tmp_path, capsys):
    assert run(["view", str(tmp_path / "trip")]) == 0
    assert list(carried().items()) == [(name, SOUND.read_bytes()) for name in ("9.ISVD", "10.isvd", "day/1.isvd")]
    assert tmp_path.name not in Path("view.html").read_text("utf-8")
    assert "3 files" in capsys.readouterr().out


def test_quiet_prints_only_errors(capsys):
    assert run(["view", "a.isvd", "--quiet"]) == run(["view", "--script", "a.mjs", "--quiet"]) == 0
    assert capsys.readouterr() == ("", "")
    Path("cut.isvd").write_bytes(SOUND.read_bytes()[:-9])
    assert run(["view", "a.isvd", "cut.isvd", "--quiet", "-f"]) == 1
    output, errors = capsys.readouterr()
    assert output == "" and errors.startswith("error: cut.isvd")


def test_several_inputs_keep_their_folders_names_and_a_file_comes_once(capsys):
    assert run(["view", "a.isvd", "trip/day", "trip/day/1.isvd", "-o", "out/b.html", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["files"] == list(carried("out/b.html")) == ["a.isvd", "day/1.isvd"]
    assert report["bytes"] == Path("out/b.html").stat().st_size


def test_with_no_input_the_page_is_empty_and_is_not_replaced_unasked(capsys):
    assert run(["view"]) == 0
    assert run(["view", "a.isvd"]) == 1
    assert "exists already" in capsys.readouterr().err
    assert carried() == {}
    assert run(["view", "a.isvd", "--force"]) == 0
    assert list(carried()) == ["a.isvd"]


def test_the_script_is_a_module():
    assert run(["view", "--script", "imgsvd.mjs"]) == 0
    assert re.search(r"export \{ decode,.*\};\n$", Path("imgsvd.mjs").read_text("utf-8"))
    assert not Path("view.html").exists()


def test_a_damaged_file_is_reported_and_the_others_are_shown(capsys):
    Path("trip/10.isvd").write_bytes(SOUND.read_bytes()[:-1])
    assert run(["view", "trip"]) == 1
    assert re.fullmatch(r"error: trip.10\.isvd: .*cut short.*\n", capsys.readouterr().err)
    assert list(carried()) == ["9.ISVD", "day/1.isvd"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["missing.isvd"], 1, "missing.isvd: "),
        (["photo.jpg"], 1, "photo.jpg: this is not an .isvd file"),
        (["empty"], 1, "holds no .isvd files"),
        (["a.isvd", "-o", "a.isvd", "-f"], 2, "ends in .html"),
        (["--script", "a.isvd", "-f"], 2, "ends in .mjs"),
        (["a.isvd", "--script", "a.mjs"], 2, "takes no INPUT"),
        (["trip"], 1, "drop them on it"),
    ],
)
def test_bad_input_gets_one_line_and_no_page(capsys, monkeypatch, arguments, status, message):
    monkeypatch.setattr(builder, "MAX_BYTES", 2 * SOUND.stat().st_size)
    Path("empty").mkdir()
    Path("photo.jpg").write_bytes(b"\xff\xd8\xff")
    assert run(["view", *arguments]) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("view.html").exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_the_page_is_no_more_open_than_its_most_private_input():
    Path("trip/day/1.isvd").chmod(0o600)
    assert run(["view", "trip"]) == 0
    assert stat.S_IMODE(Path("view.html").stat().st_mode) == 0o600
