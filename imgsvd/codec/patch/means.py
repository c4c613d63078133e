"""Each patch's mean, predicted so that its edges meet those of the patches above and to the left."""

import numpy as np

from imgsvd.codec.compiled import kernel
from imgsvd.codec.patch.geometry import CELL


@kernel
def resolve_means(
    coefficients: np.ndarray, patches: np.ndarray, steps: np.ndarray, levels: np.ndarray, wanted: np.ndarray, edges: np.ndarray, knobs: np.ndarray
) -> None:
    for plane in range(len(levels)):
        own, step = coefficients[plane], steps[plane]
        for patch in patches:
            y, x, height, width = patch[0], patch[1], patch[2], patch[3]
            rows, columns, cell_y, cell_x = height // CELL, width // CELL, y // CELL, x // CELL
            root = np.sqrt(height * width)
            gy, gx = knobs[0] - knobs[3] / rows, knobs[0] - knobs[3] / columns
            tilt_y, tilt_x = own[y + 1, x] / root, own[y, x + 1] / root
            bow_y, bow_x = knobs[1] * own[y + 2, x] / root, knobs[1] * own[y, x + 2] / root
            total, count = 0.0, 0
            if y:
                count += columns
                for column in range(columns):
                    total += edges[0, cell_x + column] - gy * tilt_y - bow_y
            if x:
                count += rows
                for row in range(rows):
                    total += edges[1, cell_y + row] - gx * tilt_x - bow_x
            predicted = root * total / max(count, 1)
            if len(wanted):
                miss = (wanted[plane, y, x] - predicted) / step
                levels[plane, y, x] = int(miss + (knobs[2] if miss > 0 else -knobs[2]))
            own[y, x] = predicted + levels[plane, y, x] * step
            mean = own[y, x] / root
            for column in range(columns):
                edges[0, cell_x + column] = mean - gy * tilt_y + bow_y + knobs[4] * tilt_x * (1 - (2 * column + 1) / columns)
            for row in range(rows):
                edges[1, cell_y + row] = mean - gx * tilt_x + bow_x + knobs[4] * tilt_y * (1 - (2 * row + 1) / rows)
