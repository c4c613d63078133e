"""A Zarr codec that stores each chunk as an .isvd stack. Zarr finds it by its entry point."""

import asyncio
import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
from zarr.abc.buffer import Buffer, NDBuffer
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec

from imgsvd.api.encode import encode_image
from imgsvd.api.library import decode_stack
from imgsvd.api.prepare import checked_stack, with_no_data
from imgsvd.codec.container import read_file
from imgsvd.codec.exact.settings import stated_bound
from imgsvd.codec.stack.encode.coded import float_spacing, nearest_on_grid, on_grid
from imgsvd.codec.target import Target
from imgsvd.model.holes import as_samples
from imgsvd.model.origin import Origin
from imgsvd.model.stack import Stack, check_sample_type
from imgsvd.parallel import sharing_blas, usable_cores

# A codec cannot see xarray's `_FillValue`, so it keeps all the usual ones. The second row is netCDF's defaults.
_USUAL_MARKS = (
    *(-999, -999.9, -9999, -9999.9, -99999, -32768, 32767, 2**31 - 1, 1e20, -1e20, -1e30, float(np.finfo("f4").min)),
    *(-32767, 2**16 - 1, 1 - 2**31, 2**32 - 1, 2 - 2**63, 2**64 - 2, 9.969209968386869e36),
)
_SMALL_CHUNK = 2**19  # samples. Threads of its own would only compete with the other chunks


@dataclass(frozen=True, kw_only=True)
class Codec(ArrayBytesCodec):
    """The `serializer` of a Zarr array. A chunk's last two axes are rows and columns, and the others are its frames.

    With no target, every sample is stored exactly. Holes always are. They include the array's `fill_value`, and the
    usual marks of missing data, such as −9999, −32767 and netCDF's default fill values.

    Args:
        max_error: The most that any sample may change, however often its chunk is rewritten.
        psnr: The least PSNR, in dB, of each write of a chunk.
        rmse: The largest root-mean-square error of each write of a chunk.
        no_data: One more value that marks a hole, such as an unusual `_FillValue` of xarray's.

    Example:
        >>> import zarr
        >>> array = zarr.create_array({}, shape=(1, 6), dtype="int16", serializer=Codec(max_error=2))
        >>> array[:] = [[1001, 1004, -9999, 1008, 1013, 1020]]
        >>> array[:].tolist()
        [[1000, 1005, -9999, 1010, 1015, 1020]]
    """

    max_error: float | None = None
    psnr: float | None = None
    rmse: float | None = None
    no_data: float | None = None
    is_fixed_size = False

    def __post_init__(self) -> None:
        self._target()

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        given = {name: value for name, value in asdict(self).items() if value is not None and math.isfinite(value)}
        numbers = {
            name: np.asarray(value).item() if name == "no_data" else float(value) for name, value in given.items()
        }
        return {"name": "imgsvd", "configuration": numbers}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        """Refuse, as the array is made, what no chunk could store."""
        dtype = array_spec.dtype.to_native_dtype()
        check_sample_type(dtype)
        with_no_data(checked_stack(np.zeros((1, 1, 1), dtype)), self.no_data)
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("a chunk's size depends on its content")

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        data = await _in_worker(self._encode, chunk_data.as_numpy_array(), chunk_spec.fill_value)
        return chunk_spec.prototype.buffer.from_bytes(data)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        frames = await _in_worker(self._decode, chunk_data.to_bytes())
        return chunk_spec.prototype.nd_buffer.from_numpy_array(frames.reshape(chunk_spec.shape))

    def _target(self) -> Target:
        return Target(max_error=self.max_error, psnr=self.psnr, rmse=self.rmse)

    def _encode(self, chunk: np.ndarray, fill_value: Any) -> bytes:
        is_colour = chunk.ndim > 2 and chunk.shape[-1] == 3
        frames = np.atleast_2d(chunk)
        stack = checked_stack(Stack(frames.reshape(-1, *frames.shape[-3 if is_colour else -2 :])))
        if not self._target().is_given or chunk.dtype == bool:
            return encode_image(stack, Target())
        marks = as_samples([np.asarray(fill_value).item(), self.no_data, *_USUAL_MARKS], stack.pixels.dtype)
        # Each mark takes bytes in the file, and no sample can become one that is out of their reach.
        lowest, highest = float(np.fmin.reduce(chunk, None)), float(np.fmax.reduce(chunk, None))
        reach = self.max_error or 0
        near = [mark for mark in marks if lowest - reach <= float(mark) <= highest + reach]
        stack = replace(stack, origin=Origin(no_data=near))
        if not self.max_error:
            return encode_image(stack, self._target(), threads=1 if chunk.size < _SMALL_CHUNK else None)
        # Zarr rewrites a whole chunk to change a part of it. On a fixed grid, the errors of that do not add up.
        rounded = replace(stack, pixels=on_grid(stack, self.max_error), origin=Origin())
        if _rounds_back(rounded, self.max_error):
            return encode_image(rounded, Target(max_error=0.4 * float_spacing(self.max_error)))
        return encode_image(rounded, Target())

    def _decode(self, data: bytes) -> np.ndarray:
        frames = decode_stack(data)
        if self.max_error and frames.dtype.kind == "f" and stated_bound(read_file(data)[1]["samples"]):
            return nearest_on_grid(frames, self.max_error)[0]
        return frames


async def _in_worker(job: Callable[..., Any], *arguments: Any) -> Any:
    """Zarr starts many chunks at once. A thread for each, with BLAS's threads too, would overload the cores."""

    def run() -> Any:
        with sharing_blas(usable_cores()):
            return job(*arguments)

    return await asyncio.wrap_future(_workers(os.getpid()).submit(run))


@cache
def _workers(_process: int) -> ThreadPoolExecutor:
    """A forked process needs its own, since threads do not survive a fork."""
    return ThreadPoolExecutor(usable_cores())


def _rounds_back(stack: Stack, max_error: float) -> bool:
    """Whether float32 samples are all on the grid, and small enough that rounding a close value gives each back."""
    pixels, largest = stack.pixels, max(-stack.survey.lowest, stack.survey.highest)
    if pixels.dtype != np.float32 or largest > 2**19 * float_spacing(max_error):
        return False
    return pixels.tobytes() == nearest_on_grid(pixels, max_error)[0].tobytes()
