"""From a stack file's sections to its samples, a tile of a group at a time."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from imgsvd.codec.chunks import split_chunks
from imgsvd.codec.container import Header
from imgsvd.codec.stack.groups import Group
from imgsvd.codec.stack.mixing import Mixing, read_mixing
from imgsvd.codec.stack.syntax import read_components
from imgsvd.codec.stack.synthesis import Mixer, StackPiece, restore_components, synthesise
from imgsvd.codec.tiles import Tile
from imgsvd.errors import DamagedFileError


class CodedTile(NamedTuple):
    """One tile of one group's frames, which is decoded on its own."""

    group: Group
    tile: Tile
    streams: list[memoryview]  # one a component


def read_layout(header: Header, sections: dict[str, memoryview]) -> tuple[Mixing, list[CodedTile]]:
    """Check the sections, and find each stream."""
    mixing = read_mixing(sections["mixing"], header, len(sections["components"]))
    size = header.height, header.width
    # The streams come first, so that a damaged file cannot ask for more tiles than it has bytes.
    count = sum(group.components * group.count_tiles(*size) for group in mixing.groups)
    streams = iter(split_chunks(sections["components"], count))
    tiles = [
        CodedTile(group, tile, list(islice(streams, group.components)))
        for group in mixing.groups
        for tile in group.tiles(*size)
    ]
    if any(not len(tile.streams[0]) and any(map(len, tile.streams)) for tile in tiles):
        raise DamagedFileError("a tile has components, but not the first")
    return mixing, tiles


def read_pieces(
    header: Header, mixing: Mixing, coded: CodedTile, rank: int | None = None, frame: int | None = None
) -> Iterator[StackPiece]:
    """The samples that the first `rank` components give: of all the group's frames, or of those around `frame`."""
    group, tile, streams = coded.group, coded.tile, coded.streams[:rank]
    while streams and not len(streams[-1]):
        streams.pop()
    planes = np.zeros((0, tile.height, tile.width), np.float32)
    if streams:
        code = read_components(streams, group.guides, tile, mixing.settings)
        planes = synthesise(code, group.guides, tile, mixing.settings)
        restore_components(planes, group.filters[: len(planes)] * code.in_use(), mixing)
    shape = header.frames, header.height, header.width, header.channels
    return Mixer(mixing, group, shape, header.dtype).pieces(planes, tile, frame)
