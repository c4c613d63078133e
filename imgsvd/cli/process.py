"""The program as a process: its streams and its signals."""

import gc
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NoReturn

from imgsvd.cli import terminal
from imgsvd.files.atomic import abandon_writes

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def run_as_program(command: Callable[[], int]) -> NoReturn:
    """Run a command and exit with its status. It runs in a thread, since only an idle main thread can answer Ctrl-C."""
    _prepare_streams()
    _route_messages()
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as nohup leaves SIGHUP
            signal.signal(number, _stop)
    running = ThreadPoolExecutor(1).submit(command)
    while not running.done():
        wait([running], timeout=0.1)  # on Windows, an endless wait would ignore signals
    try:
        sys.stdout.flush()
    except OSError:  # reported already, and Python would report it again as it exits
        os._exit(terminal.FAILED)
    gc.freeze()  # saves time: as it exits, Python would search all that was imported for garbage
    sys.exit(running.result())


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
