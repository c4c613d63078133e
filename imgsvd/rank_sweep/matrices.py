"""The sweep of a matrix of any real numbers. It keeps its own units, and figures show it as a gray picture."""

from functools import cached_property

import numpy as np

from imgsvd.api.prepare import as_rows, prepared
from imgsvd.figures.screen import Levels, fitted, stretched, valid_levels, with_holes
from imgsvd.files.atomic import content_bytes
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import Spectrum, decompose_with_spectrum, residual_energy
from imgsvd.linalg.svd import Factors
from imgsvd.model.stack import Stack
from imgsvd.rank_sweep.report.findings import OriginalFile, View
from imgsvd.rank_sweep.request import Request
from imgsvd.rank_sweep.result import Sweep


class MatrixSweep(Sweep):
    """A `Sweep` of a matrix.

    Example:
        >>> import imgsvd
        >>> imgsvd.sweep([[3, 2, 2], [2, 3, -2]], 1).matrix(1).round(9) + 0
        array([[2.5, 2.5, 0. ],
               [2.5, 2.5, 0. ]])
    """

    noun = "matrix"
    factors: list[Factors]  # u, s and vt, in a list of one
    _channels = ("matrix",)

    def __init__(self, source: Stack, request: Request) -> None:
        """`source` has the matrix as its one frame."""
        small = prepared(source, resize=request.resize)
        rows, (width, height) = as_rows(small), small.size
        request.check_measurement(rows, self.noun)
        super().__init__(rows, small.size, Scheme(height, width), rows.peak, rows.peak, request)
        self._samples, self.holes = rows.filled[:, 0], None if rows.holes is None else rows.holes[:, 0]
        self._file = OriginalFile.of(source, small)
        self._kind = f"a matrix of {height} rows and {width} columns"
        self._facts = {"input_bytes": source.file_bytes, "width": width, "height": height, "channels": 1}

    def matrix(self, rank: int) -> np.ndarray:
        """The rank-k matrix in float64, with the original's holes, for any rank up to the sweep's highest."""
        self._check_rank(rank)
        copy = self.at_rank(rank)[0]
        return copy if self.holes is None else np.where(self.holes, self.original.pixels[:, 0], copy)

    def decompose(self, rank: int) -> Spectrum:
        self.factors, spectrum = decompose_with_spectrum(self._samples, rank)
        self._vectors = self.factors[0].u
        return spectrum

    def at_rank(self, rank: int) -> tuple[np.ndarray, float]:
        copy = np.empty_like(self._samples)
        if not residual_energy(self._samples, self.factors, rank, self.scheme, copy[..., None]):
            return self._samples.copy(), 0.0
        valid = True if self.holes is None else ~self.holes
        residual, whole = (float(np.square(each).sum(where=valid)) for each in (self._samples - copy, self._samples))
        return copy, residual / (whole or 1)

    def view(self, long_side: int, crop: tuple[slice, slice]) -> View:
        def at(rank: int | None) -> np.ndarray:
            grays = stretched((self.at_rank(rank)[0] if rank else self._samples)[crop], self._levels)
            return fitted(with_holes(grays, None if self.holes is None else self.holes[crop]), long_side)

        return at

    def _rank_bytes(self, rank: int, format: str) -> bytes:
        return content_bytes(lambda file: np.save(file, self.matrix(rank)))

    def _squared_errors(self, rank: int) -> np.ndarray:
        squares = np.square(self._samples - self.at_rank(rank)[0])
        return (squares if self.holes is None else np.where(self.holes, np.nan, squares))[self.request.crop]

    @cached_property
    def _levels(self) -> Levels:
        return valid_levels(self._samples, self.holes)

    @property
    def _remarks(self) -> list[str]:
        grays = "shown from {:.5g} to {:.5g}".format(*self._levels)
        return [grays] if self.holes is None else [grays, "holes are blue"]
