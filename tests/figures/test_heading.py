"""A figure's heading."""

from imgsvd.figures.heading import MARGIN, headed_figure
from imgsvd.figures.style import styled


@styled()
def test_a_long_subtitle_stays_inside_the_margin():
    sentence = "Each image is the mean plus a weighted sum of these. " * 3
    for length in range(80, 150, 5):
        figure = headed_figure(8, 1, "Title", sentence[:length])
        assert figure.texts[1].get_window_extent().x1 / figure.dpi <= 8 - MARGIN + 0.01
