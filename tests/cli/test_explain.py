import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from imgsvd.cli import run
from imgsvd.lesson import slides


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
    assert "first of the file's 2 pictures" in capsys.readouterr().err


def test_the_page_is_no_more_open_than_the_picture():
    Path("cat.jpg").chmod(0o600)
    assert run(["explain", "cat.jpg"]) == 0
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
