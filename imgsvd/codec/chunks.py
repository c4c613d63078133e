"""Byte strings laid end to end, each after its length."""

from collections.abc import Iterable

from imgsvd.errors import DamagedFileError

_LONGEST_VARINT = 6


def prefixed(chunk: bytes) -> bytes:
    """The chunk after its length, written seven bits a byte from the lowest, with the top bit for 'more'."""
    length, prefix = len(chunk), bytearray()
    while length >= 128:
        prefix.append((length & 127) | 128)
        length >>= 7
    return bytes(prefix) + bytes([length]) + chunk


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
    return b"".join(map(prefixed, chunks))


def split_chunks(data: memoryview, count: int) -> list[memoryview]:
    """The `count` chunks that make up the whole of `data`."""
    chunks, position = [], 0
    for _ in range(count):
        chunk, position = read_prefixed(data, position)
        chunks.append(chunk)
    if position != len(data):
        raise DamagedFileError("a section is longer than its tiles")
    return chunks
