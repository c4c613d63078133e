"""The small files in which GDAL keeps an image's coordinates, mask or no-data value beside it."""

import os
from pathlib import Path


def sidecar_suffixes(path: Path) -> list[str]:
    """The suffixes of those that this image has, such as ".tfw" for a TIFF's world file."""
    own = path.suffix
    names = {suffix: f"{path}{suffix}" for suffix in (".aux.xml", ".msk")}
    for world in (f"{own[:2]}{own[-1]}w", f"{own}w", ".wld") if own else ():
        names[world] = str(path.with_suffix(world.upper() if own.isupper() else world))
    return [suffix for suffix, name in names.items() if os.path.isfile(name)]  # noqa: PTH113 (a name may be too long)
