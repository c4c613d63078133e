"""The `shell` section: the files that a stack came from, without their samples."""

import json
import math
import zlib
from itertools import accumulate, chain, pairwise
from typing import Any

from imgsvd.codec.chunks import inflate, join_chunks, split_chunks
from imgsvd.codec.container import Header
from imgsvd.errors import DamagedFileError, Error
from imgsvd.model.shell import MAX_SHELL_BYTES, FileShell, Shell, check_shell_size, most_cut_bytes

MAX_INDEX_BYTES = 100_000_000
_LARGE = 2**24  # from here on, the best compression takes seconds


def write_shell(shell: Shell, header: Header) -> bytes:
    def entry(file: FileShell) -> dict[str, Any]:
        edges = [0, *chain(*file.cuts), file.length]
        runs = [stop - start for start, stop in pairwise(edges)]
        return {"runs": runs, "layout": file.layout, "sha256": file.sha256}

    index = {"comes_back": shell.comes_back, "files": [*map(entry, shell.files)]}
    text = json.dumps(index, separators=(",", ":")).encode()
    data = b"".join(file.data for file in shell.files)
    check_shell_size(len(data))
    if len(text) > MAX_INDEX_BYTES or sum(file.length for file in shell.files) - len(data) > _most_cut(header):
        raise Error("it has too many strips or too much padding to be carried; save it again in larger strips")
    return join_chunks([zlib.compress(text, 9), zlib.compress(data, 9 if len(data) < _LARGE else 4)])


def read_shell(payload: memoryview, header: Header) -> Shell:
    """Every size is checked before anything is unpacked, since the file is untrusted input."""
    index, packed = read_index(payload), split_chunks(payload, 2)[1]
    try:
        runs = [entry["runs"] for entry in index["files"]]
        are_counts = all(len(own) % 2 and all(type(run) is int and run >= 0 for run in own) for own in runs)
        size = sum(sum(own[::2]) for own in runs)
        if not (are_counts and 0 < len(runs) <= header.frames + 1):
            raise ValueError
        if size > MAX_SHELL_BYTES or sum(map(sum, runs)) - size > _most_cut(header):
            raise DamagedFileError("its shell is over the limit")
        data, used, files = inflate(packed, size, "shell", least=size), 0, []
        for entry, own in zip(index["files"], runs, strict=True):
            *edges, length = accumulate(own)
            cuts, size = list(zip(edges[::2], edges[1::2], strict=True)), sum(own[::2])
            files.append(FileShell(length, cuts, data[used : used + size], dict(entry["layout"]), entry["sha256"]))
            used += size
    except (LookupError, TypeError, ValueError) as error:
        raise DamagedFileError("its shell is unreadable") from error
    return Shell(files, has_own_samples=index["comes_back"] != "same tags")


def read_index(payload: memoryview) -> dict[str, Any]:
    try:
        index = json.loads(inflate(split_chunks(payload, 2)[0], MAX_INDEX_BYTES, "shell"))
    except (ValueError, RecursionError):
        index = None
    if not isinstance(index, dict) or index.get("comes_back") not in ("same bytes", "same values", "same tags"):
        raise DamagedFileError("its shell is unreadable")
    return index


def _most_cut(header: Header) -> int:
    return most_cut_bytes(math.prod(header.shape) * header.dtype.itemsize)
