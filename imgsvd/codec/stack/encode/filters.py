"""The restoration filters of a file: one for each tier of components, from the strongest to the weak."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from imgsvd.codec.patch.encode.restoration_fit import EQUATIONS, fit_levels, moments
from imgsvd.codec.patch.geometry import CELL, padded
from imgsvd.codec.patch.restoration import MARGIN, weights_of
from imgsvd.codec.stack.layout import as_column
from imgsvd.codec.stack.mixing import Mixing

LEARNT_TILES = 6
_TIER_STARTS = (0, 1, 2, 5, 16)
_TIER_SAMPLES, _SPARSEST = 150_000, 3  # a filter is learnt from at least so many, and a third of its tier in a tile
_LOWEST_BAND, _STRIDE = 32, 7  # rows; and cells from one band's top to the next's
_RIDGE = 100  # squared steps: holds to zero the weights that a sample says little about
_LEAST_GAIN = 0.006  # of the error: a smaller gain is not worth the decoder's time


class Evidence(NamedTuple):
    """For each tier, the normal equations of its filter, and the samples that they come from and their error."""

    equations: np.ndarray
    samples: np.ndarray
    errors: np.ndarray  # in squared steps


class Learner:
    """Keeps parts of a tile's components as they were, to compare them with what a decoder makes of them.

    A tier is learnt from a band of rows in each of many components: a filter fitted to one can harm the others.
    """

    def __init__(self, planes: np.ndarray, tiles: int) -> None:
        """`tiles` is how many the filters are learnt from."""
        count, height, width = planes.shape
        tiers, self._bands = _tiers(count), []
        for tier in range(tiers[-1] + 1):
            members = np.flatnonzero(tiers == tier)
            samples = max(_TIER_SAMPLES // tiles, height * width * max(len(members) // _SPARSEST, 1))
            wanted = max(samples // (min(_LOWEST_BAND, height) * width), 1)
            chosen = members[np.unique((2 * np.arange(wanted) + 1) * len(members) // (2 * wanted))]
            rows = min(padded(samples // (len(chosen) * width)), height)
            tops = CELL * (np.arange(len(chosen)) * _STRIDE % ((height - rows) // CELL + 1))
            self._bands.append((chosen[:, None], tops[:, None] + np.arange(rows)))
        self._originals = [planes[bands] for bands in self._bands]

    def evidence(self, decoded: np.ndarray, step: float) -> Evidence:
        found = Evidence(np.zeros((len(_TIER_STARTS), *EQUATIONS)), *np.zeros((2, len(_TIER_STARTS))))
        for tier, (bands, originals) in enumerate(zip(self._bands, self._originals, strict=True)):
            column, per_step = as_column(decoded[bands], step)
            wanted = as_column(originals, step)[0][:, MARGIN:-MARGIN, MARGIN:-MARGIN]
            cells = originals.shape[1] // CELL
            per_step[cells :: cells + 1] = 0  # the cells between two bands do not count
            found.equations[tier], found.samples[tier] = moments(column, wanted, per_step)[0], originals.size
            found.errors[tier] = np.square(decoded[bands] - originals).sum() / step**2
        return found


def with_filters(mixing: Mixing, evidence: Sequence[Evidence], pixels: int) -> tuple[Mixing, float]:
    """The mixing with the useful filters, and the squared steps of error that they save in frames of `pixels`."""
    equations, samples, errors = (np.sum(column, axis=0) for column in zip(*evidence, strict=True))
    members = np.bincount(np.concatenate([_tiers(group.components) for group in mixing.groups]))
    filters, numbers, saved = [], np.zeros(len(_TIER_STARTS), np.int64), 0.0
    for tier in np.flatnonzero(samples):
        scale = members[tier] * pixels / samples[tier]
        ridge = _RIDGE * np.eye(*EQUATIONS) if scale > 1 else 0
        levels = fit_levels((equations[tier] + ridge)[None] * scale)
        weights, gram, target = weights_of(levels).ravel(), equations[tier][:, :-1], equations[tier][:, -1]
        # A fit looks better on its own samples than it is, by about their mean squared error for each weight.
        overfit = len(weights) * errors[tier] / samples[tier] if scale > 1 else 0
        gain = 2 * weights @ target - weights @ gram @ weights - overfit
        if gain > _LEAST_GAIN * errors[tier]:
            filters.append(levels)
            numbers[tier], saved = len(filters), saved + float(gain * scale)
    groups = [replace(group, filters=numbers[_tiers(group.components)]) for group in mixing.groups]
    return replace(mixing, groups=groups, filters=filters), saved


def _tiers(components: int) -> np.ndarray:
    return np.searchsorted(_TIER_STARTS, np.arange(components), side="right") - 1
