"""The denoising experiment: add noise to a gray copy, and cut its singular values at the threshold."""

from dataclasses import dataclass

import numpy as np

from imgsvd.files.images.colour import reduced, to_gray
from imgsvd.lesson.noise_threshold import noise_threshold
from imgsvd.lesson.spectrum import all_factors
from imgsvd.linalg.svd import Factors
from imgsvd.model.metrics import psnr
from imgsvd.model.picture import Picture

_LONG_SIDE = 360  # noise does not compress, and the page holds all its factors
_NOISE_LEVELS = (15, 30, 60)


@dataclass(frozen=True)
class Trial:
    noise: int  # its standard deviation, in levels
    factors: Factors  # of the noisy matrix, which is not clipped, so that the noise is as the threshold assumes
    threshold: float
    rank: int  # how many singular values are above the threshold
    psnr: list[float]  # against the clean picture, of the pixels at each rank from 0 to full (the noisy picture)


@dataclass(frozen=True)
class Denoising:
    clean: np.ndarray
    clean_sigmas: np.ndarray
    trials: list[Trial]


def denoise(picture: Picture) -> Denoising:
    clean = to_gray(reduced(picture, _LONG_SIDE)).pixels
    unit_noise = np.random.default_rng(0).standard_normal(clean.shape)
    return Denoising(clean, all_factors(clean).s, [_trial(clean, unit_noise, noise) for noise in _NOISE_LEVELS])


def _trial(clean: np.ndarray, unit_noise: np.ndarray, noise: int) -> Trial:
    factors = all_factors(clean + noise * unit_noise)
    threshold = noise_threshold(clean.shape, noise)
    total = np.zeros(clean.shape)
    psnrs = [psnr(clean, np.zeros_like(clean))]
    for u, sigma, v in zip(factors.u.T, factors.s, factors.vt, strict=True):
        total += np.outer(sigma * u, v)
        psnrs.append(psnr(clean, np.rint(total).clip(0, 255).astype(np.uint8)))
    return Trial(noise, factors, threshold, int(np.sum(factors.s > threshold)), psnrs)
