"""Uncompressed frames that stay in their file, so that a large one takes almost no memory to store or to restore."""

import io
import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, BinaryIO, cast

import numpy as np

from imgsvd.model.stack import MAX_FRAMES

LEAST_MAPPED_BYTES = 2**24  # smaller stacks are quicker in memory

_Place = tuple[int, tuple[int, ...]]  # where a frame starts in the file, and its strides


@dataclass(frozen=True)
class MappedFrames:
    """It stands in for an array of frames wherever that is only read or written in slices, as the exact coder does.

    No real array would do, since a TIFF's pages may lie at uneven distances, and be in either byte order. The file is
    mapped anew for each slice, so the system can take the memory back at once.
    """

    file: BinaryIO | str  # an open file to write to, or the name of one to read
    places: list[_Place]
    shape: tuple[int, ...]
    stored_type: np.dtype

    @property
    def dtype(self) -> np.dtype:
        return self.stored_type.newbyteorder("=")

    def __getattr__(self, name: str) -> Any:
        if name not in ("ndim", "size", "itemsize", "nbytes"):
            raise AttributeError(name)
        return getattr(np.broadcast_to(self.dtype.type(), self.shape), name)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        if key == (..., None):  # `with_channels`
            places = [(start, (*strides, 0)) for start, strides in self.places]
            return replace(self, places=places, shape=(*self.shape, 1))
        return np.array(self._views(*np.index_exp[key]), self.dtype)

    def __setitem__(self, key: Any, samples: np.ndarray) -> None:
        for view, frame in zip(self._views(*np.index_exp[key]), samples, strict=True):
            view[...] = frame

    def _views(self, frames: slice, *within: slice) -> list[np.ndarray]:
        file = self.file
        mode: Any = "r" if isinstance(file, str) else "r+"
        data = file.getbuffer() if isinstance(file, io.BytesIO) else np.memmap(file, mode=mode)
        form = self.shape[1:], self.stored_type, data
        return [np.ndarray(*form, start, strides)[within] for start, strides in self.places[frames]]


def can_map(layout: dict[str, Any], shape: tuple[int, ...], dtype: np.dtype) -> bool:
    """Whether the frames are large, and a shell's layout has each of them uncompressed and in one piece."""
    are_whole = all("start" in part for part in layout.get("pages", [layout])) and len(layout.get("shape", shape)) > 1
    return are_whole and math.prod(shape) * dtype.itemsize >= LEAST_MAPPED_BYTES


def mapped_frames(file: BinaryIO | str, layout: dict[str, Any], shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """The frames that a layout places in a file, if `can_map`."""
    if "pages" in layout:
        stored_type = dtype.newbyteorder(layout["order"])
        parts = [_page_as_array(page, layout["bands"], shape) for page in layout["pages"]]
    else:
        stored_type, parts = dtype.newbyteorder(np.dtype(layout["dtype"]).byteorder), [layout]
    every_place = (place for part in parts for place in _places(part, shape[1:], dtype.itemsize))
    if len(places := list(islice(every_place, shape[0] + 1))) != shape[0]:
        raise ValueError("it has other pages than frames")
    return cast(np.ndarray, MappedFrames(file, places, shape, stored_type))


def _page_as_array(page: dict[str, Any], bands: int, shape: tuple[int, ...]) -> dict[str, Any]:
    """A TIFF's page in the terms of an array's layout, whose `order` puts the axes that count frames first."""
    depth, is_colour = page.get("depth", 1), len(shape) == 4
    stored = [page.get("planes", 1) // depth, depth, *shape[1:3]]
    stored.insert(band_axis := 1 if page.get("separate") else 4, bands)
    order = [axis for axis in range(5) if axis != band_axis]
    order.insert(4 if is_colour else 2, band_axis)
    return {"start": page["start"], "shape": stored, "order": order}


def _places(array: dict[str, Any], frame_shape: tuple[int, ...], itemsize: int) -> Iterator[_Place]:
    stored, order, own = array["shape"], array["order"], len(frame_shape)
    sides = [stored[axis] for axis in order]
    strides = [itemsize * math.prod(stored[axis + 1 :]) for axis in order]
    if tuple(sides[-own:]) != frame_shape or not 0 < math.prod(sides[:-own]) <= MAX_FRAMES or min(sides) < 1:
        raise ValueError("its array has another shape than its frames")
    for index in np.ndindex(*sides[:-own]):
        yield array["start"] + sum(map(operator.mul, index, strides)), tuple(strides[-own:])
