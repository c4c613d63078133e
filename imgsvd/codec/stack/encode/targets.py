"""What a quality, a size, a PSNR, a share of the noise and a rank each ask of the stack encoder."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from imgsvd.codec.stack.encode.basis import Basis
from imgsvd.codec.stack.encode.choice import as_group
from imgsvd.codec.stack.encode.model import CODED_ERROR
from imgsvd.codec.stack.encode.plan import Outcome, Plan, Sections
from imgsvd.codec.stack.encode.sample import take_sample
from imgsvd.codec.stack.encode.source import FLOAT_PRECISION, Source, stored_unit
from imgsvd.codec.stack.matrix import rows_of, strips
from imgsvd.codec.target import (
    LEAST_LIKENESS,
    LEAST_PROMISED_MSE,
    MOST_ADDED_ERROR,
    Goal,
    find_step,
    psnr_goal,
    size_goal,
)
from imgsvd.model.metrics import psnr_from_mse

# Steps for 8-bit gray, at which the tuning photos come out with the PSNR that a picture has at the same quality.
_QUALITY_STEPS = {1: 120, 10: 52, 25: 27, 50: 16.5, 75: 11, 85: 8.3, 90: 6.5, 95: 2.6, 100: 0.55}
_FINEST_FOR_INTEGERS = 0.2  # finer than this, the exact layout is smaller
_COARSEST = 2**12  # times the span of the values
_PLAN_REACH = 0.55  # octaves: how far from its own step a plan is still good
_STEPS = 1 / 4, 4  # how far it is ever stretched
_ROUNDING_ERROR = 1 / 12
_REFINED_ERROR = 0.92  # what a finished plan usually leaves of the error that is estimated for the plain SVD
_LEAST_ADDED_ERROR = 0.019  # the other end of the search for `MOST_ADDED_ERROR`
_MOST_OVERALL, _WORST_FRAME = 1.01, 1.24  # times the error that is asked for: the promise for a frame is 1.25
ERROR_IN_UNITS = 16  # so fine that rounding to whole units adds next to nothing
_NOISE_WINDOW = 0.3  # dB
_JUST_ABOVE_NOISE, _COARSEST_IN_NOISE = 1.1, 3.0
_WORST_ERROR, _WORST_VECTOR_ERROR = 0.8, 0.5  # of a coefficient and of an entry, in squared steps


def unit_for_quality(source: Source, quality: float) -> float:
    octave = np.interp(quality, list(_QUALITY_STEPS), np.log2(list(_QUALITY_STEPS.values())))
    # Brightness is √3 times as large in a component of three colours as it is in each of them.
    return source.level() * math.sqrt(source.frames.shape[3]) * 2 ** float(octave)


def meet_quality(source: Source, quality: float) -> Sections | None:
    """None if the step is too fine for this layout."""
    unit = max(unit_for_quality(source, quality), 0 if source.frames.dtype.kind == "f" else _FINEST_FOR_INTEGERS)
    if unit < source.finest_unit:
        return None
    plan = source.plan(unit)
    plan.run(1, learn=True)
    return plan.run(1, write=True).sections()


def meet_psnr(source: Source, psnr: float, peak: float, count: int) -> Sections | None:
    """None if that is out of this layout's reach. `count` is how many of the samples are valid."""
    frames = source.frames
    rounding = 0 if frames.dtype.kind == "f" else _ROUNDING_ERROR

    def estimated(unit: float) -> float:
        mse = _REFINED_ERROR * source.estimate_mse(unit)
        return psnr_from_mse(mse + min(mse, rounding) + 1e-4 * unit**2, peak)

    # The margin covers the last bits of the arithmetic, which another machine may round otherwise.
    goal, start = _aimed(estimated, psnr_goal(psnr + 0.001), source)
    search = _Search(source.plan, lambda outcome: psnr_from_mse(outcome.squared_error / count, peak), goal)
    return search.find(start, _bounds(source))


def meet_noise(source: Source, share: float, counts: np.ndarray) -> Sections | None:
    """For frames in which `share` of the noise is `ERROR_IN_UNITS`: about that RMS error, and in no frame much more.

    `counts` is how many samples of each frame are valid.
    """
    valid = counts > 0

    def margin(outcome: Outcome) -> float:
        worst = float((outcome.by_frame[valid] / counts[valid]).max())
        return min(
            psnr_from_mse(outcome.squared_error / counts.sum(), _MOST_OVERALL * ERROR_IN_UNITS),
            psnr_from_mse(worst, _WORST_FRAME * ERROR_IN_UNITS),
        )

    def estimated(unit: float) -> float:
        return psnr_from_mse(_REFINED_ERROR * source.estimate_mse(unit) + 1e-4 * unit**2, ERROR_IN_UNITS)

    # Just above the noise, the error hardly grows with the step, and a coarser one would only lose faint detail.
    finest, coarsest = _bounds(source)
    bounds = finest, coarsest if share > _JUST_ABOVE_NOISE else max(_COARSEST_IN_NOISE * ERROR_IN_UNITS, finest)
    goal, start = _aimed(estimated, Goal(0, _NOISE_WINDOW, slope=-3), source)
    return _Search(source.plan, margin, goal).find(min(start, bounds[1]), bounds)


def meet_size(source: Source, room: int) -> tuple[Sections, float]:
    """Sections of at most `room` bytes, or else the smallest, and their step in the samples' units."""
    goal, start = _aimed(
        lambda unit: math.log2(source.estimate_bytes(unit) + max(room, 0) / 50 + 1), size_goal(room), source
    )
    search = _Search(source.plan, lambda outcome: math.log2(sum(map(len, outcome.sections().values()))), goal)
    sections = search.find(start, _bounds(source))
    return sections or source.plan(_bounds(source)[1]).run(1, write=True).sections(), search.unit


def meet_rank(source: Source, vectors: np.ndarray, offset: float = 0) -> Sections:
    """The components that have these vectors, coded just finely enough to add next to nothing to their error.

    The vectors are those of the frames plus `offset`.
    """
    frames, (rows, rank) = source.frames, vectors.shape
    is_float, pixels = frames.dtype.kind == "f", frames.size // rows
    kind = np.finfo(frames.dtype) if is_float else np.iinfo(frames.dtype)
    limits = float(kind.min), float(kind.max)
    sample = take_sample(frames, source.span)
    # Floats may lie far from 0, where float32 is too coarse for the first component. So its mean is stored apart.
    means = vectors[:, 0] * (vectors[:, 0] @ (sample.means + offset)) if is_float else np.zeros(rows)
    energies, largest, exact = _exact_rank(frames, vectors, means, offset, limits)

    def plan(unit: float) -> Plan:
        own = replace(sample.in_unit(stored_unit(unit)), means=means - offset)
        basis = Basis(own, vectors, energies / own.unit**2)
        return source.plan_of(as_group(basis, 0), own.unit, limits)

    farthest = (limits[1] if frames.dtype.kind == "u" else source.span) ** 2 * 10 ** (-LEAST_LIKENESS / 10)
    if not is_float:
        # Both stacks are rounded, which adds to their mean squared difference, and turns a small one into its root.
        farthest = max(farthest - 2 * _ROUNDING_ERROR, min(farthest, 0.4) ** 2)
    finest = FLOAT_PRECISION * (max(largest, float(np.abs(means - offset).max()) / 16) or 1)
    coarsest = max(
        math.sqrt(farthest * frames.size / rank / (_WORST_ERROR * pixels + _WORST_VECTOR_ERROR * rows)), finest
    )
    if not is_float and rank < min(rows, pixels) and 0 < exact < LEAST_PROMISED_MSE * frames.size:
        unit = math.sqrt(MOST_ADDED_ERROR * LEAST_PROMISED_MSE * rows / rank / CODED_ERROR)
        return plan(min(max(unit, finest), coarsest)).run(1, write=True).sections()
    allowed = max(MOST_ADDED_ERROR * exact, (finest**2 if is_float else 0.5))

    def closeness(outcome: Outcome) -> float:
        # Where the exact stack is all but the original, adding nothing is just what is wanted.
        return -math.log2(max(outcome.squared_error - exact, allowed * (0.01 if allowed > 1 or is_float else 0.9)))

    start = math.sqrt(max(allowed / frames.size, 0 if is_float else 0.004) * rows / rank / CODED_ERROR)
    search = _Search(
        plan, closeness, Goal(-math.log2(allowed), math.log2(MOST_ADDED_ERROR / _LEAST_ADDED_ERROR), slope=-1.8)
    )
    return search.find(start, (finest, coarsest)) or plan(finest).run(1, write=True).sections()


def _exact_rank(
    frames: np.ndarray, vectors: np.ndarray, means: np.ndarray, offset: float, limits: tuple[float, float]
) -> tuple[np.ndarray, float, float]:
    """Each component's energy, their largest value, and the squared error of the exact stack that they make."""
    energies, largest, error = np.zeros(vectors.shape[1]), 0.0, 0.0
    for strip in strips(frames):
        rows = rows_of(frames[:, *strip.area], np.float64)
        components = vectors.T @ (rows + (offset - means[:, None]))
        energies += np.square(components).sum(axis=1)
        largest = max(largest, float(np.abs(components).max()))
        exact = (vectors @ components + (means[:, None] - offset)).clip(*limits)
        rows -= exact.astype(frames.dtype) if frames.dtype.kind == "f" else np.rint(exact, out=exact)
        error += float(np.einsum("ij,ij", rows, rows))
    return energies, largest, error


def _bounds(source: Source) -> tuple[float, float]:
    least = 0 if source.frames.dtype.kind == "f" else _FINEST_FOR_INTEGERS
    finest = max(source.finest_unit, least)
    return finest, max(source.span * _COARSEST, finest)


def _aimed(estimated: Callable[[float], float], goal: Goal, source: Source) -> tuple[Goal, float]:
    """The goal with its slope moved halfway to the model's, and the step at which the model meets it."""
    unit = find_step(estimated, goal, source.span / 100, _bounds(source))
    slope = (estimated(unit * 2**0.75) - estimated(unit * 2**-0.75)) / 1.5
    return replace(goal, slope=(min(slope, goal.slope / 3) + goal.slope) / 2), unit


class _Search:
    """First for a plan whose own step comes near the goal, and then for the step on that plan which meets it."""

    def __init__(self, make_plan: Callable[[float], Plan], value: Callable[[Outcome], float], goal: Goal) -> None:
        self._make_plan, self._value, self._goal = make_plan, value, goal
        self._is_size = goal.slack < 0
        self.unit = math.nan  # of the last plan

    def find(self, start: float, bounds: tuple[float, float]) -> Sections | None:
        """None if no step within the bounds keeps the promise."""

        @cache
        def surveyed(unit: float) -> tuple[Plan, float]:
            plan = self._make_plan(unit)
            return plan, self._value(plan.run(1, measure=not self._is_size, write=self._is_size, learn=True))

        goal = self._goal
        window = math.copysign(2 * _PLAN_REACH * goal.slope, goal.slack)
        self.unit = find_step(
            lambda unit: surveyed(unit)[1], Goal(goal.aim - window / 2, window, goal.slope), start, bounds
        )
        while True:
            if sections := self._find_on(*surveyed(self.unit), bounds):
                return sections
            # What a plan has left out, or spent on vectors, no step can change.
            safer = min(2 * self.unit, bounds[1]) if self._is_size else max(self.unit / 2, bounds[0])
            if math.isclose(safer, self.unit):
                return None
            self.unit = safer

    def _find_on(self, plan: Plan, surveyed: float, bounds: tuple[float, float]) -> Sections | None:
        goal = self._goal
        kept: dict[float, Outcome] = {}

        def measured(step: float) -> float:
            outcome = plan.run(step, measure=not self._is_size, write=True)
            if goal.margin(value := self._value(outcome)) >= 0:
                kept[step] = outcome
            return value

        start = 2 ** min(max((goal.aim - surveyed) / goal.slope, -1), 1)
        steps = max(_STEPS[0], bounds[0] / self.unit), min(_STEPS[1], bounds[1] / self.unit)
        # The survey only estimated what the filters save, so it says little of the slope to a step close by.
        hint = 1, surveyed if abs(math.log2(start)) > 0.08 else math.nan
        found = kept.get(find_step(measured, goal, start, steps, hint))
        return found.sections() if found else None
