"""What every reader gives: pixels as they are stored, to be fetched in strips, and what the file says of them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from imgsvd.errors import Error
from imgsvd.picture import Metadata

# Called with the header's width and height before any pixel is decoded. It may refuse them, or wait for memory.
Admit = Callable[[int, int], None]

GAIN_MAP_DROPPED = "the HDR gain map is dropped; the ordinary picture is kept"


class SampleError(Error):
    """Floating-point or signed samples that no picture of 16 bits would give truly. They can be read as a stack."""


@dataclass
class Raster:
    width: int
    height: int
    rows: Callable[[slice], np.ndarray]  # uint8 or uint16; asked for once each, from the top down
    metadata: Metadata = field(default_factory=Metadata)
    frames: int = 1
    upright: bool = False  # whether the decoder has dealt with the orientation
    notices: list[str] = field(default_factory=list)


def frame_index(frame: int | None, frames: int) -> int:
    """The index from 0 of a frame that users count from 1."""
    if frame is not None and not 1 <= frame <= frames:
        held = "only frame 1" if frames == 1 else f"frames 1 to {frames}"
        raise Error(f"there is no frame {frame}: the file holds {held}")
    return (frame or 1) - 1


def widened(samples: np.ndarray, top: int) -> np.ndarray:
    """Samples from 0 to `top`, scaled to the range of uint16."""
    return ((np.minimum(samples, top).astype(np.uint32) * 65535 + top // 2) // top).astype(np.uint16)


def as_16_bits(samples: np.ndarray) -> np.ndarray:
    """Floats from 0 to 1, or whole numbers that fit, as uint16. Any other value is an error: clipping would hide it."""
    floating = samples.dtype.kind == "f"
    top = 1 if floating else 65535
    # Half a level of slack, since filters leave values such as 1.0000001.
    slack = 0.4 / 65535 if floating else 0
    outside = ~((samples >= -slack) & (samples <= top + slack))
    if outside.any():
        kind = "floating-point" if floating else "whole-number"
        raise SampleError(f"{kind} samples must lie from 0 to {top}, but one is {samples[outside][0]:g}; rescale it")
    return (np.rint(samples.astype(np.float64) * 65535) if floating else samples).astype(np.uint16)
