"""PCA of a long CSV: the whole `imgsvd pca` command beside numpy.loadtxt and scikit-learn's full solver.

    python benchmarks/pca.py [--rows 1000000] [--columns 20]

The command's time includes starting Python and its imports; the peer's does not. It fails above 1.5 times the peer.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import best_seconds
from sklearn.decomposition import PCA

ALLOWED_RATIO = 1.5


def write_table(path: Path, rows: int, columns: int) -> None:
    random = np.random.default_rng(0)
    values = random.normal(size=(rows, columns)) @ random.normal(size=(columns, columns))
    header = ",".join(f"x{number}" for number in range(1, columns + 1))
    np.savetxt(path, values, fmt="%.6f", delimiter=",", header=header, comments="")


def compare(path: Path, repeats: int) -> float:
    """Print both times, check that the answers agree, and give the ratio."""
    found = {}

    def ours() -> None:
        command = [sys.executable, "-m", "imgsvd", "pca", str(path), "--json"]
        found["ours"] = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["eigenvalues"]

    def peer() -> None:
        found["peer"] = PCA(svd_solver="full").fit(np.loadtxt(path, delimiter=",", skiprows=1)).explained_variance_

    our_seconds, peer_seconds = best_seconds(ours, repeats), best_seconds(peer, repeats)
    np.testing.assert_allclose(found["ours"], found["peer"], rtol=0, atol=1e-8 * found["peer"][0])
    print(f"imgsvd pca --json         {our_seconds:6.2f} s")
    print(f"loadtxt and scikit-learn  {peer_seconds:6.2f} s")
    return our_seconds / peer_seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        write_table(path, arguments.rows, arguments.columns)
        print(f"{arguments.rows:,} x {arguments.columns}, {path.stat().st_size / 1e6:.0f} MB")
        ratio = compare(path, arguments.repeats)
    print(f"ratio                     {ratio:6.2f}   (at most {ALLOWED_RATIO})")
    return int(ratio > ALLOWED_RATIO)


if __name__ == "__main__":
    sys.exit(main())
