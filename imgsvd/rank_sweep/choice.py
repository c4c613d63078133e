"""The ranks that a sweep's goals choose: by energy, ratio, error or PSNR."""

from bisect import bisect_left
from functools import cache

from imgsvd.model.metrics import psnr_from_mse
from imgsvd.rank_sweep.request import Goal
from imgsvd.rank_sweep.trial import Trial


def decompose_and_choose(trial: Trial) -> dict[Goal, int]:
    """Decompose far enough for every rank and goal. Give each goal's rank, but for those that no rank meets."""
    rank, full = max(trial.ranks, default=1), min(trial.scheme.matrix_shape)
    while True:
        trial.decompose(rank)
        chosen = {goal: _rank_for(goal, trial, rank) for goal in trial.request.goals}
        needed = min(max(chosen.values(), default=1), full)
        if needed <= rank:
            return {goal: each for goal, each in chosen.items() if 1 <= each <= full}
        rank = needed


def _rank_for(goal: Goal, trial: Trial, known: int) -> int:
    """The goal's rank. If that is above the `known` components, it may be only a guess at how many to find next."""
    scheme, spectrum = trial.scheme, trial.spectrum
    if goal.kind == "ratio":
        return scheme.first_rank_below(goal.value) - 1
    if goal.is_share:
        return spectrum.rank_within(goal.lost_energy * spectrum.tails[0]) or 2 * spectrum.count

    # Rounding and clipping change the PSNR, so the singular values only say roughly where to measure.
    @cache
    def is_enough(rank: int) -> bool:
        return psnr_from_mse(trial.errors(trial.at_rank(rank)[0]).mse, trial.peak) >= goal.value

    if is_enough(known):
        return 1 + bisect_left(range(1, known), True, key=is_enough)
    guess = spectrum.rank_within(scheme.samples * trial.peak**2 * 0.1 ** (goal.value / 10)) or spectrum.count
    return max(guess + guess // 8, 2 * known)
