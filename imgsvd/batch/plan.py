"""From the names that a user gives to one job for each input, with its output."""

import os
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import BinaryIO, NamedTuple

from imgsvd.errors import Error, UsageError
from imgsvd.files.atomic import check_output, identities
from imgsvd.files.tree import files_under, is_folder, is_sidecar, natural_key, sidecar_finder

PIPE = "-"

Output = Path | BinaryIO


@dataclass(frozen=True, slots=True)
class Job:
    name: str  # for messages
    source: Path | BinaryIO
    output: Output
    refusal: str | None = None  # why it fails before it starts
    copy: Path | None = None  # where a copy of the input would go, if -o names a folder
    only_copies: bool = False
    frame_files: tuple[Path, ...] = ()  # of a folder that is taken as a stack
    beside: tuple[Path, ...] = ()  # other files that are read with the source, as an ENVI header's data is
    sidecars: tuple[Path, ...] = ()

    def input_dates(self) -> list[int]:
        """When each of the input's files was last changed, in nanoseconds."""
        return [file.stat().st_mtime_ns for file in self.input_files if file.is_file()]

    @property
    def input_files(self) -> tuple[Path, ...]:
        return self.frame_files or ((self.source, *self.beside) if isinstance(self.source, Path) else ())

    @property
    def goes_elsewhere(self) -> bool:
        """Whether -o names a folder, and that is not the input's own."""
        return self.copy is not None and os.path.realpath(self.copy) != os.path.realpath(self.name)

    def copy_of(self, file: Path) -> Path:
        """Where a copy of one of its files or sidecars goes."""
        assert self.copy
        return self.copy / file.name if self.frame_files else self.copy.with_name(file.name)


@dataclass
class Batch:
    force: bool
    recursive: bool
    jobs: list[Job] = field(default_factory=list)
    copy_rest: bool = False
    drops_location: bool = False  # from the sidecars that are copied
    destination: Path | None = None  # the file or folder that -o names
    passed_over: list[Job] = field(default_factory=list)  # files of other kinds, which are not copied
    inputs: set[Hashable] = field(default_factory=set)
    mirrored: dict[Path, Path] = field(default_factory=dict)  # the input folder that each output folder stands for
    claims: dict[str, Job] = field(default_factory=dict)

    @property
    def resumes(self) -> bool:
        """Whether an output that exists may stay, if it is what would be written."""
        return self.recursive and not self.force

    def check(self, *outputs: Output) -> None:
        """Refuse an output that is one of the batch's inputs, is in the way, or cannot be written."""
        for output in outputs:
            if isinstance(output, Path):
                check_output(output, self.inputs, self.force or self.resumes)

    def claim(self, job: Job, *paths: Path) -> bool:
        """Reserve names that a job learns only from its input. False if another job has one of them."""
        return all(self.claims.setdefault(_as_stored(path), job) is job for path in paths)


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


def plan_batch(
    inputs: Sequence[str],
    output: str | None,
    *,
    suffix: str,
    wanted: Callable[[Path], bool],
    frames_of: Callable[[Path], Sequence[Path]] | None = None,
    files_beside: Callable[[Path], tuple[Path, ...]] = lambda path: (),
    several_each: bool = False,
    copy_sidecars: bool = False,
    recursive: bool = False,
    copy_rest: bool = False,
    drops_location: bool = False,
    force: bool = False,
) -> Batch:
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
    one_file = is_one_file(inputs, output, folder_is_one=frames_of is not None and not recursive) and not several_each
    if output == PIPE and not one_file:
        raise UsageError("standard output (-o -) takes one file; for several, give -o a folder")
    if output and not one_file and output.lower().endswith(Path("name" + suffix).suffix) and not is_folder(output):
        raise UsageError(f"-o {output} names one file, but there may be several; give a folder")
    if copy_rest and (not output or one_file or PIPE in inputs):
        raise UsageError("--copy-rest copies into a folder of outputs; name one with -o, as in -o small/")
    destination = Path(output) if output and output != PIPE else None
    batch = Batch(force, recursive, copy_rest=copy_rest, drops_location=drops_location, destination=destination)

    def job_for(name: str, found: _Input) -> Job:
        path, relative = found.path, found.relative
        label = name if path == Path(name) else str(path)
        copy = destination / relative if destination and not one_file else None
        if not found.is_wanted:
            return Job(label, path, copy or path, copy=copy, only_copies=True)
        place = copy or (path if path.name not in ("", "..") else path.resolve()).parent / relative.name
        # a.tif.tif keeps both suffixes, since a.tif.isvd would come back as a.tif.
        keeps_suffix = found.frame_files or relative.stem.endswith(relative.suffix)
        named = place.with_name((relative.name if keeps_suffix else relative.stem) + suffix)
        output = (destination or sys.stdout.buffer) if one_file else named
        if name == PIPE:
            return Job("standard input", sys.stdin.buffer, output)
        return Job(label, path, output, found.refusal, copy, frame_files=found.frame_files, beside=files_beside(path))

    skips_mirror = copy_rest or wanted(Path("name" + suffix))
    jobs = [
        job_for(name, found)
        for name in inputs
        for found in _inputs_at(name, batch, wanted, frames_of, len(inputs) > 1, skips_mirror)
    ]
    jobs = _with_sidecars(_without_parts(jobs), copy_sidecars)
    for job in jobs:
        is_copied = copy_rest or (copy_sidecars and is_sidecar(Path(job.name)) and job.goes_elsewhere)
        (batch.passed_over if job.only_copies and not is_copied else batch.jobs).append(job)
    batch.inputs = identities(file for job in batch.jobs for file in job.input_files)
    batch.jobs = _without_clashes(batch.jobs, suffix)
    batch.claims = {_as_stored(job.copy): job for job in batch.jobs if job.only_copies and job.copy}
    return batch


def _inputs_at(
    name: str,
    batch: Batch,
    wanted: Callable[[Path], bool],
    frames_of: Callable[[Path], Sequence[Path]] | None,
    keeps_name: bool,
    skips_mirror: bool,
) -> list[_Input]:
    """All that one of the user's names stands for."""
    path = Path(name)
    if name == PIPE or not is_folder(path):
        return [_Input(path, Path("stdin" if name == PIPE else path.name or "image"))]
    own_name = Path(path.resolve().name or "root")
    if not batch.recursive:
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
        if batch.destination and _is_in(folder, batch.destination) and not _is_in(path, batch.destination):
            # The mirror lies inside its tree, and what an earlier run put there is no input.
            files = [] if skips_mirror else list(filter(wanted, files))
        mirror = batch.destination / top if batch.destination else path
        batch.mirrored |= {mirror / each: path / each for each in (relative, *relative.parents)}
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
    parts: set[object] = set()
    for job in jobs:
        if job.source not in parts:
            parts.update(job.beside)
    return [job for job in jobs if job.source not in parts]


def _with_sidecars(jobs: list[Job], copy: bool) -> list[Job]:
    """Give each input its sidecars. Those are never converted, and with `copy` they go where its output goes."""
    sidecars_of = sidecar_finder()
    for number, job in enumerate(jobs):
        if not job.only_copies and (found := [each for file in job.input_files for each in sidecars_of(file)]):
            jobs[number] = replace(job, sidecars=tuple(dict.fromkeys(found)))
    sidecars = {file for job in jobs for file in job.sidecars}
    places = {file: job.copy_of(file) for job in jobs for file in job.sidecars if copy and job.goes_elsewhere}
    others = [job for job in jobs if job.source not in (places if job.only_copies else sidecars)]
    return others + [Job(str(file), file, place, copy=place, only_copies=True) for file, place in places.items()]


def _without_clashes(jobs: list[Job], suffix: str) -> list[Job]:
    """Drop repeats of one input. Inputs that would share an output keep their own suffix in its name, or else fail."""
    distinct: dict[object, Job] = {}
    for job in jobs:
        distinct.setdefault((os.path.realpath(job.name), _place(job)), job)
    jobs = list(distinct.values())
    while longer := {job: new for job, _ in _clashes(jobs) if (new := _with_whole_name(job, suffix)) != job}:
        jobs = [longer.get(job, job) for job in jobs]
    refusals = {job: f"this and {others} would both become {job.output}; rename one" for job, others in _clashes(jobs)}
    return [replace(job, refusal=refusals[job]) if job in refusals else job for job in jobs]


def _clashes(jobs: list[Job]) -> Iterator[tuple[Job, str]]:
    """Each job that shares its output, and the names of the others that do."""
    groups = defaultdict(list)
    for job in jobs:
        groups[_place(job)].append(job)
    for group in groups.values():
        for job in group:
            if others := " and ".join(other.name for other in group if other is not job):
                yield job, others


def _with_whole_name(job: Job, suffix: str) -> Job:
    """a.tif gives a.tif.isvd, and not a.isvd."""
    if job.only_copies or job.frame_files or not isinstance(job.output, Path):
        return job
    return replace(job, output=job.output.with_name(Path(job.name).name.removesuffix(suffix) + suffix))


def _place(job: Job) -> object:
    return _as_stored(job.output) if isinstance(job.output, Path) and not job.refusal else job


def _as_stored(path: Path) -> str:
    """A name that is equal for two paths to one file. The usual disks of macOS and Windows ignore case."""
    name = os.path.realpath(path)
    return unicodedata.normalize("NFC", name).casefold() if sys.platform in ("darwin", "win32") else name
