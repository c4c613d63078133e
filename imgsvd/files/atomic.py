"""Writing files whole or not at all, and checking before the work that they can be written."""

import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from imgsvd.errors import Error

Content = bytes | Callable[[BinaryIO], object]  # the bytes, or a function that writes them

# Drafts being written and folders made for them, oldest first, so that an interrupt can remove them.
_unfinished: list[Path] = []
_lock = threading.Lock()


class OutputExistsError(Error):
    """An output that is there already, and that nobody asked to replace."""


def identities(paths: Iterable[Path]) -> set[tuple[int, int]]:
    """What the existing files among `paths` are on the disk, whatever link or spelling leads to them."""
    found = set()
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            found.add((status.st_dev, status.st_ino))
    return found


def check_outputs(paths: Iterable[Path], *, inputs: Iterable[Path] = (), force: bool = False) -> None:
    """Refuse, without touching the disk, an output that is an input, exists (unless `force`) or cannot be written."""
    protected = identities(inputs)
    for path in paths:
        check_output(path, protected, force)


def check_output(path: Path, protected: set[tuple[int, int]], force: bool) -> None:
    """`check_outputs` for one path, given the `identities` of the inputs."""
    with _explained(path):
        if identities([path]) & protected:
            raise Error(f"{path}: this is an input, and inputs are never replaced; choose another output with -o")
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "a device or a pipe"
            raise Error(f"{path}: this is {kind}, not a file; choose another output with -o")
        if os.path.lexists(path) and not force:
            raise OutputExistsError(f"{path}: exists already; add --force to replace it, or choose another output")
        folder = next(parent for parent in path.parents if os.path.lexists(parent))
        if not folder.is_dir():
            raise Error(f"{path}: cannot be written, because {folder} is not a folder; choose another output with -o")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise Error(f"{path}: the folder {folder.absolute()} is not writable; choose another output with -o")


def write_file(path: Path, content: Content) -> int:
    """Write one file whole or not at all, and give its length."""
    return write_files({path: content})[path]


def write_files(files: Mapping[Path, Content], *, remove: Iterable[Path] = ()) -> dict[Path, int]:
    """Write a set of files, making their folders, and give their lengths.

    Each is drafted beside its place, and none takes its name until all are on the disk, so a failure leaves
    everything as it was. Then the files in `remove` that were not just written are deleted.
    """
    made: list[Path] = []
    drafts: dict[Path, Path] = {}
    lengths = {}
    try:
        for path, content in files.items():
            # A short name of its own, since the output's may already be as long as the file system allows.
            drafts[path] = path.parent / f".imgsvd-{os.urandom(8).hex()}.part"
            with _explained(path), _begin(drafts[path], made) as file:
                if callable(content):
                    content(file)
                else:
                    file.write(content)
                file.flush()
                os.fsync(file.fileno())  # some file systems report a full disk only now
                lengths[path] = os.fstat(file.fileno()).st_size
        with _lock:
            for path, draft in drafts.items():
                with _explained(path):
                    with suppress(OSError):  # a private file stays private
                        shutil.copymode(path, draft)
                    draft.replace(path)
            for path in set(remove) - set(files):
                with _explained(path):
                    path.unlink(missing_ok=True)
    finally:
        with _lock:
            _discard(made)
            _unfinished[:] = [path for path in _unfinished if path not in made]
    return lengths


def write_stream(stream: BinaryIO, data: bytes) -> int:
    """Write to standard output or the like, and give the length."""
    try:
        stream.write(data)
        stream.flush()
    except OSError as error:
        raise Error(f"the output cannot be written ({error.strerror or error})") from error
    return len(data)


def abandon_writes() -> None:
    """Remove every unfinished file, and let no thread write again. For a process that is about to exit."""
    _lock.acquire()
    _discard(_unfinished)


def _begin(draft: Path, made: list[Path]) -> BinaryIO:
    with _lock:
        new = [*(folder for folder in reversed(draft.parents) if not folder.exists()), draft]
        made.extend(new)
        _unfinished.extend(new)
        draft.parent.mkdir(parents=True, exist_ok=True)
        return draft.open("x+b")


def _discard(paths: list[Path]) -> None:
    """Delete the drafts that are still there, and the folders that are still empty."""
    for path in reversed(paths):
        with suppress(OSError):
            if path.is_dir():
                path.rmdir()
            else:
                path.unlink()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise Error(f"{path}: cannot be written ({cause}); mend that, or choose another output with -o") from error
