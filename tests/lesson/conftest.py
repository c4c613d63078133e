import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from imgsvd.lesson.builder import page_bytes
from imgsvd.lesson.content import make_lesson
from imgsvd.picture import Picture

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="session")
def photo():
    """200×300 colour: several checkpoints deep, and quick."""
    return np.asarray(Image.open(Path(__file__).parents[2] / "sample_images" / "coffee.png").reduce(2))


@pytest.fixture(scope="session")
def lesson(photo):
    return make_lesson(Picture(photo), "coffee.png")


@pytest.fixture(scope="session")
def lesson_file(lesson, tmp_path_factory):
    path = tmp_path_factory.mktemp("lesson") / "lesson.html"
    path.write_bytes(page_bytes(lesson))
    return path


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("the lesson's browser tests need `chromium` on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page from disk. Afterwards the test fails if the page complained or asked for anything."""
    faults, contexts = [], []

    def open_page(path, fragment="", **options):
        address = path.as_uri()
        contexts.append(browser.new_context(offline=True, reduced_motion="reduce", **options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith((address, "data:")) or faults.append(request.url))
        page.goto(address + fragment)
        page.locator("body.ready, #failure:not([hidden])").wait_for()
        assert faults == []
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
