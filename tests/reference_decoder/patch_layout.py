"""The patch layout: its settings, and its stages in order."""

import struct
from typing import NamedTuple

import numpy as np

from .bases import read_bases
from .container import chunks, tiles
from .lapping import unlap_picture
from .rebuilding import coefficients
from .restoration import restore
from .tile_stream import read_patches


class Settings(NamedTuple):
    step: float
    lapped: int
    adaptive: int
    mean_ratio: int
    tilts: list[int]
    colours: np.ndarray


def read_settings(payload, C):
    values = struct.unpack(f"<f3B{C}B{C * C}e", payload)
    return Settings(*values[:4], list(values[4 : 4 + C]), np.reshape(values[4 + C :], (C, C)))


def patch_channels(header, sections):
    C = header.colour_channels
    settings = read_settings(sections["S"], C)
    down, across = read_bases(sections["B"] if header.basis == 0 else None)
    padded = (header.height + 7) // 8 * 8, (header.width + 7) // 8 * 8
    planes = np.zeros((C, *padded))
    t = np.zeros(padded)
    boxes = []
    for (tile_top, tile_left, height, width), data in zip(tiles(*padded), chunks(sections["P"]), strict=True):
        patches = read_patches(data, height // 8, width // 8, C, settings.adaptive)
        for patch, K in zip(patches, coefficients(patches, settings), strict=True):
            top, left, h, w = tile_top + 8 * patch.y, tile_left + 8 * patch.x, patch.h, patch.w
            planes[:, top : top + h, left : left + w] = down[h].T @ K @ across[w]
            t[top : top + h, left : left + w] = settings.step * patch.factor
            boxes.append((top, left, h, w))
    unlap_picture(planes, boxes, settings.lapped)
    restored = restore(planes, t, sections["R"])[:, : header.height, : header.width]
    return np.moveaxis(restored, 0, -1) @ settings.colours.T + 2 ** (header.depth - 1)
