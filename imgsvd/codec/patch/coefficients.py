"""The coefficients of one patch in one plane, after its mean: the order of the symbols, and the features of each."""

import numpy as np

from imgsvd.codec.compiled import inner, subroutine
from imgsvd.codec.patch.geometry import BLOCK, CELL, HEIGHT, SCAN, SCAN_START, SIDE_NUMBER, TURN, WIDTH
from imgsvd.codec.patch.lanes import activate
from imgsvd.codec.patch.network import MAGNITUDE, MORE, SIGN, Network, code_decision, code_number
from imgsvd.codec.patch.trellis import NEXT_STATE
from imgsvd.codec.rangecoder import Coder

# What each cell remembers of its patch, in each plane.
REACH, BUSY, MEAN_SIZE = range(3)
_MARGIN = 3
_LARGEST = 255  # features see no level beyond this
_GRADE_START = [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 19, 23, 27, 32, 38, 45, 54, 64, 80, 100, 128, 160, 200, 256, 360, 512, 720, 1024, 2047]  # fmt: skip
_GRADES = np.searchsorted(_GRADE_START, np.arange(2048), side="right").astype(np.int32)

# The glow (planes × height × width), the cells' notes, the current patch, its rows and columns, and the patches' edges.
Memory = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def new_memory(planes: int, height: int, width: int) -> Memory:
    return (
        np.zeros((planes, height, width), np.int16),
        np.zeros((3, planes, height // CELL, width // CELL), np.int32),
        np.zeros((BLOCK + 2 * _MARGIN, BLOCK + 2 * _MARGIN), np.int64),
        np.zeros((8, BLOCK), np.int32),
        np.zeros((planes, 2, max(height, width)), np.int32),
    )


@inner
def grade(size: int) -> int:
    """A size on a roughly logarithmic scale from 0 to 31."""
    return int(_GRADES[min(size, 2047)])


@inner
def signed_grade(value: int) -> int:
    half = grade(abs(value)) + 1 >> 1
    return 16 + (-min(half, 15) if value < 0 else min(half, 15))


@inner
def _sign(value: int) -> int:
    return (1 if value > 0 else 0) - (1 if value < 0 else 0)


@inner
def _product(first: int, second: int, third: int) -> int:
    """The sign of the product, with the size of the smallest."""
    return signed_grade(_sign(first) * _sign(second) * _sign(third) * min(abs(first), abs(second), abs(third)))


@subroutine
def code_coefficients(
    coder: Coder, network: Network, memory: Memory, choices: np.ndarray, levels: np.ndarray, plane: int, y: int, x: int, filled: int
) -> tuple[int, int]:
    """Code the patch at (y, x). Gives its last diagonal and the sum of its magnitudes."""
    glow, notes, seen, lines, edges = memory
    embeddings, hidden = network[0], network[1]
    cell_y, cell_x = y // CELL, x // CELL
    height, width = int(choices[HEIGHT, cell_y, cell_x]), int(choices[WIDTH, cell_y, cell_x])
    shape = int(4 * SIDE_NUMBER[height // CELL] + SIDE_NUMBER[width // CELL])
    turn = int(choices[TURN, cell_y, cell_x])
    colour = min(plane, 1)
    own = levels[plane]
    for index in range(max(height, width)):
        for line in range(8):
            lines[line, index] = 0
    start, stop = int(SCAN_START[shape]), int(SCAN_START[shape + 1])
    last = stop - 1 if filled else start - 1
    while filled == 2 and own[y + SCAN[last, 0], x + SCAN[last, 1]] == 0:
        last -= 1

    # The patches above and to the left. At a tile's edge the other one stands in, and in its corner this one.
    above_y, above_x = (cell_y - 1, cell_x + width // 16) if y else (cell_y, max(cell_x - 1, 0))
    left_y, left_x = (cell_y + height // 16, cell_x - 1) if x else (above_y, above_x)
    above_height, above_width = int(choices[HEIGHT, above_y, above_x]), int(choices[WIDTH, above_y, above_x])
    left_height, left_width = int(choices[HEIGHT, left_y, left_x]), int(choices[WIDTH, left_y, left_x])
    above = glow[plane, above_y * CELL & -above_height :, above_x * CELL & -above_width :]
    left = glow[plane, left_y * CELL & -left_height :, left_x * CELL & -left_width :]
    row_shift, column_shift = 3 + (shape >> 2), 3 + (shape & 3)
    joins_above, joins_left = y > 0 and above_width == width, x > 0 and left_height == height
    if filled:
        for row in range(height + 2 * _MARGIN):
            for column in range(width + 2 * _MARGIN):
                seen[row, column] = 0

    state = total = recent = recent_around = agreement = diagonal = 0
    on_diagonal = on_previous = count = empty_diagonals = 0
    for place in range(start, stop if filled else start):
        i, j, diagonal = int(SCAN[place, 0]), int(SCAN[place, 1]), int(SCAN[place, 2])
        r, c = i + _MARGIN, j + _MARGIN
        up, back, corner = int(seen[r - 1, c]), int(seen[r, c - 1]), int(seen[r - 1, c - 1])
        up2, back2 = int(seen[r - 2, c]), int(seen[r, c - 2])
        wide = abs(seen[r - 2, c - 1]) + abs(seen[r - 1, c - 2]) + abs(seen[r - 3, c]) + abs(seen[r, c - 3])
        wide += abs(seen[r - 2, c + 1]) + abs(seen[r + 1, c - 2]) + abs(seen[r - 2, c - 2]) + abs(seen[r - 2, c + 2])
        above_glow = int(above[i * above_height >> row_shift, j * above_width >> column_shift])
        left_glow = int(left[i * left_height >> row_shift, j * left_width >> column_shift])
        first = int(levels[0, y + i, x + j]) if plane else 0
        second = int(levels[1, y + i, x + j]) if plane == 2 else 0
        ends_diagonal = place + 1 == stop or SCAN[place + 1, 2] != diagonal
        position = 5 * min(i, 4) + min(j, 4)
        features = (
            position,
            min(diagonal >> 2, 31),
            shape + 16 * (plane >> 1),
            min(turn, 7) + 8 * (state & 1) + 16 * min(total, 1),
            grade(abs(up)),
            grade(abs(back)),
            grade(abs(up2) + abs(back2)),
            grade(int(glow[plane, y + i, x + j])),
            grade(int(wide)),
            grade(recent >> 4),
            grade(int(lines[0, i]) >> 2),
            grade(int(lines[1, j]) >> 2),
            grade(above_glow),
            grade(left_glow),
            grade(recent_around >> 4),
            min(empty_diagonals, 7) + 8 * min(count, 3),
            grade(abs(first)) if plane else grade(abs(int(edges[0, 0, x + j]))) if joins_above else 31,
            grade(int(glow[0, y + i, x + j])) if plane else grade(abs(int(edges[0, 1, y + i]))) if joins_left else 31,
            grade(int(glow[1, y + i, x + j]) + 2 * abs(second)) if plane == 2 else 0,
        )
        activate(hidden, embeddings[MAGNITUDE + colour], features)
        level = int(own[y + i, x + j])
        index = code_number(coder, network, MAGNITUDE + colour, 32 * (state & 1), abs(level) + 1 >> 1)
        size = 0
        if index:
            magnitude = 2 * index - (state & 1)
            size = min(magnitude, _LARGEST)
            sign_features = (
                position,
                shape + 16 * (plane >> 1),
                grade(size),
                min(turn, 31),
                signed_grade(up),
                signed_grade(back),
                signed_grade(up2),
                signed_grade(back2),
                signed_grade(corner),
                signed_grade(int(seen[r - 1, c + 1])),
                _product(up, back, corner),
                signed_grade(int(lines[6, 0]) * _sign(up2) >> 2),
                signed_grade(int(lines[6, 1]) * _sign(back2) >> 2),
                signed_grade(int(lines[6, 2]) * _sign(corner) >> 2),
                signed_grade(int(lines[6, 3]) * _sign(int(seen[r - 1, c + 1])) >> 2),
                signed_grade(int(edges[plane, 0, x + j])) if joins_above else 0,
                signed_grade(int(edges[plane, 1, y + i])) if joins_left else 0,
                signed_grade(int(lines[2, j])),
                signed_grade(int(lines[3, i])),
                signed_grade(first) if plane else _product(up2, back2, int(seen[r - 2, c - 2])),
                signed_grade(agreement * _sign(first) >> 2) if plane else _product(up, up2, int(seen[r - 3, c])),
                signed_grade(second) if plane else _product(back, back2, int(seen[r, c - 3])),
                signed_grade(int(lines[6, 4]) * _sign(second) >> 2),
            )
            activate(hidden, embeddings[SIGN + colour], sign_features)
            sign = 1 - 2 * code_decision(coder, network, SIGN + colour, min(i, 2) * 3 + min(j, 2), 1 if level < 0 else 0)
            own[y + i, x + j] = sign * magnitude
            seen[r, c] = sign * size
            for row in range(max(i - 1, 0), min(i + 2, height)):
                for column in range(max(j - 1, 0), min(j + 2, width)):
                    glow[plane, y + row, x + column] += size * (1 + (row == i or column == j))
            lines[2, j] += sign * size
            lines[3, i] += sign * size
            lines[4, j] += -sign * size if i & 1 else sign * size
            lines[5, i] += -sign * size if j & 1 else sign * size
            agreement += 4 * sign * _sign(first) * min(size, abs(first), 8) - (agreement >> 3)
            others = (up2, back2, corner, int(seen[r - 1, c + 1]), second)
            for which in range(5):
                other = others[which]
                lines[6, which] += 4 * sign * _sign(other) * min(size, abs(other), 8) - (lines[6, which] >> 3)
            total += size
            on_diagonal += size
            count += 1
        state = int(NEXT_STATE[state, index & 1])
        recent += 16 * size - (recent + 15 >> 4)
        recent_around += above_glow + left_glow - (recent_around + 15 >> 4)
        lines[0, i] += 8 * size - (lines[0, i] + 3 >> 2)
        lines[1, j] += 8 * size - (lines[1, j] + 3 >> 2)
        if ends_diagonal:
            if count and place + 1 < stop:
                more_features = (
                    shape + 16 * (plane >> 1),
                    min(diagonal >> 2, 31),
                    grade(on_diagonal),
                    grade(on_previous),
                    min(count, 7) + 8 * min(empty_diagonals, 3),
                    grade(total),
                    grade(recent >> 4),
                    grade(recent_around >> 4),
                    signed_grade(int(notes[REACH, plane, above_y, above_x]) - diagonal),
                    signed_grade(int(notes[REACH, plane, left_y, left_x]) - diagonal),
                    signed_grade(int(notes[REACH, 0, cell_y, cell_x]) - diagonal) if plane else 0,
                    signed_grade(int(notes[REACH, 1, cell_y, cell_x]) - diagonal) if plane == 2 else 0,
                    int(notes[BUSY, 0, cell_y, cell_x]) if plane else min(turn, 31),
                    state,
                )
                activate(hidden, embeddings[MORE + colour], more_features)
                if not code_decision(coder, network, MORE + colour, 0, 1 if last > place else 0):
                    break
            empty_diagonals = 0 if count else empty_diagonals + 1
            on_previous, on_diagonal, count = on_diagonal, 0, 0

    for j in range(width):
        edges[plane, 0, x + j] = lines[4, j]
    for i in range(height):
        edges[plane, 1, y + i] = lines[5, i]
    return diagonal, total
