"""A figure's heading."""

import matplotlib

from imgsvd.figures.heading import MARGIN, headed_figure
from imgsvd.figures.style import size_label, styled


@styled()
def test_a_long_subtitle_stays_inside_the_margin():
    sentence = "Each image is the mean plus a weighted sum of these. " * 3
    for length in range(80, 150, 5):
        figure = headed_figure(8, 1, "Title", sentence[:length])
        assert figure.texts[1].get_window_extent().x1 / figure.dpi <= 8 - MARGIN + 0.01


def test_size_label_ignores_matplotlibs_settings_which_another_thread_may_be_changing():
    with matplotlib.rc_context({"axes.formatter.use_mathtext": True}):
        labels = [size_label(count) for count in (999, 1000, 999_949, 999_951, 12 * 10**9)]
    assert labels == ["999 B", "1.0 kB", "999.9 kB", "1.0 MB", "12.0 GB"]
