"""Join the files under page/ and a lesson's data into one HTML file that needs nothing else."""

import base64
import hashlib
from collections.abc import Iterable
from importlib.resources import files
from string import Template

from imgsvd.lesson.content import Lesson
from imgsvd.lesson.packing import pack

_SECTIONS = ("rank", "layers", "spectrum", "gallery", "denoising", "pca", "codec")
_STYLES = ("base", "widgets", "parts")
# Browsers refuse imports on a page opened from disk, so the scripts share one module: tools, parts, then the start.
_SCRIPTS = (
    *("numbers", "dom", "unpack", "layer-sum", "svd", "model"),
    *("paint", "outer-product", "scales", "controls", "chart"),
    *("cover", "loupe", "diagram", "rank", "layers", "spectrum", "gallery", "denoising", "cloud", "strips", "codec"),
    *("quiz", "main"),
)


def page_bytes(lesson: Lesson) -> bytes:
    """The page. Its policy lets the browser run its own script and style, and fetch nothing."""
    style = _joined(f"styles/{name}.css" for name in _STYLES)
    script = _joined(f"scripts/{name}.js" for name in _SCRIPTS)
    facts, arrays = pack(lesson)
    page = Template(_source("shell.html")).substitute(
        policy=f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
        style=style,
        cover=_source("parts/cover.html"),
        sections=_joined(f"parts/{name}.html" for name in _SECTIONS),
        quiz=_source("parts/quiz.html"),
        facts=facts,
        arrays=arrays,
        script=script,
    )
    return page.encode()


def _source(path: str) -> str:
    return files("imgsvd.lesson").joinpath("page", *path.split("/")).read_text(encoding="utf-8")


def _joined(paths: Iterable[str]) -> str:
    return "\n".join(map(_source, paths))


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
