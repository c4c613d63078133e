"""Opening an input, so that any failure is a one-line error that names it."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from imgsvd.errors import Error, UsageError

Source = str | os.PathLike[str] | bytes | BinaryIO


@contextmanager
def about(name: object) -> Iterator[None]:
    """Start the message of any `Error` raised inside with `name`, unless it does already."""
    try:
        yield
    except Error as error:
        if not str(error).startswith(f"{name}: "):
            error.args = (f"{name}: {error}",)
        raise


@contextmanager
def opened(source: Source) -> Iterator[BinaryIO]:
    """A path, bytes or a binary file as a seekable file that starts at 0 and is not empty."""
    with ExitStack() as stack:
        file: BinaryIO
        try:
            if isinstance(source, str | os.PathLike):
                stack.enter_context(about(os.fspath(source)))
                if Path(source).is_dir():
                    raise Error("this is a folder; name a file in it")
                file = stack.enter_context(Path(source).open("rb"))
            else:
                file = io.BytesIO(source) if isinstance(source, bytes | bytearray | memoryview) else source
            if isinstance(file, io.TextIOBase) or not hasattr(file, "seekable"):
                raise UsageError(f"the input must be a path, bytes or a binary file, not {type(source).__name__}")
            if not file.seekable() or file.tell():
                file = io.BytesIO(file.read())
            if not length(file):
                raise Error("the file is empty; copy or download it again")
            yield file
        except FileNotFoundError as error:
            raise Error("no such file; check the name") from error
        except OSError as error:
            raise Error(f"cannot be read ({error.strerror or error})") from error


def length(file: BinaryIO) -> int:
    """The length of a seekable file, which is left at its start."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size


def peek(file: BinaryIO, count: int) -> bytes:
    """The first bytes of a seekable file, which is left at its start."""
    file.seek(0)
    start = file.read(count)
    file.seek(0)
    return start
