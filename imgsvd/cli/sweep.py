"""imgsvd sweep: pictures or stacks at several ranks."""

import gc
import re
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from imgsvd.cli import terminal
from imgsvd.cli.options import Axes, Force, Gray, Json, Quiet, expand_wildcards
from imgsvd.cli.ranks import parse_numbers, parse_ranks, parse_shares
from imgsvd.errors import UsageError
from imgsvd.files.atomic import check_outputs
from imgsvd.files.source import about
from imgsvd.rank_sweep.folder import Outputs, leftover_drawings, subfolder_names
from imgsvd.rank_sweep.request import Goal, Request, Zoom

if TYPE_CHECKING:
    from imgsvd.rank_sweep.findings import Findings

EXAMPLES = """
imgsvd sweep photo.jpg --gray                 ranks 1, 20, 40 and 60, into photo-ranks/
imgsvd sweep photo.jpg -k 10:100:10,full      every tenth rank, and the exact picture
imgsvd sweep photo.jpg --energy 99%,99.9%     and the smallest ranks that keep those shares
imgsvd sweep photo.jpg --ratio 10 --psnr 30   and the ranks for that ratio and that PSNR
imgsvd sweep photo.jpg --block 16 -k 1:4      an SVD for each block of 16×16 pixels
imgsvd sweep a.png b.png --figure-format pdf  two images compared, for LaTeX, into ranks/
imgsvd sweep photo.jpg --zoom 200,80,160,120  a detail in the grid
imgsvd sweep cube.tif --stack -k 1,2,5,10     the SVD across the frames of a stack
"""


class Format(StrEnum):
    png = "png"
    jpg = "jpg"
    webp = "webp"


def sweep(
    images: Annotated[
        list[str], typer.Argument(metavar="IMAGE...", help="One or more pictures, or matrices in .npy files.")
    ],
    ranks: Annotated[
        list[str] | None,
        typer.Option(
            "--ranks", "-k", metavar="RANKS", help="Numbers, ranges such as 10:100:10, or full.  [default: 1,20,40,60]"
        ),
    ] = None,
    energy: Annotated[
        list[str] | None,
        typer.Option(metavar="SHARES", help="Add the smallest rank that keeps each share of Σσ², such as 90%,99%."),
    ] = None,
    ratio: Annotated[
        list[str] | None,
        typer.Option(metavar="RATIOS", help="Add the largest rank that reaches each compression ratio, such as 2,10."),
    ] = None,
    error: Annotated[
        list[str] | None,
        typer.Option(metavar="SHARES", help="Add the smallest rank within each relative error, such as 10%,5%."),
    ] = None,
    psnr: Annotated[
        list[str] | None,
        typer.Option(metavar="DB", help="Add the smallest rank that reaches each PSNR, such as 30,35."),
    ] = None,
    block: Annotated[
        int | None, typer.Option(metavar="N", help="Give each block of N×N pixels its own SVD.  [default -k: 1,2,4,8]")
    ] = None,
    chroma_rank: Annotated[
        int | None, typer.Option(metavar="N", help="Decompose JPEG's Y, Cb and Cr, with at most rank N for Cb and Cr.")
    ] = None,
    resize: Annotated[
        int | None, typer.Option(metavar="N", help="First reduce the longer side to at most N pixels.")
    ] = None,
    gray: Gray = False,
    frame: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Of a file with several pictures, use this one.")
    ] = None,
    stack: Annotated[
        bool, typer.Option("--stack", help="Take the SVD across the frames of a TIFF, a .npy file or a folder.")
    ] = False,
    axes: Axes = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="The folder to fill.  [default: NAME-ranks, or ranks]"),
    ] = None,
    format: Annotated[
        Format,
        typer.Option(case_sensitive=False, help="Of the rank-k pictures. jpg is at quality 75; webp is lossless."),
    ] = Format.png,
    figure_format: Annotated[
        list[str] | None, typer.Option(metavar="FORMATS", help="Any of png, pdf and svg.  [default: png]")
    ] = None,
    no_titles: Annotated[bool, typer.Option("--no-titles", help="Draw the figures without their headings.")] = False,
    zoom: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="Show this crop in the grid, in pixels from the top left.")
    ] = None,
    residuals: Annotated[bool, typer.Option("--residuals", help="Add a figure of what each rank leaves out.")] = False,
    codecs: Annotated[bool, typer.Option("--codecs", help="Add a comparison with JPEG and the photo codec.")] = False,
    animate: Annotated[bool, typer.Option("--animate", help="Add a GIF of the picture sharpening.")] = False,
    data_range: Annotated[
        float | None, typer.Option(metavar="N", help="The peak for PSNR and SSIM, such as 4095 for 12-bit data.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Make rank-k pictures and files, their figures and a report."""
    if "1" in ",".join(error or []).replace(" ", "").split(","):
        raise UsageError("--error 1 could be 1% or 100%; write the % sign")
    goals = {
        "energy": parse_shares(energy or [], "--energy"),
        "ratio": parse_numbers(ratio or [], "--ratio"),
        "error": parse_shares(error or [], "--error"),
        "psnr": parse_numbers(psnr or [], "--psnr"),
    }
    request = Request(
        ranks=parse_ranks(*ranks) if ranks else None,
        goals=[Goal(kind, value) for kind, values in goals.items() for value in values],
        block=block,
        chroma_rank=chroma_rank,
        resize=resize,
        gray=gray,
        zoom=None if zoom is None else _parse_zoom(zoom),
        data_range=data_range,
    )
    formats = ",".join(figure_format or ["png"]).lower().replace(",", " ").split()
    outputs = Outputs(str(format), formats, not no_titles, residuals, codecs, animate)
    if stack and frame is not None:
        raise UsageError("give only one of --frame and --stack")
    if axes and not stack:
        raise UsageError("--axes says where a stack's frames are, so it goes with --stack")
    if stack:
        outputs.check_for("stack")

    gc.set_threshold(100_000)  # looking for garbage among Matplotlib's many objects would take 7% of a short run
    from imgsvd.rank_sweep.experiment import prepare, run
    from imgsvd.rank_sweep.inputs import files_of, names_of, read_input

    paths = [Path(name) for name in expand_wildcards(images)]
    inputs = [file for path in paths for file in files_of(path, stack)]
    several = len(paths) > 1
    top = output or Path("ranks" if several else f"{paths[0].absolute().stem}-ranks")
    folders = [top / name for name in subfolder_names(paths)] if several else [top]

    # Every input is read and every output checked before the work begins. Only one input is held at a time.
    planned = outputs.overview_paths(top) if several else []
    for path, folder in zip(paths, folders, strict=True):
        with terminal.progress(f"Reading {path.name}"), about(path):
            trial = prepare(read_input(path, frame, stack, axes), request)
            planned += trial.paths(folder, outputs, trial.ranks)
    check_outputs(planned, inputs=inputs, force=force)

    overview, documents = None, []
    if several:
        from imgsvd.rank_sweep.overview import Overview

        overview = Overview()
    for path, name, folder in zip(paths, names_of(paths, frame), folders, strict=True):
        with terminal.progress(f"Reading {path.name}") as update, about(path):
            if several:
                trial = prepare(read_input(path, frame, stack, axes), request)
            result = run(trial, name, update)
        for notice in (*result.notices, *result.format_notices(outputs.format)):
            terminal.notice(f"{path}: {notice}")
        with terminal.progress("Writing") as update:
            written = result.save(folder, **asdict(outputs), force=force, inputs=inputs, progress=update)
        _tell_of_leftovers(folder, written)
        documents.append({"input": path, **result.summary(), "folder": folder, "files": written})
        if overview:
            overview.add(result)
            gc.collect()  # the figures of the image before

    if overview:
        with terminal.progress("Drawing them together"):
            written = overview.save(top, outputs, force=force, inputs=inputs)
        _tell_of_leftovers(top, written)
    if as_json:
        terminal.print_json({"images": documents, "folder": top, "files": written} if several else documents[0])
        return
    _print_report(overview.sweeps if overview else [result.findings])
    extras = ", ".join(path.name for path in written if not path.name.startswith("rank-"))
    each = "a folder for each image" if several else f"a {trial.noun} and an .isvd file for each rank"
    terminal.say(f"Wrote {top}: {each}, {extras}")


def _parse_zoom(text: str) -> Zoom:
    match = re.fullmatch(r",".join([r"\s*(\d{1,9})\s*"] * 4), text)
    if not match:
        raise UsageError(f"--zoom takes X,Y,W,H in pixels from the top left, such as 200,80,160,120, not {text!r}")
    return int(match[1]), int(match[2]), int(match[3]), int(match[4])


def _tell_of_leftovers(folder: Path, written: list[Path]) -> None:
    for path in leftover_drawings(folder, written):
        terminal.notice(f"{path} is not from this run; remove it, or repeat the option that made it")


def _print_report(sweeps: list["Findings"]) -> None:
    from imgsvd.rank_sweep.tables import terminal_table

    (header, *lines), key = terminal_table(sweeps)
    terminal.print_table(header, lines, left=1 if len(sweeps) > 1 else 0)
    terminal.say()
    for column, meaning in key.items():
        terminal.say(f"  {column:<{max(map(len, key))}}  {meaning}")
    terminal.say()
    for findings in sweeps:
        whose = f" of {findings.name}" if len(sweeps) > 1 else ""
        for goal, rank in findings.chosen.items():
            terminal.say(
                f"Rank {rank}{whose} is the {'largest' if goal.kind == 'ratio' else 'smallest'} that {goal.rule}."
            )
        if noise := findings.noise:
            count = f"{noise.rank}{' or more' if noise.rank == len(noise.levels) < findings.spectrum.length else ''}"
            size = terminal.size(noise.file_bytes)
            terminal.say(f"The rank{whose} above the noise is {count}. compress --noise 1 gives {size}.")
