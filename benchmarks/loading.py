"""The time to read a file as a ratio to Pillow's: warm in one process, and as a whole process.

python benchmarks/loading.py IMAGE_OR_FOLDER...
"""

import subprocess
import sys
from pathlib import Path

from common import image_paths, side_by_side

# Each leaves upright pixels in an array.
OWN = "import imgsvd; imgsvd.load(path).pixels"
PILLOW = "import numpy; from PIL import Image, ImageOps; numpy.asarray(ImageOps.exif_transpose(Image.open(path)))"


def as_process(script: str, path: Path) -> None:
    subprocess.run([sys.executable, "-c", f"import sys; path = sys.argv[1]; {script}", path], check=True)


def row(path: Path) -> str:
    seconds = side_by_side(
        {
            "warm": lambda: exec(OWN, {"path": path}),
            "Pillow warm": lambda: exec(PILLOW, {"path": path}),
            "process": lambda: as_process(OWN, path),
            "Pillow process": lambda: as_process(PILLOW, path),
        }
    )
    ratios = (seconds[kind] / seconds[f"Pillow {kind}"] for kind in ("warm", "process"))
    return f"| {path.name} | " + " | ".join(f"{ratio:.2f}" for ratio in ratios) + " |"


if __name__ == "__main__":
    print("| File | `load` ÷ Pillow, warm | As a whole process |")
    print("|---" * 3 + "|")
    for path in image_paths(map(Path, sys.argv[1:])):
        print(row(path), flush=True)
