"""What `noise=1` saves, and how near it comes to a known truth, beside SZ3 and SPERR at the same bytes.

python benchmarks/noise.py CUBE SLICES

CUBE is a spectral cube and SLICES a microscope stack. Each is measured as it is, and then serves as the truth under
simulated noise: of a different size in each band of the cube, and that of counting photons in the slices.
"""

import argparse
from pathlib import Path

import numpy as np
from common import side_by_side
from scipy.ndimage import gaussian_filter
from stacks import PEERS, Codec

import imgsvd


def rms(values: np.ndarray, axis: tuple[int, ...] | None = None) -> np.ndarray:
    return np.sqrt(np.mean(np.square(values, dtype=float), axis))


def in_bytes(codec: Codec, cube: np.ndarray, size: int) -> np.ndarray:
    """What a peer decodes from its smallest file that is no smaller than `size`, found by bisection."""
    encode, decode = codec
    low, high = np.log(np.ptp(cube) * np.array([1e-6, 1]))
    for _ in range(14):
        middle = (low + high) / 2
        low, high = (middle, high) if len(encode(cube, np.exp(middle))) >= size else (low, middle)
    return decode(encode(cube, np.exp(low)), cube)


def real_row(path: Path) -> str:
    """The time is set against that of the PSNR which gives a file of the same size."""
    stack = imgsvd.load_stack(path).pixels
    data = imgsvd.encode_stack(stack, noise=1)
    errors = imgsvd.decode_stack(data) - stack.astype(float)
    shares = rms(errors, (1, 2)) / imgsvd.estimate_noise(stack)
    same_size = imgsvd.decode_stack(imgsvd.encode_stack(stack, size=len(data)))
    psnr = 20 * np.log10(imgsvd.Stack(stack).peak / rms(same_size - stack.astype(float)))
    jobs = {"noise": lambda: imgsvd.encode_stack(stack, noise=1), "psnr": lambda: imgsvd.encode_stack(stack, psnr=psnr)}
    seconds = side_by_side(jobs)
    gain, span = len(imgsvd.encode_stack(stack)) / len(data), f"{shares.min():.2f} to {shares.max():.2f}"
    return f"| `{path.name}` | {gain:.1f} | {span} | {seconds['noise'] / seconds['psnr']:.2f} |"


def truth_row(name: str, truth: np.ndarray, noisy: np.ndarray) -> str:
    """Each frame's distance from the truth is taken as a share of the noisy frame's own."""
    data, cube = imgsvd.encode_stack(noisy, noise=1), noisy.astype(np.float32)
    copies = [imgsvd.decode_stack(data), *(in_bytes(codec, cube, len(data)) for codec in PEERS.values())]
    distances = [rms(rms(copy - truth, (1, 2)) / rms(cube - truth, (1, 2))) for copy in copies]
    return f"| {name} | {len(data) / 1000:.0f} kB | " + " | ".join(f"{each:.2f}" for each in distances) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cube", type=Path)
    parser.add_argument("slices", type=Path)
    options, random = parser.parse_args(), np.random.default_rng(1)
    print("| Stack | Times smaller than exact | Each frame's error ÷ its noise | Time ÷ `psnr=` |\n" + "|---" * 4 + "|")
    print(real_row(options.cube), real_row(options.slices), sep="\n", flush=True)

    names = ["imgsvd", *PEERS]
    print("\n| Noise | Bytes |", " | ".join(names), "|\n" + "|---" * (2 + len(names)) + "|")
    cube = imgsvd.load_stack(options.cube).pixels
    sizes = imgsvd.estimate_noise(cube) * random.uniform(1.5, 11, len(cube))
    noisy = cube + sizes[:, None, None] * random.normal(size=cube.shape)
    print(truth_row("Unequal in the bands", cube, noisy.astype(np.float32)), flush=True)
    light = gaussian_filter(imgsvd.load_stack(options.slices).pixels.astype(float), (0, 1, 1))
    light *= 20 / light.mean()
    print(truth_row("20 photons a pixel", light, random.poisson(light).astype(np.uint16)))


if __name__ == "__main__":
    main()
