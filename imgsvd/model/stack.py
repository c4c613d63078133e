"""A stack in memory: frames of one size, such as the bands of a spectral cube, and what travels with them."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from imgsvd.errors import Error
from imgsvd.model.filling import fill_holes
from imgsvd.model.holes import Survey, find_holes, survey
from imgsvd.model.origin import Origin
from imgsvd.model.picture import Metadata, check_size
from imgsvd.model.shell import Shell
from imgsvd.model.strips import Slab, slabs

MAX_SAMPLES = 8_000_000_000
MAX_FRAMES = 100_000

AdmitStack = Callable[[int, int, int, int], None]  # may refuse a number of frames, a width, a height and channels


class Statistics(NamedTuple):
    """Of the valid samples in each frame and colour, N×C."""

    counts: np.ndarray
    means: np.ndarray
    deviations: np.ndarray  # standard deviations


@dataclass(frozen=True, eq=False)
class Stack:
    """Frames of one size and type.

    Args:
        pixels: N×H×W or N×H×W×3, of any real type.
        metadata: What the colours mean.
        origin: How the source arranged and described the frames, as a mapping. docs/format.md lists its entries.
        file_bytes: The length of the file or files that it came from.
        notices: What reading it lost or changed.
        altered: Whether reading converted the samples, as from CMYK, so that they are not the files' own.
        mask: True where the source masks a sample. Its shape is that of the pixels, or has 1 along some axes.
        shell: All of the source file but the samples, so that it can be written back.

    Example:
        >>> stack = Stack(np.array([[[1.5, np.nan]], [[2.5, 3.5]]]))
        >>> stack.names, stack.holes.tolist()
        (['1', '2'], [[[False, True]], [[False, False]]])
    """

    pixels: np.ndarray
    metadata: Metadata = field(default_factory=Metadata)
    origin: Origin = field(default_factory=Origin)
    file_bytes: int | None = None
    notices: tuple[str, ...] = ()
    altered: bool = False
    mask: np.ndarray | None = field(default=None, repr=False)
    shell: Shell | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "origin", Origin.of(self.origin))

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height."""
        return self.pixels.shape[2], self.pixels.shape[1]

    @property
    def matrix_shape(self) -> tuple[int, int]:
        """A stack is one matrix, with a row for each frame and colour and a column for each pixel."""
        columns = math.prod(self.size)
        return self.pixels.size // columns, columns

    @property
    def names(self) -> list[str]:
        """What to call each frame: its own name, or else its number from 1."""
        if len(self.origin.names) == len(self.pixels):
            return [name if name.strip() else str(number) for number, name in enumerate(self.origin.names, 1)]
        return [str(number + 1) for number in range(len(self.pixels))]

    @cached_property
    def holes(self) -> np.ndarray | None:
        """True for each sample that is NaN or infinite, masked, or a no-data value. None if there is none."""
        holes = np.zeros(self._frames.shape, bool)
        for slab in slabs(holes.shape):
            if (found := self._holes_in(slab)).any():  # the system gives no memory to zeros that are never written
                holes[slab] = found
        return holes.reshape(self.pixels.shape) if holes.any() else None

    @cached_property
    def filled(self) -> np.ndarray:
        """The pixels, with each hole filled from the samples around it and from the other frames."""
        if self.holes is None:
            return self.pixels
        filled = fill_holes(self._frames, with_channels(self.holes), self.survey.lowest, self.survey.highest)
        return filled.reshape(self.pixels.shape)

    @cached_property
    def survey(self) -> Survey:
        """The no-data values, and the range of the valid samples."""
        mask = self._whole_mask
        if self.exact_frames.any():  # transparency is no data, so it counts in no range
            left_out = self.exact_frames[:, None, None, None]
            mask = np.broadcast_to(
                left_out if self.mask is None else left_out | with_channels(self.mask), self._frames.shape
            )
        return survey(self._frames, self.origin.no_data, mask)

    @property
    def exact_frames(self) -> np.ndarray:
        """True for each frame that says which pixels of the others are valid, as an alpha band does."""
        return np.isin(np.arange(len(self.pixels)), self.origin.exact_frames)

    @property
    def peak(self) -> float:
        """What PSNR is measured against: 255 for uint8, 65,535 for uint16, and otherwise the valid samples' range."""
        if self.pixels.dtype in (np.uint8, np.uint16):
            return float(np.iinfo(self.pixels.dtype).max)
        return min(float(self.survey.highest - self.survey.lowest), float(np.finfo(float).max)) or 1.0

    @cached_property
    def statistics(self) -> Statistics:
        middle = self.survey.lowest / 2 + self.survey.highest / 2
        parts = []
        for slab in slabs(self._frames.shape):
            valid = ~self._holes_in(slab)
            with np.errstate(invalid="ignore"):  # a signalling NaN
                values = np.where(valid, self._frames[slab].astype(np.float64), middle) - middle
            values /= self.peak  # so that their squares are finite
            counts = valid.sum(axis=(1, 2))
            means = values.sum(axis=(1, 2)) / np.maximum(counts, 1)
            values -= means[:, None, None]
            values *= valid
            parts.append((slab[0], counts, means, np.einsum("fyxc,fyxc->fc", values, values)))
        # The variance of a whole is that within its parts, plus that between them.
        totals, centres, squares = np.zeros((3, len(self._frames), self._frames.shape[3]))
        for frames, counts, means, _ in parts:
            totals[frames] += counts
            centres[frames] += counts * means
        centres /= np.maximum(totals, 1)
        for frames, counts, means, within in parts:
            squares[frames] += within + counts * (means - centres[frames]) ** 2
        return Statistics(totals, middle + self.peak * centres, self.peak * np.sqrt(squares / np.maximum(totals, 1)))

    def with_parts(self, shell: Shell | None, metadata: Metadata) -> "Stack":
        """Like `replace`, but it keeps the cached properties, which depend only on the samples."""
        stack = copy.copy(self)
        vars(stack).update(shell=shell, metadata=metadata)
        return stack

    @property
    def _frames(self) -> np.ndarray:
        return with_channels(self.pixels)

    @property
    def _whole_mask(self) -> np.ndarray | None:
        return None if self.mask is None else np.broadcast_to(with_channels(self.mask), self._frames.shape)

    def _holes_in(self, slab: Slab) -> np.ndarray:
        mask = self._whole_mask
        return find_holes(self._frames[slab], self.survey.no_data, None if mask is None else mask[slab])


def with_channels(pixels: np.ndarray) -> np.ndarray:
    """N×H×W or N×H×W×3 samples as N×H×W×C."""
    return pixels if pixels.ndim == 4 else pixels[..., None]


def check_stack_size(frames: int, width: int, height: int, channels: int = 1) -> None:
    """Refuse an empty stack, or one past the limits. Call it before allocating."""
    check_size(width, height)
    if not 1 <= frames <= MAX_FRAMES:
        raise Error(f"the stack has {frames:,} frames, and the limits are 1 and {MAX_FRAMES:,}")
    if (samples := frames * width * height * channels) > MAX_SAMPLES:
        raise Error(f"the stack has {samples:,} samples, over the limit of {MAX_SAMPLES:,}; split it, or use Zarr")


def check_stack_shape(shape: tuple[int, ...], admit: AdmitStack = check_stack_size) -> None:
    if len(shape) != 3 and shape[3:] != (3,):
        raise Error(f"a Stack's pixels must have the shape N×H×W or N×H×W×3, not {shape}")
    admit(shape[0], shape[2], shape[1], 3 if shape[3:] else 1)


def check_sample_type(dtype: np.dtype) -> None:
    if dtype.kind not in "buif" or dtype.itemsize > 8:
        raise Error(f"a stack's samples must be real numbers of up to 64 bits, not {dtype.name}; convert them first")


def as_stack(stack: Stack) -> Stack:
    """Check a stack, and give it in this machine's byte order."""
    check_sample_type(stack.pixels.dtype)
    check_stack_shape(stack.pixels.shape)
    return replace(stack, pixels=np.asarray(stack.pixels, stack.pixels.dtype.name))
