"""How long the viewer takes to show a photo in Chromium, as a ratio to Python's warm decoding on one thread.

python benchmarks/viewer.py PHOTO_OR_FOLDER...

"First" is the first file given to a page that has just opened, while the browser still compiles the decoder. "Later"
is the best of the next few. Both run from the choice of the file until the picture is drawn, and use all the cores.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from common import best_seconds, image_paths
from playwright.sync_api import Browser, sync_playwright

import imgsvd
from imgsvd.viewer.builder import module_text, page_bytes

REPEATS = 4
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
START_CLOCK = """() => {
    window.seconds = new Promise((resolve) => addEventListener("change", () => {
        const start = performance.now();
        const stage = document.getElementById("stage");
        const stop = () => requestAnimationFrame(() => resolve((performance.now() - start) / 1000));
        new MutationObserver(() => stage.ariaBusy === "false" && stop()).observe(stage, { attributes: true });
    }, { capture: true, once: true }));
}"""


def seconds_to_show(browser: Browser, page_file: Path, data: bytes) -> list[float]:
    times = []
    with browser.new_page() as page:
        page.goto(page_file.as_uri())
        page.wait_for_timeout(500)  # a reader needs longer than this to find a file
        for _ in range(1 + REPEATS):
            page.evaluate(START_CLOCK)
            page.set_input_files("#chooser", {"name": "photo.isvd", "mimeType": "", "buffer": data})
            times.append(page.evaluate("window.seconds"))
            assert not page.text_content("#status")
    return times


def row(browser: Browser, page_file: Path, path: Path) -> str:
    data = imgsvd.encode(imgsvd.load(path), quality=75)
    python = best_seconds(lambda: imgsvd.decode(data, threads=1), 1 + REPEATS)
    first, *later = seconds_to_show(browser, page_file, data)
    times = " | ".join(f"{1000 * seconds:.0f} ms" for seconds in (python, first, min(later)))
    return f"| {path.name} | {times} | {first / python:.1f} | {min(later) / python:.1f} |"


if __name__ == "__main__":
    print(f"The joined module has {len(module_text().encode()):,} bytes.\n")
    print("| Photo | Python | First | Later | First ÷ Python | Later ÷ Python |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        empty_page = Path(folder, "view.html")
        empty_page.write_bytes(page_bytes([]))
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for photo in image_paths(map(Path, sys.argv[1:])):
            print(row(chromium, empty_page, photo), flush=True)
