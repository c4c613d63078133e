"""A GIF of a picture sharpening as its rank grows. GIF, because every slide program plays it."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_LONG_SIDE = 720
_STEPS = 24
_CAPTION_HEIGHT, _CAPTION_WIDTH = 48, 160
_CAPTION_GRAYS = (0, 51, 102, 153, 204, 255)  # in every palette, so that the caption does not flicker
_STEP_MILLISECONDS, _PAUSE_MILLISECONDS = 250, 1200


def animation_bytes(view: Callable[[int], Callable[[int | None], np.ndarray]], top_rank: int) -> bytes:
    """Ranks from 1 to `top_rank`, closer together at the low end where each one shows, and then the original.

    `view(long_side)` gives what draws a rank, or the original for None.
    """
    at = view(_LONG_SIDE)
    ranks = np.unique(np.geomspace(1, top_rank, _STEPS).round().astype(int))
    frames = [_frame(at(rank), f"k = {rank}") for rank in ranks]
    frames.append(_frame(at(None), "Original"))

    durations = [_STEP_MILLISECONDS] * len(frames)
    durations[0] = durations[-2] = durations[-1] = _PAUSE_MILLISECONDS
    file = io.BytesIO()
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return file.getvalue()


def _frame(pixels: np.ndarray, caption: str) -> Image.Image:
    image = Image.fromarray(pixels)
    enlargement = _LONG_SIDE // max(image.size)
    image = image.resize((image.width * enlargement, image.height * enlargement), Image.Resampling.NEAREST)
    frame = Image.new(image.mode, (max(image.width, _CAPTION_WIDTH), image.height + _CAPTION_HEIGHT), "white")
    frame.paste(image, ((frame.width - image.width) // 2, 0))
    centre = frame.width / 2, image.height + _CAPTION_HEIGHT / 2
    ImageDraw.Draw(frame).text(centre, caption, "black", ImageFont.load_default(28), anchor="mm")
    if frame.mode == "L":
        return frame
    # A palette of its own for each frame, dithered so that skies show no bands that the SVD did not make.
    palette = image.quantize(256 - len(_CAPTION_GRAYS))
    palette.putpalette([*(palette.getpalette() or []), *np.repeat(_CAPTION_GRAYS, 3).tolist()])
    return frame.quantize(palette=palette)
