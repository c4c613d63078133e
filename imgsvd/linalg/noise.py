"""How much noise each frame of a stack has, found from the frames themselves.

1. The diagonal Haar detail of a 2×2 block, (a − b − c + d) / 2, has the noise of one sample and little of the signal.
2. What signal it has, such as fine texture, shows in other frames too. A regression on their details takes it out.
3. The noise is the size of what is left, measured so that edges and bright spots do not count.

So texture that no other frame shows is taken for noise, and noise that frames share is taken for signal.
Inside this module NaN marks what is unknown, and a matrix of details has a row for each frame.
"""

import math

import numpy as np

from imgsvd.errors import Error

_BLOCKS = 4096  # sampled in each frame, which gives the noise to about 2%
_FEWEST_BLOCKS = 8  # for a regression, and for each predictor in it
_AMPLE_BLOCKS = 64  # a further predictor is left out if its holes would leave fewer than this
_PREDICTORS = 32
_GROUP = 64, 256  # how many frames are estimated together, if they are small and if they are large
_OUTLIER = 8  # times the usual detail, both of its frame and of its block
_COMPONENTS = 8  # how many kinds of texture the frames are taken to share, at most
_NORMAL_MEDIAN = 0.6745  # the median of |x|, for x from the standard normal distribution
_NORMAL_CLIPPED = 0.9733  # the mean of x² where |x| < 3
_ROUNDING = 1e-12  # of a variance: less than this is the arithmetic's own error


def frame_noise(frames: np.ndarray, holes: np.ndarray | None = None) -> np.ndarray:
    """The standard deviation of the noise in each channel of each frame, as N×C floats in the samples' units.

    `frames` is N×H×W×C, of any real type. Samples that are not finite, or where `holes` is true, count for nothing.
    Each channel is estimated alone, since a camera's colours share their noise.

    A frame gets 0 if it is constant, or if holes leave too little of it to compare with another. So does a frame that
    is repeated: it may be a fixed map whose every detail is meant, and nothing tells that from a noisy frame's copy.

    >>> scene, noise = np.random.default_rng(0).normal(size=(2, 8, 128, 128, 1))
    >>> frame_noise(50 * scene[0] + 3 * noise).round().ravel().tolist()
    [3.0, 3.0, 3.0, 3.0, 3.0, 3.0, 3.0, 3.0]
    """
    count, height, width, channels = frames.shape
    if count < 2:
        raise _refusal("a single frame has no other to compare with")
    if (height // 2) * (width // 2) < 2 * _FEWEST_BLOCKS:
        raise _refusal(f"frames of {width}×{height} are too small")
    noise, fingerprints = np.empty((count, channels)), np.empty((count, channels), np.int64)
    # Groups of neighbours bound the memory, and keep the work in proportion to the samples.
    groups = math.ceil(count / np.clip(height * width // 64, *_GROUP))
    for group in range(groups):
        for channel in range(channels):
            planes = np.s_[count * group // groups : count * (group + 1) // groups, ..., channel]
            details = _details(frames[planes], None if holes is None else holes[planes])
            fingerprints[planes] = [hash(row.tobytes()) for row in details + 0.0]
            noise[planes] = _group_noise(details, fingerprints[planes].tolist())
    for channel in range(channels):
        _, kinds, copies = np.unique(fingerprints[:, channel], return_inverse=True, return_counts=True)
        noise[copies[kinds] > 1, channel] = 0
    if np.isnan(noise).any() and not (noise > 0).any():
        raise _refusal("no two frames vary in enough of the same places")
    return np.nan_to_num(noise)


def _refusal(reason: str) -> Error:
    return Error(f"the noise cannot be told from the signal, as {reason}; give the error you allow with --rmse (rmse=)")


def _sample_blocks(planes: np.ndarray, holes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns, 4×M, of the corners of blocks that are spread over the frame."""
    across, down = planes.shape[2] // 2, planes.shape[1] // 2

    def corners(wanted: int) -> tuple[np.ndarray, np.ndarray]:
        chosen = np.random.default_rng(0).choice(across * down, min(wanted, across * down), replace=False)
        row, column = np.divmod(np.sort(chosen), across)
        return 2 * row + [[0], [0], [1], [1]], 2 * column + [[0], [1], [0], [1]]

    rows, columns = corners(_BLOCKS)
    if holes is None:
        return rows, columns
    whole = 1 - holes[:, rows, columns].any(axis=1).mean()
    return corners(int(_BLOCKS / max(whole, 1 / 8)))


def _details(planes: np.ndarray, holes: np.ndarray | None) -> np.ndarray:
    """The diagonal details of a sample of blocks. Those of a drawing, such as a mask, are given as 0."""
    rows, columns = _sample_blocks(planes, holes)
    with np.errstate(invalid="ignore", over="ignore"):
        a, b, c, d = (planes[:, row, column].astype(np.float64) for row, column in zip(rows, columns, strict=True))
        details = np.ascontiguousarray((a - b - c + d) / 2)
        details[np.isinf(details)] = np.nan
        if holes is not None:
            details[holes[:, rows, columns].any(axis=1)] = np.nan

        # A mask and a frame of a few photons are both mostly flat. But photons come alone, so they show in the
        # diagonal detail as often as in the other two, whereas most of an outline runs across or down.
        flat = details == 0
        outline = (flat & ((a != b) | (a != c))).sum(axis=1)
        twisted = ((a == d) & (b == c) & (a != b)).sum(axis=1)
        varying = (np.abs(details) > 0).sum(axis=1)
    details[(flat.sum(axis=1) > varying) & (outline > varying / 4 + 4 * twisted)] *= 0
    return details


def _group_noise(details: np.ndarray, fingerprints: list[int]) -> np.ndarray:
    """The noise of each frame. Constant frames take no part, and a repeated one takes part once."""
    noise = np.zeros(len(details))
    distinct = np.array(list({fingerprint: index for index, fingerprint in enumerate(fingerprints)}.values()))
    varying = distinct[(np.abs(details[distinct]) > 0).any(axis=1)]
    if len(varying):
        noise[varying] = _distinct_noise(details[varying])
    return noise


def _distinct_noise(details: np.ndarray) -> np.ndarray:
    """The noise of each frame, or NaN for one that no other can be compared with."""
    sizes = np.abs(details)
    # Where samples are coarse, most details may be 0. The least of the others is then half a level.
    steps = np.where(sizes > 0, sizes, np.inf).min(axis=1)
    scales = np.maximum(_quantiles(sizes, 1 / 2) / _NORMAL_MEDIAN, steps)
    with np.errstate(over="ignore"):
        details = details / scales[:, None]
    # An edge shows in many frames, and the regression should learn it. A cosmic ray shows in one, and would bend it.
    # So a block's usual detail is the largest but for a twentieth of the frames, or but for three.
    usual = _quantiles(np.abs(details).T, np.clip(1 - 3 / len(details), 0.5, 0.95)).clip(1, 1 / _ROUNDING)
    details[np.abs(details) > _OUTLIER * usual] = np.nan

    # Each half of the blocks is predicted with weights from the other half. So no weight has been fitted to the
    # noise that it is measured on, however many there are and however they were chosen.
    halves = details[:, 0::2], details[:, 1::2]
    parts, squared_weights = [], np.zeros((len(details), len(details)))
    for training, test in (halves, halves[::-1]):
        weights = _regression_weights(training)
        unknown = np.isnan(test)
        known = np.where(unknown, 0, test)
        spoilt = (weights != 0).astype(np.float32) @ unknown.astype(np.float32) > 0
        parts.append(np.where(spoilt | ~weights.any(axis=1, keepdims=True), np.nan, test - weights @ known))
        squared_weights += weights**2 / 2
    residuals = np.hstack(parts)
    variances = _robust_variances(residuals, steps / scales)

    # A prediction brings in the noise of the frames that make it: of two like frames, each is left with both noises.
    # That is taken out as far as it comes of having few frames or few blocks. Any more counts as the frame's own, as
    # in the minimum noise fraction transform, for which noise is whatever the other frames cannot predict.
    borrowed = squared_weights @ np.nan_to_num(variances) / variances.clip(_ROUNDING)
    fitting = np.count_nonzero(squared_weights, axis=1) / (~np.isnan(residuals)).sum(axis=1).clip(1)
    explained = _COMPONENTS / max(len(details) - 1, 1) + 6 * fitting
    return scales * np.sqrt(variances / (1 + np.minimum(borrowed, explained)))


def _regression_weights(details: np.ndarray) -> np.ndarray:
    """W, such that W @ details predicts each frame from a few of the others, by least squares."""
    count, blocks = details.shape
    valid = ~np.isnan(details)
    complete = valid.all(axis=0)
    whole, holed = details[:, complete], np.nan_to_num(details[:, ~complete])
    products = whole @ whole.T
    # The root keeps the work of choosing them, which grows as their square, in proportion to the blocks.
    wanted = min(_PREDICTORS, count - 1, blocks // _FEWEST_BLOCKS, math.isqrt(blocks // 3))
    predictors = _best_predictors(products + holed @ holed.T, wanted)
    used, shared = _usable_predictors(valid, predictors)

    # The normal equations. The blocks without holes are summed once for all frames, and the others for each.
    members = np.column_stack([np.arange(count), predictors])
    sums = products[members[:, :, None], members[:, None, :]]
    for frame in np.flatnonzero(shared[:, ~complete].any(axis=1)):
        present = np.append(True, used[frame])
        rest = details[members[frame, present]].compress(shared[frame] & ~complete, axis=1)
        sums[frame][np.ix_(present, present)] += rest @ rest.T
    gram = sums[:, 1:, 1:] * used[:, :, None] * used[:, None, :] + _ROUNDING * blocks * np.eye(wanted)
    weights = np.zeros((count, count))
    np.put_along_axis(weights, predictors, np.linalg.solve(gram, sums[:, 1:, :1] * used[:, :, None])[..., 0], axis=1)
    return weights


def _usable_predictors(valid: np.ndarray, predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of each frame's predictors to use, and the blocks that it shares with all of those.

    A regression can use only such blocks, so a predictor is passed over if its holes would leave too few.
    """
    used = np.ones(predictors.shape, bool)
    if valid.all():
        return used, valid
    blocks = valid.shape[1]
    ample = np.minimum(valid.sum(axis=1) / 4, _AMPLE_BLOCKS)
    shared, valid = np.packbits(valid, axis=1), np.packbits(valid, axis=1)
    for place, predictor in enumerate(predictors.T):
        narrowed, taken = shared & valid[predictor], used[:, :place].sum(axis=1)
        fits = np.bitwise_count(narrowed).sum(axis=1) >= np.maximum(_FEWEST_BLOCKS * (taken + 1), ample * (taken > 0))
        used[:, place], shared[fits] = fits, narrowed[fits]
    return used, np.unpackbits(shared, axis=1, count=blocks).astype(bool)


def _best_predictors(products: np.ndarray, wanted: int) -> np.ndarray:
    """For each frame, so many others. This is forward selection: each explains most of what those before it left.

    It is Gram–Schmidt on the frames' inner `products` alone, for all the frames at once.
    """
    frames = np.arange(len(products))
    # Row i: what is left of each frame, once frame i's predictors are taken out. Its energy, and its product with i.
    energies, overlaps = np.tile(products.diagonal(), (len(frames), 1)), products.copy()
    directions = np.zeros((len(frames), wanted, len(frames)))
    predictors = np.empty((len(frames), wanted), int)
    floor = _ROUNDING * (products.max() + 1)
    for place in range(wanted):
        gains = overlaps**2 / energies.clip(floor)
        gains[frames, frames] = gains[frames[:, None], predictors[:, :place]] = -1
        best = predictors[:, place] = gains.argmax(axis=1)
        earlier = (directions[frames, None, :place, best] @ directions[:, :place])[:, 0]
        length = np.sqrt(energies[frames, best, None].clip(floor))
        direction = directions[:, place] = (products[best] - earlier) / length
        energies -= direction**2
        overlaps -= direction * direction[frames, frames, None]
    return predictors


def _robust_variances(residuals: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each row's mean square, without what lies beyond three standard deviations as the median gives them.

    The median alone would jump from level to level in coarse samples, and be 0 where photons are few.
    """
    sizes = np.abs(residuals)
    limits = np.maximum(3 * _quantiles(sizes, 1 / 2) / _NORMAL_MEDIAN, 4.5 * steps)
    kept = sizes <= limits[:, None]
    counts = kept.sum(axis=1)
    variances = np.square(np.where(kept, sizes, 0)).sum(axis=1) / counts.clip(1) / _NORMAL_CLIPPED
    return np.where(counts < _FEWEST_BLOCKS, np.nan, np.where(variances < _ROUNDING, 0, variances))


def _quantiles(rows: np.ndarray, share: float) -> np.ndarray:
    """What `np.nanquantile` gives for each row, several times sooner, and with no warning for one that is all NaN."""
    last = (~np.isnan(rows)).sum(axis=1) - 1
    return np.sort(rows, axis=1)[np.arange(len(rows)), (share * last).astype(int)]
