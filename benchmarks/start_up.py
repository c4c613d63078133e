"""Whole commands on one photo, beside importing their libraries and beside `cwebp`, `avifenc` and their decoders.

python benchmarks/start_up.py PHOTO [--rounds 15]

It also times the commands without the `gc.freeze` of imgsvd/cli/__init__.py, and a first run with no cache.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

from common import IMGSVD, median_seconds

IMPORTS = [sys.executable, "-c", "import numpy, PIL.Image, numba"]
WITHOUT_FREEZE = "import gc, imgsvd.cli as cli; gc.freeze = lambda: None; cli.main()"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    photo = options.photo.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        jobs = {
            "compress": (
                ["compress", photo, "-fo", "a.isvd"],
                ["cwebp", photo, "-o", "a.webp"],
                ["avifenc", "-j", "all", photo, "a.avif"],
            ),
            "decompress": (
                ["decompress", "a.isvd", "-fo", "a.png"],
                ["dwebp", "a.webp", "-o", "b.png"],
                ["avifdec", "-j", "all", "a.avif", "c.png"],
            ),
            "info": (["info", "a.isvd"],),
        }
        for name, (arguments, *peers) in jobs.items():
            commands = {name: [*IMGSVD, *arguments], "the imports": IMPORTS} | {peer[0]: peer for peer in peers}
            commands["without gc.freeze"] = [sys.executable, "-c", WITHOUT_FREEZE, *arguments]
            seconds = median_seconds(commands, options.rounds)
            own = seconds.pop(name)
            print(f"{name}: {own:.3f} s")
            for other, taken in seconds.items():
                print(f"    {own / taken:.2f} times {other} ({taken:.3f} s)")
        cold = os.environ | {"NUMBA_CACHE_DIR": scratch}
        first = [*IMGSVD, *jobs["compress"][0]]
        seconds_cold = timeit.timeit(lambda: subprocess.run(first, env=cold, check=True, capture_output=True), number=1)
        print(f"the first compress, with an empty cache: {seconds_cold:.1f} s")


if __name__ == "__main__":
    main()
