"""The default sweep beside a plain script that does the same experiment, as whole processes.

python benchmarks/sweep.py PLAIN_SCRIPT PHOTO_OR_FOLDER... [--repeats 5]

The script is run as `python PLAIN_SCRIPT IMAGE FOLDER`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import image_paths


def seconds(*arguments: object, **environment: str) -> float:
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)
    return time.perf_counter() - start


def compare(script: Path, image: Path, repeats: int, scratch: Path) -> None:
    """The runs take turns, so that a busy spell of the machine falls on all of them alike."""
    sweep = ("-m", "imgsvd", "sweep", image, "-o", scratch / "sweep", "-f")
    seconds(*sweep, "-k", 1)  # compiles, if need be
    runs = [
        (
            seconds(script, image, scratch / "plain"),
            seconds(*sweep),
            seconds(*sweep, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=scratch)),
        )
        for _ in range(repeats)
    ]
    plain, warm, cold = (min(times) for times in zip(*runs, strict=True))
    print(image.name)
    for name, taken in (("the plain script", plain), ("imgsvd sweep", warm), ("with an empty compile cache", cold)):
        print(f"  {name:<28} {taken:7.2f} s  {taken / plain:5.2f} of the script's time", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script", type=Path)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--repeats", type=int, default=5, help="the shortest run counts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for image in image_paths(options.paths):
            compare(options.script, image, options.repeats, Path(scratch))


if __name__ == "__main__":
    main()
