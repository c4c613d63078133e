"""`imgsvd pca` on the bands of a stack, and on stacks with holes, against scikit-learn."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from command_line import PHOTO, assert_one_line, files, save
from PIL import Image
from sklearn.decomposition import PCA

_random = np.random.default_rng(0)
CUBE = np.rint(
    1000 + np.tensordot(_random.normal(size=(5, 5)) * [90, 40, 20, 9, 4], _random.normal(size=(5, 12, 20)), 1)
)
CUBE = CUBE.astype(np.int16)
NO_DATA = min(set(range(1000, 2000)) - set(CUBE.flat))  # among the values, so that only the file's tag marks it
ENVI_TYPES = {"uint16": 12, "int16": 2, "float32": 4}
PLACE = [
    (33550, "d", 3, (30.0, 30.0, 0.0)),
    (33922, "d", 6, (0.0, 0.0, 0.0, 5e5, 4e6, 0.0)),
    (34735, "H", 8, (1, 1, 0, 1, 1024, 0, 1, 1)),
    (34737, "s", 0, "WGS 84|"),
]


def write_cube(cube, *tags):
    tifffile.imwrite("cube.tif", cube, photometric="minisblack", planarconfig="separate", extratags=tags)


def assert_agrees(result, table):
    assert result.status == 0, result.messages
    theirs = PCA(svd_solver="full").fit(table.astype(float))
    rank = result.json["rank"]
    assert (result.json["rows"], len(result.json["columns"])) == table.shape
    np.testing.assert_allclose(result.json["eigenvalues"][:rank], theirs.explained_variance_[:rank])
    np.testing.assert_allclose(result.json["components"][:rank], theirs.components_[:rank], atol=1e-9)
    return theirs


@pytest.mark.parametrize("standardize", [False, True])
def test_pixels_are_the_observations_and_their_scores_are_images(cli, standardize):
    write_cube(CUBE, *PLACE)
    table = CUBE.reshape(5, -1).T
    table = table / table.std(axis=0, ddof=1) if standardize else table
    theirs = assert_agrees(cli("pca cube.tif --transpose --json -o out" + " --standardize" * standardize), table)
    scores = theirs.transform(table).T.reshape(CUBE.shape)
    with tifffile.TiffFile("out/scores.tif") as tiff:
        np.testing.assert_allclose(tiff.asarray(), scores, atol=1e-4)
        assert [tiff.pages.first.tags[code].value for code, *_ in PLACE] == [value for *_, value in PLACE]
    assert files("out/scores") == [f"PC{number}.png" for number in range(1, 6)]
    with Image.open("out/scores/PC2.png") as picture:
        assert np.corrcoef(np.ravel(picture), scores[1].ravel())[0, 1] > 0.999
    assert {"scores.png", "eigenvectors.png", "eigenvectors.csv", "scree.png"} < set(files("out"))


def test_the_report_names_the_bands(cli):
    write_cube(CUBE)
    text = cli("pca cube.tif --transpose").text
    assert text.startswith("cube.tif: 5 bands of 20x12, as variables of 240 pixels")
    assert "band 5" in text


@pytest.mark.parametrize("kind", ["u4", "i8", "f2", ">f8", "?"])
def test_any_real_type(cli, kind):
    cube = CUBE > 1000 if kind == "?" else CUBE.astype(kind)
    np.save("cube.npy", cube)
    assert_agrees(cli("pca cube.npy --transpose --json"), cube.reshape(5, -1).T)
    assert cli("pca cube.npy --json").json["eigenvalues"][0] == pytest.approx(
        PCA().fit(cube.reshape(5, -1).astype(float)).explained_variance_[0]
    )


def holed(marker):
    """The cube with holes in two bands and a third that is all holes, and the pixels that are left."""
    cube = CUBE.astype(np.float32 if np.isnan(marker) else np.int16)
    cube[0, :3] = cube[3, :, :2] = cube[1] = marker
    write_cube(cube, (42113, "s", 0, str(marker)))
    return CUBE[[0, 2, 3, 4], 3:, 2:].reshape(4, -1)


@pytest.mark.parametrize("marker", [np.nan, NO_DATA])
def test_holes_count_for_nothing_among_bands(cli, marker):
    table = holed(marker).T
    result = cli("pca cube.tif --transpose --json -o out")
    theirs = assert_agrees(result, table)
    assert result.json["columns"] == ["band 1", "band 3", "band 4", "band 5"]
    assert "all holes: 2" in result.messages[-2]
    assert "78 pixels" in result.messages[-1]
    scores = tifffile.imread("out/scores.tif")
    assert np.isnan(scores).sum() == 4 * 78
    np.testing.assert_allclose(scores[:, 3:, 2:].reshape(4, -1).T, theirs.transform(table), atol=1e-4)


@pytest.mark.parametrize("marker", [np.nan, NO_DATA])
def test_holes_count_for_nothing_among_frames(cli, marker):
    table = holed(marker)
    result = cli("pca cube.tif --json --keep 1 --rebuild 3 -o out")
    theirs = assert_agrees(result, table)
    expected = theirs.mean_ + theirs.transform(table)[1, 0] * theirs.components_[0]
    rebuilt = tifffile.imread("out/rebuilt/3.tif").squeeze()
    assert np.isnan(rebuilt).sum() == 78
    np.testing.assert_allclose(rebuilt[3:, 2:].ravel(), expected, rtol=1e-6)
    assert 0 < result.json["rebuilt"][0]["psnr"] < 100


def test_columns_choose_bands_and_so_which_holes_count(cli):
    holed(np.nan)
    assert_agrees(cli("pca cube.tif --transpose --json --columns", "5,band 3"), CUBE[[4, 2]].reshape(2, -1).T)
    assert cli("pca cube.tif --transpose --columns 3 -o out").status == 0
    assert_one_line(cli("pca cube.tif --transpose --columns 2"), 1, "no band '2'")


def test_the_colours_of_a_picture_are_its_bands_and_what_is_transparent_is_a_hole(cli):
    alpha = np.full(PHOTO.shape[:2], 255, np.uint8)
    alpha[:10] = 0
    save("cut.png", np.dstack([PHOTO, alpha]))
    result = cli("pca cut.png --transpose --json")
    assert_agrees(result, PHOTO[10:].reshape(-1, 3))
    assert result.json["columns"] == ["red", "green", "blue"]


@pytest.mark.parametrize("bands", [3, 4])
def test_a_tiff_that_is_marked_as_colour_keeps_its_bands_and_its_holes(cli, bands):
    pixels = np.moveaxis(CUBE[:bands], 0, 2).astype(np.uint16)
    pixels[:2] = NO_DATA
    tifffile.imwrite("map.tif", pixels, photometric="rgb", extratags=[(42113, "s", 0, str(NO_DATA)), *PLACE])
    result = cli("pca map.tif --transpose --json")
    assert_agrees(result, pixels[2:].reshape(-1, bands))
    assert_one_line(result, 0, "40 pixels")


def test_a_folder_of_bands(cli):
    for number, band in enumerate(CUBE, 1):
        save(f"scene/B{number}.png", band.astype(np.uint16))
    assert_agrees(cli("pca scene --transpose --json"), CUBE.reshape(5, -1).T)


@pytest.mark.parametrize("kind", ["uint16", "int16", "float32"])
@pytest.mark.parametrize("options", ["", "--transpose"])
def test_every_kind_of_stack_gives_the_same_pca_and_its_holes_count_for_nothing(cli, kind, options):
    cube = CUBE.astype(kind)
    cube[0, :3] = cube[3, :, :2] = NO_DATA
    tags = [(42113, "s", 0, str(NO_DATA)), *PLACE]
    write_cube(cube, *tags)
    Path("scene").mkdir()
    for number, band in enumerate(cube, 1):
        tifffile.imwrite(f"scene/B{number}.tif", band, metadata=None, extratags=tags)
    cube.astype(cube.dtype.newbyteorder("<")).tofile("cube.img")
    Path("cube.hdr").write_text(
        "ENVI\nsamples = 20\nlines = 12\nbands = 5\ninterleave = bsq\nbyte order = 0\n"
        f"data type = {ENVI_TYPES[kind]}\ndata ignore value = {NO_DATA}\n"
    )
    assert cli("compress cube.tif --lossless -o cube.isvd").status == 0
    table = CUBE[:, 3:, 2:].reshape(5, -1)
    for source in "cube.tif", "scene", "cube.hdr", "cube.img", "cube.isvd":
        assert_agrees(cli(f"pca {source} --json {options}"), table.T if options else table)


def test_scores_keep_their_place_from_a_folder_and_from_an_isvd_file(cli):
    write_cube(CUBE, *PLACE)
    cli("compress cube.tif --lossless -o cube.isvd")
    Path("scene").mkdir()
    for number, band in enumerate(CUBE):
        tifffile.imwrite(f"scene/{number}.tif", band, metadata=None, extratags=PLACE)
    for source in "scene", "cube.isvd":
        assert cli(f"pca {source} --transpose --columns 1,2 -fo out").status == 0
        with tifffile.TiffFile("out/scores.tif") as tiff:
            assert (len(tiff.pages), tiff.pages.first.shape) == (1, (2, 12, 20))
            assert [tiff.pages.first.tags[code].value for code, *_ in PLACE] == [value for *_, value in PLACE]


def test_what_has_no_pca_of_bands_is_refused(cli):
    assert_one_line(cli("pca photo.png --transpose --gray"), 1, "single image")
    write_cube(np.vstack([CUBE, 0 * CUBE[:1] + 1000]))
    assert_one_line(cli("pca cube.tif --transpose --standardize"), 1, "'band 6' is constant")
    assert_one_line(cli("pca cube.tif --transpose --rebuild 1"), 2, "--rebuild")
    assert_one_line(cli("pca cube.tif --columns 1"), 2, "--transpose")
    cube = CUBE.astype(float)
    cube[0, :6] = cube[1, 6:] = np.nan
    np.save("apart.npy", cube)
    assert_one_line(cli("pca apart.npy --transpose -o out"), 1, "every band")
    assert_one_line(cli("pca apart.npy -o out"), 1, "nothing to compare")
    np.save("empty.npy", cube * np.nan)
    assert_one_line(cli("pca empty.npy --transpose -o out"), 1, "nothing but holes")
    assert not Path("out").exists()
