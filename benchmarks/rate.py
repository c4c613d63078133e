"""Bytes for the same quality beside JPEG, WebP, JPEG 2000 and AVIF, from real files and their real decoders.

python benchmarks/rate.py PHOTO_OR_FOLDER... [--metric psnr|ssimulacra2] [--every N] [--plot FILE.png]
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import Curve, bd_rate, decoded, image_paths, opaque_rgb, saved
from PIL import Image

import imgsvd
from imgsvd.metrics import psnr

AVIF_QUALITIES = (10, 30, 50, 65, 80, 92)
PEERS = {
    "JPEG": ("JPEG", [{"quality": quality, "optimize": True} for quality in (5, 15, 35, 70, 85, 95)]),
    "WebP": ("WEBP", [{"quality": quality, "method": 6} for quality in (2, 15, 45, 75, 88, 95)]),
    "JPEG 2000": (
        "JPEG2000",
        [
            {"quality_layers": [ratio], "irreversible": True, "mct": 1, "no_jp2": True}
            for ratio in (256, 100, 50, 25, 12, 6)
        ],
    ),
    "AVIF": ("AVIF", [{"quality": quality} for quality in AVIF_QUALITIES]),
    "AVIF 4:4:4 for PSNR": (
        "AVIF",
        [{"quality": quality, "subsampling": "4:4:4", "advanced": {"tune": "psnr"}} for quality in AVIF_QUALITIES],
    ),
}
TARGETS = {
    "psnr": [{"psnr": decibels} for decibels in (30, 34, 38, 42)],
    "ssimulacra2": [{"quality": quality} for quality in (25, 50, 75, 90)],
}


def ssimulacra2(original: np.ndarray, copy: np.ndarray) -> float:
    from ssimulacra2 import compute_ssimulacra2

    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(original).save(first := Path(folder, "original.ppm"))
        Image.fromarray(copy).save(second := Path(folder, "copy.ppm"))
        return compute_ssimulacra2(first, second)


def curves(pixels: np.ndarray, metric: Callable, targets: list[dict]) -> dict[str, Curve]:
    files = [imgsvd.encode(pixels, **target) for target in targets]
    found = {"imgsvd": [(metric(pixels, imgsvd.decode(file)), len(file)) for file in files]}
    for name, (kind, settings) in PEERS.items():
        files = [saved(pixels, kind, **options) for options in settings]
        found[name] = [(metric(pixels, decoded(file)), len(file)) for file in files]
    return found


def plot(results: list[dict[str, Curve]], areas: list[int], metric: str, path: Path) -> None:
    """Each point is one setting: the mean score, and the geometric mean of the bits a pixel."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 5), dpi=110, layout="constrained")
    axes = figure.subplots()
    for name in results[0]:
        scores, sizes = np.array([result[name] for result in results]).T
        bits = np.exp(np.log(8 * sizes / areas).mean(axis=1))
        style = {"color": "black", "linewidth": 2.5, "zorder": 3} if name == "imgsvd" else {"linewidth": 1.3}
        axes.plot(bits, scores.mean(axis=1), marker="o", markersize=4, label=name, **style)
    axes.set(
        xscale="log", xlabel="Bits a pixel", ylabel={"psnr": "RGB PSNR (dB)", "ssimulacra2": "SSIMULACRA2"}[metric]
    )
    axes.set_title(f"Quality against size, mean of {len(results)} photos: up and left is better", loc="left")
    axes.set_xticks([0.1, 0.25, 0.5, 1, 2, 4], ["0.1", "0.25", "0.5", "1", "2", "4"])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--metric", choices=TARGETS, default="psnr")
    parser.add_argument("--every", type=int, default=1, help="use every Nth image")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    metric = {"psnr": psnr, "ssimulacra2": ssimulacra2}[options.metric]
    results, areas = [], []
    for path in image_paths(options.paths)[:: options.every]:
        pixels = opaque_rgb(path)
        results.append(curves(pixels, metric, TARGETS[options.metric]))
        areas.append(pixels.size // 3)
    for name in PEERS:
        rates = np.array([bd_rate(result[name], result["imgsvd"]) for result in results])
        print(f"{name:<20} {np.nanmean(rates):+.1f}% on {np.isfinite(rates).sum()} images")
    if options.plot:
        plot(results, areas, options.metric, options.plot)


if __name__ == "__main__":
    main()
