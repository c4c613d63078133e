"""The search for the quantiser step that meets a size or a PSNR."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from imgsvd.errors import Error

_PATIENCE = 10  # trials with the goal between two of them, after which any step that keeps the promise will do
_AIM = 0.45  # how far into the window, from its promised end
_NARROWEST = 1e-4  # octaves


class TargetError(Error):
    """A size or a PSNR that cannot be met. `reachable` is the nearest that can."""

    def __init__(self, message: str, reachable: float) -> None:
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
        return self.limit + _AIM * self.slack

    def loosened(self) -> "Goal":
        """A wide window with the same aim, for an estimate that only has to come near."""
        slack = 5 * self.slack
        return Goal(self.aim - _AIM * slack, slack, self.slope)

    def margin(self, value: float) -> float:
        """Below 0 the promise is broken; up to 1 the value is in the window."""
        return (value - self.limit) / self.slack


def find_step(
    measure: Callable[[float], float],
    goal: Goal,
    start: float,
    bounds: tuple[float, float],
    hint: tuple[float, float] = (1, math.nan),
) -> float:
    """The step whose measure keeps the promise most narrowly. If none keeps it, the bound that comes nearest.

    `hint` is another step than `start` and its estimated measure, from which the first trial learns the slope.
    """
    finest, coarsest = (math.log2(bound) for bound in bounds)
    low, high = -math.inf, math.inf  # octaves known to be too fine and too coarse
    octave, slope, longest, patience = math.log2(start), goal.slope, 2.0, _PATIENCE
    last_octave, last_value = math.log2(hint[0]), hint[1]
    kept: dict[float, float] = {}
    while True:
        octave = min(max(octave, finest), coarsest)
        value = measure(2**octave)
        if goal.margin(value) >= 0:
            kept[2**octave] = goal.margin(value)
        low, high = (octave, high) if value > goal.aim else (low, octave)
        patience -= math.isfinite(high - low)
        at_bound = low == coarsest or high == finest
        if at_bound or (kept and (min(kept.values()) <= 1 or patience < 0 or high - low < _NARROWEST)):
            return min(kept, key=kept.__getitem__) if kept else 2**octave
        if math.isfinite(value - last_value) and octave != last_octave:
            slope = min((value - last_value) / (octave - last_octave), slope / 3)
        last_octave, last_value = octave, value
        # A flat stretch says little of how far to go, so strides lengthen only by degrees.
        octave += min(max((goal.aim - value) / slope, -longest), longest)
        longest *= 1.5
        # Halving the bracket now and then bounds the trials on a curve that misleads the secant.
        if math.isfinite(high - low) and (not low < octave < high or patience in (6, 4, 2)):
            octave = (low + high) / 2
