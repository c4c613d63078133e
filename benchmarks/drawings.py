"""Screenshots, charts and scans: each codec's default beside the lossless formats.

python benchmarks/drawings.py IMAGE_OR_FOLDER...
"""

import sys
from pathlib import Path

from common import decoded, image_paths, opaque_rgb, saved

import imgsvd
from imgsvd.model.metrics import psnr

if __name__ == "__main__":
    print("| Image | imgsvd | JPEG | WebP | AVIF | PNG | Lossless WebP |\n" + "|---" * 7 + "|")
    for path in image_paths(map(Path, sys.argv[1:])):
        pixels = opaque_rgb(path)
        own = imgsvd.encode(pixels)
        peers = [saved(pixels, kind) for kind in ("JPEG", "WEBP", "AVIF")]
        lossy = [(own, imgsvd.decode(own)), *((file, decoded(file)) for file in peers)]
        cells = [f"{len(file) / 1000:.0f} kB, {psnr(pixels, copy):.0f} dB" for file, copy in lossy]
        exact = saved(pixels, "PNG", optimize=True), saved(pixels, "WEBP", lossless=True)
        print("|", " | ".join([path.name, *cells, *(f"{len(file) / 1000:.0f} kB" for file in exact)]), "|")
