from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from matplotlib.text import Annotation, Text

import imgsvd
from imgsvd.figures.style import figure_bytes
from imgsvd.pca_report.component_figures import correlation_map, scree
from imgsvd.pca_report.scatter import Points, biplot, cloud

RANDOM = np.random.default_rng(0)
TABLE = RANDOM.normal(size=(12, 2)) @ [[2, 1], [0, 1]] + 5
BARE = Points(None, {}, [], None)


def lines(figure, count):
    return [line.get_xydata() for line in figure.axes[0].lines if len(line.get_xydata()) == count]


def test_the_ellipses_lie_one_two_and_three_deviations_from_the_mean():
    rings = lines(cloud(imgsvd.pca(TABLE), "t", ["a", "b"], BARE), 200)
    assert len(rings) == 3
    for sigmas, ring in enumerate(rings, 1):
        away = ring - TABLE.mean(axis=0)
        np.testing.assert_allclose(np.sum(away @ np.linalg.inv(np.cov(TABLE.T)) * away, axis=1), sigmas**2)


def test_the_scree_plot_shows_each_share_and_the_threshold():
    fit = imgsvd.pca(RANDOM.normal(size=(30, 5)))
    axes = scree(fit, "t").axes[0]
    np.testing.assert_allclose([bar.get_height() for bar in axes.patches], fit.explained)
    assert any(list(line.get_ydata()) == [0.85, 0.85] for line in axes.lines)


def test_users_text_is_shown_as_typed():
    names = ["$\\oops$", "_рост"]
    points = Points([f"$row_{{{row}$" for row in range(12)], {names[1]: np.arange(6), "$^$": np.arange(6, 12)}, [3], 2)
    fit = imgsvd.pca(TABLE)
    for figure in biplot(fit, "$_$", names, points), cloud(fit, "$_$", names, points), correlation_map(fit, "", names):
        assert figure_bytes(figure).startswith(b"\x89PNG")  # any of these would fail to parse as mathematics
        assert set(names) <= {text.get_text() for text in figure.findobj(Text)}


def test_the_labels_of_nearly_equal_arrows_do_not_overlap():
    table = RANDOM.normal(size=(60, 1)) + 0.05 * RANDOM.normal(size=(60, 6))
    figure = biplot(imgsvd.pca(table), "t", [f"variable {number}" for number in range(6)], BARE)
    boxes = [note.get_window_extent() for note in figure.findobj(Annotation) if note.get_text()]
    assert len(boxes) == 6
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


@pytest.mark.parametrize("table", [[[0, 0], [1, 1]], [[1, 5], [2, 5], [4, 5]], np.arange(12_000).reshape(-1, 2) ** 0.5])
def test_a_line_a_constant_column_and_a_crowd_can_be_drawn(table):
    fit = imgsvd.pca(table)
    points = Points(None, {"alone": np.array([0]), "rest": np.arange(1, len(table))}, [1], 1)
    for figure in biplot(fit, "t", "ab", points), cloud(fit, "t", "ab", points):
        assert np.isfinite(figure.axes[0].viewLim.bounds).all()
        assert max(len(dots.get_offsets()) for dots in figure.axes[0].collections) <= 5000


def owners(figure):
    """For each arrow’s label, the arrow that a reader would take it for: by its leader line, or else by nearness."""
    axes = figure.axes[0]
    notes = [note for note in figure.findobj(Annotation) if note.get_text() and note.get_weight() == "bold"]
    tips = axes.transData.transform([note.xy for note in notes])
    leaders = [axes.transData.transform(line.get_xydata()) for line in axes.lines if line.get_linewidth() < 1]

    def distance(note, point):
        box = note.get_window_extent()
        return np.linalg.norm(point - point.clip(box.min, box.max))

    found = {}
    for note in notes:
        starts = [start for start, end in leaders if distance(note, end) < 4]
        assert len(starts) <= 1
        away = np.array([distance(note, tip) for tip in tips])
        # Without a line it must be twice as near to its own tip, and with one it must not stand right beside another.
        owner = np.linalg.norm(tips - starts[0], axis=1).argmin() if starts else away.argmin()
        assert np.delete(away, owner).min() > min(2 * away[owner] - 4, 38)
        found[note.get_text()] = notes[owner].get_text()
    return found


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(("file", "columns"), [("iris.csv", range(4)), ("students.csv", range(6))])
def test_each_label_belongs_to_its_own_arrow(file, columns, standardize):
    table = np.loadtxt(Path(__file__).parents[2] / "sample_tables" / file, delimiter=",", skiprows=1, usecols=columns)
    names = [f"variable {number}" for number in columns]
    figure = biplot(imgsvd.pca(table, standardize=standardize), "t", names, BARE)
    assert owners(figure) == {name: name for name in names}


def test_a_few_dozen_named_rows_show_their_names_at_their_scores():
    table, names = np.random.default_rng(1).normal(size=(50, 4)), [f"Province {row}" for row in range(50)]
    fit = imgsvd.pca(table)
    texts = [
        text for text in biplot(fit, "t", "abcd", Points(names, {}, [], None)).findobj(Annotation) if text.get_text()
    ]
    u, s, _ = np.linalg.svd(table - table.mean(axis=0), full_matrices=False)
    places = {text.get_text(): text.xy for text in texts}
    np.testing.assert_allclose(np.abs([places[name] for name in names]), np.abs(u * s)[:, :2])
    assert not any(one.overlaps(other) for one, other in combinations([text.get_window_extent() for text in texts], 2))
    assert len([text for text in biplot(fit, "t", "abcd", BARE).findobj(Annotation) if text.get_text()]) == 4


def test_small_shares_stay_legible_beside_a_dominant_one():
    directions = np.linalg.qr(np.column_stack([np.ones(9), RANDOM.normal(size=(9, 4))])).Q[:, 1:]
    figure = scree(imgsvd.pca(directions * np.sqrt([99.97, 0.02, 0.007, 0.003])), "t")
    logarithmic = figure.axes[1]
    assert logarithmic.get_yscale() == "log"
    assert logarithmic.get_ylim()[0] < 0.003 / 100 / 2
    assert [note.get_text() for note in logarithmic.texts] == ["99.970%", "0.020%", "0.0070%", "0.0030%"]
