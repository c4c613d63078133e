"""A tile's stream: the cover of patches, and the integers of each."""

from itertools import product

from .levels import read_levels
from .network import BLEND_CHOICE, COARSENESS_CHANGE, FILLED, MEAN_MISS, SHAPE, NetworkStream, grade, signed_grade
from .patch import Patch
from .range_decoder import clip


def read_patches(data, rows, columns, planes, adaptive):
    """The patches of a tile of rows × columns cells, in the stream's order."""
    stream = NetworkStream(data)
    cover = {}
    patches = []
    for y, x in product(range(rows), range(columns)):
        if (y, x) in cover:
            continue
        patch = Patch(y, x)
        read_shape(stream, patch, cover, rows, columns)
        A, L = neighbours(cover, patch, 2**patch.tall // 2, 2**patch.wide // 2)
        if adaptive:
            read_coarseness(stream, patch, A, L)
        read_planes(stream, patch, planes, A, L)
        cover.update(dict.fromkeys(product(patch.rows, patch.columns), patch))
        patches.append(patch)
    stream.finish()
    return patches


def neighbours(cover, patch, d, a):
    y, x = patch.y, patch.x
    A = cover.get((y - 1, x + a)) or Patch()
    L = cover.get((y + d, x - 1)) or cover.get((y, x - 1)) or Patch()
    return L if y == 0 else A, A if x == 0 else L


def read_shape(stream, patch, cover, rows, columns):
    y, x = patch.y, patch.x
    tallest = max(t for t in range(4) if y % 2**t == 0 and y + 2**t <= rows)
    widest = max(
        t
        for t in range(4)
        if x % 2**t == 0 and x + 2**t <= columns and all((y, x + k) not in cover for k in range(2**t))
    )
    A, L = neighbours(cover, patch, 0, 0)
    shared = 4 * tallest + widest, A.shape, L.shape, A.busy[0], L.busy[0]
    stream.features(SHAPE, *shared, 0)
    while patch.tall < tallest and stream.decide(4 * tallest + patch.tall):
        patch.tall += 1
    stream.features(SHAPE, *shared, 4 + patch.tall)
    while patch.wide < widest and stream.decide(16 + 4 * widest + patch.wide):
        patch.wide += 1


def read_coarseness(stream, patch, A, L):
    e = (A.coarseness + L.coarseness + 1) >> 1
    difference = 16 + A.coarseness - L.coarseness
    stream.features(COARSENESS_CHANGE, patch.shape, e, difference, A.shape, L.shape, A.busy[0], L.busy[0])
    patch.coarseness = clip(e + stream.signed(0), 0, 15)


def read_planes(stream, patch, planes, A, L):
    shape, coarseness, busy, blend = patch.shape, patch.coarseness, patch.busy, patch.blend
    around = (A.busy[0] + L.busy[0]) >> 1
    filled = [0] * planes
    for p in range(planes):
        q = max(p - 1, 0)
        stream.features(FILLED, shape, p, A.busy[p], L.busy[p], busy[0], busy[q], around, coarseness)
        filled[p] = stream.decide(p)
        if p > 0 and filled[0]:
            stream.features(
                BLEND_CHOICE,
                shape + 16 * (p - 1),
                signed_grade(2 * A.blend[p]),
                signed_grade(2 * L.blend[p]),
                signed_grade(2 * blend[1]),
                busy[0],
                around,
                filled[p] + 2 * min(busy[1], 15),
            )
            blend[p] = clip(stream.signed(p - 1), -31, 31)
        if filled[p]:
            read_levels(stream, patch, p, A, L)
        m = clip(patch.miss[0], -2047, 2047) if p > 0 else 0
        stream.features(
            MEAN_MISS,
            shape,
            p + 4 * (patch.y == 0 and patch.x == 0),
            busy[p],
            A.mean_grade[p],
            L.mean_grade[p],
            (A.busy[p] + L.busy[p]) >> 1,
            patch.mean_grade[q],
            signed_grade(m),
            signed_grade((blend[p] * m) >> 2),
            coarseness,
        )
        patch.miss[p] = stream.signed(min(p, 1))
        patch.mean_grade[p] = grade(abs(patch.miss[p]))
