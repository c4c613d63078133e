import numpy as np
import pytest
from PIL import Image
from sklearn.decomposition import PCA

from imgsvd.errors import Error
from imgsvd.pca_report import images
from imgsvd.pca_report.images import analyse_images, find_images
from imgsvd.pca_report.results import Settings

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 5, 8, 3), np.uint8)


@pytest.fixture
def folder(tmp_path):
    for index, pixels in enumerate(PIXELS):
        Image.fromarray(pixels).save(tmp_path / f"{index}.png")
    (tmp_path / "README.txt").write_text("not an image")
    return tmp_path


def analyse(folder, keep=0.85, **options):
    return analyse_images(folder, find_images(folder), Settings(keep=keep), **options)


def test_each_image_is_a_row_and_is_rebuilt_as_scikit_learn_would(folder):
    analysis, rows = analyse(folder, keep=2), PIXELS.reshape(6, -1).astype(float)
    theirs = PCA(2, svd_solver="full").fit(rows)
    np.testing.assert_allclose(analysis.fit.eigenvalues[:2], theirs.explained_variance_)
    expected = theirs.inverse_transform(theirs.transform(rows)).round().clip(0, 255)
    assert np.array_equal(analysis.rebuilt(3, 2).ravel(), expected[3])
    assert np.array_equal(analysis.rebuilt(3, 5), PIXELS[3])


def test_colour_is_kept_unless_gray_is_asked_for(folder):
    assert np.array_equal(analyse(folder, gray=True).images[2], Image.fromarray(PIXELS[2]).convert("L"))


def test_gray_deep_and_transparent_images_join_the_others_on_one_scale(folder):
    Image.fromarray(np.full((5, 8), 1000, np.uint16)).save(folder / "6.png")
    Image.new("RGBA", (8, 5), (9, 9, 9, 0)).save(folder / "7.png")
    analysis = analyse(folder)
    assert np.array_equal(analysis.images[0], PIXELS[0].astype(int) * 257)
    assert (analysis.images[6] == 1000).all()
    assert (analysis.images[7] == 65535).all()
    assert "laid over white" in analysis.notes[0]


def test_an_image_of_another_size_or_a_broken_one_is_named(folder):
    Image.new("RGB", (5, 8)).save(folder / "turned.png")
    with pytest.raises(Error, match=r"turned\.png is 5×8, but .*0\.png is 8×5"):
        analyse(folder)
    (folder / "turned.png").write_text("broken")
    with pytest.raises(Error, match=r"turned\.png"):
        analyse(folder)


def test_a_set_past_the_limit_is_refused_at_its_first_image(folder, monkeypatch):
    monkeypatch.setattr(images, "MAX_VALUES", 6 * 5 * 8)
    read = []
    with pytest.raises(Error, match=r"over the limit.*--gray"):
        analyse(folder, on_read=read.append)
    assert not read


def test_images_to_rebuild_are_chosen_by_name(folder):
    assert analyse(folder, rebuild=["4.png", "1", str(folder / "2.png")]).chosen == [4, 1, 2]
    with pytest.raises(Error, match="no image 'nine'"):
        analyse(folder, rebuild=["nine"])
