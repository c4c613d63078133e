"""`imgsvd compress`."""

from pathlib import Path
from typing import Annotated

import typer

from imgsvd.cli import options
from imgsvd.cli.batch_report import limit_blas_threads, run_and_report
from imgsvd.cli.options import parse_size
from imgsvd.cli.ranks import parse_ranks
from imgsvd.codec.target import Target
from imgsvd.cores import usable_cores
from imgsvd.errors import UsageError

EXAMPLES = """
imgsvd compress photo.jpg                    photo.isvd, at quality 75
imgsvd compress photo.jpg --size 200kB       the best that fits in 200 kB
imgsvd compress scan.tif --lossless          every sample as it is
imgsvd compress cube.tif --psnr 60           a stack, by its SVD
imgsvd compress --stack scans --max-error 2  a folder as one stack, within 2
imgsvd compress photo.jpg -k 20,40 -o ranks  the textbook rank-k factors
imgsvd compress -r photos -o small           a whole tree, mirrored
imgsvd compress - < photo.png > photo.isvd   in a pipe
"""


def compress(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT", help="Images, stacks, folders, or - for a pipe.")],
    output: options.BatchOutput = None,
    quality: Annotated[
        int | None,
        typer.Option("--quality", "-q", min=1, max=100, metavar="N", help="Quality to the eye, much as in JPEG."),
    ] = None,
    size: Annotated[
        str | None, typer.Option("--size", metavar="BYTES", help="The most that a file may take, such as 200kB.")
    ] = None,
    psnr: Annotated[float | None, typer.Option("--psnr", metavar="DB", help="The least PSNR to reach.")] = None,
    lossless: Annotated[bool, typer.Option("--lossless", help="Keep every sample exactly.")] = False,
    max_error: Annotated[
        float | None, typer.Option("--max-error", metavar="N", help="Keep every sample within N of its value.")
    ] = None,
    ranks: Annotated[
        list[str] | None,
        typer.Option("--rank", "-k", metavar="RANKS", help="Store the first k components of the SVD: 20, or 20,40."),
    ] = None,
    stack: Annotated[bool, typer.Option("--stack", help="Take a folder's images as the frames of one stack.")] = False,
    gray: options.Gray = False,
    strip: Annotated[bool, typer.Option("--strip", help="Drop the metadata, except colour and resolution.")] = False,
    keep_location: Annotated[bool, typer.Option("--keep-location", help="Keep GPS data and georeferencing.")] = False,
    frame: Annotated[
        int | None, typer.Option("--frame", min=1, metavar="N", help="Which frame or page to take, counted from 1.")
    ] = None,
    recursive: options.Recursive = False,
    copy_rest: options.CopyRest = False,
    jobs: options.Jobs = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Compress images and stacks to .isvd files.

    Give at most one target: -q, --size, --psnr, --lossless, --max-error or -k. With none, a photo is stored at quality
    75, and a drawing, 16-bit gray or a stack exactly. An input that would then not become smaller is skipped.
    """
    wanted_ranks = parse_ranks(*ranks or ())
    target = Target(
        quality=quality,
        size=None if size is None else parse_size(size),
        psnr=psnr,
        rank=1 if ranks else None,
        max_error=max_error,
        lossless=lossless,
    )
    if strip and keep_location:
        raise UsageError("--strip drops the location that --keep-location keeps; give only one")
    inputs = options.expand_wildcards(inputs)
    # A whole image's SVD is the only work that is better spread by NumPy than by files and tiles.
    limit_blas_threads((jobs or usable_cores()) if ranks and len(inputs) == 1 and not recursive else 1)

    from imgsvd.batch.compress import Compress
    from imgsvd.batch.plan import make_plan
    from imgsvd.files.stacks.reading import frame_paths
    from imgsvd.files.tree import is_image

    _check_names(inputs, output, stack)
    task = Compress(target=target, ranks=wanted_ranks, frame=frame, gray=gray, strip=strip, keep_location=keep_location)
    plan = make_plan(
        inputs,
        output,
        suffix=".isvd",
        wanted=lambda path: path.suffix.lower() == ".npy" or is_image(path),
        frames_of=frame_paths if stack else None,
        several_each=task.several_each,
        recursive=recursive,
        copy_rest=copy_rest,
        force=force,
    )
    columns = ("share", "rank", "PSNR", "max error") if ranks else ("share", "PSNR", "max error")
    run_and_report(plan, task, jobs, "compress", as_json, columns)


def _check_names(inputs: list[str], output: str | None, stack: bool) -> None:
    """Catch the usual slips before they write files that nobody meant."""
    from imgsvd.batch.plan import is_one_file
    from imgsvd.files.tree import IMAGE_SUFFIXES

    is_named_as_image = output and Path(output).suffix.lower() in {*IMAGE_SUFFIXES, ".npy"}
    if is_named_as_image and is_one_file(inputs[:1], output, folder_is_one=stack):
        raise UsageError(
            f"-o {output}: compress writes only .isvd files; for an ordinary image of rank k use "
            "'imgsvd sweep --format jpg', or compress and then 'imgsvd decompress'"
        )
    if not output and len(inputs) == 2 and inputs[1].lower().endswith(".isvd") and not Path(inputs[1]).exists():
        raise UsageError(f"{inputs[1]} is not there to compress; to name the output, write -o {inputs[1]}")
    single_images = IMAGE_SUFFIXES - {".tif", ".tiff"}
    if stack and (image := next((name for name in inputs if Path(name).suffix.lower() in single_images), None)):
        raise UsageError(f"--stack takes a folder of frames, and {image} is one image; name its folder")
