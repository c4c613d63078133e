"""The search for the quantiser step that meets a size or a PSNR."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from imgsvd.errors import Error

_PATIENCE = 10  # trials, after which any step that keeps the promise will do
_NARROWEST = 1e-4  # octaves


class TargetError(Error):
    """A size that cannot be met. `reachable` is the smallest that can."""

    def __init__(self, message: str, reachable: int) -> None:
        super().__init__(message)
        self.reachable = reachable


@dataclass(frozen=True)
class Goal:
    """A window for a measure that falls as the step grows."""

    limit: float  # the end of the window that is promised
    slack: float  # the distance to its other end: positive for a floor, negative for a ceiling
    slope: float  # how much the measure usually changes when the step doubles

    @property
    def aim(self) -> float:
        return self.limit + 0.45 * self.slack

    def margin(self, value: float) -> float:
        """Below 0 the promise is broken; up to 1 the value is in the window."""
        return (value - self.limit) / self.slack


def find_step(measure: Callable[[float], float], goal: Goal, start: float, bounds: tuple[float, float]) -> float:
    """The step whose measure keeps the promise most narrowly. If none keeps it, the bound that comes nearest."""
    finest, coarsest = (math.log2(bound) for bound in bounds)
    low, high = -math.inf, math.inf  # octaves known to be too fine and too coarse
    octave, slope = math.log2(start), goal.slope
    trials: list[tuple[float, float]] = []
    kept: dict[float, float] = {}
    while True:
        octave = min(max(octave, finest), coarsest)
        value = measure(2**octave)
        if goal.margin(value) >= 0:
            kept[2**octave] = goal.margin(value)
        low, high = (octave, high) if value > goal.aim else (low, octave)
        at_bound = low == coarsest or high == finest
        if at_bound or (kept and (min(kept.values()) <= 1 or len(trials) >= _PATIENCE or high - low < _NARROWEST)):
            return min(kept, key=kept.__getitem__) if kept else 2**octave
        if trials and math.isfinite(value - trials[-1][1]) and octave != trials[-1][0]:
            measured = (value - trials[-1][1]) / (octave - trials[-1][0])
            slope = min(measured, slope / 3)  # a flat stretch lengthens the stride, but not at once
        trials.append((octave, value))
        octave += (goal.aim - value) / slope if math.isfinite(value) else 1
        if not low < octave < high:
            octave = (max(low, finest) + min(high, coarsest)) / 2
