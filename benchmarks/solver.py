"""The solver beside scikit-learn's and NumPy's, and the whole sweep beside NumPy's SVD alone. For Linux and macOS.

python benchmarks/solver.py PHOTO_OR_FOLDER... [--rank 60]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from common import best_seconds, image_paths
from scale import measure
from sklearn.utils.extmath import randomized_svd

import imgsvd
from imgsvd.files.images.colour import to_gray
from imgsvd.model.picture import split_alpha


def squared_error(matrix: np.ndarray, u: np.ndarray, s: np.ndarray, vt: np.ndarray) -> float:
    return float(np.square(matrix - (u.astype(np.float64) * s) @ vt).sum())


def compare_solvers(picture: imgsvd.Picture, rank: int, repeats: int) -> None:
    matrix = split_alpha(to_gray(picture).pixels)[0][..., 0].astype(np.float32)
    solvers = {
        "imgsvd.truncated_svd": lambda: imgsvd.truncated_svd(matrix, rank),
        "sklearn randomized_svd": lambda: randomized_svd(matrix, rank, random_state=0),
    }
    seconds = {name: best_seconds(solver, repeats) for name, solver in solvers.items()}
    errors = {name: squared_error(matrix, *solver()) for name, solver in solvers.items()}

    start = time.perf_counter()
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    seconds["numpy.linalg.svd"] = time.perf_counter() - start
    errors["numpy.linalg.svd"] = least_error = squared_error(matrix, u[:, :rank], s[:rank], vt[:rank])

    print(f"  gray, float32, k = {rank}")
    for name in seconds:
        ratio, loss = seconds[name] / seconds["imgsvd.truncated_svd"], 10 * np.log10(errors[name] / least_error)
        print(f"    {name:<24} {seconds[name]:7.3f} s  {ratio:6.1f} times  loses {loss:.4f} dB", flush=True)


def compare_sweep(picture: imgsvd.Picture, seconds: float, megabytes: float) -> None:
    channels = np.moveaxis(split_alpha(picture.pixels)[0], 2, 0).astype(np.float64)
    dense = best_seconds(lambda: np.linalg.svd(channels, full_matrices=False), 1)
    print(f"  all {len(channels)} channels")
    print(f"    {'imgsvd sweep':<24} {seconds:7.3f} s  {1:6.1f} times  peak {megabytes:.0f} MB")
    print(f"    {'numpy.linalg.svd':<24} {dense:7.3f} s  {dense / seconds:6.1f} times", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--rank", type=int, default=60)
    parser.add_argument("--repeats", type=int, default=7, help="of the two fast solvers")
    options = parser.parse_args()
    paths = [path.resolve() for path in image_paths(options.paths)]

    # The sweeps go first, because a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), "sweep", str(paths[0]), "-k", "1", "-f")  # compiles, if need be
        sweeps = [measure(Path(scratch), "sweep", str(path), "-f") for path in paths]
    for path, (seconds, megabytes) in zip(paths, sweeps, strict=True):
        picture = imgsvd.load(path)
        print(f"{path.name}, {picture.pixels.shape[1]}×{picture.pixels.shape[0]}")
        compare_solvers(picture, options.rank, options.repeats)
        compare_sweep(picture, seconds, megabytes)


if __name__ == "__main__":
    main()
