"""Bytes for the same quality beside JPEG, WebP, JPEG 2000 and AVIF, from real files and their real decoders.

python benchmarks/rate.py PHOTO_OR_FOLDER... [--metric psnr|ssimulacra2|butteraugli] [--every N] [--plot FILE.png]
python benchmarks/rate.py KODAK --vtm

Butteraugli is the 3-norm from libjxl's `butteraugli_main`, in decibels so that more is better.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from common import Curve, bd_rate, decoded, image_paths, opaque_rgb, saved
from PIL import Image

import imgsvd
from imgsvd.codec.container import Header, write_file
from imgsvd.codec.patch.encode.encoding import Encoding
from imgsvd.codec.patch.encode.planes import PicturePlanes
from imgsvd.model.metrics import psnr
from imgsvd.parallel import thread_pool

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
# The strongest AVIF for each kind of metric: slow, without chroma subsampling, and tuned to suit.
SLOW_AVIF = {
    tune: (
        "AVIF",
        [{"quality": q, "speed": 4, "subsampling": "4:4:4", "advanced": {"tune": tune}} for q in qualities],
    )
    for tune, qualities in (("psnr", AVIF_QUALITIES), ("iq", (30, 48, 66, 85)))
}
PSNR_TARGETS = [{"psnr": decibels} for decibels in (30, 34, 38, 42)]
EYE_TARGETS = [{"quality": quality} for quality in (25, 50, 75, 90)]

# VVC's reference encoder on the 24 Kodak photos, as CompressAI publishes it: mean RGB PSNR and mean bits a pixel.
VTM = [(31.20, 0.246), (34.26, 0.491), (37.42, 0.875), (40.42, 1.431), (43.51, 2.325), (46.59, 3.633)]
KODAK_PIXELS = 768 * 512
VTM_STEPS = (42, 20, 9.5, 4.8, 2.5)


def on_files(measure: Callable[[Path, Path], float], original: np.ndarray, copy: np.ndarray) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(original).save(first := Path(folder, "original.ppm"))
        Image.fromarray(copy).save(second := Path(folder, "copy.ppm"))
        return measure(first, second)


def ssimulacra2(original: Path, copy: Path) -> float:
    from ssimulacra2 import compute_ssimulacra2

    return compute_ssimulacra2(original, copy)


def butteraugli(original: Path, copy: Path) -> float:
    printed = subprocess.run(["butteraugli_main", original, copy], capture_output=True, text=True, check=True).stdout
    return -10 * np.log10(float(printed.split()[-1]))


# For each metric: its label, its function, what imgsvd is asked for, and the slow AVIF's tuning.
METRICS = {
    "psnr": ("RGB PSNR (dB)", psnr, PSNR_TARGETS, "psnr"),
    "ssimulacra2": ("SSIMULACRA2", partial(on_files, ssimulacra2), EYE_TARGETS, "iq"),
    "butteraugli": ("Butteraugli 3-norm (−dB)", partial(on_files, butteraugli), EYE_TARGETS, "iq"),
}


def at_step(pixels: np.ndarray, step: float) -> tuple[float, int]:
    """The PSNR and the bytes of a real file with this step."""
    height, width, channels = pixels.shape
    with thread_pool(None) as parallel_map:
        sections = Encoding(PicturePlanes(pixels, for_the_eye=False), step, parallel_map).sections(step)
    file = write_file(Header("patch", "cosine", channels, 8, width, height, 0), sections)
    return psnr(pixels, imgsvd.decode(file)), len(file)


def against_vtm(paths: list[Path]) -> float:
    """VTM's curve has one quantiser for all the photos at each point, so ours has one step."""
    points = [[at_step(pixels, step) for step in VTM_STEPS] for pixels in map(opaque_rgb, paths)]
    return bd_rate(VTM, (np.mean(points, axis=0) * [1, 8 / KODAK_PIXELS]).tolist())


def curves(pixels: np.ndarray, metric: Callable, targets: list[dict], peers: dict) -> dict[str, Curve]:
    files = [imgsvd.encode(pixels, **target) for target in targets]
    found = {"imgsvd": [(metric(pixels, imgsvd.decode(file)), len(file)) for file in files]}
    for name, (kind, settings) in peers.items():
        files = [saved(pixels, kind, **options) for options in settings]
        found[name] = [(metric(pixels, decoded(file)), len(file)) for file in files]
    return found


def plot(results: list[dict[str, Curve]], areas: list[int], label: str, path: Path) -> None:
    """Each point is one setting: the mean score, and the geometric mean of the bits a pixel."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 5), dpi=110, layout="constrained")
    axes = figure.subplots()
    for name in results[0]:
        scores, sizes = np.array([result[name] for result in results]).T
        bits = np.exp(np.log(8 * sizes / areas).mean(axis=1))
        style = {"color": "black", "linewidth": 2.5, "zorder": 3} if name == "imgsvd" else {"linewidth": 1.3}
        axes.plot(bits, scores.mean(axis=1), marker="o", markersize=4, label=name, **style)
    axes.set(xscale="log", xlabel="Bits a pixel", ylabel=label)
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
    parser.add_argument("--metric", choices=METRICS, default="psnr")
    parser.add_argument("--every", type=int, default=1, help="use every Nth image")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--vtm", action="store_true", help="compare with VTM's published curve; give all of Kodak")
    options = parser.parse_args()
    paths = image_paths(options.paths)[:: options.every]
    if options.vtm:
        if len(paths) != 24:
            parser.error("VTM's curve is the mean of the 24 Kodak photos")
        print(f"VTM {against_vtm(paths):+.1f}% on the mean curve")
        return
    label, metric, targets, tune = METRICS[options.metric]
    peers = PEERS | {"AVIF 4:4:4, slow": SLOW_AVIF[tune]}
    results, areas = [], []
    for path in paths:
        pixels = opaque_rgb(path)
        results.append(curves(pixels, metric, targets, peers))
        areas.append(pixels.size // 3)
    for name in peers:
        rates = np.array([bd_rate(result[name], result["imgsvd"]) for result in results])
        print(f"{name:<20} {np.nanmean(rates):+.1f}% on {np.isfinite(rates).sum()} images")
    if options.plot:
        plot(results, areas, label, options.plot)


if __name__ == "__main__":
    main()
