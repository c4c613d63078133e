"""What became of one input."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from imgsvd.api.measure import Measures

Status = Literal["done", "exists", "copied", "skipped", "failed"]


class Written(NamedTuple):
    """One output."""

    path: Path | None  # None for standard output
    length: int
    rank: int | None = None
    layout: str | None = None
    measures: Measures | None = None  # only `compress` has them
    quality: int | None = None  # that `decompress --size` chose


@dataclass(frozen=True, slots=True)
class Outcome:
    name: str
    status: Status
    message: str | None = None  # why it is not done
    input_bytes: int | None = None  # None if only one frame of the file was taken
    size: tuple[int, int] | None = None  # width and height
    frames: int | None = None  # of a stack
    kind: str | None = None  # with no target: "photo", "drawing" or "measurement"
    outputs: tuple[Written, ...] = ()
    copy: Path | None = None  # where the input itself was copied to
    notices: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()  # all that now stand for the input on the disk
