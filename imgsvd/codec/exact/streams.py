"""One block's samples to its stream and back, and the order in which they are coded. One kernel writes and reads."""

from itertools import product

import numpy as np

from imgsvd.codec.entropy.range_coder import Coder, has_run_out, read_stream, write_stream
from imgsvd.codec.exact.block import MARGIN, Block, at, copy_pixels, interior, new_block
from imgsvd.codec.exact.misses import LARGEST_MISS, MissModel, code_sample, nearby_miss, new_miss_model
from imgsvd.codec.exact.planar import code_planes
from imgsvd.codec.exact.prediction import Predictor, choose_fit, learn, new_predictor, predict
from imgsvd.codec.exact.repeats import (
    SPAN,
    Repeats,
    code_recalled,
    code_repeat,
    code_span,
    mix,
    new_repeats,
    remember_level,
    remember_pixel,
    remember_span,
)
from imgsvd.codec.exact.settings import Method, Settings
from imgsvd.codec.jit.kernels import inner, kernel

_BAND_PIXELS = 2**16


def write_block(samples: np.ndarray, settings: Settings) -> bytes:
    def traverse(coder: Coder) -> None:
        block = _empty_block(samples.shape, settings)
        for band, (channel, levels) in product(_bands(samples.shape), enumerate(settings.levels)):
            _levels(block)[:, band, :, channel] = levels.to_levels(samples[:, band, :, channel])
        _traverse(coder, block, settings.method)

    return write_stream(traverse, 2 * samples.nbytes + 64)


def read_block(
    stream: memoryview, shape: tuple[int, ...], dtype: np.dtype, settings: Settings, whole: bool
) -> np.ndarray:
    """The N×H×W×C samples of a stream: all that it holds, or with `whole` false its first frames."""
    block = _empty_block(shape, settings)
    read_stream(lambda coder: _traverse(coder, block, settings.method), stream, whole)
    samples = np.empty(shape, dtype)
    for band, (channel, levels) in product(_bands(shape), enumerate(settings.levels)):
        samples[:, band, :, channel] = levels.to_samples(_levels(block)[:, band, :, channel])
    return samples


def _traverse(coder: Coder, block: Block, method: Method) -> None:
    """Write a block's samples or read them. Either way, the block ends up with the decoded levels."""
    if method is Method.PLANES:
        code_planes(coder, block)
    else:
        has_repeats = method is Method.REPEATS
        models = new_predictor(block), new_miss_model(block, has_repeats), new_repeats(block)
        _code_block(coder, block, *models, has_repeats)


def _bands(shape: tuple[int, ...]) -> list[slice]:
    """Runs of rows short enough that converting one stays in the processor's cache."""
    frames, height, width, _ = shape
    rows = max(_BAND_PIXELS // (frames * width), 1)
    return [slice(top, top + rows) for top in range(0, height, rows)]


def _empty_block(shape: tuple[int, ...], settings: Settings) -> Block:
    frames, height, width, channels = shape
    if settings.method is Method.PLANES:
        shape = frames * channels, height, width, 1
    return new_block(shape, [one.top for one in settings.levels], [one.tolerance for one in settings.levels])


def _levels(block: Block) -> np.ndarray:
    """A view of a block's levels, N×H×W×C, whichever way it holds them."""
    if block.channels == len(block.tops):
        return interior(block)
    return np.moveaxis(interior(block).reshape(-1, len(block.tops), block.height, block.width), 1, 3)


@kernel
def _code_block(
    coder: Coder, block: Block, predictor: Predictor, model: MissModel, repeats: Repeats, has_repeats: bool
) -> None:
    for frame in range(block.frames):
        for y in range(block.height):
            if has_run_out(coder):
                return
            start = frame * block.frame_pixels + (y + MARGIN) * block.row_pixels + MARGIN
            for pixel in range(start - 2, start):
                copy_pixels(block, start - block.row_pixels, pixel, 1)
            for left in range(0, block.width, SPAN):
                span, count = left // SPAN + 1, min(SPAN, block.width - left)
                has_spans = has_repeats and y > 0
                is_copied = code_span(coder, repeats, block, span, start + left, count) if has_spans else 0
                for x in range(left, left if is_copied else left + count):
                    _code_pixel(coder, block, predictor, model, repeats, has_repeats, frame, y, x, start + x)
                    if y == 0:
                        _fill_upper_margin(block, start + x)
                if has_spans:
                    remember_span(repeats, block, span, start + left, count, is_copied)
            copy_pixels(block, start + block.width - 1, start + block.width, 2)
            if y == block.height - 1:
                copy_pixels(block, start, start + block.row_pixels, block.width)


@inner
def _fill_upper_margin(block: Block, pixel: int) -> None:
    """Give the next pixels of a first row something above them to be predicted from."""
    for rows in range(1, 3):
        for columns in range(1, MARGIN + 1):
            copy_pixels(block, pixel, pixel - rows * block.row_pixels + columns, 1)


@inner
def _code_pixel(
    coder: Coder,
    block: Block,
    predictor: Predictor,
    model: MissModel,
    repeats: Repeats,
    has_repeats: bool,
    frame: int,
    y: int,
    x: int,
    pixel: int,
) -> None:
    is_repeat, refused_pixel = code_repeat(coder, repeats, block, pixel) if has_repeats else (False, 0)
    samples, channels = block.samples, block.channels
    hashed = is_recalled = 0
    for channel in range(0 if is_repeat else channels):
        if block.tops[channel] == 0:
            continue
        place, plane = pixel * channels + channel, frame * channels + channel
        step = 2 * at(block.tolerances, channel) + 1
        fit, count = choose_fit(predictor, block, plane, channel, x)
        prediction = predict(predictor, block, fit, count, channel, place)
        activity = 0
        for term in range(1, 6):
            activity += 4 * abs(at(predictor.terms, term))
        activity = min(_in_steps(activity, step), LARGEST_MISS)
        nearby = nearby_miss(block, place)
        # A repeat has no miss, so among repeats the misses nearby say too little.
        expected = nearby + (activity >> 3) if has_repeats else nearby
        refused = at(samples, refused_pixel * channels + channel) if refused_pixel else -1

        level = -1
        if has_repeats and channel:
            centre = (prediction + 8) >> 4
            level = code_recalled(coder, repeats, channel, hashed, centre, expected, refused, at(samples, place))
            level = min(level, at(block.tops, channel))
            is_recalled |= 1 if level >= 0 else 0
        if level < 0:
            level = code_sample(coder, model, block, plane, channel, place, prediction, expected, activity, refused)
        if has_repeats and channel:
            remember_level(repeats, hashed, level)
        hashed = mix(hashed, level)
        refused_pixel = refused_pixel if level == refused else 0

        miss = min(_in_steps(abs(16 * level - prediction), step), LARGEST_MISS)
        samples[place], block.misses[place] = level, miss
        noise = (nearby + (miss >> 2) + 4) * step
        learn(predictor, fit, count, level - at(samples, place - channels), noise, (x + y) % 2 == 0)
    if has_repeats:
        remember_pixel(repeats, block, pixel, is_recalled)


@inner
def _in_steps(levels: int, step: int) -> int:
    return levels // step if step > 1 else levels  # an exact file is spared the division
