"""The command line: its commands, and how a run ends."""

import gc
import inspect
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from imgsvd import __version__
from imgsvd.cli import terminal
from imgsvd.errors import Error, UsageError
from imgsvd.files.atomic import abandon_writes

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
        status = typer.main.get_command(app).main(arguments, prog_name="imgsvd", standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "imgsvd"
        terminal.error(f"{error.format_message().rstrip('.')} (see '{command} --help')")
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
    """The program. The command runs in a thread, since only an idle main thread can answer Ctrl-C at once."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # What Pillow's complaints mean for a picture comes as a notice or an error of our own.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    logging.getLogger("PIL").addHandler(logging.NullHandler())
    # Importing Numba and compiling make millions of small objects that stay, and collecting often only slows them.
    gc.set_threshold(100_000)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    command = ThreadPoolExecutor(1).submit(run)
    while not command.done():
        wait([command], timeout=0.1)  # on Windows, an endless wait is deaf to signals
    try:
        sys.stdout.flush()
    except OSError:  # reported already, and Python would report it again as it exits
        os._exit(terminal.FAILED)
    gc.freeze()  # or Python would go through them all once more as it exits
    sys.exit(command.result())


def _stop(number: int, _frame: object) -> NoReturn:
    """Leave without waiting for compiled code, which cannot be interrupted."""
    signal.signal(number, signal.SIG_IGN)
    abandon_writes()
    terminal.interrupted()
    os._exit(128 + number)
