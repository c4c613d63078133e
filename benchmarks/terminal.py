"""What a second core gains on a folder.

python benchmarks/terminal.py FOLDER_OF_IMAGES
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
        packed, unpacked = Path(scratch, "packed"), Path(scratch, "unpacked")
        batches = {
            "compress": ["compress", "-rf", options.folder, "-q", "75", "-o", packed],
            "decompress": ["decompress", "-rf", packed, "-o", unpacked],
        }
        for name, batch in batches.items():
            one, two = median_seconds({jobs: [*IMGSVD, *batch, "-j", jobs] for jobs in "12"}, options.rounds).values()
            print(f"{name:<11} -j 1 {one:.2f} s, -j 2 {two:.2f} s: {one / two:.2f} times as fast")


if __name__ == "__main__":
    main()
