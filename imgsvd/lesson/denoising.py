"""Part 5: add noise to a gray copy, and cut its singular values at the Gavish–Donoho threshold."""

import math
from dataclasses import dataclass

import numpy as np

from imgsvd.files.images.colour import reduced, to_gray
from imgsvd.lesson.ranks import all_factors
from imgsvd.linalg.svd import Factors
from imgsvd.model.metrics import psnr
from imgsvd.model.picture import Picture

_LONG_SIDE = 360  # small, since the page holds all the factors, and noisy ones do not compress
_NOISE_LEVELS = (15, 30, 60)


@dataclass(frozen=True)
class NoisyCopy:
    noise: int  # its standard deviation, in levels
    factors: Factors  # of the noisy matrix, which is not clipped, so that the noise is as the threshold assumes
    threshold: float
    rank: int  # how many singular values are above the threshold
    psnr: list[float]  # against the clean picture, of the pixels at each rank from 0 to full (the noisy picture)


@dataclass(frozen=True)
class Denoising:
    clean: np.ndarray
    clean_sigmas: np.ndarray
    copies: list[NoisyCopy]


def denoise(picture: Picture) -> Denoising:
    clean = to_gray(reduced(picture, _LONG_SIDE)).pixels
    unit_noise = np.random.default_rng(0).standard_normal(clean.shape)
    return Denoising(clean, all_factors(clean).s, [_noisy_copy(clean, unit_noise, noise) for noise in _NOISE_LEVELS])


def _noisy_copy(clean: np.ndarray, unit_noise: np.ndarray, noise: int) -> NoisyCopy:
    factors = all_factors(clean + noise * unit_noise)
    threshold = noise_threshold(clean.shape, noise)
    total = np.zeros(clean.shape)
    psnrs = [psnr(clean, np.zeros_like(clean))]
    for u, sigma, v in zip(factors.u.T, factors.s, factors.vt, strict=True):
        total += np.outer(sigma * u, v)
        psnrs.append(psnr(clean, np.rint(total).clip(0, 255).astype(np.uint8)))
    return NoisyCopy(noise, factors, threshold, int(np.sum(factors.s > threshold)), psnrs)


def noise_threshold(shape: tuple[int, ...], noise: float) -> float:
    """The singular value above which a component is worth keeping (Gavish and Donoho, 2014).

    The matrix is taken to be one of low rank plus independent noise of standard deviation `noise` in each entry.
    As the matrix grows, no other cut gives a lower squared error. For an n×n matrix it is (4/√3)·√n·noise.
    """
    short, long = sorted(shape)
    beta = short / long
    factor = math.sqrt(2 * (beta + 1) + 8 * beta / (beta + 1 + math.sqrt(beta**2 + 14 * beta + 1)))
    return factor * math.sqrt(long) * noise
