"""Every failure that the package expects."""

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
