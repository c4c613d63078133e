"""The look that all figures share: type that reads on a slide, one palette, and users' text shown as typed.

Build a figure inside `styled()`, pass any text that came from a user through `plain`, and save with `figure_bytes`:

    @styled()
    def scree(name: str) -> Figure:
        figure = new_figure()
        plain(figure.suptitle(name))
        return figure
"""

import io
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from imgsvd.files.images.export import image_bytes
from imgsvd.files.metadata.exif import Exif, Resolution
from imgsvd.model.picture import Metadata, Picture

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE, RED, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
INK, MUTED, FAINT = "#1c2128", "#5f6872", "#e3e6ea"
PALETTE = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY, INK)

SLIDE = (12.8, 7.2)  # inches: 1920×1080 at DPI
DPI = 150
TITLE_SIZE, TEXT_SIZE, SMALL_SIZE = 20, 16, 13  # points

_FONT = "DejaVu Sans"  # ships with Matplotlib, so figures are alike on every machine
_SETTINGS: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlepad": 10,
    "axes.titlesize": TEXT_SIZE,
    "axes.titleweight": "bold",
    "figure.constrained_layout.h_pad": 0.1,
    "figure.constrained_layout.w_pad": 0.1,
    "figure.titlesize": TITLE_SIZE,
    "font.family": _FONT,
    "font.size": TEXT_SIZE,
    "grid.color": FAINT,
    "legend.fontsize": SMALL_SIZE,
    "legend.frameon": False,
    "lines.linewidth": 2.5,
    "lines.markersize": 8,
    "pdf.fonttype": 42,
    "svg.hashsalt": "imgsvd",
    "text.color": INK,
    "xtick.color": MUTED,
    "xtick.labelsize": SMALL_SIZE,
    "ytick.color": MUTED,
    "ytick.labelsize": SMALL_SIZE,
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def styled() -> Iterator[None]:
    """Apply the style inside a block or a decorated function, and put Matplotlib's settings back afterwards."""
    with matplotlib.style.context(_SETTINGS, after_reset=True), warnings.catch_warnings():
        # Where the machine has no font for a script, the figure itself shows as much.
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        yield


class _NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has been used."""
        return figure_bytes(self)


def new_figure(size: tuple[float, float] = SLIDE, layout: Literal["constrained"] | None = "constrained") -> Figure:
    """An empty figure that pyplot does not know of. The size is in inches."""
    figure = _NotebookFigure(figsize=size, dpi=DPI, layout=layout)
    FigureCanvasAgg(figure)
    return figure


@styled()
def figure_bytes(figure: Figure, format: str = "png") -> bytes:
    """The figure as a PNG, SVG or PDF file, the same on every run."""
    if format == "png":  # Matplotlib would take longer to compress the PNG than to draw it
        canvas = FigureCanvasAgg(figure) if not isinstance(figure.canvas, FigureCanvasAgg) else figure.canvas
        canvas.draw()
        exif = Exif()
        exif.set_resolution(Resolution(figure.dpi, figure.dpi, per_inch=True))
        picture = Picture(np.asarray(canvas.buffer_rgba()), Metadata(exif=exif.to_bytes()))
        return image_bytes(picture, "png", quick=True)
    file = io.BytesIO()
    figure.savefig(file, format=format, metadata=_UNDATED.get(format))
    return file.getvalue()


def size_label(count: int) -> str:
    """A file's length for a caption, such as 120 B or 9.5 kB."""
    for unit, name in ((10**9, "GB"), (10**6, "MB"), (1000, "kB")):
        if count >= 0.99995 * unit:  # which rounds to 1.0
            return f"{count / unit:.1f} {name}"
    return f"{count} B"


def plain(*texts: Text) -> None:
    """Show these titles, labels or legend entries as typed: no maths between $ signs, and a font for each script."""
    for text in texts:
        text.set_text(printable(text.get_text()))
        text.set_parse_math(False)
        text.set_fontfamily(_families(text.get_text()))


def printable(text: str) -> str:
    """The text with a mark in place of control characters and undecodable bytes, which no font or SVG can hold."""
    unprintable = ("Cc", "Cs")
    return "".join("\ufffd" if unicodedata.category(c) in unprintable and c != "\n" else c for c in text)


def _families(text: str) -> list[str]:
    return list(dict.fromkeys([_FONT, *map(_family_with, text.replace("\n", ""))]))


@cache
def _family_with(character: str) -> str:
    if font_manager.get_font(font_manager.findfont(_FONT)).get_char_index(ord(character)):
        return _FONT
    for path in _system_fonts():
        try:
            font = FT2Font(path)
            if font.get_char_index(ord(character)):
                if all(known.fname != path for known in font_manager.fontManager.ttflist):
                    font_manager.fontManager.addfont(path)  # installed since Matplotlib made its list
                return font.family_name
        except (OSError, RuntimeError):  # a damaged or bitmap-only font
            continue
    return _FONT


@cache
def _system_fonts() -> list[str]:
    """The machine's font files, sans-serif ones first. "Last Resort" claims every character but draws boxes."""
    paths = [path for path in font_manager.findSystemFonts() if "lastresort" not in path.lower()]
    return sorted(paths, key=lambda path: ("sans" not in path.lower(), path))
