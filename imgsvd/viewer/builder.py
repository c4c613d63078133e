"""What `view` writes: the decoder as one script, or a page that holds it and the .isvd files themselves."""

import base64
import json
import os
import re
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from imgsvd import __version__
from imgsvd.codec.container import HEADER_BYTES, read_file, read_header
from imgsvd.errors import Error
from imgsvd.files.source import opened, peek
from imgsvd.files.tree import files_under, is_folder
from imgsvd.web.page import assemble_page, bytes_element, join_modules, json_element

# Base64 adds a third, and Chromium holds no string of more than 536 million characters.
MAX_BYTES = 400_000_000

_FOLDER = Path(__file__).parent
_NO_WEIGHTS = "const PACKED_TABLES={};"
# These patterns do not recognise a script's regular expressions, so those may hold no space, quote or two slashes.
_STRING = r""""[^"\n]*"|`[^`]*`"""
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|/\*.*?\*/|//[^\n]*", re.DOTALL)
# A space is needed only between two words, and between two signs that would otherwise join into ++ or --.
_STRING_OR_SPACE = re.compile(rf"({_STRING}|(?<=\w)\s(?=\s*\w)|(?<=[+-])\s(?=\s*[+-]))|\s")


def page_bytes(files: Sequence[tuple[str, bytes]]) -> bytes:
    """A page that shows `files`, each a name and the bytes of an .isvd file. With none, it is one to drop files on."""
    page = _FOLDER / "page"
    body = [
        (page / "body.html").read_text("utf-8"),
        json_element("files", [{"name": name, "size": len(data)} for name, data in files]),
        *(bytes_element(f"file-{index}", data) for index, (_, data) in enumerate(files)),
    ]
    script = _joined_with_weights(page / "main.js")
    return assemble_page("Open .isvd files", "\n".join(body), [page / "viewer.css"], script, blobs=True)


def find_files(inputs: Sequence[str]) -> dict[Path, str]:
    """Each named file, and each .isvd file below a named folder, with its name on the page.

    A name leaves out the folders above the input, since the page is made to be shared.
    """

    def refuse(error: OSError) -> None:
        raise Error(f"{error.filename}: cannot be read ({error.strerror})")

    found: dict[Path, str] = {}
    for name in inputs:
        path = Path(name)
        if not is_folder(name):
            found.setdefault(path, path.name)
            continue
        inside = [file for file in files_under(path, refuse) if file.suffix.lower() == ".isvd"]
        if not inside:
            raise Error(f"{name}: holds no .isvd files; make them with imgsvd compress -r")
        prefix = Path(path.resolve().name if len(inputs) > 1 else "")
        for file in inside:
            found.setdefault(file, (prefix / file.relative_to(path)).as_posix())
    total = sum(os.path.getsize(path) for path in filter(os.path.isfile, found))  # noqa: PTH202
    if total > MAX_BYTES:
        raise Error(
            f"the files come to {total // 10**6:,} MB, and a page holds {MAX_BYTES // 10**6} MB; "
            "make a page with no input, and drop them on it"
        )
    return found


def read_checked(path: Path) -> bytes:
    """The bytes of an .isvd file, which must not be damaged."""
    with opened(path) as file:
        read_header(peek(file, HEADER_BYTES))
        data = file.read()
        read_file(data)
    return data


def module_text() -> str:
    """The ES module that `view --script` writes."""
    title = f"// The .isvd decoder of imgsvd {__version__}, MIT licence. Its source is in imgsvd/viewer/decoder."
    decoder = _joined_with_weights(_FOLDER / "decoder" / "index.js")
    return f"{title}\n{decoder}\nexport {{ decode, describe, show, toPng }};\n"


@cache
def _joined_with_weights(entry: Path) -> str:
    """Join `entry`, which imports the decoder, and all that it needs. Comments and spare spaces are left out."""
    code = _STRING_OR_SPACE.sub(r"\1", _STRING_OR_COMMENT.sub(r"\1", join_modules(entry)))
    before, after = code.split(_NO_WEIGHTS)
    return f"{before}const PACKED_TABLES={json.dumps(_packed_tables())};{after}"


def _packed_tables() -> dict[str, tuple[int, int, str]]:
    with np.load(_FOLDER.parent / "codec" / "patch" / "network.npz") as network:
        return {name: _packed(table) for name, table in network.items()}


def _packed(table: np.ndarray) -> tuple[int, int, str]:
    """The entries' common divisor, a row's length, and the differences between rows, deflated and in base64."""
    unit = int(np.gcd.reduce(table, axis=None))
    rows = table.reshape(-1, table.shape[-1] if table.ndim > 1 else 1).astype(np.int64) // unit
    steps = np.diff(rows, axis=0, prepend=0).ravel()
    # With the sign in the lowest bit, and the high bytes apart, most of those are zero and deflate away.
    folded = np.where(steps < 0, -2 * steps - 1, 2 * steps)
    halves = np.stack([folded % 256, folded // 256]).astype(np.uint8)
    return unit, rows.shape[1], base64.b64encode(zlib.compress(halves.tobytes(), 9)).decode()
