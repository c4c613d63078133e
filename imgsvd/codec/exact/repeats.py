"""Repeats, which suit drawings: a span like the one above, a pixel like an earlier one, a colour seen before.

A pixel's *key* is a hash of its channels, which makes pixels quick to compare.
"""

from typing import NamedTuple

import numpy as np

from imgsvd.codec.entropy.adaptive import bit_length
from imgsvd.codec.entropy.logistic import Regression, code_logistic, new_regression
from imgsvd.codec.entropy.range_coder import Coder
from imgsvd.codec.exact.block import Block, at, copy_pixels, pixels_match
from imgsvd.codec.jit.kernels import inner, widen

SPAN = 16  # pixels

# A pixel's neighbours as (rows down, columns right), nearest first.
_NEIGHBOURS = [(0, -1), (-1, 0), (-1, -1), (-1, 1), (0, -2), (-2, 0)]
_NEIGHBOURS += [(-1, -2), (-1, 2), (-2, -1), (-2, 1), (-2, -2), (-2, 2)]
_ORDERS = (2, 4, 6, 12)  # a memory for each says which pixel last followed that many neighbours
_MULTIPLIER, _HASH_BITS = 0x2F0B4C47, 16
_SLOTS = 1 << _HASH_BITS

# Where the proposals for a pixel come from, in the order that they are tried. Between the first two are the memories.
_FOLLOWING, _LEFT, _ABOVE, _FRAME_BEFORE, _SOURCES = 0, 5, 6, 7, 8  # a first frame has the upper right pixel
_LONG_MEMORIES = 0b110
# A pixel's outcome is 1 more than the first source that was right, or one of these.
_NEW, _RECALLED, _COPIED, _OUTCOMES = 0, 9, 10, 11

# Where each table of weights starts.
_AGREEMENT, _PATTERN, _HISTORY, _STREAKS, _SHORT, _LONG, _STILL, _SPAN_ABOVE, _COLOUR, _COLOUR_MISS, _WEIGHTS = (
    int(start) for start in np.cumsum([0, 2560, 8192, 4840, 2048, _SLOTS, _SLOTS, 256, 4096, 768, 768])
)


class Repeats(NamedTuple):
    regression: Regression
    neighbours: np.ndarray  # the distance to each
    keys: np.ndarray  # by pixel
    outcomes: np.ndarray  # by pixel
    memories: np.ndarray  # by order and slot: a pixel, the hash of its neighbours, and a streak of right proposals
    colours: np.ndarray  # by the hash of a pixel's first channels: 1 more than the level that followed, and a streak
    still: np.ndarray  # by span, from 1: for how many rows it has been like the one above
    following: np.ndarray  # the distance back to a stretch that is being repeated, and for how many pixels it has been
    # The rest are about the current pixel, by source.
    hashes: np.ndarray
    proposals: np.ndarray  # a pixel, or 0 for none
    proposed_keys: np.ndarray  # −1 for none
    streaks: np.ndarray


def new_repeats(block: Block) -> Repeats:
    pixels = block.frames * block.frame_pixels
    return Repeats(
        new_regression(_WEIGHTS, is_quick=True),
        np.array(_NEIGHBOURS, np.int64) @ np.array([block.row_pixels, 1], np.int64),
        np.zeros(pixels, np.uint32),
        np.zeros(pixels, np.uint8),
        np.zeros((len(_ORDERS), _SLOTS, 3), np.uint32),
        np.zeros((_SLOTS, 2), np.int32),
        np.zeros(block.width // SPAN + 3, np.int64),
        np.zeros(2, np.int64),
        *np.zeros((4, _SOURCES), np.int64),
    )


@inner
def mix(hashed: int, value: int) -> int:
    return ((hashed + value + 1) * _MULTIPLIER) & 0xFFFFFFFF


@inner
def _slot(hashed: int) -> int:
    return hashed >> (32 - _HASH_BITS)


@inner
def code_span(coder: Coder, repeats: Repeats, block: Block, span: int, pixel: int, count: int) -> int:
    """Where a span has been like the one above, code whether it is again. If so copy it, and give 1."""
    still, keys, above = repeats.still, repeats.keys, pixel - block.row_pixels
    if still[span] == 0:
        return 0
    hashed = 0
    for index in range(count):
        hashed = mix(hashed, at(keys, above + index))
    context = 16 * still[span] + 4 * min(still[span - 1], 3) + 2 * min(still[span + 1], 1)
    context += 1 if keys[pixel - 1] == keys[above - 1] else 0
    contexts = _STILL + context, _SPAN_ABOVE + (hashed >> 20)
    if not code_logistic(coder, repeats.regression, contexts, pixels_match(block, pixel, above, count)):
        return 0
    copy_pixels(block, above, pixel, count)
    for index in range(count):
        keys[np.uint64(pixel + index)] = at(keys, above + index)
        repeats.outcomes[np.uint64(pixel + index)] = _COPIED
    return 1


@inner
def remember_span(repeats: Repeats, block: Block, span: int, pixel: int, count: int, is_copied: int) -> None:
    is_still = is_copied or pixels_match(block, pixel, pixel - block.row_pixels, count)
    repeats.still[span] = min(repeats.still[span] + 1, 15) if is_still else 0


@inner
def code_repeat(coder: Coder, repeats: Repeats, block: Block, pixel: int) -> tuple[bool, int]:
    """Ask whether a pixel is like each one proposed for it, and copy the one that is.

    Return whether one was, and the first pixel that was proposed, or 0.
    """
    memories = _propose(repeats, block, pixel)
    keys, streaks, above = repeats.keys, repeats.streaks, pixel - block.row_pixels
    left_outcome, upper_outcome = at(repeats.outcomes, pixel - 1), at(repeats.outcomes, above)
    repeated = min(left_outcome, 1) + min(upper_outcome, 1)
    repeated += min(at(repeats.outcomes, above - 1), 1) + min(at(repeats.outcomes, above + 1), 1)

    first = tried = 0
    for source in range(_SOURCES):
        proposal, key = repeats.proposals[source], repeats.proposed_keys[source]
        if proposal == 0 or (tried >> source) & 1:
            continue
        agreeing = 0
        for other in range(_SOURCES):
            agreeing |= (1 if repeats.proposed_keys[other] == key else 0) << other
        tried |= agreeing
        if repeated == 0 and not agreeing & _LONG_MEMORIES:
            continue  # in a photo, the question would cost more than it saves
        pattern = 0
        for neighbour in range(_ORDERS[-1]):
            pattern = 2 * pattern + (1 if at(keys, pixel + repeats.neighbours[neighbour]) == key else 0)
        again = min(first, 1)
        longest = streaks[1] if agreeing & 2 else (streaks[2] if agreeing & 4 else streaks[3])
        contexts = (
            _AGREEMENT + (agreeing * 5 + memories) * 2 + again,
            _PATTERN + pattern * 2 + again,
            _HISTORY + ((left_outcome * _OUTCOMES + upper_outcome) * _SOURCES + source) * 5 + repeated,
            _STREAKS + ((streaks[source] * 8 + longest) * _SOURCES + source) * 4 + ((agreeing >> 1) & 3),
            _SHORT + _slot(mix(repeats.hashes[4] + again, key)),
            _LONG + _slot(mix(repeats.hashes[2] + again, key)),
        )
        first = first or proposal
        if code_logistic(coder, repeats.regression, contexts, pixels_match(block, pixel, proposal, 1)):
            copy_pixels(block, proposal, pixel, 1)
            return True, first
    return False, first


@inner
def _propose(repeats: Repeats, block: Block, pixel: int) -> int:
    """Fill in what each source proposes, and give the number of memories that have a proposal."""
    proposals, distance = repeats.proposals, repeats.following[0]
    proposals[_FOLLOWING] = pixel - distance if distance else 0
    repeats.streaks[_FOLLOWING] = min(bit_length(repeats.following[1]), 7)
    hashed = used = memories = 0
    for memory in range(len(_ORDERS)):
        for neighbour in range(used, _ORDERS[memory]):
            hashed = mix(hashed, at(repeats.keys, pixel + repeats.neighbours[neighbour]))
        used, source = _ORDERS[memory], len(_ORDERS) - memory
        entry = repeats.memories[source - 1, _slot(hashed)]
        is_known = entry[0] != 0 and entry[1] == hashed
        repeats.hashes[source] = hashed
        proposals[source] = entry[0] if is_known else 0
        repeats.streaks[source] = entry[2] if is_known else 0
        memories += 1 if is_known else 0
    proposals[_LEFT], proposals[_ABOVE] = pixel - 1, pixel - block.row_pixels
    proposals[_FRAME_BEFORE] = pixel - block.frame_pixels if pixel > block.frame_pixels else proposals[_ABOVE] + 1
    for source in range(_SOURCES):
        repeats.proposed_keys[source] = at(repeats.keys, proposals[source]) if proposals[source] else -1
    return memories


@inner
def remember_pixel(repeats: Repeats, block: Block, pixel: int, is_recalled: int) -> None:
    """Note which sources were right about the pixel just coded."""
    key = 0
    for channel in range(block.channels):
        key = mix(key, at(block.samples, pixel * block.channels + channel))
    outcome = _RECALLED if is_recalled else _NEW
    for source in range(_SOURCES - 1, -1, -1):
        outcome = source + 1 if repeats.proposed_keys[source] == key else outcome
    repeats.keys[pixel], repeats.outcomes[pixel] = key, outcome

    repeats.following[1] = repeats.following[1] + 1 if outcome == 1 else 0
    if 2 <= outcome <= 4:  # one of the three longest memories has found a new stretch to follow
        repeats.following[0] = pixel - repeats.proposals[outcome - 1]
    for source in range(1, len(_ORDERS) + 1):
        entry = repeats.memories[source - 1, _slot(repeats.hashes[source])]
        is_right = repeats.proposals[source] == 0 or repeats.proposed_keys[source] == key
        entry[0], entry[1] = pixel, repeats.hashes[source]
        entry[2] = min(repeats.streaks[source] + 1, 7) if is_right else 0


@inner
def code_recalled(
    coder: Coder, repeats: Repeats, channel: int, hashed: int, centre: int, expected: int, refused: int, level: int
) -> int:
    """Ask whether a channel is what it last was after the same first channels. Give that level, or −1."""
    recalled, streak = widen(repeats.colours[_slot(hashed), 0]) - 1, widen(repeats.colours[_slot(hashed), 1])
    if recalled < 0:
        return -1
    distance = 16 * (channel - 1) + min(bit_length(abs(recalled - centre)), 15)
    contexts = (
        _COLOUR + 16 * distance + 2 * streak + (1 if recalled == refused else 0),
        _COLOUR_MISS + 16 * distance + min(bit_length(expected), 15),
    )
    return recalled if code_logistic(coder, repeats.regression, contexts, 1 if level == recalled else 0) else -1


@inner
def remember_level(repeats: Repeats, hashed: int, level: int) -> None:
    entry = repeats.colours[_slot(hashed)]
    entry[1] = min(entry[1] + 1, 7) if entry[0] == level + 1 else 0
    entry[0] = level + 1
