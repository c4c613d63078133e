"""Image compression by singular value decomposition.

Each name loads its module on first use, so importing the package costs almost nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from imgsvd import forks  # noqa: F401 (it must be ready before any thread imports the rest)
from imgsvd.errors import Error

if TYPE_CHECKING:
    from imgsvd.linalg.svd import truncated_svd
    from imgsvd.pca_report.notebook import pca
    from imgsvd.picture import Metadata, Picture
    from imgsvd.rank_sweep.experiment import sweep
    from imgsvd.stack import Stack
    from imgsvd.subjects.coding import approximate, decode, decode_stack, encode, encode_stack, estimate_noise
    from imgsvd.subjects.loading import load, load_stack

__version__ = "3.0.0"
__all__ = [
    "Error",
    "Metadata",
    "Picture",
    "Stack",
    "approximate",
    "decode",
    "decode_stack",
    "encode",
    "encode_stack",
    "estimate_noise",
    "load",
    "load_stack",
    "pca",
    "sweep",
    "truncated_svd",
]

_HOMES = {
    "Metadata": "picture",
    "Picture": "picture",
    "Stack": "stack",
    "approximate": "subjects.coding",
    "decode": "subjects.coding",
    "decode_stack": "subjects.coding",
    "encode": "subjects.coding",
    "encode_stack": "subjects.coding",
    "estimate_noise": "subjects.coding",
    "load": "subjects.loading",
    "load_stack": "subjects.loading",
    "pca": "pca_report.notebook",
    "sweep": "rank_sweep.experiment",
    "truncated_svd": "linalg.svd",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'imgsvd' has no attribute {name!r}")
    return getattr(import_module(f"imgsvd.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
