"""The sweep of a matrix, which its figures show as a gray picture."""

import io
from typing import TYPE_CHECKING

import numpy as np

from imgsvd.figures.screen import fitted, stretched
from imgsvd.linalg.svd import Factors
from imgsvd.model.metrics import bulk_levels
from imgsvd.rank_sweep.result import Crop, Sweep, View

if TYPE_CHECKING:
    from imgsvd.rank_sweep.matrix_trial import MatrixTrial


class MatrixSweep(Sweep):
    """A `Sweep` of a matrix.

    Example:
        >>> import imgsvd
        >>> imgsvd.sweep([[3, 2, 2], [2, 3, -2]], 1).matrix(1).round(9) + 0
        array([[2.5, 2.5, 0. ],
               [2.5, 2.5, 0. ]])
    """

    _trial: "MatrixTrial"

    @property
    def factors(self) -> list[Factors]:
        """u, s and vt, in a list of one."""
        return list(self._trial.vectors)

    def matrix(self, rank: int) -> np.ndarray:
        """The rank-k matrix in float64, for any rank up to the sweep's highest."""
        self._check_rank(rank)
        return self._trial.at_rank(rank)[0]

    def _view(self, long_side: int, crop: Crop) -> View:
        original, levels = self._trial.matrix, self._levels
        return lambda rank: fitted(stretched((self.matrix(rank) if rank else original)[crop], levels), long_side)

    def _rank_bytes(self, rank: int, format: str) -> bytes:
        file = io.BytesIO()
        np.save(file, self.matrix(rank))
        return file.getvalue()

    def _squared_errors(self, rank: int) -> np.ndarray:
        return np.asarray(np.square(self._trial.matrix - self.matrix(rank))[self._crop])

    @property
    def _levels(self) -> tuple[float, float]:
        return bulk_levels(self._trial.matrix)
