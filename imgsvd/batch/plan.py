"""From the names that a user gives to one job for each input, with its output."""

import os
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import BinaryIO, NamedTuple

from imgsvd.errors import Error, UsageError
from imgsvd.files.atomic import check_output, identities
from imgsvd.files.tree import files_under, is_folder, natural_key

PIPE = "-"


@dataclass(frozen=True, slots=True)
class Job:
    name: str  # for messages
    source: Path | BinaryIO
    output: Path | BinaryIO
    refusal: str | None = None  # why it fails before it starts
    copy: Path | None = None  # where the input itself goes if it gives no output, with --copy-rest
    frame_files: tuple[Path, ...] = ()  # of a folder that is taken as a stack
    beside: tuple[Path, ...] = ()  # other files that are read with the source, as an ENVI header's data is

    @property
    def input_files(self) -> tuple[Path, ...]:
        return self.frame_files or ((self.source, *self.beside) if isinstance(self.source, Path) else ())

    @property
    def only_copies(self) -> bool:
        return self.output == self.copy


@dataclass
class Plan:
    force: bool
    recursive: bool
    jobs: list[Job] = field(default_factory=list)
    copy_rest: bool = False
    destination: Path | None = None  # the file or folder that -o names
    passed_over: int = 0  # files in the folders that are not of the kind wanted, and are not copied
    inputs: set[Hashable] = field(default_factory=set)
    mirrored: dict[Path, Path] = field(default_factory=dict)  # the input folder that each output folder stands for

    @property
    def resumes(self) -> bool:
        """Whether an output that exists may stay, if it is what would be written."""
        return self.recursive and not self.force

    def check(self, *outputs: Path | BinaryIO) -> None:
        """Refuse an output that is one of the batch's inputs, is in the way, or cannot be written."""
        for output in outputs:
            if isinstance(output, Path):
                check_output(output, self.inputs, self.force or self.resumes)


class _Input(NamedTuple):
    path: Path
    relative: Path  # its place in the mirror
    is_wanted: bool = True
    frame_files: tuple[Path, ...] = ()
    refusal: str | None = None


def is_one_file(inputs: Sequence[str], output: str | None, *, folder_is_one: bool = False) -> bool:
    """Whether `output` names the one file to write, as opposed to a folder or nothing."""
    if output is None or len(inputs) > 1 or (is_folder(inputs[0]) and not folder_is_one):
        return False
    return output == PIPE or not (output.endswith(("/", os.sep)) or is_folder(output))


def make_plan(
    inputs: Sequence[str],
    output: str | None,
    *,
    suffix: str,
    wanted: Callable[[Path], bool],
    frames_of: Callable[[Path], Sequence[Path]] | None = None,
    files_beside: Callable[[Path], tuple[Path, ...]] = lambda path: (),
    several_each: bool = False,
    recursive: bool = False,
    copy_rest: bool = False,
    force: bool = False,
) -> Plan:
    """Each output is its input's stem and `suffix`: beside it, or under the folder `output`, which mirrors a tree.

    `wanted` picks the files in folders. With `frames_of`, which lists a folder's frames, a folder is itself an input.
    `files_beside` gives the other files that belong to an input.
    With `several_each` an input gives several files, so `output` is a folder.
    """
    if "" in inputs:
        raise UsageError("an input's name is empty; check the quoting")
    if PIPE in inputs and (len(inputs) > 1 or several_each):
        raise UsageError("standard input (-) must be the only input, and gives one output")
    output = output or (PIPE if PIPE in inputs else None)
    is_one_stack = frames_of is not None and not recursive
    one_file = is_one_file(inputs, output, folder_is_one=is_one_stack) and not several_each
    if output == PIPE and not one_file:
        raise UsageError("standard output (-o -) takes one file; for several, give -o a folder")
    if output and not one_file and output.lower().endswith(Path("name" + suffix).suffix) and not is_folder(output):
        raise UsageError(f"-o {output} names one file, but there may be several; give a folder")
    if copy_rest and (not output or one_file or PIPE in inputs):
        raise UsageError("--copy-rest copies into a folder of outputs; name one with -o, as in -o small/")
    plan = Plan(force, recursive, copy_rest=copy_rest, destination=Path(output) if output and output != PIPE else None)

    def output_for(found: _Input) -> Path | BinaryIO:
        if one_file:
            return plan.destination or sys.stdout.buffer
        name = (found.relative.name if found.frame_files else found.relative.stem) + suffix
        if plan.destination:
            return plan.destination / found.relative.parent / name
        return (found.path if found.path.name not in ("", "..") else found.path.resolve()).parent / name

    passed_over: set[Path] = set()
    for name in inputs:
        if name == PIPE:
            target = output_for(_Input(Path(), Path("stdin")))
            plan.jobs.append(Job("standard input", sys.stdin.buffer, target))
            continue
        for found in _inputs_at(Path(name), plan, wanted, frames_of, keeps_name=len(inputs) > 1):
            copy = plan.destination / found.relative if plan.destination and copy_rest else None
            if found.is_wanted:
                label = name if found.path == Path(name) else str(found.path)
                plan.jobs.append(
                    Job(
                        label,
                        found.path,
                        output_for(found),
                        found.refusal,
                        copy,
                        found.frame_files,
                        files_beside(found.path),
                    )
                )
            elif copy:
                plan.jobs.append(Job(str(found.path), found.path, copy, copy=copy))
            else:
                passed_over.add(found.path)
    plan.jobs = _without_parts(plan.jobs)
    plan.inputs = identities(file for job in plan.jobs for file in job.input_files)
    plan.passed_over = len(passed_over.difference(*(job.beside for job in plan.jobs)))
    plan.jobs = _without_clashes(plan.jobs)
    return plan


def _inputs_at(
    path: Path,
    plan: Plan,
    wanted: Callable[[Path], bool],
    frames_of: Callable[[Path], Sequence[Path]] | None,
    keeps_name: bool,
) -> list[_Input]:
    """All that one of the user's names stands for."""
    if not is_folder(path):
        return [_Input(path, Path(path.name or "image"))]
    own_name = Path(path.resolve().name or "root")
    if not plan.recursive:
        if frames_of:
            stack = _as_stack(path, own_name, frames_of)
            others = set(files_under(path, lambda _: None)) - set(stack.frame_files) if stack.frame_files else ()
            return [stack, *(_Input(file, own_name / file.relative_to(path), False) for file in sorted(others))]
        return [
            _Input(path, own_name, refusal="this is a folder; add -r to go through it, or compress it with --stack")
        ]

    found: list[_Input] = []

    def unreadable(error: OSError) -> None:
        found.append(_Input(Path(error.filename), own_name, refusal=f"the folder cannot be read ({error.strerror})"))

    top = own_name if keeps_name else Path()  # as with cp, so that the files of several folders cannot mix
    for folder, group in groupby(files_under(path, unreadable), lambda file: file.parent):
        files, relative = list(group), folder.relative_to(path)
        if plan.destination and _is_in(folder, plan.destination) and not _is_in(path, plan.destination):
            # The mirror lies inside its tree, and what an earlier run put there is no input.
            files = [] if plan.copy_rest else list(filter(wanted, files))
        mirror = plan.destination / top if plan.destination else path
        plan.mirrored |= {mirror / each: path / each for each in (relative, *relative.parents)}
        if frames_of and files:
            stack = _as_stack(folder, top / relative if relative.name else own_name, frames_of)
            if stack.frame_files:
                found.append(stack)
                files = sorted(set(files) - set(stack.frame_files), key=natural_key)
        found += [_Input(file, top / relative / file.name, wanted(file)) for file in files]
    return found


def _is_in(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _as_stack(folder: Path, relative: Path, frames_of: Callable[[Path], Sequence[Path]]) -> _Input:
    try:
        frames = tuple(frames_of(folder))
    except Error as error:
        return _Input(folder, relative, refusal=str(error))
    return _Input(folder, relative, frame_files=frames, refusal=None if frames else "there is no image in this folder")


def _without_parts(jobs: list[Job]) -> list[Job]:
    """A file that is read with another input is no input itself. Of two that are read with each other, one stays."""
    owners: dict[object, Job] = {}
    for job in jobs:
        if job.source not in owners:
            owners |= dict.fromkeys(job.beside, job)
    return [job for job in jobs if job.source not in owners]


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
