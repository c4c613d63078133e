"""`imgsvd compress`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from imgsvd.cli import options
from imgsvd.cli.batch_report import limit_blas_threads, run_and_report
from imgsvd.cli.options import output_option, parse_size
from imgsvd.cli.ranks import parse_ranks
from imgsvd.codec.target import Target
from imgsvd.errors import UsageError

EXAMPLES = """
imgsvd compress photo.jpg                    photo.isvd, at quality 75
imgsvd compress photo.jpg --size 200kB       the best that fits in 200 kB
imgsvd compress photo.jpg -o a.jpg -q 60     an ordinary image, to send
imgsvd compress scan.tif --lossless          every sample as it is
imgsvd compress cube.tif --noise 1           a stack, down to its noise
imgsvd compress --stack scans --max-error 2  a folder as one stack, within 2
imgsvd compress photo.jpg -k 20,40 -o ranks  the textbook rank-k factors
imgsvd compress photo.jpg -k 20 -o k20.png   the rank-20 picture itself
imgsvd compress -r photos -o small           a whole tree, mirrored
imgsvd compress - < photo.png > photo.isvd   in a pipe
"""

_target = partial(typer.Option, rich_help_panel="The target (give at most one)")
_stacks = partial(typer.Option, rich_help_panel="Stacks and frames")
_metadata = partial(typer.Option, rich_help_panel="Metadata")


def compress(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT", help="Images, stacks, folders, or - for a pipe.")],
    output: options.BatchOutput = None,
    format: Annotated[
        str | None, output_option("--format", metavar="NAME", help="Write a png, jpg, webp, avif or tiff instead.")
    ] = None,
    quality: Annotated[
        int | None, _target("--quality", "-q", min=1, max=100, metavar="N", help="Quality to the eye, much as in JPEG.")
    ] = None,
    size: Annotated[
        str | None, _target("--size", metavar="BYTES", help="The most that a file may take, such as 200kB.")
    ] = None,
    psnr: Annotated[float | None, _target("--psnr", metavar="DB", help="The least PSNR to reach.")] = None,
    lossless: Annotated[bool, _target("--lossless", help="Keep every sample exactly.")] = False,
    max_error: Annotated[
        float | None, _target("--max-error", metavar="N", help="Keep every sample within N of its value.")
    ] = None,
    rmse: Annotated[
        float | None, _target("--rmse", metavar="X", help="The largest RMS error, in the samples' own units.")
    ] = None,
    noise: Annotated[
        float | None, _target("--noise", metavar="F", help="Remove up to F times a stack's noise.")
    ] = None,
    ranks: Annotated[
        list[str] | None,
        _target("--rank", "-k", metavar="RANKS", help="Store the first k components of the SVD: 20, or 20,40."),
    ] = None,
    block: Annotated[
        int | None, _target("--block", metavar="N", help="With -k, give each block of N×N pixels its own SVD.")
    ] = None,
    chroma_rank: Annotated[
        int | None, _target("--chroma-rank", metavar="N", help="With -k, use YCbCr, and cut Cb and Cr at rank N.")
    ] = None,
    stack: Annotated[bool, _stacks("--stack", help="Take a folder's images as the frames of one stack.")] = False,
    axes: options.Axes = None,
    no_data: Annotated[
        str | None, _stacks("--no-data", metavar="V", help="A value that marks holes, which come back exactly.")
    ] = None,
    resize: options.Resize = None,
    gray: options.Gray = False,
    strip: Annotated[bool, _metadata("--strip", help="Drop the metadata, except colour and resolution.")] = False,
    keep_location: Annotated[bool, _metadata("--keep-location", help="Keep a camera's GPS data.")] = False,
    frame: Annotated[
        int | None, _stacks("--frame", min=1, metavar="N", help="Which frame or page to take, counted from 1.")
    ] = None,
    recursive: options.Recursive = False,
    copy_rest: options.CopyRest = False,
    jobs: options.Jobs = None,
    force: options.Force = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Compress images and stacks to .isvd files.

    With no target, a photo is stored at quality 75, and a drawing or a measurement exactly. If that makes it no
    smaller, it is skipped. With --format, or with -o small.jpg, the output is an ordinary image that any program opens.
    """
    wanted_ranks = parse_ranks(*ranks or ())
    target = Target(
        quality=quality,
        size=None if size is None else parse_size(size),
        psnr=psnr,
        rank=1 if ranks else None,
        max_error=max_error,
        lossless=lossless,
        rmse=rmse,
        noise=noise,
        block=block,
        chroma_rank=chroma_rank,
    )
    if strip and keep_location:
        raise UsageError("--strip drops the location that --keep-location keeps; give only one")
    inputs = options.expand_wildcards(inputs)
    # Only the SVD of one whole image runs faster on NumPy's threads than on ours.
    limit_blas_threads(jobs if ranks and len(inputs) == 1 and not recursive else 1)

    from imgsvd.batch.compress import Compress
    from imgsvd.model.axes import check_axes

    if axes is not None:
        check_axes(axes)
    image_format = _image_format(format, inputs, output, stack)
    if image_format:
        _check_image_target(image_format, target)
    _check_names(inputs, output, stack)
    task = Compress(
        target=target,
        ranks=wanted_ranks,
        frame=frame,
        axes=axes,
        no_data=None if no_data is None else _number(no_data),
        resize=resize,
        image_format=image_format,
        gray=gray,
        strip=strip,
        keep_location=keep_location,
    )
    batch = task.plan(
        inputs,
        output,
        stack=stack,
        recursive=recursive,
        copy_rest=copy_rest,
        drops_location=not keep_location,
        force=force,
    )
    columns = ("share", "rank", "PSNR", "max error") if ranks else ("share", "PSNR", "max error")
    run_and_report(batch, task, jobs, "compress", as_json, columns)


def _number(text: str) -> float:
    """A whole number stays an int, since a float would round one of 64 bits."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    raise UsageError(f"--no-data takes a number, such as -9999, not {text!r}")


def _image_format(format: str | None, inputs: list[str], output: str | None, stack: bool) -> str | None:
    """The format of the ordinary image that --format or -o asks for. Any other name is that of an .isvd file."""
    from imgsvd.batch.plan import is_one_file
    from imgsvd.files.images.export import FORMAT_BY_SUFFIX
    from imgsvd.files.tree import IMAGE_SUFFIXES

    is_named = Path(output or "").suffix.lower() in {*IMAGE_SUFFIXES, ".npy", ".isvd"}
    name = output if is_named and is_one_file(inputs[:1], output, folder_is_one=stack) else None
    formats = FORMAT_BY_SUFFIX | {".isvd": "isvd"}
    chosen = options.chosen_format(format, name, formats, "compress writes isvd, png, jpg, webp, avif or tiff")
    return None if chosen == "isvd" else chosen


def _check_image_target(format: str, target: Target) -> None:
    from imgsvd.files.images.export import LOSSY_FORMATS

    if target.psnr or target.rmse or target.noise or target.max_error:
        raise UsageError(f"only an .isvd file can promise an error; for a {format}, give -q or --size")
    if target.is_lossless and format in ("jpg", "avif"):
        raise UsageError(f"a {format} always loses something; for --lossless, choose png, webp or tiff")
    if (target.quality or target.size) and format not in LOSSY_FORMATS:
        raise UsageError(f"a {format} is lossless, so it takes no -q or --size; choose jpg, webp or avif")


def _check_names(inputs: list[str], output: str | None, stack: bool) -> None:
    """Catch the usual mistakes before they write files that nobody meant."""
    from imgsvd.files.tree import IMAGE_SUFFIXES

    if not output and len(inputs) == 2 and inputs[1].lower().endswith(".isvd") and not Path(inputs[1]).exists():
        raise UsageError(f"{inputs[1]} is not there to compress; to name the output, write -o {inputs[1]}")
    single_images = IMAGE_SUFFIXES - {".tif", ".tiff"}
    if stack and (image := next((name for name in inputs if Path(name).suffix.lower() in single_images), None)):
        raise UsageError(f"--stack takes a folder of frames, and {image} is one image; name its folder")
