"""Join the files under page/ and a lesson's data into one HTML file that needs nothing else."""

from pathlib import Path
from string import Template

from imgsvd.lesson.content import Lesson
from imgsvd.lesson.packing import pack
from imgsvd.web.page import assemble_page, bytes_element, join_modules, json_element

_PAGE = Path(__file__).with_name("page")
_TITLE = "Low-rank approximation"  # never the picture's name: the tab is in sight during the quiz
_SECTIONS = ("rank", "layers", "spectrum", "gallery", "denoising", "pca", "codec", "stack")
_STYLES = ("text", "widgets", "parts")


def page_bytes(lesson: Lesson) -> bytes:
    facts, arrays = pack(lesson)
    body = Template((_PAGE / "body.html").read_text("utf-8")).substitute(
        cover=_part("cover"),
        sections="\n".join(map(_part, _SECTIONS)),
        quiz=_part("quiz"),
        facts=json_element("facts", facts),
        arrays=bytes_element("arrays", arrays),
    )
    styles = [_PAGE / "styles" / f"{name}.css" for name in _STYLES]
    return assemble_page(_TITLE, body, styles, join_modules(_PAGE / "scripts" / "main.js"))


def _part(name: str) -> str:
    return (_PAGE / "parts" / f"{name}.html").read_text("utf-8")
