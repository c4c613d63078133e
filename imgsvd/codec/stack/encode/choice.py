"""A span's groups and the file's lapping: the model proposes, and a trial decides where the model is in doubt."""

import math
from dataclasses import replace
from itertools import accumulate

import numpy as np

from imgsvd.codec.stack.encode.basis import Basis, choose_guides, with_unseen
from imgsvd.codec.stack.encode.grouping import Grouping, grouping_cost, groupings
from imgsvd.codec.stack.encode.rounding import round_vectors
from imgsvd.codec.stack.encode.sample import Sample, take_sample
from imgsvd.codec.stack.encode.trial import FOR_GROUPING, Windows, for_lapping, probes, scores
from imgsvd.codec.stack.groups import Group
from imgsvd.codec.stack.mixing import Mixing
from imgsvd.parallel import ParallelMap

# Lapping usually saves bits. Where it costs single frames this share of theirs, they are drawings, or came from JPEG
# files or a video and are coded finely. The model knows nothing of such structure.
_BLOCKY = 0.08
_TINY_FRAME, _TINY_STACK = 48 * 48, 2**19  # in a Zarr chunk this small, trying without lapping is half of the work
_ALIKE = 0.02  # a span that the model rates this much like the last one tried needs no trial of its own


class Chooser:
    """Goes through a stack's spans in order. The first one settles `lapped` for the whole file."""

    def __init__(self, frames: np.ndarray, blank: Mixing, transform: str, parallel_map: ParallelMap) -> None:
        """`blank` has the file's scale, and no groups yet."""
        self._blank, self._transform, self._parallel_map = blank, transform, parallel_map
        self._last_trial = math.nan, 0  # the ratio of the two groupings' costs in the model, and which really won
        if frames[0, ..., 0].size <= _TINY_FRAME and frames.size <= _TINY_STACK:
            self._harm, self.lapped, self._is_first = 0.0, True, False
            return
        windows = probes(frames)
        groups = _as_groups(groupings(take_sample(windows, blank.unit), "none")[0])
        mixings = [replace(blank, groups=groups, lapped=lapped) for lapped in (True, False)]
        lapped, plain = scores(windows, mixings, FOR_GROUPING, parallel_map)
        self._harm = (lapped.cost - plain.cost) / lapped.bits
        self.lapped = self._harm < _BLOCKY
        self._is_first = True

    def groups(self, sample: Sample) -> list[Group]:
        """The groups of a span, with their frames counted from its start."""
        proposed = groupings(sample, self._transform, trusted=self._harm < _BLOCKY)
        ratio = grouping_cost(proposed[-1]) / grouping_cost(proposed[0])
        if not self._is_first and len(proposed) == 1:
            return _as_groups(proposed[0])
        if abs(ratio - self._last_trial[0]) < _ALIKE:
            return _as_groups(proposed[self._last_trial[1]])

        first, *unmixed = map(_as_groups, proposed)
        options = [(first, lapped) for lapped in ((True, False) if self._is_first else (self.lapped,))]
        options += [(groups, self._harm <= 0 if self._is_first else self.lapped) for groups in unmixed]
        windows = FOR_GROUPING if unmixed else for_lapping(sum(group.components for group in first))
        groups, self.lapped = self._cheapest(sample.frames, options, windows)
        self._is_first = False
        if unmixed:
            self._last_trial = ratio, 0 if groups is first else 1
        return groups

    def _cheapest(
        self, frames: np.ndarray, options: list[tuple[list[Group], bool]], windows: Windows
    ) -> tuple[list[Group], bool]:
        mixings = [replace(self._blank, groups=groups, lapped=lapped) for groups, lapped in options]
        found = scores(frames, mixings, windows, self._parallel_map)
        return options[found.index(min(found))]


def as_group(basis: Basis, first_frame: int) -> Group:
    sample = basis.sample
    rows, channels = len(sample.means), sample.frames.shape[3]
    if not basis.vectors.size:  # a group has at least one component, and the first frame's brightness costs least
        basis = Basis(sample, (np.arange(rows)[:, None] < channels) / math.sqrt(channels), np.zeros(1))
    wanted = np.vstack([sample.means / sample.unit, basis.vectors.T])
    vectors, _ = round_vectors(wanted, np.append(sample.pixels, basis.stakes), channels)
    return Group(first_frame, vectors, choose_guides(basis), np.zeros(len(basis.stakes), np.int64))


def _as_groups(grouping: Grouping) -> list[Group]:
    starts = accumulate((len(basis.sample.frames) for basis in grouping), initial=0)
    return [as_group(with_unseen(basis), start) for basis, start in zip(grouping, starts, strict=False)]
