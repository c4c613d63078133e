"""Frames of any type in the exact layout. That codes 16 bits, so the `values` section splits wider samples in two.

The high bits of a sample pick a bin from a table, and the bins' numbers are predicted as any samples are. The low bits
are nearly random, and are stored as they are. Where the values are few, each has a bin of its own and no low bits.
"""

import zlib
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from imgsvd.codec.chunks import chunks_after, inflate, join_chunks, join_in_place, read_prefixed, split_chunks
from imgsvd.codec.container import CODED_TYPES, Header, file_parts, read_file, stack_header
from imgsvd.codec.exact.layout import read_exact, write_exact
from imgsvd.codec.exact.settings import needed_version
from imgsvd.codec.jit.kernels import kernel, widen
from imgsvd.errors import DamagedFileError
from imgsvd.model.strips import Slab, slabs
from imgsvd.parallel import ParallelMap

Sections = dict[str, bytes]
MOST_BINS = 2**16
_SAMPLES_A_VALUE, _SAMPLES_A_BIN = 4, 64  # with fewer, the table would cost more than it saves
_FEWEST_BINS = 4096  # each sign and exponent of a float64 needs one
_TRIAL_BYTES = 2**14


def lossless_sections(frames: np.ndarray, parallel_map: ParallelMap) -> Sections:
    """The sections that give back every bit of N×H×W×C samples."""
    if frames.dtype.kind != "f" and frames.dtype.name in CODED_TYPES:
        return {"samples": write_exact(frames, 0, parallel_map)}
    indices, values = split_values(frames, parallel_map)
    return {"samples": write_exact(indices, 0, parallel_map), "values": values}


def stack_file(frames: np.ndarray, sections: Sections, least_version: int = 2) -> bytes:
    """A whole file of these frames' shape and type, in the lowest version that holds its sections.

    It empties `sections`, to avoid a copy of the largest.
    """
    header = stack_header(frames, sections)
    version = max(header.version, least_version, needed_version(sections["samples"]) if "samples" in sections else 0)
    parts = file_parts(replace(header, version=version), sections)
    sections.clear()
    return join_in_place(parts)


def write_layer(layer: np.ndarray, parallel_map: ParallelMap) -> bytes:
    """N×H×W×C samples as an exact file of their own, to lie inside a section of another."""
    return stack_file(layer, lossless_sections(layer, parallel_map))


def read_layer(
    data: memoryview, dtype: np.dtype, fits: Callable[[tuple[int, ...]], bool], parallel_map: ParallelMap
) -> np.ndarray:
    """The samples of such a file, if they have this type and a shape that `fits`."""
    header, sections = read_file(bytes(data))
    if not (
        fits(header.shape) and header.frames and header.dtype == dtype and sections.keys() <= {"samples", "values"}
    ):
        raise DamagedFileError("its holes or its kept blocks do not fit its frames")
    return read_samples(header, sections, parallel_map)


def read_samples(
    header: Header,
    sections: dict[str, memoryview],
    parallel_map: ParallelMap,
    frame: int | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """All the frames, N×H×W×C, or with `frame`, counted from 0, that one alone."""
    if "values" not in sections:
        return read_exact(sections["samples"], header, parallel_map, frame, out)
    values = read_values(sections["values"], header)
    indices = read_exact(sections["samples"], values.coded_header(header), parallel_map, frame)
    frames = np.empty(indices.shape, header.dtype) if out is None else out

    def fill(number: int) -> None:
        frames[number : number + 1] = values.samples(frame or number, indices[number], header.dtype)[None]

    parallel_map(fill, range(len(frames)))
    return frames


@dataclass(frozen=True)
class Bins:
    """A sample's bits are its bin's `base`, plus `width` stored bits that are moved up by `shift`."""

    bases: np.ndarray  # unsigned, and as wide as the samples
    widths: np.ndarray
    shifts: np.ndarray

    @property
    def index_type(self) -> np.dtype:
        return np.dtype(np.uint8 if len(self.bases) <= 256 else np.uint16)


@dataclass(frozen=True)
class Values:
    """A `values` section that has been checked."""

    bins: Bins
    streams: list[memoryview]  # of each frame's low bits; none if no bin has any

    def coded_header(self, header: Header) -> Header:
        return replace(header, sample_format="uint", depth=8 * self.bins.index_type.itemsize)

    def samples(self, frame: int, indices: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """One frame's samples, from their bins' numbers."""
        if indices.max() >= len(self.bins.bases):
            raise DamagedFileError("a sample's value is not in its table")
        bits = self.bins.bases.take(indices)
        if self.streams:
            size = _packed_size(indices, self.bins)
            packed = np.frombuffer(inflate(self.streams[frame], size, "low bits", least=size), np.uint8)
            _code_bits(packed.copy(), bits, indices, self.bins, writing=False)
        return bits.view(dtype)


def split_values(frames: np.ndarray, parallel_map: ParallelMap) -> tuple[np.ndarray, bytes]:
    """Each sample's bin, as N×H×W×C numbers of 8 or 16 bits, and the payload of the `values` section."""
    bases, dropped = _choose_bases(frames)
    keys = _rising(bases.view(frames.dtype))
    indices = np.empty(frames.shape, np.uint8 if len(bases) <= 256 else np.uint16)

    def index(slab: Slab) -> np.ndarray:
        """Give which of its low bits are ever set, for each bin."""
        own = _truncated(samples := frames[slab], dropped)
        indices[slab] = np.searchsorted(keys, _rising(own.view(frames.dtype)))
        in_use = np.zeros_like(bases)
        if dropped:
            np.bitwise_or.at(in_use, indices[slab].ravel(), (samples.view(own.dtype) ^ own).ravel())
        return in_use

    every = list(slabs(frames.shape))
    in_use = np.zeros_like(bases)
    for start in range(0, len(every), 64):
        in_use |= np.bitwise_or.reduce(parallel_map(index, every[start : start + 64]))
    tops = _bit_lengths(in_use)
    shifts = np.maximum(_bit_lengths(in_use & -in_use), 1) - 1
    bins = Bins(bases, tops - shifts, shifts)

    def pack(frame: int) -> bytes:
        packed = np.zeros(_packed_size(indices[frame], bins), np.uint8)
        _code_bits(packed, np.ascontiguousarray(frames[frame : frame + 1]), indices[frame], bins, writing=True)
        trial = packed[len(packed) // 2 :][:_TRIAL_BYTES]
        return zlib.compress(packed.data, int(len(zlib.compress(trial.data, 1)) < 0.95 * len(trial)))

    with_low_bits = range(len(frames)) if in_use.any() else ()
    return indices, chunks_after(join_chunks([_write_bins(bins)]), pack, with_low_bits, parallel_map)


def read_values(payload: memoryview, header: Header) -> Values:
    size = header.dtype.itemsize
    chunk, end = read_prefixed(payload, 0)
    table = np.frombuffer(inflate(chunk, MOST_BINS * (size + 2), "table of values"), np.uint8)
    if len(table) % (size + 2):
        raise DamagedFileError("its table of values is cut short")
    *planes, widths, shifts = table.reshape(size + 2, -1)
    if (widths.astype(int) + shifts).max() > 8 * size:
        raise DamagedFileError("its table of values is out of range")
    steps = np.stack(planes, axis=1).view(f"<u{size}")[:, 0]
    bins = Bins(steps.cumsum(dtype=f"u{size}"), widths.copy(), shifts.copy())
    return Values(bins, split_chunks(payload[end:], header.frames if widths.any() else 0))


def _write_bins(bins: Bins) -> bytes:
    """The steps from base to base are much alike, so each of their bytes gets a row of its own."""
    steps = np.diff(bins.bases, prepend=np.zeros(1, bins.bases.dtype)).astype(bins.bases.dtype.newbyteorder("<"))
    return zlib.compress(np.vstack([steps[:, None].view(np.uint8).T, bins.widths, bins.shifts]).tobytes(), 9)


def _choose_bases(frames: np.ndarray) -> tuple[np.ndarray, int]:
    """The bins in use, in the order of their values, and how coarse they had to be for there to be few enough."""
    most_values = min(max(frames.size // _SAMPLES_A_VALUE, _FEWEST_BINS), MOST_BINS)
    most_bins = min(max(frames.size // _SAMPLES_A_BIN, _FEWEST_BINS), MOST_BINS)
    bases, dropped = np.zeros(0, f"u{frames.itemsize}"), 0
    for slab in slabs(frames.shape):
        bases = _distinct(np.append(bases, _truncated(frames[slab], dropped)))
        if len(bases) > (most_bins if dropped else most_values):
            known = bases.view(frames.dtype)
            dropped = bisect_left(
                range(_FEWEST_BINS), True, dropped + 1, key=lambda n: len(_distinct(_truncated(known, n))) <= most_bins
            )
            bases = _distinct(_truncated(known, dropped))
    values = bases.view(frames.dtype)
    if frames.dtype.kind in "iu" and not dropped and int(values.max()) - int(values.min()) < most_values:
        # Counts are predicted best on an even scale, and the table of one costs next to nothing.
        steps = np.arange(int(values.max()) - int(values.min()) + 1).astype(bases.dtype)
        return bases[values.argmin()] + steps, 0
    return bases[np.argsort(_rising(values))], dropped


def _truncated(samples: np.ndarray, dropped: int) -> np.ndarray:
    """The samples' bits, without those that are worth less than 2^dropped of the type's smallest step."""
    bits = samples.view(f"u{samples.itemsize}")
    if not dropped:
        return bits
    kind = bits.dtype.type
    if samples.dtype.kind != "f":
        low = kind(min(dropped, 8 * samples.itemsize - 1))
        return bits >> low << low
    # A float's own step doubles with each exponent, so the higher that is, the fewer of its bits go.
    fraction = np.finfo(samples.dtype).nmant
    exponents = ((bits << kind(1)) >> kind(fraction + 1)).astype(np.int16)
    lows = (dropped - exponents).clip(0, fraction).astype(kind)
    return bits >> lows << lows


def _distinct(bits: np.ndarray) -> np.ndarray:
    """As `np.unique`, which newer releases of NumPy do with a hash table, several times more slowly."""
    ordered = np.sort(bits, axis=None)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])]


def _rising(samples: np.ndarray) -> np.ndarray:
    """Whole numbers in the order of the samples' values. Unlike floats, they tell −0 from 0, and NaNs apart."""
    if samples.dtype.kind != "f":
        return samples.view(np.uint8) if samples.dtype.kind == "b" else samples
    signed = samples.view(f"i{samples.itemsize}")
    return signed ^ ((signed >> (8 * samples.itemsize - 1)) & np.iinfo(signed.dtype).max)


def _bit_lengths(numbers: np.ndarray) -> np.ndarray:
    return np.array([number.bit_length() for number in numbers.tolist()], np.uint8)


def _packed_size(indices: np.ndarray, bins: Bins) -> int:
    return (int(bins.widths.take(indices).sum(dtype=np.int64)) + 7) // 8


def _code_bits(packed: np.ndarray, bits: np.ndarray, indices: np.ndarray, bins: Bins, writing: bool) -> None:
    signed = bits.reshape(-1).view(f"i{bits.itemsize}")
    _move_bits(packed, signed, indices.reshape(-1), bins.widths, bins.shifts, writing)


@kernel
def _move_bits(
    packed: np.ndarray, samples: np.ndarray, indices: np.ndarray, widths: np.ndarray, shifts: np.ndarray, writing: bool
) -> None:
    """Copy each sample's low bits to the packed bytes, or back. The lowest bits come first in both."""
    position = 0
    for number in range(len(samples)):
        value, bit = widen(samples[number]), widen(shifts[indices[number]])
        stop = bit + widen(widths[indices[number]])
        while bit < stop:
            count = min(stop - bit, 8 - (position & 7))
            if writing:
                packed[position >> 3] |= ((value >> bit) & ((1 << count) - 1)) << (position & 7)
            else:
                value |= ((widen(packed[position >> 3]) >> (position & 7)) & ((1 << count) - 1)) << bit
            bit += count
            position += count
        if not writing:
            samples[number] = value
