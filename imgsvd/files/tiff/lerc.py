"""A TIFF page in LERC, as libtiff reads it. LERC keeps NaN and on-or-off alpha in masks, which tifffile passes over."""

import numpy as np
from imagecodecs import lerc_decode
from tifffile import TiffPage


def lerc_samples(tags: TiffPage) -> np.ndarray:
    """Separate bands × depth × H × W × interleaved bands."""
    samples, file = np.full(tags.shaped, tags.nodata, tags.dtype), tags.parent.filehandle
    for number, (start, count) in enumerate(zip(tags.dataoffsets, tags.databytecounts, strict=True)):
        if start and count:
            _, (band, depth, top, left, _), (_, rows, columns, bands) = tags.decode(None, number)
            file.seek(start)
            part = samples[band, depth, top : top + rows, left : left + columns]
            segment = _segment(file.read(count), columns, bands)[: part.shape[0], : part.shape[1]]
            # libtiff gives LERC the samples in the file's byte order.
            part[:] = segment.byteswap() if tags.parent.byteorder == ">" else segment
    return samples


def _segment(data: bytes, columns: int, bands: int) -> np.ndarray:
    """A strip or a tile, as rows × columns × bands."""
    values, valid = lerc_decode(data, masks=True)
    if valid is not None and valid.ndim == 3:  # each band has a mask of its own, and so lies apart
        return np.moveaxis(np.where(valid, values, np.nan).reshape(bands, -1, columns), 0, 2)
    values = values.reshape(len(values), columns, -1)
    valid = np.ones_like(values[..., :1], bool) if valid is None else valid.reshape(-1, columns, 1)
    if values.dtype == np.uint8 and values.shape[2] == bands - 1:
        return np.dstack([values, np.uint8(255) * valid])
    values = values.reshape(-1, columns, bands)
    return np.where(valid, values, np.nan) if values.dtype.kind == "f" else values
