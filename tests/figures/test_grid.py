"""The grid's layout, and users' text in figures."""

from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib import font_manager

from imgsvd.figures.grid import Tile, draw_grid, plan_grid
from imgsvd.figures.style import SLIDE, figure_bytes


def grid(count=2, width=30, height=20, title="Title"):
    tiles = [Tile(np.zeros((height, width), np.uint8), "k = 1000", "123.4 kB · 34.5 dB")] * count
    return draw_grid(tiles, plan_grid(count, width, height), title, "Subtitle")


@pytest.mark.parametrize("count", [2, 5, 21])
@pytest.mark.parametrize(("width", "height"), [(60, 40), (10, 80), (80, 10), (500, 1), (1, 500)])
def test_everything_fits_on_a_slide_and_nothing_overlaps(count, width, height):
    figure = grid(count, width, height, title="a very long name " * 12)
    assert (figure.get_size_inches() <= np.add(SLIDE, 0.02)).all()
    boxes = [part.get_window_extent() for part in (*figure.axes, *figure.texts)]
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    if min(width, height) > 1:
        assert boxes[0].width / boxes[0].height == pytest.approx(width / height, rel=0.02)


def test_tall_pictures_stand_in_a_row_and_wide_ones_lie_in_a_column():
    assert plan_grid(5, 100, 800).rows == plan_grid(5, 3000, 100).columns == 1


def test_name_is_shown_as_typed():
    name = r"$\nothing^$ <b>[red]"  # as mathematics, it would fail to draw
    figure = grid(title=name)
    assert figure.texts[0].get_text() == name
    assert figure_bytes(figure).startswith(b"\x89PNG")


def test_control_characters_and_undecodable_bytes_leave_a_valid_figure():
    assert ElementTree.fromstring(figure_bytes(grid(title="a\x1b\udcff"), "svg")).tag.endswith("svg")


def test_chinese_is_drawn_with_real_glyphs():
    if not any("CJK" in path for path in font_manager.findSystemFonts()):
        pytest.skip("no Chinese font is installed")
    assert figure_bytes(grid(title="照片")) != figure_bytes(grid(title="片照"))  # boxes would be alike


def test_callers_style_neither_changes_the_figure_nor_is_changed():
    expected = figure_bytes(grid())
    with matplotlib.rc_context({"font.family": "serif", "savefig.facecolor": "black", "image.origin": "lower"}):
        before = dict.copy(matplotlib.rcParams)
        assert figure_bytes(grid()) == expected
        assert dict.copy(matplotlib.rcParams) == before
