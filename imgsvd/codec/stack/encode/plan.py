"""From a stack and its groups to a stack file's sections."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from imgsvd.codec.chunks import join_chunks
from imgsvd.codec.patch.encode.partition import choose_patches
from imgsvd.codec.patch.encode.restoration_fit import EQUATIONS
from imgsvd.codec.patch.encode.source import scattered
from imgsvd.codec.patch.geometry import CELL
from imgsvd.codec.patch.lapping import lap_blocks
from imgsvd.codec.stack.encode.analysis import analyse, project
from imgsvd.codec.stack.encode.filters import TIER_SAMPLES, TIER_STARTS, equations, fit_filter, tiers
from imgsvd.codec.stack.errors import squared_error
from imgsvd.codec.stack.mixing import Mixing, write_mixing
from imgsvd.codec.stack.syntax import write_components
from imgsvd.codec.stack.synthesis import Mixer, restore_components, synthesise
from imgsvd.codec.threads import ParallelMap
from imgsvd.codec.tiles import Tile

Sections = dict[str, bytes]
LEADERS = 6


class Outcome(NamedTuple):
    squared_error: float  # 0 unless it was asked for
    sections: Sections  # empty unless they were asked for


class Plan:
    """Groups, patches and filters for a step near 1. A search makes one plan, and tries several steps on it."""

    def __init__(self, frames: np.ndarray, mixing: Mixing, shares: list[np.ndarray], parallel_map: ParallelMap) -> None:
        """`shares` are, for each group, about how many bits each component will take."""
        self.mixing = mixing
        self._frames, self._parallel_map = frames, parallel_map
        self._leaders = [_leaders(own) for own in shares]
        self._mixers = [Mixer(mixing, group, frames.shape, frames.dtype) for group in mixing.groups]
        self._projectors = [_projector(mixer.vectors) for mixer in self._mixers]
        size = frames.shape[1:3]
        self._jobs = [(number, tile) for number, group in enumerate(mixing.groups) for tile in group.tiles(*size)]
        self._patches: dict[tuple[int, Tile], np.ndarray] = {}

    def run(self, step: float, *, measure: bool = False, write: bool = False, learn: bool = False) -> Outcome:
        """Code the stack at this step. To `learn` is to fit the filters too: they serve from the next run on.

        A run that learns says what the error would have been with them. One that only learns skips most tiles.
        """
        mixing = replace(self.mixing, step=float(np.float32(step)))
        lessons = self._lessons() if learn else {}
        jobs = self._jobs if measure or write else list(lessons)

        def work(job: tuple[int, Tile]) -> tuple[float, bytes, np.ndarray | int]:
            return self._code(*job, mixing, measure, write, lessons.get(job))

        results = self._parallel_map(work, jobs)
        error = sum(result[0] for result in results)
        if lessons:
            error -= self._fit_filters(sum(result[2] for result in results), lessons) * (mixing.unit * step) ** 2
        sections = (
            {"mixing": write_mixing(mixing), "components": b"".join(result[1] for result in results)} if write else {}
        )
        return Outcome(error if measure else 0, sections)

    def _code(
        self, number: int, tile: Tile, mixing: Mixing, measure: bool, write: bool, lesson: list[np.ndarray] | None
    ) -> tuple[float, bytes, np.ndarray | int]:
        group, mixer, settings = mixing.groups[number], self._mixers[number], mixing.settings
        planes = project(self._frames[group.frames], tile, mixer.means, mixing.unit, self._projectors[number])
        originals = [planes[chosen, :256] for chosen in lesson or []]
        streams, learnt, error = b"", 0, 0.0
        if group.components:
            code = analyse(planes, self._cover(number, tile, planes), group.guides, tile, settings)
            del planes
            if write:
                streams = join_chunks(write_components(code, group.guides, tile, settings))
            if measure or lesson:
                planes = synthesise(code, group.guides, tile, settings)
            if lesson:
                learnt = np.array(
                    [
                        equations(planes[chosen, :256], original, mixing.step) if len(chosen) else np.zeros(EQUATIONS)
                        for chosen, original in zip(lesson, originals, strict=True)
                    ]
                )
            if measure:
                in_use = code.in_use()
                restore_components(planes, group.filters * in_use, mixing)
                planes = planes[: len(np.trim_zeros(in_use, "b"))]
        if measure:
            error = sum(squared_error(self._frames[place], piece) for place, piece in mixer.pieces(planes, tile))
        return error, streams, learnt

    def _cover(self, number: int, tile: Tile, planes: np.ndarray) -> np.ndarray:
        if (number, tile) not in self._patches:
            settings, leaders = self.mixing.settings, planes[self._leaders[number]]
            lap_blocks(leaders, settings.lapping, 0, 0)
            coarseness = np.zeros((tile.height // CELL, tile.width // CELL), np.float32)
            self._patches[number, tile] = choose_patches(leaders, coarseness, settings).astype(np.int16)
        return self._patches[number, tile].astype(np.int64)

    def _lessons(self) -> dict[tuple[int, Tile], list[np.ndarray]]:
        """A few tiles, and in each the components of each tier that the filters are learnt from."""
        jobs = [job for job in self._jobs if self.mixing.groups[job[0]].components]
        jobs = [jobs[index] for index in scattered(4, len(jobs))]
        lessons = {}
        for number, tile in jobs:
            own = tiers(self.mixing.groups[number].components)
            count = max(TIER_SAMPLES // (len(jobs) * min(tile.height, 256) * tile.width), 1)
            members = [np.flatnonzero(own == tier) for tier in range(len(TIER_STARTS))]
            lessons[number, tile] = [among[scattered(count, len(among))] for among in members]
        return lessons

    def _fit_filters(self, learnt: np.ndarray, lessons: dict[tuple[int, Tile], list[np.ndarray]]) -> float:
        """Give the plan its filters, and say how many squared steps of error they save."""
        groups, pixels = self.mixing.groups, self._frames.shape[1] * self._frames.shape[2]
        totals = pixels * np.bincount(
            np.concatenate([tiers(group.components) for group in groups]), minlength=len(learnt)
        )
        sampled = sum(
            np.array([len(c) for c in lesson]) * min(tile.height, 256) * tile.width
            for (_, tile), lesson in lessons.items()
        )
        fits = [fit_filter(*facts) for facts in zip(learnt, sampled, totals, strict=True)]
        kept = np.array([fit is not None for fit in fits])
        numbers = kept.cumsum() * kept
        groups = [replace(group, filters=numbers[tiers(group.components)]) for group in groups]
        self.mixing = replace(self.mixing, groups=groups, filters=[fit[0] for fit in fits if fit])
        return sum(fit[1] for fit in fits if fit)


def _leaders(shares: np.ndarray) -> np.ndarray:
    """A few components that stand for all in the choice of patches, spread evenly over the bits."""
    if len(shares) <= LEADERS:
        return np.arange(len(shares))
    running = np.cumsum(shares + 1)
    return np.unique(np.searchsorted(running, (np.arange(LEADERS) + 0.5) / LEADERS * running[-1]))


def _projector(vectors: np.ndarray) -> np.ndarray:
    """What gives the components, by least squares: rounding has left the vectors not quite orthonormal."""
    columns = vectors.astype(np.float64)
    return np.linalg.solve(columns.T @ columns + 1e-12 * np.eye(columns.shape[1]), columns.T).astype(np.float32)
