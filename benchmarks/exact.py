"""Lossless files: bytes beside WebP and JPEG XL at effort 7, and time beside JPEG XL on the same cores.

python benchmarks/exact.py IMAGE_OR_FOLDER...
"""

import sys
from pathlib import Path

import imagecodecs
import numpy as np
from common import image_paths, saved, side_by_side
from PIL import Image, ImageOps

import imgsvd
from imgsvd.parallel import usable_cores


def jpeg_xl(pixels: np.ndarray) -> bytes:
    return imagecodecs.jpegxl_encode(pixels, lossless=True, effort=7, numthreads=usable_cores())


def ratios(path: Path) -> list[float]:
    image = ImageOps.exif_transpose(Image.open(path))
    pixels = np.asarray(image.convert("L" if image.mode in ("1", "L") else "RGB"))
    own, theirs = imgsvd.encode(pixels, lossless=True), jpeg_xl(pixels)
    if not np.array_equal(imgsvd.decode(own), pixels):
        sys.exit(f"{path} did not come back exactly")
    seconds = side_by_side(
        {
            "encode": lambda: imgsvd.encode(pixels, lossless=True),
            "their encode": lambda: jpeg_xl(pixels),
            "decode": lambda: imgsvd.decode(own),
            "their decode": lambda: imagecodecs.jpegxl_decode(theirs, numthreads=usable_cores()),
        }
    )
    pairs = ("encode", "their encode"), ("decode", "their decode"), ("decode", "encode")
    sizes = [len(own) / len(saved(pixels, "WEBP", lossless=True)), len(own) / len(theirs)]
    return sizes + [seconds[first] / seconds[second] for first, second in pairs]


def print_row(name: str, numbers: list[float]) -> None:
    print("|", " | ".join([name, *(f"{number:.2f}" for number in numbers)]), "|", flush=True)


if __name__ == "__main__":
    print("| Image | Bytes ÷ WebP | Bytes ÷ JPEG XL | Encode ÷ JPEG XL | Decode ÷ JPEG XL | Decode ÷ encode |")
    print("|---" * 6 + "|")
    rows = []
    for path in image_paths(map(Path, sys.argv[1:])):
        rows.append(ratios(path))
        print_row(path.name, rows[-1])
    print_row("Geometric mean", np.exp(np.log(rows).mean(axis=0)))
