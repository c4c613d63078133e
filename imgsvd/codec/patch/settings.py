"""What holds for a whole picture in the patch layout."""

import struct
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.patch.geometry import SIDES
from imgsvd.codec.patch.knobs import K
from imgsvd.codec.patch.lapping import DOWN, REACH, lap_evenly, lapping_matrix
from imgsvd.errors import DamagedFileError

FINEST_STEP, COARSEST_STEP = 2**-6, 2**20
_FIXED = struct.Struct("<fBBB")
_FRACTION = 32


@dataclass(frozen=True)
class Settings:
    step: float
    lapped: bool
    adaptive: bool
    mean_step: float
    tilts: tuple[float, ...]
    colours: np.ndarray  # channels × planes

    @cached_property
    def lapping(self) -> np.ndarray:
        return lapping_matrix() if self.lapped else np.eye(REACH, dtype=np.float32)

    @cached_property
    def unlapping(self) -> np.ndarray:
        return np.linalg.inv(self.lapping)

    @cached_property
    def steps(self) -> np.ndarray:
        frequency = np.concatenate([np.arange(side) / side for side in SIDES])
        radius = np.hypot(frequency[:, None], frequency)
        norms = []
        for side in SIDES:
            vectors = np.pad(cosine_basis(side).T, ((REACH, REACH), (0, 0))).astype(np.float32, order="C")[None]
            lap_evenly(vectors, self.unlapping, DOWN, REACH, side)
            norms.append(np.linalg.norm(vectors[0], axis=0))
        norm = np.concatenate(norms) ** K["norm"]
        return np.array([self.step * (1 + tilt * radius) / np.outer(norm, norm) for tilt in self.tilts], np.float32)

    @cached_property
    def mean_steps(self) -> np.ndarray:
        return np.full(len(self.tilts), self.step * self.mean_step)


def write_settings(settings: Settings) -> bytes:
    fixed = _FIXED.pack(settings.step, settings.lapped, settings.adaptive, round(settings.mean_step * _FRACTION))
    return fixed + bytes(round(tilt * _FRACTION) for tilt in settings.tilts) + settings.colours.astype("<f2").tobytes()


def read_settings(payload: memoryview, planes: int) -> Settings:
    if len(payload) != _FIXED.size + planes + 2 * planes**2:
        raise DamagedFileError("its settings have the wrong length")
    step, lapped, adaptive, mean_step = _FIXED.unpack_from(payload)
    tilts = tuple(tilt / _FRACTION for tilt in payload[_FIXED.size : _FIXED.size + planes])
    colours = np.frombuffer(payload[_FIXED.size + planes :], "<f2").astype(np.float32).reshape(planes, planes)
    if not (FINEST_STEP <= step <= COARSEST_STEP and lapped < 2 and adaptive < 2 and (np.abs(colours) < 64).all()):
        raise DamagedFileError("its settings are out of range")
    return Settings(step, bool(lapped), bool(adaptive), mean_step / _FRACTION, tilts, colours)
