"""The decoder under decoder/ as one script, with the network's weights in it."""

import base64
import re
import zlib
from pathlib import Path

import numpy as np

from imgsvd import __version__
from imgsvd.web.page import join_modules

FOLDER = Path(__file__).parent
_NETWORK = FOLDER.parent / "codec" / "patch" / "network.npz"
_NO_WEIGHTS = 'const PACKED_NETWORK = "";'
_COMMENT_OR_INDENT = re.compile(r"^ *(/\*\*.*?\*/\n|//[^\n]*\n)?", re.DOTALL | re.MULTILINE)


def module_text() -> str:
    """The ES module that `view --script` writes."""
    title = f"// The .isvd decoder of imgsvd {__version__}, MIT licence. Its source is in imgsvd/viewer/decoder.\n"
    return f"{title}{joined_with_weights(FOLDER / 'decoder' / 'index.js')}export {{ decode, describe, show, toPng }};\n"


def joined_with_weights(entry: Path) -> str:
    """Join `entry`, which imports the decoder, and all that it needs. Comments and indents stay behind."""
    before, after = _COMMENT_OR_INDENT.sub("", join_modules(entry)).split(_NO_WEIGHTS)
    return f'{before}const PACKED_NETWORK = "{base64.b64encode(_packed_network()).decode()}";{after}'


def _packed_network() -> bytes:
    """All the arrays as one run of int32, with the first byte of each, then the second, and so on: it deflates best."""
    with np.load(_NETWORK) as network:
        values = np.concatenate([network[name].ravel() for name in ("embeddings", "outputs", "logistic")])
    folded = np.where(values < 0, -2 * values - 1, 2 * values)  # the sign in the lowest bit leaves high bytes at 0
    return zlib.compress(folded.astype("<u4").view(np.uint8).reshape(-1, 4).T.tobytes(), 9)
