"""The lesson's slides that are mostly pictures."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from imgsvd.figures.style import BLUE, GREEN, MUTED, styled
from imgsvd.lesson.cloud import Cloud
from imgsvd.lesson.figures.panels import (
    decibels,
    frame,
    full_contrast,
    show_key,
    show_picture,
    show_signed,
    shown_shape,
    titled_slide,
)
from imgsvd.lesson.patch_bases import PatchBases
from imgsvd.linalg.svd import Factors


@styled()
def layers(matrix: np.ndarray, factors: Factors, sums: Sequence[np.ndarray], which: str) -> Figure:
    """The first layers with their vectors along their edges, above their running sums and the whole `matrix`."""
    figure = titled_slide(f"A picture is a sum of rank-1 layers{which}")
    *columns, (key, whole) = figure.subplots(2, len(sums) + 1).T
    key.set_axis_off()
    show_key(key.inset_axes((0, 0.25, 0.1, 0.5)), "takes light away", "adds light")
    show_picture(whole, matrix, "the picture, $A$")
    for i, ((above, below), total) in enumerate(zip(columns, sums, strict=True)):
        u, v = full_contrast(factors.u[:, i]), full_contrast(factors.vt[i])
        shape, n = shown_shape(total), f"{{{i + 1}}}"
        show_signed(above, np.outer(u, v))
        frame(above, shape, rf"$\sigma_{n} u_{n} v_{n}^\mathsf{{T}}$" + "\n" + rf"$\sigma_{n}$ = {factors.s[i]:,.0f}")
        edge = 0.2 * min(shape, 1)  # as a share of the width
        left = above.inset_axes((-edge, 0, 0.9 * edge, 1), xlim=(1.05, -1.05), ylim=(len(u), 0))
        top = above.inset_axes((0, 1 + 0.1 * edge / shape, 1, 0.9 * edge / shape), xlim=(0, len(v)), ylim=(-1.05, 1.05))
        for axes, vector, colour, direction in ((left, u, BLUE, "horizontal"), (top, v, GREEN, "vertical")):
            axes.stairs(vector, orientation=direction, fill=True, color=colour, alpha=0.25)
            axes.stairs(vector, orientation=direction, color=colour, linewidth=1)
            axes.set_axis_off()
        show_picture(below, total, f"sum so far, $A_{n}$")
    return figure


@styled()
def cloud(pixels: Cloud) -> Figure:
    """Pixels in space with their principal axes, and the picture along each axis."""
    if "red" in pixels.coordinates:
        note = "Each dot is a pixel, drawn in its own colour"
    else:
        note = "Each dot is a pixel with its two neighbours, drawn in that pixel’s gray"
    figure = titled_slide("The SVD of the centred pixels finds their principal axes", note)
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(6, 5)).flat
    space = left.add_subplot(projection="3d", proj_type="ortho", computed_zorder=False, elev=18, azim=-72)
    # The dots stand on larger, dark ones, so that white ones show. They are wider than an axis that runs through them.
    for colours, size in ((MUTED, 62), (pixels.colours / 255, 42)):
        space.scatter(*pixels.points.T, c=colours, s=size, linewidths=0, depthshade=False, rasterized=True)
    outline = [withStroke(linewidth=5, foreground="white")]
    for number, line in enumerate(pixels.lines, 1):
        space.plot(*line.ends.T, color=GREEN, linewidth=1.8)
        space.text(
            *line.label, f"$v_{number}$", ha="center", va="center", fontsize=20, color=GREEN, path_effects=outline
        )
    for name, label in zip("xyz", pixels.coordinates, strict=True):
        space.set(**{f"{name}lim": (0, 255), f"{name}ticks": (100, 200), f"{name}label": label})
    space.yaxis.labelpad = 12
    space.zaxis.set(ticks_position="lower", label_position="lower")  # the first axis usually ends at the other side
    space.set_box_aspect((1, 1, 1))

    grid = right.subplots(3, 2, width_ratios=(5, 2))
    for number, ((axes, beside), plane, share) in enumerate(zip(grid, pixels.planes, pixels.shares, strict=True), 1):
        show_picture(axes, plane.pixels)
        axes.set_anchor("E")
        beside.text(0, 0.5, f"along $v_{number}$\n{share:.1%} of the\nvariance", va="center")
        beside.set_axis_off()
    return figure


@styled()
def strips(
    matrix: np.ndarray, fewer_rows: np.ndarray, fewer_columns: np.ndarray, expanded: np.ndarray, which: str
) -> Figure:
    """A matrix with UᵀA below it and AV beside it, and what either expands to."""
    figure = titled_slide(f"Compress the rows or the columns: both give $A_k${which}")
    (rank, width), height = fewer_rows.shape, len(matrix)
    # Placed by hand, since the layout engine does not leave room for strips that hang on a box of fixed shape.
    figure.set_layout_engine(None)
    left, right = figure.add_axes((0.04, 0.22, 0.38, 0.62)), figure.add_axes((0.58, 0.22, 0.38, 0.62))
    show_picture(left, matrix)
    left.set_title(f"$A$,  {height} × {width}", loc="center", fontweight="normal")
    down, across = min(rank / height, 0.16), min(rank / width, 0.16)
    below, beside = left.inset_axes((0, -0.03 - down, 1, down)), left.inset_axes((1.03, 0, across, 1))
    show_signed(below, full_contrast(fewer_rows))
    frame(below, None, rf"$U_k^\mathsf{{T}} A$,  {rank} × {width}")
    show_signed(beside, full_contrast(fewer_columns.T).T)
    frame(beside, None)
    beside.yaxis.set_label_position("right")
    beside.set_ylabel(f"$A V_k$,  {height} × {rank}")
    show_picture(right, expanded, r"$U_k (U_k^\mathsf{T} A) = (A V_k) V_k^\mathsf{T}$")
    right.set_title(f"$A_k$,  $k$ = {rank}", loc="center", fontweight="normal")
    return figure


@styled()
def bases(compared: PatchBases) -> Figure:
    """Every product of a vertical and a horizontal vector, for the picture's own basis and for the DCT."""
    side = compared.side
    figure = titled_slide(f"The patterns $u_i v_j^\\mathsf{{T}}$ of {side} × {side} patches: learnt, and fixed")
    titles = "The SVD of this picture’s patches", "The DCT, which JPEG uses"
    gap = max(1, side // 8)
    for axes, title, basis in zip(figure.subplots(1, 2), titles, (compared.learnt, compared.dct), strict=True):
        # One outer product of the vectors laid end to end draws them all, and the gaps between them.
        down, across = (np.pad(full_contrast(rows), ((0, 0), (0, gap))).ravel()[:-gap] for rows in (basis.u, basis.v))
        show_signed(axes, np.outer(down, across))
        frame(axes, 1, f"{title}\n{decibels(basis.psnr)} from a tenth of the weights")
    return figure


@styled()
def contest(
    original: np.ndarray, rounds: Sequence[Sequence[tuple[str, np.ndarray | None, int | None, float | None]]]
) -> Figure:
    """A detail of the original, then a row for each budget with each file's title, detail, bytes and PSNR."""
    figure = titled_slide("Three kinds of file, on one budget of bytes")
    grid = figure.add_gridspec(len(rounds), 1 + len(rounds[0]))
    show_picture(figure.add_subplot(grid[:, 0]), original, "Original\n(a detail)")
    for row, entries in enumerate(rounds):
        for column, (title, pixels, size, psnr) in enumerate(entries, 1):
            axes = figure.add_subplot(grid[row, column])
            if pixels is None or psnr is None:
                frame(axes, shown_shape(original), f"{title}\ndoes not fit")
            else:
                show_picture(axes, pixels, f"{title}\n{size:,} bytes, {decibels(psnr)}")
    return figure
