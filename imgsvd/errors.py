"""Every failure that the package expects."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Error(Exception):
    """An expected failure. Its message is one line: the cause and, where there is one, the way out."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle would call the constructor with the message, and subclasses take other arguments.
        return _restore, (type(self), self.args), self.__dict__


def _restore(kind: type[Error], args: tuple[Any, ...]) -> Error:
    return kind.__new__(kind, *args)


class UsageError(Error, ValueError):
    """An argument that is wrong whatever the input holds. The command line exits with status 2."""


class NewerFileError(Error):
    """A whole .isvd file that uses something this release does not know."""

    def __init__(self, unknown: str) -> None:
        super().__init__(f"the .isvd file needs a newer imgsvd: this one does not know its {unknown}")


class DamagedFileError(Error):
    """An .isvd file that is cut short, altered or inconsistent."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"the .isvd file is damaged ({cause}); copy or compress it again from its source")


@contextmanager
def untrusted_origin() -> Iterator[None]:
    """A stack's origin and shell are untrusted input, so any failure in using them means that the file is damaged."""
    try:
        yield
    except Error:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, struct.error) as error:
        raise DamagedFileError(f"its description of the frames does not fit them: {error}") from error
