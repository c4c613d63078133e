"""`imgsvd view`: .isvd files in a page that any browser opens."""

from pathlib import Path
from typing import Annotated

import typer

from imgsvd.cli import terminal
from imgsvd.cli.options import Force, Json, Quiet, expand_wildcards
from imgsvd.errors import Error, UsageError
from imgsvd.files.atomic import check_outputs, write_file

EXAMPLES = """
imgsvd view photo.isvd              writes view.html; open it in a browser
imgsvd view small -o holiday.html   a gallery of a folder, to send to anyone
imgsvd view                         a page to drop files on
imgsvd view --script imgsvd.mjs     the decoder alone, for your own pages
"""


def view(
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="INPUT", help=".isvd files, or folders of them.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The page.  [default: view.html]")
    ] = None,
    script: Annotated[
        Path | None, typer.Option("--script", metavar="FILE", help="Write no page, but the decoder as an ES module.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Put .isvd files in a page that any browser opens.

    The page is one HTML file that holds the files and their decoder. It works offline, and needs no Python.
    """
    if script is None:
        _write_page(expand_wildcards(inputs or []), output or Path("view.html"), force, as_json)
    elif inputs or output:
        raise UsageError("--script writes the decoder alone, so it takes no INPUT and no -o")
    else:
        _write_script(script, force, as_json)


def _write_script(path: Path, force: bool, as_json: bool) -> None:
    if path.suffix.lower() not in (".mjs", ".js"):
        raise UsageError(f"{path}: the decoder is JavaScript, so give --script a name that ends in .mjs or .js")
    check_outputs([path], force=force)
    from imgsvd.viewer.builder import module_text

    size = write_file(path, module_text().encode(), force=force)
    if as_json:
        terminal.print_json({"script": path, "bytes": size})
    else:
        terminal.say(f"Decoder  {path} ({terminal.size(size)})")


def _write_page(inputs: list[str], path: Path, force: bool, as_json: bool) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: the viewer is a web page, so give -o a name that ends in .html")
    from imgsvd.viewer.builder import find_files, page_bytes, read_checked

    found = find_files(inputs)
    check_outputs([path], inputs=found, force=force)
    files, errors = [], []
    for source, name in found.items():
        try:
            files.append((name, read_checked(source)))
        except Error as error:
            errors.append(str(error))
            terminal.error(error)
    if errors and not files:
        raise typer.Exit(terminal.FAILED)

    size = write_file(path, page_bytes(files), inputs=found, force=force)
    if as_json:
        terminal.print_json({"page": path, "bytes": size, "files": [name for name, _ in files], "errors": errors})
    else:
        holds = {0: "drop .isvd files on it", 1: "1 file"}.get(len(files), f"{len(files):,} files")
        terminal.say(f"Page  {path} ({terminal.size(size)}; {holds})")
        terminal.say(f"Open  {path.absolute().as_uri()}")
    if errors:
        raise typer.Exit(terminal.FAILED)
