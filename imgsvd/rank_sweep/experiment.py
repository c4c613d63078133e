"""The rank experiment: one picture at several ranks, each as a real file, and measured."""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from numbers import Integral

from numpy.typing import ArrayLike

from imgsvd.codec.decoder import decoded_psnr
from imgsvd.codec.encoder import encode_factors
from imgsvd.codec.rank import check_numbers
from imgsvd.errors import Error, UsageError
from imgsvd.files.images.colour import to_gray
from imgsvd.files.images.export import image_bytes
from imgsvd.linalg.approximation import decompose
from imgsvd.linalg.energy import decompose_for_energy, residual_energy
from imgsvd.linalg.rank import DEFAULT_RANKS, Rank, count_numbers, resolve_ranks
from imgsvd.linalg.svd import Factors
from imgsvd.metrics import psnr, ssim
from imgsvd.picture import Picture, as_picture
from imgsvd.rank_sweep.folder import Row
from imgsvd.rank_sweep.result import CURVE_RANKS, JPEG_QUALITY, Progress, Sweep, Zoom, rank_picture, silent

_RANKS_AT_ONCE = 2  # each holds a few copies of the picture, so this bounds the memory


def sweep(
    image: Picture | ArrayLike,
    ranks: Iterable[Rank] | Rank = DEFAULT_RANKS,
    *,
    energy: float | None = None,
    gray: bool = False,
    zoom: Zoom | None = None,
    name: str | None = None,
    progress: Progress = silent,
) -> Sweep:
    """Approximate a picture at each rank, compress each approximation, and measure both.

    A rank is a whole number or "full". `energy`, from 0 to 1, adds the smallest rank that keeps that share of Σσ².
    `zoom` is the x, y, width and height of a crop for the grid, and `name` goes in the figures' titles.
    `progress(done, total, label)` is called before each step. Nothing is written until `Sweep.save`.
    """
    source = as_picture(image)
    shape = source.pixels.shape
    if isinstance(ranks, str) or not isinstance(ranks, Iterable):
        ranks = [ranks]
    wanted, notices = resolve_ranks(ranks, shape)
    if energy is not None and not 0 < energy <= 1:
        raise UsageError(f"energy is a share above 0 and up to 1, such as 0.99, not {energy}")
    if not wanted and energy is None:
        raise UsageError("there is no rank to try; give at least one, or an energy")
    check_numbers(shape[:2] if gray else shape, max(wanted, default=1))
    if zoom is not None:
        _check_zoom(zoom, shape)
    if source.frames > 1:
        notices.append(f"the file holds {source.frames} pictures; using only the first")

    # The results are made to be handed round, so they keep only what the colours need.
    original = to_gray(source) if gray else source
    original = replace(original, metadata=replace(original.metadata, exif=None, xmp=None))

    progress(0, len(wanted) + 1, "Decomposing")
    least_rank, energy_rank = max([*wanted, CURVE_RANKS]), None
    if energy is None:
        factors = decompose(original.pixels, least_rank)
    else:
        factors, energy_rank = decompose_for_energy(original.pixels, energy, least_rank)
        wanted = sorted({*wanted, energy_rank})

    rows, files = [], {}
    measure = partial(_measure, original, factors, residual_energy(original.pixels, factors, 0))
    with ThreadPoolExecutor(_RANKS_AT_ONCE) as pool:
        results = pool.map(measure, wanted)
        for done, rank in enumerate(wanted, 1):
            progress(done, len(wanted) + 1, f"Measuring rank {rank}")
            row, files[rank] = next(results)
            rows.append(row)
    return Sweep(
        rows=rows,
        files=files,
        factors=factors,
        original=original,
        made_gray=original.pixels.shape != shape,
        energy_rank=energy_rank,
        notices=(*source.notices, *notices),
        name=name,
        zoom=zoom,
    )


def _measure(original: Picture, factors: list[Factors], whole_energy: float, rank: int) -> tuple[Row, bytes]:
    """One rank's row of the report, and its .isvd file."""
    pixels = original.pixels
    data = encode_factors(original, factors, rank)
    isvd_psnr = decoded_psnr(pixels, data)
    picture = rank_picture(original, factors, rank)
    lost = residual_energy(pixels, factors, rank) / whole_energy if whole_energy else 0.0
    row = Row(
        rank=rank,
        numbers=count_numbers(rank, pixels.shape[0], pixels.shape[1], len(factors)),
        isvd_bytes=len(data),
        isvd_psnr=isvd_psnr,
        jpeg_bytes=_jpeg_bytes(picture),
        psnr=psnr(pixels, picture.pixels),
        ssim=ssim(pixels, picture.pixels),
        relative_error=math.sqrt(lost),
        energy=1 - lost,
    )
    return row, data


def _jpeg_bytes(picture: Picture) -> int | None:
    try:
        return len(image_bytes(picture, "jpg", quality=JPEG_QUALITY))
    except Error:  # a side longer than JPEG holds
        return None


def _check_zoom(zoom: Sequence[int], shape: tuple[int, ...]) -> None:
    whole = len(zoom) == 4 and all(isinstance(number, Integral) for number in zoom)
    if not whole or min(zoom[:2]) < 0 or min(zoom[2:]) < 1:
        raise UsageError(f"the zoom is X,Y,W,H in whole pixels from the top left, with W and H above 0, not {zoom}")
    x, y, width, height = zoom
    if x + width > shape[1] or y + height > shape[0]:
        raise Error(
            f"the zoom {x},{y},{width},{height} reaches outside the {shape[1]}×{shape[0]} image; move or shrink it"
        )
