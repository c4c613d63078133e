"""The files that a stack came from, written back from their shells."""

from dataclasses import replace
from typing import BinaryIO

from imgsvd.errors import DamagedFileError, untrusted_origin
from imgsvd.files.stacks.arrays import rebuild_array
from imgsvd.model.shell import FileShell, Shell
from imgsvd.model.stack import Stack


def write_from_shell(file: BinaryIO, shell: FileShell, stack: Stack) -> None:
    """Write one file, and check it against its hash if it has one. It must be new, seekable and readable."""
    from imgsvd.files.tiff.rebuilding import rebuild_tiff

    with untrusted_origin():
        (rebuild_tiff if shell.layout["format"] == "tiff" else rebuild_array)(file, shell, stack)
    if shell.sha256 and shell.with_hash_of(file).sha256 != shell.sha256:
        raise DamagedFileError("it does not give back the bytes of the file that was compressed")


def for_changed_samples(shell: Shell) -> Shell:
    """Without the hashes, and without whatever was made from the samples as they were."""
    if shell.files[0].layout.get("format") != "tiff":
        files = [replace(file, sha256=None) if file.cuts else file for file in shell.files]
    else:
        from imgsvd.files.tiff.shell import without_stale

        with untrusted_origin():
            files = [*map(without_stale, shell.files)]
    return replace(shell, files=files, has_own_samples=False)


def without_location(shell: Shell) -> Shell:
    """The same shell, if no camera has left its location there."""
    from imgsvd.files.metadata import location

    files = [*map(location.without_location, shell.files)]
    return shell if files == shell.files else replace(shell, files=files)
