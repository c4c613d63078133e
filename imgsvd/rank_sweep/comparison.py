"""The figure of PSNR against bytes for rank files, the photo codec and JPEG. Each point is a real file.

The pixels are opaque and 8 bits deep, since JPEG holds nothing else, and no file carries metadata.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from imgsvd.api.encode import decompose, encode_image
from imgsvd.api.library import encode
from imgsvd.api.measure import measure
from imgsvd.api.prepare import checked_picture
from imgsvd.codec.target import Target
from imgsvd.figures.screen import Levels, for_screen
from imgsvd.figures.style import BLUE, GREEN, ORANGE, SMALL_SIZE, styled
from imgsvd.files.images.colour import over_white, reduced, to_8_bits
from imgsvd.linalg.scheme import Scheme
from imgsvd.model.metrics import psnr
from imgsvd.model.picture import Picture
from imgsvd.rank_sweep.jpeg import optimised_jpeg
from imgsvd.rank_sweep.report import axes as common

_Label = tuple[str, tuple[float, float], str]  # the text, the point and the colour

_RANKS, _BLOCK_RANKS = (5, 10, 20, 40, 80, 160), (1, 2, 3, 4, 6, 8)
_JPEG_QUALITIES = (3, 8, 15, 30, 50, 75, 90)
_PATCH_POINTS = 5
_HIGHEST_PSNR = 50.0
_MOST_PIXELS = 400_000  # a Kodak photo is just within it
_LONGEST_SIDE = 8192
_PHOTO_CODEC = "imgsvd compress: the SVD only finds the colour axes, and patches are coded with the DCT"
_JPEG = "JPEG, with optimised tables: the colour axes are fixed, and patches are coded with the DCT"
_SIDES = (  # of a point: a label's offset, and how it is aligned
    ((5, -5), "left", "top"),
    ((-5, 5), "right", "bottom"),
    ((0, 8), "center", "bottom"),
    ((0, -8), "center", "top"),
    ((8, 0), "left", "center"),
    ((-8, 0), "right", "center"),
)


class Point(NamedTuple):
    """One file."""

    size: int  # bytes
    psnr: float  # infinite if it is exact
    setting: str  # what was asked of the codec


class Comparison(NamedTuple):
    """Each codec's files, in rising order of their setting."""

    rank: list[Point]
    patch: list[Point]
    jpeg: list[Point]


def _copy_to_compare(original: Picture, levels: Levels | None) -> tuple[np.ndarray, str | None]:
    """Pixels that JPEG holds and that are quick to encode many times, and a note if they are not the original."""
    pixels = original.pixels
    height, width = pixels.shape[:2]
    scale = min(1, math.sqrt(_MOST_PIXELS / (height * width)))
    long_side = min(round(max(height, width) * scale), _LONGEST_SIDE)
    if levels:
        copy = for_screen(original, long_side, levels)
    else:
        copy = over_white(to_8_bits(reduced(original, long_side).pixels))
    if copy.shape[:2] != (height, width):
        return copy, f"all on a copy reduced to {copy.shape[1]}×{copy.shape[0]}"
    if copy.dtype != pixels.dtype:
        return copy, "all on an 8-bit copy"
    return copy, None if copy.shape == pixels.shape else "all on a copy laid over white"


def compare_codecs(pixels: np.ndarray, block: int | None = None, chroma_rank: int | None = None) -> Comparison:
    """The three curves over a similar range of PSNR. It makes about twenty files, so reduce a large picture first."""
    jpeg = []
    for quality in _JPEG_QUALITIES:
        data, decoded = optimised_jpeg(pixels, quality)
        jpeg.append(Point(len(data), psnr(pixels, decoded), f"q {quality}"))
    lowest, highest = (min(pick(point.psnr for point in jpeg), _HIGHEST_PSNR) for pick in (min, max))
    targets = np.linspace(lowest, highest, _PATCH_POINTS).round().clip(1).tolist()
    patch = [_measure(pixels, encode(pixels, psnr=target), f"--psnr {target:g}") for target in sorted(set(targets))]
    return Comparison(_rank_curve(pixels, block, chroma_rank), patch, jpeg)


def _rank_curve(pixels: np.ndarray, block: int | None, chroma_rank: int | None) -> list[Point]:
    """Rank files at several ranks, up to the first one that is exact."""
    picture, scheme = checked_picture(pixels), Scheme.of(pixels, block, chroma_rank)
    ranks = sorted({min(rank, *scheme.matrix_shape) for rank in (_BLOCK_RANKS if scheme.block else _RANKS)})
    highest = Target(rank=ranks[-1], block=block, chroma_rank=chroma_rank)
    factors, points = decompose(picture, highest), []
    for rank in ranks:
        data = encode_image(picture, replace(highest, rank=rank), decomposition=factors)
        points.append(_measure(pixels, data, f"k = {rank}"))
        if math.isinf(points[-1].psnr):
            break
    return points


def _measure(pixels: np.ndarray, data: bytes, setting: str) -> Point:
    return Point(len(data), measure(Picture(pixels), data).psnr, setting)


@styled()
def draw_codecs(original: Picture, levels: Levels | None, scheme: Scheme, kind: str, title: str | None) -> Figure:
    """Exact files have no PSNR, so they stand on a line of their own."""
    copy, note = _copy_to_compare(original, levels)
    curves = compare_codecs(copy, scheme.block, scheme.chroma_rank)
    subtitle = f"{kind} · real files without metadata · higher and further left is better"
    figure, (axes,) = common.panels(1, 4 if note else 3, title, subtitle)
    every_size, every_psnr = np.transpose([(point.size, point.psnr) for curve in curves for point in curve])
    finite = every_psnr[np.isfinite(every_psnr)]
    margin = 1 + np.ptp(finite) / 15 if len(finite) else 0
    low, high = (finite.min() - margin, finite.max() + margin) if len(finite) else (0.1, 0.9)
    labels = {tick: f"{tick:.0f} dB" for tick in common.round_ticks().tick_values(low, high) if low <= tick <= high}
    exact = high + (high - low) / 8
    if len(finite) < len(every_psnr):
        labels[exact] = "exact"
        high = exact + (high - low) / 10
    axes.set_yticks(list(labels), list(labels.values()))
    axes.set(xscale="log", xlabel="File size", ylabel="PSNR", xlim=common.log_span(every_size), ylim=(low, high))
    common.label_log_bytes(axes.xaxis)

    labelled: list[_Label] = []
    matrices = "each block" if scheme.block else "Y, Cb and Cr" if scheme.chroma_rank else "the whole picture"
    for name, curve, colour, marker in (
        (_PHOTO_CODEC, curves.patch, GREEN, "D"),
        (_JPEG, curves.jpeg, ORANGE, "s"),
        (f"Rank files: the SVD of {matrices}", curves.rank, BLUE, "o"),
    ):
        sizes, psnrs = [point.size for point in curve], [point.psnr for point in curve]
        heights = np.minimum(psnrs, exact)
        axes.plot(sizes, psnrs, color=colour, marker=marker, markersize=7, label=name)
        axes.plot(sizes, heights, ":", color=colour, marker=marker, markersize=7, linewidth=1.5)
        labelled += [(point.setting, (point.size, y), colour) for point, y in zip(curve, heights, strict=True)]
    if note:
        axes.plot([], [], " ", label=note)
    common.legend_below(axes)
    _label_points(axes, labelled)
    return figure


def _label_points(axes: Axes, points: list[_Label]) -> None:
    """Put each label on the side of its point where it covers the least, and leave it out if all sides are taken."""
    lines = [axes.transData.transform(line.get_xydata()) for line in axes.lines if line.get_linestyle() == ":"]
    ink = np.concatenate([np.linspace(line[:-1], line[1:], 30).reshape(-1, 2) for line in lines])
    taken: list[Bbox] = []
    for text, point, colour in points:
        label = axes.annotate(text, point, (0, 0), textcoords="offset points", color=colour, size=SMALL_SIZE - 1)
        choices: list[tuple[Any, ...]] = []
        for offset, across, down in _SIDES:
            label.set(position=offset, ha=across, va=down)
            box = label.get_window_extent()
            is_clear = not box.count_overlaps(taken) and axes.bbox.count_contains(box.corners()) == 4
            if is_clear:
                choices.append((box.count_contains(ink), len(choices), offset, across, down, box))
        if choices:
            _, _, offset, across, down, box = min(choices)
            label.set(position=offset, ha=across, va=down)
            taken.append(box)
        else:
            label.remove()
