"""Pixels to planes and back. The planes are the principal components of the picture's colours."""

import numpy as np

from imgsvd.codec.patch.knobs import K
from imgsvd.linalg.svd import sign_rule
from imgsvd.picture import peak

_SAMPLES = 100_000


def principal_colours(colour: np.ndarray, for_the_eye: bool) -> np.ndarray:
    """The matrix that turns planes into channels."""
    height, width, channels = colour.shape
    if channels == 1:
        return np.ones((1, 1), np.float32)
    stride = max(1, round((height * width / _SAMPLES) ** 0.5))
    gap = K.get("gap", 2)
    here = colour[:-gap:stride, :-gap:stride].astype(np.float64)
    detail = (here - colour[gap::stride, gap::stride]).reshape(-1, 3)
    metric = np.eye(3)
    if for_the_eye:
        metric = np.array([[K.get("yr", 0.27), 1 - K.get("yr", 0.27) - K.get("yb", 0.08), K.get("yb", 0.08)], [1, -1, 0], [-0.5, -0.5, 1]]) * np.array([[3**0.5], [0.707 * K["wrg"]], [0.816 * K["wby"]]])
    detail = detail @ metric.T
    detail /= (np.linalg.norm(detail, axis=1, keepdims=True) + K.get("csoft", 10)) ** K.get("cpow", 0.5)
    prior = np.array([[1, 1, 1], [0.1, 0, -0.1], [0.01, -0.02, 0.01]]) @ metric.T * 1e-3
    axes = np.linalg.svd(np.vstack([detail, prior]), full_matrices=False)[2]
    colours = np.linalg.inv(axes @ metric)
    colours *= sign_rule(colours.T)
    return colours.astype(np.float16).astype(np.float32)


def to_planes(colour: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """H×W×C pixels as C×H×W planes, with mid-gray at zero."""
    channels = np.subtract(colour.transpose(0, 2, 1), (peak(colour) + 1) // 2, dtype=np.float32, order="C")
    planes = np.empty((colour.shape[2], *colour.shape[:2]), np.float32)
    np.matmul(np.linalg.inv(colours), channels, out=planes.transpose(1, 0, 2))
    return planes


def to_pixels(planes: np.ndarray, colours: np.ndarray, out: np.ndarray) -> None:
    channels = planes.transpose(1, 2, 0) @ colours.T
    channels += (peak(out) + 1) // 2 + 0.5
    out[...] = channels.clip(0, peak(out), out=channels)
