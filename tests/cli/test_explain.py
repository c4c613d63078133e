import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from imgsvd.cli import run
from imgsvd.lesson import builder, slides


@pytest.fixture(autouse=True)
def picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exif = Image.Exif()
    exif[0x010F] = "Secret Camera Company"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)).save("cat.jpg", exif=exif)


def facts(path):
    text = Path(path).read_text(encoding="utf-8")
    return json.loads(text.split('type="application/json">')[1].split("</script>")[0])


def test_the_page_names_no_folder_holds_no_exif_and_may_fetch_nothing(capsys, tmp_path):
    assert run(["explain", str(tmp_path / "cat.jpg")]) == 0
    page = Path("lesson.html").read_text(encoding="utf-8")
    assert facts("lesson.html")["name"] == "cat.jpg"
    assert len(facts("lesson.html")["channels"]) == 3
    assert "Secret Camera" not in page
    assert "image/jpeg" not in page
    assert tmp_path.name not in page
    assert "default-src 'none'" in page
    assert "lesson.html#quiz" in capsys.readouterr().out


def test_gray_figures_and_json(capsys, monkeypatch):
    monkeypatch.setattr(slides, "_SLIDES", {"3-error": slides._SLIDES["3-error"]})
    assert run(["explain", "cat.jpg", "--gray", "-o", "out/a.html", "--figures", "out", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["bytes"] == Path("out/a.html").stat().st_size
    assert {Path(report["page"]), *map(Path, report["figures"])} == set(Path("out").iterdir())
    assert len(report["figures"]) == 4
    assert len(facts("out/a.html")["channels"]) == 1


def test_the_first_frame_is_used_with_a_notice(capsys):
    Image.new("L", (8, 8), 0).save("film.gif", save_all=True, append_images=[Image.new("L", (8, 8), 200)])
    assert run(["explain", "film.gif"]) == 0
    assert "2 pictures, and only the first is used" in capsys.readouterr().err
    assert "only the first" in facts("lesson.html")["notices"][0]


@pytest.mark.parametrize(("name", "said"), [("cat.jpg", True), ("gray.png", False)])
def test_gray_says_when_colours_were_dropped(capsys, name, said):
    Image.open("cat.jpg").convert("L").save("gray.png")
    assert run(["explain", name, "--gray"]) == 0
    assert ("colours are dropped" in capsys.readouterr().err) == said
    assert ("colours are dropped" in str(facts("lesson.html")["notices"])) == said


def test_quiet_tells_only_of_what_was_left_out(capsys):
    Image.new("L", (800, 2)).save("wide.png")
    assert run(["explain", "wide.png", "--quiet"]) == 0
    assert capsys.readouterr() == ("", "")
    tifffile.imwrite("two.tif", np.stack([RAMP, RAMP]))
    assert run(["explain", "two.tif", "--quiet", "-f"]) == 0
    assert capsys.readouterr() == ("", "note: two.tif: it holds 2 pictures, and only the first is used\n")


RAMP = np.add.outer(np.arange(6) * 15, np.arange(10) * 20).astype(np.uint8)  # from 0 to 255
COLOURS = np.dstack([RAMP, 255 - RAMP, RAMP // 2])
HOLE = np.pad([[True]], ((2, 3), (4, 5)))


def save_folder(path):
    Path(path).mkdir()
    for number, frame in enumerate([RAMP, RAMP // 2]):
        Image.fromarray(frame).save(f"{path}/{number}.png")


def save_band(path, values, no_data):
    tags = [(42113, "s", 0, str(no_data), False), (274, "H", 1, 3, False)]  # upside down
    tifffile.imwrite(path, np.where(HOLE, no_data, values).astype(values.dtype)[::-1, ::-1], extratags=tags)


def save_floats_with_alpha(path):
    pixels = np.dstack([COLOURS * 10.0, RAMP < 200]).astype(np.float32)
    tifffile.imwrite(path, pixels, photometric="rgb", extrasamples=[2])


INPUTS = {  # how to save it, and the picture that the lesson should be about
    "stack.tif": (lambda path: tifffile.imwrite(path, np.stack([RAMP, RAMP // 2]).astype(np.int16) - 99), RAMP),
    "folder": (save_folder, RAMP),
    "matrix.npy": (lambda path: np.save(path, RAMP * 1e-9), RAMP),
    "mask.npy": (lambda path: np.save(path, RAMP > 99), 255 * (RAMP > 99)),
    "colours.npy": (lambda path: np.save(path, COLOURS.astype(float)), COLOURS),
    "gray-in-colour.png": (lambda path: Image.fromarray(RAMP).convert("RGB").save(path), RAMP),
    "uint16.tif": (lambda path: save_band(path, RAMP + np.uint16(1000), 65535), RAMP),
    "int16.tif": (lambda path: save_band(path, RAMP - np.int16(50), -9999), RAMP),
    "nan.tif": (lambda path: save_band(path, RAMP / np.float32(7), np.nan), RAMP),
    "alpha.tif": (save_floats_with_alpha, np.where(RAMP[..., None] < 200, COLOURS, 255)),
}


@pytest.mark.parametrize("name", INPUTS)
def test_any_input_of_a_sweep_gives_a_lesson_on_its_first_picture(monkeypatch, capsys, name):
    save, expected = INPUTS[name]
    save(name)
    lessons = []
    monkeypatch.setattr(builder, "page_bytes", lambda lesson: lessons.append(lesson) or b"page")
    assert run(["explain", name]) == 0
    errors = abs(np.dstack([u * s @ vt for u, s, vt in lessons[0].channels]) - np.atleast_3d(expected))
    has_hole = name in ("uint16.tif", "int16.tif", "nan.tif")
    assert (errors < np.where(HOLE & has_hole, 20, 1e-6)[..., None]).all()
    assert len(lessons[0].channels) == np.atleast_3d(expected).shape[2]
    assert ("missing values (1) are filled" in capsys.readouterr().err) == has_hole


def test_a_band_without_any_value_is_refused(capsys):
    np.save("empty.npy", np.full((5, 6), np.nan))
    assert run(["explain", "empty.npy"]) == 1
    assert capsys.readouterr().err.startswith("error: empty.npy: all of its values are missing")


@pytest.mark.parametrize("name", ["cat.jpg", "."])
def test_the_page_is_no_more_open_than_the_picture(name):
    Path().chmod(0o755)
    Path("cat.jpg").chmod(0o600)
    assert run(["explain", name]) == 0
    assert facts("lesson.html")["name"] == Path(name).resolve().name
    assert Path("lesson.html").stat().st_mode == Path("cat.jpg").stat().st_mode


def test_an_old_page_is_replaced_only_by_force():
    Path("lesson.html").write_text("old")
    assert run(["explain", "cat.jpg"]) == 1
    assert Path("lesson.html").read_text() == "old"
    assert run(["explain", "cat.jpg", "-f"]) == 0
    assert facts("lesson.html")["name"] == "cat.jpg"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["missing.jpg", "--figures", "slides"], 1, "missing.jpg"),
        (["cat.jpg", "-o", "cat.jpg", "-f"], 2, ".html"),
        (["cat.jpg", "--figures", "cat.jpg"], 1, "not a folder"),
        (["cat.jpg", "--figures", "lesson.html"], 2, "both"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(capsys, arguments, status, cause):
    assert run(["explain", *arguments]) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.name for path in Path().iterdir()] == ["cat.jpg"]
