"""The slide that shows A = UΣVᵀ with the picture's own factors, whole and cut to rank k."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from imgsvd.figures.style import BLUE, GREEN, INK, RED, SLIDE, SMALL_SIZE, styled
from imgsvd.lesson.figures.panels import (
    frame,
    full_contrast,
    show_key,
    show_picture,
    show_signed,
    shown_shape,
    titled_slide,
)
from imgsvd.lesson.spectrum import layer_sum
from imgsvd.linalg.svd import Factors

# In inches. The matrices are placed by hand, so that all of them are drawn to one scale.
_COLUMNS = (1.6, 5.0, 8.0, 11.1)  # their centres
_ROWS = (5.65, 2.95)
_ROOM = (2.7, 1.9)  # the most that a matrix may take, across and up
_THINNEST = 0.05


@styled()
def product(factors: Factors, rank: int, code: str, which: str) -> Figure:
    """The picture beside its three factors, the same cut to `rank`, and the code that does it."""
    figure = titled_slide(rf"A picture is a matrix{which}, and $A = U \Sigma V^\mathsf{{T}}$")
    figure.set_layout_engine(None)
    for up, kept, mark in zip(_ROWS, (len(factors.s), rank), ("", "_k"), strict=True):
        _equation(figure, factors, kept, mark, up)
    figure.text(0.03, 0.03, code, family="monospace", fontsize=SMALL_SIZE, linespacing=1.4)
    show_key(_place(figure, 9.9, 0.65, 0.2, 0.9), "negative", "positive, in $U$ and $V$")
    if not factors.s.all():
        figure.text(0.99, 0.19, "Vectors whose singular value is 0 are left blank", ha="right", fontsize=SMALL_SIZE)
    return figure


def _equation(figure: Figure, factors: Factors, rank: int, mark: str, up: float) -> None:
    """One row of the slide: the sum of `rank` layers, and the factors that multiply to it."""
    matrix = layer_sum(factors, rank)
    (m, n), shape = matrix.shape, shown_shape(matrix)
    width = min(_ROOM[0], _ROOM[1] / shape)
    height = width * shape
    inner = max(min(width, height) * rank / len(factors.s), _THINNEST)
    panels = [
        (f"$A{mark}$,  {m} × {n}", INK, width, height),
        (f"$U{mark}$,  {m} × {rank}", BLUE, inner, height),
        (rf"$\Sigma{mark}$,  {rank} × {rank}", RED, inner, inner),
        (rf"$V{mark}^\mathsf{{T}}$,  {rank} × {n}", GREEN, width, inner),
    ]
    placed = []
    for across, (caption, colour, *size) in zip(_COLUMNS, panels, strict=True):
        placed.append(_place(figure, across, up, *size))
        figure.text(across / SLIDE[0], (up - height / 2 - 0.35) / SLIDE[1], caption, ha="center", color=colour)
    picture, u, sigma, vt = placed
    show_picture(picture, matrix)
    show_signed(u, full_contrast(factors.u[:, :rank].T).T)
    show_signed(vt, full_contrast(factors.vt[:rank]))
    places = np.arange(rank) + 0.5  # each singular value is a dot on the diagonal, larger for a larger value
    areas = np.where(factors.s > 0, 2 + 50 * factors.s / (factors.s[0] or 1), 0)[:rank]
    sigma.scatter(places, places, areas, RED, linewidths=0, clip_on=False, zorder=3)
    sigma.set(xlim=(0, rank), ylim=(rank, 0))
    for axes in (u, sigma, vt):
        frame(axes, None)
    figure.text(3.45 / SLIDE[0], up / SLIDE[1], "=", ha="center", va="center", fontsize=28)


def _place(figure: Figure, across: float, up: float, width: float, height: float) -> Axes:
    """A box of this size, by its centre."""
    left, bottom = across - width / 2, up - height / 2
    return figure.add_axes((left / SLIDE[0], bottom / SLIDE[1], width / SLIDE[0], height / SLIDE[1]))
