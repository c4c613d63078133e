import csv
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from sklearn.decomposition import PCA

from imgsvd.cli import run

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_tables", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture
def report(capsys):
    def printed(line):
        assert run(["pca", *line.split()]) == 0
        text = capsys.readouterr().out
        return json.loads(text, parse_constant=pytest.fail) if "--json" in line else text

    return printed


def cells(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_the_reconstructed_students_table_gives_the_published_components(report):
    found = report("students.csv --standardize --json")
    first, second = (
        [-0.2988, -0.4669, -0.1552, 0.5034, 0.4177, 0.4906],
        [0.5355, 0.3152, 0.5860, 0.2024, 0.4010, 0.2622],
    )
    assert_allclose(found["components"][:2], [first, second], atol=5e-5)
    assert sum(found["explained"][:2]) == pytest.approx(0.8510, abs=5e-5)
    assert (found["kept"], found["rows"], len(found["components"]), found["columns"][0]) == (2, 9, 6, "maths")


@pytest.mark.parametrize(
    ("line", "eigenvalues"),
    [
        ("iris.csv --standardize", [2.9185, 0.9140, 0.1468, 0.0207]),
        ("iris.csv", [4.2282, 0.2427, 0.0782, 0.0238]),
        ("five_points.csv --ddof 0", [2, 0.4]),
    ],
)
def test_the_sample_tables_give_their_known_eigenvalues(report, line, eigenvalues):
    assert_allclose(report(f"{line} --json")["eigenvalues"], eigenvalues, atol=5e-5)


def test_the_report_states_its_conventions_and_its_labels(report):
    text = report("iris.csv --standardize --ddof 0")
    for phrase in (
        "divided by the standard deviation",
        "n = 150",
        "largest entry is positive",
        "'species' gives the row",
    ):
        assert phrase in text
    assert text.index("Eigenvectors") < text.index("0.5211") < text.index("Correlations of") < text.index("0.8902")


def test_a_wide_table_fits_the_terminal_and_text_cannot_command_it(report):
    names = [f"\x1b[31m[red]a rather long name, number {number}" for number in range(14)]
    with Path("wide.csv").open("w", newline="") as file:
        csv.writer(file).writerows([names, *np.random.default_rng(0).normal(size=(40, 14))])
    for text in report("wide.csv"), report("wide.csv --steps"):
        assert max(map(len, text.splitlines())) < 80
        assert "\x1b" not in text
        assert "[red]" in text


def test_the_steps_show_each_matrix_of_the_worked_example(report):
    text = " ".join(report("five_points.csv --ddof 0 --steps").split())
    stages = [
        "1 -1 -2",
        "a 1.2 0.8 b 0.8 1.2",
        "PC1 2.0 83.33%",
        "PC1 2.0 0.0 PC2 0.0 0.4",
        "1 -2.1213",
        "3.1623 2.0000",
    ]
    places = [text.index(stage) for stage in [*stages, "has rank 2", "kernel is {0}"]]
    assert places == sorted(places)


def test_the_steps_find_the_dependence_among_columns(report):
    Path("sum.csv").write_text("a,b,both\n1,1,2\n1,3,4\n2,3,5\n4,4,8\n")
    text = " ".join(report("sum.csv --steps").split())
    assert "A has rank 2" in text
    assert "a 0.5774 b 0.5774 both -0.5774" in text


def test_the_folder_holds_the_tables_and_figures(report):
    found = report("iris.csv --keep 2 --group species --outliers 3 -o out --json")
    assert sorted(map(Path, found["files"])) == sorted(Path("out").iterdir())
    assert {"scree.png", "biplot.png", "covariance.csv"} <= {path.name for path in Path("out").iterdir()}
    values = np.loadtxt("iris.csv", delimiter=",", skiprows=1, usecols=range(4))
    theirs = PCA(2, svd_solver="full").fit(values)
    scores, rebuilt = np.array(cells("out/scores.csv")), np.array(cells("out/reconstruction.csv"))
    assert scores[0].tolist() == ["row", "species", "PC1", "PC2", "PC3", "PC4"]
    assert_allclose(scores[1:, 2:4].astype(float), theirs.transform(values), atol=1e-10)
    assert_allclose(rebuilt[1:, 2:].astype(float), theirs.inverse_transform(theirs.transform(values)))
    assert found["outliers"]
    assert [int(row[0]) for row in cells("out/outliers.csv")[1:]] == [row["row"] for row in found["outliers"]]


def test_a_label_stays_text_and_outputs_are_replaced_only_by_force(report, capsys):
    Path("t.csv").write_text("name,=a,b\n=1+1,1,2\nБорис,3,5\nz,4,4\n", encoding="utf-8")
    report("t.csv -o out")
    assert [row[0] for row in cells("out/scores.csv")] == ["name", "'=1+1", "Борис", "z"]
    assert cells("out/covariance.csv")[0] == ["variable", "'=a", "b"]
    assert Path("out/cloud.png").exists()
    assert run(["pca", "t.csv", "-o", "out"]) == 1
    assert "--force" in capsys.readouterr().err
    before = Path("out/scores.csv").read_bytes()
    assert run(["pca", "out/scores.csv", "-o", "out", "-f"]) == 1
    assert Path("out/scores.csv").read_bytes() == before
    assert run(["pca", "t.csv", "--columns", "b", "-o", "out", "-f"]) == 0
    assert "not from this run, and left as found: biplot.png, cloud.png" in capsys.readouterr().err


def test_a_folder_of_images_gives_its_mean_and_rebuilt_images_and_can_be_run_again(report):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 6, 4), np.uint8)
    Path("faces").mkdir()
    for index, image in enumerate(pixels):
        Image.fromarray(image).save(f"faces/{index}.png")
    report("faces --keep 2 --rebuild 1.png -o faces/out")
    assert np.array_equal(Image.open("faces/out/mean.png"), pixels.mean(axis=0).round())
    assert np.array_equal(Image.open("faces/out/rebuilt/1.png"), pixels[1])
    assert Path("faces/out/eigenimages.png").exists()
    found = report("faces -o faces/out -f --json")
    assert (found["rows"], np.shape(found["components"]), len(found["columns"])) == (3, (3, 24), 24)


def test_a_stack_file_is_taken_as_a_folder_is_and_its_outputs_are_as_private_as_it(report):
    np.save("cube.npy", np.random.default_rng(0).integers(0, 4096, (30, 6, 4), np.uint16))
    Path("cube.npy").chmod(0o600)
    text = report("cube.npy --rebuild 12 -o out")
    assert "30 16-bit gray frames of 4x6" in text
    assert [row[0] for row in cells("out/scores.csv")][1:4] == ["1", "2", "3"]
    written = [path for path in Path("out").rglob("*") if path.is_file()]
    assert {Path("out/scores.png"), Path("out/rebuilt/12.png"), Path("out/eigenimages/PC24.png")} <= set(written)
    assert {path.stat().st_mode for path in written} == {Path("cube.npy").stat().st_mode}


@pytest.mark.parametrize("name", ["one.png", "one.tif", "one.pgm", "one.npy", "one"])
def test_a_single_image_is_told_what_pca_needs(name, capsys):
    if name == "one.npy":
        np.save(name, np.eye(4, dtype=np.uint8))
    else:
        Image.new("L", (4, 4)).save(name, None if "." in name else "JPEG")
    assert run(["pca", name]) == 1
    assert re.fullmatch(
        rf"error: {name}: this is a single image.*give a folder.*or a stack.*\n", capsys.readouterr().err
    )


@pytest.mark.parametrize("name", ["one.png", "one.jpg", "one.tif", "frames.npy"])
def test_an_image_in_a_pipe_is_not_asked_for_its_encoding(name, capsys, monkeypatch):
    if name == "frames.npy":
        np.save(name, np.ones((3, 4, 4), np.uint8))
    else:
        Image.new("L", (4, 4)).save(name)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path(name).read_bytes())))
    assert run(["pca", "-"]) == 1
    assert re.fullmatch(
        r"error: -: this is an image or a stack, not a table; .* by its name.*\n", capsys.readouterr().err
    )


@pytest.mark.parametrize("line", ["iris.csv --group species --outliers 2", "students.csv --steps --keep 9"])
def test_quiet_prints_nothing(line, capsys):
    assert run(["pca", *line.split(), "--quiet"]) == 0
    assert capsys.readouterr() == ("", "")


def test_a_table_that_starts_like_an_image_is_a_table(report):
    Path("patients").write_text("P1 170 65\nP2 182 80\nP3 165 71\n")
    assert report("patients --json")["rows"] == 3


def test_a_table_can_come_through_a_pipe(report, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("iris.csv").read_bytes())))
    assert report("- --json")["rows"] == 150


@pytest.mark.parametrize(
    ("line", "notice"), [("--keep 9", "only 6 components"), ("--outliers 3", "no row can lie more than 2.67")]
)
def test_a_request_that_the_table_is_too_small_for_gets_a_notice(line, notice, capsys):
    assert run(["pca", "students.csv", *line.split()]) == 0
    assert notice in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("none.csv", 1, "none.csv: no such file"),
        ("flat.csv --standardize", 1, "flat.csv: column 'dose' is constant"),
        ("iris.csv --group kind", 1, "iris.csv: there is no column 'kind'"),
        ("iris.csv --columns species,1", 1, "row 2, column 'species'"),
        (".", 1, "holds no images"),
        ("iris.csv --keep 0", 2, "--keep"),
        ("iris.csv --keep 120%", 2, "--keep"),
        ("iris.csv --keep 2.5", 2, "--keep"),
        ("iris.csv --ddof 2", 2, "--ddof"),
        ("iris.csv --outliers nan", 2, "--outliers"),
        ("iris.csv --gray", 2, "--gray is for a folder"),
        (". --group a", 2, "--group is for a table"),
    ],
)
def test_a_failure_is_one_line_and_writes_nothing(line, status, cause, capsys):
    Path("flat.csv").write_text("a,dose\n1,0.1\n2,0.1\n4,0.1\n")
    assert run(["pca", *line.split(), "-o", "out"]) == status
    printed = capsys.readouterr()
    assert cause in printed.err
    assert (printed.out, printed.err.count("\n"), Path("out").exists()) == ("", 1, False)


def test_the_manual_shows_what_the_command_and_the_library_give(report):
    page = (ROOT / "docs" / "pca.md").read_text(encoding="utf-8")
    transcripts = re.findall(r"```console\n\$ imgsvd pca sample_tables/(.*?)\n(.*?)```", page, re.DOTALL)
    assert transcripts
    for line, shown in transcripts:
        printed = report(line)
        for excerpt in shown.split("[…]"):
            assert excerpt.strip() in printed
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    names = {}
    exec(example, names)
    assert_allclose(names["rebuilt"][0], [0.5, 1.5])
