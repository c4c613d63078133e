"""The lesson page for each photo in a folder: its size, and how long it takes to build, to open and to redraw.

    python benchmarks/lesson.py FOLDER

The build is the whole command in a new process, once the codec is compiled. Its peer is Pillow saving the same photo
as AVIF. A redraw is timed in headless Chromium (`chromium` on PATH, and the test extra), from the slider's event to
the end of layout. Its peer is the same browser multiplying out rank-60 factors afresh, as a plain demo would.
"""

import argparse
import io
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import best_seconds, image_paths
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from imgsvd.cli.terminal import print_table, size

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

REDRAW = """async (ranks) => {
  const box = document.querySelector("#rank-slider [type=number]");
  box.scrollIntoView({ block: "end", behavior: "instant" });
  const times = [];
  for (const rank of ranks) {
    await new Promise(requestAnimationFrame);
    const began = performance.now();
    box.value = rank;
    box.dispatchEvent(new Event("input"));
    box.getBoundingClientRect();
    times.push(performance.now() - began);
  }
  return times;
}"""

AFRESH = """(channels) => {
  const { width, height } = document.getElementById("approximation");
  const u = new Float32Array(height).fill(0.5), v = new Float32Array(width).fill(0.5);
  function multiply() {
    const began = performance.now(), sum = new Float32Array(width * height);
    for (let layer = 0; layer < 60 * channels; layer++)
      for (let y = 0; y < height; y++) for (let x = 0; x < width; x++) sum[y * width + x] += u[y] * v[x];
    return performance.now() - began;
  }
  return Math.min(multiply(), multiply(), multiply());
}"""


def build_seconds(photo: Path, output: Path) -> float:
    command = [sys.executable, "-m", "imgsvd", "explain", photo, "-o", output, "--force"]
    return best_seconds(lambda: subprocess.run(command, check=True, capture_output=True), 1)


def avif_seconds(photo: Path) -> float:
    return best_seconds(lambda: Image.open(photo).save(io.BytesIO(), "AVIF"), 1)


def browser_cells(page: Page, output: Path) -> list[str]:
    began = time.perf_counter()
    page.goto(output.as_uri())
    page.locator("body.ready").wait_for(timeout=120_000)
    opening = time.perf_counter() - began
    full = int(page.get_attribute("#rank-slider [type=number]", "max") or 0)
    steps = page.evaluate(REDRAW, list(range(min(full, 120) + 1)))[1:]
    jumps = page.evaluate(REDRAW, np.random.default_rng(0).integers(0, full + 1, 40).tolist())
    afresh = page.evaluate(AFRESH, page.locator("#layer-channel button").count())
    step, slow_step = np.quantile(steps, [0.5, 0.95])
    return [f"{opening:.1f} s", *(f"{ms:.0f} ms" for ms in (step, slow_step, np.median(jumps))), f"{step / afresh:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", type=Path, nargs="+", help="photos, or folders of them")
    photos = image_paths(parser.parse_args().paths)
    chromium = shutil.which("chromium")
    if not photos or not chromium:
        parser.error("this needs at least one photo, and `chromium` on PATH")

    rows = []
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        output = Path(folder, "lesson.html")
        build_seconds(photos[0], output)  # compiles the codec, if need be
        for photo in photos:
            build = build_seconds(photo, output)
            row = [photo.name, size(output.stat().st_size), f"{build:.1f} s", f"{build / avif_seconds(photo):.1f}"]
            with browser.new_page(viewport={"width": 1366, "height": 768}) as page:
                rows.append(row + browser_cells(page, output))
    print_table(["photo", "page", "build", "÷ AVIF", "open", "step", "95% of steps", "jump", "step ÷ afresh"], rows)


if __name__ == "__main__":
    main()
