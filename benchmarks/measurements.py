"""Exact floats beside pcodec and Blosc, and a Zarr array of small chunks beside the same samples as one stack.

python benchmarks/measurements.py floats STACK...
python benchmarks/measurements.py chunks STACK... --psnr 60
"""

import argparse
from functools import partial
from pathlib import Path

import imagecodecs
import zarr
from common import side_by_side

import imgsvd
from imgsvd.zarr import Codec


def floats(path: Path, _: float) -> str:
    samples = imgsvd.load_stack(path).pixels
    peers = imagecodecs.pcodec_encode(samples.ravel()), imagecodecs.blosc_encode(samples, 9, compressor="zstd")
    return f"{len(imgsvd.encode_stack(samples)) / min(map(len, peers)):.2f} of the better peer's bytes"


def chunks(path: Path, psnr: float) -> str:
    samples = imgsvd.load_stack(path).pixels
    write = partial(zarr.create_array, data=samples, chunks=(len(samples), 25, 25), compressors=None)
    seconds = side_by_side(
        {
            "chunks": lambda: write({}, serializer=Codec(psnr=psnr)),
            "stack": lambda: imgsvd.encode_stack(samples, psnr=psnr),
        }
    )
    return f"in chunks of 25×25, {seconds['chunks'] / seconds['stack']:.1f} times as long as in one stack"


def main() -> None:
    jobs = {job.__name__: job for job in (floats, chunks)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("stacks", type=Path, nargs="+")
    parser.add_argument("--psnr", type=float, default=60)
    options = parser.parse_args()
    for path in options.stacks:
        print(f"{path.name}: {jobs[options.job](path, options.psnr)}", flush=True)


if __name__ == "__main__":
    main()
