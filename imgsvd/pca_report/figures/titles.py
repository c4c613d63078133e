"""Titles for the PCA figures, which hold users' text of any length and script."""

from matplotlib.figure import Figure

from imgsvd.figures.style import MUTED, SLIDE, SMALL_SIZE, TITLE_SIZE, new_figure, plain
from imgsvd.linalg.pca import Fit
from imgsvd.pca_report.results import percent

_HEAD = 0.95  # inches kept for the title and the line below it


def titled(title: str, name: str, explanation: str, size: tuple[float, float] = SLIDE) -> Figure:
    """A figure with a title that names the data, and a line that says how to read it."""
    figure = new_figure(size)
    width, height = size
    figure.set_layout_engine("constrained", rect=(0, 0, 1, 1 - _HEAD / height))
    text = f"{clipped(name, 26)}: {title}"
    plain(
        figure.text(0.2 / width, 1 - 0.45 / height, text, size=TITLE_SIZE, weight="bold"),
        figure.text(0.2 / width, 1 - 0.8 / height, explanation, size=SMALL_SIZE, color=MUTED),
    )
    return figure


def scaling(fit: Fit) -> str:
    return "Standardised data" if fit.standardized else "Centred data"


def component_title(fit: Fit, index: int) -> str:
    return f"PC{index + 1} ({percent(fit.explained[index])})"


def clipped(text: str, length: int = 24) -> str:
    return text if len(text) <= length else f"{text[: length - 8]}…{text[-7:]}"
