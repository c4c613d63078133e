"""The cosine basis, and the bases that a file stores as reflections of it."""

from itertools import islice

import numpy as np

from .container import chunks
from .range_decoder import integer_list

SIDES = (8, 16, 32, 64)


def cos(n):
    i, j = np.indices((n, n))
    return np.sqrt(np.where(i == 0, 1, 2) / n) * np.cos(np.pi * i * (j + 0.5) / n)


def read_bases(payload):
    """Down and Across, each by side. The payload is None where the file has no such section."""
    down = {n: cos(n) for n in SIDES}
    across = {n: cos(n) for n in SIDES}
    if payload is None:
        return down, across
    first, second = chunks(payload)
    rows = [(basis, r) for n in SIDES for basis in (down[n], across[n]) for r in range(1, n - 1)]
    precisions = integer_list(first, len(rows))
    stored = [(basis, r, precision) for (basis, r), precision in zip(rows, precisions, strict=True) if precision > 0]
    slopes = iter(integer_list(second, sum(len(basis) - 1 - r for basis, r, _ in stored)))
    for basis, r, precision in stored:
        w = np.array([1, *(slope * 2 ** (-precision / 2) for slope in islice(slopes, len(basis) - 1 - r))])
        basis[r:] -= 2 * np.outer(w, w @ basis[r:]) / (w @ w)
        basis[r] *= -1
    return down, across
