"""Bits and adaptive integers from a stream."""

from dataclasses import dataclass


def clip(v, a, b):
    return min(max(v, a), b)


class Stream:
    def __init__(self, data):
        self.data = data
        self.low = 0
        self.high = 2**32 - 1
        self.window = int.from_bytes(data[:4].ljust(4, b"\0"), "big")
        self.shifts = 0

    def bit(self, p):
        middle = self.low + (((self.high - self.low) * p) >> 16)
        result = int(self.window <= middle)
        if result:
            self.high = middle
        else:
            self.low = middle + 1
        while self.low >> 24 == self.high >> 24:
            position = 4 + self.shifts
            self.low = self.low * 256 % 2**32
            self.high = self.high * 256 % 2**32 + 255
            self.window = self.window * 256 % 2**32 + (self.data[position] if position < len(self.data) else 0)
            self.shifts += 1
        return result

    def raw(self, n):
        result = 0
        for _ in range(n):
            result = 2 * result + self.bit(32768)
        return result

    def finish(self):
        assert self.shifts == len(self.data) - 1


@dataclass
class Entry:
    p: int = 2**23
    seen: int = 0


class IntegerStream(Stream):
    def __init__(self, data):
        super().__init__(data)
        self.model = [[Entry() for _ in range(14)] for _ in range(24)]

    def learning(self, entry):
        result = self.bit(clip(entry.p >> 8, 16, 65520))
        entry.p += (result * 2**24 - entry.p) // (entry.seen + 2)
        entry.seen = min(entry.seen + 1, 250)
        return result

    def integer(self, guess):
        shift = max(guess.bit_length() - 6, 0)
        if shift > 0:
            context = 20 + (guess >> (shift + 3)) % 4
        elif guess < 4:
            context = guess
        else:
            context = 4 + guess // 4
        top = 0
        while top < 14 and self.learning(self.model[context][top]):
            top += 1
        if top == 14:
            n = 0
            while n + shift < 44 and self.raw(1):
                n += 1
            top += 2**n + self.raw(n) - 1
        magnitude = min(top * 2**shift + self.raw(shift), 2**44 - 1)
        return -magnitude if magnitude > 0 and self.raw(1) else magnitude


def integer_list(data, count):
    stream = IntegerStream(data)
    values = []
    guess = 16
    for _ in range(count):
        values.append(stream.integer(guess))
        guess = (3 * guess + 16 * abs(values[-1])) // 4
    stream.finish()
    return values
