"""The context network's arithmetic, on all its hidden units at once. Integers wrap round, here and in the twins."""

from typing import Any

import numpy as np

from imgsvd.codec.jit.kernels import vector_twin

UNITS = 16
FEATURE_VALUES = 32
MOST_ACTIVE = 2047
WEIGHT_SHIFT = 10
LEARNING_SHIFT = 12


def _activate_twin(hidden: Any, embeddings: Any, features: Any) -> None:
    rows = [(value & (FEATURE_VALUES - 1)) + slot * FEATURE_VALUES for slot, value in enumerate(features)]
    total: Any = sum(embeddings.load(row * UNITS, lanes=UNITS) for row in rows)
    hidden.store(0, value=total.clip(0, MOST_ACTIVE).astype(32))


@vector_twin(_activate_twin)
def activate(hidden: np.ndarray, embeddings: np.ndarray, features: tuple[int, ...]) -> None:
    """Each feature picks a row from its own table. The hidden layer is the rows' sum, clipped."""
    rows = embeddings[np.arange(len(features)), np.array(features) % FEATURE_VALUES]
    hidden[:] = rows.sum(axis=0, dtype=np.int16).clip(0, MOST_ACTIVE)


def _weigh_twin(hidden: Any, weights: Any) -> Any:
    return ((weights.load(0, lanes=UNITS) >> WEIGHT_SHIFT) * hidden.load(0, lanes=UNITS)).sum()


@vector_twin(_weigh_twin, returns_integer=True)
def weigh(hidden: np.ndarray, weights: np.ndarray) -> int:
    return int(((weights >> WEIGHT_SHIFT) * hidden).sum(dtype=np.int32))


def _learn_twin(hidden: Any, weights: Any, error: Any) -> None:
    change = (hidden.load(0, lanes=UNITS) * error.astype(32) + (1 << (LEARNING_SHIFT - 1))) >> LEARNING_SHIFT
    weights.store(0, value=weights.load(0, lanes=UNITS) + change)


@vector_twin(_learn_twin)
def learn(hidden: np.ndarray, weights: np.ndarray, error: int) -> None:
    weights += (hidden * np.int32(error) + (1 << (LEARNING_SHIFT - 1))) >> LEARNING_SHIFT
