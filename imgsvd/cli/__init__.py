"""The command line: its commands, and how a failure becomes one line."""

import inspect
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any, NoReturn, get_args, get_type_hints

import typer

from imgsvd import __version__
from imgsvd.cli import terminal
from imgsvd.cli.process import run_as_program
from imgsvd.errors import Error, UsageError
from imgsvd.files.atomic import abandon_writes as abandon_writes

# Each has a module of its name, with a function of that name, the `EXAMPLES` that end its help, and any `SETTINGS`.
COMMANDS = ("sweep", "compress", "decompress", "info", "explain", "pca")

EXAMPLES = """
imgsvd sweep photo.jpg -k 1,20,40,60     rank-k pictures, a grid and a chart
imgsvd compress photo.jpg --size 200kB   a small file, photo.isvd
imgsvd decompress photo.isvd             and back, as photo.decoded.png
imgsvd explain photo.jpg                 a lesson made from this picture
imgsvd pca table.csv --standardize       principal components
"""


def _epilog(examples: str) -> str:
    lines = [f"  {line}" for line in inspect.cleandoc(examples).splitlines() if line.strip()]
    return "\n".join(["\b", "Examples:", *lines])  # \b keeps the lines from being wrapped


def _show_version(asked: bool) -> None:
    if asked:
        print(f"imgsvd {__version__}")
        raise typer.Exit


# Typer's own flags default to None, and to check that it imports Pydantic, which would double the time of `info`.
_FLAGS_OFF = {"help": False, "install_completion": False, "show_completion": False, "info": {"help": False}}

# Plain help, because Rich's takes longer to import than all the rest.
app = typer.Typer(
    rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"], "default_map": _FLAGS_OFF}
)


@app.callback(epilog=_epilog(EXAMPLES), invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Image compression by singular value decomposition."""
    if context.invoked_subcommand is None:
        print(context.get_help())
        raise typer.Exit(terminal.WRONG_USAGE)


def _register(name: str) -> None:
    module = import_module(f"imgsvd.cli.{name}")
    function, settings = getattr(module, name), getattr(module, "SETTINGS", {})
    summary = (inspect.getdoc(function) or "").partition("\n")[0]  # whole, where Typer would cut it short
    app.command(name, short_help=summary, epilog=_epilog(module.EXAMPLES), **settings)(function)


for _name in COMMANDS:
    _register(_name)


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command line, and give its exit status. An expected failure becomes one line."""
    try:
        # On Windows, Typer would take the brackets in an existing name for a wildcard.
        status = typer.main.get_command(app).main(
            arguments, prog_name="imgsvd", standalone_mode=False, windows_expand_args=False
        )
        sys.stdout.flush()
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "imgsvd"
        terminal.error(f"{_complaint(error)} (see '{command} --help')")
        return error.exit_code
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


def main() -> NoReturn:
    run_as_program(run)


def _complaint(error: Any) -> str:
    """What is wrong with a command line. For a bad number, it says what the option takes."""
    if type(error) is typer.BadParameter and error.param and error.ctx:
        hint = get_type_hints(inspect.unwrap(error.ctx.command.callback), include_extras=True)[error.param.name]
        kind, option = get_args(hint)
        kinds = get_args(kind) or (kind,)
        if int in kinds or float in kinds:
            number = "a whole number" if int in kinds else "a number"
            span = "".join(
                f" {word} {end}" for word, end in (("from", option.min), ("up to", option.max)) if end is not None
            )
            return f"{max(error.param.opts, key=len)} takes {number}{span}"
    return error.format_message().rstrip(".")
