"""A second decoder of `.isvd` files, written from docs/format.md alone and under that page's names.

It is slow and plain on purpose, shares no code with the package, and expects sound files.
"""

import numpy as np

from .alpha import read_alpha
from .container import read_container, read_metadata
from .patch_layout import patch_channels
from .rank_layout import rank_channels

__all__ = ["decode", "read_metadata"]


def decode(data, rank=None):
    """The pixels, height × width × channels. `rank` keeps only the first components of a rank file."""
    header, sections = read_container(data)
    if header.layout == 1:
        colour = rank_channels(header, sections["F"], rank or header.rank)
    else:
        colour = patch_channels(header, sections)
    pixels = np.clip(np.rint(colour), 0, header.peak)
    if header.channels in (2, 4):
        pixels = np.dstack([pixels, read_alpha(header, sections["A"])])
    return pixels.astype(f"uint{header.depth}")
