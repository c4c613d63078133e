"""One picture of a TIFF. tifffile decodes it, and libtiff the few kinds that tifffile cannot."""

from typing import BinaryIO

import numpy as np
from tifffile import TiffPage

from imgsvd.files.images.readers import tiff_notes
from imgsvd.files.images.readers.raster import Admit, Raster, frame_index
from imgsvd.files.tiff.bands import PALETTE
from imgsvd.files.tiff.index import Index, Page, indexed, needs_libtiff
from imgsvd.model.stack import check_stack_size

# libtiff mirrors a picture as its orientation says, but never transposes it. This is the turn that is then left.
_TURN_AFTER_LIBTIFF = {5: 5, 6: 7, 7: 5, 8: 7}


def read_tiff(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    with indexed(file) as index:
        counts = [page.pictures for page in index.full_pages]
        wanted = frame_index(frame, sum(counts))
        number = int(np.searchsorted(np.cumsum(counts), wanted, "right"))
        page = index.full_pages[number]
        (depth, height, width), bands, tags = page.kind.shape, page.kind.bands, index.tags_of(page)
        plane, picture = divmod(wanted - sum(counts[:number]), len(bands.pictures))

        admit(width, height)
        check_stack_size(depth, width, height, bands.samples)
        metadata, notes = tiff_notes.described(file, tags)
        if needs_libtiff(tags):
            turn = _TURN_AFTER_LIBTIFF.get(page.kind.orientation, 1)
            raster = Raster(_with_libtiff(index, page, tags), metadata, notes, orientation=turn)
        else:
            stored = index.samples(page, plane // depth)[:, plane % depth]
            samples = np.moveaxis(stored[..., 0], 0, -1) if page.is_separate else stored[0]
            chosen = samples if len(bands.pictures) == 1 else samples[..., bands.pictures[picture]]
            raster = Raster(chosen, metadata, notes)
            bands.interpret(raster, picture)
    raster.frames = sum(counts)
    if frame is None and len(bands.pictures) > 1 and bands.colours > 1:
        raster.notices.append("the bands that are neither colour nor alpha are dropped; a stack keeps them all")
    return raster


def _with_libtiff(index: Index, page: Page, tags: TiffPage) -> np.ndarray:
    from imagecodecs import tiff_decode

    bands = page.kind.bands
    index.check_whole(tags)
    if bands.bits > 8 or bands.samples > bands.colours:
        raise ValueError(f"compression {tags.compression} with photometric interpretation {tags.photometric}")
    index.file.seek(0)
    shown = tiff_decode(index.file.read(), page.number, asrgb=True)
    return shown[..., 0] if bands.colours == 1 and bands.photometric != PALETTE else shown[..., :3]
