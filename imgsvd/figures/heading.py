"""A figure's title and the line under it, and text that has to fit a width."""

from matplotlib.figure import Figure
from matplotlib.text import Text

from imgsvd.figures.style import MUTED, SMALL_SIZE, TITLE_SIZE, plain

MARGIN = 0.25  # inches
HEIGHT = 1.0  # inches that the heading takes from the top


def add_heading(figure: Figure, title: str, subtitle: str) -> None:
    """Write both lines at the top left, as typed. A title that is too long loses its middle."""
    width, height = figure.get_size_inches()
    room = width - 2 * MARGIN
    first = figure.text(MARGIN / width, 1 - 0.47 / height, title.replace("\n", " "), size=TITLE_SIZE, weight="bold")
    second = figure.text(MARGIN / width, 1 - 0.78 / height, subtitle, size=SMALL_SIZE, color=MUTED)
    plain(first, second)
    whole = first.get_text()
    end = len(whole) // 2
    while _width(figure, first) > room and end > 1:
        end = min(end - 1, int(end * room / _width(figure, first)))
        first.set_text(f"{whole[:end]}…{whole[len(whole) - end :]}")
    shrink_to_fit(figure, [second], room)


def shrink_to_fit(figure: Figure, texts: list[Text], room: float) -> None:
    """Make all the texts smaller alike, if the widest of them needs more than `room` inches."""
    widest = max(_width(figure, text) for text in texts)
    if widest > room:
        for text in texts:
            text.set_fontsize(float(text.get_fontsize()) * room / widest)


def _width(figure: Figure, text: Text) -> float:
    return text.get_window_extent().width / figure.dpi
