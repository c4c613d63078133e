import io

import numpy as np
import pytest
import tifffile
from PIL import Image
from sklearn.decomposition import PCA

from imgsvd import encode_stack
from imgsvd.errors import Error
from imgsvd.figures.components import MOST_COMPONENTS, component_pixels
from imgsvd.pca_report import image_sets
from imgsvd.pca_report.image_figures import eigenimages, error_plot, rebuilding, score_plot
from imgsvd.pca_report.image_sets import read_images
from imgsvd.pca_report.images import analyse_images
from imgsvd.pca_report.results import Settings

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 5, 8, 3), np.uint8)


@pytest.fixture
def folder(tmp_path):
    for index, pixels in enumerate(PIXELS):
        Image.fromarray(pixels).save(tmp_path / f"{index}.png")
    (tmp_path / "README.txt").write_text("not an image")
    return tmp_path


def analyse(folder, keep=0.85, rebuild=(), **options):
    return analyse_images(read_images(folder, **options), Settings(keep=keep), rebuild)


def test_each_image_is_a_row_and_is_rebuilt_as_scikit_learn_would(folder):
    analysis, rows = analyse(folder, keep=2), PIXELS.reshape(6, -1).astype(float)
    theirs = PCA(2, svd_solver="full").fit(rows)
    np.testing.assert_allclose(analysis.fit.eigenvalues[:2], theirs.explained_variance_)
    expected = theirs.inverse_transform(theirs.transform(rows)).round().clip(0, 255)
    assert np.array_equal(analysis.rebuilt(analysis.fit.scores[3, :2]).ravel(), expected[3])
    assert np.array_equal(analysis.rebuilt(analysis.fit.scores[3, :5]), PIXELS[3])


def test_colour_is_kept_unless_gray_is_asked_for(folder):
    assert np.array_equal(analyse(folder, gray=True).images.pixels[2], Image.fromarray(PIXELS[2]).convert("L"))


def test_gray_deep_and_transparent_images_join_the_others_on_one_scale(folder):
    Image.fromarray(np.full((5, 8), 1000, np.uint16)).save(folder / "6.png")
    Image.new("RGBA", (8, 5), (9, 9, 9, 0)).save(folder / "7.png")
    analysis = analyse(folder)
    assert np.array_equal(analysis.images.pixels[0], PIXELS[0].astype(int) * 257)
    assert (analysis.images.pixels[6] == 1000).all()
    assert (analysis.images.pixels[7] == 65535).all()
    assert "laid over white" in analysis.notices[0]


def test_an_image_of_another_size_or_a_broken_one_is_named(folder):
    Image.new("RGB", (5, 8)).save(folder / "turned.png")
    with pytest.raises(Error, match=r"turned\.png is 5×8, but .*0\.png is 8×5"):
        analyse(folder)
    (folder / "turned.png").write_text("broken")
    with pytest.raises(Error, match=r"turned\.png"):
        analyse(folder)


def test_a_set_past_the_limit_is_refused_at_its_first_image(folder, monkeypatch):
    monkeypatch.setattr(image_sets, "MAX_VALUES", 6 * 5 * 8)
    read = []
    with pytest.raises(Error, match=r"over the limit.*--gray"):
        analyse(folder, on_read=lambda done, total: read.append(done))
    assert not read


def test_images_to_rebuild_are_chosen_by_name(folder):
    chosen = analyse(folder, rebuild=["4.png", "1", str(folder / "2.png")]).chosen
    assert [one.row for one in chosen] == [4, 1, 2]
    with pytest.raises(Error, match="no image 'nine'"):
        analyse(folder, rebuild=["nine"])


def test_images_go_in_natural_order(folder):
    Image.fromarray(PIXELS[0]).save(folder / "10.png")
    assert analyse(folder).images.names == [f"{number}.png" for number in (0, 1, 2, 3, 4, 5, 10)]


def test_an_image_from_outside_is_projected_as_scikit_learn_would(folder, tmp_path_factory):
    stranger, path = np.random.default_rng(1).integers(0, 256, (5, 8, 3), np.uint8), tmp_path_factory.mktemp("new")
    Image.fromarray(stranger).save(path / "1.png")
    analysis = analyse(folder, keep=3, rebuild=["1.png", str(path / "1.png")])
    theirs = PCA(3, svd_solver="full").fit(PIXELS.reshape(6, -1).astype(float))
    expected = theirs.inverse_transform(theirs.transform(stranger.reshape(1, -1))).round().clip(0, 255)
    assert np.array_equal(np.ravel(Image.open(io.BytesIO(analysis.files()["rebuilt/1-2.png"]()))), expected[0])
    assert [record["in_set"] for record in analysis.summary()["rebuilt"]] == [True, False]
    assert path / "1.png" in analysis.inputs


def test_an_image_from_outside_takes_the_sets_channels_and_depth_but_must_have_its_size(folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("new") / "new.png"
    Image.fromarray(np.full((5, 8), 257 * 9, np.uint16)).save(path)
    assert np.array_equal(analyse(folder, rebuild=[str(path)]).chosen[0].pixels, np.full((5, 8, 3), 9))
    Image.new("RGB", (8, 5), "red").save(path)
    assert np.array_equal(analyse(folder, gray=True, rebuild=[str(path)]).chosen[0].pixels, np.full((5, 8), 76))
    Image.new("RGB", (5, 8)).save(path)
    with pytest.raises(Error, match=r"new\.png: it is 5×8, but the images of the set are 8×5"):
        analyse(folder, rebuild=[str(path)])


def test_a_stack_file_gives_what_its_frames_in_a_folder_give(folder, tmp_path_factory):
    place = tmp_path_factory.mktemp("stacks")
    np.save(place / "a.npy", PIXELS)
    tifffile.imwrite(place / "a.tif", PIXELS, photometric="rgb")
    (place / "a.isvd").write_bytes(encode_stack(PIXELS, lossless=True))
    for path in place.iterdir():
        for gray in (False, True):
            assert np.array_equal(read_images(path, gray).pixels, analyse(folder, gray=gray).images.pixels)


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_signed_and_float_frames_keep_their_values(tmp_path, dtype):
    frames = (PIXELS[..., 0] * 3.0 - 400).astype(dtype)
    np.save(tmp_path / "a.npy", frames[:5])
    np.save(tmp_path / "new.npy", frames[5])
    analysis = analyse_images(read_images(tmp_path / "a.npy"), Settings(keep=4), ["2", str(tmp_path / "new.npy")])
    files = {name: make() for name, make in analysis.files().items() if name.endswith(".tif")}
    assert list(files) == ["mean.tif", "rebuilt/2.tif", "rebuilt/new.npy.tif"]
    np.testing.assert_allclose(tifffile.imread(io.BytesIO(files["rebuilt/2.tif"])).squeeze(), frames[1], atol=1e-4)


def test_each_eigenimage_is_a_file_with_zero_at_mid_gray(folder):
    analysis = analyse(folder)
    files = {name: make for name, make in analysis.files().items() if name.startswith("eigenimages/")}
    assert list(files) == [f"eigenimages/PC{number}.png" for number in range(1, 6)]
    theirs = PCA(svd_solver="full").fit(PIXELS.reshape(6, -1).astype(float)).components_[2]
    shown = np.ravel(Image.open(io.BytesIO(files["eigenimages/PC3.png"]()))) - 127.5
    np.testing.assert_allclose(shown / np.linalg.norm(shown), theirs, atol=0.01)


def test_the_score_plot_gives_each_subfolder_a_colour(folder):
    for index, person in enumerate(["anna", "anna", "ben", "ben", "ben"]):
        (folder / person).mkdir(exist_ok=True)
        (folder / f"{index}.png").rename(folder / person / f"{index}.png")
    analysis = analyse(folder)
    axes = score_plot(analysis).axes[0]
    assert [text.get_text() for text in axes.get_legend().get_texts()][1:] == ["anna", "ben"]
    assert len({tuple(dots.get_facecolor()[0]) for dots in axes.collections[:3]}) == 3
    np.testing.assert_allclose(axes.collections[2].get_offsets(), analysis.fit.scores[3:, :2])


def test_rebuilt_images_share_one_contrast(tmp_path):
    frames = PIXELS[:2, ..., 0] + np.uint16([1000, 3000])[:, None, None]
    np.save(tmp_path / "a.npy", frames)
    figure = rebuilding(analyse_images(read_images(tmp_path / "a.npy"), Settings()))
    first_mean, _, dark, second_mean, _, light = (axes.images[0].get_array() for axes in figure.axes)
    assert np.array_equal(first_mean, second_mean)
    assert dark.max() < first_mean.min() < first_mean.max() < light.min()


def test_pixels_that_are_not_square_show_true(tmp_path):
    for index, pixels in enumerate(PIXELS):
        Image.fromarray(pixels).save(tmp_path / f"{index}.tif", dpi=(200, 100))
    analysis = analyse(tmp_path)
    assert {axes.get_aspect() for axes in rebuilding(analysis).axes} == {2}
    assert Image.open(io.BytesIO(analysis.files()["mean.png"]())).info["dpi"] == pytest.approx((200, 100), abs=0.1)
    assert eigenimages(analysis).axes[1].images[0].get_array().shape[:2] == (5, 4)
    tifffile.imwrite(tmp_path / "stack.tif", PIXELS, photometric="rgb", resolution=(200, 100))
    assert read_images(tmp_path / "stack.tif").pixel_aspect == 0.5


def test_the_eigenimages_are_the_mean_and_then_the_first_components(tmp_path):
    mean = np.linspace(300, 700, 96).reshape(8, 12)
    np.save(tmp_path / "a.npy", np.random.default_rng(0).normal(mean, size=(30, 8, 12)))
    analysis = analyse_images(read_images(tmp_path / "a.npy"), Settings())
    shown = [axes.images[0].get_array() for axes in eigenimages(analysis).axes]
    assert (len(shown), shown[0].min(), shown[0].max()) == (MOST_COMPONENTS + 1, 0, 255)
    np.testing.assert_array_equal(shown[1], component_pixels(analysis.fit.components[0].reshape(8, 12)))


def test_gray_images_of_one_pixel_have_one_component_and_all_their_files(tmp_path):
    for level in 10, 20, 60:
        Image.new("L", (1, 1), level).save(tmp_path / f"{level}.png")
    analysis = analyse(tmp_path, rebuild=["20"])
    assert analysis.fit.eigenvalues == pytest.approx([np.var([10, 20, 60], ddof=1)])
    assert all(make() for make in analysis.files().values())
    assert score_plot(analysis).axes[0].get_ylabel() == "PC2 (0.0%)"


def test_the_eigenimage_of_overall_brightness_does_not_look_blank(tmp_path):
    scene = np.linspace(1000, 1100, 40).reshape(5, 8)
    np.save(tmp_path / "lit.npy", np.uint16([light * scene for light in (1, 2, 5)]))
    analysis = analyse_images(read_images(tmp_path / "lit.npy"), Settings())
    figure = eigenimages(analysis)
    assert np.ptp(figure.axes[1].images[0].get_array()) > 240
    assert any("except in PC1" in text.get_text() for text in figure.texts)


@pytest.mark.parametrize("standardize", [False, True])
def test_the_error_of_held_out_images_is_numpys_at_every_count(folder, tmp_path_factory, standardize):
    others, place = np.random.default_rng(1).integers(0, 256, (9, 5, 8, 3), np.uint8), tmp_path_factory.mktemp("new")
    for index, pixels in enumerate(others):
        (place / f"{index % 2}").mkdir(exist_ok=True)
        Image.fromarray(pixels).save(place / f"{index % 2}" / f"{index}.png")
    analysis = analyse_images(read_images(folder), Settings(standardize), [str(place)])

    rows = PIXELS.reshape(6, -1)
    mean, scale = rows.mean(axis=0), rows.std(axis=0) if standardize else 1
    vt = np.linalg.svd((rows - mean) / scale, full_matrices=False).Vh

    def error(images, k):
        centred = (images.reshape(len(images), -1) - mean) / scale
        return np.mean(((centred - centred @ vt[:k].T @ vt[:k]) * scale) ** 2)

    expected = np.array([[k, error(others, k), error(PIXELS, k)] for k in range(6)])
    files = analysis.files()
    header, *lines = files["rebuild.csv"]().decode().split()
    assert header == "components,mse,mse_of_set"
    np.testing.assert_allclose(np.loadtxt(lines, delimiter=","), expected, atol=1e-9)
    held_out, own = error_plot(analysis).axes[0].lines[:2]
    np.testing.assert_allclose(held_out.get_xydata(), expected[:, [0, 1]])
    np.testing.assert_allclose(own.get_xydata(), expected[:, [0, 2]], atol=1e-9)
    assert held_out.get_label() == "the 9 held-out images"
    assert {"rebuild.png", "rebuilt/0/8.png", "rebuilt/1/7.png"} < set(files)


def test_a_folder_to_rebuild_may_be_part_of_the_set(folder):
    (folder / "some").mkdir()
    (folder / "5.png").rename(folder / "some" / "5.png")
    assert [(one.name, one.row) for one in analyse(folder, rebuild=[str(folder / "some")]).chosen] == [
        ("some/5.png", 5)
    ]


def test_black_and_white_images_saved_as_rgb_are_gray(tmp_path, tmp_path_factory):
    grays, stack = PIXELS[..., 0], tmp_path_factory.mktemp("stack") / "a.npy"
    np.save(stack, np.stack([grays] * 3, axis=3))
    for index, pixels in enumerate(grays):
        Image.fromarray(pixels).convert("RGB").save(tmp_path / f"{index}.png")
    for source in tmp_path, stack:
        images = read_images(source)
        assert np.array_equal(images.pixels, grays)
        assert "all gray" in images.notices[0]
    Image.fromarray(PIXELS[0]).save(tmp_path / "6.png")
    assert read_images(tmp_path).pixels.shape == (7, 5, 8, 3)


def test_a_plain_background_is_no_hole(tmp_path):
    drawings = np.where(PIXELS[..., 0] < 60, PIXELS[..., 0], 255).astype(np.uint8)
    for index, pixels in enumerate(drawings):
        Image.fromarray(pixels).save(tmp_path / f"{index}.png")
    assert np.array_equal(read_images(tmp_path).pixels, drawings)


def test_odd_tiffs_join_a_set_as_the_pictures_that_they_show(folder):
    indexed = Image.fromarray(PIXELS[0]).quantize(9)
    indexed.save(folder / "6.tif")
    tifffile.imwrite(folder / "7.tif", PIXELS[1:3], photometric="rgb")
    tifffile.imwrite(folder / "8.tif", np.float32(PIXELS[3] / 255), photometric="rgb")
    expected = np.array([indexed.convert("RGB"), PIXELS[1], PIXELS[3]], int) * 257
    assert np.array_equal(read_images(folder).pixels[6:], expected)
    tifffile.imwrite(folder / "9.tif", np.float32(PIXELS[4, ..., 0]) - 500.5)
    with pytest.raises(Error, match=r"9\.tif: its samples are float32"):
        read_images(folder)
