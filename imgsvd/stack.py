"""A stack in memory: frames of one size, such as the bands of a spectral cube, and what travels with them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.errors import Error, UsageError
from imgsvd.picture import Metadata, check_size

MAX_SAMPLES = 2_000_000_000
MAX_FRAMES = 100_000
SAMPLE_TYPES = ("uint8", "uint16", "int16", "float32")
GEOREFERENCE = "georeference"  # the entry of `Stack.origin` that says where on Earth the frames lie

AdmitStack = Callable[[int, int, int, int], None]  # may refuse a number of frames, a width, a height and channels


@dataclass(frozen=True, eq=False)
class Stack:
    """Frames of one size and type.

    Args:
        pixels: N×H×W or N×H×W×3, of uint8, uint16, int16 or finite float32.
        metadata: What the colours mean.
        origin: How the source arranged and described the frames, as plain JSON values. docs/format.md lists them.
        file_bytes: The length of the file or files that it came from.
        notices: What reading it lost or changed.
        altered: Whether reading converted the samples, as from CMYK, so that they are not the files' own.

    Example:
        >>> Stack(np.zeros((2, 4, 4), np.uint16)).names
        ['1', '2']
    """

    pixels: np.ndarray
    metadata: Metadata = field(default_factory=Metadata)
    origin: dict[str, Any] = field(default_factory=dict)
    file_bytes: int | None = None
    notices: tuple[str, ...] = ()
    altered: bool = False

    @property
    def names(self) -> list[str]:
        """What to call each frame: its own name, or else its number from 1."""
        names = self.origin.get("names")
        if isinstance(names, list) and len(names) == len(self.pixels):
            return [str(name) for name in names]
        return [str(number + 1) for number in range(len(self.pixels))]


def check_stack_size(frames: int, width: int, height: int, channels: int = 1) -> None:
    """Refuse an empty stack, or one past the limits. Call it before allocating."""
    check_size(width, height)
    if not 1 <= frames <= MAX_FRAMES:
        raise Error(f"the stack has {frames:,} frames, and the limits are 1 and {MAX_FRAMES:,}")
    if (samples := frames * width * height * channels) > MAX_SAMPLES:
        raise Error(f"the stack has {samples:,} samples, over the limit of {MAX_SAMPLES:,}; split it, or use Zarr")


def check_stack_shape(shape: tuple[int, ...], admit: AdmitStack = check_stack_size) -> None:
    if len(shape) != 3 and shape[3:] != (3,):
        raise Error(f"a stack must have the shape N×H×W or N×H×W×3, not {shape}")
    admit(shape[0], shape[2], shape[1], 3 if shape[3:] else 1)


def check_sample_type(dtype: np.dtype) -> None:
    if dtype.name not in SAMPLE_TYPES:
        raise Error(f"a stack's samples must be uint8, uint16, int16 or float32, not {dtype.name}; convert them first")


def as_stack(frames: Stack | ArrayLike) -> Stack:
    """Check a stack or a bare array, and give it as a stack."""
    if isinstance(frames, str | bytes | PathLike):
        raise UsageError("this takes a stack or an array; read the file with imgsvd.load_stack first")
    try:
        stack = frames if isinstance(frames, Stack) else Stack(np.asarray(frames))
    except ValueError:
        raise Error("the frames differ in size, and those of a stack must not") from None
    pixels = stack.pixels
    check_sample_type(pixels.dtype)
    check_stack_shape(pixels.shape)
    if pixels.dtype.kind == "f" and not np.isfinite([pixels.min(), pixels.max()]).all():
        first = next(number for number, frame in enumerate(pixels, 1) if not np.isfinite(frame).all())
        raise Error(f"frame {first} holds NaN or infinity; replace those samples with numbers first")
    return replace(stack, pixels=pixels.astype(pixels.dtype.name, copy=False))  # in this machine's byte order


def stack_peak(pixels: np.ndarray) -> float:
    """What PSNR is measured against: the largest value of an unsigned type, and otherwise the samples' own range."""
    if pixels.dtype.kind == "u":
        return float(np.iinfo(pixels.dtype).max)
    return float(pixels.max()) - float(pixels.min()) or 1.0
