"""Writing files whole or not at all, and checking before the work that they can be written."""

import io
import os
import shutil
import stat
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from imgsvd.errors import Error

Content = bytes | Callable[[BinaryIO], object]  # the bytes, or a function that writes them

# Drafts being written and folders made for them, oldest first, so that an interrupt can remove them.
_unfinished: list[Path] = []
_being_written: set[BinaryIO] = set()
_lock = threading.Lock()


class OutputExistsError(Error):
    """An output that is there already, and that nobody asked to replace."""

    def __init__(self, path: Path, message: str = "") -> None:
        super().__init__(message or f"{path}: exists already; add --force to replace it, or choose another output")
        self.path = path


@dataclass(frozen=True)
class Openness:
    """The permissions that some files all give to other users. The owner of a new file may always use it."""

    mode: int = 0o777
    groups: frozenset[int] = frozenset()  # whom the group's bits of `mode` are meant for

    @classmethod
    def of(cls, paths: Iterable[Path]) -> Self:
        """Those that the existing files among `paths` have in common."""
        openness = cls()
        for path in paths:
            with suppress(OSError):
                status = path.stat()
                openness &= cls(stat.S_IMODE(status.st_mode), frozenset([status.st_gid]))
        return openness

    def __and__(self, other: Self) -> Self:
        return type(self)(self.mode & other.mode, self.groups | other.groups)

    def create(self, path: Path) -> BinaryIO:
        """Open a new file. It has its permissions from the start, since a later change would not stop a reader."""
        mode = self._mode_in(path.parent) & 0o666
        return open(path, "x+b", opener=lambda name, flags: os.open(name, flags, mode))

    def make_folder(self, path: Path) -> None:
        path.mkdir(self._mode_in(path.parent), exist_ok=True)

    def _mode_in(self, folder: Path) -> int:
        """If a new file there gets another group, everyone has only what both the group and the others had."""
        if self.groups <= {_group_of_new_files(folder)}:
            return stat.S_IRWXU | self.mode
        common = (self.mode >> 3) & self.mode & 0o7
        return stat.S_IRWXU | (common << 3) | common


def _group_of_new_files(folder: Path) -> int:
    """Linux gives them the user's group, unless the folder is setgid. Other systems give them the folder's."""
    status = folder.stat()
    return os.getegid() if sys.platform == "linux" and not status.st_mode & stat.S_ISGID else status.st_gid


def identities(paths: Iterable[Path]) -> set[Hashable]:
    """What the existing files among `paths` are on the disk, whatever link or spelling leads to them."""
    found: set[Hashable] = set()
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            # Some network drives on Windows give every file the inode 0.
            found.add((status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(path.resolve()))
    return found


def check_outputs(paths: Iterable[Path], *, inputs: Iterable[Path] = (), force: bool = False) -> None:
    """Refuse, without touching the disk, an output that is an input, exists (unless `force`) or cannot be written."""
    protected = identities(inputs)
    for path in paths:
        check_output(path, protected, force)


def check_output(path: Path, protected: set[Hashable], force: bool) -> None:
    """`check_outputs` for one path, given the `identities` of the inputs."""
    with _explained(path):
        if identities([path]) & protected:
            raise Error(f"{path}: this is an input, and inputs are never replaced; choose another output with -o")
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "a device or a pipe"
            raise Error(f"{path}: this is {kind}, not a file; choose another output with -o")
        if os.path.lexists(path) and not force:
            raise OutputExistsError(path)
        if not (folder := next(filter(os.path.lexists, path.parents), None)):
            raise Error(f"{path}: cannot be written, because there is no such drive; choose another output with -o")
        if not folder.is_dir():
            raise Error(f"{path}: cannot be written, because {folder} is not a folder; choose another output with -o")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise Error(f"{path}: the folder {folder.absolute()} is not writable; choose another output with -o")


def write_file(path: Path, content: Content, *, inputs: Iterable[Path] = (), force: bool = True) -> int:
    """`write_files` for one file."""
    return write_files({path: content}, inputs=inputs, force=force)[path]


def write_files(
    files: Mapping[Path, Content],
    *,
    inputs: Iterable[Path] = (),
    force: bool = True,
    remove: Iterable[Path] = (),
    dates: Mapping[Path, int | None] | None = None,
    mirrored: Mapping[Path, Path] | None = None,
) -> dict[Path, int]:
    """Write all of a set of files or none, making their folders.

    Each is first written as a draft in its folder, and none takes its name until all are on the disk.

    Args:
        files: What to write at each path.
        inputs: The files that they were made from. No output gives other users more rights than any of these, or
            than the file that it replaces.
        force: Without it a name that is taken is refused, even if another process took it a moment ago.
        remove: Files to delete in the same step, unless they are among those written.
        dates: The modification time to give a file, in nanoseconds, in place of the present.
        mirrored: For a folder that may have to be made, the one that it mirrors, which limits its permissions.

    Returns:
        The length of each file.
    """
    made: list[Path] = []
    drafts = {path: _scratch_name(path) for path in files}
    openness = Openness.of(inputs)
    lengths = {}
    try:
        for path, content in files.items():
            with _explained(path):
                with _open_draft(drafts[path], openness & Openness.of([path]), mirrored or {}, made) as file:
                    fill(file, content)
                    os.fsync(file.fileno())  # some file systems report a full disk only now
                    lengths[path] = os.fstat(file.fileno()).st_size
                if dates and (date := dates.get(path)) is not None:
                    with suppress(OSError, OverflowError):  # some drives take no dates, and none takes every date
                        os.utime(drafts[path], ns=(date, date))
        with _lock:
            _publish(drafts, set(remove) - set(files), force, made)
    finally:
        with _lock:
            _discard(made)
            finished = set(made)
            _unfinished[:] = [path for path in _unfinished if path not in finished]
    return lengths


def fill(file: BinaryIO, content: Content) -> None:
    """Put the content into a new, seekable file."""
    if callable(content):
        content(file)
    else:
        file.write(content)
    file.flush()


def content_bytes(content: Content) -> bytes:
    fill(whole := io.BytesIO(), content)
    return whole.getvalue()


def write_stream(stream: BinaryIO, content: Content) -> int:
    """Write to standard output, and give the length. A failure is left to the program, which reports it once."""
    data = content_bytes(content)  # a writer may seek, and if it fails nothing must have gone out
    stream.write(data)
    stream.flush()
    return len(data)


def abandon_writes() -> None:
    """Remove every unfinished file, and let no thread write again. For a process that is about to exit."""
    _lock.acquire()
    for file in _being_written:  # Windows deletes no open file, and closing it would wait for its writer
        os.dup2(os.open(os.devnull, os.O_RDWR), file.fileno())
    _discard(_unfinished)


def _scratch_name(path: Path) -> Path:
    """A short name beside `path`, whose own may already be as long as the file system allows."""
    return path.parent / f".imgsvd-{os.urandom(8).hex()}.part"


@contextmanager
def _open_draft(draft: Path, openness: Openness, mirrored: Mapping[Path, Path], made: list[Path]) -> Iterator[BinaryIO]:
    with _lock:
        folders = [folder for folder in reversed(draft.parents) if not folder.exists()]
        made.extend([*folders, draft])
        _unfinished.extend([*folders, draft])
        for folder in folders:
            Openness.of([mirrored[folder]] if folder in mirrored else []).make_folder(folder)
        _being_written.add(file := openness.create(draft))
    try:
        yield file
    finally:
        with _lock:
            _being_written.remove(file)
            file.close()


def _publish(drafts: Mapping[Path, Path], remove: set[Path], force: bool, made: list[Path]) -> None:
    """Give each draft its name and take away the files to remove. If one step fails, undo those before it."""

    def restore(spare: Path, path: Path) -> None:
        made.remove(spare)  # should this fail too, the spare is the only copy
        spare.replace(path)

    can_fail_later = len(drafts) + len(remove) > 1
    with ExitStack() as undo:
        for path in sorted(drafts):  # in one order for all, so that of two runs at once, one gets every name
            with _explained(path):
                if not force:
                    _take_free_name(drafts[path], path)
                    undo.callback(_discard, [path])
                elif not os.path.lexists(path):
                    drafts[path].replace(path)
                    undo.callback(_discard, [path])
                elif can_fail_later:
                    made.append(spare := _scratch_name(path))
                    _keep_spare(path, spare)
                    drafts[path].replace(path)
                    undo.callback(restore, spare, path)
                else:
                    drafts[path].replace(path)
        for path in remove:
            with _explained(path), suppress(FileNotFoundError):
                made.append(spare := _scratch_name(path))
                path.replace(spare)
                undo.callback(restore, spare, path)
        undo.pop_all()


def _take_free_name(draft: Path, path: Path) -> None:
    """Give a draft a name that no file has, in one step: a kill leaves the whole file there or none."""
    try:
        if os.name != "nt":  # there, a rename refuses a name that is taken, as only a link does elsewhere
            with suppress(OSError):  # such as on FAT, which has no links
                return os.link(draft, path)
        if os.path.lexists(path):
            raise FileExistsError
        draft.rename(path)
    except FileExistsError:
        raise OutputExistsError(path) from None


def _keep_spare(path: Path, spare: Path) -> None:
    """Give a file a second name, so that its first is never missing while it is replaced."""
    if os.name != "nt":  # there, a link to a file that a program holds open could not be deleted again
        with suppress(OSError):  # such as on FAT, which has no links
            return os.link(path, spare, follow_symlinks=False)
    shutil.copy2(path, spare, follow_symlinks=False)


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
        is_held = sys.platform == "win32" and isinstance(error, PermissionError)
        remedy = "close any program that has it open" if is_held else "fix that"
        raise Error(f"{path}: cannot be written ({cause}); {remedy}, or choose another output with -o") from error
