"""A matrix of any real numbers at any rank. It keeps its own units, and is never rounded."""

from functools import cached_property

import numpy as np

from imgsvd.api.prepare import as_rows, checked_stack, prepared
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import decompose_with_spectrum, residual_energy
from imgsvd.model.metrics import Errors, errors, ssim
from imgsvd.model.stack import Stack
from imgsvd.rank_sweep.findings import OriginalFile
from imgsvd.rank_sweep.folder import Outputs
from imgsvd.rank_sweep.request import Request
from imgsvd.rank_sweep.trial import Trial, check_magnitude


class MatrixTrial(Trial):
    noun = "matrix"
    channels = ("matrix",)

    def __init__(self, source: Stack, request: Request) -> None:
        """`source` has the matrix as its one frame."""
        source = checked_stack(source)
        small = prepared(source, resize=request.resize)
        self._file_bytes = source.file_bytes if small.pixels is source.pixels else None
        rows = as_rows(small)
        self.matrix = rows.filled[:, 0]
        check_magnitude(self.matrix.min(), self.matrix.max())
        height, width = self.matrix.shape
        super().__init__(rows, Scheme(height, width), self.range_in_use or 1, request)
        request.check_zoom(width, height)
        self.kind = f"a matrix of {height} rows and {width} columns"
        self.facts = {"input_bytes": source.file_bytes, "width": width, "height": height, "channels": 1}

    def decompose(self, rank: int) -> None:
        self.vectors, self.spectrum = decompose_with_spectrum(self.matrix, rank)

    @property
    def decomposition(self) -> np.ndarray:
        return np.asarray(self.vectors[0].u)

    def at_rank(self, rank: int) -> tuple[np.ndarray, float]:
        copy = np.empty_like(self.matrix)
        residual = residual_energy(self.matrix, self.vectors, rank, self.scheme, copy[..., None])
        return copy if residual else self.matrix.copy(), residual / float(self.spectrum.tails[0] or 1)

    def errors(self, copy: np.ndarray) -> Errors:
        return errors(self.matrix, copy)

    def ssim(self, copy: np.ndarray) -> float:
        return ssim(self.matrix, copy, self.peak)

    @cached_property
    def range_in_use(self) -> float:
        return float(np.ptp(self.matrix))

    def original_file(self) -> OriginalFile:
        return OriginalFile(self._file_bytes) if self._file_bytes else OriginalFile(self.matrix.nbytes, " raw")

    def suffix(self, outputs: Outputs) -> str:
        outputs.check_for(self.noun)
        return "npy"
