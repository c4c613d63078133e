"""A figure's title and the line under it, and text that has to fit a width."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from imgsvd.figures.style import DPI, MUTED, SMALL_SIZE, TITLE_SIZE, new_figure, plain

MARGIN = 0.25  # inches
HEIGHT = 1.0  # inches that the heading takes from the top
_BARE_TOP = 0.12
_MOST_SHRINKS = 6


def headed_figure(width: float, height: float, title: str | None, subtitle: str, dpi: int = DPI) -> Figure:
    """A figure that has this many inches for its content, under the heading. With no title it has no heading."""
    size = [round(inches * dpi) / dpi for inches in (width, height + (_BARE_TOP if title is None else HEIGHT))]
    figure = new_figure((size[0], size[1]), layout=None)
    figure.set_dpi(dpi)
    if title is not None:
        add_heading(figure, title, subtitle)
    return figure


def add_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes at a place given in inches. A layout engine would have to draw the figure twice."""
    across, down = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / down, width / across, height / down))


def add_heading(figure: Figure, title: str, subtitle: str) -> None:
    """Write both lines at the top left, as typed. A title that is too long loses its middle."""
    width, height = figure.get_size_inches()
    room = width - 2 * MARGIN
    first = figure.text(MARGIN / width, 1 - 0.47 / height, title.replace("\n", " "), size=TITLE_SIZE, weight="bold")
    second = figure.text(MARGIN / width, 1 - 0.78 / height, subtitle, size=SMALL_SIZE, color=MUTED)
    plain(first, second)
    shorten_to_fit(figure, first, room)
    shrink_to_fit(figure, [second], room)


def shorten_to_fit(figure: Figure, text: Text, room: float) -> None:
    """Take out the middle of a text that needs more than `room` inches."""
    whole = text.get_text()
    end = len(whole) // 2
    while _width(figure, text) > room and end > 1:
        end = min(end - 1, int(end * room / _width(figure, text)))
        text.set_text(f"{whole[:end]}…{whole[len(whole) - end :]}")


def shrink_to_fit(figure: Figure, texts: list[Text], room: float) -> None:
    """Make all the texts smaller alike, if the widest of them needs more than `room` inches."""
    # Letters are fitted to whole pixels, so the width is not quite in proportion to the size: one step may fall short.
    for _ in range(_MOST_SHRINKS):
        widest = max(_width(figure, text) for text in texts)
        if widest <= room:
            return
        for text in texts:
            text.set_fontsize(float(text.get_fontsize()) * min(room / widest, 0.98))


def _width(figure: Figure, text: Text) -> float:
    return text.get_window_extent().width / figure.dpi
