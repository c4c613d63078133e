"""The time and the peak memory of storing and restoring a noisy, uncompressed TIFF. For Linux and macOS.

python benchmarks/large_files.py [--gigabytes 0.43 4.3]

Its pages lie at uneven distances, as Micro-Manager's do. The peak counts the mapped parts of the files too.
"""

import argparse
import filecmp
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from scale import measure

SIDE = 1024


def write_film(path: Path, gigabytes: float) -> None:
    import numpy as np
    import tifffile

    random = np.random.default_rng(0)
    scene = 600 + 400 * np.outer(*[np.sin(np.arange(SIDE, dtype=np.float32) / 40)] * 2)
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for number in range(round(gigabytes * 1e9 / (2 * SIDE**2))):
            frame = scene + np.sqrt(scene) * random.standard_normal(scene.shape, np.float32)
            tiff.write(frame.astype(np.uint16), description="x" * (number % 97), metadata=None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, nargs="+", default=[0.43, 4.3])
    for gigabytes in parser.parse_args().gigabytes:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
                pool.submit(write_film, folder / "film.tif", gigabytes).result()
            runs = measure(folder, "compress", "film.tif"), measure(folder, "decompress", "film.isvd", "-o", "back.tif")
            assert filecmp.cmp(folder / "film.tif", folder / "back.tif", shallow=False)
            sizes = (f"{(folder / name).stat().st_size / 1e6:,.0f} MB" for name in ("film.tif", "film.isvd"))
            print("|", " | ".join([*sizes, *(f"{seconds:.0f} s, {peak:,.0f} MB" for seconds, peak in runs)]), "|")


if __name__ == "__main__":
    main()
