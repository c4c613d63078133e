"""A picture is finished a tile at a time, and must come out as if it had been finished whole."""

from pathlib import Path

import numpy as np
import pytest

import imgsvd
from imgsvd.codec.chunks import join_chunks, split_chunks
from imgsvd.codec.container import read_file, write_file
from imgsvd.codec.patch import decoding
from imgsvd.codec.patch.bases import DCT_BASES
from imgsvd.codec.patch.decoding import to_pixels
from imgsvd.codec.patch.geometry import CELL, padded
from imgsvd.codec.patch.lapping import lap_blocks
from imgsvd.codec.patch.restoration import MARGIN, inverse_steps, read_restoration, restore, weights_of
from imgsvd.codec.patch.settings import read_settings
from imgsvd.codec.patch.syntax import read_tile
from imgsvd.codec.patch.synthesis import synthesise
from imgsvd.codec.tiles import all_tiles
from imgsvd.errors import DamagedFileError

PHOTO = Path(__file__).parents[3] / "sample_images" / "coffee.png"


def encoded(height, width):
    return imgsvd.encode(np.tile(imgsvd.load(PHOTO).pixels, (3, 2, 1))[:height, :width], quality=30)


def decoded_whole(data):
    header, sections = read_file(data)
    settings, size = read_settings(sections["settings"], 3), (padded(header.height), padded(header.width))
    tiles = all_tiles(*size)
    planes, per_step = np.empty((3, *size), np.float32), np.empty(np.floor_divide(size, CELL), np.float32)
    for tile, stream in zip(tiles, split_chunks(sections["patches"], len(tiles)), strict=True):
        code = read_tile(stream, tile, settings)
        planes[:, *tile.area] = synthesise(code, tile, settings, DCT_BASES)
        cells = tuple(slice(span.start // CELL, span.stop // CELL) for span in tile.area)
        per_step[cells] = inverse_steps(code.patches, tile, settings.step)
    lap_blocks(planes, settings.unlapping, 0, 0, undo=True)
    weights = weights_of(read_restoration(sections["restoration"], 3))
    assert settings.lapped
    assert weights.any()
    planes = restore(np.pad(planes, [(0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)], "edge"), per_step, weights)
    return to_pixels(planes, settings.colours, header.dtype)[: header.height, : header.width]


@pytest.mark.parametrize(("height", "width"), [(515, 513), (1030, 528), (512, 1050)])
@pytest.mark.parametrize("threads", [1, 3])
def test_no_border_shows_however_narrow_the_last_tiles_are(monkeypatch, height, width, threads):
    monkeypatch.setattr(decoding, "_BATCH_TILES", threads)
    data = encoded(height, width)
    difference = np.abs(imgsvd.decode(data, threads=threads).astype(int) - decoded_whole(data))
    assert difference.max() <= 1
    assert np.count_nonzero(difference) < 20  # the last bit of a float may depend on an array's shape


def test_a_damaged_tile_stops_the_tiles_that_wait_for_it():
    header, sections = read_file(encoded(515, 513))
    first, *others = map(bytes, split_chunks(sections["patches"], 4))
    data = write_file(header, {**sections, "patches": join_chunks([first + b"more", *others])})
    with pytest.raises(DamagedFileError):
        imgsvd.decode(data, threads=4)
