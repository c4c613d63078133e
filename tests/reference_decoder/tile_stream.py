"""A tile's stream: the cover of patches, and the integers of each."""

from itertools import product

from .levels import read_levels
from .network import (
    CHROMA_FROM_LUMA_WEIGHT,
    COARSENESS_CHANGE,
    CODED,
    MEAN_RESIDUAL,
    SHAPE,
    NetworkStream,
    grade,
    signed_grade,
)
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
    shared = 4 * tallest + widest, A.shape, L.shape, A.activity[0], L.activity[0]
    stream.features(SHAPE, *shared, 0)
    while patch.tall < tallest and stream.decide(4 * tallest + patch.tall):
        patch.tall += 1
    stream.features(SHAPE, *shared, 4 + patch.tall)
    while patch.wide < widest and stream.decide(16 + 4 * widest + patch.wide):
        patch.wide += 1


def read_coarseness(stream, patch, A, L):
    e = (A.coarseness + L.coarseness + 1) >> 1
    difference = 16 + A.coarseness - L.coarseness
    stream.features(COARSENESS_CHANGE, patch.shape, e, difference, A.shape, L.shape, A.activity[0], L.activity[0])
    patch.coarseness = clip(e + stream.signed(0), 0, 15)


def read_planes(stream, patch, planes, A, L):
    shape, coarseness, activity, chroma_from_luma = (
        patch.shape,
        patch.coarseness,
        patch.activity,
        patch.chroma_from_luma,
    )
    around = (A.activity[0] + L.activity[0]) >> 1
    coded = [0] * planes
    for p in range(planes):
        q = max(p - 1, 0)
        stream.features(CODED, shape, p, A.activity[p], L.activity[p], activity[0], activity[q], around, coarseness)
        coded[p] = stream.decide(p)
        if p > 0 and coded[0]:
            stream.features(
                CHROMA_FROM_LUMA_WEIGHT,
                shape + 16 * (p - 1),
                signed_grade(2 * A.chroma_from_luma[p]),
                signed_grade(2 * L.chroma_from_luma[p]),
                signed_grade(2 * chroma_from_luma[1]),
                activity[0],
                around,
                coded[p] + 2 * min(activity[1], 15),
            )
            chroma_from_luma[p] = clip(stream.signed(p - 1), -31, 31)
        if coded[p]:
            read_levels(stream, patch, p, A, L)
        m = clip(patch.residual[0], -2047, 2047) if p > 0 else 0
        stream.features(
            MEAN_RESIDUAL,
            shape,
            p + 4 * (patch.y == 0 and patch.x == 0),
            activity[p],
            A.mean_grade[p],
            L.mean_grade[p],
            (A.activity[p] + L.activity[p]) >> 1,
            patch.mean_grade[q],
            signed_grade(m),
            signed_grade((chroma_from_luma[p] * m) >> 2),
            coarseness,
        )
        patch.residual[p] = stream.signed(min(p, 1))
        patch.mean_grade[p] = grade(abs(patch.residual[p]))
