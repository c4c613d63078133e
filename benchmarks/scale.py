"""Time and peak memory as an image grows tenfold, and as a batch grows to 5,000 files. For Linux and macOS.

python benchmarks/scale.py PHOTO
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

SMALL_SIDE = 64


def make_inputs(photo: Path, megapixels: float, suffix: str, folder: Path) -> int:
    """Write the photo at this size, ten mirrored copies of it as one image, and a thumbnail. Give its pixels."""
    import numpy as np
    from PIL import Image, ImageOps

    with Image.open(photo) as image:
        width = round((megapixels * 1e6 * 4 / 3) ** 0.5)
        one = ImageOps.fit(image.convert("RGB"), (width, width * 3 // 4), Image.Resampling.LANCZOS)
    ten = np.pad(np.asarray(one), ((0, 4 * one.height), (0, one.width), (0, 0)), mode="symmetric")
    images = {"one": one, "ten": Image.fromarray(ten), "small": one.resize((SMALL_SIDE, SMALL_SIDE))}
    for name, image in images.items():
        image.save(folder / f"{name}{suffix}", quality=92, compress_level=1)
    return one.width * one.height


def measure(folder: Path, *arguments: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of one run of imgsvd."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "imgsvd", *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"imgsvd {' '.join(arguments)} failed")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--megapixels", type=float, default=12, help="of the smaller image")
    parser.add_argument("--files", type=int, default=5000, help="in the larger batch")
    parser.add_argument("--suffix", default=".jpg", help="the inputs' format")
    options = parser.parse_args()
    commands = {
        "compress": lambda name: ("compress", name + options.suffix, "-q", "75"),
        "decompress": lambda name: ("decompress", f"{name}.isvd"),
        "sweep": lambda name: ("sweep", name + options.suffix),
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # In another process, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pixels = pool.submit(make_inputs, options.photo, options.megapixels, options.suffix, folder).result()
        print(f"From {pixels / 1e6:.1f} to {pixels / 1e5:.1f} megapixels")
        for name, command in commands.items():
            measure(folder, *command("small"))  # compiles, if need be
            (short, low), (long, high) = (measure(folder, *command(image)) for image in ("one", "ten"))
            growth = f"{short:.1f} to {long:.1f} s ({long / short:.1f} times), peak {low:.0f} to {high:.0f} MB"
            allowed = f" (12 bytes a pixel and 400 MB make {pixels * 120e-6 + 400:.0f})" if name != "sweep" else ""
            print(f"  {name:<11} {growth}{allowed}", flush=True)

        print(f"Batches of {SMALL_SIDE}×{SMALL_SIDE} images")
        for count in (options.files // 10, options.files):
            batch = folder / f"batch-{count}"
            batch.mkdir()
            for number in range(count):
                shutil.copy(folder / f"small{options.suffix}", batch / f"{number}{options.suffix}")
            seconds, peak = measure(folder, "compress", "-r", batch.name, "-q", "75")
            print(f"  {count:>5} files  {seconds:.1f} s, peak {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
