"""`imgsvd decompress`."""

from pathlib import Path
from typing import Annotated

import typer

from imgsvd.cli import options
from imgsvd.cli.batch_report import limit_blas_threads, run_and_report
from imgsvd.errors import UsageError

EXAMPLES = """
imgsvd decompress photo.isvd                 photo.decoded.png
imgsvd decompress photo.isvd -o photo.webp   the name picks the format
imgsvd decompress photo-rank-040.isvd -k 10  a lower rank from a rank file
imgsvd decompress -r small -o back           a whole tree, mirrored
imgsvd decompress - < photo.isvd > copy.png  in a pipe
"""

_FORMATS = {"png": "png", "jpg": "jpg", "jpeg": "jpg", "webp": "webp", "tif": "tiff", "tiff": "tiff"}


def decompress(
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT", help=".isvd files, folders with -r, or - for a pipe.")
    ],
    output: options.BatchOutput = None,
    rank: Annotated[
        int | None,
        typer.Option("--rank", "-k", min=1, metavar="N", help="Use only the first N components of a rank file."),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option("--format", metavar="png|jpg|webp|tiff", help="The format to write.  [default: by -o, or png]"),
    ] = None,
    recursive: options.Recursive = False,
    jobs: options.Jobs = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Turn .isvd files back into ordinary images.

    PNG, TIFF and WebP are written without further loss, and JPEG at quality 95.
    """
    chosen = None if format is None else _format(format, f"--format {format}")
    limit_blas_threads(1)

    from imgsvd.batch.plan import is_one_file, make_plan
    from imgsvd.batch.tasks import Decompress

    if output and is_one_file(inputs, output) and (suffix := Path(output).suffix):
        named = _format(suffix[1:], f"-o {output}")
        if chosen not in (None, named):
            raise UsageError(f"-o {output} and --format {format} disagree; leave one out")
        chosen = named
    task = Decompress(chosen or "png", rank)
    plan = make_plan(
        inputs,
        output,
        suffix=f".decoded.{task.format}",
        wanted=lambda path: path.suffix.lower() == ".isvd",
        recursive=recursive,
        force=force,
    )
    run_and_report(plan, task, jobs, "decompress", as_json)


def _format(name: str, option: str) -> str:
    if name.lower() not in _FORMATS:
        raise UsageError(f"{option}: decompress writes png, jpg, webp or tiff; choose one of those")
    return _FORMATS[name.lower()]
