"""Exact stacks on one core: bytes and time beside JPEG XL at effort 7 on each frame, and one frame beside all.

python benchmarks/exact_stacks.py STACK...

A frame is read from the start of its group, so the last is among the slowest.
"""

import sys
from pathlib import Path

import imagecodecs
import numpy as np
from common import side_by_side
from exact import print_row

import imgsvd


def ratios(path: Path) -> list[float]:
    stack = imgsvd.load_stack(path).pixels

    def jpeg_xl() -> list[bytes]:
        return [imagecodecs.jpegxl_encode(frame, lossless=True, effort=7, numthreads=1) for frame in stack]

    own, theirs = imgsvd.encode_stack(stack, lossless=True), jpeg_xl()
    if not np.array_equal(imgsvd.decode_stack(own), stack):
        sys.exit(f"{path} did not come back exactly")
    seconds = side_by_side(
        {
            "encode": lambda: imgsvd.encode_stack(stack, lossless=True, threads=1),
            "their encode": jpeg_xl,
            "decode": lambda: imgsvd.decode_stack(own, threads=1),
            "their decode": lambda: [imagecodecs.jpegxl_decode(file, numthreads=1) for file in theirs],
            "last frame": lambda: imgsvd.decode_stack(own, frame=len(stack), threads=1),
        }
    )
    pairs = ("encode", "their encode"), ("decode", "their decode"), ("last frame", "decode")
    return [len(own) / sum(map(len, theirs)), *(seconds[first] / seconds[second] for first, second in pairs)]


if __name__ == "__main__":
    print("| Stack | Bytes ÷ JPEG XL | Encode ÷ JPEG XL | Decode ÷ JPEG XL | The last frame ÷ all |")
    print("|---" * 5 + "|")
    for argument in sys.argv[1:]:
        print_row(Path(argument).name, ratios(Path(argument)))
