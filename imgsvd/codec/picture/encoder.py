"""Pixels to .isvd bytes. Each layout's coder is imported only if it is used, since a short run is mostly imports."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from imgsvd.codec.container import Header, metadata_sections, write_file
from imgsvd.codec.exact.survey import count_colours, repeats_pay, rough_bits, sample_cells
from imgsvd.codec.picture.alpha import write_alpha
from imgsvd.codec.target import DEFAULT_QUALITY, Target, TargetError, option
from imgsvd.errors import Error
from imgsvd.model.metrics import psnr_from_mse
from imgsvd.model.picture import Picture, as_picture, peak, split_alpha
from imgsvd.parallel import ParallelMap, thread_pool

# A photo's exact file as a share of its rough estimate: it is seldom under the first, and mostly over the second.
_BEST_SHARE, _USUAL_SHARE = 0.5, 0.8
_LEAST_GAIN = 3.75  # a photo's exact file is over 4 times its lossy one, and that of a map of classes under 3.5 times

_GENTLE = 24  # a change between neighbours of up to this many 8-bit levels is shading, and a larger one is an edge
_GRAINY = 0.25  # the share of a cell's pixels that must have grain
_PHOTO_AREA = 0.1  # the share of the picture that a photo must cover, unless it is most of what is not blank
_NOISY = 0.9  # a cell also has grain if this share of its pixels is uneven, by any amount
_FEW_LEVELS = 64  # photon counts and class maps have no more, and a photo that dim loses nothing by being exact


def encode_picture(picture: Picture, target: Target, decomposition: Any = None, threads: int | None = None) -> bytes:
    """The file of a checked picture, with all of its metadata. `decomposition` may come from `decompose_pixels`."""
    if target.noise:
        raise Error(f"one picture's noise cannot be told from its detail; give {option('rmse')} instead")
    with thread_pool(threads) as parallel_map:
        if target.rank is not None:
            from imgsvd.codec.picture.rank import encode_rank

            picture = as_picture(picture)
            return encode_rank(picture.pixels, target, decomposition, _alpha_and_metadata(picture, parallel_map))
        if target.is_lossless:
            return _encode_exact(picture, 0, parallel_map)
        if target.has_bound:
            return _encode_exact(_blank_transparent(picture), target.max_error or 0, parallel_map)
        if (psnr := target.least_psnr(peak(picture.pixels))) is not None:
            return _encode_to_psnr(picture, psnr, parallel_map)
        if target.size:
            exact = _exact_within(picture, target.size, _BEST_SHARE, parallel_map)
            return exact or encode_patches(as_picture(picture), parallel_map, size=target.size)
        if target.quality:
            return encode_patches(as_picture(picture), parallel_map, quality=target.quality)
        return _encode_by_default(picture, parallel_map)


def _encode_by_default(picture: Picture, parallel_map: ParallelMap) -> bytes:
    """A photo at the default quality, unless that saves too little for a real photo. All else is exact."""
    if kind_of(picture) != "photo":
        return _encode_exact(_blank_transparent(picture), 0, parallel_map)
    lossy = encode_patches(as_picture(picture), parallel_map)
    if picture.was_lossy:
        return lossy
    return _exact_within(picture, _LEAST_GAIN * len(lossy), _USUAL_SHARE, parallel_map) or lossy


def _exact_within(picture: Picture, size: float, share: float, parallel_map: ParallelMap) -> bytes | None:
    """The exact file, if it takes at most `size` bytes. It is tried only if `share` of a rough estimate fits."""
    picture = _blank_transparent(picture)
    cells = sample_cells(np.atleast_3d(picture.pixels)[None])
    busy = cells[(cells != cells[:, :1, :1]).any(axis=(1, 2, 3))]
    # A subset cannot show how much a drawing repeats. Drawings are quick to code, so they are always tried.
    bits = 0 if not len(busy) or repeats_pay(busy) else rough_bits(busy) * len(busy) / len(cells)
    if share * bits * picture.pixels.size / 8 > size:
        return None
    exact = _encode_exact(picture, 0, parallel_map)
    return exact if len(exact) <= size else None


def _encode_exact(picture: Picture, max_error: float, parallel_map: ParallelMap) -> bytes:
    from imgsvd.codec.exact.layout import write_exact
    from imgsvd.codec.picture.palette import write_palette

    metadata = metadata_sections(picture.metadata)
    palette = picture.valid_palette if max_error < 1 else None
    sections = {"samples": write_exact(np.atleast_3d(picture.pixels)[None], max_error, parallel_map)}
    if palette:
        sections["palette"] = write_palette(palette, picture.pixels, parallel_map)
    return write_file(_header(picture.pixels, "exact", "svd"), sections | metadata)


def encode_patches(
    picture: Picture,
    parallel_map: ParallelMap,
    *,
    quality: float = DEFAULT_QUALITY,
    size: int | None = None,
    psnr: float | None = None,
) -> bytes:
    from imgsvd.codec.patch.encode.encoding import meet_psnr, meet_quality, meet_size

    pixels, others = picture.pixels, _alpha_and_metadata(picture, parallel_map)

    def file(sections: dict[str, bytes]) -> bytes:
        return write_file(_header(pixels, "patch", "cosine"), sections | others)

    if size is not None:
        return file(meet_size(pixels, int(size), lambda sections: len(file(sections)), parallel_map))
    if psnr is not None:
        return file(meet_psnr(pixels, psnr, parallel_map))
    return file(meet_quality(pixels, quality, parallel_map))


def _encode_to_psnr(picture: Picture, psnr: float, parallel_map: ParallelMap) -> bytes:
    """The smaller of a patch file and an exact one. Each is made only if it has a chance."""
    pixels = (filled := as_picture(picture)).pixels
    if psnr < psnr_from_mse(1 / pixels.size, peak(pixels)):  # above this, even one sample off by one is too much
        with suppress(TargetError):
            lossy = encode_patches(filled, parallel_map, psnr=psnr)
            return _exact_within(picture, len(lossy) - 1, _BEST_SHARE, parallel_map) or lossy
    return _encode_exact(_blank_transparent(picture), 0, parallel_map)


def _blank_transparent(picture: Picture) -> Picture:
    """Black under alpha 0, which in the exact layout costs less than the smooth fill that suits patches."""
    alpha = split_alpha(picture.pixels)[1]
    if alpha is None or alpha.all():
        return picture
    if (palette := picture.valid_palette) and np.ptp(palette.indices[alpha == 0]) == 0:
        return picture  # all transparent pixels have one palette entry, which is as cheap
    return replace(picture, pixels=picture.pixels * (alpha > 0)[..., None])


def _alpha_and_metadata(picture: Picture, parallel_map: ParallelMap) -> dict[str, bytes]:
    alpha = split_alpha(picture.pixels)[1]
    sections = {} if alpha is None else {"alpha": write_alpha(alpha, parallel_map)}
    return sections | metadata_sections(picture.metadata)


def _header(pixels: np.ndarray, layout: str, basis: str) -> Header:
    height, width, channels = np.atleast_3d(pixels).shape
    return Header(layout, basis, channels, 8 * pixels.itemsize, width, height, rank=0)


def kind_of(picture: Picture) -> str:
    """Tell a "photo" from a "drawing" or a "measurement". Colour under alpha 0 plays no part.

    Example:
        >>> import imgsvd
        >>> [kind_of(imgsvd.load(f"sample_images/{name}.png")) for name in ("camera", "tartan")]
        ['photo', 'drawing']
    """
    pixels = picture.pixels
    is_deep_photo = picture.was_lossy and split_alpha(pixels)[0].shape[2] == 3
    if picture.is_measurement or (pixels.itemsize == 2 and not is_deep_photo):
        return "measurement"
    if picture.valid_palette:
        return "drawing"
    cells = sample_cells(np.atleast_3d(pixels)[None])
    if split_alpha(pixels)[1] is not None:
        cells = cells[..., :-1] * (cells[..., -1:] > 0)
    has_few_levels = min(count_colours(cells), count_colours(cells.reshape(1, 1, -1, 1))) <= _FEW_LEVELS
    return "photo" if not has_few_levels and _have_grain(cells) else "drawing"


def _have_grain(cells: np.ndarray) -> bool:
    """Whether enough cells have grain: small changes that are not the same from row to row."""
    if min(cells.shape[1:3]) < 2:
        return False
    levels = cells.astype(np.int32)
    across, down = np.diff(levels, axis=2), np.diff(levels, axis=1)
    change = np.maximum(np.abs(across[:, 1:]), np.abs(down[:, :, 1:])).max(axis=3)
    is_uneven = np.diff(across, axis=1).any(axis=3)
    grain = np.mean(is_uneven & (change <= _GENTLE * (peak(cells) // 255)), axis=(1, 2))
    is_grainy = (grain > _GRAINY) | (is_uneven.mean(axis=(1, 2)) > _NOISY)
    return bool(is_grainy.mean() > min(_PHOTO_AREA, change.any(axis=(1, 2)).mean() / 2))
