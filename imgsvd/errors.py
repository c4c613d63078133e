"""Every failure that the package expects."""


class Error(Exception):
    """An expected failure. Its message is one line: the cause and, where there is one, the way out."""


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
