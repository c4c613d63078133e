"""What a 2×2 matrix does to the unit circle: Vᵀ turns it, Σ stretches it, and U turns the ellipse."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from imgsvd.figures.heading import add_axes, headed_figure
from imgsvd.figures.style import BLUE, FAINT, INK, RED, SKY, SLIDE, SMALL_SIZE, styled
from imgsvd.linalg.svd import truncated_svd

_SIDE, _LEFT, _STEP, _BOTTOM = 2.5, 0.62, 3.16, 1.1  # inches: a panel's side, and where the panels stand
_SHARED_SCALE = (0.3, 3.5)  # for σ₁ beyond these, either the circle or the ellipse would be a dot
_POINTS = ("x", "Vᵀx", "ΣVᵀx", "Ax = UΣVᵀx")
_VECTORS = (("v₁", "v₂"), ("e₁", "e₂"), ("σ₁e₁", "σ₂e₂"), ("σ₁u₁", "σ₂u₂"))


def circle_steps(matrix: np.ndarray) -> np.ndarray:
    """The unit circle as it starts and after Vᵀ, Σ and U: 4×361×2 coordinates.

    The points lie a degree apart. Point 0 is the singular vector v₁, and point 90 is v₂.
    """
    u, s, vt = _factors(matrix)
    angles = np.radians(np.arange(361))
    circle = vt.T @ np.array([np.cos(angles), np.sin(angles)])
    turned = vt @ circle
    stretched = np.diag(s) @ turned
    return np.array([circle.T, turned.T, stretched.T, (u @ stretched).T])


@styled()
def ellipse_figure(matrix: np.ndarray, title: str | None = "A matrix turns, stretches and turns again") -> Figure:
    """The four `circle_steps` side by side, as wide as a slide. With no title, the figure has no heading."""
    u, s, vt = _factors(matrix)
    entries = "; ".join("  ".join(map(_number, row)) for row in np.asarray(matrix))
    subtitle = f"A = [{entries}] = UΣVᵀ. The arrows follow the singular vectors; the shaded quarter lies between them."
    figure = headed_figure(SLIDE[0], 4.3, title, subtitle)
    stretch = f"Σ stretches by\nσ₁ = {_number(s[0])} and σ₂ = {_number(s[1])}"
    captions = ["The unit circle", f"Vᵀ {_motion(vt)}", stretch, f"U {_motion(u)}"]
    if s[0] == 0 or _SHARED_SCALE[0] <= s[0] <= _SHARED_SCALE[1]:
        radii = [max(s[0], 1)] * 4
    else:
        radii = [1, 1, s[0], s[0]]
        captions[2] += "\n(the scale changes here)"
    for step, points in enumerate(circle_steps(matrix)):
        axes = add_axes(figure, _LEFT + step * _STEP, _BOTTOM, _SIDE, _SIDE)
        _draw_step(axes, points, radii[step], _VECTORS[step])
        axes.set_title(_POINTS[step], loc="center")
        axes.set_xlabel(captions[step], size=SMALL_SIZE)
    return figure


def _factors(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    u, s, vt = truncated_svd(np.asarray(matrix, np.float64), 2)
    return u, np.where(s > 2 * np.finfo(np.float64).eps * s[0], s, 0), vt


def _motion(orthogonal: np.ndarray) -> str:
    """In words, what an orthogonal 2×2 matrix does: it is a rotation or a reflection."""
    degrees = round(math.degrees(math.atan2(orthogonal[1, 0], orthogonal[0, 0])), 1)
    if np.linalg.det(orthogonal) < 0:
        return f"mirrors it\nin the line at {degrees / 2 % 180:.4g}°"
    if degrees == 0:
        return "leaves it as it is"
    return f"turns it by\n{abs(degrees):g}° {'anticlockwise' if degrees > 0 else 'clockwise'}"


def _draw_step(axes: Axes, points: np.ndarray, radius: float, names: tuple[str, str]) -> None:
    points = points / radius  # Matplotlib cannot draw at every scale that a float can have
    axes.plot(*points.T, color=INK, linewidth=2)
    axes.fill(*np.vstack([points[:91], (0, 0)]).T, color=SKY, alpha=0.3, linewidth=0)
    axes.axhline(0, color=FAINT, linewidth=1.5, zorder=0)
    axes.axvline(0, color=FAINT, linewidth=1.5, zorder=0)
    # A vector of length 0 is a dot, whose name stands at a right angle to the other vector.
    first = points[0] if points[0].any() else np.array([1, 0])
    second = points[90] if np.hypot(*points[90]) > 1e-9 else np.array([-first[1], first[0]])
    for tip, way, name, colour in zip(points[[0, 90]], (first, second), names, (BLUE, RED), strict=True):
        if np.hypot(*tip) > 0.04:
            arrow = {"arrowstyle": "-|>", "color": colour, "linewidth": 2.5, "shrinkA": 0, "shrinkB": 0}
            axes.annotate("", tip, (0, 0), arrowprops=arrow)
        else:
            axes.plot(*tip, "o", color=colour, markersize=6, zorder=4)
        x, y = tip + way / np.hypot(*way) * (0.34 if len(name) > 2 else 0.22, 0.22)
        axes.text(x, y, name, color=colour, size=SMALL_SIZE, ha="center", va="center")
    unit = 1 if 1 <= radius <= _SHARED_SCALE[1] else float(f"{radius:.0e}")
    ticks = np.array([-unit, 0, unit])
    axes.set_xticks(ticks / radius, map(_number, ticks))
    axes.set_yticks(ticks / radius, map(_number, ticks), rotation=90, va="center")
    axes.set(xlim=(-1.6, 1.6), ylim=(-1.6, 1.6))


def _number(value: float) -> str:
    return f"{value + 0.0:.4g}".replace("-", "−")
