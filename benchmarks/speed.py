"""Encoding and decoding time as ratios to Pillow's codecs, warm and in one process.

python benchmarks/speed.py PHOTO_OR_FOLDER...

Every codec may use all the cores that the process has, so run it under `taskset -c 0` for one core. The first photo is
also run as a thumbnail. For decoding, each peer's file has about the size of imgsvd's.
"""

import io
import sys
from pathlib import Path

import numpy as np
from common import image_paths, saved, side_by_side
from PIL import Image

import imgsvd
import imgsvd.pillow
from imgsvd.files.images.export import image_bytes

THUMBNAIL = 160, 160
RATIOS = {
    "Encode ÷ WebP": ("encode", "encode webp"),
    "Encode ÷ AVIF": ("encode", "encode avif"),
    "Decode ÷ WebP": ("decode", "decode webp"),
    "Decode ÷ AVIF": ("decode", "decode avif"),
    "`size=` ÷ encode": ("size", "encode"),
    "`psnr=` ÷ encode": ("psnr", "encode"),
    "Plugin's save ÷ encode": ("save", "encode"),
    "Plugin's open ÷ decode": ("open", "decode"),
}


def row(name: str, pixels: np.ndarray) -> str:
    data, image = imgsvd.encode(pixels, quality=75), Image.fromarray(pixels)
    webp, avif = (image_bytes(imgsvd.Picture(pixels), kind, size=max(len(data), 1000)) for kind in ("webp", "avif"))
    jobs = {
        "encode": lambda: imgsvd.encode(pixels, quality=75),
        "encode webp": lambda: saved(pixels, "WEBP"),
        "encode avif": lambda: saved(pixels, "AVIF"),
        "decode": lambda: imgsvd.decode(data),
        "decode webp": lambda: Image.open(io.BytesIO(webp)).load(),
        "decode avif": lambda: Image.open(io.BytesIO(avif)).load(),
        "size": lambda: imgsvd.encode(pixels, size=len(data) * 2 // 3),
        "psnr": lambda: imgsvd.encode(pixels, psnr=38),
        "save": lambda: image.save(io.BytesIO(), "ISVD", quality=75),
        "open": lambda: Image.open(io.BytesIO(data)).load(),
    }
    seconds = side_by_side(jobs, rounds=3 if pixels.size > 10**7 else 15)
    ratios = " | ".join(f"{seconds[own] / seconds[peer]:.2f}" for own, peer in RATIOS.values())
    return f"| {name} | {1000 * seconds['encode']:.1f} ms | {1000 * seconds['decode']:.1f} ms | {ratios} |"


if __name__ == "__main__":
    print(f"| Photo | Encode | Decode | {' | '.join(RATIOS)} |")
    print("|---" * (3 + len(RATIOS)) + "|")
    paths = image_paths(map(Path, sys.argv[1:]))
    thumbnail = Image.fromarray(imgsvd.load(paths[0]).pixels)
    thumbnail.thumbnail(THUMBNAIL)
    print(row(f"{paths[0].name}, {thumbnail.width}×{thumbnail.height}", np.asarray(thumbnail)), flush=True)
    for path in paths:
        print(row(path.name, imgsvd.load(path).pixels), flush=True)
