"""A quick model of the patch coder's bits and errors, and the subset of the frames that it is run on.

Each cosine coefficient is taken as Gaussian, with the variance of those around it, since that is what the coder's
contexts see. Under a threshold it is dropped, and all its variance is error. Above, its error is fixed and its bits
grow with the logarithm. Variances are in squared steps, and a cost is bits plus the error at the price of a bit.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.patch.encode.planes import scattered
from imgsvd.codec.patch.encode.trellis import BIT_PRICE
from imgsvd.linalg.stack import working_type

_BLOCK, _FEW_BLOCKS = 16, 9
_FEWEST_VALUES, _MOST_VALUES, _SHARE = 1_600_000, 6_000_000, 1 / 3
_MOST_COLUMNS = 2**16
CODED_ERROR = 0.23
_THRESHOLD = 0.6
_SOFT_THRESHOLD = 0.5  # the variance at which a coefficient's sensitivity has halved
_NEIGHBOURS_SHARE = 0.3  # on each side


@dataclass(frozen=True)
class Subset:
    frames: np.ndarray  # all of what was sampled: N×H×W×C
    means: np.ndarray  # of each row
    spectra: np.ndarray  # rows × frequencies down × across × blocks, less the means, in `unit`s
    unit: float

    @property
    def matrix(self) -> np.ndarray:
        return self.spectra.reshape(len(self.spectra), -1)

    @property
    def columns(self) -> int:
        return int(self.spectra[0].size)

    @property
    def pixels(self) -> int:
        return int(self.frames.shape[1] * self.frames.shape[2])

    @property
    def scale(self) -> float:
        """How many pixels of a frame each one in the subset stands for."""
        return self.pixels / self.columns

    def in_unit(self, unit: float) -> "Subset":
        return replace(self, spectra=self.spectra * np.float32(self.unit / unit), unit=unit)

    def part(self, first: int, stop: int) -> "Subset":
        """The subset of some of the frames."""
        rows = slice(first * self.frames.shape[3], stop * self.frames.shape[3])
        return Subset(self.frames[first:stop], self.means[rows], self.spectra[rows], self.unit)

    def projected(self, vectors: np.ndarray) -> np.ndarray:
        """The spectra of the components that have these orthonormal vectors, a column each."""
        return (vectors.T.astype(np.float32) @ self.matrix).reshape(vectors.shape[1], *self.spectra.shape[1:])

    def energy_outside(self, vectors: np.ndarray) -> float:
        """What the frames hold that these orthonormal vectors cannot reach."""
        if vectors.shape[1] == len(vectors):
            return 0.0
        along = vectors.astype(np.float32)
        rest = along @ (along.T @ self.matrix)
        rest -= self.matrix
        return self.scale * float(np.einsum("ij,ij->i", rest, rest).sum())


def take_subset(frames: np.ndarray, unit: float) -> Subset:
    count, height, width, channels = frames.shape
    rows, block_height, block_width = count * channels, min(_BLOCK, height), min(_BLOCK, width)
    down, across = round(height / block_height), round(width / block_width)
    columns = min(np.clip(_SHARE * frames.size, _FEWEST_VALUES, _MOST_VALUES) // rows, _MOST_COLUMNS)
    chosen = scattered(max(int(columns) // (block_height * block_width), 1), down * across)
    tops = np.minimum(chosen // across * block_height, height - block_height)
    lefts = np.minimum(chosen % across * block_width, width - block_width)
    places = zip(tops.tolist(), lefts.tolist(), strict=True)
    blocks = np.stack([frames[:, top : top + block_height, left : left + block_width] for top, left in places])
    values = blocks.transpose(1, 4, 2, 3, 0).astype(working_type(frames.dtype), order="C").reshape(rows, -1)
    means = values.mean(axis=1, dtype=np.float64)
    values -= means[:, None].astype(values.dtype)
    values *= 1 / unit
    spectra = cosine_basis(block_height).astype(np.float32) @ values.astype(np.float32).reshape(rows, block_height, -1)
    spectra = cosine_basis(block_width).astype(np.float32) @ spectra.reshape(-1, block_width, len(chosen))
    return Subset(frames, means, spectra.reshape(rows, block_height, block_width, -1), unit)


def local_mean(values: np.ndarray) -> np.ndarray:
    """Each value averaged with its neighbours in frequency, in planes × frequencies down × across × blocks."""
    planes, height, width, blocks = values.shape
    down = _smoother(height) @ values.reshape(planes, height, width * blocks)
    if blocks <= _FEW_BLOCKS:  # one wide product is then far quicker than thousands of narrow ones
        return (down.reshape(planes * height, width * blocks) @ _smoother(width, blocks)).reshape(values.shape)
    return (_smoother(width) @ down.reshape(planes * height, width, blocks)).reshape(values.shape)


@cache
def _smoother(size: int, blocks: int = 1) -> np.ndarray:
    """A symmetric matrix, for values that alternate among so many blocks."""
    beside = _NEIGHBOURS_SHARE * (np.eye(size, k=1) + np.eye(size, k=-1))
    return np.kron(beside + np.diag(1 - beside.sum(axis=1)), np.eye(blocks)).astype(np.float32)


def errors(variances: np.ndarray) -> np.ndarray:
    return np.where(variances < _THRESHOLD, variances, CODED_ERROR)


def plane_costs(variances: np.ndarray) -> np.ndarray:
    """The cost of each plane, along the first axis."""
    variances = variances.reshape(len(variances), int(np.prod(variances.shape[1:])))
    below, above = np.minimum(variances, _THRESHOLD), np.maximum(variances, _THRESHOLD)
    above /= _THRESHOLD
    return np.asarray(below.sum(axis=1) / BIT_PRICE + np.log2(above, out=above).sum(axis=1) / 2, np.float64)


def bits(variances: np.ndarray) -> float:
    return float(plane_costs(variances).sum() - errors(variances).sum(dtype=np.float64) / BIT_PRICE)


def sensitivities(variances: np.ndarray) -> np.ndarray:
    """How much an error in each coefficient counts: in full if it is dropped, and little if it is coded anyway."""
    shifted = variances + _SOFT_THRESHOLD
    return local_mean(np.divide(_SOFT_THRESHOLD, shifted, out=shifted))
