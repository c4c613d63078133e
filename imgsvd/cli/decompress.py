"""`imgsvd decompress`."""

from typing import Annotated

import typer

from imgsvd.cli import options
from imgsvd.cli.batch_report import limit_blas_threads, run_and_report
from imgsvd.cli.options import output_option
from imgsvd.errors import UsageError

EXAMPLES = """
imgsvd decompress photo.isvd                  photo.decoded.png
imgsvd decompress photo.isvd -o a.avif -q 60  the name picks the format
imgsvd decompress photo.isvd --resize 1600    at most 1600 pixels long
imgsvd decompress cube.isvd                   a stack, in its own format
imgsvd decompress cube.isvd --frame 7 -k 3    one frame, from 3 components
imgsvd decompress -r small -o back            a whole tree, mirrored
imgsvd decompress -r small --test             check them, and write nothing
imgsvd decompress - < photo.isvd > copy.png   in a pipe
"""


def decompress(
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT", help=".isvd files, folders with -r, or - for a pipe.")
    ],
    output: options.BatchOutput = None,
    format: Annotated[
        str | None,
        output_option("--format", metavar="NAME", help="png, jpg, webp, avif, tiff or npy.  [default: by -o]"),
    ] = None,
    quality: Annotated[
        int | None,
        output_option("--quality", "-q", min=1, max=100, metavar="N", help="The quality of a JPEG, WebP or AVIF."),
    ] = None,
    size: Annotated[
        str | None,
        output_option("--size", metavar="BYTES", help="The most that a JPEG, WebP or AVIF may take, such as 200kB."),
    ] = None,
    rank: Annotated[
        int | None,
        output_option("--rank", "-k", min=1, metavar="N", help="Use only the first N components of the SVD."),
    ] = None,
    frame: Annotated[
        int | None, output_option("--frame", min=1, metavar="N", help="Decode one frame of a stack, counted from 1.")
    ] = None,
    resize: options.Resize = None,
    test: Annotated[bool, typer.Option("--test", help="Decode and check each file, and write nothing.")] = False,
    recursive: options.Recursive = False,
    copy_rest: options.CopyRest = False,
    jobs: options.Jobs = None,
    force: options.Force = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Turn .isvd files back into ordinary images and stacks.

    A picture becomes a PNG, and a measurement the TIFF, .npy file, ENVI cube or folder that it came from. In another
    folder, a measurement gets its own name back. Without -q or --size, JPEG and AVIF are written at quality 95, and the
    other formats with no further loss.
    """
    if test and any((output, format, quality, size, rank, frame, resize, copy_rest)):
        raise UsageError("--test checks whole files and writes nothing; leave out the options for the output")
    if quality is not None and size is not None:
        raise UsageError("-q and --size each set the target; give only one")
    limit = None if size is None else options.parse_size(size)
    inputs = options.expand_wildcards(inputs)
    limit_blas_threads(1)

    from imgsvd.batch.decompress import Decompress
    from imgsvd.batch.plan import is_one_file
    from imgsvd.files.images.export import FORMAT_BY_SUFFIX, LOSSY_FORMATS
    from imgsvd.files.stacks.envi import DATA_SUFFIXES

    formats = FORMAT_BY_SUFFIX | {".npy": "npy"} | dict.fromkeys((".hdr", *DATA_SUFFIXES), "envi")
    formats |= dict.fromkeys((".btf", ".tf8", ".stk", ".lsm", ".svs", ".qptiff"), "tiff")  # TIFFs by other names
    name = output if is_one_file(inputs, output) else None
    chosen = options.chosen_format(format, name, formats, "decompress writes png, jpg, webp, avif, tiff or npy")
    if (quality or limit) and chosen not in LOSSY_FORMATS:
        raise UsageError(f"{'-q' if quality else '--size'} is for jpg, webp and avif; choose one with --format")
    task = Decompress(format=chosen, rank=rank, frame=frame, quality=quality, size=limit, resize=resize)
    batch = task.plan(inputs, output, recursive=recursive, copy_rest=copy_rest, force=force)
    run_and_report(batch, task.test if test else task, jobs, "test" if test else "decompress", as_json)
