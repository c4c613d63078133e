"""How much noise each frame of a stack has, found from the frames themselves.

1. The diagonal Haar detail of a 2×2 block, (a − b − c + d) / 2, has the noise of one sample and little of the signal.
2. What signal it has, such as fine texture, shows in other frames too. A regression on their details takes it out.
3. The noise is the size of what is left, measured so that edges and bright spots do not count.
4. A camera's noise grows with the light, so its variance is fitted as a straight line in the blocks' brightness.

So texture that no other frame shows is taken for noise, and noise that frames share is taken for signal.
Inside this module NaN marks what is unknown, and a matrix of details has a row for each frame.
"""

import math
from typing import NamedTuple

import numpy as np

from imgsvd.errors import Error

_BLOCKS = 4096  # drawn from each frame, which gives the noise to about 2%
_FEWEST_BLOCKS = 8  # for a regression, and for each predictor in it
_AMPLE_BLOCKS = 64  # a further predictor is left out if its holes would leave fewer than this
_PREDICTORS = 32
_GROUP = 64, 256  # how many frames are estimated together, if they are small and if they are large
_OUTLIER = 8  # times the usual detail, both of its frame and of its block
_COMPONENTS = 8  # how many kinds of texture the frames are taken to share, at most
NORMAL_MEDIAN = 0.6745  # the median of |x|, for x from the standard normal distribution
_NORMAL_CLIPPED = 0.9733  # the mean of x² where |x| < 3
_ROUNDING = 1e-12  # of a variance: less than this is the arithmetic's own error
_FITTING_ROUNDS = 5
_CLEARLY_BETTER = 8, 0.01  # the log-likelihood that a further curve must gain: in all, and for each block


class NoiseCurves(NamedTuple):
    """For each frame and colour, N×C. At a value x, the variance is floor² × (1 + growth × max(x − knee, 0))."""

    rms: np.ndarray  # of the noise over the whole frame; 0 where it is unknown
    floor: np.ndarray
    knee: np.ndarray
    growth: np.ndarray


def frame_noise(frames: np.ndarray, holes: np.ndarray | None = None) -> np.ndarray:
    """The root mean square of the noise in each channel of each frame, as N×C floats in the samples' units.

    `frames` is N×H×W×C, of any real type. Samples that are not finite, or where `holes` is true, count for nothing.
    Each channel is estimated alone, since a camera's colours share their noise.

    A frame gets 0 if it is constant, or if holes leave too little of it to compare with another. So does a frame that
    is repeated: it may be a fixed map whose every detail is meant, and nothing tells that from a noisy frame's copy.

    >>> scene, noise = np.random.default_rng(0).normal(size=(2, 8, 128, 128, 1))
    >>> frame_noise(50 * scene[0] + 3 * noise).round().ravel().tolist()
    [3.0, 3.0, 3.0, 3.0, 3.0, 3.0, 3.0, 3.0]
    """
    return noise_curves(frames, holes).rms


def noise_curves(frames: np.ndarray, holes: np.ndarray | None = None) -> NoiseCurves:
    """What `frame_noise` gives, and how the noise depends on the brightness."""
    count, height, width, channels = frames.shape
    if count < 2:
        raise _refusal("a single frame has no other to compare with")
    if (height // 2) * (width // 2) < 2 * _FEWEST_BLOCKS:
        raise _refusal(f"frames of {width}×{height} are too small")
    curves, fingerprints = np.empty((4, count, channels)), np.empty((count, channels), np.int64)
    # Groups of neighbours bound the memory, and keep the work in proportion to the samples.
    groups = math.ceil(count / np.clip(height * width // 64, *_GROUP))
    for group in range(groups):
        for channel in range(channels):
            planes = np.s_[count * group // groups : count * (group + 1) // groups, ..., channel]
            details, levels = _details(frames[planes], None if holes is None else holes[planes])
            fingerprints[planes] = [hash(row.tobytes()) for row in details + 0.0]
            curves[:, *planes] = _group_curves(details, levels, fingerprints[planes].tolist())
    for channel in range(channels):
        _, kinds, copies = np.unique(fingerprints[:, channel], return_inverse=True, return_counts=True)
        curves[0, copies[kinds] > 1, channel] = 0
    if np.isnan(curves[0]).any() and not (curves[0] > 0).any():
        raise _refusal("no two frames vary in enough of the same places")
    return NoiseCurves(*np.where(curves[0] > 0, curves, 0))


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


def _details(planes: np.ndarray, holes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The diagonal details of some blocks, and the blocks' means. The details of a drawing, such as a mask, are 0."""
    rows, columns = _sample_blocks(planes, holes)
    with np.errstate(invalid="ignore", over="ignore"):
        a, b, c, d = (planes[:, row, column].astype(np.float64) for row, column in zip(rows, columns, strict=True))
        details = np.ascontiguousarray((a - b - c + d) / 2)
        levels = np.ascontiguousarray((a + b + c + d) / 4)
        details[np.isinf(details) | np.isinf(levels)] = np.nan
        if holes is not None:
            details[holes[:, rows, columns].any(axis=1)] = np.nan

        # A mask and a frame of a few photons are both mostly flat. But photons come alone, so they show in the
        # diagonal detail as often as in the other two, whereas most of an outline runs across or down.
        flat = details == 0
        outline = (flat & ((a != b) | (a != c))).sum(axis=1)
        twisted = ((a == d) & (b == c) & (a != b)).sum(axis=1)
        varying = (np.abs(details) > 0).sum(axis=1)
    details[(flat.sum(axis=1) > varying) & (outline > varying / 4 + 4 * twisted)] *= 0
    return details, np.where(np.isnan(details), np.nan, levels)


def _group_curves(details: np.ndarray, levels: np.ndarray, fingerprints: list[int]) -> np.ndarray:
    """The fields of `NoiseCurves`, 4×N. Constant frames take no part, and a repeated one takes part once."""
    curves = np.zeros((4, len(details)))
    distinct = np.array(list({fingerprint: index for index, fingerprint in enumerate(fingerprints)}.values()))
    varying = distinct[(np.abs(details[distinct]) > 0).any(axis=1)]
    if len(varying):
        curves[:, varying] = _distinct_curves(details[varying], levels[varying])
    return curves


def _distinct_curves(details: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The same, with a noise of NaN for a frame that no other can be compared with."""
    sizes = np.abs(details)
    # Where samples are coarse, most details may be 0. The least of the others is then half a level.
    steps = np.where(sizes > 0, sizes, np.inf).min(axis=1)
    scales = np.maximum(_quantiles(sizes, 1 / 2) / NORMAL_MEDIAN, steps)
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
    compared = (~np.isnan(residuals)).sum(axis=1).clip(1)

    # Flat blocks at a frame's lowest or highest value are padding, saturated or without a photon: they have no noise.
    ends = np.fmin.reduce(levels, axis=1)[:, None], np.fmax.reduce(levels, axis=1)[:, None]
    is_blank = (details == 0) & ((levels == ends[0]) | (levels == ends[1]))
    is_blank, levels = (np.hstack([each[:, 1::2], each[:, 0::2]]) for each in (is_blank, levels))
    residuals[is_blank] = np.nan
    noisy_share = (~np.isnan(residuals)).sum(axis=1) / compared
    variances, floors, knees, growths = _fitted_variances(residuals, levels, steps / scales, scales)
    variances *= noisy_share

    # A prediction brings in the noise of the frames that make it: of two like frames, each is left with both noises.
    # That is taken out as far as it comes of having few frames or few blocks. Any more counts as the frame's own, as
    # in the minimum noise fraction transform, for which noise is whatever the other frames cannot predict.
    borrowed = squared_weights @ np.nan_to_num(variances) / variances.clip(_ROUNDING)
    fitting = np.count_nonzero(squared_weights, axis=1) / compared
    explained = _COMPONENTS / max(len(details) - 1, 1) + 6 * fitting
    deviations = scales * np.sqrt(np.array([variances, floors]) / (1 + np.minimum(borrowed, explained)))
    return np.vstack([deviations, knees, growths])


def _fitted_variances(residuals: np.ndarray, levels: np.ndarray, steps: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """For each row: its mean variance, the variance at its knee, the knee, and the growth.

    The noise is taken as even unless a curve fits clearly better. Likewise frames share the shape of one curve unless
    their own fit clearly better, since each further shape adds components to the SVD.
    """
    even = _robust_variances(residuals, steps)
    is_used = ~np.isnan(residuals) & (even > 0)[:, None]
    fit = np.array([even, even, 0 * even, 0 * even])
    if not len(rows := np.flatnonzero(is_used.any(axis=1))):
        return fit
    is_used, even, scales = is_used[rows], even[rows, None], scales[rows, None]
    squares, levels = np.where(is_used, residuals[rows], 0) ** 2, np.where(is_used, levels[rows], np.nan)
    knees, counts, least_limits = (
        _quantiles(levels, 0.002)[:, None],
        is_used.sum(axis=1),
        (4.5 * steps[rows, None]) ** 2,
    )

    def likelihoods(variances: np.ndarray) -> np.ndarray:
        return np.asarray(-((np.log(variances) + np.minimum(squares / variances, 9)) * is_used).sum(axis=1) / 2)

    def line(knees: np.ndarray, *, is_shared: bool) -> tuple[np.ndarray, np.ndarray]:
        """The fit by reweighted least squares, and each row's log-likelihood."""
        above = np.fmin(np.fmax(levels - knees, 0) / scales, 1 / _ROUNDING).astype(np.float32)
        floors, growths, own_squares = even, 0 * even, squares.astype(np.float32)
        for _ in range(_FITTING_ROUNDS):
            weights = 1 / (1 + (growths * scales).astype(np.float32) * above)
            is_inlier = is_used & ((own_squares * weights <= 9 * floors) | (own_squares <= least_limits))
            weights *= is_inlier
            inliers, ratios, terms = _sums(is_inlier).clip(1), own_squares * weights, above * weights
            floors, centres = (_sums(ratios) / inliers).clip(_ROUNDING), _sums(terms) / inliers
            terms -= centres.astype(np.float32) * is_inlier
            moments = np.array([_sums(terms * ratios) / floors * scales, _sums(terms * terms) * scales**2])
            along, across = moments.sum(axis=1, keepdims=True) if is_shared else moments
            slopes, centres = along / across.clip(1e-300), centres * scales
            # At most what puts the knee at a quarter of a photon, below which the square root would turn too steep.
            new = (growths + slopes / (1 - slopes * centres).clip(0.1)).clip(0, 2 / scales / np.sqrt(floors))
            new = np.full_like(new, np.median(new)) if is_shared else new
            floors, growths = floors / (1 + (new - growths) * centres).clip(0.1) / _NORMAL_CLIPPED, new
        variances = floors * (1 + growths * scales * above)
        means = _sums(variances * is_used) / counts[:, None]
        return np.hstack([means, floors, knees, growths]).T, likelihoods(variances)

    best = likelihoods(even)
    shared, shared_likelihoods = line(np.full_like(knees, knees.min()), is_shared=True)
    if (shared_likelihoods - best).sum() > _CLEARLY_BETTER[0] + _CLEARLY_BETTER[1] * counts.sum():
        fit[:, rows], best = shared, shared_likelihoods
    own, own_likelihoods = line(knees, is_shared=False)
    is_better = own_likelihoods - best > _CLEARLY_BETTER[0] + _CLEARLY_BETTER[1] * counts
    fit[:, rows[is_better]] = own[:, is_better]
    return fit


def _sums(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows.sum(axis=1, keepdims=True), np.float64)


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
    limits = np.maximum(3 * _quantiles(sizes, 1 / 2) / NORMAL_MEDIAN, 4.5 * steps)
    kept = sizes <= limits[:, None]
    counts = kept.sum(axis=1)
    variances = np.square(np.where(kept, sizes, 0)).sum(axis=1) / counts.clip(1) / _NORMAL_CLIPPED
    return np.where(counts < _FEWEST_BLOCKS, np.nan, np.where(variances < _ROUNDING, 0, variances))


def _quantiles(rows: np.ndarray, share: float) -> np.ndarray:
    """What `np.nanquantile` gives for each row, several times sooner, and with no warning for one that is all NaN."""
    last = (~np.isnan(rows)).sum(axis=1) - 1
    return np.sort(rows, axis=1)[np.arange(len(rows)), (share * last).astype(int)]
