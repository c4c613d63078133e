"""Byte strings laid end to end, each after its length."""

import io
import threading
import zlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from imgsvd.errors import DamagedFileError

if TYPE_CHECKING:
    from imgsvd.parallel import ParallelMap

_LONGEST_VARINT = 6


def length_prefix(length: int) -> bytes:
    """A length, written seven bits a byte from the lowest, with the top bit for 'more'."""
    prefix = bytearray()
    while length >= 128:
        prefix.append((length & 127) | 128)
        length >>= 7
    return bytes(prefix) + bytes([length])


def read_prefixed(data: memoryview, start: int) -> tuple[memoryview, int]:
    """The chunk whose length stands at `start`, and where it ends."""
    length = 0
    for count, byte in enumerate(data[start : start + _LONGEST_VARINT]):
        length |= (byte & 127) << (7 * count)
        end = start + count + 1 + length
        if byte < 128 and end <= len(data):
            return data[end - length : end], end
        if byte < 128:
            break
    raise DamagedFileError("it is cut short")


def join_chunks(chunks: Iterable[bytes]) -> bytes:
    return b"".join(part for chunk in chunks for part in (length_prefix(len(chunk)), chunk))


def join_in_place(parts: list[bytes]) -> bytes:
    """As `b"".join`, but it takes the longest part out of the list, and grows that into the whole.

    `BytesIO` copies its first bytes only if something else still holds them. So a huge part is never in memory twice.
    """
    longest = max(range(len(parts)), key=lambda index: len(parts[index]))
    joined = io.BytesIO(parts.pop(longest))
    length, offset = joined.seek(0, io.SEEK_END), sum(map(len, parts[:longest]))
    joined.writelines(parts)
    with joined.getbuffer() as view:
        view[offset : offset + length] = view[:length]
    joined.seek(0)
    joined.writelines(parts[:longest])
    return joined.getvalue()


def split_chunks(data: memoryview, count: int) -> list[memoryview]:
    """The `count` chunks that make up the whole of `data`."""
    chunks, position = [], 0
    for _ in range(count):
        chunk, position = read_prefixed(data, position)
        chunks.append(chunk)
    if position != len(data):
        raise DamagedFileError("a section is longer than its tiles")
    return chunks


def inflate(payload: memoryview, most: int, name: str, least: int = 1) -> bytes:
    """The bytes of a zlib stream, which is refused as soon as it gives too many."""
    stream = zlib.decompressobj()
    try:
        value = stream.decompress(payload, most + 1)
    except zlib.error:
        value = b""
    if not stream.eof or stream.unused_data or not least <= len(value) <= most:
        raise DamagedFileError(f"its {name} data is unreadable")
    return value


def chunks_after(
    start: bytes, make: Callable[[Any], bytes], items: Iterable[Any], parallel_map: "ParallelMap"
) -> bytes:
    """`start`, then a chunk for each item. Each is appended as soon as its turn comes, to avoid a copy."""
    joined, waiting, lock, done = io.BytesIO(), {}, threading.Lock(), 0
    joined.write(start)

    def add(job: tuple[int, Any]) -> None:
        nonlocal done
        waiting[job[0]] = make(job[1])
        with lock:
            while done in waiting:
                joined.writelines([length_prefix(len(chunk := waiting.pop(done))), chunk])
                done += 1

    parallel_map(add, enumerate(items))
    return joined.getvalue()
