"""Image compression by singular value decomposition.

Each name loads its module on first use, so importing the package costs almost nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from imgsvd import forks  # noqa: F401 (it must be ready before any thread imports the rest)
from imgsvd.errors import Error

if TYPE_CHECKING:
    from imgsvd.api.library import approximate, decode, decode_stack, encode, encode_stack, estimate_noise
    from imgsvd.api.open import load, load_stack
    from imgsvd.api.picture import Picture
    from imgsvd.linalg.svd import truncated_svd
    from imgsvd.model.picture import Metadata
    from imgsvd.model.stack import Stack
    from imgsvd.pca_report.notebook import pca
    from imgsvd.rank_sweep.experiment import sweep

__version__ = "4.0.0"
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
    "Metadata": "model.picture",
    "Picture": "api.picture",
    "Stack": "model.stack",
    "approximate": "api.library",
    "decode": "api.library",
    "decode_stack": "api.library",
    "encode": "api.library",
    "encode_stack": "api.library",
    "estimate_noise": "api.library",
    "load": "api.open",
    "load_stack": "api.open",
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
