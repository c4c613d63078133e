"""What a few small cells from all over the frames say about the whole."""

import math

import numpy as np

_GOLDEN = (5**0.5 - 1) / 2

_FLAT_SHARE = 0.25  # of the pixels, above which repeats may pay
_PALETTE = 256
_FEW_GRAYS = 32
_CHANGE_SHARE = 0.9


def sample_cells(frames: np.ndarray, side: int = 16, most: int = 512, depth: int = 1) -> np.ndarray:
    """Square cells spread evenly over N×H×W×C frames, M×h×w×C. Each place gives a cell from `depth` frames in a row."""
    count, height, width, _ = frames.shape
    rows, columns = min(side, height), min(side, width)
    grid = count // depth, height // rows, width // columns
    total = math.prod(grid)
    # One from each run of cells, at a place that moves by the golden ratio so that no column is favoured.
    starts = np.linspace(0, total, min(most, total) + 1).astype(np.int64)
    chosen = starts[:-1] + (np.arange(1, len(starts)) * _GOLDEN % 1 * np.diff(starts)).astype(np.int64)
    corners = (np.column_stack(np.unravel_index(chosen, grid)) * (depth, rows, columns)).tolist()
    return np.concatenate([frames[n : n + depth, y : y + rows, x : x + columns] for n, y, x in corners])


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
    return 1 + int(np.count_nonzero(np.diff(np.sort(keys, axis=None))))


def repeats_pay(cells: np.ndarray) -> bool:
    """Whether repeats may pay, because the frames are flat in large part or have few colours."""
    return flat_share(cells) > _FLAT_SHARE or count_colours(cells) <= (_PALETTE if cells.shape[3] >= 3 else _FEW_GRAYS)


def frames_repeat(frames: np.ndarray) -> bool:
    """Whether a frame's change from the one before costs clearly less than the frame, as under a fixed camera."""
    cells = sample_cells(frames, most=128, depth=2).astype(np.int32)
    return rough_bits(cells[1::2] - cells[::2]) < _CHANGE_SHARE * rough_bits(cells[1::2])


def rough_bits(cells: np.ndarray) -> float:
    """About what a sample of a photo costs in an exact file: the entropy of a plain predictor's misses."""
    changes = np.diff(cells.astype(np.int32), axis=3, prepend=0)
    misses = np.diff(np.diff(changes, axis=1), axis=2)
    if misses.size == 0:
        return 0.0
    shares = [np.unique(plane, return_counts=True)[1] / plane.size for plane in np.moveaxis(misses, 3, 0)]
    return float(np.mean([-share @ np.log2(share) for share in shares]))
