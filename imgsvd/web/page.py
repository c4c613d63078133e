"""Join styles, scripts and markup into one HTML file that needs nothing else."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Iterable
from pathlib import Path
from string import Template

_FOLDER = Path(__file__).parent
_IMPORT = re.compile(r'^import \{[^}]*\} from "([^"]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=const|let|class|function|async)", re.MULTILINE)


def assemble_page(title: str, body: str, styles: Iterable[Path], script: str, *, blobs: bool = False) -> bytes:
    """A page whose policy lets the browser run its own script and style, and fetch nothing.

    `title` is text, and `body` is markup. The `styles` follow the shared ones. With `blobs`, the script may also
    use blob: addresses for workers and pictures.
    """
    style = "\n".join(path.read_text("utf-8") for path in (_FOLDER / "base.css", _FOLDER / "controls.css", *styles))
    sources = "img-src data: blob:; worker-src blob:" if blobs else "img-src data:"
    page = Template((_FOLDER / "shell.html").read_text("utf-8")).substitute(
        policy=f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; {sources}; "
        "base-uri 'none'; form-action 'none'",
        title=html.escape(title),
        style=style,
        body=body,
        script=script,
    )
    return page.encode(errors="replace")


def join_modules(entry: Path) -> str:
    """One script from an ES module and all that it imports, since a page opened from disk cannot import.

    Each module comes once, after those it needs, and they all share one scope. So their top-level names must differ,
    and they keep to `import { name } from "./file.js";` and to `export` in front of a declaration.
    """
    seen: set[Path] = set()
    parts: list[str] = []

    def add(path: Path) -> None:
        if path in seen:
            return
        seen.add(path)
        source = path.read_text("utf-8")
        for needed in _IMPORT.findall(source):
            add((path.parent / needed).resolve())
        parts.append(_EXPORT.sub("", _IMPORT.sub("", source)))

    add(entry.resolve())
    return "\n".join(parts)


def json_element(name: str, value: object) -> str:
    """An element with the id `name` that holds `value` as JSON. No text in it can close the element."""
    text = json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return f'<script id="{name}" type="application/json">{text}</script>'


def bytes_element(name: str, data: bytes) -> str:
    """An element with the id `name` that holds `data` in base64, for `embeddedBytes` in dom.js."""
    return f'<script id="{name}" type="application/octet-stream">{base64.b64encode(data).decode()}</script>'


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
