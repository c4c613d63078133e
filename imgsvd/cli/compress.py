"""`imgsvd compress`."""

import math
import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

from imgsvd.cli import options
from imgsvd.cli.batch_report import limit_blas_threads, run_and_report
from imgsvd.cli.ranks import parse_ranks
from imgsvd.cores import usable_cores
from imgsvd.errors import UsageError

EXAMPLES = """
imgsvd compress photo.jpg                    photo.isvd, at quality 75
imgsvd compress photo.jpg --size 200kB       the best that fits in 200 kB
imgsvd compress scan.tif --psnr 40           the smallest that reaches 40 dB
imgsvd compress photo.jpg -k 20,40 -o ranks  the textbook rank-k factors
imgsvd compress -r photos -o small           a whole tree, mirrored
imgsvd compress - < photo.png > photo.isvd   in a pipe
"""

_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?|\.\d+) *(?:([kmg])(i?))?b?", re.IGNORECASE)


def compress(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT", help="Images, folders with -r, or - for a pipe.")],
    output: options.BatchOutput = None,
    quality: Annotated[
        int | None,
        typer.Option("--quality", "-q", min=1, max=100, metavar="N", help="Quality to the eye, much as in JPEG."),
    ] = None,
    size: Annotated[
        str | None, typer.Option("--size", metavar="BYTES", help="The most that a file may take, such as 200kB.")
    ] = None,
    psnr: Annotated[float | None, typer.Option("--psnr", metavar="DB", help="The least PSNR to reach.")] = None,
    ranks: Annotated[
        list[str] | None,
        typer.Option("--rank", "-k", metavar="RANKS", help="Store the whole image's rank-k factors: 20, or 20,40."),
    ] = None,
    gray: options.Gray = False,
    strip: Annotated[bool, typer.Option("--strip", help="Drop EXIF and XMP. The colour profile stays.")] = False,
    keep_location: Annotated[
        bool, typer.Option("--keep-location", help="Keep the place where a photo was taken.")
    ] = False,
    frame: Annotated[
        int | None, typer.Option("--frame", min=1, metavar="N", help="Which frame or page to take, counted from 1.")
    ] = None,
    recursive: options.Recursive = False,
    jobs: options.Jobs = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Compress images to .isvd files.

    Give at most one of -q, --size, --psnr and -k. With none the quality is 75, and an image that would not become
    smaller is skipped.
    """
    targets = [
        name
        for name, value in {"-q": quality, "--size": size, "--psnr": psnr, "-k": ranks}.items()
        if value is not None
    ]
    if len(targets) > 1:
        raise UsageError(f"{' and '.join(targets)} each set the target; give only one")
    if strip and keep_location:
        raise UsageError("--strip drops the location that --keep-location keeps; give only one")
    if psnr is not None and not 0 < psnr < math.inf:
        raise UsageError(f"--psnr takes a number of decibels above 0, such as 38, not {psnr:g}")
    limit, wanted_ranks = None if size is None else parse_size(size), parse_ranks(*ranks or ())
    # A whole image's SVD is the only work that is better spread by NumPy than by files and tiles.
    limit_blas_threads((jobs or usable_cores()) if ranks and len(inputs) == 1 and not recursive else 1)

    from imgsvd.batch.plan import is_one_file, make_plan
    from imgsvd.batch.tasks import Compress
    from imgsvd.files.tree import IMAGE_SUFFIXES, is_image

    if output and Path(output).suffix.lower() in IMAGE_SUFFIXES and is_one_file(inputs[:1], output):
        raise UsageError(
            f"-o {output}: compress writes only .isvd files; for an ordinary image of rank k use "
            "'imgsvd sweep --format jpg', or compress and then 'imgsvd decompress'"
        )
    if not output and len(inputs) == 2 and inputs[1].lower().endswith(".isvd") and not Path(inputs[1]).exists():
        raise UsageError(f"{inputs[1]} is not there to compress; to name the output, write -o {inputs[1]}")
    task = Compress(quality, limit, psnr, wanted_ranks, gray, strip, keep_location, frame)
    plan = make_plan(
        inputs,
        output,
        suffix=".isvd",
        wanted=is_image,
        several_each=task.several_each,
        recursive=recursive,
        force=force,
    )
    run_and_report(plan, task, jobs, "compress", as_json)


def parse_size(text: str) -> int:
    """Read 5000, 200kB or 1.5MB, in powers of 1,000; or 200KiB, in powers of 1,024."""
    if match := _SIZE.fullmatch(text.strip()):
        number, prefix, binary = match.groups()
        if size := int(Decimal(number) * (1024 if binary else 1000) ** " kmg".index((prefix or " ").lower())):
            return size
    raise UsageError(f"--size takes a number of bytes above 0, such as 5000, 200kB or 1.5MB, not {text!r}")
