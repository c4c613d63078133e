"""The rank layout: a left and a right vector for each component and channel."""

import struct

import numpy as np

from .bases import cos
from .range_decoder import IntegerStream


def rank_channels(header, payload, rank):
    step, deltas = struct.unpack_from("<dB", payload)
    stream = IntegerStream(payload[9:])
    channels = np.zeros((header.height, header.width, header.colour_channels))
    vectors = {}
    for component in range(rank):
        for channel in range(header.colour_channels):
            real = []
            for side, n in enumerate((header.height, header.width)):
                places = (component - 1, channel, side), (component - 2, channel, side), (component, channel - 1, side)
                neighbours = [vectors[place] for place in places if place in vectors]
                v = vectors[component, channel, side] = read_vector(stream, n, neighbours, deltas)
                real.append(step * (np.cumsum(v) if deltas else cos(n).T @ v))
            a, b = real
            if a.any() and b.any():
                channels[:, :, channel] += np.outer(a, b) / np.sqrt(np.linalg.norm(a) * np.linalg.norm(b))
    if rank == header.rank:
        stream.finish()
    return channels


def read_vector(stream, n, neighbours, deltas):
    hint = [16 * sum(abs(other[i]) for other in neighbours) // len(neighbours) if neighbours else 0 for i in range(n)]
    v = [0] * n
    used = min(stream.raw(n.bit_length()), n)
    recent = hint[0]
    for i in range(used):
        if deltas:
            guess = hint[i]
        elif not neighbours:
            guess = recent
        else:
            guess = (3 * recent + hint[max(i - 1, 0)] + hint[i] + hint[min(i + 1, n - 1)]) // 6
        v[i] = stream.integer(guess)
        recent += (16 * abs(v[i]) - recent) >> 2
    return v
