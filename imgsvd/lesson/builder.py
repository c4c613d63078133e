"""Join the files under page/ and a lesson's data into one HTML file that needs nothing else."""

import base64
import math
import zlib
from dataclasses import is_dataclass
from pathlib import Path
from string import Template

import numpy as np

from imgsvd.files.images.export import image_bytes
from imgsvd.lesson.content import Lesson
from imgsvd.lesson.formulas import with_mathml
from imgsvd.linalg.spectrum import Spectrum
from imgsvd.linalg.svd import Factors
from imgsvd.model.picture import Picture
from imgsvd.web.page import assemble_page, bytes_element, join_modules, json_element

_PAGE = Path(__file__).with_name("page")
_TITLE = "Low-rank approximation"  # never the picture's name: the tab is in sight during the quiz
_SECTIONS = ("rank", "layers", "spectrum", "gallery", "denoising", "pca", "codec", "stack")
_STYLES = ("text", "widgets", "parts")

# Rounding σu and σv to this step leaves each pixel, at any rank, an error with a standard deviation of at most
# step/√6. That is a tenth of the half level that would change a pixel, so the full sum rounds to the original.
_STEP = 1 / 8


def page_bytes(lesson: Lesson) -> bytes:
    arrays = bytearray()
    facts = _plain(lesson, arrays)
    body = Template((_PAGE / "body.html").read_text("utf-8")).substitute(
        cover=_part("cover"),
        sections="\n".join(map(_part, _SECTIONS)),
        quiz=_part("quiz"),
        facts=json_element("facts", facts),
        arrays=bytes_element("arrays", zlib.compress(arrays, 4)),
    )
    styles = [_PAGE / "styles" / f"{name}.css" for name in _STYLES]
    return assemble_page(_TITLE, body, styles, join_modules(_PAGE / "scripts" / "main.js"))


def _part(name: str) -> str:
    return with_mathml((_PAGE / "parts" / f"{name}.html").read_text("utf-8"))


def _plain(value: object, block: bytearray) -> object:
    """The value as JSON can hold it, with its large arrays appended to `block`. unpack.js is the inverse."""
    match value:
        case Picture():
            height, width = value.pixels.shape[:2]
            url = "data:image/webp;base64," + base64.b64encode(image_bytes(value, "webp")).decode()
            return {"url": url, "width": width, "height": height}
        case Factors(u, s, vt):
            return {"u": _vectors(u.T, s, block), "s": s.tolist(), "v": _vectors(vt, s, block)}
        case Spectrum():  # the page's curves start at rank 0
            lost = float(value.tails[0] > 0)
            curves = [1 - lost, *value.energies], [1 - lost, *value.sigma_shares], [lost, *value.errors]
            return dict(zip(("energy", "sigma_share", "error"), curves, strict=True))
        case np.ndarray() if value.dtype.kind == "u":
            return {"packed": "matrix", "start": _append(value.astype(np.uint16), block), "shape": value.shape}
        case np.ndarray():
            return value.tolist()
        case list() | tuple():
            return [_plain(item, block) for item in value]
        case float() if math.isinf(value):
            return {"packed": "infinity"}
        case _ if is_dataclass(value):
            return {name: _plain(item, block) for name, item in vars(value).items()}
    return value


def _vectors(rows: np.ndarray, sigmas: np.ndarray, block: bytearray) -> object:
    """Each vector rounded to its own step. A weak one gets 8 bits, enough to draw it, and a strong one up to 16."""
    peaks = abs(rows).max(axis=1)
    with np.errstate(divide="ignore"):
        steps = np.clip(_STEP / sigmas, peaks / 32767, peaks / 127)
    multiples = np.rint(rows / np.where(peaks > 0, steps, 1)[:, None]).astype(np.int32)
    # With the sign in the lowest bit, most high bytes are zero.
    start = _append(2 * abs(multiples) + (multiples < 0), block)
    return {"packed": "vectors", "start": start, "length": rows.shape[1], "steps": steps.tolist()}


def _append(values: np.ndarray, block: bytearray) -> int:
    """Add the low bytes and then the high ones, which deflate well on their own. Gives where they start."""
    block.extend(np.stack([values % 256, values // 256]).astype(np.uint8).tobytes())
    return len(block) - 2 * values.size
