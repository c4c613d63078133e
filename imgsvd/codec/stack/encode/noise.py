"""Compressing a stack so that only its noise is lost.

1. Code the frames on a scale on which the noise is the same everywhere, with a step just too coarse to keep it.
2. Decode them, and store the mean of what was removed from each block, so that no region's brightness is biased.
3. Test what is still missing, and keep exactly each block in which that does not look like noise.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from imgsvd.codec.chunks import join_chunks, split_chunks
from imgsvd.codec.stack.encode.coded import Coded, whitened_frames
from imgsvd.codec.stack.encode.targets import Planner
from imgsvd.codec.stack.exact import Sections
from imgsvd.codec.stack.layout import Place
from imgsvd.codec.stack.noise import KEPT, SIDE, ZERO, Noise, blocks_shape, dither, kept_samples, write_noise
from imgsvd.codec.stack.scaling import write_scaling
from imgsvd.linalg.noise import NORMAL_MEDIAN, NoiseCurves
from imgsvd.model.stack import Stack, with_channels
from imgsvd.parallel import ParallelMap

# A file is made for one of these shares of the noise, and is the smallest among those up to the share that is asked
# for. So a larger share never gives a larger file.
_SHARES = 8, 4, 3, 2, 1.5, 1, 0.85, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01
_TRUST = 0.5, 0.9  # the least share of its estimate that it takes to code more signal, and to code some noise
_UNITS = 16  # coded units in the error that is allowed: so many that rounding to them adds next to nothing
_STEP = 2.3  # times that error. It drops the noise, and leaves about as much error in what it codes
_MEAN_STEP = 2  # standard errors. Up to this, the noise dithers the rounding, which therefore has no bias
_FEWEST_MEAN_BITS = 0.7  # for a block. At that step, noise alone takes 1.2
_STANDS_OUT = 4.7  # standard errors. The promise is 5, and the noise is only estimated
_STILL_THERE = 2  # standard errors, in the frames next to something that stands out
_WORST_FRAME = 1.24  # times the error that is allowed: the promise is 1.25
_QUIET = 0.8  # levels, or photons. Less noise than this is not worth removing, and is far from Gaussian
_LOCAL_MARGIN, _LOCAL_REACH = 1.3, 2  # how far the curve may exceed the noise that is seen within so many blocks
_LEAST_DITHER = 0.55  # of the curve: with less noise than this, the rounding of the means would be biased
_FEW_PHOTONS = 1.5  # noise of less than this comes in lumps, so it cannot dither the rounding alone
_RUNS = 1, 2, 4, 8  # the lengths of the windows, in frames
_BOX = 64, 128, 128  # the frames, rows and columns that are tested at once
_OVERLAP = _RUNS[-1] - 1, SIDE, SIDE  # so that every small window lies whole in some box


class Candidate(NamedTuple):
    sections: Sections  # all but the holes
    coded: Coded  # without its frames
    changed: int  # about how many samples are not kept exactly


def meet_noise(
    stack: Stack, curves: NoiseCurves, most: float, planner_of: Callable[[Coded], Planner], parallel_map: ParallelMap
) -> Candidate | None:
    """The smallest result for at most this share of the noise. None if there is too little noise to remove."""
    noises = curves.rms[curves.rms > 0]
    least_share = _QUIET / noises.mean() if len(noises) and stack.pixels.dtype.kind != "f" else 0
    shares = [share for share in _SHARES if len(noises) and least_share <= share <= most]
    best, least = None, math.inf
    for share, finer in pairwise(shares + shares[-1:]):
        coded = whitened_frames(stack, curves, share / _UNITS, min(share, 1) ** 2)
        planner = planner_of(coded)
        step, finer_step = (_step(planner, own, _UNITS * own / share) for own in (share, finer))
        if step < planner.finest_unit:
            break
        more = _TRUST[finer < 1] * (planner.estimate_bytes(finer_step) - planner.estimate_bytes(step))
        sections = planner.encoding(step).run_in_place().sections()  # restoration filters would save no bytes here
        del planner
        coded_bytes = sum(map(len, sections.values()))
        noise, quiet_share = _Checker(coded, curves, share).noise(parallel_map)
        sections |= {"scaling": write_scaling(noise.scaling), "noise": write_noise(noise, parallel_map)}
        changed = int(coded.valid_counts()[curves.rms > 0].sum()) - noise.kept.size
        if (size := len(join_chunks(sections.values()))) < least:
            best, least = Candidate(sections, replace(coded, frames=coded.frames[:0].copy()), changed), size
        # Stop once no finer share can win, since it needs more components, its own means, and these quiet blocks.
        quiet_bytes = quiet_share * len(split_chunks(memoryview(sections["noise"]), 3)[2])
        if coded_bytes + more + _FEWEST_MEAN_BITS * changed / SIDE**2 / 8 + quiet_bytes >= least:
            break
        del coded, noise  # before the next share takes as much memory again
    return best


def _step(planner: Planner, share: float, error: float) -> float:
    """Under the whole noise, a part of it must be coded too, and the step for that depends on the signal."""
    return _STEP * error if share >= 1 else planner.step_for(error, _STEP * error)


class _Checker:
    """Compares a stack with its decoded frames, a box at a time, and gives each block its level."""

    def __init__(self, decoded: Coded, curves: NoiseCurves, share: float) -> None:
        assert decoded.scaling
        self._decoded, self._share = decoded, share
        self._original, self._highest = with_channels(decoded.stack.filled), decoded.stack.survey.highest
        self._frame_noises = np.where(curves.rms > 0, curves.rms, np.inf)
        shape, step = blocks_shape(self._original.shape), _MEAN_STEP / SIDE * _UNITS / max(share, 1)
        no_blocks = np.empty((0, SIDE**2), self._original.dtype)
        self._noise = Noise(decoded.scaling, curves.growth, step, np.empty(shape, np.uint8), no_blocks)
        self._is_kept, self._is_quiet = np.zeros((2, *shape), bool)
        self._squares = np.empty(shape, np.float32)  # each block's squared error, in units of its frame's noise

    def noise(self, parallel_map: ParallelMap) -> tuple[Noise, float]:
        """The section, and the share of its kept blocks that have too little noise to be coded at all."""
        cuts = [
            [slice(start, min(start + side, length)) for start in range(0, max(length - overlap, 1), side - overlap)]
            for length, side, overlap in zip(self._original.shape, _BOX, _OVERLAP, strict=False)
        ]
        parallel_map(self._check, product(*cuts))
        self._bound_each_frame()
        self._noise.levels[self._is_kept] = KEPT
        kept = kept_samples(self._original, self._noise.levels)
        return replace(self._noise, kept=kept), np.count_nonzero(self._is_quiet) / max(len(kept), 1)

    def _check(self, place: Place) -> None:
        noise, original, holes = self._noise, self._original[place], self._decoded.holes
        blocks = place[0], *(slice(cut.start // SIDE, -(-cut.stop // SIDE)) for cut in place[1:])
        scales, growths = noise.scaling.scales[place[0], None, None], noise.growths[place[0], None, None]
        is_valid = np.broadcast_to(scales > 0, original.shape) & (True if holes is None else ~holes[place])
        values, slopes = noise.curve(place, self._decoded.frames[place])
        counts = _per_block(np.add, is_valid.astype(np.float32))
        weights = np.where(counts > 0, _per_block(np.add, slopes * is_valid), 1)
        removed = _per_block(np.add, np.where(is_valid, original - values, 0))
        allowed = _UNITS * weights / counts.clip(1)  # the error in each block, in the samples' units
        photon = growths * np.square(scales * _UNITS / self._share)  # the gain: what one adds to a sample
        is_dim = allowed / self._share < _FEW_PHOTONS * photon
        means = np.rint(removed / weights / noise.step + is_dim * dither(blocks)).clip(1 - ZERO, ZERO - 1)
        noise.levels[blocks] = levels = (means + ZERO).astype(np.uint8)
        samples = noise.with_means(place, values, slopes, _spread(levels, original.shape))

        # The errors are those of the final samples, so the test holds whatever their cause.
        errors = np.where(is_valid, np.subtract(original, samples, dtype=np.float64), 0)
        errors = (errors / _spread(allowed, original.shape)).astype(np.float32)
        squares = _per_block(np.add, np.square(errors))
        self._squares[blocks] = squares * np.square(allowed / self._frame_noises[place[0], None, None])

        is_quiet = (allowed < _QUIET * (original.dtype.kind != "f")) | (allowed / self._share < _QUIET * photon)
        lowest, highest = _per_block(np.minimum, original), _per_block(np.maximum, original)
        is_quiet |= (lowest == highest) & (counts > SIDE) | (highest == self._highest)  # flat, or saturated
        is_quiet &= counts > 0

        # The curve knows nothing of a region that has less noise than others of its brightness.
        tested = counts * ~is_quiet
        seen = max(self._share, 1) * _around(np.sqrt(squares * tested)) / _around(tested).clip(1)
        is_quiet |= (seen < _LEAST_DITHER) & (counts > 0)
        per_noise = ~is_quiet / (_LOCAL_MARGIN * seen).clip(_LEAST_DITHER, 1)
        errors *= _spread(per_noise, errors.shape)
        added = _spread((means * noise.step / _UNITS * per_noise).astype(np.float32), errors.shape) * is_valid
        is_kept = is_quiet | _standing_out(errors, added) & (counts > 0)
        self._is_quiet[blocks][is_quiet] = self._is_kept[blocks][is_kept] = True

    def _bound_each_frame(self) -> None:
        """Keep the worst blocks of any frame and colour whose error is still over the promise."""
        self._squares[self._is_kept] = 0
        budgets = self._decoded.valid_counts() * (_WORST_FRAME * self._share) ** 2
        for frame, channel in np.argwhere(self._squares.sum(axis=(1, 2), dtype=np.float64) > budgets):
            squares = self._squares[frame, ..., channel]
            rising = np.sort(squares, axis=None)
            within = np.count_nonzero(rising[:-1].cumsum(dtype=np.float64) <= budgets[frame, channel])
            self._is_kept[frame, ..., channel] |= squares >= rising[within]


def _standing_out(errors: np.ndarray, added: np.ndarray) -> np.ndarray:
    """The blocks of every window whose mean error is not that of noise. `errors` are in units of the noise.

    A block's mean smears a small spot, so windows smaller than a block are tested as if no means had been `added`.
    """
    found = np.zeros(blocks_shape(errors.shape), bool)
    _test_windows(errors + added, (1, 2), 1, found)
    errors *= _spread(~found, errors.shape)
    _test_windows(errors, (SIDE,), 1, found)
    _test_windows(_per_block(np.add, errors) / SIDE, (2, 4), SIDE, found)
    return found


def _test_windows(errors: np.ndarray, sides: tuple[int, ...], pitch: int, found: np.ndarray) -> None:
    """Mark the blocks of the square windows that stand out, and clear their errors, which lie `pitch` samples apart."""
    for side in sides:
        squares = None
        for run in _RUNS:
            squares = _moving_sums(_moving_sums(errors, 1, side), 2, side) if squares is None else squares
            sums = _moving_sums(squares, 0, run)
            frames, rows, columns, _ = np.subtract(errors.shape, sums.shape) + 1
            # Where neighbours share some noise, their sum has more of it.
            usual = np.median(np.abs(sums.ravel()[:: sums.size // 4000 | 1])) / NORMAL_MEDIAN
            spread = float(max(math.sqrt(frames * rows * columns), usual))
            if not len(peaks := np.flatnonzero(np.abs(sums) > _STANDS_OUT * spread)):
                continue
            frame, y, x, channel = _events(squares, sums, peaks, _STILL_THERE * spread / math.sqrt(frames))
            for down, across in product(range(rows), range(columns)):
                found[frame, (y + down) * pitch // SIDE, (x + across) * pitch // SIDE, channel] = True
            errors *= ~found if pitch == SIDE else _spread(~found, errors.shape)
            squares = None


def _events(squares: np.ndarray, sums: np.ndarray, peaks: np.ndarray, limit: float) -> np.ndarray:
    """The places of the squares in these windows, and in the frames before and after for as long as they are high.

    Without those, a spectral line would be kept in its strongest bands alone.
    """
    starts, run = np.array(np.unravel_index(peaks, sums.shape)), len(squares) - len(sums) + 1
    later = np.array([[1], [0], [0], [0]])
    places = [starts + number * later for number in range(run)]
    for ends, stride in (places[0], -later), (places[-1], later):
        signs = np.sign(sums[*starts])
        for _ in range(_RUNS[-1]):
            ends = ends + stride
            goes_on = (ends[0] >= 0) & (ends[0] < len(squares))
            goes_on[goes_on] = signs[goes_on] * squares[*ends[:, goes_on]] > limit
            ends, signs = ends[:, goes_on], signs[goes_on]
            places.append(ends)
    return np.hstack(places)


def _moving_sums(values: np.ndarray, axis: int, length: int) -> np.ndarray:
    """The sum of each run of this length, a power of 2, or of the longest such run that fits."""
    along, done = values.swapaxes(0, axis), 1
    while done < min(length, len(along)):
        along, done = along[done:] + along[:-done], 2 * done
    return along.swapaxes(0, axis)


def _per_block(combine: np.ufunc, samples: np.ndarray) -> np.ndarray:
    """N×H×W×C samples, combined within each block, which `reduceat` does several times more slowly."""
    for axis in (1, 2):
        along = samples.swapaxes(0, axis)
        result = along[::SIDE].copy(order="K")
        for start in range(1, SIDE):
            own = result[: len(part := along[start::SIDE])]
            combine(own, part, out=own)
        samples = result.swapaxes(0, axis)
    return samples


def _spread(blocks: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Each block's value at each of its samples."""
    return blocks.repeat(SIDE, axis=2)[:, :, : shape[2]].repeat(SIDE, axis=1)[:, : shape[1]]


def _around(blocks: np.ndarray) -> np.ndarray:
    """The sum over each block and those near it in its frame."""
    down, across = (np.abs(np.subtract.outer(*[np.arange(side)] * 2)) <= _LOCAL_REACH for side in blocks.shape[1:3])
    return np.moveaxis(down.astype(np.float32) @ np.moveaxis(blocks, 3, 1) @ across.astype(np.float32), 1, 3)
