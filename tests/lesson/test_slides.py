import csv
import io
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_rgba
from mpl_toolkits.mplot3d.proj3d import proj_transform
from PIL import Image

from imgsvd.figures.style import BLUE, RED, styled
from imgsvd.lesson import slides
from imgsvd.lesson.cloud import cloud_of
from imgsvd.lesson.content import make_lesson
from imgsvd.lesson.ranks import all_factors
from imgsvd.lesson.slides import applications, theory
from imgsvd.model.picture import Picture


@pytest.fixture(scope="module")
def files(lesson):
    return slides.slide_files(lesson)


@pytest.fixture(autouse=True)
def in_style():
    with styled():
        yield


def table(files, stem):
    return list(csv.DictReader(io.StringIO(files[f"{stem}.csv"].decode("utf-8-sig"))))


def test_every_part_comes_in_every_format(files):
    assert list(files) == slides.slide_names()
    assert {name[0] for name in files} == set("12345678")
    for stem in {name.split(".")[0] for name in files}:
        assert Image.open(io.BytesIO(files[f"{stem}.png"])).size == (1920, 1080)
        assert ElementTree.fromstring(files[f"{stem}.svg"]).tag.endswith("svg")
        assert files[f"{stem}.pdf"].startswith(b"%PDF")
        assert table(files, stem)


def test_the_tables_hold_numpys_numbers(files, photo):
    u, s, vt = np.linalg.svd(photo[..., 1].astype(float))
    np.testing.assert_allclose([float(row["sigma_green"]) for row in table(files, "3-spectrum")], s)

    kept = [
        np.reshape([float(row["value"]) for row in table(files, "1-factors") if row["matrix"] == name], shape)
        for name, shape in (("U", (200, 20)), ("Sigma", (20, 20)), ("Vt", (20, 300)))
    ]
    np.testing.assert_allclose(kept[0] @ kept[1] @ kept[2], u[:, :20] * s[:20] @ vt[:20], atol=1e-6)

    second = [row for row in table(files, "2-layers") if row["layer"] == "2"]
    column, row = ([float(row["value"]) for row in second if row["vector"] == name] for name in "uv")
    np.testing.assert_allclose(np.outer(column, row), np.outer(u[:, 1], vt[1]), atol=1e-12)

    strip = [float(row["value"]) for row in table(files, "6-rows-and-columns") if row["matrix"] == "UtA"]
    np.testing.assert_allclose(np.abs(strip).reshape(40, 300), abs(u[:, :40].T @ photo[..., 1]), atol=1e-6)


def test_the_ellipse_is_the_circle_times_numpys_factors(files):
    rows, matrix = table(files, "1-ellipse"), np.array([[1, 0], [1, 1]])
    circle, turned, stretched, ellipse = np.reshape([(float(row["x"]), float(row["y"])) for row in rows], (4, -1, 2))
    _, s, vt = np.linalg.svd(matrix)
    np.testing.assert_allclose(np.hypot(*circle.T), 1)
    np.testing.assert_allclose(abs(turned), abs(circle @ vt.T), atol=1e-12)
    np.testing.assert_allclose(stretched, turned * s, atol=1e-12)
    np.testing.assert_allclose(ellipse, circle @ matrix.T, atol=1e-12)
    figure = theory.ellipse(None).figure
    assert "A = [1  0; 1  1]" in figure.get_supxlabel()
    assert all(axes.bbox.width == pytest.approx(axes.bbox.height) for axes in figure.axes)  # so a circle is round


def test_every_layer_can_be_read_off_the_one_key(lesson, photo):
    figure = theory.layers(lesson).figure
    (whole,) = (axes for axes in figure.axes if axes.get_xlabel() == "the picture, $A$")
    np.testing.assert_allclose(whole.images[0].get_array(), photo[..., 1], atol=1e-6)
    (key,) = figure.axes[4].child_axes
    (top, adds), _, (bottom, takes) = (label.get_text().partition("\n")[::2] for label in key.get_yticklabels())
    assert (adds, takes, bottom[1:]) == ("adds light", "takes light away", top[1:])
    bar = key.images[0].get_array()[::-1, 0]
    assert key.images[0].to_rgba(bar[[0, -1]]) == pytest.approx(np.array([to_rgba(BLUE), to_rgba(RED)]))
    u, s, vt = np.linalg.svd(photo[..., 1].astype(float))
    for i, axes in enumerate(figure.axes[:4]):
        read = np.interp(axes.images[0].get_array(), bar, np.linspace(-int(top), int(top), len(bar)))
        np.testing.assert_allclose(read, s[i] * np.outer(u[:, i], vt[i]), atol=1)


@pytest.mark.parametrize("slide", [theory.factors, applications.principal_axes])
def test_a_tall_picture_gets_over_a_third_of_the_slides_height(lesson, photo, slide):
    tall = photo[:, :120]
    figure = slide(replace(lesson, channels=[all_factors(tall[..., 1])], cloud=cloud_of(Picture(tall)))).figure
    figure.draw_without_rendering()
    heights = [axes.bbox.height for axes in figure.axes if axes.images and axes.images[0].cmap.name == "gray"]
    assert len(heights) > 1 and min(heights) > figure.bbox.height / 3


def test_the_square_at_45_degrees_has_the_paired_rows_that_its_slide_tells_of(lesson):
    square = lesson.gallery.turned[45]
    assert np.array_equal(square, square[::-1])
    assert 2 * np.linalg.matrix_rank(square) == np.count_nonzero(square.any(axis=1))
    assert "equal pairs" in theory.turning_square(lesson).figure.get_supxlabel()


def test_a_gray_pictures_dots_are_gray(photo):
    cloud = cloud_of(Picture(photo[..., 1]))
    assert (cloud.colours == cloud.points[:, 1:2]).all()


def test_a_cloud_that_lies_along_its_axis_is_not_hidden_by_it(lesson):
    ramp = np.tile(np.arange(40, 216, dtype=np.uint8)[:, None], (9, 1, 3))
    figure = applications.principal_axes(replace(lesson, cloud=cloud_of(Picture(ramp)))).figure
    figure.canvas.draw()
    space = figure.axes[0]
    x, y = space.transData.transform(proj_transform(128, 128, 128, space.get_proj())[:2]).astype(int)
    around = np.asarray(figure.canvas.buffer_rgba())[::-1][y - 9 : y + 10, x - 9 : x + 10, :3].astype(int)
    assert np.mean((abs(around - 128) < 12).all(axis=2)) > 0.3  # the dots' own gray


@pytest.mark.parametrize("pixels", [np.zeros((9, 12, 3), np.uint8), np.arange(40, dtype=np.uint8)[None]])
def test_a_black_or_thin_picture_is_drawn_without_complaint(pixels, monkeypatch):
    monkeypatch.setattr(slides, "_FORMATS", ("png",))
    monkeypatch.setattr("imgsvd.figures.style.DPI", 30)
    files = slides.slide_files(make_lesson(Picture(pixels), "odd"))
    assert not any(b"nan" in content for name, content in files.items() if name.endswith(".csv"))


@pytest.mark.parametrize(("ground", "sides"), [(0, 120), (255, 120), (0, 400)])
def test_a_cut_outs_axes_and_their_labels_stay_in_the_panel(lesson, photo, ground, sides):
    cloud = cloud_of(Picture(np.pad(photo, ((20, 20), (sides, sides), (0, 0)), constant_values=ground)))
    assert (abs(cloud.mean - 127.5) + 2 * cloud.deviations[0] * abs(cloud.axes[0])).max() > 150  # 2σ leaves the cube
    assert max(abs(line.ends - 127.5).max() for line in cloud.lines) < 127.501
    assert all((line.label - line.ends[1]) @ axis > 0 for line, axis in zip(cloud.lines, cloud.axes, strict=True))
    figure = applications.principal_axes(replace(lesson, cloud=cloud)).figure
    figure.draw_without_rendering()
    space = figure.axes[0]
    places = [proj_transform(*text.get_position_3d(), space.get_proj())[:2] for text in space.texts]
    assert space.bbox.padded(-25).count_contains(space.transData.transform(places)) == 3
    assert all(figure.bbox.count_contains(axes.texts[0].get_window_extent().corners()) == 4 for axes in figure.axes[1:])
