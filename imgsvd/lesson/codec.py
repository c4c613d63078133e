"""Part 7: the SVD of a picture's patches beside the DCT, and a rank file, JPEG and the patch codec at one size."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgsvd.api.encode import encode_image
from imgsvd.api.library import decode
from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.picture.encoder import encode_patches
from imgsvd.codec.target import Target, TargetError
from imgsvd.files.images.colour import to_gray
from imgsvd.lesson.ranks import Rung
from imgsvd.linalg.svd import Factors, truncated_svd
from imgsvd.model.metrics import psnr
from imgsvd.model.picture import Picture
from imgsvd.parallel import thread_pool
from imgsvd.rank_sweep.jpeg import optimised_jpeg

_SIDES = (8, 16, 32)
_SHOWN_VECTORS = 8
_KEPT_SHARE = 0.1  # of the weights; parts/codec.html and the slide say "a tenth"
_JPEG_QUALITIES = (10, 30, 75)
_DETAIL_SIDE = 220  # shown enlarged, and stored without loss


@dataclass(frozen=True)
class Basis:
    u: np.ndarray  # the first vertical vectors, one a row
    v: np.ndarray  # the first horizontal ones
    psnr: float  # of the gray picture, rebuilt from the largest of its patches' weights in this basis


@dataclass(frozen=True)
class PatchBases:
    side: int
    learnt: Basis
    dct: Basis


def bases_of(picture: Picture) -> list[PatchBases]:
    gray = to_gray(picture).pixels
    return [_compare(gray, side) for side in _SIDES]


def _compare(gray: np.ndarray, side: int) -> PatchBases:
    height, width = gray.shape
    padded = np.pad(gray, ((0, -height % side), (0, -width % side)), mode="edge").astype(float)
    patches = padded.reshape(len(padded) // side, side, -1, side).swapaxes(1, 2)
    dct = cosine_basis(side)

    def learn(lines: np.ndarray) -> np.ndarray:
        vectors = truncated_svd(lines.reshape(-1, side), side).vt
        # A singular vector's sign is free, so take the one that agrees with the DCT's vector in its place.
        return vectors * np.where(np.sum(vectors * dct, axis=1) < 0, -1, 1)[:, None]

    def measured(u: np.ndarray, v: np.ndarray) -> Basis:
        weights = u @ patches @ v.T
        weights[abs(weights) < np.quantile(abs(weights), 1 - _KEPT_SHARE)] = 0
        rebuilt = (u.T @ weights @ v).swapaxes(1, 2).reshape(padded.shape)[:height, :width]
        quality = psnr(gray, np.rint(rebuilt).clip(0, 255).astype(np.uint8))
        return Basis(u[:_SHOWN_VECTORS], v[:_SHOWN_VECTORS], quality)

    return PatchBases(side, measured(learn(patches.swapaxes(2, 3)), learn(patches)), measured(dct, dct))


@dataclass(frozen=True)
class Entry:
    """A real file and what it decodes to. Only the title is there if no file of its kind fits the budget."""

    title: str
    file_bytes: int | None = None
    psnr: float | None = None
    detail: Picture | None = None


@dataclass(frozen=True)
class Round:
    budget: int
    entries: list[Entry]


@dataclass(frozen=True)
class Contest:
    original: Picture  # the same detail as the entries show
    rounds: list[Round]


def hold_contest(picture: Picture, channels: Sequence[Factors], ladder: Sequence[Rung]) -> Contest:
    """Each budget is the size of a JPEG file, since JPEG is the least able to hit a given size."""
    rounds = {}
    for quality in _JPEG_QUALITIES:
        file, decoded = optimised_jpeg(picture.pixels, quality)
        budget = len(file)
        jpeg = _entry(f"JPEG, quality {quality}", picture, file, decoded)
        entries = [_rank_entry(picture, channels, ladder, budget), jpeg, _patch_entry(picture, budget)]
        rounds[budget] = Round(budget, entries)
    return Contest(_detail(picture.pixels), [rounds[budget] for budget in sorted(rounds)])


def _rank_entry(picture: Picture, channels: Sequence[Factors], ladder: Sequence[Rung], budget: int) -> Entry:
    def rank_file(rank: int) -> bytes:
        return encode_image(picture, Target(rank=rank), decomposition=channels)

    # More components than the picture's rank would add nothing.
    useful = max(int(np.sum(factors.s > 0)) for factors in channels) or 1
    fits = max((rung.rank for rung in ladder if rung.file_bytes <= budget), default=0)
    too_large = min((rung.rank for rung in ladder if rung.rank > fits), default=fits + 1)
    between = range(fits + 1, too_large)
    fits += bisect_right(between, budget, key=lambda rank: len(rank_file(rank)))
    if not fits:
        return Entry("Rank file")
    rank = min(fits, useful)
    file = rank_file(rank)
    return _entry(f"Rank file, k = {rank}", picture, file, decode(file))


def _patch_entry(picture: Picture, budget: int) -> Entry:
    """Not by `encode(size=…)`, which would give a drawing its exact file instead."""
    try:
        with thread_pool(None) as parallel_map:
            file = encode_patches(picture, parallel_map, size=budget)
    except TargetError:
        return Entry("Patch codec")
    return _entry("Patch codec", picture, file, decode(file))


def _entry(title: str, picture: Picture, file: bytes, decoded: np.ndarray) -> Entry:
    return Entry(title, len(file), psnr(picture.pixels, decoded), _detail(decoded))


def _detail(pixels: np.ndarray) -> Picture:
    spare_rows, spare_columns = (max(0, side - _DETAIL_SIDE) for side in pixels.shape[:2])
    top, left = spare_rows // 4, spare_columns // 2  # faces tend to be above the middle
    return Picture(pixels[top : top + _DETAIL_SIDE, left : left + _DETAIL_SIDE])
