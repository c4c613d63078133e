"""The decoder under decoder/ as one script, with the network's weights in it."""

import base64
import json
import re
import zlib
from functools import cache
from pathlib import Path

import numpy as np

from imgsvd import __version__
from imgsvd.web.page import join_modules

FOLDER = Path(__file__).parent
_NO_WEIGHTS = "const PACKED_TABLES={};"
# These patterns do not recognise a script's regular expressions, so those may hold no space, quote or two slashes.
_STRING = r""""[^"\n]*"|`[^`]*`"""
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|/\*.*?\*/|//[^\n]*", re.DOTALL)
# A space is needed only between two words, and between two signs that would otherwise join into ++ or --.
_STRING_OR_SPACE = re.compile(rf"({_STRING}|(?<=\w)\s(?=\s*\w)|(?<=[+-])\s(?=\s*[+-]))|\s")


def module_text() -> str:
    """The ES module that `view --script` writes."""
    title = f"// The .isvd decoder of imgsvd {__version__}, MIT licence. Its source is in imgsvd/viewer/decoder."
    decoder = joined_with_weights(FOLDER / "decoder" / "index.js")
    return f"{title}\n{decoder}\nexport {{ decode, describe, show, toPng }};\n"


@cache
def joined_with_weights(entry: Path) -> str:
    """Join `entry`, which imports the decoder, and all that it needs. Comments and spare spaces are left out."""
    code = _STRING_OR_SPACE.sub(r"\1", _STRING_OR_COMMENT.sub(r"\1", join_modules(entry)))
    before, after = code.split(_NO_WEIGHTS)
    return f"{before}const PACKED_TABLES={json.dumps(_packed_tables())};{after}"


def _packed_tables() -> dict[str, tuple[int, int, str]]:
    with np.load(FOLDER.parent / "codec" / "patch" / "network.npz") as network:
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
