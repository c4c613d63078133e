"""A tile's stream: for each patch, its shape, the encoder's choices, its coefficients and its means."""

import numpy as np

from imgsvd.codec.compiled import inner, kernel, subroutine
from imgsvd.codec.patch.coefficients import BUSY, MEAN_SIZE, REACH, Memory, code_coefficients, grade, new_memory, signed_grade
from imgsvd.codec.patch.geometry import (
    BLEND,
    CELL,
    CHOICES,
    COARSENESS,
    HEIGHT,
    MOST_BLEND,
    MOST_COARSENESS,
    SIDE_NUMBER,
    TURN,
    WIDTH,
    TileCode,
)
from imgsvd.codec.patch.lanes import activate
from imgsvd.codec.patch.network import (
    BLEND_CHOICE,
    COARSENESS_CHANGE,
    FILLED,
    MEAN,
    SHAPE,
    SIGN_OUTPUT,
    TURN_CHOICE,
    Network,
    code_decision,
    code_number,
    new_network,
)
from imgsvd.codec.rangecoder import Coder, has_run_out, is_reading, read_stream, write_stream


def write_tile(code: TileCode, adaptive: bool, turns: int) -> bytes:
    def traverse(coder: Coder) -> None:
        _code_tile(coder, new_network(), new_memory(*code.levels.shape), *code, np.zeros_like(code.choices), adaptive, turns)

    return write_stream(traverse, 4 * code.levels.size)


def read_tile(stream: memoryview, planes: int, height: int, width: int, adaptive: bool, turns: int) -> TileCode:
    choices = np.zeros((CHOICES, height // CELL, width // CELL), np.int32)
    levels = np.zeros((planes, height, width), np.int32)
    memory = new_memory(planes, height, width)
    read_stream(lambda coder: _code_tile(coder, new_network(), memory, choices, levels, choices, adaptive, turns), stream)
    return TileCode(choices, levels)


@subroutine
def _code_symbol(coder: Coder, network: Network, kind: int, group: int, signed: bool, value: int) -> int:
    magnitude = code_number(coder, network, kind, 32 * group, abs(value))
    if signed and magnitude and code_decision(coder, network, kind, 32 * group + SIGN_OUTPUT, 1 if value < 0 else 0):
        return -magnitude
    return magnitude


@inner
def _fill(cells: np.ndarray, top: int, left: int, rows: int, columns: int, value: int) -> None:
    for y in range(top, top + rows):
        for x in range(left, left + columns):
            cells[y, x] = value


@inner
def _shape_number(choices: np.ndarray, y: int, x: int) -> int:
    return int(4 * SIDE_NUMBER[choices[HEIGHT, y, x] // CELL] + SIDE_NUMBER[choices[WIDTH, y, x] // CELL])


@inner
def _has_coefficients(levels: np.ndarray, y: int, x: int, height: int, width: int) -> int:
    for i in range(height):
        for j in range(0 if i else 1, width):
            if levels[y + i, x + j]:
                return 1
    return 0


@kernel
def _code_tile(
    coder: Coder, network: Network, memory: Memory, wanted: np.ndarray, levels: np.ndarray, choices: np.ndarray, adaptive: bool, turns: int
) -> None:
    embeddings, hidden = network[0], network[1]
    notes = memory[1]
    planes = len(levels)
    _, all_rows, all_columns = choices.shape
    for y in range(all_rows):
        for x in range(all_columns):
            if choices[HEIGHT, y, x] or has_run_out(coder):
                continue
            ay, ax = (y - 1, x) if y else (y, max(x - 1, 0))
            ly, lx = (y, x - 1) if x else (ay, ax)
            tallest = widest = 0
            while tallest < 3 and y % (2 << tallest) == 0 and y + (2 << tallest) <= all_rows:
                tallest += 1
            free = 1
            while free < 8 and x + free < all_columns and choices[HEIGHT, y, x + free] == 0:
                free += 1
            while widest < 3 and x % (2 << widest) == 0 and 2 << widest <= free:
                widest += 1
            far_x = min(x + (1 << widest) - 1, all_columns - 1)
            tall = wide = 0
            for axis in range(2):
                limit = widest if axis else tallest
                if limit:
                    shape_features = (
                        4 * tallest + widest,
                        _shape_number(choices, ay, ax) + 16 * min(y, 1),
                        _shape_number(choices, ly, lx) + 16 * min(x, 1),
                        _shape_number(choices, ay, far_x),
                        int(notes[BUSY, 0, ay, ax]),
                        int(notes[BUSY, 0, ly, lx]),
                        4 * axis + tall,
                    )
                    activate(hidden, embeddings[SHAPE], shape_features)
                    target = SIDE_NUMBER[wanted[HEIGHT + axis, y, x] // CELL]
                    side = 0
                    while side < limit and code_decision(coder, network, SHAPE, 16 * axis + 4 * limit + side, 1 if target > side else 0):
                        side += 1
                    tall, wide = (tall, side) if axis else (side, 0)
            rows, columns, shape = 1 << tall, 1 << wide, 4 * tall + wide
            _fill(choices[HEIGHT], y, x, rows, columns, rows * CELL)
            _fill(choices[WIDTH], y, x, rows, columns, columns * CELL)
            ay, ax = (y - 1, x + columns // 2) if y else (ay, ax)
            ly, lx = (y + rows // 2, x - 1) if x else (ay, ax)

            fills = 0
            for plane in range(planes):
                luma_busy = int(notes[BUSY, 0, y, x]) if plane else 0
                filled_features = (
                    shape,
                    plane + 4 * fills,
                    int(notes[BUSY, plane, ay, ax]),
                    int(notes[BUSY, plane, ly, lx]),
                    luma_busy,
                    int(notes[BUSY, 0, ay, ax] + notes[BUSY, 0, ly, lx]) >> 1,
                    int(notes[BUSY, 1, y, x]) if plane == 2 else 0,
                    _shape_number(choices, ay, ax),
                    _shape_number(choices, ly, lx),
                )
                activate(hidden, embeddings[FILLED], filled_features)
                filled = 0 if is_reading(coder) else _has_coefficients(levels[plane], y * CELL, x * CELL, rows * CELL, columns * CELL)
                filled = code_decision(coder, network, FILLED, plane, filled)
                above, left = int(choices[COARSENESS, ay, ax]), int(choices[COARSENESS, ly, lx])
                if fills == 0:
                    coarseness = above + left + 1 >> 1
                    if filled and adaptive:
                        coarseness_features = (
                            shape,
                            coarseness,
                            signed_grade(above - left),
                            signed_grade(int(choices[COARSENESS, ay, lx]) - coarseness),
                            signed_grade(int(choices[COARSENESS, ay, min(x + columns, all_columns - 1)]) - coarseness),
                            _shape_number(choices, ay, ax),
                            _shape_number(choices, ly, lx),
                            int(notes[BUSY, 0, ay, ax]),
                            int(notes[BUSY, 0, ly, lx]),
                        )
                        activate(hidden, embeddings[COARSENESS_CHANGE], coarseness_features)
                        coarseness += _code_symbol(coder, network, COARSENESS_CHANGE, 0, True, int(wanted[COARSENESS, y, x]) - coarseness)
                    _fill(choices[COARSENESS], y, x, rows, columns, min(max(coarseness, 0), MOST_COARSENESS))
                if plane == 0 and filled and turns:
                    turn_features = (shape, int(choices[TURN, ay, ax]), int(choices[TURN, ly, lx]), int(notes[BUSY, 0, ay, ax]), int(notes[BUSY, 0, ly, lx]), turns)
                    activate(hidden, embeddings[TURN_CHOICE], turn_features)
                    node = 1
                    target = int(wanted[TURN, y, x])
                    if code_decision(coder, network, TURN_CHOICE, 0, 1 if target else 0):
                        bits = 0
                        while 1 << bits < turns:
                            bits += 1
                        for place in range(bits - 1, -1, -1):
                            node = 2 * node + code_decision(coder, network, TURN_CHOICE, node, target - 1 >> place & 1)
                        _fill(choices[TURN], y, x, rows, columns, min(node - (1 << bits) + 1, turns))
                if plane and fills & 1:
                    field = BLEND + plane - 1
                    blend_features = (
                        shape + 16 * (plane - 1),
                        signed_grade(2 * int(choices[field, ay, ax])),
                        signed_grade(2 * int(choices[field, ly, lx])),
                        signed_grade(2 * int(choices[field, ay, lx])),
                        signed_grade(2 * int(choices[field, ay, min(x + columns, all_columns - 1)])),
                        signed_grade(2 * int(choices[BLEND, y, x])),
                        luma_busy,
                        filled + 2 * fills,
                        int(notes[BUSY, 0, ay, ax] + notes[BUSY, 0, ly, lx]) >> 1,
                    )
                    activate(hidden, embeddings[BLEND_CHOICE], blend_features)
                    blend = _code_symbol(coder, network, BLEND_CHOICE, plane - 1, True, int(wanted[field, y, x]))
                    _fill(choices[field], y, x, rows, columns, min(max(blend, -MOST_BLEND), MOST_BLEND))
                fills |= filled << plane
                reach, total = code_coefficients(coder, network, memory, choices, levels, plane, y * CELL, x * CELL, filled if is_reading(coder) else 2 * filled)
                busy = grade((8 * total + rows * columns - 1) >> tall + wide)
                mean_features = (
                    shape,
                    plane + 4 * filled + (8 if y == 0 and x == 0 else 0),
                    busy,
                    int(notes[MEAN_SIZE, plane, ay, ax]),
                    int(notes[MEAN_SIZE, plane, ly, lx]),
                    int(notes[MEAN_SIZE, plane - 1, y, x]) if plane else 0,
                    signed_grade(int(levels[0, y * CELL, x * CELL])) if plane else 0,
                    signed_grade(int(levels[plane, y * CELL + 1, x * CELL])),
                    signed_grade(int(levels[plane, y * CELL, x * CELL + 1])),
                    int(notes[BUSY, plane, ay, ax] + notes[BUSY, plane, ly, lx]) >> 1,
                    int(choices[COARSENESS, y, x]),
                    signed_grade(int(choices[BLEND + plane - 1, y, x]) * int(levels[0, y * CELL, x * CELL]) >> 2) if plane else 0,
                )
                activate(hidden, embeddings[MEAN], mean_features)
                mean = _code_symbol(coder, network, MEAN, min(plane, 1), True, int(levels[plane, y * CELL, x * CELL]))
                levels[plane, y * CELL, x * CELL] = mean
                _fill(notes[REACH, plane], y, x, rows, columns, reach)
                _fill(notes[BUSY, plane], y, x, rows, columns, busy)
                _fill(notes[MEAN_SIZE, plane], y, x, rows, columns, grade(abs(mean)))
