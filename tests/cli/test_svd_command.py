"""`imgsvd svd`, against a worked example, NumPy and SciPy."""

import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse
from command_line import assert_one_line, files

from imgsvd.figures.ellipse import ellipse_figure
from imgsvd.figures.style import figure_bytes
from imgsvd.linalg import textbook

EXAMPLE = [[3, 2, 2], [2, 3, -2]]


def product(result):
    assert result.status == 0, result.messages
    return np.array(result.json["u"]) * result.json["s"] @ np.array(result.json["vt"])


def test_the_worked_example(cli):
    found = cli("svd --json -k 1", "3 2 2; 2 3 -2").json
    expected = {
        "u": np.array([[1, 1], [1, -1]]) / 2**0.5,
        "s": [5, 3],
        "vt": np.array([[3, 3, 0], [1, -1, 4]]) / 18**0.5,
        "rank": 2,
        "kernel": np.array([[2], [-2], [-1]]) / 3,
        "approximation": [[2.5, 2.5, 0], [2.5, 2.5, 0]],
        "frobenius_error": 3,
        "spectral_error": 3,
    }
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, atol=1e-14, err_msg=name)


def test_the_manual_shows_what_is_printed(cli):
    page = (Path(__file__).parents[2] / "docs/svd.md").read_text(encoding="utf-8")
    command, _, shown = page.partition("$ imgsvd ")[2].partition("```")[0].partition("\n")
    printed = cli(*shlex.split(command)).text.replace("\r", "")
    assert [part for part in shown.split("[…]\n") if part not in printed] == []


@pytest.mark.parametrize(
    ("shape", "rank"), [((6, 4), 2), ((3, 7), 3), ((5, 5), 5), ((1, 4), 1), ((4, 1), 1), ((2, 3), 0)]
)
@pytest.mark.parametrize("size", [1, 1e-200, 1e200])
def test_it_agrees_with_scipy_and_the_textbook(cli, shape, rank, size):
    random = np.random.default_rng(shape)
    matrix = random.normal(size=(shape[0], rank)) @ random.normal(size=(rank, shape[1]))
    np.save("a.npy", matrix * size)
    result = cli("svd a.npy -k 1 --json")
    found = result.json
    assert found["rank"] == rank
    np.testing.assert_allclose(product(result) / size, matrix, atol=1e-12)
    for name, basis in (("column_space", scipy.linalg.orth(matrix)), ("kernel", scipy.linalg.null_space(matrix))):
        ours = np.array(found[name])
        assert ours.shape == basis.shape
        np.testing.assert_allclose(ours @ ours.T, basis @ basis.T, atol=1e-12)
    np.testing.assert_allclose(np.array(found["approximation"]) / size, textbook.approximate(matrix, 1), atol=1e-12)
    assert found["frobenius_error"] / size == pytest.approx(textbook.frobenius_error(matrix, 1))
    assert found["spectral_error"] / size == pytest.approx(textbook.spectral_error(matrix, 1))
    assert f"The rank is {rank}," in cli("svd a.npy -k 1").text


def test_the_rank_of_single_precision_allows_for_its_rounding(cli):
    np.save("a.npy", np.outer([0.1, 0.7, 1.3], [0.3, 1.1, 1.7]).astype(np.float32))
    assert cli("svd a.npy --json").json["rank"] == 1


@pytest.mark.parametrize(
    "text",
    [
        "-1 0.5; 2 3",
        "-1,.5;2,3;",
        "−1 1/2\n4/2 +3",
        "[-1 1 / 2; 2 3]",
        "[[-1, 5e-1], [2, 3]]",
        "[[-1.   0.5]\n [ 2.   3. ]]",
        "[[-1, 0.5],\n [2, 3]]",
        "{{-1,1/2},{2,3}}",
        "((-1, 0.5), (2, 3))",
        r"-1 & 1/2 \\ 2 & 3",
        "-sqrt(1) 1/√4; 2*sqrt(9)/3 sqrt(9)",
        "-1 sqrt(1/4); 1/2*sqrt(16) 18/(2*sqrt(9))",
        ">> A = [-1, 0.5;  % the first row\n 2 ...\n 3];",
        "A =\n\n   -1.0000    0.5000\n    2.0000    3.0000\n",
        "ans =\n\n   1.0e-03 *\n\n   -1000    500\n    2000    3000\n",
        "A =\n\n  Column 1\n\n   -1\n    2\n\n  Column 2\n\n    0.5\n    3\n",
        repr(np.float32([[-1, 0.5], [2, 3]])),
        "A = np.array([[-1, 1 / 2], [np.sqrt(4), 3]])",
        "[[-1.\n   0.5]\n [ 2.\n   3. ]]",
        r"\mathbf{A}=\begin{bmatrix}-1&0.5\\2&3\end{bmatrix}.",
        "\\[ A = \\begin{pmatrix}\n- 1 & \\frac{1}{2} \\\\[2pt]\n  \\sqrt{4} & \\phantom{-}3 \\\\\n\\end{pmatrix} \\]",
        r"$\left[\begin{array}{r|r}\frac{-2}{2}&\tfrac12\\\frac12\sqrt{16}&\frac{\sqrt{36}}{2} \end{array}\right]$",
        r"\begin{bmatrix} -1 & 5 \times 10^{-1} \ 2 & 3 \end{bmatrix}",
    ],
)
def test_a_matrix_may_be_typed_in_many_ways(cli, text):
    np.testing.assert_allclose(product(cli("svd", text, "--json")), [[-1, 0.5], [2, 3]])
    np.testing.assert_allclose(product(cli("svd - --json", stdin=text.encode())), [[-1, 0.5], [2, 3]])


@pytest.mark.parametrize("write", [str, repr])
def test_numpy_may_break_long_rows(cli, write):
    matrix = np.random.default_rng(0).normal(size=(2, 12))
    np.testing.assert_allclose(product(cli("svd --json", write(matrix))), matrix, atol=1e-7)


def test_a_matrix_market_file_is_refused(cli):
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_array(EXAMPLE))
    assert_one_line(cli("svd a.mtx"), 1, "Matrix Market")
    assert_one_line(cli("svd", Path("a.mtx").read_text()), 1, "Matrix Market")


@pytest.mark.parametrize(("text", "value"), [("7", 7), ("-7", -7), ("-1/4", -0.25), ("2.5", 2.5)])
def test_one_number_is_a_matrix(cli, text, value):
    assert product(cli("svd --json", text)).tolist() == [[value]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1 2; 3", "row 2 has length 1"),
        ("1 2; 3 x", "row 2, column 2: 'x'"),
        ("1 1/0", "'1/0' is not a finite number"),
        ("1 nan", "'nan'"),
        ("1 1e999", "'1e999'"),
        ("1 - 2", "column 2: '-'"),
        ("1,,2", "column 2: ''"),
        ("1 2i", "'2i'"),
        ("1,5 2,5; 3 4", "decimals with a point"),
        ("[]", "empty"),
        ("", "empty"),
        ("1/3 [1 2 2]", "'1/3' stands outside"),
        (r"\frac{1}{3}\begin{bmatrix}1&2\end{bmatrix}", "stands outside"),
        (r"\begin{bmatrix}1&2\\3&4\end{bmatrix}^T", "'^T' stands outside"),
        (r"1 & 2\frac{1}{2} \\ 3 & 4", "stands outside"),
        (r"\begin{bmatrix}1&\frac{1+2}{3}\end{bmatrix}", "row"),
        ("[1 2; 3 4]'", "stands outside"),
        ("[1 2] -1", "'-1' stands outside"),
        (str(np.eye(40)), "only in part"),
        (str(np.ones((2, 2, 2))), "more than two axes"),
        ("1e308 1e308; 1e308 1e308", "too large"),
        ("my matrix.csv", "no such file"),
        ("matrix", "no such file"),
        ("photo.png", "imgsvd sweep"),
    ],
)
def test_what_is_no_matrix_is_refused(cli, text, words):
    assert_one_line(cli("svd", text), 1, words)


@pytest.mark.parametrize(
    ("text", "expected", "notes"),
    [
        ("3,2,2\n2,3,-2\n", EXAMPLE, 0),
        ("3 2 2\n", EXAMPLE[:1], 0),
        ("3\n2\n", [[3], [2]], 0),
        ("2000,2001\n1,7\n", [[2000, 2001], [1, 7]], 0),
        ("0,1,2,3,4\n1,.5,.1,.7,.2\n", [[0, 1, 2, 3, 4], [1, 0.5, 0.1, 0.7, 0.2]], 0),
        ("1/2,-1/4\n1,2\n", [[0.5, -0.25], [1, 2]], 0),
        ("sqrt(4)\t√9\n1\t2\n", [[2, 3], [1, 2]], 0),
        ("[[ 3  2  2]\n [ 2  3 -2]]\n", EXAMPLE, 0),
        ("3,2,2;\r\n2,3,-2;\r\n", EXAMPLE, 0),
        ("3;2;2;\n2;3;-2;\n", EXAMPLE, 0),
        ("sep=;\n3;2;2\n2;3;-2\n", EXAMPLE, 1),
        ("1,5;2\n3;4,5\n", [[1.5, 2], [3, 4.5]], 1),
        ("x,y,z\n3,2,2\n2,3,-2\n", EXAMPLE, 1),
        (",x,y,z\na,3,2,2\nb,2,3,-2\n", EXAMPLE, 2),
    ],
)
def test_a_table_loses_no_number(cli, text, expected, notes):
    result = cli("svd - --json", stdin=text.encode())
    np.testing.assert_allclose(product(result), expected, atol=1e-11)
    assert len(result.messages) == notes


@pytest.mark.parametrize("header", [",0,1,2", ",x,y,z"])
def test_the_numbering_of_pandas_is_left_out_when_asked(cli, header):
    Path("a.csv").write_text(f"{header}\n0,3,2,2\n1,2,3,-2\n")
    np.testing.assert_allclose(product(cli("svd a.csv --json --header")), EXAMPLE)


def test_a_bad_cell_is_named_with_no_advice_from_pca(cli):
    Path("a.csv").write_text("1,2\n3,4x\n")
    assert cli("svd a.csv").messages == ["error: a.csv: row 2, column 2: '4x' is not a number; correct it"]


def test_a_spreadsheet(cli):
    book = openpyxl.Workbook()
    for row in EXAMPLE:
        book.active.append(row)
    book.save("a.xlsx")
    np.testing.assert_allclose(product(cli("svd a.xlsx --json")), EXAMPLE)


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.zeros((2, 2, 2)), "two dimensions"),
        (np.zeros((0, 2)), "at least one entry"),
        (np.array([[1j]]), "real numbers"),
        (np.array([[1, np.nan]]), "nan"),
        (np.array([[None]]), "other than numbers"),
        (np.zeros((1, 4001)), "4,000 columns"),
    ],
)
def test_an_array_that_is_no_small_matrix_is_refused(cli, array, words):
    np.save("a.npy", array)
    assert_one_line(cli("svd a.npy"), 1, "a.npy", words)


def test_files_hold_every_digit_and_replace_nothing_unasked(cli):
    found = cli("svd -k 1 -o out --json", "3 2 2; 2 3 -2").json
    assert files("out") == ["approximation.csv", "column_space.csv", "kernel.csv", "s.csv", "u.csv", "vt.csv"]
    for path in Path("out").iterdir():
        np.testing.assert_array_equal(np.loadtxt(path, delimiter=","), np.squeeze(found[path.stem]))
    assert_one_line(cli("svd -o out", "1 2"), 1, "--force")
    assert_one_line(cli("svd out/u.csv -fo out"), 1, "never replaced")
    assert_one_line(cli("svd out/approximation.csv -fo out"), 0, "not from this run")


def test_a_2_by_2_matrix_gets_its_ellipse_and_quiet_prints_nothing(cli):
    assert cli("svd -k 1 --quiet -o out", "3 0; 4 5") == (0, b"", [])
    assert Path("out/ellipse.png").read_bytes() == figure_bytes(ellipse_figure(np.array([[3, 0], [4, 5]])))
    assert_one_line(cli("svd -k 1 -fo out", "1 2 3"), 0, "not from this run", "ellipse.png")


def test_a_large_matrix_is_shown_in_part_and_fits_the_terminal(cli):
    np.save("a.npy", np.random.default_rng(0).normal(size=(90, 120)))
    lines = cli("svd a.npy -k 5").text.splitlines()
    assert len(lines) < 90
    assert max(len(line) for line in lines if line.endswith("]")) < 80
    assert any("The whole is 90×120" in line for line in lines)


def test_ranks_that_need_a_word(cli):
    assert "just as close" in cli("svd -k 1", "1 0; 0 1").text
    assert_one_line(cli("svd -k 9", "1 0; 0 1"), 0, "using the full rank, 2")
    assert_one_line(cli("svd -k 0", "1 0; 0 1"), 2, "from 1")
    assert_one_line(cli("svd -k -1", "1 0; 0 1"), 2, "from 1")
