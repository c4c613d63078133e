"""From a stack and its groups to a stack file's sections."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from imgsvd.codec.chunks import join_chunks
from imgsvd.codec.patch.encode.planes import scattered
from imgsvd.codec.patch.lapping import lap_blocks
from imgsvd.codec.patch.settings import Settings
from imgsvd.codec.stack.encode.analysis import analyse, choose_partition, project
from imgsvd.codec.stack.encode.filters import LEARNT_TILES, Evidence, Learner, with_filters
from imgsvd.codec.stack.errors import squared_error
from imgsvd.codec.stack.exact import Sections
from imgsvd.codec.stack.layout import Mixer, StackPiece, batches, restore_components, synthesise
from imgsvd.codec.stack.mixing import Mixing, write_mixing
from imgsvd.codec.stack.syntax import Components, write_components
from imgsvd.codec.tiles import Tile
from imgsvd.parallel import ParallelMap

Errors = Callable[[Iterable[StackPiece]], float]  # gives the sum of their squared errors
Job = tuple[int, Tile]  # a group's number, and one of its tiles
Writer = Callable[[], bytes]  # gives a tile's streams

_KEPT_SAMPLES = 2**23  # up to this many levels stay in memory, and are written only if the step is chosen


@dataclass(frozen=True)
class Outcome:
    """What a run gives. Its errors are valid only if it measured, and its sections only if it wrote."""

    squared_error: float
    mixing: Mixing
    tiles: Sequence[Writer]
    parallel_map: ParallelMap

    def sections(self) -> Sections:
        components = b"".join(self.parallel_map(lambda write: write(), self.tiles))
        return {"mixing": write_mixing(self.mixing), "components": components}


class Encoding:
    """Groups, patches and filters for a step near 1. A search makes one encoding, and tries several steps on it."""

    def __init__(
        self, frames: np.ndarray, mixing: Mixing, parallel_map: ParallelMap, errors: Errors | None = None
    ) -> None:
        self._errors = errors or partial(squared_error, frames)
        self._frames, self._mixing, self._parallel_map = frames, mixing, parallel_map
        self._mixers = [Mixer(mixing, group, frames.shape, frames.dtype) for group in mixing.groups]
        self._projectors = [_projector(mixer.vectors) for mixer in self._mixers]
        size = frames.shape[1:3]
        self._jobs = [(number, tile) for number, group in enumerate(mixing.groups) for tile in group.tiles(*size)]
        self._is_small = sum(group.components for group in mixing.groups) * size[0] * size[1] <= _KEPT_SAMPLES
        self._partitions: dict[Job, np.ndarray] = {}

    def run(self, step: float, *, measure: bool = False, write: bool = False, learn: bool = False) -> Outcome:
        """Code the stack at this step. To `learn` is to fit the filters too, which serve from the next run on.

        A run that learns says about what the error would have been with them. One that only learns skips most tiles.
        """
        mixing = replace(self._mixing, step=float(np.float32(step)))
        taught = [self._jobs[index] for index in scattered(LEARNT_TILES, len(self._jobs))] if learn else []
        jobs = self._jobs if measure or write else taught
        errors, writers, evidence = zip(
            *self._parallel_map(
                lambda job: self._code(job, mixing, measure, write, len(taught) if job in taught else 0),
                jobs,
            ),
            strict=True,
        )
        error = float(sum(errors))
        if learn:
            pixels = self._frames.shape[1] * self._frames.shape[2]
            self._mixing, saved = with_filters(self._mixing, list(filter(None, evidence)), pixels)
            error = max(error - saved * (mixing.unit * step) ** 2, error / 2)
        return Outcome(error, mixing, writers, self._parallel_map)

    def run_in_place(self) -> Outcome:
        """Write the stack at its own step, and replace its frames by what they decode to. That ends this encoding."""

        def overwrite(pieces: Iterable[StackPiece]) -> float:
            for place, piece in pieces:
                self._frames[place] = piece
            return 0

        self._errors = overwrite
        return self.run(1, measure=True, write=True)

    def _code(
        self, job: Job, mixing: Mixing, measure: bool, write: bool, learnt_tiles: int
    ) -> tuple[float, Writer, Evidence | None]:
        number, tile = job
        group, mixer, settings = mixing.groups[number], self._mixers[number], mixing.settings
        planes = project(self._frames[group.frames], tile, mixer.means, mixing.unit, self._projectors[number])
        learner = Learner(planes, learnt_tiles) if learnt_tiles else None
        for batch in batches(planes):
            lap_blocks(batch, settings.lapping, 0, 0)
        if job not in self._partitions:
            self._partitions[job] = choose_partition(planes, settings).astype(np.int16)
        code = analyse(planes, self._partitions[job].astype(np.int64), group.guides, tile, settings)
        del planes, batch
        writer: Writer = partial(_write, code, group.guides, tile, settings) if write else bytes
        if not (measure and self._is_small):
            writer = partial(bytes, writer())
        if not measure and not learner:
            return 0, writer, None

        decoded = synthesise(code, group.guides, tile, settings)
        evidence = learner.evidence(decoded, mixing.step) if learner else None
        if not measure:
            return 0, writer, evidence
        restore_components(decoded, group.filters * code.in_use(), mixing)
        pieces = mixer.pieces(decoded[: len(np.trim_zeros(code.in_use(), "b"))], tile)
        return self._errors(pieces), writer, evidence


def _write(code: Components, guides: np.ndarray, tile: Tile, settings: Settings) -> bytes:
    return join_chunks(write_components(code, guides, tile, settings))


def _projector(vectors: np.ndarray) -> np.ndarray:
    """What gives the components, by least squares: rounding has left the vectors not quite orthonormal."""
    columns = vectors.astype(np.float64)
    return np.linalg.solve(columns.T @ columns + 1e-12 * np.eye(columns.shape[1]), columns.T).astype(np.float32)
