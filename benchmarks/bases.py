"""What a picture's own SVD bases gain over the fixed cosine basis, with all else the same.

python benchmarks/bases.py PHOTO_OR_FOLDER...
"""

import sys
from pathlib import Path

import numpy as np
from common import Curve, bd_rate, image_paths, opaque_rgb

from imgsvd.codec.container import Header, write_file
from imgsvd.codec.decoder import measure
from imgsvd.codec.patch.encode.plan import Plan
from imgsvd.codec.patch.encode.source import Source
from imgsvd.codec.threads import thread_pool

STEPS = (3, 6, 12, 24)


def at_step(pixels: np.ndarray, step: float, own_bases: bool = True) -> tuple[float, int]:
    """The PSNR and the bytes of a real file with this step."""
    height, width, channels = pixels.shape
    with thread_pool(None) as parallel_map:
        sections = Plan(Source(pixels, for_the_eye=False), step, parallel_map, own_bases).sections(step)
    header = Header("patch", "svd" if "bases" in sections else "cosine", channels, 8, width, height, 0)
    file = write_file(header, sections)
    return measure(pixels, file)[0], len(file)


def curve(pixels: np.ndarray, own_bases: bool) -> Curve:
    return [at_step(pixels, step, own_bases) for step in STEPS]


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        pictures = map(opaque_rgb, image_paths([Path(argument)]))
        rates = [bd_rate(curve(pixels, own_bases=False), curve(pixels, own_bases=True)) for pixels in pictures]
        print(f"{Path(argument).name}: {np.mean(rates):+.2f}% bytes, from {min(rates):+.2f}% to {max(rates):+.2f}%")
