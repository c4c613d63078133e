"""How the tests share the cores, which of them are slow, and the browser that the pages are tested in.

The browser is Chromium, or Firefox on request:

    IMGSVD_BROWSER=firefox pytest tests/web tests/lesson tests/viewer

That drives a stock Firefox over WebDriver BiDi. Firefox 153 needs Playwright 1.62: 1.66 sends it a command it lacks.
"""

import os
import shutil

import pytest

from imgsvd.parallel import usable_cores

FIREFOX = os.environ.get("IMGSVD_BROWSER") == "firefox"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

# A test is slow if it starts another program, such as a browser or a Python, or draws many figures.
SLOW_FIXTURES = {"program", "start", "checkout"}
SLOW_FILES = ("tests/cli/test_program.py", "tests/cli/test_sweep.py", "tests/lesson/test_slides.py")


def pytest_xdist_auto_num_workers(config):
    """The whole suite gets a process for each core. Tests that are asked for by name run at once, in this one."""
    if config.args_source is pytest.Config.ArgsSource.ARGS:
        return 0
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the cores are taken, and its idle threads would spin
    return min(usable_cores(), 8)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        starts_a_process = isinstance(item, pytest.Function) and "subprocess" in item.function.__code__.co_names
        if starts_a_process or SLOW_FIXTURES & set(item.fixturenames) or item.nodeid.startswith(SLOW_FILES):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def program():
    """Finds a program by any of its names. Without it the test is skipped, but in CI it fails."""

    def find(*names):
        path = next(filter(None, map(shutil.which, names)), None)
        if not path:
            stop = pytest.fail if os.environ.get("CI") else pytest.skip
            stop(f"this test needs `{names[0]}` on PATH")
        return path

    return find


def launch_firefox(launcher, path, dark=False):
    # Playwright cannot emulate these in a stock Firefox, so they are set as its user would set them.
    preferences = {"ui.prefersReducedMotion": 1, "ui.systemUsesDarkTheme": int(dark)}
    return launcher.launch(channel="moz-firefox", executable_path=path, firefox_user_prefs=preferences)


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    path = program("firefox", "firefox-esr") if FIREFOX else program("chromium")
    with sync_playwright() as playwright:
        if FIREFOX:
            yield launch_firefox(playwright.firefox, path)
        else:
            yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser, program):
    """Opens a page from disk. Afterwards the test fails if the page complained or asked for anything.

    A page shows that it has started by giving its body the class `ready`.
    """
    faults, opened = [], []

    def open_page(path, fragment="", **options):
        address, host = path.as_uri(), browser
        if FIREFOX and options.get("color_scheme") == "dark":
            host = launch_firefox(browser.browser_type, program("firefox", "firefox-esr"), dark=True)
            opened.append(host)
        opened.append(host.new_context(offline=True, reduced_motion="reduce", **options))
        page = opened[-1].new_page()
        own = (address, "data:", "blob:")
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(address + fragment)
        assert faults == []
        page.locator("body.ready, #failure:not([hidden])").wait_for()
        assert faults == []
        return page

    yield open_page
    for item in reversed(opened):
        item.close()
    assert faults == []


@pytest.fixture
def check_theme_switch(visit):
    """Checks that a page's theme button turns its background from `before` to `after`, and that a reload keeps it.

    In about one reload of forty from disk, Chromium gives even a bare page an empty localStorage. So there are retries.
    """
    from playwright.sync_api import expect

    def after_reload(path, system, before, after):
        page = visit(path, color_scheme=system)
        expect(page.locator("body")).to_have_css("background-color", before)
        page.click("#theme")
        expect(page.locator("body")).to_have_css("background-color", after)
        page.reload()
        return page.locator("body.ready").evaluate("body => getComputedStyle(body).backgroundColor")

    def check(path, system, before, after):
        assert any(after_reload(path, system, before, after) == after for _ in range(4))

    return check
