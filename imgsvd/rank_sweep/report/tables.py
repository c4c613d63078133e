"""The report as a table: in full as CSV, and rounded for the terminal, LaTeX, Markdown and a notebook."""

import html
import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from imgsvd.figures.style import printable, size_label
from imgsvd.files.spreadsheet import csv_bytes
from imgsvd.rank_sweep.report.findings import TABLES, Findings, Row, three_digits

_KEY = {  # the terminal's columns after the rank, and what each means
    "numbers": "how many the factors hold: k(m + n + 1) for each matrix",
    "ratio": "the original's numbers ÷ the factors'. It counts numbers, not bytes",
    "energy": "the share of Σσ² that is kept",
    "rel. error": "‖A − Aₖ‖ / ‖A‖ in the {}",
    "RMSE": "the root mean square error, in the samples' own units",
    "PSNR": "the peak signal-to-noise ratio: higher is closer",
    "SSIM": "the structural similarity: 1 is identical",
    ".isvd": "the size of the rank file",
    "as JPEG": "the size of the rank-k picture saved as JPEG at quality 75",
}
_FOR_PAGE = ("rank", "numbers", "ratio", ".isvd", "PSNR", "SSIM", "RMSE", "max error", "energy", "rel. error")
_LINES_A_PAGE, _LETTERS_A_LINE = 30, 45  # of a LaTeX table, even in 12-point type
_MOST_FLOATS = 10  # LaTeX stops with an error if too many tables are waiting for a page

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
        "relative_error": findings.relative_errors,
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
    key = {column: text.format(sweeps[0].norm_name) for column, text in _KEY.items() if is_wanted.get(column, True)}
    return _table(sweeps, ["rank", *key]), key


def html_table(findings: Findings) -> str:
    header, *lines = ([html.escape(cell) for cell in line] for line in _table([findings], _FOR_PAGE))
    rows = ["".join(f"<th>{cell}</th>" for cell in header)]
    rows += ["".join(f"<td>{cell}</td>" for cell in line) for line in lines]
    return "\n".join(["<table>", *(f"<tr>{row}</tr>" for row in rows), "</table>"])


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
    error, largest = row.relative_error, row.max_error
    return {
        "rank": str(row.rank),
        "numbers": f"{row.numbers:,}",
        "ratio": three_digits(row.ratio),
        ".isvd": size_label(row.isvd_bytes),
        "as JPEG": "-" if row.jpeg_bytes is None else size_label(row.jpeg_bytes),
        "PSNR": sweep.exact if math.isinf(row.psnr) else f"{row.psnr:.2f} dB",
        "SSIM": f"{row.ssim:.4f}",
        "RMSE": three_digits(row.rmse),
        "max error": str(largest) if isinstance(largest, int) and largest < 100 else three_digits(largest),
        "rel. error": f"{100 * error:#.2g}%" if 0 < error < 0.001 else f"{error:.2%}",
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
    ranges = f"PSNR and SSIM are measured against a range of {psnr}"
    if psnr != ssim:
        ranges = f"PSNR is measured against a range of {psnr}, and SSIM against {ssim}"
    return f"Rank-k approximations of {subject}. {ranges}. The relative error is in the {sweeps[0].norm_name}."


def _markdown(sweeps: Sequence[Findings]) -> str:
    header, *lines = _table(sweeps, _FOR_PAGE)
    rule = [":--" if column == "image" else "--:" for column in header]
    rows = [header, rule, *([_markdown_text(cell) for cell in line] for line in lines)]
    return "".join([f"{_markdown_text(_caption(sweeps))}\n\n", *(f"| {' | '.join(row)} |\n" for row in rows)])


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|$~^]", r"\\\g<0>", html.escape(text, quote=False))


def _latex(sweeps: Sequence[Findings]) -> str:
    """Tables that need no package, each as wide as the text and at most a page long."""
    columns = _in_order(sweeps, _FOR_PAGE)
    pages: list[list[str]] = []
    room = 0
    for sweep in sweeps:
        name, heading, heading_lines = _latex_text(_name(sweep)), [r"\hline"], 0
        if len(sweeps) > 1:  # each image is named in a line of its own, which keeps the table narrow
            box = rf"\rlap{{\parbox[t]{{\linewidth}}{{\textbf{{{name}}}\strut}}}}"  # it must not widen any column
            heading.append(rf"\multicolumn{{{len(columns)}}}{{@{{}}l}}{{{box}}} \\")
            heading_lines = 1 + len(name) // _LETTERS_A_LINE
        for number, line in enumerate(_lines(sweep, columns)):
            if starts_page := room <= (0 if number else heading_lines):
                pages.append([])
                room = _LINES_A_PAGE
            if starts_page or not number:
                pages[-1] += heading
                room -= heading_lines
            pages[-1].append(_latex_row(line))
            room -= 1
    lines = []
    for number, body in enumerate(pages):
        caption = "Rank-k approximations, continued." if number else _latex_text(_caption(sweeps))
        lines += [
            *([r"\clearpage"] if number and number % _MOST_FLOATS == 0 else []),
            r"\begin{table}[htbp]",
            r"\sloppy\footnotesize\setlength{\tabcolsep}{1pt}\renewcommand{\arraystretch}{1.15}",
            rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{'r' * len(columns)}@{{}}}}",
            r"\hline",
            _latex_row(columns),
            *body,
            r"\hline",
            r"\end{tabular*}",
            rf"\caption[Rank-$k$ approximations]{{{caption}}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(map(_latex_text, cells)) + r" \\"


def _latex_text(text: str) -> str:
    """The text as typed. A line may break after every 16 letters of a long word."""
    pieces = re.split(r"(\S{16})(?=\S)", unicodedata.normalize("NFC", text))
    escaped = r"\allowbreak{}".join("".join(map(_latex_character, piece)) for piece in pieces if piece)
    return re.sub(r"([-'])(?=\1)", r"\1{}", escaped)  # two of these would join into one sign


def _latex_character(character: str) -> str:
    if character in _LATEX_SIGNS or _LATEX_LETTERS.fullmatch(unicodedata.normalize("NFD", character)):
        return _LATEX_SIGNS.get(character, character)
    # XeLaTeX and LuaLaTeX take any script, and pdfLaTeX would stop, so it gets the character's number.
    return rf"\ifdefined\Uchar {character}\else[U+{ord(character):04X}]\allowbreak\fi{{}}"
