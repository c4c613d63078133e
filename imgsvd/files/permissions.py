"""Making files and folders that are no more open than those they come from."""

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self


@dataclass(frozen=True)
class Openness:
    """What some files all allow to people other than their owner. The owner of a new file may always use it."""

    mode: int = 0o777
    groups: frozenset[int] = frozenset()  # whom the group's bits of `mode` are meant for

    @classmethod
    def of(cls, paths: Iterable[Path]) -> Self:
        """That of the existing files among `paths`."""
        openness = cls()
        for path in paths:
            with suppress(OSError):
                status = path.stat()
                openness &= cls(stat.S_IMODE(status.st_mode), frozenset([status.st_gid]))
        return openness

    def __and__(self, other: Self) -> Self:
        return type(self)(self.mode & other.mode, self.groups | other.groups)

    def create(self, path: Path) -> BinaryIO:
        """Open a new file. It has its permissions from the start, as whoever opened it sooner could read on."""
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
    """Linux gives them the user's group, unless the folder is marked to hand on its own, as all do elsewhere."""
    status = folder.stat()
    return os.getegid() if sys.platform == "linux" and not status.st_mode & stat.S_ISGID else status.st_gid
