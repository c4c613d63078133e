"""From the names that a user gives to one job for each input, with its output."""

import os
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

from imgsvd.errors import UsageError
from imgsvd.files.atomic import check_output, identities
from imgsvd.files.tree import files_under, is_folder

PIPE = "-"


@dataclass(frozen=True, slots=True)
class Job:
    name: str  # for messages
    source: Path | BinaryIO
    output: Path | BinaryIO
    refusal: str | None = None  # why it fails before it starts


@dataclass
class Plan:
    force: bool
    recursive: bool
    jobs: list[Job] = field(default_factory=list)
    passed_over: int = 0  # files in the folders that are not of the kind wanted
    inputs: set[Hashable] = field(default_factory=set)

    def check(self, *outputs: Path | BinaryIO) -> None:
        """Refuse an output that is one of the batch's inputs, exists without `force`, or cannot be written."""
        for output in outputs:
            if isinstance(output, Path):
                check_output(output, self.inputs, self.force)


def is_one_file(inputs: Sequence[str], output: str | None) -> bool:
    """Whether `output` names the one file to write, as opposed to a folder or nothing."""
    if output is None or len(inputs) > 1 or is_folder(inputs[0]):
        return False
    return output == PIPE or not (output.endswith(("/", os.sep)) or is_folder(output))


def make_plan(
    inputs: Sequence[str],
    output: str | None,
    *,
    suffix: str,
    wanted: Callable[[Path], bool],
    several_each: bool = False,
    recursive: bool = False,
    force: bool = False,
) -> Plan:
    """Each output is its input's stem and `suffix`: beside it, or under the folder `output`, which mirrors a tree.

    `wanted` picks the files in folders. With `several_each` an input gives several files, so `output` is a folder.
    """
    if "" in inputs:
        raise UsageError("an input's name is empty; check the quoting")
    if PIPE in inputs and (len(inputs) > 1 or several_each):
        raise UsageError("standard input (-) must be the only input, and gives one output")
    output = output or (PIPE if PIPE in inputs else None)
    one_file = is_one_file(inputs, output) and not several_each
    if output == PIPE and not one_file:
        raise UsageError("standard output (-o -) takes one file; for several, give -o a folder")
    if output and not one_file and output.lower().endswith(Path("name" + suffix).suffix) and not is_folder(output):
        raise UsageError(f"-o {output} names one file, but there may be several; give a folder")
    plan = Plan(force, recursive)

    def add(name: str, source: Path | BinaryIO, relative: Path, refusal: str | None = None) -> None:
        if output and one_file:
            target = sys.stdout.buffer if output == PIPE else Path(output)
        else:
            target = (Path(output, relative) if output else Path(name)).parent / (relative.stem + suffix)
        plan.jobs.append(Job(name, source, target, refusal))

    def add_unreadable(error: OSError) -> None:
        add(error.filename, Path(error.filename), Path("folder"), f"the folder cannot be read ({error.strerror})")

    for name in inputs:
        path = Path(name)
        if name == PIPE:
            add("standard input", sys.stdin.buffer, Path("stdin"))
        elif not is_folder(name):
            add(name, path, Path(path.name or "image"))
        elif not recursive:
            add(name, path, Path("folder"), "this is a folder; add -r to go through it")
        else:
            # As with cp, several folders each keep their name, so that their files cannot mix.
            top = Path(path.resolve().name) if len(inputs) > 1 else Path()
            for file in files_under(path, add_unreadable):
                if wanted(file):
                    add(str(file), file, top / file.relative_to(path))
                else:
                    plan.passed_over += 1
    plan.inputs = identities(job.source for job in plan.jobs if isinstance(job.source, Path))
    plan.jobs = _without_clashes(plan.jobs)
    return plan


def _without_clashes(jobs: list[Job]) -> list[Job]:
    """Drop repeats of one input, and refuse all the inputs that would share an output."""
    groups: dict[object, dict[str, Job]] = defaultdict(dict)
    for job in jobs:
        key = _as_stored(job.output) if isinstance(job.output, Path) and not job.refusal else job
        groups[key].setdefault(os.path.realpath(job.name), job)
    distinct = []
    for group in groups.values():
        for job in group.values():
            if others := " and ".join(other.name for other in group.values() if other is not job):
                job = replace(job, refusal=f"this and {others} would both become {job.output}; rename one of them")
            distinct.append(job)
    return distinct


def _as_stored(path: Path) -> str:
    """A name that is equal for two paths to one file. The usual disks of macOS and Windows ignore case."""
    name = os.path.realpath(path)
    return unicodedata.normalize("NFC", name).casefold() if sys.platform in ("darwin", "win32") else name
