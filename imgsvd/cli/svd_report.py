"""The report that `imgsvd svd` prints, with its matrices as they are written on paper."""

import math
import shutil
from typing import Any

import numpy as np

from imgsvd.cli import terminal
from imgsvd.cli.matrix_output import measurements, prose, section, zero_rounding_error
from imgsvd.cli.terminal import counted

_MOST_ROWS, _FIRST_ROWS, _MOST_COLUMNS = 16, 6, 30


def print_report(matrix: np.ndarray, results: dict[str, Any]) -> None:
    s, rank = results["s"], results["rank"]
    prose("The thin SVD, A = UΣVᵀ. Each row of Vᵀ has its largest entry positive.")
    _print_matrix("A", matrix)
    _print_matrix("U", zero_rounding_error(results["u"]))
    _print_matrix("Σ", np.diag(s))
    _print_matrix("Vᵀ", zero_rounding_error(results["vt"]))
    section(f"Singular values: {_listed(s)}")
    if 1e-150 < s[0] < 1e150:
        prose(f"Their squares, which are eigenvalues of AᵀA: {_listed(s**2)}")
    prose(f"The rank is {rank}, which counts the singular values above 0.")
    _print_subspaces(results)
    if "k" in results:
        _print_approximation(results)


def _print_subspaces(results: dict[str, Any]) -> None:
    if rank := results["rank"]:
        section(f"The column space has {counted(rank, 'dimension')}. An orthonormal basis, from U:")
        _print_matrix("", zero_rounding_error(results["column_space"]))
    else:
        section("The column space holds only the vector 0.")
    if nullity := results["kernel"].shape[1]:
        section(f"The kernel, where Ax = 0, has {counted(nullity, 'dimension')}. An orthonormal basis, in columns:")
        _print_matrix("", zero_rounding_error(results["kernel"]))
    else:
        section("The kernel, where Ax = 0, holds only the vector 0: the columns of A are independent.")


def _print_approximation(results: dict[str, Any]) -> None:
    k, s, frobenius, spectral = (results[name] for name in ("k", "s", "frobenius_error", "spectral_error"))
    if k >= results["rank"]:
        section(
            f"The rank of A is no more than {k}, so the closest matrix of at most that rank is A, with errors of 0."
        )
        return
    section(f"The closest matrix of rank {k} keeps the first {'singular value' if k == 1 else f'{k} singular values'}:")
    _print_matrix(f"A{k}", zero_rounding_error(results["approximation"]))
    terminal.say()
    dropped = [f"σ{number}²" for number in range(k + 1, len(s) + 1)]
    terms = " + ".join(dropped if len(dropped) <= 3 else [dropped[0], "...", dropped[-1]])
    terminal.say(
        f"Frobenius norm of A - A{k}: √({terms}) = {frobenius:.6g}, which is {frobenius / math.hypot(*s):.2%} of A's"
    )
    terminal.say(f"Spectral norm of A - A{k}:  σ{k + 1} = {spectral:.6g}, which is {spectral / s[0]:.2%} of A's")
    if math.isclose(s[k - 1], s[k], rel_tol=1e-12):
        prose(f"Since σ{k} = σ{k + 1}, other matrices of rank {k} are just as close.")


def _print_matrix(name: str, values: np.ndarray) -> None:
    """Between brackets. Of a matrix that is too large for the terminal, only the top left corner is shown."""
    rows = len(values) if len(values) <= _MOST_ROWS else _FIRST_ROWS
    corner = values[:rows, :_MOST_COLUMNS]
    columns = [[*cells, "..."] if rows < len(values) else cells for cells in measurements(corner)]
    ends = 10 + np.cumsum([2 + max(map(len, cells)) for cells in columns])
    room = shutil.get_terminal_size().columns - 1
    if len(columns) < values.shape[1] or ends[-1] > room:
        columns = [*columns[: max(1, int((ends <= room - 5).sum()))], ["..."] * len(columns[0])]
    widths = [max(map(len, cells)) for cells in columns]
    terminal.say()
    for number, cells in enumerate(zip(*columns, strict=True)):
        label = f"{name} =" if name and number == (len(columns[0]) - 1) // 2 else ""
        terminal.say(f"{label:>6} [ {'  '.join(map(str.rjust, cells, widths))} ]")
    if "..." in columns[-1]:
        terminal.say(f"{'':6} The whole is {len(values):,}×{values.shape[1]:,}; -o and --json give all the results.")


def _listed(values: np.ndarray) -> str:
    texts = [f"{value:.6g}" for value in values]
    return ", ".join(texts if len(texts) <= _MOST_ROWS else [*texts[:10], "...", texts[-1]])
