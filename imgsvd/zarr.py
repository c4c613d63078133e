"""A Zarr codec that stores each chunk as an .isvd stack. Zarr finds it by its entry point."""

import asyncio
import math
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from zarr.abc.buffer import Buffer, NDBuffer
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec

from imgsvd.codec.stack.decoder import decode_stack
from imgsvd.codec.target import Target
from imgsvd.errors import Error
from imgsvd.stack import check_sample_type
from imgsvd.subjects.coding import encode_stack


@dataclass(frozen=True, kw_only=True)
class Codec(ArrayBytesCodec):
    """The `serializer` of a Zarr array. A chunk's last two axes are rows and columns, and the others are its frames.

    Args:
        max_error: The most that any sample may change, however often its chunk is rewritten.
        psnr: The least PSNR, in dB, of each write of a chunk. With neither, whole numbers are stored exactly.

    Example:
        >>> import zarr
        >>> array = zarr.create_array({}, shape=(4, 8, 8), dtype="uint16", serializer=Codec(max_error=2))
        >>> array[:] = 1001
        >>> int(array[0, 0, 0])
        1000
    """

    max_error: float | None = None
    psnr: float | None = None
    is_fixed_size = False

    def __post_init__(self) -> None:
        Target(psnr=self.psnr, max_error=self.max_error)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        targets = {name: float(value) for name, value in asdict(self).items() if value is not None}
        return {"name": "imgsvd", "configuration": targets}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        """Refuse, as the array is made, what no chunk could store."""
        dtype = array_spec.dtype.to_native_dtype()
        check_sample_type(dtype)
        if dtype.kind == "f" and not ((self.max_error or self.psnr) and np.isfinite(array_spec.fill_value)):
            raise Error("an array of floats needs max_error= or psnr=, and a fill_value that is a finite number")
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("a chunk's size depends on its content")

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        data = await asyncio.to_thread(self._encode, chunk_data.as_numpy_array())
        return chunk_spec.prototype.buffer.from_bytes(data)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        frames = await asyncio.to_thread(self._decode, chunk_data.to_bytes())
        return chunk_spec.prototype.nd_buffer.from_numpy_array(frames.reshape(chunk_spec.shape))

    def _encode(self, chunk: np.ndarray) -> bytes:
        is_colour = chunk.ndim > 2 and chunk.shape[-1] == 3
        frames = np.atleast_2d(chunk)
        frames = frames.reshape(-1, *frames.shape[-3 if is_colour else -2 :])
        if not self.max_error:
            return encode_stack(frames, psnr=self.psnr)
        on_grid = _snapped(frames, self.max_error)
        if frames.dtype.kind != "f":
            return encode_stack(on_grid, lossless=True)
        if (np.abs(np.subtract(on_grid, frames, dtype=np.float64)) > self.max_error).any():
            raise Error(f"max_error={self.max_error:g} is too fine for float32 values as large as these; raise it")
        return encode_stack(on_grid, max_error=0.4 * _float_spacing(self.max_error))  # near enough to snap back

    def _decode(self, data: bytes) -> np.ndarray:
        frames = decode_stack(data)
        return _snapped(frames, self.max_error) if self.max_error and frames.dtype.kind == "f" else frames


def _snapped(samples: np.ndarray, max_error: float) -> np.ndarray:
    """The nearest values on a fixed grid. Zarr rewrites a whole chunk to change a part, and errors must not add up."""
    is_float = samples.dtype.kind == "f"
    spacing = _float_spacing(max_error) if is_float else 2 * math.floor(max_error) + 1
    limits = np.finfo(samples.dtype) if is_float else np.iinfo(samples.dtype)
    steps = np.rint(np.divide(samples, spacing, dtype=np.float64))
    return (steps * spacing).clip(limits.min, limits.max).astype(samples.dtype)


def _float_spacing(max_error: float) -> float:
    """Up to twice the error, with so few binary digits that its multiples are float32 values."""
    fraction, exponent = math.frexp(2 * max_error)
    return math.ldexp(math.floor(16 * fraction) / 16, exponent)
