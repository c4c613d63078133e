"""Frames of any type in the exact layout."""

from dataclasses import replace

import numpy as np

from imgsvd.codec.chunks import join_in_place
from imgsvd.codec.container import CODED_TYPES, Header, file_parts, stack_header
from imgsvd.codec.exact.layout import needed_version, read_exact, write_exact
from imgsvd.codec.stack.values import read_values, split_values
from imgsvd.parallel import ParallelMap

Sections = dict[str, bytes]


def lossless_sections(frames: np.ndarray, parallel_map: ParallelMap) -> Sections:
    """The sections that give back every bit of N×H×W×C samples."""
    if frames.dtype.kind != "f" and frames.dtype.name in CODED_TYPES:
        return {"samples": write_exact(frames, 0, parallel_map)}
    indices, values = split_values(frames, parallel_map)
    return {"samples": write_exact(indices, 0, parallel_map), "values": values}


def stack_file(frames: np.ndarray, sections: Sections, least_version: int = 2) -> bytes:
    """A whole file of these frames' shape and type, in the lowest version that holds its sections.

    It empties `sections`, so that their memory can become the file's.
    """
    header = stack_header(frames, sections)
    version = max(header.version, least_version, needed_version(sections["samples"]) if "samples" in sections else 0)
    parts = file_parts(replace(header, version=version), sections)
    sections.clear()
    return join_in_place(parts)


def read_samples(
    header: Header, sections: dict[str, memoryview], parallel_map: ParallelMap, frame: int | None = None
) -> np.ndarray:
    """All the frames, N×H×W×C, or with `frame`, counted from 0, that one alone."""
    if "values" not in sections:
        return read_exact(sections["samples"], header, parallel_map, frame)
    values = read_values(sections["values"], header)
    indices = read_exact(sections["samples"], values.coded_header(header), parallel_map, frame)
    frames = np.empty(indices.shape, header.dtype)

    def fill(number: int) -> None:
        frames[number] = values.samples(frame or number, indices[number], header.dtype)

    parallel_map(fill, range(len(frames)))
    return frames
