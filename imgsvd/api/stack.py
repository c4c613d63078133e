"""A stack as a subject: one matrix, with a row for each frame and colour and a column for each pixel."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.api.subject import Measures, Progress, Subject, loss_notices
from imgsvd.codec.container import read_file
from imgsvd.codec.target import Target, option
from imgsvd.errors import Error, UsageError
from imgsvd.files.metadata import policy
from imgsvd.files.stacks import carried
from imgsvd.files.stacks.changes import gray_stack, resized_stack
from imgsvd.model.axes import stack_of_array
from imgsvd.model.holes import as_samples
from imgsvd.model.metrics import psnr_from_mse
from imgsvd.model.shell import Shell, fingerprint
from imgsvd.model.stack import Stack, as_stack

_NEW_FRAMES = "the frames are made anew, so they come back without the file's own descriptions"


class StackSubject(Subject[Stack]):
    @classmethod
    def of(cls, stack: Stack | ArrayLike, axes: str | None = None) -> "StackSubject":
        """Check a stack, or an array with any number of axes."""
        if isinstance(stack, str | bytes) or hasattr(stack, "__fspath__"):
            raise UsageError("this takes a stack or an array; read the file with imgsvd.load_stack first")
        if isinstance(stack, Stack) and axes is not None:
            raise UsageError("a Stack has its frames already; give the axes to imgsvd.load_stack")
        return cls(as_stack(stack) if isinstance(stack, Stack) else stack_of_array(stack, axes))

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

    def with_no_data(self, value: float | None) -> "StackSubject":
        """With one more value that marks a hole."""
        if value is not None and not isinstance(value, Real):
            raise UsageError(f"{option('no_data')} must be a number, not {value!r}")
        if value is None or not math.isfinite(value):
            return self
        stack = self.image
        if not (values := as_samples([value], stack.pixels.dtype)):
            raise Error(f"{option('no_data')} is {value}, which no sample of the type {stack.pixels.dtype.name} can be")
        origin = replace(stack.origin, no_data=[*stack.origin.no_data, *values])
        return replace(self, image=replace(stack, origin=origin))

    def decompose(self, target: Target) -> np.ndarray:
        from imgsvd.codec.stack.encode.encoder import left_vectors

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
        from imgsvd.codec.stack.encode.encoder import encode_frames, is_stored_exactly

        shell, metadata = self._shell(is_stored_exactly(self.image, target)), self.image.metadata
        if not keep_location:
            shell, metadata = shell and carried.without_location(shell), policy.without_location(metadata)
        return encode_frames(self.image.with_parts(shell, metadata), target, decomposition, threads, progress)

    def measure(self, data: bytes, *, threads: int | None = None) -> Measures:
        from imgsvd.codec.stack.decoder import describe_components, measure_frames
        from imgsvd.codec.stack.shell import read_index

        stack, (header, sections) = self.image, read_file(data)
        sums, largest = measure_frames(stack.pixels, data, threads=threads)
        groups = describe_components(data)
        comes_back = read_index(sections["shell"])["comes_back"] if "shell" in sections else None
        has_new_overviews = comes_back == "same tags" and stack.shell and stack.shell.files[0].layout.get("overviews")
        measures = Measures(
            layout=header.layout,
            psnr=math.inf,
            rmse=0.0,
            max_error=float(largest.max()),
            exact=not (largest.any() or self.is_changed or stack.altered or has_new_overviews),
            components=sum(len(group.component_bytes) for group in groups) if groups else None,
            worst_frame_rmse=0.0,
            frame_rmse=sums.tolist(),
            frame_max_error=largest.tolist(),
            comes_back=comes_back,
        )
        if not largest.any():
            return measures
        counts, _, deviations = stack.statistics
        spreads, counts = (counts * deviations**2).sum(axis=1), counts.sum(axis=1)
        by_frame, mse = np.sqrt(sums / counts.clip(1)), float(sums.sum() / counts.sum())
        # A constant frame has no spread to lose, so it is the worst only if no other has an error.
        shares = np.divide(sums, spreads, out=np.zeros_like(sums), where=spreads > 0)
        worst = int((shares if shares.any() else sums).argmax())
        return measures._replace(
            psnr=psnr_from_mse(mse, stack.peak),
            rmse=math.sqrt(mse),
            notices=loss_notices(math.sqrt(mse), math.sqrt(spreads.sum() / counts.sum())),
            worst_frame=stack.names[worst],
            worst_frame_rmse=float(by_frame[worst]),
            frame_rmse=by_frame.tolist(),
        )

    def location_notice(self) -> str | None:
        if shell := self.image.shell:
            return None if carried.without_location(shell) is shell else policy.LOCATION_DROPPED
        return policy.location_notice(self.image.metadata)

    def _shell(self, is_exact: bool) -> Shell | None:
        """As much of the shell as is still true of the samples that will be decoded."""
        if not (shell := self.image.shell):
            return None
        *form, checksum = fingerprint(self.image.pixels)
        if tuple(form) != shell.samples[:-1]:
            return None
        return shell if is_exact and checksum == shell.samples[-1] else carried.for_changed_samples(shell)

    def _resized(self, long_side: int) -> Stack:
        return self._made_anew(resized_stack(self.image, long_side), f"{_NEW_FRAMES}, scale and place")

    def _gray(self) -> Stack:
        return self._made_anew(gray_stack(self.image), _NEW_FRAMES)

    def _stripped(self) -> Stack:
        stack = self.image
        return replace(
            stack, origin=stack.origin.without_descriptions(), metadata=policy.stripped(stack.metadata), shell=None
        )

    def _made_anew(self, stack: Stack, notice: str) -> Stack:
        return replace(stack, notices=(*stack.notices, notice)) if self.image.shell and not stack.shell else stack
