"""Stacks beside SPERR, SZ3, AV1 and frame-by-frame files: bytes at equal PSNR, speed, and growth with size.

python benchmarks/stacks.py size STACK...
python benchmarks/stacks.py bounds STACK...
python benchmarks/stacks.py speed STACK --psnr 66
python benchmarks/stacks.py scale STACK PHOTO

A STACK has unsigned samples. The last command is for Linux and macOS.
"""

import argparse
import io
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import imagecodecs
import numpy as np
from common import Curve, bd_rate, best_seconds
from PIL import Image, ImageSequence

import imgsvd
from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.stack.encode.encoder import encode_frames
from imgsvd.codec.target import Target

BITS_A_SAMPLE = 0.1, 0.3, 0.9  # SPERR's, at the PSNRs that are compared
SHARES_OF_RANGE = 0.001, 0.01, 0.04  # the error bounds that are compared
Codec = tuple[Callable[[np.ndarray, float], bytes], Callable[[bytes, np.ndarray], np.ndarray]]

# Each codes a float32 cube to about this RMSE, or within this bound, and decodes it.
PEERS: dict[str, Codec] = {
    "SPERR": (
        lambda cube, error: imagecodecs.sperr_encode(cube, max(20 * np.log10(np.ptp(cube) / error), 1), "psnr"),
        lambda file, _: imagecodecs.sperr_decode(file),
    ),
    "SZ3": (
        lambda cube, error: imagecodecs.sz3_encode(cube, "abs", abs=2 * error),
        lambda file, cube: imagecodecs.sz3_decode(file, cube.shape, cube.dtype),
    ),
}


def psnr(stack: np.ndarray, copy: np.ndarray) -> float:
    peak = np.iinfo(stack.dtype).max
    return float(10 * np.log10(peak**2 / np.mean((np.rint(copy.astype(float)).clip(0, peak) - stack) ** 2)))


def colour_cubes(stack: np.ndarray) -> np.ndarray:
    """One cube for gray. For colour, a cube of brightness and two of differences, which is fairer to the peers."""
    samples = stack.reshape(*stack.shape[:3], -1)
    return np.einsum("ij,...j->i...", cosine_basis(samples.shape[3]), samples).astype(np.float32, order="C")


def peer_curve(stack: np.ndarray, codec: Codec, most_bits: float) -> Curve:
    (encode, decode), cubes, curve = codec, colour_cubes(stack), []
    error = np.ptp(stack) / 8
    while error > 0.1 and (not curve or 8 * curve[-1][1] < most_bits * stack.size):
        files = [encode(cube, error) for cube in cubes]
        copy = np.einsum("ij,i...->...j", cosine_basis(len(cubes)), np.array(list(map(decode, files, cubes))))
        curve.append((psnr(stack, copy.reshape(stack.shape)), sum(map(len, files))))
        error /= 1.6
    return curve


def av1_curve(stack: np.ndarray) -> Curve:
    """One animated AVIF, with full chroma and tuned for PSNR."""
    first, *rest = map(Image.fromarray, stack)
    options = {"subsampling": "4:4:4" if stack.ndim == 4 else "4:0:0", "advanced": {"tune": "psnr"}}
    curve = []
    for quality in (20, 50, 75, 94):
        first.save(file := io.BytesIO(), "AVIF", save_all=True, append_images=rest, quality=quality, **options)
        copy = [np.asarray(frame.convert(first.mode)) for frame in ImageSequence.Iterator(Image.open(file))]
        curve.append((psnr(stack, np.stack(copy)), file.getbuffer().nbytes))
    return curve


def mixed_by_dct(stack, **target):
    return encode_frames(imgsvd.Stack(stack), Target(**target), transform="cosine")


def own_curve(stack: np.ndarray, encode: Callable[..., bytes], targets: list[float]) -> Curve:
    files = [encode(stack, psnr=target) for target in targets]
    return [(psnr(stack, imgsvd.decode_stack(file)), len(file)) for file in files]


def frames_curve(stack: np.ndarray, targets: list[float]) -> Curve:
    sets = [[imgsvd.encode(frame, psnr=target) for frame in stack] for target in targets]
    return [(psnr(stack, np.stack(list(map(imgsvd.decode, files)))), sum(map(len, files))) for files in sets]


def size(options: argparse.Namespace) -> None:
    names = [*PEERS, "Frame by frame", "DCT across frames", "AV1"]
    print("| Stack |", " | ".join(names), "|\n|---|" + "---|" * len(names))
    for path in options.stacks:
        stack = imgsvd.load_stack(path).pixels
        curves = [peer_curve(stack, codec, 2 * BITS_A_SAMPLE[-1]) for codec in PEERS.values()]
        scores, sizes = zip(*curves[0], strict=True)
        targets = np.interp(np.log(np.multiply(BITS_A_SAMPLE, stack.size / 8)), np.log(sizes), scores).tolist()
        curves.append(frames_curve(stack, targets))
        curves.append(own_curve(stack, mixed_by_dct, targets))
        own = own_curve(stack, imgsvd.encode_stack, targets)
        cells = [f"{bd_rate(curve, own):+.0f}%" for curve in curves]
        cells.append(f"{bd_rate(av1_curve(stack), own):+.0f}%" if stack.dtype == np.uint8 else "")
        print(f"| `{path.name}` |", " | ".join(cells), "|", flush=True)


def bounds(options: argparse.Namespace) -> None:
    """Exact files beside JPEG XL frame by frame, and bounded ones beside SZ3, as ratios of bytes."""
    print("| Stack | Exact ÷ JPEG XL |", " | ".join(f"{share:.1%} ÷ SZ3" for share in SHARES_OF_RANGE), "|")
    print("|---" * (2 + len(SHARES_OF_RANGE)) + "|")
    for path in options.stacks:
        stack = imgsvd.load_stack(path).pixels
        peers = {0: sum(len(imagecodecs.jpegxl_encode(frame, lossless=True, effort=7)) for frame in stack)}
        for share in SHARES_OF_RANGE:
            bound = max(round(share * np.ptp(stack)), max(peers) + 1)
            # SZ3 gives floats, which may be almost half a level further off and still round to within the bound.
            peers[bound] = len(imagecodecs.sz3_encode(stack.astype(np.float32), "abs", abs=bound + 0.499))
        ratios = [len(imgsvd.encode_stack(stack, max_error=bound)) / length for bound, length in peers.items()]
        print(f"| `{path.name}` |", " | ".join(f"{ratio:.2f}" for ratio in ratios), "|", flush=True)


def speed(options: argparse.Namespace) -> None:
    stack = imgsvd.load_stack(options.stack).pixels
    error, cubes = np.iinfo(stack.dtype).max * 10 ** (-options.psnr / 20), colour_cubes(stack)
    data = imgsvd.encode_stack(stack, psnr=options.psnr)
    encoding = best_seconds(lambda: imgsvd.encode_stack(stack, psnr=options.psnr), options.repeats)
    decoding = best_seconds(lambda: imgsvd.decode_stack(data), options.repeats)
    print(f"imgsvd: {len(data):,} bytes, encodes in {encoding:.2f} s with its search, decodes in {decoding:.2f} s")
    for name, (encode, decode) in PEERS.items():

        def encode_all(encode: Callable[..., bytes] = encode) -> list[bytes]:
            return [encode(cube, error) for cube in cubes]

        files = encode_all()
        their_encoding = best_seconds(encode_all, options.repeats)
        their_decoding = best_seconds(lambda f=files, decode=decode: list(map(decode, f, cubes)), options.repeats)
        ratios = f"encode ÷ {name} {encoding / their_encoding:.2f}, decode ÷ {name} {decoding / their_decoding:.2f}"
        print(f"{name}: {sum(map(len, files)):,} bytes; {ratios}")


def grown(path: Path, samples: float) -> np.ndarray:
    """The stack with its frames mirrored down and across, until it has about so many samples."""
    stack = imgsvd.load_stack(path).pixels
    factor = max((samples / stack.size) ** 0.5, 1)
    more = [(0, round(length * (factor - 1))) for length in stack.shape[1:3]]
    return np.pad(stack, [(0, 0), *more, *[(0, 0)] * (stack.ndim - 3)], "symmetric")


def panned(path: Path, frames: int, side: int) -> np.ndarray:
    """Square gray frames that drift across a photo, by a pixel every fiftieth frame, under a flickering light."""
    photo = np.asarray(Image.open(path).convert("L"))
    photo = np.pad(photo, [(0, max(side + frames // 50 - length, 0)) for length in photo.shape], "symmetric")
    random, stack = np.random.default_rng(0), np.empty((frames, side, side), np.uint8)
    top = (len(photo) - side) // 2
    for number, frame in enumerate(stack):
        frame[:] = photo[top : top + side, number // 50 :][:, :side] * np.float32(random.uniform(0.7, 0.95))
        frame += random.integers(8, size=frame.shape, dtype=np.uint8)
    return stack


def scale_row(name: str, make: Callable[[], np.ndarray], target: float) -> str:
    stack = make()
    imgsvd.decode_stack(imgsvd.encode_stack(stack[:8, :64, :64], psnr=target))  # loads the compiled code
    start = time.perf_counter()
    data = imgsvd.encode_stack(stack, psnr=target)
    middle, samples, raw = time.perf_counter(), stack.size, stack.nbytes
    del stack
    imgsvd.decode_stack(data)
    seconds = middle - start, time.perf_counter() - middle
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    times = " | ".join(f"{own:.2f} s ({1e9 * own / samples:.0f} ns)" for own in seconds)
    return f"| {name} | {samples / 1e6:.0f} million | {times} | {raw / 1e6:.0f} MB | {peak / 1e6:.0f} MB |"


def scale(options: argparse.Namespace) -> None:
    frames, side = round(5000 * options.share), round((40e6 * options.share) ** 0.5)
    cases = [
        ("The stack, mirrored", partial(grown, options.stack, 20e6 * options.share), options.psnr),
        ("Ten times that", partial(grown, options.stack, 200e6 * options.share), options.psnr),
        (f"{frames:,} frames of 64×64", partial(panned, options.photo, frames, 64), 40),
        (f"3 frames of {side}×{side}", partial(panned, options.photo, 3, side), 40),
    ]
    print("| Case | Samples | Encode (a sample) | Decode (a sample) | Raw | Peak memory |\n" + "|---" * 6 + "|")
    for case in cases:
        # A fresh process for each, so that its peak memory is its own.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            print(pool.submit(scale_row, *case).result(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    sizes, bounded, speeds, scales = (commands.add_parser(job.__name__) for job in (size, bounds, speed, scale))
    for command, job in ((sizes, size), (bounded, bounds), (speeds, speed), (scales, scale)):
        command.set_defaults(job=job)
    for command in (sizes, bounded):
        command.add_argument("stacks", type=Path, nargs="+")
    for command in (speeds, scales):
        command.add_argument("stack", type=Path)
        command.add_argument("--psnr", type=float, default=66)
    speeds.add_argument("--repeats", type=int, default=5)
    scales.add_argument("photo", type=Path)
    scales.add_argument("--share", type=float, default=1, help="of the full sizes, for a quicker run")
    options = parser.parse_args()
    options.job(options)


if __name__ == "__main__":
    main()
