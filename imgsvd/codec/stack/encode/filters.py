"""The restoration filters of a file: one for each tier of components, from the strongest to the weak."""

import numpy as np

from imgsvd.codec.patch.encode.restoration_fit import EQUATIONS, fit_levels, moments
from imgsvd.codec.patch.geometry import CELL
from imgsvd.codec.patch.restoration import weights_of
from imgsvd.codec.patch.terms import MARGIN
from imgsvd.codec.stack.synthesis import as_column

TIER_STARTS = (0, 1, 4, 16)
TIER_SAMPLES = 200_000  # what each filter is learnt from
_LEAST_GAIN = 0.004  # squared steps for each sample, which repays the decoder's time


def tiers(components: int) -> np.ndarray:
    return np.searchsorted(TIER_STARTS, np.arange(components), side="right") - 1


def equations(decoded: np.ndarray, original: np.ndarray, step: float) -> np.ndarray:
    """The normal equations for a few planes of one size."""
    column, per_step = as_column(decoded, step)
    wanted = as_column(original, step)[0][:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    per_step[decoded.shape[1] // CELL :: decoded.shape[1] // CELL + 1] = 0  # the cells between planes do not count
    return np.asarray(moments(column, wanted, per_step)[0])


def fit_filter(equations: np.ndarray, sampled: int, total: int) -> tuple[np.ndarray, float] | None:
    """A filter's levels, and the squared steps of error that it takes from `total` samples; None if too few."""
    if not sampled:
        return None
    levels = fit_levels(equations[None] * (total / sampled))
    weights = weights_of(levels).ravel().astype(np.float64)
    # A fit always flatters the samples that it was made on, by about their error for each weight.
    gain = (
        2 * weights @ equations[:, -1] - weights @ equations[:, :-1] @ weights - 0.3 * EQUATIONS[0] * (sampled < total)
    )
    return (levels, float(gain * total / sampled)) if gain > _LEAST_GAIN * sampled else None
