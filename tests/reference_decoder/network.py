"""The network that gives the chance of each decision in a tile's stream."""

from bisect import bisect_right
from pathlib import Path

import numpy as np

from .range_decoder import Stream, clip

with np.load(Path(__file__).parents[2] / "imgsvd/codec/patch/network.npz") as archive:
    EMBEDDINGS, OUTPUTS, LOGISTIC = archive["embeddings"], archive["outputs"], archive["logistic"].tolist()

SHAPE, COARSENESS_CHANGE, CODED, CHROMA_FROM_LUMA_WEIGHT, MEAN_RESIDUAL, MAGNITUDE, MORE = 0, 1, 2, 3, 4, 5, 7
CLASS_START = [0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, *(2**n for n in range(6, 24))]
GRADE_START = [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 19, 23, 27, 32, 38, 45, 54, 64]
GRADE_START += [80, 100, 128, 160, 200, 256, 360, 512, 720, 1024, 2047]


def grade(v):
    return bisect_right(GRADE_START, v)


def signed_grade(v):
    size = min((grade(abs(v)) + 1) >> 1, 15)
    return 16 - size if v < 0 else 16 + size


class NetworkStream(Stream):
    """Sums and products wrap round as the page asks, because they stay in NumPy's int16 and int32."""

    def __init__(self, data):
        super().__init__(data)
        self.outputs = OUTPUTS.copy()

    def features(self, kind, *values):
        self.kind = kind
        chosen = EMBEDDINGS[kind, np.arange(len(values)), np.array(values) % 32]
        self.hidden = np.minimum(np.maximum(chosen.sum(axis=0, dtype=np.int16), 0), 2047).astype(np.int32)

    def decide(self, output):
        w = self.outputs[self.kind, output]
        p = LOGISTIC[clip(int((w >> 10) @ self.hidden) >> 11, -1151, 1151) + 1151]
        result = self.bit(p)
        w += (self.hidden * (result * 65536 - p) + 2048) >> 12
        return result

    def number(self, group):
        c = 0
        while c < 30 and self.decide(32 * group + c):
            c += 1
        return CLASS_START[c] + self.raw(28 if c == 30 else (CLASS_START[c + 1] - CLASS_START[c]).bit_length() - 1)

    def signed(self, group):
        magnitude = self.number(group)
        return -magnitude if magnitude > 0 and self.decide(32 * group + 31) else magnitude
