"""The lesson's figures for slides, each with the table that it was drawn from."""

from collections.abc import Callable

from imgsvd.figures.style import figure_bytes, styled
from imgsvd.files.spreadsheet import csv_bytes
from imgsvd.lesson.content import Lesson
from imgsvd.lesson.slides import applications, theory
from imgsvd.lesson.slides.panels import Slide

_FORMATS = ("png", "svg", "pdf")
# Numbered as the parts of the page are.
_SLIDES: dict[str, Callable[[Lesson], Slide]] = {
    "1-ellipse": theory.ellipse,
    "1-factors": theory.factors,
    "2-layers": theory.layers,
    "3-spectrum": theory.spectrum,
    "3-error": theory.error,
    "4-low-rank": theory.low_rank,
    "4-turning-square": theory.turning_square,
    "5-denoising": applications.denoising,
    "6-principal-axes": applications.principal_axes,
    "6-rows-and-columns": applications.rows_and_columns,
    "7-patch-bases": applications.patch_bases,
    "7-same-bytes": applications.same_bytes,
    "8-stack": applications.stack,
}


def slide_names() -> list[str]:
    """The files that `slide_files` gives, known before the work."""
    return [f"{stem}.{format}" for stem in _SLIDES for format in (*_FORMATS, "csv")]


@styled()
def slide_files(lesson: Lesson) -> dict[str, bytes]:
    """Each figure as PNG, SVG and PDF, and its data as CSV, by file name."""
    files = {}
    for stem, make in _SLIDES.items():
        slide = make(lesson)
        for format in _FORMATS:
            files[f"{stem}.{format}"] = figure_bytes(slide.figure, format)
            slide.figure.set_layout_engine(None)  # laying it out only once halves the work
        files[f"{stem}.csv"] = csv_bytes(slide.header, slide.rows)
    return files
