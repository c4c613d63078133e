"""The bases that the SVD finds for a picture's patches, beside the DCT, which a photo's nearly equal."""

from dataclasses import dataclass

import numpy as np

from imgsvd.codec.cosine import cosine_basis
from imgsvd.files.images.colour import to_gray
from imgsvd.linalg.svd import truncated_svd
from imgsvd.model.metrics import psnr
from imgsvd.model.picture import Picture

_SIDES = (8, 16, 32)
_SHOWN_VECTORS = 8
_KEPT_SHARE = 0.1  # of the weights; parts/codec.html and the slide say "a tenth"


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

    def tried(u: np.ndarray, v: np.ndarray) -> Basis:
        weights = u @ patches @ v.T
        weights[abs(weights) < np.quantile(abs(weights), 1 - _KEPT_SHARE)] = 0
        rebuilt = (u.T @ weights @ v).swapaxes(1, 2).reshape(padded.shape)[:height, :width]
        quality = psnr(gray, np.rint(rebuilt).clip(0, 255).astype(np.uint8))
        return Basis(u[:_SHOWN_VECTORS], v[:_SHOWN_VECTORS], quality)

    return PatchBases(side, tried(learn(patches.swapaxes(2, 3)), learn(patches)), tried(dct, dct))
