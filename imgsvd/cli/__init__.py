"""The command line: its commands, and how a failure becomes one line."""

import inspect
import sys
from collections.abc import Sequence
from enum import EnumType
from importlib import import_module
from typing import Annotated, Any, NoReturn, get_args

import typer

from imgsvd import __version__
from imgsvd.cli import terminal
from imgsvd.cli.help import PlainHelpCommand, declaration
from imgsvd.cli.process import run_as_program
from imgsvd.errors import Error, UsageError

# Each has a module of its name, with a function of that name and the `EXAMPLES` that end its help.
COMMANDS = ("sweep", "compress", "decompress", "info", "view", "explain", "svd", "pca")

EXAMPLES = """
imgsvd sweep photo.jpg -k 1,20,40,60     rank-k pictures, a grid and a chart
imgsvd compress photo.jpg --size 200kB   a small file, photo.isvd
imgsvd compress cube.tif --noise 1       a stack of bands, down to its noise
imgsvd decompress photo.isvd             and back, as photo.decoded.png
imgsvd view photo.isvd                   a page that shows it in any browser
imgsvd explain photo.jpg                 a lesson made from this picture
imgsvd svd "3 2 2; 2 3 -2" -k 1          the SVD of a small matrix
imgsvd pca table.csv --standardize       principal components
"""

# Click's UsageError, whether Typer depends on Click or holds a copy of it.
_PARSE_ERROR: Any = typer.BadParameter.__base__


def main() -> NoReturn:
    run_as_program(run)


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command line, and give its exit status. An expected failure becomes one line."""
    arguments = sys.argv[1:] if arguments is None else arguments
    terminal.set_quiet(False)
    if "svd" in arguments[:1]:
        arguments = import_module("imgsvd.cli.svd").shield_minus(arguments)
    try:
        # On Windows, Typer would take the brackets in an existing name for a wildcard.
        program = _program(arguments)
        status = program.main(arguments, prog_name="imgsvd", standalone_mode=False, windows_expand_args=False)
        if status != terminal.FAILED:  # or else the failure may be that very stream's
            sys.stdout.flush()
    except _PARSE_ERROR as error:
        command = error.ctx.command_path if error.ctx else "imgsvd"
        terminal.error(f"{_complaint(error)} (see '{command} --help')")
        return terminal.WRONG_USAGE
    except Error as error:
        terminal.error(str(error))
        return terminal.WRONG_USAGE if isinstance(error, UsageError) else terminal.FAILED
    except MemoryError:
        terminal.error("not enough memory; close other programs, or reduce the input")
        return terminal.FAILED
    except OSError as error:  # inputs and files explain their own, which leaves the report's stream
        terminal.error(f"the results cannot be written ({error.strerror or error})")
        return terminal.FAILED
    return status or 0


def _program(arguments: Sequence[str]) -> Any:
    """The program with the command that the arguments name, or with all of them."""
    # Plain help, because Rich's takes longer to import than all the rest.
    app = typer.Typer(rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})
    app.callback(epilog=_epilog(EXAMPLES), invoke_without_command=True)(_top)
    for name in [name for name in COMMANDS if name in arguments[:1]] or COMMANDS:
        module = import_module(f"imgsvd.cli.{name}")
        function = getattr(module, name)
        summary = (inspect.getdoc(function) or "").partition("\n")[0]  # whole, where Typer would cut it short
        app.command(name, cls=PlainHelpCommand, short_help=summary, epilog=_epilog(module.EXAMPLES))(function)
    return typer.main.get_command(app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"imgsvd {__version__}")
        raise typer.Exit


def _top(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Image compression by singular value decomposition.

    Ordinary viewers cannot open .isvd files. To see one, use view or decompress.
    """
    if context.invoked_subcommand is None:
        print(context.get_help())
        raise typer.Exit(terminal.WRONG_USAGE)


def _epilog(examples: str) -> str:
    lines = [f"  {line}" for line in inspect.cleandoc(examples).splitlines() if line.strip()]
    return "\n".join(["\b", "Examples:", *lines])  # \b keeps the lines from being wrapped


def _complaint(error: Any) -> str:
    """What is wrong with a command line. For a bad value, it says what the option takes."""
    is_bad_value = type(error) is typer.BadParameter and error.param is not None
    if not is_bad_value:
        return error.format_message().rstrip(".")
    annotation, option = declaration(error.ctx.command, error.param)
    kind: Any = next(iter(get_args(annotation)), annotation)  # without its "| None"
    if isinstance(kind, EnumType):
        takes = "one of " + ", ".join(map(str, kind))
    elif kind in (int, float):
        ends = [f" {word} {end}" for word, end in (("from", option.min), ("up to", option.max)) if end is not None]
        takes = ("a whole number" if kind is int else "a number") + "".join(ends)
    else:
        return error.format_message().rstrip(".")
    return f"{max(error.param.opts, key=len)} takes {takes}"
