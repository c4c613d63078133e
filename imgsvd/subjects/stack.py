"""A stack as a subject: one matrix, with a row for each frame and colour and a column for each pixel."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.codec.container import read_header
from imgsvd.codec.target import Target
from imgsvd.errors import Error
from imgsvd.files.images.colour import to_gray
from imgsvd.files.metadata import policy
from imgsvd.files.stacks.origin import without_descriptions
from imgsvd.picture import Picture
from imgsvd.stack import GEOREFERENCE, Stack, as_stack
from imgsvd.subjects.subject import Measures, Progress, Subject


class StackSubject(Subject[Stack]):
    @classmethod
    def of(cls, stack: Stack | ArrayLike) -> "StackSubject":
        return cls(as_stack(stack))

    @property
    def size(self) -> tuple[int, int]:
        return self.image.pixels.shape[2], self.image.pixels.shape[1]

    @property
    def frames(self) -> int:
        return len(self.image.pixels)

    @property
    def matrix_shape(self) -> tuple[int, int]:
        width, height = self.size
        return self.image.pixels.size // (width * height), width * height

    def kind(self) -> str:
        return "measurement"

    def decompose(self, target: Target) -> np.ndarray:
        from imgsvd.codec.stack.encoder import left_vectors

        return left_vectors(self.image, target)

    def encode(
        self,
        target: Target,
        *,
        decomposition: Any = None,
        keep_location: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> bytes:
        from imgsvd.codec.stack.encoder import encode_frames

        stack = self.image
        if not keep_location:
            origin = {key: value for key, value in stack.origin.items() if key != GEOREFERENCE}
            stack = replace(stack, origin=origin, metadata=policy.without_location(stack.metadata))
        return encode_frames(stack, target, decomposition, threads, progress)

    def measure(self, data: bytes, *, threads: int | None = None) -> Measures:
        from imgsvd.codec.stack.decoder import describe_components, measure_stack

        errors = measure_stack(self.image.pixels, data, threads=threads)
        groups = describe_components(data)
        return Measures(
            layout=read_header(data).layout,
            psnr=errors.psnr,
            rmse=errors.rmse,
            max_error=errors.max_error,
            exact=errors.max_error == 0 and not self.is_changed and not self.image.altered,
            components=sum(len(group.component_bytes) for group in groups) if groups else None,
            worst_frame=self.image.names[errors.worst_frame] if errors.max_error else None,
            worst_frame_rmse=errors.worst_rmse,
        )

    def location_notice(self) -> str | None:
        if GEOREFERENCE in self.image.origin:
            return "the georeferencing, which says where the frames lie, is dropped; --keep-location keeps it"
        return policy.location_notice(self.image.metadata)

    def _resized(self, long_side: int) -> Stack:
        raise Error("a stack cannot be resized")

    def _gray(self) -> Stack:
        stack = self.image
        if stack.pixels.ndim == 3:
            return stack
        if stack.pixels.dtype not in (np.uint8, np.uint16):
            raise Error(f"only uint8 or uint16 colours can be made gray, and these are {stack.pixels.dtype.name}")
        luma = np.empty(stack.pixels.shape[:3], stack.pixels.dtype)
        for number, frame in enumerate(stack.pixels):
            gray = to_gray(Picture(frame, stack.metadata))
            luma[number] = gray.pixels
        return replace(stack, pixels=luma, metadata=gray.metadata)

    def _stripped(self) -> Stack:
        return without_descriptions(self.image)
