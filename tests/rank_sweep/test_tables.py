"""The report for LaTeX and Markdown, whatever the image is called."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import imgsvd
from imgsvd.rank_sweep.report.tables import report_files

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


def test_page_tables_hold_the_relative_error(findings):
    values = np.linalg.svd(np.arange(48.0).reshape(6, 8))[1]
    files = report_files([findings])
    percent = f"{100 * np.linalg.norm(values[1:]) / np.linalg.norm(values):.2f}"
    assert (f" {percent}% |" in files["report.md"].decode(), rf" {percent}\% \\" in files["report.tex"].decode()) == (
        True,
        True,
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("type_size", [b"10pt", b"12pt"])
def test_latex_compiles_without_packages_and_fits_the_page(findings, tmp_path, type_size):
    first = findings.rows[0]._replace(ratio=6000, rmse=12345.0, max_error=65535, relative_error=0.9)
    wide = first._replace(
        rank=12000, numbers=864_036_000, isvd_bytes=777_000_000, psnr=108.0, energy=1.0, relative_error=1e-6
    )
    large, many = replace(findings, rows=[first, wide]), replace(findings, rows=findings.rows * 1000)
    long_names = [replace(large, name=name) for name in ("W" * 200, "照" * 60, NAME)] * 10
    tables = [report_files(sweeps)["report.tex"] for sweeps in ([findings], [many], long_names, long_names[:1])]
    assert [table.count(b"\\% \\\\") for table in tables] == [2, 2000, 60, 2]
    document = rb"\documentclass[%b]{article}\begin{document}%b\end{document}" % (type_size, b"".join(tables))
    (tmp_path / "main.tex").write_bytes(document)
    run = subprocess.run(["pdflatex", "-halt-on-error", "main.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert (run.returncode, re.findall(rb"Overfull.*|Float too large.*", run.stdout)) == (0, [])
