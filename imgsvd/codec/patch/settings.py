"""The settings of a whole picture in the patch layout, and the quantiser steps that follow from them."""

import struct
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.patch.geometry import CELL, COLUMN, MOST_COARSENESS, ROW, SCAN, SCAN_START, SIDES
from imgsvd.codec.patch.lapping import DOWN, REACH, lap_evenly, lapping_matrix
from imgsvd.errors import DamagedFileError

FINEST_STEP, COARSEST_STEP = 2.0**-7, 2.0**22
# Under this step the encoder uses only 8×8 patches: larger ones would lose a lone pixel that is one level off.
FINEST_FOR_ANY_PATCH = 2.0**-4
COARSENESS_FACTOR = 2 ** (np.arange(MOST_COARSENESS + 1) / 4)
FRACTION = 16  # ratios are stored in sixteenths
_FIXED = struct.Struct("<fBBB")
_LARGEST_COLOUR = 64

_FREQUENCIES = np.concatenate([np.arange(side) / side for side in SIDES])
RADII = np.hypot(_FREQUENCIES[:, None], _FREQUENCIES)  # each coefficient's frequency, laid out as in the step table
_TALL, _WIDE = divmod(np.arange(len(SIDES) ** 2).repeat(np.diff(SCAN_START)), len(SIDES))
_PLACES_IN_TABLE = len(RADII) * ((CELL << _TALL) - CELL + SCAN[:, ROW]) + (CELL << _WIDE) - CELL + SCAN[:, COLUMN]


@dataclass(frozen=True)
class Settings:
    step: float  # a float32
    lapped: bool
    adaptive: bool  # whether patches have a coarseness
    mean_ratio: int  # the means' step against the step
    tilts: tuple[int, ...]  # for each plane, how fast the step grows with frequency
    colours: np.ndarray  # channels × planes, in float16's precision

    @property
    def planes(self) -> int:
        return len(self.colours)

    @property
    def mean_step(self) -> float:
        return self.step * self.mean_ratio / FRACTION

    @property
    def lapping(self) -> np.ndarray:
        return _lapping(self.lapped)

    @cached_property
    def unlapping(self) -> np.ndarray:
        return np.linalg.inv(self.lapping)

    @cached_property
    def step_table(self) -> np.ndarray:
        """The step of each coefficient, by plane, row and column. A side n has the indices from n − 8 on."""
        table = [self.step * (1 + tilt / FRACTION * RADII) / _unlapped_lengths(self.lapped) for tilt in self.tilts]
        return np.array(table, np.float32)

    @cached_property
    def steps(self) -> np.ndarray:
        """The same steps, by plane and place in SCAN."""
        return self.step_table.reshape(self.planes, -1).take(_PLACES_IN_TABLE, axis=1)


@cache
def _lapping(lapped: bool) -> np.ndarray:
    return lapping_matrix() if lapped else np.eye(REACH, dtype=np.float32)


@cache
def _unlapped_lengths(lapped: bool) -> np.ndarray:
    """Lapping is not orthonormal: a component that it lengthens needs a finer step for the same error."""
    lengths = []
    for side in SIDES:
        vectors = np.pad(cosine_basis(side).T, ((REACH, REACH), (0, 0))).astype(np.float32, order="C")
        lap_evenly(vectors[None], np.linalg.inv(_lapping(lapped)), DOWN, REACH, side)
        lengths.append(np.linalg.norm(vectors, axis=0))
    return np.outer(np.concatenate(lengths), np.concatenate(lengths))


def write_settings(settings: Settings) -> bytes:
    fixed = _FIXED.pack(settings.step, settings.lapped, settings.adaptive, settings.mean_ratio)
    return fixed + bytes(settings.tilts) + settings.colours.astype("<f2").tobytes()


def read_settings(payload: memoryview, planes: int) -> Settings:
    if len(payload) != _FIXED.size + planes + 2 * planes**2:
        raise DamagedFileError("its settings have the wrong length")
    step, lapped, adaptive, mean_ratio = _FIXED.unpack_from(payload)
    tilts = tuple(payload[_FIXED.size : _FIXED.size + planes])
    colours = np.frombuffer(payload[_FIXED.size + planes :], "<f2").reshape(planes, planes)
    is_sane = np.isfinite(colours).all() and np.abs(colours).max() <= _LARGEST_COLOUR
    if not (is_sane and FINEST_STEP <= step <= COARSEST_STEP and lapped < 2 and adaptive < 2):
        raise DamagedFileError("its settings are out of range")
    return Settings(step, bool(lapped), bool(adaptive), mean_ratio, tilts, colours.astype(np.float32))
