"""What the user sees: results on standard output, everything else on standard error, and all of it as plain text."""

import json
import math
import os
import re
import shutil
import sys
import textwrap
import threading
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TextIO

FAILED, WRONG_USAGE, SKIPPED = 1, 2, 3  # exit statuses
COMES_BACK = {
    "same bytes": "it will come back byte for byte",
    "same values": "it will come back with the same pages, types, values and tags, but other bytes",
    "same tags": "it will come back as the same file, with the samples as they are decoded",
}

_SECONDS_BEFORE_A_BAR = 0.7  # a shorter run needs none, and need not import Rich
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
_settings = {"quiet": False}
_compiler = {"busy": False, "parts": 0}  # shown in the progress bar


def set_quiet(quiet: bool) -> None:
    """From now on, print only errors, notices and JSON."""
    _settings["quiet"] = quiet


def safe(text: object) -> str:
    """The text as one line with its control characters spelled out, so that it cannot steer the terminal."""
    return "".join(ascii(letter)[1:-1] if _is_control(letter) else letter for letter in str(text))


def _is_control(letter: str) -> bool:
    return unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") or unicodedata.bidirectional(letter) in _REORDERING


def say(line: object = "", file: TextIO | None = None) -> None:
    """Print a line of results."""
    if not _settings["quiet"]:
        print(safe(line), file=file, flush=True)


def notice(message: object) -> None:
    """Tell of something that was lost or changed."""
    _tell(f"note: {message}")


def advice(message: object) -> None:
    """Tell of something that may help, where nothing was lost."""
    if not _settings["quiet"]:
        notice(message)


def error(message: object) -> None:
    """Tell of a failure."""
    _tell(f"error: {message}")


def _tell(message: str) -> None:
    """A script gets one line. For a terminal it is wrapped, so that no number is split."""
    message = _without_python_names(message)
    lines = wrapped(message, "", "  ") if sys.stderr.isatty() else [safe(message)]
    print(*lines, sep="\n", file=sys.stderr, flush=True)


def wrapped(text: str, first_indent: str = "", indent: str = "") -> list[str]:
    """The text as lines that fit the terminal. They are broken only at spaces."""
    columns = shutil.get_terminal_size().columns
    wrapper = textwrap.TextWrapper(columns, first_indent, indent, break_long_words=False, break_on_hyphens=False)
    return wrapper.wrap(safe(text))


def _without_python_names(message: str) -> str:
    """The library names an option in both ways, as "--rmse (rmse=)". A terminal needs only the first."""
    return re.sub(r"(-[a-z][a-z-]*) \(\w+=\)", r"\1", message)


def interrupted() -> None:
    """The message after Ctrl-C. It bypasses Python's streams, whose locks another thread may hold."""
    wipe_bar_and_show_cursor = b"\r\x1b[2K\x1b[?25h"
    with suppress(OSError):
        os.write(2, (wipe_bar_and_show_cursor if os.isatty(2) else b"") + b"interrupted\n")


def size(count: int) -> str:
    """A length in bytes for people, in powers of 1,000."""
    if count < 1000:
        return f"{count} B"
    if count < 999_950:
        return f"{count / 1e3:.1f} kB"
    return f"{count / 1e6:.2f} MB" if count < 999_995_000 else f"{count / 1e9:.2f} GB"


def figure(value: float) -> str:
    """An error for people, with at least three digits."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def counted(count: int, noun: str) -> str:
    """Such as "1 file" or "1,200 files"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def decibels(psnr: float) -> str:
    """A PSNR for people."""
    return "exact" if math.isinf(psnr) else f"{psnr:.2f} dB"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, left: int = 1) -> None:
    """Print aligned columns, the first `left` of them flush left and the rest flush right. No cell is ever cut."""
    lines = [header, *rows]
    widths = [max(map(width, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * count for count in widths])
    for line in lines:
        say(table_line(line, widths, flush_left=range(left)))


def table_line(cells: Sequence[object], widths: Sequence[int], flush_left: Container[int]) -> str:
    """One line of a table. The columns not in `flush_left` are flush right."""
    padded = []
    for index, (cell, room) in enumerate(zip(cells, widths, strict=True)):
        padding = " " * (room - width(cell))
        padded.append(safe(cell) + padding if index in flush_left else padding + safe(cell))
    return "  ".join(padded).rstrip()


def width(text: object) -> int:
    """How many cells of a terminal the text takes."""
    if (shown := safe(text)).isascii():
        return len(shown)
    from rich.cells import cell_len

    return cell_len(shown)


def print_json(document: object, file: TextIO | None = None) -> None:
    """Print one strict JSON document. It may hold arrays and paths; infinity and NaN become null."""
    print(json.dumps(_plain(document), indent=2, allow_nan=False), file=file)


def _plain(value: Any, name: object = None) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item, key) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, name) for item in value]
    if isinstance(value, str) and name in ("error", "message", "notices"):
        return _without_python_names(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def show_compiling(busy: bool) -> None:
    """Have the bar count the parts of the codec as they are compiled, since the job itself stands still meanwhile."""
    _compiler.update(busy=busy, parts=_compiler["parts"] + busy)


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """A bar, if standard error is a terminal; without a total it only shows that work goes on.

    Gives `update(done=None, total=None, label=None)`, which changes what it is given.
    """
    state: dict[str, Any] = {"description": safe(label), "total": total, "completed": 0}
    finished = threading.Event()

    def update(done: float | None = None, total: float | None = None, label: str | None = None) -> None:
        changes = {"description": label and safe(label), "total": total, "completed": done}
        state.update({key: value for key, value in changes.items() if value is not None})

    painter = threading.Thread(target=_show_bar, args=(state, finished))
    painter.start()
    try:
        yield update
    finally:
        finished.set()
        painter.join()


def _show_bar(state: dict[str, Any], finished: threading.Event) -> None:
    if _settings["quiet"] or not sys.stderr.isatty() or finished.wait(_SECONDS_BEFORE_A_BAR):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    # Lines printed meanwhile go above the bar, unless they are meant for a file or a pipe.
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(**state)
        while not finished.wait(0.1):
            aside = f" (compiling part {_compiler['parts']})" if _compiler["busy"] else ""
            bar.update(task, **state | {"description": state["description"] + aside})
