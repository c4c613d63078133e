"""Options that mean the same in every command."""

import glob
import os
import re
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from imgsvd.cli.terminal import set_quiet
from imgsvd.errors import UsageError

Force = Annotated[bool, typer.Option("--force", "-f", help="Replace outputs that exist. An input is never replaced.")]
Json = Annotated[bool, typer.Option("--json", help="Print the results as one JSON document.")]
Quiet = Annotated[
    bool, typer.Option("--quiet", callback=set_quiet, help="Print only errors, and notices that something was lost.")
]
Gray = Annotated[bool, typer.Option("--gray", help="Use only the brightness (luma), and not the colours.")]
Resize = Annotated[
    int | None,
    typer.Option("--resize", min=1, metavar="N", help="First reduce the longer side to at most N pixels."),
]
Axes = Annotated[
    str | None, typer.Option("--axes", metavar="YXC", help="A .npy file's axes. Y and X are its rows and columns.")
]
output_option = partial(typer.Option, rich_help_panel="The output")
BatchOutput = Annotated[
    str | None,
    output_option("--output", "-o", metavar="PATH", help="A file, a folder or - for a pipe; else beside each input."),
]
_many = partial(typer.Option, rich_help_panel="Many files")
Recursive = Annotated[
    bool, _many("--recursive", "-r", help="Go through folders, mirroring them under -o. Finished files are kept.")
]
CopyRest = Annotated[bool, _many("--copy-rest", help="Also copy the files that were not converted.")]
Jobs = Annotated[
    int | None, _many("--jobs", "-j", min=1, metavar="N", help="Cores to use, shared among the files.  [default: all]")
]

_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?|\.\d+) *(?:([kmg])(i?))?b?", re.IGNORECASE)


def parse_size(text: str) -> int:
    """Read 5000, 200kB or 1.5MB, in powers of 1,000; or 200KiB, in powers of 1,024."""
    if match := _SIZE.fullmatch(text.strip()):
        number, prefix, binary = match.groups()
        unit = (1024 if binary else 1000) ** " kmg".index((prefix or " ").lower())
        if size := int(round(float(number) * unit, 3)):  # rounded first, since 8.2 × 1,000 falls just short in floats
            return size
    raise UsageError(f"--size takes a number of bytes above 0, such as 5000, 200kB or 1.5MB, not {text!r}")


def chosen_format(format: str | None, output: str | None, by_suffix: dict[str, str], offer: str) -> str | None:
    """The format that --format or the suffix of the output file names. `offer` says which there are."""
    asked = {f"--format {format}": f".{format}"} if format is not None else {}
    if output and Path(output).suffix:
        asked[f"-o {output}"] = Path(output).suffix
    for option, suffix in asked.items():
        if suffix.lower() not in by_suffix:
            raise UsageError(f"{option}: {offer}; choose one of those")
    if len(chosen := {by_suffix[suffix.lower()] for suffix in asked.values()}) > 1:
        raise UsageError(f"{' and '.join(asked)} disagree; leave one out")
    return next(iter(chosen), None)


def expand_wildcards(names: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Expand *, ? and ~ on Windows, whose shells leave that to the program. A name that exists means that file."""
    return [match for name in names for match in _matches(os.fspath(name))]


def _matches(name: str) -> list[str]:
    if sys.platform != "win32" or os.path.lexists(name):
        return [name]
    from imgsvd.files.tree import natural_key

    # Brackets are ordinary letters there: a missing img[1].jpg must not turn into img1.jpg.
    pattern = os.path.expanduser(name).replace("[", "[[]")  # noqa: PTH111
    return sorted(glob.glob(pattern, recursive=True), key=natural_key) or [name]  # noqa: PTH207
