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
from imgsvd.cli.table_options import MARKS, Decimal, Encoding, SheetName
from imgsvd.files.atomic import check_outputs, write_files
from imgsvd.files.source import about
from imgsvd.linalg.rank import resolve_ranks

EXAMPLES = """
imgsvd svd "3 2 2; 2 3 -2"             the factors, the rank and the kernel
imgsvd svd "[[1, 1/2], [2, 4]]" -k 1   also the closest matrix of rank 1
imgsvd svd matrix.csv -o out           every digit, as CSV files
"""

_ALWAYS_WRITTEN = ("u", "s", "vt", "column_space", "kernel")


def svd(
    matrix: Annotated[
        str,
        typer.Argument(
            metavar="MATRIX",
            help='Its rows in quotes, as in "3 2 2; 2 3 -2"; or a CSV, text, .xlsx or .npy file (- for a pipe).',
        ),
    ],
    rank: Annotated[
        int | None,
        typer.Option(
            "--rank", "-k", min=1, metavar="K", help="Also give the closest matrix of rank K, and its errors."
        ),
    ] = None,
    header: Annotated[
        bool, typer.Option("--header/--no-header", help="Whether a file's first row names the columns.")
    ] = False,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write the matrices as CSV files here.")
    ] = None,
    force: Force = False,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Show the SVD of a small matrix, with its rank, column space and kernel.

    The matrix is taken as it is. To centre its columns first, use imgsvd pca.
    """
    from imgsvd.cli.svd.report import print_report
    from imgsvd.pca_report.matrix import is_typed, parse_matrix, read_matrix
    from imgsvd.pca_report.tables.grid import Format
    from imgsvd.pca_report.whole_svd import matrix_csv, whole_svd

    typed = is_typed(matrix)
    inputs = [] if typed else [Path(matrix)]
    names = (*_ALWAYS_WRITTEN, "approximation") if rank else _ALWAYS_WRITTEN
    paths = {name: output / f"{name}.csv" for name in names} if output else {}
    check_outputs(paths.values(), inputs=inputs, force=force)

    with nullcontext() if typed else about(matrix), terminal.progress("Decomposing"):
        file = sys.stdin.buffer if matrix == "-" else matrix
        format = Format(False, header, MARKS.get(decimal), encoding, sheet)
        values, notes = (parse_matrix(matrix), []) if typed else read_matrix(file, format)
        found = whole_svd(values)
        notes = [f"{matrix}: {note}" for note in notes]
        if rank:
            (rank,), too_high = resolve_ranks([rank], values.shape)
            notes += too_high
        results = found.results(rank)

    write_files({path: matrix_csv(results[name]) for name, path in paths.items()}, inputs=inputs, force=force)
    if output and not rank and (output / "approximation.csv").exists():
        notes.append(f"{output}: not from this run, and left as found: approximation.csv")
    for note in notes:
        terminal.notice(note)
    if json:
        terminal.print_json(results | {"files": list(paths.values())})
    else:
        print_report(found.matrix, results, list(paths.values()), output)


def shield_minus(arguments: Sequence[str]) -> list[str]:
    """Put a space before a matrix that starts with a minus sign, which would otherwise be read as options."""
    return [
        f" {argument}" if re.match(r"-([\d.√]|sqrt)", argument) and before not in ("-o", "--output") else argument
        for before, argument in pairwise(["", *arguments])
    ]
