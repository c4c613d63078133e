"""The slides of parts 5 to 8: denoising, PCA, a codec and a spectral cube."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from imgsvd.figures.components import component_pixels
from imgsvd.figures.style import BLUE, GREEN, INK, MUTED, SMALL_SIZE, TEXT_SIZE, size_label
from imgsvd.lesson.content import Lesson
from imgsvd.lesson.cube import Comparison
from imgsvd.lesson.ranks import layer_sum
from imgsvd.lesson.slides.panels import (
    Slide,
    curve,
    decibels,
    entry_rows,
    frame,
    full_contrast,
    log_axis,
    main_channel,
    rank_axis,
    show_picture,
    show_signed,
    shown_shape,
    titled_slide,
)
from imgsvd.linalg.approximation import rebuild

_STRIP_RANK = 40
_COMPONENTS = 4


def denoising(lesson: Lesson) -> Slide:
    """The picture clean, noisy and cut at the threshold, above its singular values and the PSNR at each rank."""
    clean_sigmas, noisy = lesson.denoising.clean_sigmas, lesson.denoising.copies[1]
    noisy_sigmas, threshold, psnrs = noisy.factors.s, noisy.threshold, noisy.psnr[1:]
    figure = titled_slide("Cutting at the Gavish–Donoho threshold removes noise")
    above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=(5, 4)).flat
    first, *others = above.subplots(1, 3)
    show_picture(first, lesson.denoising.clean, "Clean")
    ranks = {f"Noise of η = {noisy.noise}": len(psnrs), f"Cut to rank {noisy.rank}": noisy.rank}
    for axes, (caption, rank) in zip(others, ranks.items(), strict=True):
        show_picture(axes, rebuild([noisy.factors], rank, np.uint8), f"{caption}: {decibels(noisy.psnr[rank])}")

    left, right = below.subplots(1, 2)
    log_axis(left, threshold / 20, max(noisy_sigmas[0], threshold))
    curve(left, noisy_sigmas, color=BLUE, label="noisy")
    curve(left, clean_sigmas, color=MUTED, label="clean", zorder=1.9)
    left.axhline(threshold, color=INK, linestyle="--", linewidth=1.5, label="threshold")
    left.set_ylabel(r"$\sigma_i$")
    left.legend(loc="upper right", ncols=3, columnspacing=1, handlelength=1.4, borderaxespad=0)
    rank_axis(left, len(psnrs), "layer $i$")

    curve(right, psnrs, color=BLUE)
    if noisy.rank:
        right.plot(noisy.rank, noisy.psnr[noisy.rank], "o", color=INK, label="the threshold’s pick")
        right.legend(loc="lower center")
    right.set_ylabel("PSNR, dB")
    rank_axis(right, len(psnrs), "rank $k$")
    table = np.column_stack([clean_sigmas, noisy_sigmas, psnrs]).tolist()
    rows = [(rank, *row, noisy.noise, threshold) for rank, row in enumerate(table, 1)]
    return Slide(figure, ["rank", "sigma_clean", "sigma_noisy", "psnr", "noise", "threshold"], rows)


def principal_axes(lesson: Lesson) -> Slide:
    """Pixels in space with their principal axes, and the picture along each axis."""
    cloud = lesson.cloud
    if "red" in cloud.coordinates:
        note = "Each dot is a pixel, drawn in its own colour"
    else:
        note = "Each dot is a pixel with its two neighbours, drawn in that pixel’s gray"
    figure = titled_slide("The SVD of the centred pixels finds their principal axes", note)
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(1, 1)).flat
    space = left.add_subplot(projection="3d", proj_type="ortho", computed_zorder=False, elev=18, azim=-72)
    # Larger, dark dots lie behind, so that white ones show. A dot is wider than the line of an axis through it.
    for colours, size in ((MUTED, 62), (cloud.colours / 255, 42)):
        space.scatter(*cloud.points.T, c=colours, s=size, linewidths=0, depthshade=False, rasterized=True)
    outline = [withStroke(linewidth=5, foreground="white")]
    for number, line in enumerate(cloud.lines, 1):
        space.plot(*line.ends.T, color=GREEN, linewidth=1.8)
        space.text(
            *line.label, f"$v_{number}$", ha="center", va="center", fontsize=20, color=GREEN, path_effects=outline
        )
    for name, label in zip("xyz", cloud.coordinates, strict=True):
        space.set(**{f"{name}lim": (0, 255), f"{name}ticks": (100, 200), f"{name}label": label})
    space.yaxis.labelpad = 12
    space.zaxis.set(ticks_position="lower", label_position="lower")  # the first axis usually ends at the other side
    space.set_box_aspect((1, 1, 1))

    is_tall = shown_shape(cloud.planes[0].pixels) > 1
    panels = right.subplots(1, 3) if is_tall else right.subplots(3, 1)
    for number, (axes, plane, share) in enumerate(zip(panels, cloud.planes, cloud.shares, strict=True), 1):
        caption = f"along $v_{number}$\n{share:.1%} of the\nvariance"
        show_picture(axes, plane.pixels, caption if is_tall else "")
        if not is_tall:
            axes.set_anchor((0.2, 0.5))
            axes.text(1.05, 0.5, caption, va="center", transform=axes.transAxes)

    table = np.column_stack([cloud.axes, cloud.deviations, cloud.shares]).tolist()
    rows = [(f"axis {number}", *row) for number, row in enumerate(table, 1)]
    rows.append(("mean", *cloud.mean.tolist(), None, None))
    rows += [("point", *point, None, None) for point in cloud.points.tolist()]
    return Slide(figure, ["kind", *cloud.coordinates, "deviation", "share"], rows)


def rows_and_columns(lesson: Lesson) -> Slide:
    """A matrix with UᵀA below it and AV beside it, and what either expands to."""
    factors, which = main_channel(lesson)
    rank = min(_STRIP_RANK, max(1, len(factors.s) // 4))
    matrix = layer_sum(factors, len(factors.s))
    fewer_rows, fewer_columns = factors.u[:, :rank].T @ matrix, matrix @ factors.vt[:rank].T
    figure = titled_slide(f"Compress the rows or the columns: both give $A_k${which}")
    height, width = matrix.shape
    # Placed by hand, since the layout engine leaves no room for insets around a box of fixed shape.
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
    show_picture(right, layer_sum(factors, rank), r"$U_k (U_k^\mathsf{T} A) = (A V_k) V_k^\mathsf{T}$")
    right.set_title(f"$A_k$,  $k$ = {rank}", loc="center", fontweight="normal")
    rows = entry_rows(fewer_rows, "UtA") + entry_rows(fewer_columns, "AV")
    return Slide(figure, ["matrix", "row", "column", "value"], rows)


def patch_bases(lesson: Lesson) -> Slide:
    """Every product of a vertical and a horizontal vector, for the picture's own basis and for the DCT."""
    compared = lesson.bases[0]
    side = compared.side
    figure = titled_slide(f"The patterns $u_i v_j^\\mathsf{{T}}$ of {side} × {side} patches: learnt, and fixed")
    titles = "The SVD of this picture’s patches", "The DCT, which JPEG uses"
    gap = max(1, side // 8)
    for axes, title, basis in zip(figure.subplots(1, 2), titles, (compared.learnt, compared.dct), strict=True):
        # One outer product of the vectors laid end to end draws them all, and the gaps between them.
        down, across = (np.pad(full_contrast(rows), ((0, 0), (0, gap))).ravel()[:-gap] for rows in (basis.u, basis.v))
        show_signed(axes, np.outer(down, across))
        frame(axes, 1, f"{title}\n{decibels(basis.psnr)} from a tenth of the weights")
    rows = []
    for one in lesson.bases:
        for name, vectors in (("u", one.learnt.u), ("v", one.learnt.v), ("cosine", one.dct.u)):
            rows += entry_rows(vectors, one.side, name)
    return Slide(figure, ["patch_side", "basis", "vector", "index", "value"], rows)


def same_bytes(lesson: Lesson) -> Slide:
    """A detail of the original, then a row for each of two budgets, with the same detail of each file."""
    original, rounds = lesson.contest.original.pixels, lesson.contest.rounds
    figure = titled_slide("Three kinds of file, on one budget of bytes")
    grid = figure.add_gridspec(len(rounds[:2]), 1 + len(rounds[0].entries))
    show_picture(figure.add_subplot(grid[:, 0]), original, "Original\n(a detail)")
    for row, one in enumerate(rounds[:2]):
        for column, entry in enumerate(one.entries, 1):
            axes = figure.add_subplot(grid[row, column])
            if entry.detail is None or entry.psnr is None:
                frame(axes, shown_shape(original), f"{entry.title}\ndoes not fit")
            else:
                caption = f"{entry.title}\n{entry.file_bytes:,} bytes, {decibels(entry.psnr)}"
                show_picture(axes, entry.detail.pixels, caption)
    rows = [(one.budget, entry.title, entry.file_bytes, entry.psnr) for one in rounds for entry in one.entries]
    return Slide(figure, ["budget", "file", "bytes", "psnr"], rows)


def stack(lesson: Lesson) -> Slide:
    """Each basis's strongest components under their weights for the bands, beside the files' sizes."""
    cube = lesson.cube
    figure = titled_slide(f"Across {len(cube.bands)} bands of one scene, a learnt basis beats a fixed one")
    figure.supxlabel(cube.credit, fontsize=SMALL_SIZE - 3, color=MUTED)
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(2, 1)).flat
    grid = left.subplots(4, _COMPONENTS, height_ratios=(1, 3, 1, 3))
    for basis, above, below in zip(cube.bases, grid[::2], grid[1::2], strict=True):
        images = cube.components(basis)
        for index, vector in enumerate(full_contrast(basis.vectors[:_COMPONENTS])):
            above[index].bar(np.arange(len(vector)), vector, 1, color=BLUE)
            above[index].set_ylim(-1.05, 1.05)
            above[index].set_axis_off()
            show_picture(below[index], component_pixels(images[index]), f"{basis.shares[index]:.1%}")
        below[0].set_ylabel(basis.title, fontweight="bold")
    _sizes(right.subplots(), cube.comparisons[0])
    left.supxlabel("The SVD’s components 3 and 4 are mostly the noise of bands 1 and 13", fontsize=SMALL_SIZE)
    left.suptitle("Each component: the bands’ weights, its image and its share of the variance", fontsize=SMALL_SIZE)
    right.suptitle(f"Real files, each with an RMS error of {cube.comparisons[0].error}", fontsize=SMALL_SIZE)

    rows: list[tuple[object, ...]] = []
    for one in cube.comparisons:
        rows += [("file", file.title, None, file.error, file.file_bytes) for file in one.files]
    for basis in cube.bases:
        rows += [("basis", basis.title, count, error, None) for count, error in enumerate(basis.errors.tolist())]
    return Slide(figure, ["kind", "method", "components", "rms_error", "bytes"], rows)


def _sizes(axes: Axes, comparison: Comparison) -> None:
    sizes = [file.file_bytes for file in comparison.files]
    titles = [file.title.replace(" by ", "\nby ") for file in comparison.files]
    bars = axes.bar(titles, sizes, 0.7, color=[MUTED, MUTED, BLUE])
    axes.bar_label(bars, [size_label(size) for size in sizes], padding=4, fontsize=TEXT_SIZE)
    axes.set(yticks=[], ylim=(0, 1.1 * max(sizes)))
    axes.spines["left"].set_visible(False)
    axes.tick_params(length=0)
