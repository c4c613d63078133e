"""What a few small cells from all over the frames say about the whole."""

import numpy as np

_SIDE = 16
_MOST_CELLS = 512
_GOLDEN = (5**0.5 - 1) / 2

_FLAT_SHARE = 0.25  # of the pixels, above which repeats pay
_PIXELS_A_COLOUR = 100  # likewise


def sample_cells(frames: np.ndarray) -> np.ndarray:
    """Square cells spread evenly over N×H×W×C frames, M×h×w×C."""
    count, height, width, _ = frames.shape
    rows, columns = min(_SIDE, height), min(_SIDE, width)
    grid = count, height // rows, width // columns
    total = int(np.prod(grid))
    # One from each run of cells, at a place that moves by the golden ratio so that no column is favoured.
    runs = np.arange(min(_MOST_CELLS, total))
    chosen = ((runs + runs * _GOLDEN % 1) * total / len(runs)).astype(np.int64)
    frame, top, left = (index[:, None, None] for index in np.unravel_index(chosen, grid))
    return frames[frame, top * rows + np.arange(rows)[:, None], left * columns + np.arange(columns)]


def flat_share(cells: np.ndarray) -> float:
    """The share of pixels that equal their left and upper neighbours."""
    is_flat = np.ones(cells[:, 1:, 1:].shape[:3], bool)
    for plane in np.moveaxis(cells, 3, 0):
        is_flat &= (plane[:, 1:, 1:] == plane[:, 1:, :-1]) & (plane[:, 1:, 1:] == plane[:, :-1, 1:])
    return float(is_flat.mean()) if is_flat.size else 0.0


def count_colours(cells: np.ndarray) -> int:
    keys = np.zeros(cells.shape[:3], np.int64)
    for plane in np.moveaxis(cells, 3, 0):
        keys = keys * 65537 + plane.view(f"u{plane.itemsize}")
    return 1 + np.count_nonzero(np.diff(np.sort(keys, axis=None)))


def repeats_pay(cells: np.ndarray) -> bool:
    """Whether the frames are flat in large part, or have their colours from a small palette."""
    if flat_share(cells) > _FLAT_SHARE:
        return True
    return cells.shape[3] >= 3 and count_colours(cells) * _PIXELS_A_COLOUR < cells[..., 0].size


def rough_bits(cells: np.ndarray) -> float:
    """About what a sample of a photo costs in an exact file: the entropy of a plain predictor's misses."""
    changes = np.diff(cells.astype(np.int32), axis=3, prepend=0)
    misses = np.diff(np.diff(changes, axis=1), axis=2)
    if misses.size == 0:
        return 0.0
    shares = [np.unique(plane, return_counts=True)[1] / plane.size for plane in np.moveaxis(misses, 3, 0)]
    return float(np.mean([-share @ np.log2(share) for share in shares]))
