"""What a quality, a size, a PSNR and a rank each ask of the stack encoder, and the search for a step that meets it."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain

import numpy as np

from imgsvd.codec.patch.encode.planes import range_in_use, scattered
from imgsvd.codec.stack.encode import model
from imgsvd.codec.stack.encode.basis import Basis, singular_vectors
from imgsvd.codec.stack.encode.choice import Chooser, as_group
from imgsvd.codec.stack.encode.encoding import Encoding, Errors, Outcome
from imgsvd.codec.stack.encode.grouping import spans
from imgsvd.codec.stack.encode.model import CODED_ERROR, Subset, take_subset
from imgsvd.codec.stack.exact import Sections
from imgsvd.codec.stack.mixing import Group, Mixing
from imgsvd.codec.stack.progress import Meter
from imgsvd.codec.target import (
    LEAST_LIKENESS,
    LEAST_PROMISED_MSE,
    MOST_ADDED_ERROR,
    Goal,
    find_step,
    psnr_goal,
    size_goal,
)
from imgsvd.linalg.stack import areas, rows_of
from imgsvd.model.metrics import psnr_from_mse
from imgsvd.parallel import ParallelMap, in_turn

_SAMPLED_SPANS, _SAMPLED_FRAMES, _SAMPLED_PLACES, _SAMPLED_VARIANCES = 3, 16, 5000, 30_000
FLOAT_PRECISION = 2.0**-22  # what float32 can resolve of a component, with a few bits to spare
# Steps for 8-bit gray. They were fitted so that a photo gets the same PSNR as a picture does at the same quality.
_QUALITY_STEPS = {1: 120, 10: 52, 25: 27, 50: 16.5, 75: 11, 85: 8.3, 90: 6.5, 95: 2.6, 100: 0.55}
_FINEST_FOR_INTEGERS = 0.2  # finer than this, the exact layout is smaller
_COARSEST = 2**12  # times the span of the values
_REACH = 0.55  # octaves: how far from its own step an encoding is still good
_STEPS = 1 / 4, 4  # the range of steps that is ever tried on one encoding
_ROUNDING_ERROR = 1 / 12
_REFINED_ERROR = 0.92  # what a finished encoding usually leaves of the error that is estimated for the plain SVD
_LEAST_ENERGY = 6  # squared steps a row. A weaker component gains about nothing, since its vector costs bytes too
_LEAST_ADDED_ERROR = 0.019  # the other end of the search for `MOST_ADDED_ERROR`
_WORST_ERROR, _WORST_VECTOR_ERROR = 0.8, 0.5  # of a coefficient and of an entry, in squared steps


class Planner:
    """Knows a stack's range and roughly what any step would give, and makes an `Encoding` for a step."""

    def __init__(
        self, frames: np.ndarray, transform: str, parallel_map: ParallelMap, meter: Meter, errors: Errors | None = None
    ) -> None:
        """`frames` is N×H×W×C. `transform` is "best", or else one that `groupings` can be held to.

        `errors` measures an encoding's result, if that is to be compared with other samples than `frames`.
        """
        self._errors = errors
        self.frames, self.lowest, self.highest = frames, float(frames.min()), float(frames.max())
        self.span = self.highest - self.lowest or 1.0
        self.transform, self._parallel_map, self._meter = transform, parallel_map, meter
        self._spans = spans(frames)

    @property
    def finest_unit(self) -> float:
        """The finest step that float32 can resolve, in a component of the longest group and in the means."""
        rows = (self._spans[0].stop + 1) * self.frames.shape[3]
        return FLOAT_PRECISION * max(self.span * math.sqrt(rows), abs(self.lowest) / 4, abs(self.highest) / 4)

    def estimate_mse(self, unit: float) -> float:
        variances, energies = self._variances * (self.span / unit) ** 2
        return float(np.where(energies < _LEAST_ENERGY, variances, model.errors(variances)).mean()) * unit**2

    def step_for(self, rmse: float, coarsest: float) -> float:
        """The step, up to the coarsest, that is estimated to leave this error."""

        def margin(unit: float) -> float:
            return psnr_from_mse(_REFINED_ERROR * self.estimate_mse(unit) + 1e-4 * unit**2, rmse)

        return find_step(margin, psnr_goal(0), coarsest, (rmse, coarsest))

    def estimate_bytes(self, unit: float) -> float:
        variances = self._variances[:1] * (self.span / unit) ** 2
        return model.bits(variances) * self.frames.size / variances.size / 8

    def encoding(self, unit: float) -> Encoding:
        """An encoding for steps near `unit`, in the samples' own units."""
        blank = self._blank_mixing(unit)
        chooser = Chooser(self.frames, blank, self.transform, self._parallel_map)

        def span_groups(span: slice) -> list[Group]:
            known = self._subsets.get(span.start)
            subset = known.in_unit(blank.unit) if known else take_subset(self.frames[span], blank.unit)
            return [replace(group, first_frame=span.start + group.first_frame) for group in chooser.groups(subset)]

        # One span at a time: its matrix products have threads of their own, and its subset is large.
        by_span = self._meter.watching(in_turn, 0.2)(span_groups, self._spans)
        return self._encoding(replace(blank, groups=list(chain(*by_span)), lapped=chooser.lapped))

    def encoding_of(self, group: Group, unit: float, limits: tuple[float, float]) -> Encoding:
        """An encoding with one given group, whose samples are clipped to other limits than the stack's own range."""
        blank = self._blank_mixing(unit)
        lapped = Chooser(self.frames, blank, self.transform, self._parallel_map).lapped
        return self._encoding(replace(blank, groups=[group], lapped=lapped, lowest=limits[0], highest=limits[1]))

    def level(self) -> float:
        """What one level of 8 bits stands for: a 255th of the median frame's range, without its outliers."""
        if self.frames.dtype == np.uint8:
            return 1.0
        ranges = [own for own in map(_range_in_use, self._squares()) if own]
        return (float(np.quantile(ranges, 0.5, method="lower")) if ranges else self.span) / 255

    def _encoding(self, mixing: Mixing) -> Encoding:
        return Encoding(self.frames, mixing, self._meter.watching(self._parallel_map, 0.5), self._errors)

    def _blank_mixing(self, unit: float) -> Mixing:
        return Mixing(self.lowest, self.highest, float(np.float32(math.log2(unit))), 1.0, True, [], [])

    def _squares(self) -> np.ndarray:
        """Squares of 2×2 pixels from all over a few frames: frames × places × 4 × channels."""
        count, height, width, _ = self.frames.shape
        rows, columns = divmod(scattered(_SAMPLED_PLACES, height * width), width)
        rows, columns = (rows[:, None] - [0, 0, 1, 1]).clip(0), (columns[:, None] - [0, 1, 0, 1]).clip(0)
        return self.frames[scattered(_SAMPLED_FRAMES, count)[:, None, None], rows, columns].astype(np.float64)

    @cached_property
    def _subsets(self) -> dict[int, Subset]:
        """Those of a few spans, by their first frames."""
        chosen = [self._spans[index] for index in scattered(_SAMPLED_SPANS, len(self._spans))]
        return {span.start: take_subset(self.frames[span], self.span) for span in chosen}

    @cached_property
    def _variances(self) -> np.ndarray:
        """Some of the variances in the subsets' plain SVD, and below each its component's energy for each row.

        Their unit is the span of the stack's values.
        """
        found = []
        for subset in self._subsets.values():
            variances = model.local_mean(np.square(subset.projected(singular_vectors(subset))))
            energies = variances.mean(axis=(1, 2, 3)) * subset.pixels / len(subset.means)
            chosen = scattered(_SAMPLED_VARIANCES, variances.size)
            found.append([variances.ravel()[chosen], energies[chosen // subset.columns]])
        return np.concatenate(found, axis=1, dtype=np.float64)


def stored_unit(unit: float) -> float:
    """The nearest unit that a file can state."""
    return float(2.0 ** float(np.float32(math.log2(unit))))


def _range_in_use(squares: np.ndarray) -> float:
    """`range_in_use` gives whole numbers, so the values are scaled until their usual distance is thousands."""
    deviations = squares - np.median(squares)
    if not deviations.any():
        return 0.0
    scale = float(np.median(np.abs(deviations[deviations != 0]))) / 4096
    lowest, highest = range_in_use((deviations / scale).clip(-1e15, 1e15))
    return (highest - lowest) * scale


def unit_for_quality(planner: Planner, quality: float) -> float:
    octave = np.interp(quality, list(_QUALITY_STEPS), np.log2(list(_QUALITY_STEPS.values())))
    # Brightness is √3 times as large in a component of three colours as it is in each of them.
    return planner.level() * math.sqrt(planner.frames.shape[3]) * 2 ** float(octave)


def meet_quality(planner: Planner, quality: float) -> Sections | None:
    """None if the step is too fine for this layout."""
    unit = max(unit_for_quality(planner, quality), 0 if planner.frames.dtype.kind == "f" else _FINEST_FOR_INTEGERS)
    if unit < planner.finest_unit:
        return None
    encoding = planner.encoding(unit)
    encoding.run(1, learn=True)
    return encoding.run(1, write=True).sections()


def meet_psnr(planner: Planner, psnr: float, peak: float, count: int) -> Sections | None:
    """None if that is out of this layout's reach. `count` is how many of the samples are valid."""
    frames = planner.frames
    rounding = 0 if frames.dtype.kind == "f" else _ROUNDING_ERROR

    def estimated(unit: float) -> float:
        mse = _REFINED_ERROR * planner.estimate_mse(unit)
        return psnr_from_mse(mse + min(mse, rounding) + 1e-4 * unit**2, peak)

    # The margin covers the last bits of the arithmetic, which another machine may round otherwise.
    goal, start = _aimed(estimated, psnr_goal(psnr + 0.001), planner)
    search = _Search(planner.encoding, lambda outcome: psnr_from_mse(outcome.squared_error / count, peak), goal)
    return search.find(start, _bounds(planner))


def meet_size(planner: Planner, room: int) -> Sections:
    """Sections of at most `room` bytes, or else the smallest."""
    goal, start = _aimed(
        lambda unit: math.log2(planner.estimate_bytes(unit) + max(room, 0) / 50 + 1), size_goal(room), planner
    )
    search = _Search(planner.encoding, lambda outcome: math.log2(sum(map(len, outcome.sections().values()))), goal)
    sections = search.find(start, _bounds(planner))
    return sections or planner.encoding(_bounds(planner)[1]).run(1, write=True).sections()


def meet_rank(planner: Planner, vectors: np.ndarray, offset: float = 0) -> Sections:
    """The components that have these vectors, coded just finely enough to add next to nothing to their error.

    The vectors are those of the frames plus `offset`.
    """
    frames, (rows, rank) = planner.frames, vectors.shape
    is_float, pixels = frames.dtype.kind == "f", frames.size // rows
    kind = np.finfo(frames.dtype) if is_float else np.iinfo(frames.dtype)
    limits = float(kind.min), float(kind.max)
    subset = take_subset(frames, planner.span)
    # Floats may lie far from 0, where float32 is too coarse for the first component. So its mean is stored apart.
    means = vectors[:, 0] * (vectors[:, 0] @ (subset.means + offset)) if is_float else np.zeros(rows)
    energies, largest, exact = _exact_rank(frames, vectors, means, offset, limits)

    def encoding(unit: float) -> Encoding:
        own = replace(subset.in_unit(stored_unit(unit)), means=means - offset)
        basis = Basis(own, vectors, energies / own.unit**2)
        return planner.encoding_of(as_group(basis, 0), own.unit, limits)

    farthest = (limits[1] if frames.dtype.kind == "u" else planner.span) ** 2 * 10 ** (-LEAST_LIKENESS / 10)
    if not is_float:
        # Both stacks are rounded, which adds to their mean squared difference, and turns a small one into its root.
        farthest = max(farthest - 2 * _ROUNDING_ERROR, min(farthest, 0.4) ** 2)
    finest = FLOAT_PRECISION * (max(largest, float(np.abs(means - offset).max()) / 16) or 1)
    coarsest = max(
        math.sqrt(farthest * frames.size / rank / (_WORST_ERROR * pixels + _WORST_VECTOR_ERROR * rows)), finest
    )
    if not is_float and rank < min(rows, pixels) and 0 < exact < LEAST_PROMISED_MSE * frames.size:
        unit = math.sqrt(MOST_ADDED_ERROR * LEAST_PROMISED_MSE * rows / rank / CODED_ERROR)
        return encoding(min(max(unit, finest), coarsest)).run(1, write=True).sections()
    allowed = max(MOST_ADDED_ERROR * exact, (finest**2 if is_float else 0.5))

    def closeness(outcome: Outcome) -> float:
        # If the exact rank-k stack nearly equals the original, an added error of 0 meets the goal too.
        return -math.log2(max(outcome.squared_error - exact, allowed * (0.01 if allowed > 1 or is_float else 0.9)))

    start = math.sqrt(max(allowed / frames.size, 0 if is_float else 0.004) * rows / rank / CODED_ERROR)
    search = _Search(
        encoding, closeness, Goal(-math.log2(allowed), math.log2(MOST_ADDED_ERROR / _LEAST_ADDED_ERROR), slope=-1.8)
    )
    return search.find(start, (finest, coarsest)) or encoding(finest).run(1, write=True).sections()


def _exact_rank(
    frames: np.ndarray, vectors: np.ndarray, means: np.ndarray, offset: float, limits: tuple[float, float]
) -> tuple[np.ndarray, float, float]:
    """Each component's energy, their largest value, and the squared error of the exact stack that they make."""
    energies, largest, error = np.zeros(vectors.shape[1]), 0.0, 0.0
    for area in areas(frames):
        rows = rows_of(frames[:, *area], np.float64)
        components = vectors.T @ (rows + (offset - means[:, None]))
        energies += np.square(components).sum(axis=1)
        largest = max(largest, float(np.abs(components).max()))
        exact = (vectors @ components + (means[:, None] - offset)).clip(*limits)
        rows -= exact.astype(frames.dtype) if frames.dtype.kind == "f" else np.rint(exact, out=exact)
        error += float(np.einsum("ij,ij", rows, rows))
    return energies, largest, error


def _bounds(planner: Planner) -> tuple[float, float]:
    least = 0 if planner.frames.dtype.kind == "f" else _FINEST_FOR_INTEGERS
    finest = max(planner.finest_unit, least)
    return finest, max(planner.span * _COARSEST, finest)


def _aimed(estimated: Callable[[float], float], goal: Goal, planner: Planner) -> tuple[Goal, float]:
    """The goal with its slope moved halfway to the model's, and the step at which the model meets it."""
    unit = find_step(estimated, goal, planner.span / 100, _bounds(planner))
    slope = (estimated(unit * 2**0.75) - estimated(unit * 2**-0.75)) / 1.5
    return replace(goal, slope=(min(slope, goal.slope / 3) + goal.slope) / 2), unit


class _Search:
    """First for an encoding whose own step comes near the goal, and then for the step on it that meets the goal."""

    def __init__(
        self, make_encoding: Callable[[float], Encoding], value: Callable[[Outcome], float], goal: Goal
    ) -> None:
        self._make_encoding, self._value, self._goal = make_encoding, value, goal
        self._is_size = goal.slack < 0

    def find(self, start: float, bounds: tuple[float, float]) -> Sections | None:
        """None if no step within the bounds keeps the promise."""

        @cache
        def surveyed(unit: float) -> tuple[Encoding, float]:
            encoding = self._make_encoding(unit)
            return encoding, self._value(encoding.run(1, measure=not self._is_size, write=self._is_size, learn=True))

        goal = self._goal
        window = math.copysign(2 * _REACH * goal.slope, goal.slack)
        unit = find_step(lambda own: surveyed(own)[1], Goal(goal.aim - window / 2, window, goal.slope), start, bounds)
        while True:
            if sections := self._find_on(*surveyed(unit), (bounds[0] / unit, bounds[1] / unit)):
                return sections
            # No step restores dropped components or shrinks the vectors, so a new encoding is needed.
            safer = min(2 * unit, bounds[1]) if self._is_size else max(unit / 2, bounds[0])
            if math.isclose(safer, unit):
                return None
            unit = safer

    def _find_on(self, encoding: Encoding, surveyed: float, bounds: tuple[float, float]) -> Sections | None:
        goal = self._goal
        kept: dict[float, Outcome] = {}

        def measured(step: float) -> float:
            outcome = encoding.run(step, measure=not self._is_size, write=True)
            if goal.margin(value := self._value(outcome)) >= 0:
                kept[step] = outcome
            return value

        start = 2 ** min(max((goal.aim - surveyed) / goal.slope, -1), 1)
        steps = max(_STEPS[0], bounds[0]), min(_STEPS[1], bounds[1])
        # The survey only estimated what the filters save, so it says little of the slope to a step close by.
        hint = 1, surveyed if abs(math.log2(start)) > 0.08 else math.nan
        found = kept.get(find_step(measured, goal, start, steps, hint))
        return found.sections() if found else None
