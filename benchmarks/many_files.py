"""How the time to store and restore a `--stack` folder grows with its number of files.

python benchmarks/many_files.py [--files 1000]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from common import IMGSVD, median_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1000, help="in one folder; the other has ten times as many")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    counts, random = (options.files, 10 * options.files), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(count)) for count in counts]
        for folder, count in zip(folders, counts, strict=True):
            folder.mkdir()
            for number in range(count):
                tifffile.imwrite(folder / f"{number}.tif", random.integers(0, 200, (8, 8), np.uint8))
        steps = {
            "storing": {each.name: [*IMGSVD, "compress", "--stack", each, "--lossless", "-f"] for each in folders},
            "restoring": {each.name: [*IMGSVD, "decompress", f"{each}.isvd", "-f"] for each in folders},
        }
        for step, commands in steps.items():
            few, many = median_seconds(commands, options.rounds).values()
            print(f"{step} ten times the files takes {many / few:.1f} times as long: {few:.2f} s and {many:.2f} s")


if __name__ == "__main__":
    main()
