"""The report as a table: in full as CSV, and rounded for the terminal, LaTeX, Markdown and a notebook."""

import html
import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from imgsvd.figures.style import printable, size_label
from imgsvd.files.spreadsheet import csv_bytes
from imgsvd.rank_sweep.findings import Findings, three_digits
from imgsvd.rank_sweep.folder import TABLES
from imgsvd.rank_sweep.row import Row

_KEY = {  # the terminal's columns after the rank: the textbook's figures, the rounded picture's, and real files
    "numbers": "how many the factors hold: k(m + n + 1) for each matrix",
    "ratio": "the original's numbers ÷ the factors'. It counts numbers, not bytes",
    "energy": "the share of Σσ² that is kept",
    "rel. error": "‖A − Aₖ‖ / ‖A‖ in the Frobenius norm",
    "RMSE": "the root mean square error, in the samples' own units",
    "PSNR": "the peak signal-to-noise ratio: higher is closer",
    "SSIM": "the structural similarity: 1 is identical",
    ".isvd": "the size of the rank file",
    "as JPEG": "the size of the rank-k picture saved as JPEG at quality 75",
}
_FOR_PAGE = ("rank", "numbers", "ratio", ".isvd", "PSNR", "SSIM", "RMSE", "max error", "energy")

# In LaTeX's default fonts, several of these would otherwise print as another sign.
_LATEX_SIGNS = {
    **{sign: rf"\{sign}" for sign in "#$%&_{}"},
    **{sign: rf"\texttt{{\char{ord(sign)}}}" for sign in '\\^~<>|"`'},
    "×": r"$\times$",
}
_LATEX_LETTERS = re.compile("[ -~ßæÆøØœŒłŁ]|[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")  # decomposed


def report_files(sweeps: Sequence[Findings]) -> dict[str, bytes]:
    """The three forms of the report, by file name. Of several sweeps, each row also names its image."""
    if len(sweeps) == 1:
        full = csv_bytes(Row._fields, sweeps[0].rows)
    else:
        full = csv_bytes(("image", *Row._fields), [(sweep.name, *row) for sweep in sweeps for row in sweep.rows])
    return dict(zip(TABLES, (full, _latex(sweeps).encode(), _markdown(sweeps).encode()), strict=True))


def singular_values_csv(findings: Findings) -> bytes:
    values = findings.spectrum.values.T.tolist()
    return csv_bytes(("index", *findings.channels), [(index, *row) for index, row in enumerate(values, 1)])


def curve_csv(findings: Findings) -> bytes:
    """A row for each rank whose singular values are known. What needs later ones too is left empty."""
    spectrum, scheme = findings.spectrum, findings.spectrum.scheme
    ranks = range(1, spectrum.count + 1)
    numbers = np.array([scheme.numbers(rank) for rank in ranks])
    columns = {
        "rank": np.array(ranks),
        "numbers": numbers,
        "ratio": scheme.samples / numbers,
        "energy": spectrum.energies,
        "sigma_share": spectrum.sigma_shares,
        "relative_error": spectrum.errors,
        "spectral_error": spectrum.spectral_errors,
        "mse": spectrum.tails[1:] / scheme.samples,
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return csv_bytes(list(columns), ([None if math.isnan(cell) else cell for cell in row] for row in rows))


def terminal_table(sweeps: Sequence[Findings]) -> tuple[list[list[str]], dict[str, str]]:
    """The header and then the lines; and what each column means."""
    is_wanted = {
        "RMSE": any(sweep.deep for sweep in sweeps),
        "as JPEG": any(row.jpeg_bytes for sweep in sweeps for row in sweep.rows),
    }
    key = {column: meaning for column, meaning in _KEY.items() if is_wanted.get(column, True)}
    return _table(sweeps, ["rank", *key]), key


def html_table(findings: Findings) -> str:
    header, *lines = ([html.escape(cell) for cell in line] for line in _table([findings], _for_page([findings])))
    rows = ["".join(f"<th>{cell}</th>" for cell in header)]
    rows += ["".join(f"<td>{cell}</td>" for cell in line) for line in lines]
    return "\n".join(["<table>", *(f"<tr>{row}</tr>" for row in rows), "</table>"])


def _for_page(sweeps: Sequence[Findings]) -> tuple[str, ...]:
    """A page has room for the relative error only where it chose a rank."""
    has_error = any(goal.kind == "error" for sweep in sweeps for goal in sweep.chosen)
    return (*_FOR_PAGE, "rel. error") if has_error else _FOR_PAGE


def _table(sweeps: Sequence[Findings], wanted: Sequence[str]) -> list[list[str]]:
    columns = _in_order(sweeps, wanted)
    if len(sweeps) == 1:
        return [columns, *_lines(sweeps[0], columns)]
    return [["image", *columns], *([_name(sweep), *line] for sweep in sweeps for line in _lines(sweep, columns))]


def _in_order(sweeps: Sequence[Findings], wanted: Sequence[str]) -> list[str]:
    """For deep samples, the errors in their own units come before PSNR."""
    if not any(sweep.deep for sweep in sweeps):
        return list(wanted)
    errors = [column for column in wanted if column in ("RMSE", "max error")]
    others = [column for column in wanted if column not in errors]
    place = others.index("PSNR")
    return others[:place] + errors + others[place:]


def _lines(sweep: Findings, columns: Sequence[str]) -> list[list[str]]:
    return [[cells[column] for column in columns] for cells in (_cells(sweep, row) for row in sweep.rows)]


def _cells(sweep: Findings, row: Row) -> dict[str, str]:
    return {
        "rank": str(row.rank),
        "numbers": f"{row.numbers:,}",
        "ratio": three_digits(row.ratio),
        ".isvd": size_label(row.isvd_bytes),
        "as JPEG": "-" if row.jpeg_bytes is None else size_label(row.jpeg_bytes),
        "PSNR": sweep.exact if math.isinf(row.psnr) else f"{row.psnr:.2f} dB",
        "SSIM": f"{row.ssim:.4f}",
        "RMSE": three_digits(row.rmse),
        "max error": f"{row.max_error:,}" if isinstance(row.max_error, int) else three_digits(row.max_error),
        "rel. error": f"{row.relative_error:.2%}",
        "energy": f"{row.energy:.3%}",
    }


def _name(sweep: Findings) -> str:
    return printable((sweep.name or "the picture").replace("\n", " "))


def _caption(sweeps: Sequence[Findings]) -> str:
    subject = f"{_name(sweeps[0])} ({sweeps[0].kind})" if len(sweeps) == 1 else f"{len(sweeps)} images"
    psnr, ssim = (
        " or ".join(f"{each:,.6g}" for each in sorted(ranges))
        for ranges in ({sweep.peak for sweep in sweeps}, {sweep.ssim_range for sweep in sweeps})
    )
    if psnr == ssim:
        return f"Rank-k approximations of {subject}. PSNR and SSIM are measured against a range of {psnr}."
    return f"Rank-k approximations of {subject}. PSNR is measured against a range of {psnr}, and SSIM against {ssim}."


def _markdown(sweeps: Sequence[Findings]) -> str:
    header, *lines = _table(sweeps, _for_page(sweeps))
    rule = [":--" if column == "image" else "--:" for column in header]
    rows = [header, rule, *([_markdown_text(cell) for cell in line] for line in lines)]
    return "".join([f"{_markdown_text(_caption(sweeps))}\n\n", *(f"| {' | '.join(row)} |\n" for row in rows)])


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|$~^]", r"\\\g<0>", html.escape(text, quote=False))


def _latex(sweeps: Sequence[Findings]) -> str:
    """A table that needs no package. Each of several images is named in a line of its own, to keep it narrow."""
    columns = _in_order(sweeps, _for_page(sweeps))
    body = [_latex_row(columns)]
    for sweep in sweeps:
        body.append(r"\hline")
        if len(sweeps) > 1:
            body.append(rf"\multicolumn{{{len(columns)}}}{{l}}{{\textbf{{{_latex_text(_name(sweep))}}}}} \\")
        body += [_latex_row(line) for line in _lines(sweep, columns)]
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}\renewcommand{\arraystretch}{1.2}",
        rf"\begin{{tabular}}{{{'r' * len(columns)}}}",
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
        rf"\caption[Rank-$k$ approximations]{{{_latex_text(_caption(sweeps))}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(map(_latex_text, cells)) + r" \\"


def _latex_text(text: str) -> str:
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", text)))
    return re.sub(r"([-'])(?=\1)", r"\1{}", escaped)  # two of these would join into one sign


def _latex_character(character: str) -> str:
    if character in _LATEX_SIGNS or _LATEX_LETTERS.fullmatch(unicodedata.normalize("NFD", character)):
        return _LATEX_SIGNS.get(character, character)
    # XeLaTeX and LuaLaTeX take any script, and pdfLaTeX would stop, so it gets the character's number.
    return rf"\ifdefined\Uchar {character}\else[U+{ord(character):04X}]\fi{{}}"
