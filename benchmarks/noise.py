"""What `noise=1` keeps and the bytes that it takes, beside SZ3, SPERR and plain rounding of the square root.

python benchmarks/noise.py CUBE SLICES

CUBE is a spectral cube and SLICES a microscope stack. Two more stacks are simulated. Each gets 60 spots whose peaks are
5 to 12 times the noise at their place, and 60 wide glows whose peaks equal it, all in one frame apiece. What is kept
is the fitted height after decoding, as a share of that before. Each peer gets its coarsest setting that is about as
near to 1 as imgsvd is: on average for the spots and for the glows, and in the worst spot.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from common import side_by_side
from stacks import PEERS

import imgsvd
from imgsvd.linalg.noise import NoiseCurves, noise_curves

COUNT = 60
ALLOWANCE = 0.01, 0.05, 0.01  # how much further from 1 a peer may be
SETTINGS = np.geomspace(8, 0.125, 25)  # a peer's error, in units of the noise, coarsest first
SPOT, GLOW = (
    np.exp(-np.add.outer(*[np.arange(-reach, reach + 1) ** 2] * 2) / (2 * width**2))
    for reach, width in ((4, 1.2), (15, 6))
)
Peer = Callable[[np.ndarray, NoiseCurves, float], tuple[int, np.ndarray]]  # gives its bytes, and what they decode to


def curves_of(stack: np.ndarray) -> NoiseCurves:
    return NoiseCurves(*(field[..., None] for field in noise_curves(stack[..., None])))


def transform_coder(name: str) -> Peer:
    """It gets each frame in units of its noise, which its own users would have to arrange."""
    encode, decode = PEERS[name]

    def code(stack: np.ndarray, curves: NoiseCurves, error: float) -> tuple[int, np.ndarray]:
        cube = (stack / curves.rms).astype(np.float32)
        return len(file := encode(cube, error)), decode(file, cube) * curves.rms

    return code


def rounded_root(stack: np.ndarray, curves: NoiseCurves, error: float) -> tuple[int, np.ndarray]:
    """The square root that evens out the noise, rounded, and then stored by imgsvd's exact coder."""
    above, step = stack - curves.knee, 2 * error * curves.floor
    levels = np.rint(2 * above / (1 + np.sqrt(1 + curves.growth * above.clip(0))) / step)
    roots = levels * step
    return len(imgsvd.encode_stack(levels.astype(np.int32))), curves.knee + roots * (
        1 + curves.growth * roots.clip(0) / 4
    )


def row(name: str, scene: np.ndarray, observe: Callable[[np.ndarray], np.ndarray], peers: list[Peer]) -> str:
    random, curves, truth = np.random.default_rng(0), curves_of(observe(scene)), scene.astype(float)
    noise = curves.floor * np.sqrt(1 + curves.growth * (scene - curves.knee).clip(0))
    marks = []
    for shape, peak in [(SPOT, peak) for peak in np.linspace(5, 12, COUNT)] + [(GLOW, 1)] * COUNT:
        frame, y, x = random.integers(np.subtract(scene.shape, (0, *shape.shape)))
        marks.append((place := np.s_[frame, y : y + len(shape), x : x + len(shape)], shape))
        truth[place] += peak * noise[place].mean() * shape
    stack = np.rint(observe(truth)).clip(0, 65535).astype(np.uint16)

    def heights(frames: np.ndarray) -> np.ndarray:
        return np.array([np.vdot(frames[place] - scene[place].astype(float), shape) for place, shape in marks])

    def kept(copy: np.ndarray) -> np.ndarray:
        spots, glows = np.split(heights(copy) / heights(stack), 2)
        return np.array([spots.mean(), spots.min(), glows.mean()])

    data = imgsvd.encode_stack(stack, noise=1)
    own, sizes = kept(imgsvd.decode_stack(data)), [len(imgsvd.encode_stack(stack)), len(data)]
    for peer in peers:
        results = (peer(stack, curves, error) for error in SETTINGS)
        sizes.append(
            next(size for size, copy in results if (np.abs(1 - kept(copy)) <= np.abs(1 - own) + ALLOWANCE).all())
        )
    cells = [
        ", ".join(f"{share:.2f}" for share in own),
        *(f"{size / 1000:,.0f}" for size in sizes),
        f"{sizes[1] / min(sizes[2:]):.2f}",
    ]
    return f"| {name} | {' | '.join(cells)} |"


def without_spots(stack: np.ndarray) -> str:
    copy = imgsvd.decode_stack(data := imgsvd.encode_stack(stack, noise=1))
    targets = {"noise": 1, "rmse": float(np.sqrt(np.mean(np.square(copy - stack.astype(float)))))}
    seconds = side_by_side({name: partial(imgsvd.encode_stack, stack, **{name: targets[name]}) for name in targets})
    smaller, slower = len(imgsvd.encode_stack(stack)) / len(data), seconds["noise"] / seconds["rmse"]
    return f"{smaller:.1f} times smaller than exact, in {slower:.1f} times the time of rmse= at the same error"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cube", type=Path)
    parser.add_argument("slices", type=Path)
    options, random = parser.parse_args(), np.random.default_rng(1)
    peers = {name: transform_coder(name) for name in PEERS} | {"Rounded root": rounded_root}
    columns = ["Stack", "Kept: spots, the worst spot, glows", "Exact (kB)", "imgsvd", *peers, "imgsvd ÷ the best"]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    _, y, x = np.mgrid[:80, :128, :128]
    cases = [
        ("Even noise", 2000 + 400 * np.cos(np.hypot(x - 30, y - 50) / 15), lambda truth: random.normal(truth, 12)),
        ("Photons around a bright cell", 12 + 1500 * np.exp(-((x - 80) ** 2 + (y - 60) ** 2) / 500), random.poisson),
        *((f"`{path.name}`", imgsvd.load_stack(path).pixels, np.asarray) for path in (options.slices, options.cube)),
    ]
    for case in cases:
        print(row(*case, list(peers.values())), flush=True)
    for path in options.slices, options.cube:
        print(f"{path.name}: {without_spots(imgsvd.load_stack(path).pixels)}")


if __name__ == "__main__":
    main()
