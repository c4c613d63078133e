"""Options that mean the same in every command."""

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
