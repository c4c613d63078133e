import base64
import io
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image

from imgsvd.errors import Error
from imgsvd.pca_report.notebook import pca

FIVE_POINTS = [[1, 1], [1, 3], [2, 3], [4, 4], [2, 4]]


def pictures(html):
    return {alt: base64.b64decode(png) for alt, png in re.findall(r'alt="(.*?)".*?base64,(.*?)"', html)}


def test_a_notebook_shows_the_eigenvalues_the_scree_plot_and_the_biplot():
    html = pickle.loads(pickle.dumps(pca(FIVE_POINTS, ddof=0)))._repr_html_()
    assert "<th>PC1</th><td>2</td><td>83.33%</td>" in html
    assert list(pictures(html)) == ["Scree plot", "Biplot"]
    assert {Image.open(io.BytesIO(png)).size for png in pictures(html).values()} == {(1920, 1080)}


def test_one_variable_has_no_biplot():
    fit = pca([[1], [2], [4]])
    assert list(pictures(fit._repr_html_())) == ["Scree plot"]
    with pytest.raises(Error, match="two variables"):
        fit.biplot()


def test_a_data_frames_columns_and_rows_and_the_groups_are_named_in_the_biplot():
    class Frame(list):
        columns = np.array(["height", "weight"])
        index = np.array(list("ABCDE"))

    figure = pca(Frame(FIVE_POINTS)).biplot(groups=np.array([70, 70, 70, 80, 80]))
    assert {"height", "weight", "E", "70", "80"} <= {text.get_text() for text in figure.findobj(Text)}


def test_too_few_names_or_groups_are_refused():
    with pytest.raises(Error, match="2 columns, not 1"):
        pca(FIVE_POINTS, names=["a"])
    with pytest.raises(Error, match="5 rows, not 2"):
        pca(FIVE_POINTS).biplot("ab")


def test_matplotlib_is_not_loaded_for_the_numbers():
    script = "import sys, imgsvd.pca_report.notebook as n; repr(n.pca([[1, 2], [3, 5]])); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "imgsvd.linalg.pca" in loaded
    assert "matplotlib" not in loaded
