"""The orthonormal cosine transform (DCT-II), whose coordinates make smooth vectors sparse."""

import numpy as np


def cosine_basis(size: int) -> np.ndarray:
    """The basis vectors, one a row, from the constant to the fastest."""
    return to_cosine(np.eye(size)).T


def to_cosine(vectors: np.ndarray) -> np.ndarray:
    """Transform each row."""
    size = vectors.shape[-1]
    mirrored = np.concatenate([vectors, vectors[..., ::-1]], axis=-1)
    return (np.fft.rfft(mirrored)[..., :size] * _twiddles(size)).real


def from_cosine(coordinates: np.ndarray) -> np.ndarray:
    size = coordinates.shape[-1]
    return np.fft.irfft(coordinates / _twiddles(size), 2 * size)[..., :size]


def _twiddles(size: int) -> np.ndarray:
    frequency = np.arange(size)
    return np.exp(-0.5j * np.pi * frequency / size) / np.sqrt(np.where(frequency, 2, 4) * size)
