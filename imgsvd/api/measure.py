"""How far a file is from the picture or the stack that it was made from. It is found by decoding the file."""

import math
from typing import NamedTuple

import numpy as np

from imgsvd.api.prepare import Image
from imgsvd.codec.container import read_file
from imgsvd.files.images.colour import over_white, to_8_bits
from imgsvd.files.images.reading import read_image
from imgsvd.model.metrics import errors, psnr_from_mse
from imgsvd.model.picture import Picture, peak, split_alpha
from imgsvd.model.stack import Stack

_HIDDEN_COLOUR = "the colour under fully transparent pixels is replaced; --lossless keeps it"
_DIM = 1 / 4  # of the type's range: the most that the bulk of a dim stack's samples reach


class Measures(NamedTuple):
    """Errors are in the samples' own units."""

    layout: str
    psnr: float
    rmse: float
    max_error: float
    exact: bool  # whether it gives back the input file's own values
    notices: tuple[str, ...] = ()
    components: int | None = None  # this and the rest are for stacks
    worst_frame: str | None = None
    worst_frame_rmse: float | None = None
    frame_rmse: list[float] | None = None
    frame_max_error: list[float] | None = None
    comes_back: str | None = None  # "same bytes", "same values" or "same tags", if the file has a shell
    mean_error: float | None = None  # the decoded samples less the originals: above 0 if they became brighter
    kept_share: float | None = None  # of the valid samples, those that compressing to the noise stored as they are
    is_dim: bool = False  # whether the samples fill so little of their type's range that the PSNR flatters


def measure(image: Image, data: bytes, *, threads: int | None = None) -> Measures:
    """Decode an .isvd file piece by piece, and compare it with the image."""
    return _of_picture(image, data, threads) if isinstance(image, Picture) else _of_stack(image, data, threads)


def measure_export(picture: Picture, data: bytes) -> Measures:
    """The same for an ordinary image file. A change of depth, or the loss of alpha, is not counted as an error."""
    pixels, copy = picture.pixels, read_image(data).pixels
    exact = np.array_equal(copy, pixels) and not picture.altered
    pixels = to_8_bits(pixels) if copy.dtype != pixels.dtype else pixels
    pixels = over_white(pixels) if split_alpha(copy)[1] is None else pixels
    found = errors(pixels, np.atleast_3d(copy)[..., : split_alpha(pixels)[0].shape[2]])
    return Measures("image", psnr_from_mse(found.mse, peak(pixels)), found.rmse, found.largest, exact)


def _of_picture(picture: Picture, data: bytes, threads: int | None) -> Measures:
    from imgsvd.codec.picture.decoder import decode_picture, picture_errors

    pixels, (header, sections) = picture.pixels, read_file(data)
    found = picture_errors(pixels, data, threads=threads)
    rounding_mse, largest_rounding = picture.rounding  # the figures are against the file's own floats
    mse, is_same = found.mse + rounding_mse, found.largest == 0 and not picture.altered
    alpha = split_alpha(pixels)[1]
    hides_a_change = False
    if is_same and alpha is not None and not alpha.all():  # the errors leave out the transparent pixels
        hides_a_change = not np.array_equal(decode_picture(data, threads=threads).pixels, pixels)
    return Measures(
        layout=header.layout,
        psnr=psnr_from_mse(mse, peak(pixels)),
        rmse=math.sqrt(mse),
        max_error=found.largest + largest_rounding,
        exact=is_same and not hides_a_change and ("palette" in sections or not picture.valid_palette),
        notices=(_HIDDEN_COLOUR,) if hides_a_change else _loss_notices(math.sqrt(mse), _deviation(pixels)),
    )


def _of_stack(stack: Stack, data: bytes, threads: int | None) -> Measures:
    from imgsvd.codec.stack.decoder import describe_components, measure_frames
    from imgsvd.codec.stack.shell import read_index

    header, sections = read_file(data)
    sums, signed_sums, largest, kept = measure_frames(stack, data, threads=threads)
    groups = describe_components(data)
    comes_back = read_index(sections["shell"])["comes_back"] if "shell" in sections else None
    has_new_overviews = comes_back == "same tags" and stack.shell and stack.shell.files[0].layout.get("overviews")
    measures = Measures(
        layout=header.layout,
        psnr=math.inf,
        rmse=0.0,
        max_error=float(largest.max()),
        exact=not (largest.any() or stack.altered or has_new_overviews),
        components=sum(len(group.component_bytes) for group in groups) if groups else None,
        worst_frame_rmse=0.0,
        frame_rmse=sums.tolist(),
        frame_max_error=largest.tolist(),
        comes_back=comes_back,
        mean_error=0.0,
    )
    if not largest.any():
        return measures
    counts, means, deviations = stack.statistics
    brightest = float((np.abs(means) + 3 * deviations)[counts > 0].max(initial=0))
    spreads, counts = (counts * deviations**2).sum(axis=1), counts.sum(axis=1)
    by_frame, mse = np.sqrt(sums / counts.clip(1)), float(sums.sum() / counts.sum())
    # A constant frame has no spread to lose, so it is the worst only if no other has an error.
    shares = np.divide(sums, spreads, out=np.zeros_like(sums), where=spreads > 0)
    worst = int((shares if shares.any() else sums).argmax())
    return measures._replace(
        psnr=psnr_from_mse(mse, stack.peak),
        rmse=math.sqrt(mse),
        notices=_loss_notices(math.sqrt(mse), math.sqrt(spreads.sum() / counts.sum())),
        worst_frame=stack.names[worst],
        worst_frame_rmse=float(by_frame[worst]),
        frame_rmse=by_frame.tolist(),
        mean_error=float(signed_sums.sum() / counts.sum()),
        kept_share=None if kept is None else float(kept.sum() / counts.sum()),
        is_dim=stack.pixels.dtype in (np.uint8, np.uint16) and brightest < _DIM * stack.peak,
    )


def _deviation(pixels: np.ndarray) -> float:
    """The standard deviation of the visible colours, from a subset of them."""
    step = math.isqrt(pixels.size // 2**16) + 1
    colour, alpha = split_alpha(pixels[::step, ::step])
    visible = colour if alpha is None else colour[alpha > 0]
    return float(visible.std(dtype=np.float64)) if visible.size else 0.0


def _loss_notices(rmse: float, deviation: float) -> tuple[str, ...]:
    """A high PSNR can hide a large loss, where the data fills little of its type's range."""
    if rmse <= deviation / 2 or not deviation:
        return ()
    figures = f"its RMSE, {rmse:.3g}, is over half of the samples' standard deviation, {deviation:.3g}"
    return (f"most of the data is gone: {figures}. If that was not just noise, give a smaller --rmse",)
