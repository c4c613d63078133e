"""Kernels lean on Numba's calling convention and on a few private names. These tests fail if either changes."""

import os
import shutil
import subprocess
import sys
import uuid
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import imgsvd
from imgsvd.codec.jit import kernels
from imgsvd.codec.jit.kernels import inner, kernel, vector_twin

SCRIPT = """
import sys, numpy
from imgsvd.codec.entropy.adaptive import read_integers, write_integers
assert read_integers(memoryview(write_integers(numpy.arange(100))), 100).tolist() == list(range(100))
print("compiled" if "numba" in sys.modules else "cached")
"""


@pytest.fixture
def start(tmp_path):
    """Start a process that uses a fresh copy of the package, with a home of its own."""
    shutil.copytree(Path(imgsvd.__file__).parent, tmp_path / "imgsvd", ignore=shutil.ignore_patterns("__pycache__"))
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("NUMBA_", "XDG_"))}
    environment["HOME"] = str(tmp_path / "home")
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "text": True}
    return lambda **more: subprocess.Popen([sys.executable, "-c", SCRIPT], env=environment | more, **options)


def outcome(process):
    return process.communicate()[0].strip()


def test_two_processes_compile_together_and_a_third_needs_no_numba(start):
    assert {outcome(process) for process in [start(), start()]} <= {"compiled", "cached"}
    assert outcome(start()) == "cached"


def test_an_edit_to_an_imported_file_is_compiled(start, tmp_path):
    assert outcome(start()) == "compiled"
    with (tmp_path / "imgsvd/codec/entropy/range_coder.py").open("a") as file:
        file.write("\n")
    assert outcome(start()) == "compiled"


def test_a_damaged_entry_is_compiled_again_and_mended(start, tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "chosen")}
    assert outcome(start(**cache)) == "compiled"
    (entry,) = (tmp_path / "chosen").iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2]):
        entry.write_bytes(damaged)
        assert outcome(start(**cache)) == "compiled"
    assert outcome(start(**cache)) == "cached"


@pytest.mark.skipif(sys.platform == "win32", reason="the user's cache does not follow HOME there")
@pytest.mark.parametrize(("home_is_writable", "second_run"), [(True, "cached"), (False, "compiled")])
def test_an_install_that_cannot_be_written_works(start, tmp_path, home_is_writable, second_run):
    # A file where a folder should be stops even the superuser.
    (tmp_path / "imgsvd/codec/__pycache__").touch()
    if not home_is_writable:
        (tmp_path / "home").touch()
    assert outcome(start()) == "compiled"
    assert outcome(start()) == second_run


@pytest.fixture
def uncached(tmp_path, monkeypatch):
    """The cache knows only the package's own modules, so kernels written here go past it."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(kernels, "cache_name", lambda function, signature: uuid.uuid4().hex)


class Pair(NamedTuple):
    scale: np.float32
    offsets: tuple


@pytest.mark.usefixtures("uncached")
def test_every_kind_of_argument_arrives():
    def total(matrix, negate, pair, small, power):
        value = matrix[1, 2] * pair.scale + pair.offsets[0][-1] + pair.offsets[1] + small + np.log2(power) + matrix.size
        return -value if negate else value

    matrix = np.arange(24, dtype=np.int16).reshape(4, 6)
    rest = Pair(np.float32(0.5), (np.array([1, 200], np.uint8), 2**40)), np.int8(-3), 8.0
    compiled = kernel(total)
    assert compiled(matrix, False, *rest) == 4 + 200 + 2**40 - 3 + 3 + 24
    assert compiled(matrix.T[::-2], np.True_, *rest) == -(7.5 + 200 + 2**40 - 3 + 3 + 12)


@pytest.mark.usefixtures("uncached")
def test_results_and_exceptions_come_back():
    @inner
    def is_odd(number):
        return number % 2 == 1

    @kernel
    def halve(numbers):
        if is_odd(numbers[0]):
            raise ValueError
        numbers[0] //= 2

    numbers = np.array([6])
    assert halve(numbers) is None
    assert kernel(lambda numbers: is_odd(numbers[0]))(numbers) is True
    with pytest.raises(RuntimeError, match="halve"):
        halve(numbers)
    with pytest.raises(TypeError, match="returns a scalar"):
        kernel(lambda numbers: (numbers[0], 1))(numbers)


@pytest.mark.usefixtures("uncached")
def test_a_kernel_calls_the_twin():
    def twin(rows, row):
        return ((rows.load(row, 1, lanes=4) * 3 - 20).clip(0, 100) >> 1).repeat(2).sum()

    @vector_twin(twin, returns_integer=True)
    def only_in_python(rows, row):
        raise NotImplementedError

    rows = np.array([[0] * 6, [9, 1, 10, 20, 90, 9]], np.int32)
    assert kernel(lambda rows: only_in_python(rows, 1))(rows) == 2 * (0 + 5 + 20 + 50)
