"""`imgsvd compress`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from imgsvd.cli import options
from imgsvd.cli.batch_report import limit_blas_threads, run_and_report
from imgsvd.cli.options import parse_size
from imgsvd.cli.ranks import parse_ranks
from imgsvd.codec.target import Target
from imgsvd.errors import UsageError

EXAMPLES = """
imgsvd compress photo.jpg                    photo.isvd, at quality 75
imgsvd compress photo.jpg --size 200kB       the best that fits in 200 kB
imgsvd compress scan.tif --lossless          every sample as it is
imgsvd compress cube.tif --noise 1           a stack, down to its noise
imgsvd compress --stack scans --max-error 2  a folder as one stack, within 2
imgsvd compress photo.jpg -k 20,40 -o ranks  the textbook rank-k factors
imgsvd compress photo.jpg -k 20 -o k20.png   the rank-20 picture itself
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
    rmse: Annotated[
        float | None, typer.Option("--rmse", metavar="X", help="The largest RMS error, in the samples' own units.")
    ] = None,
    noise: Annotated[
        float | None, typer.Option("--noise", metavar="F", help="Give each frame an error of F times its own noise.")
    ] = None,
    ranks: Annotated[
        list[str] | None,
        typer.Option("--rank", "-k", metavar="RANKS", help="Store the first k components of the SVD: 20, or 20,40."),
    ] = None,
    block: Annotated[
        int | None, typer.Option("--block", metavar="N", help="With -k, give each block of N×N pixels its own SVD.")
    ] = None,
    chroma_rank: Annotated[
        int | None,
        typer.Option("--chroma-rank", metavar="N", help="With -k, use YCbCr, and cut Cb and Cr at rank N."),
    ] = None,
    stack: Annotated[bool, typer.Option("--stack", help="Take a folder's images as the frames of one stack.")] = False,
    axes: options.Axes = None,
    no_data: Annotated[
        str | None, typer.Option("--no-data", metavar="V", help="A value that marks holes, which come back exactly.")
    ] = None,
    resize: options.Resize = None,
    gray: options.Gray = False,
    strip: Annotated[bool, typer.Option("--strip", help="Drop the metadata, except colour and resolution.")] = False,
    keep_location: Annotated[bool, typer.Option("--keep-location", help="Keep a camera's GPS data.")] = False,
    frame: Annotated[
        int | None, typer.Option("--frame", min=1, metavar="N", help="Which frame or page to take, counted from 1.")
    ] = None,
    recursive: options.Recursive = False,
    copy_rest: options.CopyRest = False,
    jobs: options.Jobs = None,
    force: options.Force = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Compress images and stacks to .isvd files.

    Give at most one target: -q, --size, --psnr, --lossless, --max-error, --rmse, --noise or -k. With none, a photo is
    stored at quality 75, and a drawing or a measurement exactly. If that makes it no smaller, it is skipped.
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
    # A whole image's SVD is the only work that is better spread by NumPy than by files and tiles.
    limit_blas_threads(jobs if ranks and len(inputs) == 1 and not recursive else 1)

    from imgsvd.batch.compress import Compress
    from imgsvd.batch.plan import make_plan
    from imgsvd.files.stacks.envi import other_file
    from imgsvd.files.stacks.folder import frame_paths
    from imgsvd.model.axes import check_axes

    if axes is not None:
        check_axes(axes)
    image_format = _image_format(inputs, output, stack, len(set(wanted_ranks)))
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
    plan = make_plan(
        inputs,
        output,
        suffix=".isvd",
        wanted=_is_input,
        files_beside=other_file,
        frames_of=frame_paths if stack else None,
        several_each=task.several_each,
        recursive=recursive,
        copy_rest=copy_rest,
        force=force,
    )
    columns = ("share", "rank", "PSNR", "max error") if ranks else ("share", "PSNR", "max error")
    run_and_report(plan, task, jobs, "compress", as_json, columns)


def _number(text: str) -> float:
    """Whole numbers stay whole, since a float cannot tell the largest of them apart."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    raise UsageError(f"--no-data takes a number, such as -9999, not {text!r}")


def _is_input(path: Path) -> bool:
    from imgsvd.files.stacks.envi import other_file
    from imgsvd.files.stacks.folder import is_image

    suffix = path.suffix.lower()
    return suffix == ".npy" or (suffix == ".hdr" and bool(other_file(path))) or is_image(path)


def _image_format(inputs: list[str], output: str | None, stack: bool, ranks: int) -> str | None:
    """The format of an output that is named as an ordinary image."""
    from imgsvd.batch.plan import is_one_file
    from imgsvd.files.images.export import FORMAT_BY_SUFFIX
    from imgsvd.files.tree import IMAGE_SUFFIXES

    suffix = Path(output or "").suffix.lower()
    if suffix not in {*IMAGE_SUFFIXES, ".npy"} or not is_one_file(inputs[:1], output, folder_is_one=stack):
        return None
    if ranks != 1 or len(inputs) > 1 or suffix not in FORMAT_BY_SUFFIX:
        raise UsageError(
            f"-o {output}: compress writes .isvd files, or with one input and one rank (-k 20) a png, jpg, webp, avif "
            "or tiff; for any other image, compress and then use 'imgsvd decompress'"
        )
    return FORMAT_BY_SUFFIX[suffix]


def _check_names(inputs: list[str], output: str | None, stack: bool) -> None:
    """Catch the usual slips before they write files that nobody meant."""
    from imgsvd.files.tree import IMAGE_SUFFIXES

    if not output and len(inputs) == 2 and inputs[1].lower().endswith(".isvd") and not Path(inputs[1]).exists():
        raise UsageError(f"{inputs[1]} is not there to compress; to name the output, write -o {inputs[1]}")
    single_images = IMAGE_SUFFIXES - {".tif", ".tiff"}
    if stack and (image := next((name for name in inputs if Path(name).suffix.lower() in single_images), None)):
        raise UsageError(f"--stack takes a folder of frames, and {image} is one image; name its folder")
