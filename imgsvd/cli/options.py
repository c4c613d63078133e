"""Options that mean the same in every command."""

import glob
import os
import sys
from collections.abc import Iterable
from typing import Annotated

import typer

Force = Annotated[bool, typer.Option("--force", "-f", help="Replace outputs that exist. An input is never replaced.")]
Json = Annotated[bool, typer.Option("--json", help="Print the results as one JSON document.")]
Gray = Annotated[bool, typer.Option("--gray", help="Work on the picture's luma instead of its colours.")]
BatchOutput = Annotated[
    str | None,
    typer.Option(
        "--output", "-o", metavar="PATH", help="A file, - for a pipe, or a folder.  [default: beside each input]"
    ),
]
Recursive = Annotated[
    bool,
    typer.Option("--recursive", "-r", help="Go through folders, mirroring them under -o. Finished files are kept."),
]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="Cores to use, shared among the files.  [default: all]"),
]


def expand_wildcards(names: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Expand *, ? and ~ on Windows, whose shells leave that to the program. A name that exists means that file."""
    return [match for name in map(os.fspath, names) for match in _matches(name)]


def _matches(name: str) -> list[str]:
    if sys.platform != "win32" or os.path.lexists(name):
        return [name]
    from imgsvd.files.tree import natural_key

    # Brackets are ordinary letters there: a missing img[1].jpg must not turn into img1.jpg.
    pattern = os.path.expanduser(name).replace("[", "[[]")  # noqa: PTH111
    return sorted(glob.glob(pattern, recursive=True), key=natural_key) or [name]  # noqa: PTH207
