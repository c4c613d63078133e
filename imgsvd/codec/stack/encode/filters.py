"""The restoration filters of a file: one for each tier of components, from the strongest to the weak."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from imgsvd.codec.patch.encode.restoration_fit import EQUATIONS, fit_levels, moments
from imgsvd.codec.patch.geometry import CELL
from imgsvd.codec.patch.restoration import weights_of
from imgsvd.codec.patch.terms import MARGIN
from imgsvd.codec.stack.mixing import Mixing
from imgsvd.codec.stack.synthesis import as_column

LEARNT_TILES = 6
_TIER_STARTS = (0, 1, 2, 5, 16)
_TIER_SAMPLES = 150_000  # about how many each filter is learnt from
_LEAST_GAIN = 0.006  # of the error: less does not repay the decoder's time


class Evidence(NamedTuple):
    """For each tier, the normal equations of its filter, and the samples that they come from and their error."""

    equations: np.ndarray
    samples: np.ndarray
    errors: np.ndarray  # in squared steps


class Learner:
    """Keeps a few of a tile's components as they were, to compare them with what a decoder makes of them."""

    def __init__(self, planes: np.ndarray, tiles: int) -> None:
        """`tiles` is how many the filters are learnt from."""
        count, tiers = max(_TIER_SAMPLES // (tiles * planes[0].size), 1), _tiers(len(planes))
        members = [np.flatnonzero(tiers == tier) for tier in range(tiers[-1] + 1)]
        self._chosen = [among[_middles(count, len(among))] for among in members]
        self._originals = [planes[chosen] for chosen in self._chosen]

    def evidence(self, decoded: np.ndarray, step: float) -> Evidence:
        found = Evidence(np.zeros((len(_TIER_STARTS), *EQUATIONS)), *np.zeros((2, len(_TIER_STARTS))))
        cells = decoded.shape[1] // CELL
        for tier, (chosen, originals) in enumerate(zip(self._chosen, self._originals, strict=True)):
            column, per_step = as_column(decoded[chosen], step)
            wanted = np.ascontiguousarray(as_column(originals, step)[0][:, MARGIN:-MARGIN, MARGIN:-MARGIN])
            per_step[cells :: cells + 1] = 0  # the cells between two planes do not count
            found.equations[tier], found.samples[tier] = moments(column, wanted, per_step)[0], originals.size
            found.errors[tier] = np.square(decoded[chosen] - originals).sum() / step**2
        return found


def with_filters(mixing: Mixing, evidence: Sequence[Evidence], pixels: int) -> tuple[Mixing, float]:
    """The mixing with the filters that pay, and the squared steps of error that they save in frames of `pixels`."""
    equations, samples, errors = (np.sum(column, axis=0) for column in zip(*evidence, strict=True))
    members = np.bincount(np.concatenate([_tiers(group.components) for group in mixing.groups]))
    filters, numbers, saved = [], np.zeros(len(_TIER_STARTS), np.int64), 0.0
    for tier in np.flatnonzero(samples):
        scale = members[tier] * pixels / samples[tier]
        levels = fit_levels(equations[tier][None] * scale)
        weights, gram, target = weights_of(levels).ravel(), equations[tier][:, :-1], equations[tier][:, -1]
        # A fit flatters the samples that it was made on, by about their error for each weight.
        flattery = len(weights) * errors[tier] / samples[tier] if scale > 1 else 0
        gain = 2 * weights @ target - weights @ gram @ weights - flattery
        if gain > _LEAST_GAIN * errors[tier]:
            filters.append(levels)
            numbers[tier], saved = len(filters), saved + float(gain * scale)
    groups = [replace(group, filters=numbers[_tiers(group.components)]) for group in mixing.groups]
    return replace(mixing, groups=groups, filters=filters), saved


def _tiers(components: int) -> np.ndarray:
    return np.searchsorted(_TIER_STARTS, np.arange(components), side="right") - 1


def _middles(count: int, among: int) -> np.ndarray:
    """The middle index of each of `count` runs, since the components grow weaker along a run."""
    return np.unique((2 * np.arange(count) + 1) * among // (2 * count))
