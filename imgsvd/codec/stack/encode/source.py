"""A stack as the encoder sees it: its range, what a step would roughly give, and a plan for any step."""

import math
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from imgsvd.codec.patch.encode.planes import range_in_use, scattered
from imgsvd.codec.stack.encode import model
from imgsvd.codec.stack.encode.basis import singular_vectors
from imgsvd.codec.stack.encode.choice import Chooser
from imgsvd.codec.stack.encode.grouping import spans
from imgsvd.codec.stack.encode.plan import Errors, Plan
from imgsvd.codec.stack.encode.sample import Sample, take_sample
from imgsvd.codec.stack.groups import Group
from imgsvd.codec.stack.mixing import Mixing
from imgsvd.codec.stack.progress import Meter
from imgsvd.parallel import ParallelMap, in_turn

_SAMPLED_SPANS, _SAMPLED_FRAMES, _SAMPLED_PLACES, _SAMPLED_VARIANCES = 3, 16, 5000, 30_000
FLOAT_PRECISION = 2.0**-22  # what float32 can resolve of a component, with a few bits to spare


class Source:
    def __init__(
        self, frames: np.ndarray, transform: str, parallel_map: ParallelMap, meter: Meter, errors: Errors | None = None
    ) -> None:
        """`frames` is N×H×W×C. `transform` is "best", or else one that `groupings` can be held to.

        `errors` measures a plan's result, if that is to be compared with other samples than `frames`.
        """
        self._errors = errors
        self.frames, self.lowest, self.highest = frames, float(frames.min()), float(frames.max())
        self.span = self.highest - self.lowest or 1.0
        self.transform, self._parallel_map, self._meter = transform, parallel_map, meter
        self._spans = spans(frames)

    @property
    def finest_unit(self) -> float:
        """The finest step that float32 can honour, in a component of the longest group and in the means."""
        rows = (self._spans[0].stop + 1) * self.frames.shape[3]
        return FLOAT_PRECISION * max(self.span * math.sqrt(rows), abs(self.lowest) / 4, abs(self.highest) / 4)

    def estimate_mse(self, unit: float) -> float:
        return float(model.errors(self._variances * (self.span / unit) ** 2).mean()) * unit**2

    def estimate_bytes(self, unit: float) -> float:
        return model.bits(self._variances[None] * (self.span / unit) ** 2) * self.frames.size / len(self._variances) / 8

    def plan(self, unit: float) -> Plan:
        """A plan for steps near `unit`, in the samples' own units."""
        blank = self._blank_mixing(unit)
        chooser = Chooser(self.frames, blank, self.transform, self._parallel_map)

        def span_groups(span: slice) -> list[Group]:
            known = self._samples.get(span.start)
            sample = known.in_unit(blank.unit) if known else take_sample(self.frames[span], blank.unit)
            return [replace(group, first_frame=span.start + group.first_frame) for group in chooser.groups(sample)]

        # One span at a time: its matrix products have threads of their own, and its sample is large.
        by_span = self._meter.watching(in_turn, 0.2)(span_groups, self._spans)
        return self._plan(replace(blank, groups=list(chain(*by_span)), lapped=chooser.lapped))

    def plan_of(self, group: Group, unit: float, limits: tuple[float, float]) -> Plan:
        """A plan with one given group, whose samples are clipped to other limits than the stack's own range."""
        blank = self._blank_mixing(unit)
        lapped = Chooser(self.frames, blank, self.transform, self._parallel_map).lapped
        return self._plan(replace(blank, groups=[group], lapped=lapped, lowest=limits[0], highest=limits[1]))

    def level(self) -> float:
        """What one level of 8 bits stands for: in a middling frame, a 255th of the range in use, outliers aside."""
        if self.frames.dtype == np.uint8:
            return 1.0
        ranges = [own for own in map(_range_in_use, self._squares()) if own]
        return (float(np.quantile(ranges, 0.5, method="lower")) if ranges else self.span) / 255

    def _plan(self, mixing: Mixing) -> Plan:
        return Plan(self.frames, mixing, self._meter.watching(self._parallel_map, 0.5), self._errors)

    def _blank_mixing(self, unit: float) -> Mixing:
        return Mixing(self.lowest, self.highest, float(np.float32(math.log2(unit))), 1.0, True, [], [])

    def _squares(self) -> np.ndarray:
        """Squares of 2×2 pixels from all over a few frames: frames × places × 4 × channels."""
        count, height, width, _ = self.frames.shape
        rows, columns = divmod(scattered(_SAMPLED_PLACES, height * width), width)
        rows, columns = (rows[:, None] - [0, 0, 1, 1]).clip(0), (columns[:, None] - [0, 1, 0, 1]).clip(0)
        return self.frames[scattered(_SAMPLED_FRAMES, count)[:, None, None], rows, columns].astype(np.float64)

    @cached_property
    def _samples(self) -> dict[int, Sample]:
        """Those of a few spans, by their first frames."""
        chosen = [self._spans[index] for index in scattered(_SAMPLED_SPANS, len(self._spans))]
        return {span.start: take_sample(self.frames[span], self.span) for span in chosen}

    @cached_property
    def _variances(self) -> np.ndarray:
        """Some of the variances in the samples' plain SVD, with the span of the stack's values as their unit."""
        found = [
            model.local_mean(np.square(own.projected(singular_vectors(own)))).ravel() for own in self._samples.values()
        ]
        return np.concatenate([own[scattered(_SAMPLED_VARIANCES, len(own))] for own in found]).astype(np.float64)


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
