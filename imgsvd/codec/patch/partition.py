"""The choice of patch shapes: every shape is tried on the whole tile, and the cheapest cover is kept."""

import numpy as np

from imgsvd.codec.compiled import kernel
from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.patch.geometry import BLOCK, CELL, CHOICES, COARSENESS, HEIGHT, MOST_COARSENESS, SIDES, WIDTH, padded
from imgsvd.codec.patch.knobs import K
from imgsvd.codec.patch.lapping import ACROSS, DOWN, lap_evenly
from imgsvd.codec.patch.settings import Settings

_COSINES = {side: cosine_basis(side).astype(np.float32) for side in SIDES}
_ONE = int(np.float32(1).view(np.int32))


def choose_patches(planes: np.ndarray, settings: Settings, coarseness: np.ndarray) -> np.ndarray:
    _, height, width = planes.shape
    padding = ((0, padded(height, BLOCK) - height), (0, padded(width, BLOCK) - width))
    cells = np.pad(coarseness, np.array(padding) // CELL, "edge")
    wanted = {shape: _means(cells, shape) for shape in np.ndindex(4, 4)}
    costs = _shape_costs(np.pad(planes[: int(K["search_planes"])], ((0, 0), *padding), "edge"), settings, wanted)

    best, winners = {}, {}
    for tall, wide in np.ndindex(4, 4):
        whole = costs.get((tall, wide), np.full(wanted[tall, wide].shape, np.inf))
        rows, columns = np.ogrid[: whole.shape[0], : whole.shape[1]]
        whole[((rows + 1) * SIDES[tall] > height) | ((columns + 1) * SIDES[wide] > width)] = np.inf
        whole[(rows * SIDES[tall] >= height) | (columns * SIDES[wide] >= width)] = 0
        never = np.full(whole.shape, np.inf)
        stacked = best[tall - 1, wide][::2] + best[tall - 1, wide][1::2] if tall else never
        abreast = best[tall, wide - 1][:, ::2] + best[tall, wide - 1][:, 1::2] if wide else never
        options = np.array([whole, stacked, abreast])
        best[tall, wide], winners[tall, wide] = options.min(axis=0), options.argmin(axis=0)

    choices = np.zeros((CHOICES, *cells.shape), np.int32)
    choices[HEIGHT] = choices[WIDTH] = BLOCK
    for tall, wide in reversed(winners):
        here = (choices[HEIGHT] == SIDES[tall]) & (choices[WIDTH] == SIDES[wide])
        winner = _per_cell(winners[tall, wide], tall, wide)
        choices[HEIGHT][here & (winner == 1)] //= 2
        choices[WIDTH][here & (winner == 2)] //= 2
        np.copyto(choices[COARSENESS], _per_cell(wanted[tall, wide], tall, wide), where=here)
    return choices[:, : height // CELL, : width // CELL].copy()


def _per_cell(values: np.ndarray, tall: int, wide: int) -> np.ndarray:
    return values.repeat(1 << tall, axis=0).repeat(1 << wide, axis=1)


def _means(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    rows, columns = (1 << number for number in shape)
    p = K.get("apow", 0.2)
    means = -np.log2(np.exp2(-p * cells).reshape(len(cells) // rows, rows, -1, columns).mean(axis=(1, 3))) / p
    g = K.get("grain", 1)
    return (np.rint(means / g) * g).clip(0, MOST_COARSENESS).astype(np.int32)


def _shape_costs(planes: np.ndarray, settings: Settings, coarseness: dict) -> dict:
    count, height, width = planes.shape
    costs = {}
    weights = K["beta"] / settings.steps[:count] ** 2
    for wide in range(3, -1, -1):
        side = SIDES[wide]
        if side < BLOCK:
            lap_evenly(planes, settings.lapping, ACROSS, side, 2 * side)
        rows = (planes.reshape(-1, BLOCK, side) @ _COSINES[side].T).reshape(planes.shape)
        for tall in range(3, -1, -1):
            length = SIDES[tall]
            if length < BLOCK:
                lap_evenly(rows, settings.lapping, DOWN, length, 2 * length)
            if abs(tall - wide) > K.get("aspect", 2):
                continue
            coefficients = np.empty_like(rows)
            strips = (count * height // length, length, width // BLOCK, BLOCK)
            np.matmul(_COSINES[length], rows.reshape(strips).swapaxes(1, 2), out=coefficients.reshape(strips).swapaxes(1, 2))
            weight = weights[:, length - CELL : 2 * length - CELL, side - CELL : 2 * side - CELL].copy()
            weight[:, 0, 0] = 0
            factors = np.exp2(coarseness[tall, wide].astype(np.float32) / -2).repeat(side, axis=1)
            sums = np.zeros(factors.shape, np.int32)
            _add_bits(coefficients, np.tile(weight, width // side), factors, sums)
            bits = sums.reshape(len(sums), -1, side).sum(axis=2) / 2**15
            costs[tall, wide] = bits + K["patch_cost"] + K.get("busy_cost", 0) * np.log2(1 + bits)
    return costs


@kernel
def _add_bits(coefficients: np.ndarray, weights: np.ndarray, factors: np.ndarray, sums: np.ndarray) -> None:
    """Add up log2(1 + weight × coefficient²) down each patch. A float's bits, read as an integer, are its logarithm."""
    count, height, width = coefficients.shape
    length = weights.shape[1]
    for plane in range(count):
        for y in range(height):
            row, weight, factor, total = coefficients[plane, y], weights[plane, y % length], factors[y // length], sums[y // length]
            for x in range(width):
                energy = np.float32(np.float32(1) + row[x] * row[x] * weight[x] * factor[x])
                total[x] += energy.view(np.int32) - _ONE >> 8
