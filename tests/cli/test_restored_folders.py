"""A folder comes back as a folder: names, sidecars and dates, and `decompress --test`."""

import io
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command_line import PHOTO, assert_one_line, files, save

import imgsvd
from imgsvd.codec.container import read_file, write_file
from imgsvd.codec.stack.shell import read_shell, write_shell

FRAMES = np.stack([PHOTO[..., 0].astype(np.uint16) * factor for factor in (3, 4, 5, 6, 7)])
WORLD = "1\n0\n0\n-1\n1000\n2000\n"


def tiff(name, pixels=FRAMES):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, photometric="minisblack", metadata=None)
    Path(name).write_bytes(file.getvalue())


def envi(header, data):
    Path(header).write_text("ENVI\nsamples = 96\nlines = 64\nbands = 5\ndata type = 12\n")
    FRAMES.tofile(data)


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in files(folder)}


def dates(folder):
    return {name: Path(folder, name).stat().st_mtime for name in files(folder)}


def give_each_its_own_date(folder):
    for number, name in enumerate(files(folder)):
        os.utime(Path(folder, name), (10**9 + 60 * number,) * 2)


def test_a_project_comes_back_with_its_names_bytes_and_dates(cli):
    for name in ("a.ome.tiff", "day 1/map.TIF", "twin.tif", "twin.tif.npy", "twice.tif.tif", "no suffix", "z.stk"):
        tiff(f"in/{name}")
    tiff("in/day 1/map.TIF.Ovr", FRAMES[0]), tiff("in/day 1/map.TIF.msk", FRAMES[0])
    np.save("in/twin.npy", FRAMES), np.save("in/twin.tif.npy", FRAMES[::-1])
    envi("in/c.Hdr", "in/c.Ref"), envi("in/d.raw.hdr", "in/d.raw"), envi("in/twin.hdr", "in/twin.img")
    Path("in/day 1/map.tfW").write_text(WORLD), Path("in/c.txt").write_text("notes")
    save("in/bench.jpg")
    give_each_its_own_date("in")
    assert cli("compress -r in -o small --copy-rest --lossless").status == 0
    assert {"twin.npy.isvd", "twin.hdr.isvd", "bench.jpg", "day 1/map.TIF.Ovr"} < set(files("small"))
    assert [cli("decompress -r small -o back --copy-rest").status for _ in range(2)] == [0, 0]
    assert contents("back") == contents("in")
    assert dates("back") == dates("in")


@pytest.mark.parametrize("lines", [("-r in", "-r small"), ("in/a.tif", "small/a.isvd")])
def test_sidecars_follow_their_image_without_copy_rest(cli, lines):
    tiff("in/a.tif"), tiff("in/a.tif.ovr", FRAMES[0])
    for name in ("a.TFW", "a.tif.aux.xml", "a.rpb", "a.Tab"):
        Path("in", name).write_text(WORLD)
    whole = contents("in")
    Path("in/a.txt").write_text("notes")
    assert cli(f"compress {lines[0]} -o small/").status == cli(f"decompress {lines[1]} -o back/").status == 0
    assert contents("back") == whole
    cli(f"decompress {lines[1]} -o previews/ --frame 1")
    assert files("previews") == ["a.decoded.png"]


@pytest.mark.parametrize("options", ["", "-o b.isvd", "-o small/ --resize 20", "-o small/ --strip", "a.tfw"])
def test_a_sidecar_that_stays_behind_is_named(cli, options):
    tiff("a.tif")
    Path("a.tfw").write_text(WORLD)
    result = cli(f"compress a.tif {options} --quiet")
    assert (result.status, result.text) == (0, "")
    assert any(".tfw" in line and "keep that too" in line for line in result.messages)
    assert not Path("small/a.tfw").exists()


@pytest.mark.parametrize("options", ["", "--copy-rest", "--copy-rest --strip", "--keep-location"])
def test_a_sidecar_loses_a_cameras_location_as_its_image_does(cli, options):
    tiff("in/a.tif")
    Path("in/a.tif.aux.xml").write_text(
        '<PAMDataset><GeoTransform>1000, 1</GeoTransform><MDI key="EXIF_GPSLatitude">(48) (51) (29.88)</MDI>'
        '<x:xmpmeta><rdf:Description photoshop:City="Paris" /></x:xmpmeta></PAMDataset>'
    )
    said = "".join(cli(f"compress -r in -o small --quiet {options}").messages)
    copy, is_kept = Path("small/a.tif.aux.xml").read_text(), options == "--keep-location"
    assert ["29.88" in copy, "Paris" in copy, "photo was taken is dropped" not in said] == [is_kept] * 3
    assert "<GeoTransform>1000, 1<" in copy


@pytest.mark.parametrize("second_east", [1000.0, 7000.0])
def test_a_folder_has_the_place_that_all_its_files_share(tmp_path, second_east):
    for number, east in enumerate((1000.0, second_east)):
        tifffile.imwrite(tmp_path / f"{number}.tif", FRAMES[number], extratags=[(33922, 12, 6, (0, 0, 0, east, 9, 0))])
    origin = imgsvd.load_stack(imgsvd.encode_stack(imgsvd.load_stack(tmp_path))).origin
    assert origin.georeference == ([[33922, 12, [0, 0, 0, 1000, 9, 0]]] if second_east == 1000 else [])


def test_the_terminal_names_no_python_function(cli):
    tiff("floats.tif", FRAMES[0] / 7), envi("a.hdr", "a.img")
    Path("a.img").unlink()
    Path("a.hdr").rename("header.tif")
    for line, cause in (("floats.tif -o a.png", "from 0 to 1"), ("header.tif", "ENVI header")):
        (message,) = cli(f"compress {line}").messages
        assert cause in message
        assert "load_stack" not in message


def test_only_a_whole_measurement_in_another_folder_loses_the_word_decoded(cli):
    tiff("a.TIF"), save("depth.PNG", FRAMES[0], compress_level=0), save("map.png"), save("aerial.jpg")
    Path("map.pgw").write_text(WORLD), Path("aerial.jgw").write_text(WORLD)
    cli("compress a.TIF depth.PNG map.png photo.png -o small --lossless")
    assert "will not find its .jgw" in "".join(cli("compress aerial.jpg -o other/ -q 50").messages)
    cli("decompress -r small -o back"), cli("decompress -r small -o tiny --resize 9")
    assert files("back") == ["a.TIF", "depth.PNG", "map.pgw", "map.png", "photo.decoded.png"]
    np.testing.assert_array_equal(imgsvd.load("back/depth.PNG").pixels, FRAMES[0])
    assert all(".decoded." in name for name in files("tiny"))
    assert cli("decompress small/a.isvd -o small/ --json").record["output"] == str(Path("small/a.decoded.tiff"))


def test_a_restored_file_never_takes_the_name_of_a_copy(cli):
    tiff("in/a.tif")
    cli("compress in/a.tif --max-error 9")
    assert cli("decompress -r in -o back --copy-rest -f").status == 0
    assert files("back") == ["a.decoded.tiff", "a.tif"]
    assert Path("back/a.tif").read_bytes() == Path("in/a.tif").read_bytes()


@pytest.mark.parametrize("suffix", ["/../../x", ".tif/x", ".tif\\..\\x", ".tif:x", ".tif.", "x", ".exe", ".\n", 7])
def test_a_stored_suffix_can_name_no_path_and_no_program(cli, suffix):
    stack = imgsvd.Stack(FRAMES, origin={"suffixes": [suffix], "dates": [10**40]})
    Path("a.isvd").write_bytes(imgsvd.encode_stack(stack))
    assert cli("decompress a.isvd -o back/").status == 0
    assert files() == ["a.isvd", "back/a.decoded.tiff", "photo.png"]


def test_a_stack_folder_comes_back_with_its_sidecars_and_each_files_date(cli):
    names = ["0.TIF", "1.stk", "2.tif" if sys.platform == "win32" else "2 10:30.tif"]
    for name, frame in zip(names, FRAMES, strict=False):
        tiff(f"in/scan/{name}", frame)
    tiff("in/scan/0.TIF.ovr", FRAMES[0, ::2, ::2])
    give_each_its_own_date("in")
    assert cli("compress -r --stack in -o small").status == cli("decompress -r small -o back").status == 0
    assert (contents("back"), dates("back")) == (contents("in"), dates("in"))
    assert "dates" not in imgsvd.load_stack(cli("compress --stack in/scan --strip -o -").out).origin


def test_a_folders_pictures_are_listed_once_and_not_for_each_file(cli, monkeypatch):
    from imgsvd.files.stacks import pictures

    for number in range(30):
        tiff(f"scan/{number}.tif", FRAMES[0, :8, :8] + number)
    cli("compress --stack scan --lossless")
    calls, picture_frames = [], pictures.picture_frames
    for module in ("pictures", "writing"):
        name = f"imgsvd.files.stacks.{module}.picture_frames"
        monkeypatch.setattr(name, lambda *given: calls.append(given) or picture_frames(*given))
    for format in ("", "--format png"):
        assert cli(f"decompress scan.isvd -o back {format}").status == 0
    assert 0 < len(calls) < 10


def test_the_test_finds_a_cut_file_and_a_wrong_hash_and_writes_nothing(cli, tmp_path_factory, monkeypatch):
    cache = tmp_path_factory.mktemp("receipts")
    tiff("in/a.tif"), tiff("in/b.tif"), tiff("in/scan/0.tif", FRAMES[0]), tiff("in/scan/1.tif", FRAMES[1])
    envi("in/c.hdr", "in/c.img")
    cli("compress in/a.tif in/b.tif in/c.hdr photo.png -o small"), cli("compress --stack in/scan -o small/")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: cache)
    before = files()
    result = cli("decompress -r small --test")
    assert (result.status, result.text.strip()) == (0, "Tested 5 .isvd files: none failed.")
    assert cli("decompress - --test", stdin=Path("small/a.isvd").read_bytes()).status == 0
    Path("small/a.isvd").write_bytes(Path("small/a.isvd").read_bytes()[:-9])
    for name in ("b", "scan"):  # these pass every checksum
        header, sections = read_file(Path(f"small/{name}.isvd").read_bytes())
        shell = read_shell(sections["shell"], header)
        wrong = replace(shell, files=[*shell.files[:-1], replace(shell.files[-1], sha256="0" * 64)])
        Path(f"small/{name}.isvd").write_bytes(write_file(header, sections | {"shell": write_shell(wrong, header)}))
    result = cli("decompress -r small --test --json")
    assert (result.status, result.statuses) == (1, ["failed", "failed", "done", "done", "failed"])
    assert (files(), files(cache)) == (before, [])
    assert_one_line(cli("decompress small/c.isvd --test -o x"), 2, "writes nothing")
