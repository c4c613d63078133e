"""A binary range coder. One function writes and reads, so one traversal of a picture serves both directions.

Every `code_*` function in the codec takes the value to write, ignores it when reading, and returns the value.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from imgsvd.codec.jit.kernels import inner, widen
from imgsvd.errors import DamagedFileError

Coder = tuple[np.ndarray, np.ndarray]  # the registers and the bytes
Result = TypeVar("Result")

PROBABILITY_BITS = 16
_LOW, _HIGH, _WINDOW, _POSITION, _READING = range(5)
_WORD = 2**32 - 1


def write_stream(traverse: Callable[[Coder], object], capacity: int) -> bytes:
    """The bytes that `traverse` codes. `capacity` is a guess at their number: if it is short, it runs again."""
    registers, data = np.array([0, _WORD, 0, 0, False], np.int64), np.empty(capacity, np.uint8)
    traverse((registers, data))
    length = int(registers[_POSITION])
    if length > capacity:
        return write_stream(traverse, length)
    # The top bytes of low and high differ, so this byte and the zeros that a reader supplies lie between them.
    return data[:length].tobytes() + bytes([int(registers[_LOW] >> 24) + 1])


def read_stream(traverse: Callable[[Coder], Result], stream: bytes | memoryview, whole: bool = True) -> Result:
    """Let `traverse` read a stream: all of it, or with `whole` false a prefix."""
    window = int.from_bytes(bytes(stream[:4]).ljust(4, b"\0"))
    registers = np.array([0, _WORD, window, 0, True], np.int64)
    result = traverse((registers, np.frombuffer(stream, np.uint8).copy()))
    unread = len(stream) - 1 - registers[_POSITION]
    if unread < 0 or (whole and unread > 0):
        raise DamagedFileError("a coded stream has the wrong length")
    return result


@inner
def is_reading(coder: Coder) -> bool:
    return coder[0][_READING] != 0


@inner
def has_run_out(coder: Coder) -> bool:
    """Whether a reader is past its stream's end, so that a traversal can give up on a damaged one."""
    return is_reading(coder) and coder[0][_POSITION] >= len(coder[1])


@inner
def spent(coder: Coder) -> tuple[int, int]:
    """The bytes shifted out so far, and the width of the range that is left."""
    registers = coder[0]
    return registers[_POSITION], registers[_HIGH] - registers[_LOW] + 1


@inner
def code_bit(coder: Coder, probability: int, bit: int) -> int:
    """Code a bit that is 1 with the chance `probability` / 65536."""
    low, middle, high, bit = split_range(coder, probability, bit)
    low, high = (low, middle) if bit else (middle + 1, high)
    narrow(coder, low, high)
    return bit


@inner
def split_range(coder: Coder, probability: int, bit: int) -> tuple[int, int, int, int]:
    """The range's low end, the last number in it that stands for a 1, its high end, and the bit."""
    registers = coder[0]
    low, high = registers[_LOW], registers[_HIGH]
    middle = low + (((high - low) * probability) >> PROBABILITY_BITS)
    if registers[_READING]:
        bit = 1 if registers[_WINDOW] <= middle else 0
    return low, middle, high, bit


@inner
def narrow(coder: Coder, low: int, high: int) -> None:
    """Make this the range, and shift out the bytes that its ends share."""
    registers, data = coder
    while ((low ^ high) >> 24) == 0:
        position = registers[_POSITION]
        if registers[_READING]:
            byte = widen(data[np.uint64(position + 4)]) if position + 4 < len(data) else 0
            registers[_WINDOW] = ((registers[_WINDOW] << 8) & _WORD) + byte
        elif position < len(data):
            data[np.uint64(position)] = low >> 24
        registers[_POSITION] = position + 1
        low, high = (low << 8) & _WORD, ((high << 8) & _WORD) + 255
    registers[_LOW], registers[_HIGH] = low, high


@inner
def code_raw(coder: Coder, count: int, value: int) -> int:
    """Code the low `count` bits of a value, highest first, each as likely 0 as 1."""
    registers, result = coder[0], 0
    low, width = registers[_LOW], registers[_HIGH] - registers[_LOW]
    for place in range(count - 1, -1, -1):
        # This is `code_bit` with a mask in place of its branch, which the processor would mispredict half the time.
        half = width >> 1
        is_zero = (half - (registers[_WINDOW] - low)) >> 63 if registers[_READING] else ((value >> place) & 1) - 1
        low, width, result = low + ((half + 1) & is_zero), (width + is_zero) >> 1, 2 * result + 1 + is_zero
        if (low ^ (low + width)) >> 24 == 0:
            narrow(coder, low, low + width)
            low, width = registers[_LOW], registers[_HIGH] - registers[_LOW]
    registers[_LOW], registers[_HIGH] = low, low + width
    return result
