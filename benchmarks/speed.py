"""Encoding and decoding time as ratios to Pillow's codecs, warm and in one process.

python benchmarks/speed.py PHOTO_OR_FOLDER...
"""

import io
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

from common import image_paths, saved
from PIL import Image

import imgsvd

ROUNDS = 3


def side_by_side(jobs: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Each job's best time, taking turns so that a slow spell of the machine falls on all."""
    rounds = [{name: timeit.timeit(job, number=1) for name, job in jobs.items()} for _ in range(ROUNDS)]
    return {name: min(times[name] for times in rounds) for name in jobs}


def row(path: Path) -> str:
    pixels = imgsvd.load(path).pixels
    data = imgsvd.encode(pixels, quality=75)
    jpeg2000 = saved(pixels, "JPEG2000", quality_layers=[pixels.size / len(data)], irreversible=True, mct=1)
    seconds = side_by_side(
        {
            "encode": lambda: imgsvd.encode(pixels, quality=75),
            "avif": lambda: saved(pixels, "AVIF"),
            "webp": lambda: saved(pixels, "WEBP", method=6),
            "decode": lambda: imgsvd.decode(data),
            "jpeg2000": lambda: Image.open(io.BytesIO(jpeg2000)).load(),
            "size": lambda: imgsvd.encode(pixels, size=500_000),
            "psnr": lambda: imgsvd.encode(pixels, psnr=40),
        }
    )
    pairs = ("encode", "avif"), ("encode", "webp"), ("decode", "jpeg2000"), ("size", "encode"), ("psnr", "encode")
    ratios = " | ".join(f"{seconds[own] / seconds[peer]:.2f}" for own, peer in pairs)
    return f"| {path.name} | {seconds['encode']:.2f} s | {seconds['decode']:.2f} s | {ratios} |"


if __name__ == "__main__":
    ratios = "Encode ÷ AVIF | Encode ÷ WebP | Decode ÷ JPEG 2000 | `size=` ÷ encode | `psnr=` ÷ encode"
    print(f"| Photo | Encode | Decode | {ratios} |")
    print("|---" * 8 + "|")
    for path in image_paths(map(Path, sys.argv[1:])):
        print(row(path), flush=True)
