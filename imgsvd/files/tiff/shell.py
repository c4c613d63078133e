"""A TIFF's shell: which bytes are cut out, and the layout that says how to make them again from the samples.

Samples that are stored as they are go back where they were. Compressed ones are packed again and moved to where there
is room. Bytes that the samples might not give back, such as an overview's or a JPEG's, stay in the shell. The layout
calls them `stale`, because they are cut out and made again if the samples change.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from tifffile import COMPRESSION, TiffPage

from imgsvd.files.tiff.bands import RGB, WHITE_IS_ZERO, YCBCR
from imgsvd.files.tiff.index import LOSSLESS, Index, Page
from imgsvd.files.tiff.rebuilding import FLOATING_POINT, HORIZONTAL, in_fill_order, segments, stored_samples
from imgsvd.model.shell import FileShell, ShellFile, Span, merge_spans

_DEFLATE = 8
_COMPRESSION, _PHOTOMETRIC, _PREDICTOR, _SUBSAMPLING = 259, 262, 317, 530
_PADDING = 8  # bytes between a page's tiles, where GDAL notes their sizes


class ShellMaker:
    """Gathers the layout while the main pages are read."""

    def __init__(self, index: Index) -> None:
        self._index, self._first = index, index.main_pages[0]
        self._cuts: list[Span] = []
        self._pages: list[dict[str, Any]] = []
        self._first_planes: dict[int, int] = {}  # by a page's number
        self._planes = 0

    def add(self, page: Page, planes: np.ndarray) -> None:
        """`planes` are the page's samples: depth × bands × H × W."""
        entry: dict[str, Any] = {"separate": True} if page.is_separate else {}
        if page.start is not None:
            entry |= {"start": page.start} | ({"depth": page.kind.shape[0]} if page.kind.shape[0] > 1 else {})
            self._cuts.append((page.start, page.start + planes.nbytes))
        elif page.can_pack:
            entry |= self._packed_page(page, stored_samples(planes, page.is_separate))
        self._pages.append(entry | ({"planes": page.planes} if page.planes > 1 else {}))
        self._first_planes[page.number] = self._planes
        self._planes += page.planes

    def shell(self) -> FileShell:
        index, bands = self._index, self._first.kind.bands
        layout = {
            "format": "tiff",
            "order": index.tiff.byteorder,
            "big": index.tiff.is_bigtiff,
            "bands": bands.samples,
            "bits": bands.bits,
            "inverted": bands.bits == 1 and bands.photometric == WHITE_IS_ZERO,
            "pages": self._pages,
            "overviews": list(self._overviews()),
        }
        shell = FileShell.read(index.file, index.tiff.filehandle.size, self._cuts, layout)
        return shell if any(page.get("moved") for page in self._pages) else shell.with_hash_of(index.file)

    def _packed_page(self, page: Page, stored: np.ndarray) -> dict[str, Any]:
        tags = self._index.tags_of(page)
        entry, spans = _segment_entries(tags), self._spans(tags)
        if tags.compression == COMPRESSION.NONE:
            return entry | self._in_place(tags, stored, entry)
        # Readers differ on lossy data, on LERC's mask and on a stray predictor. The file's own bytes suit them all.
        has_mask = tags.compression == COMPRESSION.LERC and stored.dtype.kind == "f" and np.isnan(stored).any()
        if tags.compression not in LOSSLESS or has_mask or tags.tags.valueof(_PREDICTOR, 1) != tags.predictor:
            return entry | {"stale": spans}
        self._cuts += spans
        return entry | {"moved": True}

    def _in_place(self, tags: TiffPage, stored: np.ndarray, entry: dict[str, Any]) -> dict[str, Any]:
        """A segment is cut out if the samples give exactly its bytes. Its padding may hold anything."""
        stale: list[Span] = []
        file = self._index.file
        made = segments(stored, entry, self._index.tiff.byteorder, tags.bitspersample)
        for data, start, count in zip(made, tags.dataoffsets, tags.databytecounts, strict=False):
            if start and count:
                file.seek(start)
                is_same = file.read(min(count, len(data))) == in_fill_order(data, entry)
                (self._cuts if is_same else stale).append((start, start + min(count, len(data))))
        return {"starts": list(tags.dataoffsets), "counts": list(tags.databytecounts)} | (
            {"stale": stale} if stale else {}
        )

    def _overviews(self) -> Iterator[dict[str, Any]]:
        """The reduced pages that are a main page made smaller. Others, such as a slide's label, stay as they are."""
        index, main = self._index, self._first.kind
        _, height, width = main.shape
        for page in index.pages:
            kind, only = page.kind, 0 if self._planes == 1 else None
            plane, (depth, rows, columns) = self._first_planes.get(page.number, only), page.kind.shape
            is_alike = (kind.dtype, kind.bands) == (main.dtype, main.bands) and depth == main.shape[0] == 1
            is_in_scale = rows <= height and columns <= width and abs(rows * width - columns * height) <= height + width
            if page.role == "reduced" and plane is not None and is_alike and is_in_scale and page.can_pack:
                tags = index.tags_of(page)
                entry = {"plane": plane, "size": [rows, columns], "separate": page.is_separate}
                yield entry | _segment_entries(tags) | {"stale": self._spans(tags)}

    def _spans(self, tags: TiffPage) -> list[Span]:
        """Where a page's segments lie, and the lists of those places."""
        spans = [(start, start + count) for start, count in zip(tags.dataoffsets, tags.databytecounts, strict=True)]
        padded = merge_spans((start, stop + _PADDING) for start, stop in spans if 0 < start < stop)
        lists = [tags.tags[name] for name in _list_names(tags)] if tags.compression != COMPRESSION.NONE else []
        word = self._index.tiff.tiff.offsetsize
        outside = [
            (tag.valueoffset, tag.valueoffset + tag.valuebytecount) for tag in lists if tag.valuebytecount > word
        ]
        return [(start, stop - _PADDING) for start, stop in padded] + outside


def without_stale(shell: FileShell) -> FileShell:
    """The shell for samples that are no longer the file's own."""
    cuts, layout = list(shell.cuts), dict(shell.layout)
    for name in layout.keys() & {"pages", "overviews"}:
        cuts += [(start, stop) for page in layout[name] for start, stop in page.get("stale", ())]
        layout[name] = [_moved(page) if "stale" in page else page for page in layout[name]]
    if len(cuts) == len(shell.cuts):
        return replace(shell, layout=layout, sha256=None)
    return FileShell.read(ShellFile.of(shell), shell.length, cuts, layout)


def _moved(page: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in page.items() if key not in ("stale", "starts", "counts")} | {"moved": True}


def _list_names(tags: TiffPage) -> list[str]:
    """The tags that list the places and the lengths of a page's segments."""
    return [f"{'Tile' if 'TileOffsets' in tags.tags else 'Strip'}{name}" for name in ("Offsets", "ByteCounts")]


def _segment_entries(tags: TiffPage) -> dict[str, Any]:
    """How the page is cut up, and where its directory must be changed if the segments move."""
    assert tags.dtype
    is_compressed = tags.compression != COMPRESSION.NONE
    suitable = FLOATING_POINT if tags.dtype.kind == "f" else HORIZONTAL
    predictor = int(tags.predictor == suitable and tags.bitspersample == 8 * tags.dtype.itemsize) * suitable
    changes = {_PREDICTOR: [predictor or 1]} if predictor != tags.tags.valueof(_PREDICTOR) else {}
    if is_compressed:
        changes |= {_COMPRESSION: [_DEFLATE], _SUBSAMPLING: [1, 1]}
    if tags.photometric == YCBCR and tags.compression == COMPRESSION.JPEG and tags.planarconfig == 1:
        changes[_PHOTOMETRIC] = [RGB]
    tile = [tags.tiledepth, tags.tilelength, tags.tilewidth]
    places = zip(tags.dataoffsets[: prod(tags.chunked)], tags.databytecounts, strict=False)
    entries = {
        "segment": tile if tags.is_tiled else [1, min(tags.rowsperstrip, tags.imagelength), tags.imagewidth],
        "tiled": tags.is_tiled,
        "deflated": is_compressed,
        "predictor": predictor,
        "reversed": tags.fillorder == 2,
        "empty": [number for number, (start, count) in enumerate(places) if not (start and count)],
        "lists": [tags.tags[name].offset for name in _list_names(tags) if name in tags.tags],
        "changes": [[tags.tags[code].offset, values] for code, values in changes.items() if code in tags.tags],
    }
    return {key: value for key, value in entries.items() if value}
