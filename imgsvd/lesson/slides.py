"""The lesson's figures for slides, each with the table that it was drawn from."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from imgsvd.files.spreadsheet import csv_bytes
from imgsvd.lesson.content import Lesson
from imgsvd.lesson.figures import charts, pictures
from imgsvd.lesson.figures.cube import learnt_and_fixed
from imgsvd.lesson.figures.factors import product
from imgsvd.lesson.figures.panels import Figure, slide_bytes
from imgsvd.lesson.spectrum import all_factors, layer_sum
from imgsvd.linalg.approximation import rebuild
from imgsvd.linalg.svd import Factors

_FORMATS = ("png", "svg", "pdf")
_CUT_RANK = 20
_LAYERS = 4
_ANGLES = (0, 5, 15, 45)
_STRIP_RANK = 40


class Slide(NamedTuple):
    figure: Figure
    header: Sequence[str]
    rows: Iterable[Iterable[object]]


def slide_names() -> list[str]:
    """The files that `slide_files` gives, known before the work."""
    return [f"{stem}.{format}" for stem in _SLIDES for format in (*_FORMATS, "csv")]


def slide_files(lesson: Lesson) -> dict[str, bytes]:
    """Each figure as PNG, SVG and PDF, and its data as CSV, by file name."""
    files: dict[str, bytes] = {}
    for stem, make in _SLIDES.items():
        slide = make(lesson)
        files |= {f"{stem}.{format}": content for format, content in slide_bytes(slide.figure, _FORMATS).items()}
        files[f"{stem}.csv"] = csv_bytes(slide.header, slide.rows)
    return files


def _channel_names(lesson: Lesson) -> list[str]:
    return ["red", "green", "blue"] if len(lesson.channels) == 3 else ["gray"]


def _main_channel(lesson: Lesson) -> tuple[Factors, str]:
    """Green stands for a colour picture where a figure shows one matrix."""
    return (lesson.channels[1], " (green channel)") if len(lesson.channels) == 3 else (lesson.channels[0], "")


def _entries(matrix: np.ndarray, *labels: object) -> list[tuple[object, ...]]:
    """A row of a table for each entry: the labels, its row and column from 1, and its value."""
    return [(*labels, row + 1, column + 1, float(value)) for (row, column), value in np.ndenumerate(matrix)]


def _factors(lesson: Lesson) -> Slide:
    factors, which = _main_channel(lesson)
    rank = max(1, min(_CUT_RANK, len(factors.s) // 4, int(np.count_nonzero(factors.s))))
    kept = {"U": factors.u[:, :rank], "Sigma": np.diag(factors.s[:rank]), "Vt": factors.vt[:rank]}
    rows = [row for name, matrix in kept.items() for row in _entries(matrix, name)]
    return Slide(product(factors, rank, lesson.code, which), ["matrix", "row", "column", "value"], rows)


def _layers(lesson: Lesson) -> Slide:
    factors, which = _main_channel(lesson)
    count = min(_LAYERS, len(factors.s))
    sums = [layer_sum(factors, rank) for rank in range(1, count + 1)]
    rows = [
        (layer + 1, float(factors.s[layer]), name, index, entry)
        for layer in range(count)
        for name, vector in (("u", factors.u[:, layer]), ("v", factors.vt[layer]))
        for index, entry in enumerate(vector.tolist(), 1)
    ]
    figure = pictures.layers(layer_sum(factors, len(factors.s)), factors, sums, which)
    return Slide(figure, ["layer", "sigma", "vector", "index", "value"], rows)


def _spectrum(lesson: Lesson) -> Slide:
    sigmas = {name: factors.s for name, factors in zip(_channel_names(lesson), lesson.channels, strict=True)}
    energy, sigma_share = lesson.spectrum.energy[1:], lesson.spectrum.sigma_share[1:]
    table = np.column_stack([*sigmas.values(), energy, sigma_share]).tolist()
    return Slide(
        charts.spectrum(sigmas, energy, sigma_share),
        ["rank", *(f"sigma_{name}" for name in sigmas), "energy", "sigma_share"],
        [(rank, *row) for rank, row in enumerate(table, 1)],
    )


def _error(lesson: Lesson) -> Slide:
    predicted = lesson.spectrum.error[1:]
    measured = {rung.rank: rung.error for rung in lesson.ladder}
    sizes = {rung.rank: rung.file_bytes for rung in lesson.ladder}
    return Slide(
        charts.error(predicted, measured),
        ["rank", "predicted_error", "measured_error", "isvd_bytes"],
        [(rank, error, measured.get(rank), sizes.get(rank)) for rank, error in enumerate(predicted.tolist(), 1)],
    )


def _spectra(title: str, column: str, matrices: dict[str, tuple[np.ndarray, np.ndarray]], note: str = "") -> Slide:
    """From each picture as it is shown and the matrix that is decomposed."""
    panels = {label: (shown, all_factors(matrix).s) for label, (shown, matrix) in matrices.items()}
    rows = [(label, i, sigma) for label, (_, s) in panels.items() for i, sigma in enumerate(s.tolist(), 1)]
    return Slide(charts.spectra(title, note, panels), [column, "index", "sigma"], rows)


def _low_rank(lesson: Lesson) -> Slide:
    matrices = {one.title: (one.thumbnail.pixels, one.gray) for one in lesson.gallery.specimens[:-1]}
    return _spectra("Low rank means lined up with the rows and columns", "picture", matrices)


def _turning_square(lesson: Lesson) -> Slide:
    turned = lesson.gallery.turned
    return _spectra(
        "Turn a square, and its singular values fall more slowly",
        "angle",
        {f"{a}°": (turned[a], turned[a]) for a in _ANGLES},
        "At 45° the rank falls again: the lower half mirrors the upper half, so the rows come in equal pairs",
    )


def _denoising(lesson: Lesson) -> Slide:
    clean, clean_sigmas = lesson.denoising.clean, lesson.denoising.clean_sigmas
    trial = lesson.denoising.trials[1]
    noisy, cut = (rebuild([trial.factors], rank, np.uint8) for rank in (len(clean_sigmas), trial.rank))
    shown = [
        ("Clean", clean, None),
        (f"Noise of η = {trial.noise}", noisy, trial.psnr[-1]),
        (f"Cut to rank {trial.rank}", cut, trial.psnr[trial.rank]),
    ]
    table = np.column_stack([clean_sigmas, trial.factors.s, trial.psnr[1:]]).tolist()
    return Slide(
        charts.denoising(shown, clean_sigmas, trial.factors.s, trial.threshold, trial.psnr[1:]),
        ["rank", "sigma_clean", "sigma_noisy", "psnr", "noise", "threshold"],
        [(rank, *row, trial.noise, trial.threshold) for rank, row in enumerate(table, 1)],
    )


def _principal_axes(lesson: Lesson) -> Slide:
    cloud = lesson.cloud
    axes = np.column_stack([cloud.axes, cloud.deviations, cloud.shares]).tolist()
    return Slide(
        pictures.cloud(cloud),
        ["kind", *cloud.coordinates, "deviation", "share"],
        [
            *((f"axis {number}", *row) for number, row in enumerate(axes, 1)),
            ("mean", *cloud.mean.tolist(), None, None),
            *(("point", *point, None, None) for point in cloud.points.tolist()),
        ],
    )


def _rows_and_columns(lesson: Lesson) -> Slide:
    factors, which = _main_channel(lesson)
    rank = min(_STRIP_RANK, max(1, len(factors.s) // 4))
    matrix = layer_sum(factors, len(factors.s))
    fewer_rows, fewer_columns = factors.u[:, :rank].T @ matrix, matrix @ factors.vt[:rank].T
    return Slide(
        pictures.strips(matrix, fewer_rows, fewer_columns, layer_sum(factors, rank), which),
        ["matrix", "row", "column", "value"],
        _entries(fewer_rows, "UtA") + _entries(fewer_columns, "AV"),
    )


def _patch_bases(lesson: Lesson) -> Slide:
    rows = []
    for one in lesson.bases:
        for name, vectors in (("u", one.learnt.u), ("v", one.learnt.v), ("cosine", one.dct.u)):
            rows += _entries(vectors, one.side, name)
    return Slide(pictures.bases(lesson.bases[0]), ["patch_side", "basis", "vector", "index", "value"], rows)


def _same_bytes(lesson: Lesson) -> Slide:
    rounds = lesson.contest.rounds
    shown = [
        [(e.title, e.detail.pixels if e.detail else None, e.file_bytes, e.psnr) for e in one.entries]
        for one in rounds[:2]
    ]
    return Slide(
        pictures.contest(lesson.contest.original.pixels, shown),
        ["budget", "file", "bytes", "psnr"],
        [(one.budget, entry.title, entry.file_bytes, entry.psnr) for one in rounds for entry in one.entries],
    )


def _stack(lesson: Lesson) -> Slide:
    cube = lesson.cube
    rows: list[tuple[object, ...]] = []
    for one in cube.comparisons:
        rows += [("file", file.title, None, file.error, file.file_bytes) for file in one.files]
    for basis in cube.bases:
        rows += [("basis", basis.title, count, error, None) for count, error in enumerate(basis.errors.tolist())]
    return Slide(learnt_and_fixed(cube), ["kind", "method", "components", "rms_error", "bytes"], rows)


# Numbered as the parts of the page are.
_SLIDES: dict[str, Callable[[Lesson], Slide]] = {
    "1-factors": _factors,
    "2-layers": _layers,
    "3-spectrum": _spectrum,
    "3-error": _error,
    "4-low-rank": _low_rank,
    "4-turning-square": _turning_square,
    "5-denoising": _denoising,
    "6-principal-axes": _principal_axes,
    "6-rows-and-columns": _rows_and_columns,
    "7-patch-bases": _patch_bases,
    "7-same-bytes": _same_bytes,
    "8-stack": _stack,
}
