"""The viewer and the lesson, opened from disk in Safari's engine and in Firefox."""

import base64
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imgsvd
from imgsvd.files.images.export import image_bytes
from imgsvd.lesson import builder as lesson_builder
from imgsvd.lesson.content import make_lesson
from imgsvd.viewer import builder as viewer_builder

ROOT = Path(__file__).parents[2]
SHIFT, RIGHT = "\ue008", "\ue014"  # WebDriver's codes


def golden(name):
    return (ROOT / "tests" / "golden" / f"{name}.isvd").read_bytes()


def canvas(browser, expression):
    """The part of a canvas that is drawn on."""
    address = browser.evaluate(f"{expression}.toDataURL()")
    image = Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))).convert("RGBA")
    return np.asarray(image.crop(image.getbbox()))[..., :3].astype(int)


@pytest.fixture(scope="module")
def photo():
    return imgsvd.load(ROOT / "sample_images" / "coffee.png").pixels[100:160, 200:290]


@pytest.fixture
def shown(other_browser, tmp_path):
    """Opens a file in the viewer, and gives its picture at 100%."""

    def show(data):
        (tmp_path / "view.html").write_bytes(viewer_builder.page_bytes([("a.isvd", data)]))
        other_browser.open(tmp_path / "view.html")
        other_browser.wait_for("document.getElementById('stage').ariaBusy === 'false'")
        assert other_browser.evaluate("document.getElementById('status').textContent") == ""
        other_browser.press("1")
        return canvas(other_browser, "document.getElementById('picture')")

    return show


@pytest.mark.parametrize("name", ["patch-photo", "rank-rgb-8"])
def test_a_lossy_file_is_shown_and_its_pixels_can_be_read(other_browser, shown, name):
    pixels = imgsvd.decode(golden(name))
    assert abs(shown(golden(name)) - pixels).max() <= 1
    other_browser.press(SHIFT, RIGHT)
    assert other_browser.evaluate("document.getElementById('reading').textContent").startswith("row ")


def test_a_file_with_a_profile_looks_as_its_png_does_and_can_be_saved(other_browser, shown, photo):
    picture = imgsvd.Picture(photo, imgsvd.Metadata(icc=imgsvd.load(golden("patch-metadata")).metadata.icc))
    drawn = shown(imgsvd.encode(picture, lossless=True))
    png = base64.b64encode(image_bytes(picture, "png")).decode()
    other_browser.evaluate(f"""(async () => {{
        const image = Object.assign(new Image(), {{ src: "data:image/png;base64,{png}" }});
        await image.decode();
        const canvas = Object.assign(document.createElement("canvas"), {{ width: 90, height: 60, id: "expected" }});
        canvas.getContext("2d").drawImage(image, 0, 0);
        document.body.append(canvas);
    }})()""")
    assert abs(drawn - canvas(other_browser, "document.getElementById('expected')")).max() <= 1

    saved = other_browser.evaluate("""new Promise((resolve) => {
        HTMLAnchorElement.prototype.click = () => {};
        URL.createObjectURL = (blob) => {
            const reader = new FileReader();
            reader.onload = () => resolve(reader.result);
            reader.readAsDataURL(blob);
        };
        document.getElementById("save-png").click();
    })""")
    back = imgsvd.load(base64.b64decode(saved.split(",")[1]))
    np.testing.assert_array_equal(back.pixels, photo)
    assert back.metadata.icc == picture.metadata.icc


@pytest.mark.parametrize("name", ["exact-int64", "low-bits-float32-colour", "bounded-float16", "lossy-uint64"])
def test_a_stack_of_any_type_is_shown_with_its_holes(shown, name):
    stack = imgsvd.load_stack(golden(f"measurement/{name}"))
    drawn, holes = shown(golden(f"measurement/{name}")), stack.holes[0]
    assert set(drawn[holes].ravel()) <= {0xDD, 0x22, 0xBB, 0xAA, 0x11, 0x99}  # the two magentas
    valid = stack.pixels[0][~holes]
    levels = (drawn if holes.ndim == 3 else drawn[..., 0])[~holes]
    assert np.corrcoef((valid - valid.min()).astype(float), levels)[0, 1] > 0.999


def test_each_kind_of_file_gets_its_thumbnail(other_browser, tmp_path):
    names = ["patch-photo", "patch-metadata", "rank-rgb-8", "exact/stack-float"]
    (tmp_path / "view.html").write_bytes(viewer_builder.page_bytes([(name, golden(name)) for name in names]))
    other_browser.open(tmp_path / "view.html")
    other_browser.wait_for("!document.querySelector('.thumbnail:empty') && [...document.images].every(i => i.complete)")
    sides = other_browser.evaluate("[...document.images].map(i => Math.max(i.naturalWidth, i.naturalHeight))")
    assert sides == [400] * len(names)


@pytest.fixture(scope="module")
def lesson_file(photo, tmp_path_factory):
    path = tmp_path_factory.mktemp("lesson") / "lesson.html"
    path.write_bytes(lesson_builder.page_bytes(make_lesson(imgsvd.Picture(photo), "coffee.png")))
    return path


def test_the_lesson_rebuilds_its_picture_and_starts_its_quiz(other_browser, lesson_file, photo):
    other_browser.open(lesson_file)
    u, s, vt = np.linalg.svd(np.moveaxis(photo, 2, 0).astype(float), full_matrices=False)
    expected = np.moveaxis((u[..., :10] * s[:, None, :10]) @ vt[:, :10], 0, 2).clip(0, 255)
    assert abs(canvas(other_browser, "document.getElementById('approximation')") - expected).max() <= 1
    other_browser.press(" ")
    other_browser.wait_for("document.getElementById('quiz-stage').open")
    other_browser.press(" ")
    assert other_browser.evaluate("document.getElementById('quiz-title').textContent") == "Rank 2: what is it?"
