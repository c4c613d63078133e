"""A file is its samples and its shell, which is every other byte. The shell is stored as it is, so nothing is lost."""

import hashlib
import io
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, BinaryIO, cast

import numpy as np

from imgsvd.errors import Error
from imgsvd.model.strips import slabs

MAX_SHELL_BYTES = 1_000_000_000  # of all of a stack's files together
_PADDING, _SPARE_BYTES = 8, 2**26

Span = tuple[int, int]  # where some bytes start in a file, and where they stop


@dataclass(frozen=True, eq=False)
class FileShell:
    """One file with its samples cut out. It has no name, and so cannot say where it is to be written."""

    length: int
    cuts: list[Span]  # where the samples lay, in order and not touching
    data: bytes  # all that lies between the cuts
    layout: dict[str, Any]  # where the samples go, and how they are packed; docs/format.md has the entries
    sha256: str | None  # of the whole file, if the samples give it back byte for byte

    @classmethod
    def read(cls, file: BinaryIO, length: int, cuts: Iterable[Span], layout: dict[str, Any]) -> "FileShell":
        """The shell of a file, without its hash. The cuts may overlap, and come in any order."""
        merged = merge_spans((min(start, length), min(stop, length)) for start, stop in cuts)
        check_shell_size(length - sum(stop - start for start, stop in merged))
        pieces = []
        for start, stop in spans_between(merged, length):
            file.seek(start)
            pieces.append(file.read(stop - start))
        return cls(length, merged, b"".join(pieces), layout, None)

    def with_hash_of(self, file: BinaryIO) -> "FileShell":
        file.seek(0)
        return replace(self, sha256=hashlib.file_digest(cast(Any, file), "sha256").hexdigest())

    def pieces(self) -> Iterator[tuple[int, memoryview]]:
        """Each run of the shell's bytes, with its place in the file."""
        return ((start, memoryview(self.data)[used : used + stop - start]) for start, stop, used in self._runs)

    def overlaps(self, start: int, count: int) -> Iterator[tuple[slice, slice]]:
        """Where `data` holds parts of these bytes of the file, and which of them those are."""
        for number in range(max(bisect_right(self._runs, (start + 1,)) - 1, 0), len(self._runs)):
            first, stop, used = self._runs[number]
            if first >= start + count:
                return
            if (low := max(first, start)) < (high := min(stop, start + count)):
                yield slice(used + low - first, used + high - first), slice(low - start, high - start)

    def check_span(self, start: int, count: int) -> int:
        """Give `start`, if these bytes lie within the file. The layout is untrusted input."""
        if not 0 <= start <= self.length - count:
            raise ValueError("its shell points outside the file")
        return start

    @cached_property
    def _runs(self) -> list[tuple[int, int, int]]:
        """Where each run starts and stops in the file, and where it starts in `data`."""
        runs, used = [], 0
        for start, stop in spans_between(self.cuts, self.length):
            runs.append((start, stop, used))
            used += stop - start
        return runs


class ShellFile(io.RawIOBase):
    """A shell, read as the file that it came from with zeros in place of the samples."""

    def __init__(self, shell: FileShell) -> None:
        self._shell, self._position = shell, 0

    @classmethod
    def of(cls, shell: FileShell) -> BinaryIO:
        return cast(BinaryIO, cls(shell))

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._shell.length)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        data = bytearray(max(min(size, self._shell.length - self._position), 0))
        for own, wanted in self._shell.overlaps(self._position, len(data)):
            data[wanted] = self._shell.data[own]
        self._position += len(data)
        return bytes(data)


@dataclass(frozen=True, eq=False)
class Shell:
    """The shells of the files that a stack came from: one, an ENVI cube's two, or one for each frame of a folder."""

    files: list[FileShell]
    samples: tuple[Any, ...] = ()  # the `fingerprint` of the samples that go with it
    has_own_samples: bool = True  # whether those are still the files' own

    def of(self, pixels: np.ndarray) -> "Shell":
        return replace(self, samples=fingerprint(pixels))

    @property
    def comes_back(self) -> str:
        if not self.has_own_samples:
            return "same tags"
        return "same bytes" if all(file.sha256 for file in self.files) else "same values"


def write_array(file: BinaryIO, array: np.ndarray, dtype: np.dtype) -> None:
    """Write any view of an array in this byte order, without a copy of the whole."""
    flags: Any = ["external_loop", "buffered"]
    for part in np.nditer(array, flags, op_dtypes=[dtype], order="C", casting="equiv", buffersize=2**18):
        file.write(np.ascontiguousarray(part).view(np.uint8).data)


def fingerprint(pixels: np.ndarray) -> tuple[Any, ...]:
    """The shape, the type and a checksum. A program may change a stack's samples after loading it."""
    checksum = 0
    for slab in slabs(pixels.shape):
        checksum = zlib.crc32(np.ascontiguousarray(pixels[slab]).data, checksum)
    return pixels.shape, pixels.dtype.name, checksum


def most_cut_bytes(sample_bytes: int) -> int:
    """The most that samples may take with their padding and overviews, so that a small file cannot fill a disk."""
    return _PADDING * sample_bytes + _SPARE_BYTES


def check_shell_size(size: int) -> None:
    if size > MAX_SHELL_BYTES:
        limit = f"over the limit of {MAX_SHELL_BYTES // 10**6:,} MB"
        raise Error(f"it has {size // 10**6:,} MB beside its frames, {limit}; save each series in a file of its own")


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """The same bytes, as spans that are in order and do not touch.

    Example:
        >>> merge_spans([(8, 9), (0, 4), (2, 6), (7, 7)])
        [(0, 6), (8, 9)]
    """
    merged: list[Span] = []
    for start, stop in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(stop, merged[-1][1])
        elif start < stop:
            merged.append((start, stop))
    return merged


def spans_between(cuts: list[Span], length: int) -> list[Span]:
    edges = [0, *(edge for cut in cuts for edge in cut), length]
    return [(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True) if start < stop]
