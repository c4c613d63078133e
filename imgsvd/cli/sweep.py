"""imgsvd sweep: pictures or stacks at several ranks."""

import re
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imgsvd.cli import terminal
from imgsvd.cli.options import Force, Gray, Json, expand_wildcards
from imgsvd.cli.ranks import parse_ranks, parse_shares
from imgsvd.errors import UsageError
from imgsvd.files.atomic import check_outputs
from imgsvd.files.source import about
from imgsvd.linalg.rank import DEFAULT_RANKS
from imgsvd.rank_sweep.folder import Outputs, leftover_drawings, subfolder_names

if TYPE_CHECKING:
    from imgsvd.rank_sweep.findings import Findings
    from imgsvd.rank_sweep.request import Zoom

EXAMPLES = """
imgsvd sweep photo.jpg --gray                 ranks 1, 20, 40 and 60, into photo-ranks/
imgsvd sweep photo.jpg -k 10:100:10,full      every tenth rank, and the exact picture
imgsvd sweep photo.jpg --energy 99%,99.9%     and the smallest ranks that keep those shares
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
        list[str], typer.Argument(metavar="IMAGE...", help="One or more pictures, in any format that imgsvd reads.")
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
    gray: Gray = False,
    frame: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Of a file with several pictures, use this one.")
    ] = None,
    stack: Annotated[
        bool, typer.Option("--stack", help="Take the SVD across the frames of a TIFF, a .npy file or a folder.")
    ] = False,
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
) -> None:
    """Make rank-k pictures and files, their figures and a report."""
    wanted = parse_ranks(*ranks) if ranks else list(DEFAULT_RANKS)
    shares = parse_shares(energy or [], "--energy")
    crop = None if zoom is None else _parse_zoom(zoom)
    formats = ",".join(figure_format or ["png"]).lower().replace(",", " ").split()
    outputs = Outputs(str(format), formats, not no_titles, residuals, codecs, animate)
    if stack and frame is not None:
        raise UsageError("give only one of --frame and --stack")
    if stack:
        outputs.check_for_stack()

    from imgsvd.rank_sweep import experiment
    from imgsvd.rank_sweep.subjects import files_of, names_of, planned_paths, read_subject

    paths = [Path(name) for name in expand_wildcards(images)]
    inputs = [file for path in paths for file in files_of(path, stack)]
    several = len(paths) > 1
    top = output or Path("ranks" if several else f"{paths[0].absolute().stem}-ranks")
    folders = [top / name for name in subfolder_names(paths)] if several else [top]

    # Every input is read and every output checked before the work begins. Only one input is held at a time.
    planned = outputs.overview_paths(top) if several else []
    for path, folder in zip(paths, folders, strict=True):
        with terminal.progress(f"Reading {path.name}"), about(path):
            subject = read_subject(path, frame, stack)
            planned += planned_paths(subject, wanted, crop, outputs, folder)
    check_outputs(planned, inputs=inputs, force=force)

    overview, documents = None, []
    if several:
        from imgsvd.rank_sweep.overview import Overview

        overview = Overview()
    for path, name, folder in zip(paths, names_of(paths, frame), folders, strict=True):
        with terminal.progress(f"Reading {path.name}") as update, about(path):
            if several:
                subject = read_subject(path, frame, stack)
            options: dict[str, Any] = {"gray": gray, "zoom": crop, "data_range": data_range, "name": name}
            result = experiment.sweep(subject, wanted, energy=shares, progress=update, **options)
        for notice in (*result.notices, *result.format_notices(outputs.format)):
            terminal.notice(f"{path}: {notice}")
        with terminal.progress("Writing") as update:
            written = result.save(folder, **asdict(outputs), force=force, inputs=inputs, progress=update)
        _tell_of_leftovers(folder, written)
        documents.append({"input": path, **result.summary(), "folder": folder, "files": written})
        if overview:
            overview.add(result)

    if overview:
        with terminal.progress("Drawing them together"):
            written = overview.save(top, outputs, force=force, inputs=inputs)
        _tell_of_leftovers(top, written)
    if as_json:
        terminal.print_json({"images": documents, "folder": top, "files": written} if several else documents[0])
        return
    _print_report(overview.sweeps if overview else [result.findings])
    extras = ", ".join(path.name for path in written if not path.name.startswith("rank-"))
    each = (
        "a folder for each image" if several else f"a {'stack' if stack else 'picture'} and an .isvd file for each rank"
    )
    terminal.say(f"Wrote {top}: {each}, {extras}")


def _parse_zoom(text: str) -> "Zoom":
    match = re.fullmatch(r",".join([r"\s*(\d{1,9})\s*"] * 4), text)
    if not match:
        raise UsageError(f"--zoom takes X,Y,W,H in pixels from the top left, such as 200,80,160,120, not {text!r}")
    return int(match[1]), int(match[2]), int(match[3]), int(match[4])


def _tell_of_leftovers(folder: Path, written: list[Path]) -> None:
    for path in leftover_drawings(folder, written):
        terminal.notice(f"{path} is not from this run; remove it, or repeat the option that made it")


def _print_report(sweeps: list["Findings"]) -> None:
    from imgsvd.rank_sweep.findings import percent
    from imgsvd.rank_sweep.tables import terminal_table

    header, *lines = terminal_table(sweeps)
    terminal.print_table(header, lines, left=1 if len(sweeps) > 1 else 0)
    terminal.say()
    for findings in sweeps:
        whose = f" of {findings.name}" if len(sweeps) > 1 else ""
        for share, rank in findings.energy_ranks.items():
            terminal.say(f"Rank {rank} is the smallest that keeps {percent(share)} of the energy{whose}, Σσ².")
