"""The scan, and the levels of one plane of a patch."""

from functools import cache, partial

from .network import MAGNITUDE, MORE, grade, signed_grade


@cache
def scan(h, w):
    """Each coefficient's i, j, diagonal and band, in order."""
    unit = 64 // min(h, w, 32)
    order = sorted((i * 64 // h + j * 64 // w, i, j) for i in range(h) for j in range(w))
    return [(i, j, (f + unit - 1) // unit * unit, 8 * (8 * i // h) + 8 * j // w) for f, i, j in order[1:]]


def read_levels(stream, patch, p, A, L):
    def S(plane, i, j):
        return min(abs(patch.levels[plane].get((i, j), 0)), 255)

    def colocated(plane, i, j):
        around = S(plane, i - 1, j) + S(plane, i + 1, j) + S(plane, i, j - 1) + S(plane, i, j + 1)
        return 2 * S(plane, i, j) + around

    s = partial(S, p)
    order = scan(patch.h, patch.w)
    state = total = recent = on_diagonal = on_previous = empty = 0
    for position, (i, j, diagonal, band) in enumerate(order):
        stream.features(
            MAGNITUDE + min(p, 1),
            5 * min(i, 4) + min(j, 4),
            diagonal >> 2,
            patch.shape + 16 * (p == 2),
            min(empty, 7) + 8 * (on_diagonal > 0) + 16 * (total > 0),
            grade(2 * s(i - 1, j) + 2 * s(i, j - 1) + s(i - 1, j - 1) + s(i - 1, j + 1) + s(i + 1, j - 1)),
            grade(s(i - 2, j) + s(i, j - 2)),
            grade(s(i - 2, j - 1) + s(i - 1, j - 2) + s(i - 2, j + 1) + s(i + 1, j - 2)),
            grade(recent >> 4),
            grade(A.spectrum[p][band]),
            grade(L.spectrum[p][band]),
            grade(colocated(0, i, j)) if p > 0 else 0,
            grade(colocated(1, i, j)) if p == 2 else 0,
        )
        odd = state % 2
        index = stream.number(odd)
        if index > 0:
            patch.levels[p][i, j] = (2 * index - odd) * (-1 if stream.raw(1) else 1)
        state = (state >> 1) ^ (5 * odd) ^ (2 * (index % 2))
        size = s(i, j)
        patch.spectrum[p][band] += size
        total += size
        on_diagonal += size
        recent += 16 * size - ((recent + 15) >> 4)
        if position + 1 < len(order) and order[position + 1][2] != diagonal:
            if on_diagonal > 0:
                stream.features(
                    MORE + min(p, 1),
                    patch.shape + 16 * (p == 2),
                    diagonal >> 2,
                    grade(on_diagonal),
                    grade(on_previous),
                    state + 8 * min(empty, 3),
                    grade(total),
                    grade(recent >> 4),
                    signed_grade(A.last_diagonal[p] - diagonal),
                    signed_grade(L.last_diagonal[p] - diagonal),
                    signed_grade(patch.last_diagonal[0] - diagonal) if p > 0 else 0,
                    signed_grade(patch.last_diagonal[1] - diagonal) if p == 2 else 0,
                    patch.activity[0] if p > 0 else 0,
                )
                if not stream.decide(0):
                    break
            empty = 0 if on_diagonal > 0 else empty + 1
            on_previous, on_diagonal = on_diagonal, 0
    patch.spectrum[p] = [(8 * entry) >> (patch.tall + patch.wide) for entry in patch.spectrum[p]]
    patch.last_diagonal[p] = diagonal
    patch.activity[p] = grade(((8 * total - 1) >> (patch.tall + patch.wide)) + 1)
