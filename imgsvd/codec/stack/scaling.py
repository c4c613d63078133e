"""The `scaling` section: how the coded samples of a lossy file become those of the stack's own type and scale."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from imgsvd.codec.chunks import inflate
from imgsvd.codec.container import CODED_TYPES, SAMPLE_FORMATS, Header
from imgsvd.errors import DamagedFileError

MOST_SWAPS = 255
_FIXED_NUMBERS = 4  # the coded type, the two limits, and the number of swaps


@dataclass(frozen=True)
class Scaling:
    coded_type: np.dtype
    lowest: float  # samples are clipped to these
    highest: float
    swaps: np.ndarray  # pairs of a no-data value and the one that a valid sample gets in its place
    offsets: np.ndarray  # this and the next are 1×1, or N×C for each frame and colour
    scales: np.ndarray

    def coded_header(self, header: Header) -> Header:
        kind = self.coded_type
        return replace(header, sample_format=SAMPLE_FORMATS[kind.kind], depth=8 * kind.itemsize)

    def restored(self, frames: slice, coded: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """The samples that a piece of these frames stands for."""
        rows = frames if len(self.scales) > 1 else slice(None)
        with np.errstate(over="ignore"):
            values = coded * self.scales[rows, None, None]
            values += self.offsets[rows, None, None]
        return self.rounded(values, dtype)

    def rounded(self, values: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """The nearest valid samples to these float64 values, which are overwritten."""
        np.fmin(np.fmax(values, self.lowest, out=values), self.highest, out=values)
        samples = (values if dtype.kind == "f" else np.rint(values, out=values)).astype(dtype)
        for no_data, substitute in (self.swaps if dtype.kind == "f" else np.rint(self.swaps)).astype(dtype):
            samples[samples == no_data] = substitute
        return samples


def value_limits(dtype: np.dtype) -> tuple[float, float]:
    """The range that a type holds, and in which float64 tells whole numbers apart."""
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    if dtype.kind == "b":
        return 0, 1
    return max(np.iinfo(dtype).min, -(2**53)), min(np.iinfo(dtype).max, 2**53)


def write_scaling(scaling: Scaling) -> bytes:
    fixed = CODED_TYPES.index(scaling.coded_type.name), scaling.lowest, scaling.highest, len(scaling.swaps)
    numbers = np.concatenate([fixed, scaling.swaps, scaling.offsets, scaling.scales], axis=None)
    return zlib.compress(numbers.astype("<f8").tobytes(), 9)


def read_scaling(payload: memoryview, header: Header) -> Scaling:
    planes = header.frames * header.channels
    data = inflate(payload, 8 * (_FIXED_NUMBERS + 2 * MOST_SWAPS + 2 * planes), "scaling", least=8 * _FIXED_NUMBERS)
    numbers = np.frombuffer(data, "<f8", len(data) // 8)
    code, lowest, highest, count = numbers[:_FIXED_NUMBERS].tolist()
    least, most = value_limits(header.dtype)
    if len(data) % 8 == 0 and np.isfinite(numbers).all() and code in range(4) and count in range(MOST_SWAPS + 1):
        swaps, rest = np.split(numbers[_FIXED_NUMBERS:], [2 * int(count)])
        fits = least <= lowest <= highest <= most and ((swaps >= least) & (swaps <= most)).all()
        if fits and len(rest) in (2, 2 * planes):
            offsets, scales = rest.reshape(2, -1, header.channels if len(rest) > 2 else 1)
            return Scaling(np.dtype(CODED_TYPES[int(code)]), lowest, highest, swaps.reshape(-1, 2), offsets, scales)
    raise DamagedFileError("its scaling is out of range")
