"""The command line's own speed: how soon it answers, and what a second core gains on a folder.

python benchmarks/terminal.py FOLDER_OF_IMAGES
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

IMGSVD = [sys.executable, "-m", "imgsvd"]


def median_seconds(commands: dict[str, list], rounds: int) -> dict[str, float]:
    """Each command's median time. They take turns, so that a busy moment costs all of them alike."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(1 + rounds):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(each[1:]) for name, each in times.items()}  # the first round fills the caches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="for the batches; the start-ups get five times as many")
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

        start_ups = {
            "peer": [sys.executable, "-c", "import numpy, typer"],
            "--help": [*IMGSVD, "--help"],
            "info": [*IMGSVD, "info", min(packed.rglob("*.isvd"))],
        }
        seconds = median_seconds(start_ups, 5 * options.rounds)
        peer = seconds.pop("peer")
        for name, taken in seconds.items():
            print(f"{name:<11} {taken:.3f} s: {taken / peer:.2f} times the {peer:.3f} s of importing NumPy and Typer")


if __name__ == "__main__":
    main()
