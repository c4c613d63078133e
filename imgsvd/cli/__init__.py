"""The program: its commands, its streams and signals, and how a failure becomes one line."""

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
from typing import Annotated, Any, NoReturn

import typer

from imgsvd import __version__
from imgsvd.cli import terminal
from imgsvd.cli.help import PlainHelpCommand, complaint, epilog
from imgsvd.errors import Error, UsageError
from imgsvd.files.atomic import abandon_writes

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
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def main() -> NoReturn:
    """Run the command line and exit with its status. It runs in a thread, so that the main one can answer Ctrl-C."""
    _prepare_streams()
    _route_messages()
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as nohup leaves SIGHUP
            signal.signal(number, _stop)
    running = ThreadPoolExecutor(1).submit(run)
    while not running.done():
        wait([running], timeout=0.1)  # on Windows, an endless wait would ignore signals
    try:
        sys.stdout.flush()
    except OSError:  # reported already, and Python would report it again as it exits
        os._exit(terminal.FAILED)
    gc.freeze()  # saves time: as it exits, Python would search all that was imported for garbage
    sys.exit(running.result())


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command line, and give its exit status. An expected failure becomes one line."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if "svd" in arguments[:1]:
        arguments = import_module("imgsvd.cli.svd").shield_minus(arguments)
    try:
        # On Windows, Typer would take the brackets in an existing name for a wildcard.
        program = _program(arguments)
        status = program.main(arguments, prog_name="imgsvd", standalone_mode=False, windows_expand_args=False)
        if status != terminal.FAILED:  # the failure may have been in writing to it
            sys.stdout.flush()
    except _PARSE_ERROR as error:
        command = error.ctx.command_path if error.ctx else "imgsvd"
        terminal.error(f"{complaint(error)} (see '{command} --help')")
        return terminal.WRONG_USAGE
    except Error as error:
        terminal.error(str(error))
        return terminal.WRONG_USAGE if isinstance(error, UsageError) else terminal.FAILED
    except MemoryError:
        terminal.error("not enough memory; close other programs, or reduce the input")
        return terminal.FAILED
    except OSError as error:  # only standard output can raise this, since files report their own errors
        terminal.error(f"the results cannot be written ({error.strerror or error})")
        return terminal.FAILED
    finally:
        terminal.set_quiet(False)
    return status or 0


def _program(arguments: Sequence[str]) -> Any:
    """The program with the command that the arguments name, or with all of them."""
    # Plain help, because Rich's takes longer to import than all the rest.
    app = typer.Typer(rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})
    app.callback(epilog=epilog(EXAMPLES), invoke_without_command=True)(_top)
    for name in [name for name in COMMANDS if name in arguments[:1]] or COMMANDS:
        module = import_module(f"imgsvd.cli.{name}")
        function = getattr(module, name)
        summary = (inspect.getdoc(function) or "").partition("\n")[0]  # whole, where Typer would cut it short
        app.command(name, cls=PlainHelpCommand, short_help=summary, epilog=epilog(module.EXAMPLES))(function)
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


def _prepare_streams() -> None:
    # Python gives None for a closed stream. A stand-in opened in the wrong mode fails like any other bad file.
    sys.stdin = sys.stdin or os.fdopen(os.pipe()[1], "r")
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "compiling"):
            terminal.show_compiling(record.compiling)
        elif record.levelno >= logging.INFO:
            (terminal.advice if record.levelno == logging.INFO else terminal.notice)(record.getMessage())


def _route_messages() -> None:
    """Show the package's log as notices. Other libraries' warnings are hidden, since we report the causes."""
    warnings.filterwarnings("ignore", module=r"PIL\.")
    logging.getLogger().addHandler(logging.NullHandler())
    logging.getLogger("imgsvd").addHandler(_Notices())
    logging.getLogger("imgsvd").setLevel(logging.DEBUG)


def _stop(number: int, _frame: object) -> NoReturn:
    """Leave without waiting for compiled code, which cannot be interrupted."""
    signal.signal(number, signal.SIG_IGN)
    abandon_writes()
    terminal.interrupted()
    os._exit(128 + number)
