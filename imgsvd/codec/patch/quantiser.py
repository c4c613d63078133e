"""Coefficients to levels and back."""

import numpy as np

from imgsvd.codec.compiled import kernel
from imgsvd.codec.patch.geometry import BLEND, BLOCK, CELL, COARSENESS, MOST_BLEND, MOST_COARSENESS, SCAN_START, SIDE_NUMBER
from imgsvd.codec.patch.trellis import Workspace, quantise_patch

COARSENESS_FACTOR = (2 ** (np.arange(MOST_COARSENESS + 1) / 4)).astype(np.float32)
BLEND_UNIT = np.float32(1 / 16)


@kernel
def quantise(
    coefficients: np.ndarray, patches: np.ndarray, steps: np.ndarray, choices: np.ndarray, levels: np.ndarray,
    rates: np.ndarray, workspace: Workspace, values: np.ndarray, knobs: np.ndarray,
) -> None:
    for patch in patches:
        y, x, height, width = patch[0], patch[1], patch[2], patch[3]
        shape = 4 * SIDE_NUMBER[height // CELL] + SIDE_NUMBER[width // CELL]
        factor = COARSENESS_FACTOR[choices[COARSENESS, y // CELL, x // CELL]]
        top, left = height - CELL, width - CELL
        for plane in range(len(levels)):
            for i in range(height):
                for j in range(width):
                    values[i, j] = coefficients[plane, y + i, x + j] / (factor * steps[plane, top + i, left + j])
            if plane:
                match = energy = 0.0
                for i in range(height):
                    for j in range(width):
                        if levels[0, y + i, x + j]:
                            guide = levels[0, y + i, x + j] * steps[0, top + i, left + j] / steps[plane, top + i, left + j]
                            match += guide * values[i, j]
                            energy += guide * guide
                blend = 0
                if energy:
                    ideal = match / energy / BLEND_UNIT
                    gain = 0.0
                    for candidate in (int(ideal), int(ideal) + (1 if ideal > 0 else -1)):
                        candidate = min(max(candidate, -MOST_BLEND), MOST_BLEND)
                        share = candidate * BLEND_UNIT
                        saved = share * (2 * match - share * energy) - knobs[1] - knobs[2] * abs(candidate)
                        if saved > gain:
                            blend, gain = candidate, saved
                choices[BLEND + plane - 1, y // CELL, x // CELL] = blend
                if blend:
                    for i in range(height):
                        for j in range(width):
                            values[i, j] -= blend * BLEND_UNIT * levels[0, y + i, x + j] * steps[0, top + i, left + j] / steps[plane, top + i, left + j]
            quantise_patch(values, levels[plane, y : y + height, x : x + width], SCAN_START[shape], SCAN_START[shape + 1], rates[min(plane, 1)], workspace, knobs[0])


@kernel
def dequantise(coefficients: np.ndarray, patches: np.ndarray, steps: np.ndarray, choices: np.ndarray, levels: np.ndarray) -> None:
    for patch in patches:
        y, x, height, width = patch[0], patch[1], patch[2], patch[3]
        factor = COARSENESS_FACTOR[choices[COARSENESS, y // CELL, x // CELL]]
        for plane in range(len(levels)):
            share = np.float32(choices[BLEND + plane - 1, y // CELL, x // CELL]) * BLEND_UNIT if plane else np.float32(0)
            for i in range(height):
                out, source = coefficients[plane, y + i, x : x + width], levels[plane, y + i, x : x + width]
                step, guide = steps[plane, height - CELL + i, width - CELL :], coefficients[0, y + i, x : x + width]
                for j in range(width):
                    out[j] = np.float32(source[j]) * factor * step[j]
                if share:
                    for j in range(width):
                        out[j] += share * guide[j]
