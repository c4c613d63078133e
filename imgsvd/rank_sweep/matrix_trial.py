"""A matrix of any real numbers at any rank. It keeps its own units, and is never rounded."""

from functools import cached_property

import numpy as np

from imgsvd.api.stack import StackSubject
from imgsvd.errors import Error
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import decompose_with_spectrum, residual_energy
from imgsvd.model.holes import Survey
from imgsvd.model.metrics import Errors, errors, ssim
from imgsvd.model.origin import ArrayForm, Origin
from imgsvd.model.stack import Stack
from imgsvd.rank_sweep.findings import OriginalFile
from imgsvd.rank_sweep.folder import Outputs
from imgsvd.rank_sweep.request import Request
from imgsvd.rank_sweep.trial import Trial, check_magnitude


class _Rows(Stack):
    """A stack whose frames are a matrix's rows has the same SVD, and so can give the rank files."""

    @cached_property
    def survey(self) -> Survey:
        """However far an entry stands from the others, it is no hole."""
        return Survey([], float(self.pixels.min()), float(self.pixels.max()), False)


class MatrixTrial(Trial):
    noun = "matrix"
    channels = ("matrix",)

    def __init__(self, source: Stack, request: Request) -> None:
        """`source` has the matrix as its one frame."""
        whole = StackSubject.of(source)
        is_marked = source.origin.no_data or source.mask is not None or not np.isfinite(source.pixels).all()
        if is_marked and whole.image.holes is not None:
            raise Error("the matrix has holes, such as NaN or a no-data value, and so no SVD; fill them first")
        prepared = whole.prepared(resize=request.resize)
        self._file_bytes = None if prepared.is_changed else source.file_bytes
        self.matrix = prepared.image.pixels[0].astype(np.float64)
        check_magnitude(self.matrix.min(), self.matrix.max())
        height, width = self.matrix.shape
        form: ArrayForm = {"shape": [height, width], "order": [0, 1], "swapped": False, "masked": False}
        rows = _Rows(self.matrix[:, None], origin=Origin(format="npy", array=form), notices=source.notices)
        subject = StackSubject.of(rows)
        super().__init__(subject, Scheme(height, width), self.range_in_use or 1, request)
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
