"""What it costs to find that a mirrored folder is done, beside compressing it afresh.

python benchmarks/resume.py FOLDER_OF_IMAGES
"""

import argparse
import tempfile
from pathlib import Path

from common import IMGSVD, median_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        command = [*IMGSVD, "compress", "-r", options.folder, "-q", "75", "-o", scratch]
        afresh, again = median_seconds({"afresh": [*command, "-f"], "again": command}, options.rounds).values()
    print(f"afresh {afresh:.2f} s, again {again:.2f} s: {again / afresh:.2f} of the time")


if __name__ == "__main__":
    main()
