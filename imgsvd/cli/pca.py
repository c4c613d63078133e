"""`imgsvd pca`: principal components of a table, a folder of images or a stack."""

import csv
import math
import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from imgsvd.cli import terminal
from imgsvd.cli.options import Axes, Force, Json, Quiet
from imgsvd.cli.ranks import parse_share
from imgsvd.errors import UsageError
from imgsvd.files.atomic import check_outputs
from imgsvd.files.source import about

if TYPE_CHECKING:
    from imgsvd.pca_report.bands import BandAnalysis
    from imgsvd.pca_report.images import ImageAnalysis

EXAMPLES = """
imgsvd pca marks.xlsx --standardize             the report
imgsvd pca points.csv --ddof 0 --steps          the method, worked through
imgsvd pca iris.csv --group species -o out      also tables and figures
imgsvd pca iris.csv --group species --outliers 3
imgsvd pca faces/ --keep 20 -o out              eigenimages
imgsvd pca faces/ --rebuild others/ -o out      held-out images
imgsvd pca cube.tif -o out                      the frames of a stack
imgsvd pca cube.tif --transpose -o out          its bands, with scores as images
"""

READING = "Reading a table"
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")  # reading these does not load the image readers
_method = partial(typer.Option, rich_help_panel="The method")
_tables = partial(typer.Option, rich_help_panel="For a table")
_reading = partial(typer.Option, rich_help_panel=READING)
_images = partial(typer.Option, rich_help_panel="For images")

# `svd` reads tables with these options too.
MARKS: dict[str | None, Literal[".", ","]] = {"point": ".", "comma": ","}
Decimal = Annotated[Literal["point", "comma"] | None, _reading(help="The decimal mark, if that is unclear.")]
Encoding = Annotated[
    str | None, _reading(metavar="NAME", help="The text's encoding, such as cp1252.  [default: utf-8]")
]
SheetName = Annotated[str | None, _reading(metavar="NAME", help="The spreadsheet's sheet to read.")]


def pca(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="TABLE|FOLDER|STACK",
            help="CSV, TSV, text or .xlsx (- for a pipe); images of one size; or a TIFF, .npy, ENVI or .isvd stack.",
        ),
    ],
    standardize: Annotated[
        bool, _method("--standardize", help="Divide each variable by its standard deviation.")
    ] = False,
    keep: Annotated[str, _method(metavar="85%|N", help="The share of the variance to keep, or a count.")] = "85%",
    ddof: Annotated[int, _method(min=0, max=1, metavar="0|1", help="Divide by n minus this.")] = 1,
    columns: Annotated[
        list[str] | None, _method(metavar="A,B", help="The variables, by name or position.  [default: all]")
    ] = None,
    transpose: Annotated[
        bool, _method("--transpose", help="Take a table's rows, or a stack's bands, as the variables.")
    ] = False,
    group: Annotated[str | None, _tables(metavar="COLUMN", help="The column with each row's group.")] = None,
    outliers: Annotated[
        float | None,
        _tables(metavar="W", help="List the rows more than W standard deviations out along an axis of their group."),
    ] = None,
    steps: Annotated[bool, _tables("--steps", help="Work through the method on a small table.")] = False,
    header: Annotated[
        bool | None, _reading("--header/--no-header", help="Whether the variables are named, if that is unclear.")
    ] = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
    gray: Annotated[bool, _images("--gray", help="Work on the images' luma instead of their colours.")] = False,
    rebuild: Annotated[
        list[str] | None,
        _images(metavar="IMAGE|FOLDER", help="Any images to rebuild; can be repeated.  [default: 4 of the set]"),
    ] = None,
    axes: Axes = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write the tables as CSV, and figures, here.")
    ] = None,
    force: Force = False,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Find the principal components of a table, a folder of images or a stack.

    The defaults are those of R's prcomp and scikit-learn: centred, not scaled, divisor n - 1.
    """
    from imgsvd.cli import pca_report
    from imgsvd.cli.matrix_output import print_written, write_results
    from imgsvd.pca_report.results import ALWAYS_WRITTEN, SOMETIMES_WRITTEN, Settings
    from imgsvd.pca_report.table import TableAnalysis, analyse_table
    from imgsvd.tables.grid import Format
    from imgsvd.tables.table import read_table

    settings = Settings(standardize, _parse_keep(keep), ddof)
    if outliers is not None and not 0 < outliers < math.inf:
        raise UsageError(f"--outliers takes a width above 0, such as 3, not {outliers:g}")
    if steps and json:
        raise UsageError("--steps is text to read, so it does not go with --json; leave one out")
    if output:
        check_outputs([output / name for name in ALWAYS_WRITTEN], inputs=[source], force=force)

    analysis: BandAnalysis | ImageAnalysis | TableAnalysis
    if _holds_images(source):
        from imgsvd.api.open import input_files
        from imgsvd.pca_report.bands import analyse_bands
        from imgsvd.pca_report.image_sets import read_images
        from imgsvd.pca_report.images import analyse_images

        for_tables = {"group": group, "outliers": outliers, "steps": steps}
        for_reading = {"header": header is not None, "decimal": decimal, "encoding": encoding, "sheet": sheet}
        _refuse({**for_tables, **for_reading}, "a table, not images")
        if transpose:
            _refuse({"rebuild": rebuild}, "images as the observations, not for their bands")
        else:
            _refuse({"columns": columns}, "a table, or the bands of a stack with --transpose")
        with terminal.progress("Reading the images") as update:
            images = read_images(source, gray, as_bands=transpose, axes=axes, outside=output, on_read=update)
        with terminal.progress("Finding the components"):
            if transpose:
                with about(source):
                    analysis = analyse_bands(images, settings, _parse_columns(columns))
                inputs, notices, advice = images.paths, analysis.table.table.notices, analysis.table.advice
                print_report = partial(pca_report.print_band_report, analysis)
            else:
                analysis = analyse_images(images, settings, rebuild or [], output)
                inputs, notices, advice = analysis.inputs, analysis.notices, analysis.advice
                print_report = partial(pca_report.print_image_report, analysis)
        inputs = [*inputs, *input_files(source)]
    else:
        _refuse({"gray": gray, "axes": axes, "rebuild": rebuild}, "a folder of images or a stack, not a table")
        format = Format(transpose, header, MARKS.get(decimal), encoding, sheet)
        with about(source), terminal.progress("Reading the table") as update:
            file = sys.stdin.buffer if str(source) == "-" else source
            table = read_table(file, format, columns=_parse_columns(columns), group=group)
            if steps:
                pca_report.check_is_small(table)
            update(label="Finding the components")
            analysis = analyse_table(table, source.name, settings, outliers)
        inputs, notices, advice = [source], table.notices, analysis.advice
        print_report = partial(pca_report.print_steps if steps else pca_report.print_table_report, analysis)

    for notice in notices:
        terminal.notice(f"{source}: {notice}")
    for line in advice:
        terminal.advice(f"{source}: {line}")
    written = write_results(analysis.files(), output, inputs, force, SOMETIMES_WRITTEN) if output else []
    if json:
        pca_report.print_json(analysis.summary() | {"files": written})
    else:
        print_report()
        print_written(written, output)


def _holds_images(source: Path) -> bool:
    """Anything else is taken for a table. A pipe is not looked into, since it can be read only once."""
    if not os.path.isfile(source) or source.suffix.lower() in _TABLE_SUFFIXES:  # noqa: PTH113
        return os.path.isdir(source)  # noqa: PTH112
    from imgsvd.api.open import holds_images

    return holds_images(source)


def _parse_keep(text: str) -> int | float:
    if text.strip().isdecimal() and len(text) < 10 and int(text) > 0:
        return int(text)
    try:
        if "%" in text or float(text) <= 1:
            return parse_share(text, "--keep")
    except ValueError:
        pass
    raise UsageError(f"--keep takes a share up to 100%, such as 85%, or a count from 1 up, not {text!r}")


def _parse_columns(texts: list[str] | None) -> list[str] | None:
    """Names between commas. One that holds a comma goes in double quotes."""
    if texts is None:
        return None
    rows = csv.reader((" ".join(text.split()) for text in texts), skipinitialspace=True)
    names = [name for row in rows for name in row if name]
    if not names:
        raise UsageError("--columns takes names or positions between commas, such as height,weight or 2,3")
    return names


def _refuse(options: dict[str, object], use: str) -> None:
    for name, value in options.items():
        if value:
            raise UsageError(f"--{name} is for {use}; leave it out")
