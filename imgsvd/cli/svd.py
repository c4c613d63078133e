"""`imgsvd svd`: the singular value decomposition of a small matrix."""

import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer

from imgsvd.cli import terminal
from imgsvd.cli.options import Force, Json, Quiet
from imgsvd.cli.pca import MARKS, READING, Decimal, Encoding, SheetName
from imgsvd.files.source import about
from imgsvd.linalg.rank import resolve_ranks

EXAMPLES = """
imgsvd svd "3 2 2; 2 3 -2"             the factors, the rank and the kernel
imgsvd svd "[[1, 1/2], [2, 4]]" -k 1   also the closest matrix of rank 1
imgsvd svd "3 0; 4 5" -o out           every digit, and the circle's ellipse
"""


def svd(
    matrix: Annotated[
        str,
        typer.Argument(
            metavar="MATRIX",
            help='Its rows in quotes, as in "3 2 2; 2 3 -2" or as MATLAB, NumPy or LaTeX writes them; '
            "or a text, .xlsx or .npy file (- for a pipe).",
        ),
    ],
    rank: Annotated[
        int | None,
        typer.Option("--rank", "-k", min=1, metavar="K", help="Also give the closest matrix of rank K."),
    ] = None,
    header: Annotated[
        bool, typer.Option("--header/--no-header", help="Whether row 1 names the columns.", rich_help_panel=READING)
    ] = False,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write CSV files here, and a figure if 2x2.")
    ] = None,
    force: Force = False,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Show the SVD of a small matrix, with its rank, column space and kernel.

    The matrix is taken as it is. To centre its columns first, use imgsvd pca.
    """
    from imgsvd.cli.matrix_output import print_written, write_results
    from imgsvd.cli.svd_report import print_report
    from imgsvd.svd_report import SOMETIMES_WRITTEN, check_size, result_files, whole_svd
    from imgsvd.tables.grid import Format
    from imgsvd.tables.matrix import is_typed, parse_matrix, read_matrix

    typed = is_typed(matrix)
    with nullcontext() if typed else about(matrix), terminal.progress("Decomposing"):
        file = sys.stdin.buffer if matrix == "-" else matrix
        format = Format(False, header, MARKS.get(decimal), encoding, sheet)
        values, notices = (parse_matrix(matrix), []) if typed else read_matrix(file, format)
        check_size(values)
        found = whole_svd(values)
    for notice in notices:
        terminal.notice(f"{matrix}: {notice}")
    if rank:
        (rank,), too_high = resolve_ranks([rank], values.shape)
        for line in too_high:
            terminal.advice(line)

    values, results = values.astype(float), found.results(rank)
    inputs = [] if typed else [Path(matrix)]
    written = write_results(result_files(values, results), output, inputs, force, SOMETIMES_WRITTEN) if output else []
    if json:
        terminal.print_json(results | {"files": written})
    else:
        print_report(values, results)
        print_written(written, output)


def shield_minus(arguments: Sequence[str]) -> list[str]:
    """Put a space before a matrix that starts with a minus sign, which would otherwise be read as options."""
    return [
        f" {argument}" if re.match(r"-([\d.√]|sqrt)", argument) and before not in ("-o", "--output") else argument
        for before, argument in pairwise(["", *arguments])
    ]
