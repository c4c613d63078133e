"""The options that say how a table is written, for the commands that read one."""

from enum import StrEnum
from typing import Annotated, Literal

import typer


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


MARKS: dict[DecimalMark | None, Literal[".", ","]] = {DecimalMark.POINT: ".", DecimalMark.COMMA: ","}

Decimal = Annotated[DecimalMark | None, typer.Option("--decimal", help="The decimal mark, if that is unclear.")]
Encoding = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", help="The text's encoding, such as cp1252.  [default: utf-8]"),
]
SheetName = Annotated[str | None, typer.Option("--sheet", metavar="NAME", help="The spreadsheet's sheet to read.")]
