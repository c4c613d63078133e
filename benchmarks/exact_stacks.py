"""Exact stacks on one core: bytes and time beside JPEG XL at effort 7 on each frame, and beside other tasks.

python benchmarks/exact_stacks.py [STACK...]

Three simulated stacks come first: two small cubes, and 32 large frames with photon noise. A frame is read from the
start of its group, so the last is among the slowest. The last column is for encoding with max_error=8.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
from common import side_by_side
from exact import print_row

import imgsvd


def simulated() -> Iterator[tuple[str, np.ndarray]]:
    random = np.random.default_rng(0)
    y, x = np.mgrid[:1024, :1024]
    waves = np.stack([1 + np.sin(x / (7 + 5 * number)) * np.cos(y / (9 + 3 * number)) for number in range(5)])
    spectra = 10 * random.random((200, 5)).cumsum(axis=0)
    cube = 2000 + np.tensordot(spectra, waves[:, :100, :100], 1)
    for noise in 20, 200:
        yield f"200 bands of 100×100, noise {noise}", random.normal(cube, noise).astype(np.uint16)
    yield "32 noisy frames of 1024×1024", random.poisson(500 + 500 * waves[-1], (32, 1024, 1024)).astype(np.uint16)


def ratios(stack: np.ndarray) -> list[float]:
    def jpeg_xl() -> list[bytes]:
        return [imagecodecs.jpegxl_encode(frame, lossless=True, effort=7, numthreads=1) for frame in stack]

    own, theirs = imgsvd.encode_stack(stack, lossless=True), jpeg_xl()
    if not np.array_equal(imgsvd.decode_stack(own), stack):
        sys.exit("a stack did not come back exactly")
    seconds = side_by_side(
        {
            "encode": lambda: imgsvd.encode_stack(stack, lossless=True, threads=1),
            "their encode": jpeg_xl,
            "decode": lambda: imgsvd.decode_stack(own, threads=1),
            "their decode": lambda: [imagecodecs.jpegxl_decode(file, numthreads=1) for file in theirs],
            "last frame": lambda: imgsvd.decode_stack(own, frame=len(stack), threads=1),
            "bounded": lambda: imgsvd.encode_stack(stack, max_error=8, threads=1),
        }
    )
    pairs = ("encode", "their encode"), ("decode", "their decode"), ("last frame", "decode"), ("bounded", "encode")
    return [len(own) / sum(map(len, theirs)), *(seconds[first] / seconds[second] for first, second in pairs)]


if __name__ == "__main__":
    print("| Stack | Bytes ÷ JPEG XL | Encode ÷ JPEG XL | Decode ÷ JPEG XL | The last frame ÷ all | Bounded ÷ exact |")
    print("|---" * 6 + "|")
    for name, stack in simulated():
        print_row(name, ratios(stack))
    for path in map(Path, sys.argv[1:]):
        print_row(path.name, ratios(imgsvd.load_stack(path).pixels))
