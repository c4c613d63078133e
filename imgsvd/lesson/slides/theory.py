"""The slides of parts 1 to 4: the SVD, its layers, its error, and what makes rank low."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from imgsvd.figures.ellipse import circle_steps, ellipse_figure
from imgsvd.figures.heading import add_axes
from imgsvd.figures.style import BLUE, GREEN, INK, MUTED, RED, SLIDE, SMALL_SIZE, TEXT_SIZE
from imgsvd.lesson.content import Lesson
from imgsvd.lesson.ranks import all_factors, layer_sum
from imgsvd.lesson.slides.panels import (
    Slide,
    curve,
    entry_rows,
    frame,
    full_contrast,
    log_axis,
    main_channel,
    rank_axis,
    show_key,
    show_picture,
    show_signed,
    shown_shape,
    titled_slide,
)
from imgsvd.linalg.svd import Factors

_SHEAR = np.array([[1, 0], [1, 1]])  # its U and V are both rotations
_CUT_RANK = 20
_LAYERS = 4
_ANGLES = (0, 5, 15, 45)

# In inches. The factors are placed by hand, so that all of them are drawn to one scale.
_COLUMNS = (1.6, 5.0, 8.0, 11.1)  # their centres
_ROWS = (5.3, 1.95)
_ROOM = (2.8, 2.6)  # the most that a matrix may take, across and up
_THINNEST = 0.05


def ellipse(_: Lesson) -> Slide:
    """The unit circle after Vᵀ, Σ and U, for one 2×2 matrix."""
    figure = ellipse_figure(_SHEAR, title=None)
    share = figure.get_figheight() / SLIDE[1]
    figure.set_size_inches(SLIDE)
    for axes in figure.axes:  # the same size as before, in the middle of the taller figure
        left, bottom, width, height = axes.get_position().bounds
        axes.set_position((left, (1 - share) / 2 + bottom * share, width, height * share))
    figure.suptitle("A matrix turns, stretches and turns again", fontweight="bold")
    note = "A = [{}  {}; {}  {}] = UΣVᵀ. The arrows follow the singular vectors".format(*_SHEAR.flat)
    figure.supxlabel(note, y=0.06, fontsize=TEXT_SIZE, color=MUTED)
    steps = zip(("x", "Vt x", "Sigma Vt x", "U Sigma Vt x"), circle_steps(_SHEAR).tolist(), strict=True)
    rows = [(step, degrees, *point) for step, points in steps for degrees, point in enumerate(points)]
    return Slide(figure, ["step", "degrees_from_v1", "x", "y"], rows)


def factors(lesson: Lesson) -> Slide:
    """The picture beside its three factors, the same cut to a low rank, and the code that does it."""
    svd, which = main_channel(lesson)
    rank = max(1, min(_CUT_RANK, len(svd.s) // 4, int(np.count_nonzero(svd.s))))
    figure = titled_slide(rf"A picture is a matrix{which}, and $A = U \Sigma V^\mathsf{{T}}$")
    figure.set_layout_engine(None)
    for up, count, mark in zip(_ROWS, (len(svd.s), rank), ("", "_k"), strict=True):
        _equation(figure, svd, count, mark, up)
    figure.text(0.495, 0.02, lesson.code, family="monospace", fontsize=SMALL_SIZE, linespacing=1.4)
    show_key(add_axes(figure, 10.3, 2.6, 0.2, 0.6), "negative", "positive, in $U$ and $V$")
    if not svd.s.all():
        figure.text(0.78, 0.42, "Vectors whose singular\nvalue is 0 are left blank", ha="right", fontsize=SMALL_SIZE)
    kept = {"U": svd.u[:, :rank], "Sigma": np.diag(svd.s[:rank]), "Vt": svd.vt[:rank]}
    rows = [row for name, matrix in kept.items() for row in entry_rows(matrix, name)]
    return Slide(figure, ["matrix", "row", "column", "value"], rows)


def _equation(figure: Figure, svd: Factors, rank: int, mark: str, up: float) -> None:
    """One row of the slide: the sum of `rank` layers, and the factors that multiply to it."""
    matrix = layer_sum(svd, rank)
    (m, n), shape = matrix.shape, shown_shape(matrix)
    width = min(_ROOM[0], _ROOM[1] / shape)
    height = width * shape
    inner = max(min(width, height) * rank / len(svd.s), _THINNEST)
    panels = [
        (f"$A{mark}$,  {m} × {n}", INK, width, height),
        (f"$U{mark}$,  {m} × {rank}", BLUE, inner, height),
        (rf"$\Sigma{mark}$,  {rank} × {rank}", RED, inner, inner),
        (rf"$V{mark}^\mathsf{{T}}$,  {rank} × {n}", GREEN, width, inner),
    ]
    placed = []
    for across, (caption, colour, wide, tall) in zip(_COLUMNS, panels, strict=True):
        placed.append(add_axes(figure, across - wide / 2, up - tall / 2, wide, tall))
        figure.text(across / SLIDE[0], (up - tall / 2 - 0.33) / SLIDE[1], caption, ha="center", color=colour)
    picture, u, sigma, vt = placed
    show_picture(picture, matrix)
    show_signed(u, full_contrast(svd.u[:, :rank].T).T)
    show_signed(vt, full_contrast(svd.vt[:rank]))
    places = np.arange(rank) + 0.5  # each singular value is a dot on the diagonal, larger for a larger value
    areas = np.where(svd.s > 0, 2 + 50 * svd.s / (svd.s[0] or 1), 0)[:rank]
    sigma.scatter(places, places, areas, RED, linewidths=0, clip_on=False, zorder=3)
    sigma.set(xlim=(0, rank), ylim=(rank, 0))
    for axes in (u, sigma, vt):
        frame(axes, None)
    figure.text(3.3 / SLIDE[0], up / SLIDE[1], "=", ha="center", va="center", fontsize=28)


def layers(lesson: Lesson) -> Slide:
    """The first layers on one colour scale, with their vectors along their edges, above their running sums."""
    svd, which = main_channel(lesson)
    first = [svd.s[i] * np.outer(svd.u[:, i], svd.vt[i]) for i in range(min(_LAYERS, len(svd.s)))]
    peak = np.ceil(np.abs(first).max()) or 1
    figure = titled_slide(f"A picture is a sum of rank-1 layers{which}")
    *columns, (key, whole) = figure.subplots(2, len(first) + 1).T
    key.set_axis_off()
    show_key(key.inset_axes((0, 0.2, 0.1, 0.6)), f"−{peak:.0f}\ntakes light away", f"+{peak:.0f}\nadds light")
    show_picture(whole, layer_sum(svd, len(svd.s)), "the picture, $A$")
    rows = []
    for i, ((above, below), layer) in enumerate(zip(columns, first, strict=True)):
        u, v = full_contrast(svd.u[:, i]), full_contrast(svd.vt[i])
        shape, n = shown_shape(layer), f"{{{i + 1}}}"
        show_signed(above, layer / peak)
        frame(above, shape, rf"$\sigma_{n} u_{n} v_{n}^\mathsf{{T}}$" + "\n" + rf"$\sigma_{n}$ = {svd.s[i]:,.0f}")
        edge = 0.2 * min(shape, 1)  # as a share of the width
        left = above.inset_axes((-edge, 0, 0.9 * edge, 1), xlim=(1.05, -1.05), ylim=(len(u), 0))
        top = above.inset_axes((0, 1 + 0.1 * edge / shape, 1, 0.9 * edge / shape), xlim=(0, len(v)), ylim=(-1.05, 1.05))
        for axes, vector, colour, direction in ((left, u, BLUE, "horizontal"), (top, v, GREEN, "vertical")):
            axes.stairs(vector, orientation=direction, fill=True, color=colour, alpha=0.25)
            axes.stairs(vector, orientation=direction, color=colour, linewidth=1)
            axes.set_axis_off()
        show_picture(below, layer_sum(svd, i + 1), f"sum so far, $A_{n}$")
        for name, vector in (("u", svd.u[:, i]), ("v", svd.vt[i])):
            rows += [(i + 1, float(svd.s[i]), name, *entry) for entry in enumerate(vector.tolist(), 1)]
    return Slide(figure, ["layer", "sigma", "vector", "index", "value"], rows)


def spectrum(lesson: Lesson) -> Slide:
    """Each channel's singular values, and the shares that each rank keeps."""
    colours = {"red": RED, "green": GREEN, "blue": BLUE} if len(lesson.channels) == 3 else {"gray": BLUE}
    sigmas, energy, sigma_share = lesson.spectrum.values, lesson.spectrum.energies, lesson.spectrum.sigma_shares
    figure = titled_slide("The singular values, and the share that rank $k$ keeps")
    left, right = figure.subplots(1, 2)
    log_axis(left, max(sigmas[sigmas > 0].min(initial=sigmas.max()), sigmas.max() * 1e-5), sigmas.max())
    for (name, colour), values in zip(colours.items(), sigmas, strict=True):
        curve(left, values[values > 0], color=colour, label=name)
    left.set_ylabel(r"singular value $\sigma_i$" + ("" if sigmas.all() else ", where it is not 0"))
    rank_axis(left, len(energy), "layer $i$")
    left.legend(loc="upper right", fontsize=TEXT_SIZE)

    curve(right, energy, color=INK if len(sigmas) > 1 else BLUE, label=r"of the energy, $\Sigma\,\sigma_i^2$")
    curve(right, sigma_share, color=MUTED, linestyle="--", label=r"of $\Sigma\,\sigma_i$")
    right.set(ylim=(0, 1.02), ylabel="cumulative share")
    right.yaxis.set_major_formatter(_percent)
    rank_axis(right, len(energy), "rank $k$")
    right.legend(loc="lower right", fontsize=TEXT_SIZE)
    rows = [(rank, *row) for rank, row in enumerate(np.column_stack([*sigmas, energy, sigma_share]).tolist(), 1)]
    return Slide(figure, ["rank", *(f"sigma_{name}" for name in colours), "energy", "sigma_share"], rows)


def error(lesson: Lesson) -> Slide:
    """The relative error predicted for each rank, and measured at some."""
    predicted = lesson.spectrum.errors
    measured = {rung.rank: rung.error for rung in lesson.ladder}
    sizes = {rung.rank: rung.file_bytes for rung in lesson.ladder}
    figure = titled_slide("The singular values foretell the error")
    axes = figure.subplots()
    formula = r"$\sqrt{\sigma_{k+1}^2 + \sigma_{k+2}^2 + \cdots}\ /\ \Vert A \Vert_F$"
    curve(axes, predicted, color=INK, label=f"Eckart–Young:  {formula}")
    axes.plot(list(measured), list(measured.values()), "o", color=BLUE, label="measured on the pixels", clip_on=False)
    axes.set(ylim=(0, 1.08 * predicted[0] or 1), ylabel=r"$\Vert A - A_k \Vert_F\ /\ \Vert A \Vert_F$")
    axes.yaxis.set_major_formatter(_percent)
    rank_axis(axes, len(predicted), "rank $k$")
    axes.legend(loc="upper right", fontsize=TEXT_SIZE + 2)
    rows = [(rank, value, measured.get(rank), sizes.get(rank)) for rank, value in enumerate(predicted.tolist(), 1)]
    return Slide(figure, ["rank", "predicted_error", "measured_error", "isvd_bytes"], rows)


def low_rank(lesson: Lesson) -> Slide:
    matrices = {one.title: (one.thumbnail.pixels, one.gray) for one in lesson.gallery.specimens[:-1]}
    return _spectra("Low rank means lined up with the rows and columns", "picture", matrices)


def turning_square(lesson: Lesson) -> Slide:
    turned = lesson.gallery.turned
    return _spectra(
        "Turn a square, and its singular values fall more slowly",
        "angle",
        {f"{a}°": (turned[a], turned[a]) for a in _ANGLES},
        "At 45° the rank falls again: the lower half mirrors the upper half, so the rows come in equal pairs",
    )


def _spectra(title: str, column: str, matrices: dict[str, tuple[np.ndarray, np.ndarray]], note: str = "") -> Slide:
    """A row of pictures, each above the singular values of its matrix. `column` heads their labels in the table."""
    panels = {label: (shown, all_factors(matrix).s) for label, (shown, matrix) in matrices.items()}
    rows = [(label, i, sigma) for label, (_, s) in panels.items() for i, sigma in enumerate(s.tolist(), 1)]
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
    return Slide(figure, [column, "index", "sigma"], rows)


def _percent(share: float, _position: float) -> str:
    return f"{100 * share:g}%"
