"""What rank files cost: bits for each of the textbook's k(m + n + 1) numbers, and PSNR lost to the exact picture.

python benchmarks/rank_files.py PHOTO_OR_FOLDER... [--gray] [--block N | --chroma-rank N]
"""

import argparse
from pathlib import Path
from typing import NamedTuple

from common import image_paths

import imgsvd
from imgsvd.files.images.colour import to_gray

ALLOWANCE = 100  # bytes of header, which are no part of any number
PROMISED_UP_TO = 50  # dB
RANKS = (1, 2, 5, 10, 20, 30, 40, 50, 60)


class Cost(NamedTuple):
    bits: float  # a number, with everything counted
    net_bits: float  # without the allowance
    loss: float  # dB
    image: str


def costs(path: Path, gray: bool, block: int | None, chroma_rank: int | None) -> dict[int, Cost]:
    picture = imgsvd.load(path)
    pixels = (to_gray(picture) if gray else picture).pixels  # bare, so that no metadata is counted
    return {
        row.rank: Cost(
            bits=8 * row.isvd_bytes / row.numbers,
            net_bits=8 * max(row.isvd_bytes - ALLOWANCE, 0) / row.numbers,
            loss=0 if row.psnr > PROMISED_UP_TO else row.psnr - row.isvd_psnr,
            image=path.name,
        )
        for row in imgsvd.sweep(pixels, RANKS, block=block, chroma_rank=chroma_rank).rows
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--gray", action="store_true")
    parser.add_argument("--block", type=int)
    parser.add_argument("--chroma-rank", type=int)
    options = parser.parse_args()
    images = [costs(path, options.gray, options.block, options.chroma_rank) for path in image_paths(options.paths)]

    print(f"{len(images)} images; float32 factors would take 32 bits a number")
    print(f"{'k':>3}  {'mean bits':>9}  {f'most, less {ALLOWANCE} B':<34}  most dB lost")
    for rank in RANKS:
        if found := [image[rank] for image in images if rank in image]:
            mean = sum(cost.bits for cost in found) / len(found)
            largest, worst = max(found, key=lambda cost: cost.net_bits), max(found, key=lambda cost: cost.loss)
            print(
                f"{rank:>3}  {mean:9.2f}  {largest.net_bits:4.2f} {largest.image:<29}  {worst.loss:.3f} {worst.image}"
            )


if __name__ == "__main__":
    main()
