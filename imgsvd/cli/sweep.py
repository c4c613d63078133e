"""imgsvd sweep: one picture at several ranks."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from imgsvd.cli import terminal
from imgsvd.cli.options import Force, Gray, Json
from imgsvd.cli.ranks import parse_ranks, parse_share
from imgsvd.errors import UsageError
from imgsvd.files.source import about
from imgsvd.linalg.rank import DEFAULT_RANKS, resolve_ranks
from imgsvd.rank_sweep import folder as sweep_folder

if TYPE_CHECKING:
    from imgsvd.rank_sweep.result import Sweep, Zoom

EXAMPLES = """
imgsvd sweep photo.jpg --gray                 ranks 1, 20, 40 and 60, into photo-ranks/
imgsvd sweep photo.jpg -k 10:100:10,full      every tenth rank, and the exact picture
imgsvd sweep photo.jpg -k 5 --energy 99.9%    and the smallest rank that keeps that share
imgsvd sweep photo.jpg --zoom 200,80,160,120  a detail in the grid
imgsvd sweep photo.jpg --animate -o slides    with a GIF of the picture sharpening
"""


class Format(StrEnum):
    png = "png"
    jpg = "jpg"
    webp = "webp"


def sweep(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="The picture, in any format that imgsvd reads.")],
    ranks: Annotated[
        list[str] | None,
        typer.Option(
            "--ranks", "-k", metavar="RANKS", help="Numbers, ranges such as 10:100:10, or full.  [default: 1,20,40,60]"
        ),
    ] = None,
    energy: Annotated[
        str | None,
        typer.Option(
            metavar="SHARE", help="Add the smallest rank that keeps this share of the squared singular values."
        ),
    ] = None,
    gray: Gray = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="The folder to fill.  [default: NAME-ranks]")
    ] = None,
    format: Annotated[
        Format,
        typer.Option(case_sensitive=False, help="Of the rank-k pictures. jpg is at quality 75; webp is lossless."),
    ] = Format.png,
    zoom: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="Show this crop in the grid, in pixels from the top left.")
    ] = None,
    animate: Annotated[bool, typer.Option("--animate", help="Add a GIF of the picture sharpening.")] = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Make rank-k pictures and files, a grid, a chart and a report."""
    wanted = parse_ranks(*ranks) if ranks else list(DEFAULT_RANKS)
    share = None if energy is None else parse_share(energy, "--energy")
    crop = None if zoom is None else _parse_zoom(zoom)
    folder = output or Path(f"{image.stem}-ranks")

    from imgsvd.files.images.export import check_format, format_notices
    from imgsvd.loading import load

    with terminal.progress(f"Reading {image.name}"):
        picture = load(image)
    height, width = picture.pixels.shape[:2]
    with about(image):
        check_format(width, height, format)
    known_ranks, _ = resolve_ranks(wanted, (height, width))
    sweep_folder.check_folder(folder, known_ranks, format, animate=animate, force=force, inputs=[image])

    from imgsvd.rank_sweep import experiment

    with terminal.progress("Decomposing") as update, about(image):
        result = experiment.sweep(picture, wanted, energy=share, gray=gray, zoom=crop, name=image.name, progress=update)
    for notice in (*result.notices, *format_notices(result.original, format)):
        terminal.notice(f"{image}: {notice}")
    with terminal.progress("Writing") as update:
        paths = result.save(folder, format=format, animate=animate, force=force, inputs=[image], progress=update)
    if not animate and (folder / sweep_folder.ANIMATION).exists():
        terminal.notice(f"{folder / sweep_folder.ANIMATION} is not from this run; add --animate to replace it")

    if as_json:
        terminal.print_json(
            {
                "input": image,
                "input_bytes": picture.file_bytes,
                "width": width,
                "height": height,
                "channels": len(result.factors),
                "energy_rank": result.energy_rank,
                "rows": [row._asdict() for row in result.rows],
                "folder": folder,
                "files": paths,
            }
        )
    else:
        _print_rows(result)
        if share is not None:
            terminal.say(
                f"Rank {result.energy_rank} is the smallest that keeps {100 * share:.10g}% of the energy, Σσ²."
            )
        extras = ", ".join(path.name for path in paths[2 * len(result.rows) :])
        terminal.say(f"Wrote {folder}: a picture and an .isvd file for each rank, {extras}")


def _parse_zoom(text: str) -> "Zoom":
    match = re.fullmatch(r",".join([r"\s*(\d{1,9})\s*"] * 4), text)
    if not match:
        raise UsageError(f"--zoom takes X,Y,W,H in pixels from the top left, such as 200,80,160,120, not {text!r}")
    return int(match[1]), int(match[2]), int(match[3]), int(match[4])


def _print_rows(result: "Sweep") -> None:
    lines = [
        (
            row.rank,
            f"{row.numbers:,}",
            terminal.size(row.isvd_bytes),
            "-" if row.jpeg_bytes is None else terminal.size(row.jpeg_bytes),
            terminal.decibels(row.psnr),
            f"{row.ssim:.4f}",
            f"{row.relative_error:.2%}",
            f"{row.energy:.3%}",
        )
        for row in result.rows
    ]
    terminal.print_table(("rank", "numbers", ".isvd", "as JPEG", "PSNR", "SSIM", "error", "energy"), lines, left=0)
    terminal.say()
