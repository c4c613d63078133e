"""Values for a stack's holes that take very few bytes, and that change its SVD as little as possible.

A hole in every frame gets the smooth values from around it. A hole in only some, such as a cloud, gets what the other
frames predict for it, by iterated low-rank approximation (soft imputation). Frames are N×H×W×C here.
"""

import math
from itertools import product

import numpy as np

from imgsvd.model.transparent import spread

_TILE, _MOST_FRAMES = 256, 128  # so much is filled at one time, which bounds the memory
_SUBSET_PIXELS = 4096
_THRESHOLDS = 0.5 ** np.arange(2, 26, 2)  # shares of the first eigenvalue: weaker components join in step by step


def fill_holes(frames: np.ndarray, holes: np.ndarray, lowest: float, highest: float) -> np.ndarray:
    """A copy with the holes filled, by values from `lowest` to `highest`."""
    filled = frames.copy()
    count, height, width, channels = frames.shape
    middle, unit = lowest / 2 + highest / 2, highest / 2 - lowest / 2 or 1
    run = math.ceil(count / math.ceil(count * channels / _MOST_FRAMES))
    for first, top, left in product(range(0, count, run), range(0, height, _TILE), range(0, width, _TILE)):
        place = slice(first, first + run), slice(top, top + _TILE), slice(left, left + _TILE)
        if not holes[place].any():
            continue
        known, missing = (np.moveaxis(each[place], 3, 1) for each in (filled, holes))  # each channel is a plane
        with np.errstate(invalid="ignore"):  # a signalling NaN
            planes = (np.where(missing, middle, known.astype(np.float64)) - middle) / unit
        shape = -1, *planes.shape[2:]
        values = _filled_planes(planes.reshape(shape), missing.reshape(shape)).reshape(planes.shape)[missing]
        values = values * unit + middle
        known[missing] = (values if frames.dtype.kind == "f" else np.rint(values)).clip(lowest, highest)
    return filled


def _filled_planes(planes: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """For K×H×W planes that are 0 where they are missing. One that is missing altogether stays so."""
    present = np.flatnonzero(~missing.all(axis=(1, 2)))
    if not len(missing := missing[present]):
        return planes
    counts = (~missing).sum(axis=(1, 2), keepdims=True)
    means = planes[present].sum(axis=(1, 2), keepdims=True) / counts
    centred = np.where(missing, 0, planes[present] - means)
    scales = np.sqrt(np.square(centred).sum(axis=(1, 2), keepdims=True) / counts).clip(1e-100)
    standard = _smoothed((centred / scales).astype(np.float32), missing)
    everywhere = missing.min(axis=0)
    if (missing & ~everywhere).any():
        standard = _predicted(standard, missing, everywhere)
        standard = _smoothed(standard, np.broadcast_to(everywhere, missing.shape))
    planes[present] = standard * scales + means
    return planes


def _smoothed(planes: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Continue each plane's known samples smoothly into its missing ones."""
    if len(holed := np.flatnonzero(missing.any(axis=(1, 2)))):
        counts = np.moveaxis(~missing[holed], 0, 2).astype(np.float32)
        planes[holed] = np.moveaxis(spread(np.moveaxis(planes[holed], 0, 2) * counts, counts), 2, 0)
    return planes


def _predicted(planes: np.ndarray, missing: np.ndarray, everywhere: np.ndarray) -> np.ndarray:
    """Each hole gets what the other planes predict, plus the smooth part of what they get wrong around it."""
    matrix, unknown = planes.reshape(len(planes), -1), (missing & ~everywhere).reshape(len(planes), -1)
    usable, columns = np.flatnonzero(~everywhere), np.flatnonzero(unknown.any(axis=0))
    chosen = usable[:: math.ceil(len(usable) / _SUBSET_PIXELS)]
    part, unknown, subset, subset_unknown = (
        matrix[:, columns],
        unknown[:, columns],
        matrix[:, chosen],
        unknown[:, chosen],
    )
    for threshold in _THRESHOLDS:
        centre = subset.mean(axis=1, keepdims=True)
        energies, vectors = np.linalg.eigh((subset - centre).astype(np.float64) @ (subset - centre).T)
        softened = energies.clip(0) + threshold * energies[-1] + 1e-30
        shrinking = ((vectors * energies.clip(0) / softened) @ vectors.T).astype(np.float32)
        for values, wanted in [(part, unknown), (subset, subset_unknown)] * 2:
            np.copyto(values, shrinking @ (values - centre) + centre, where=wanted)
    matrix[:, columns] = part

    # With P as the inverse of the covariance, Px ÷ Pᵢᵢ is what a regression on the other planes leaves of each.
    inverse = (vectors / softened) @ vectors.T
    residuals = (inverse / inverse.diagonal()[:, None]).astype(np.float32) @ (matrix - centre)
    return matrix.reshape(planes.shape) + missing * _smoothed(residuals.reshape(planes.shape), missing)
