"""The lesson's slides that plot singular values and errors, in the colours that a sweep's figures give them."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from imgsvd.figures.style import BLUE, GREEN, INK, MUTED, RED, TEXT_SIZE, styled
from imgsvd.lesson.figures.panels import decibels, rank_axis, show_picture, titled_slide

_CHANNEL_COLOURS = {"red": RED, "green": GREEN, "blue": BLUE, "gray": BLUE}
_FEW_VALUES = 5


@styled()
def spectrum(sigmas: Mapping[str, np.ndarray], energy: np.ndarray, sigma_share: np.ndarray) -> Figure:
    """Each channel's singular values, and the shares that the ranks from 1 up keep."""
    figure = titled_slide("The singular values, and the share that rank $k$ keeps")
    left, right = figure.subplots(1, 2)
    every = np.concatenate(list(sigmas.values()))
    _log_axis(left, max(every[every > 0].min(initial=every.max()), every.max() * 1e-5), every.max())
    for name, values in sigmas.items():
        _curve(left, values[values > 0], color=_CHANNEL_COLOURS[name], label=name)
    left.set_ylabel(r"singular value $\sigma_i$" + ("" if every.all() else ", where it is not 0"))
    rank_axis(left, len(energy), "layer $i$")
    left.legend(loc="upper right", fontsize=TEXT_SIZE)

    _curve(right, energy, color=INK if len(sigmas) > 1 else BLUE, label=r"of the energy, $\Sigma\,\sigma_i^2$")
    _curve(right, sigma_share, color=MUTED, linestyle="--", label=r"of $\Sigma\,\sigma_i$")
    right.set(ylim=(0, 1.02), ylabel="cumulative share")
    right.yaxis.set_major_formatter(_percent)
    rank_axis(right, len(energy), "rank $k$")
    right.legend(loc="lower right", fontsize=TEXT_SIZE)
    return figure


@styled()
def error(predicted: np.ndarray, measured: Mapping[int, float]) -> Figure:
    """The relative error predicted for each rank from 1 up, and measured at some."""
    figure = titled_slide("The singular values foretell the error")
    axes = figure.subplots()
    formula = r"$\sqrt{\sigma_{k+1}^2 + \sigma_{k+2}^2 + \cdots}\ /\ \Vert A \Vert_F$"
    _curve(axes, predicted, color=INK, label=f"Eckart–Young:  {formula}")
    axes.plot(list(measured), list(measured.values()), "o", color=BLUE, label="measured on the pixels", clip_on=False)
    axes.set(ylim=(0, 1.08 * predicted[0] or 1), ylabel=r"$\Vert A - A_k \Vert_F\ /\ \Vert A \Vert_F$")
    axes.yaxis.set_major_formatter(_percent)
    rank_axis(axes, len(predicted), "rank $k$")
    axes.legend(loc="upper right", fontsize=TEXT_SIZE + 2)
    return figure


@styled()
def spectra(title: str, note: str, panels: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Figure:
    """A row of pictures, each above its singular values."""
    figure = titled_slide(title, note)
    grid = figure.subplots(2, len(panels), height_ratios=(1, 1.3 if len(panels) < 5 else 2))
    floor = max(1e-4, min(sigmas[sigmas > 0][-1] / sigmas[0] for _, sigmas in panels.values()) / 2)
    for (above, below), (label, (pixels, sigmas)) in zip(grid.T, panels.items(), strict=True):
        rank = np.count_nonzero(sigmas)
        show_picture(above, pixels, f"rank {rank}")
        above.set_title(label, loc="center")
        above.set_box_aspect(grid[0, 0].get_box_aspect())
        below.plot(np.arange(1, rank + 1), sigmas[:rank] / sigmas[0], "o", color=BLUE, markersize=6)
        below.set(yscale="log", ylim=(floor, 2), xlim=(-4, len(sigmas) + 4), xlabel="layer $i$")
        below.yaxis.set_minor_locator(NullLocator())
        below.tick_params(labelleft=below is grid[1, 0])
        below.grid(axis="y")
    grid[1, 0].set_ylabel(r"$\sigma_i\ /\ \sigma_1$")
    return figure


@styled()
def denoising(
    pictures: Sequence[tuple[str, np.ndarray, float | None]],
    clean_sigmas: np.ndarray,
    noisy_sigmas: np.ndarray,
    threshold: float,
    psnrs: Sequence[float],
) -> Figure:
    """Captioned pictures with their PSNR, above the threshold's cut and the PSNR at each rank from 1 up."""
    figure = titled_slide("Cutting at the Gavish–Donoho threshold removes noise")
    above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=(5, 4)).flat
    for axes, (caption, pixels, psnr) in zip(above.subplots(1, len(pictures)), pictures, strict=True):
        show_picture(axes, pixels, caption if psnr is None else f"{caption}: {decibels(psnr)}")

    left, right = below.subplots(1, 2)
    _log_axis(left, threshold / 20, max(noisy_sigmas[0], threshold))
    _curve(left, noisy_sigmas, color=BLUE, label="noisy")
    _curve(left, clean_sigmas, color=MUTED, label="clean", zorder=1.9)
    left.axhline(threshold, color=INK, linestyle="--", linewidth=1.5, label="threshold")
    left.set_ylabel(r"$\sigma_i$")
    left.legend(loc="upper right", ncols=3, columnspacing=1, handlelength=1.4, borderaxespad=0)
    rank_axis(left, len(psnrs), "layer $i$")

    _curve(right, psnrs, color=BLUE)
    if rank := int(np.sum(noisy_sigmas > threshold)):
        right.plot(rank, psnrs[rank - 1], "o", color=INK, label="the threshold’s pick")
        right.legend(loc="lower center")
    right.set_ylabel("PSNR, dB")
    rank_axis(right, len(psnrs), "rank $k$")
    return figure


def _percent(share: float, _position: float) -> str:
    return f"{100 * share:g}%"


def _curve(axes: Axes, values: ArrayLike, **look: object) -> None:
    """Values against the ranks from 1 up. A few are dots too."""
    count = np.size(values)
    axes.plot(np.arange(1, count + 1), values, marker="o" if count <= _FEW_VALUES else "")[0].set(**look)


def _log_axis(axes: Axes, low: float, high: float) -> None:
    """A log scale up the side, with limits that hold even when every value is zero."""
    axes.set(yscale="log", ylim=(low / 2, high * 2) if high else (0.1, 10))
    axes.yaxis.set_minor_locator(NullLocator())
