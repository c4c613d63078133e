"""What every reader gives: pixels as they are stored, and what the file says of them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.metadata.notes import Notes
from imgsvd.model.picture import Metadata, Palette

# Called with the header's width and height before any pixel is decoded. It may refuse them, or wait for memory.
Admit = Callable[[int, int], None]

GAIN_MAP_DROPPED = "the HDR gain map is dropped; the ordinary picture is kept"
RAW = "this is a camera raw file, and only its thumbnail could be read; develop it to TIFF or JPEG first"

_reading = ContextVar("reading", default=False)


class SampleError(Error):
    """Floating-point or signed samples that no picture of 16 bits would give truly. They can be read as a stack."""


@dataclass
class Raster:
    samples: np.ndarray  # H×W or H×W×C; a reader hands them on as uint8 or uint16
    metadata: Metadata = field(default_factory=Metadata)
    notes: Notes = field(default_factory=Notes)
    frames: int = 1
    orientation: int | None = None  # as EXIF numbers it, where the reader knows better than the metadata
    notices: list[str] = field(default_factory=list)
    altered: bool = False
    rounding: tuple[float, float] = (0, 0)
    palette: Palette | None = None
    other_bytes: int = 0  # of the file, that hold something unknown beside the picture

    def alter(self, samples: np.ndarray, notice: str) -> None:
        """Take samples from which the file's own cannot be had back, and say so."""
        self.samples, self.altered = samples, True
        self.notices.append(notice)


def frame_index(frame: int | None, frames: int) -> int:
    """The index from 0 of a frame that users count from 1."""
    if frame is not None and not 1 <= frame <= frames:
        held = "only frame 1" if frames == 1 else f"frames 1 to {frames}"
        raise Error(f"there is no frame {frame}: the file holds {held}")
    return (frame or 1) - 1


@contextmanager
def muted_decoders() -> Iterator[None]:
    """Keep what the decoders log meanwhile off the terminal. What matters is raised, or told in a notice."""
    for library in ("imagecodecs", "tifffile"):
        logging.getLogger(library).addFilter(_is_from_elsewhere)  # a second time, this does nothing
    token = _reading.set(True)
    try:
        yield
    finally:
        _reading.reset(token)


def _is_from_elsewhere(_record: logging.LogRecord) -> bool:
    return not _reading.get()
