"""Where to cut the singular values of a noisy matrix."""

import math


def noise_threshold(shape: tuple[int, ...], noise: float) -> float:
    """The singular value above which a component is worth keeping (Gavish and Donoho, 2014).

    The matrix is taken to be one of low rank plus independent noise of standard deviation `noise` in each entry.
    As the matrix grows, no other cut gives a lower squared error. For an n×n matrix it is (4/√3)·√n·noise.
    """
    short, long = sorted(shape)
    beta = short / long
    factor = math.sqrt(2 * (beta + 1) + 8 * beta / (beta + 1 + math.sqrt(beta**2 + 14 * beta + 1)))
    return factor * math.sqrt(long) * noise
