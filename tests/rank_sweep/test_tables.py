"""The report for LaTeX and Markdown, whatever the image is called."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import imgsvd
from imgsvd.rank_sweep.tables import report_files

NAME = "a_b & 5% #1 $x^2$ {~} \\input{z} <i>|[l](u) --é照\x1b.png"


@pytest.fixture(scope="module")
def findings():
    return imgsvd.sweep(np.arange(48, dtype=np.uint8).reshape(6, 8), [1, 2], name=NAME).findings


def test_markdown_shows_the_name_as_typed_in_one_cell(findings):
    header, _, first, *_ = report_files([findings] * 2)["report.md"].decode().splitlines()[2:]
    assert first.startswith(r"| a\_b &amp; 5% #1 \$x\^2\$ {\~} \\input{z} &lt;i&gt;\|\[l\](u) --é照�.png | 1 | 15 |")
    assert first.count(" | ") == header.count(" | ")


def test_spreadsheet_does_not_run_a_name(findings):
    assert b"\n'=1+1,1," in report_files([replace(findings, name="=1+1")] * 2)["report.csv"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_without_packages_and_fits_the_page(findings, tmp_path):
    tables = [report_files(sweeps)["report.tex"] for sweeps in ([findings], [findings] * 2)]
    (tmp_path / "main.tex").write_bytes(rb"\documentclass{article}\begin{document}%b\end{document}" % b"".join(tables))
    run = subprocess.run(["pdflatex", "-halt-on-error", "main.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert (run.returncode, b"in alignment" in run.stdout) == (0, False)
