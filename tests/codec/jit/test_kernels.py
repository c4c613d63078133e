"""Kernels lean on Numba's calling convention and on a few private names. These tests fail if either changes."""

import gc
import logging
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numba
import numpy as np
import pytest

import imgsvd
from imgsvd.codec.jit import kernels, object_file
from imgsvd.codec.jit.cache import fingerprint
from imgsvd.codec.jit.kernels import inner, kernel, vector_twin

# Two small modules, which compile much sooner than any of the codec's.
STEP = """
from imgsvd.codec.jit.kernels import inner
STEP = 1
@inner
def step(number):
    return number + STEP
"""
WALK = """
from imgsvd.codec.jit.kernels import kernel
from step import step
@kernel
def walk(number):
    return step(number)
"""
SCRIPT = """
import sys
from pathlib import Path
sys.modules["scipy"] = None  # which Numba would take its time to import
{before}
from walk import walk
print(walk(0), "compiled" if "numba" in sys.modules else "cached")
"""


@pytest.fixture
def start(tmp_path):
    """Start a process that uses a fresh copy of the package, with a home of its own."""
    unwanted = shutil.ignore_patterns("*.kernel")
    shutil.copytree(Path(imgsvd.__file__).parent, tmp_path / "imgsvd", ignore=unwanted)
    (tmp_path / "step.py").write_text(STEP)
    (tmp_path / "walk.py").write_text(WALK)
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("NUMBA_", "XDG_"))}
    environment["HOME"] = str(tmp_path / "home")

    def process(before="", **more):
        command = [sys.executable, "-B", "-c", SCRIPT.format(before=before)]
        return subprocess.Popen(command, env=environment | more, cwd=tmp_path, stdout=subprocess.PIPE, text=True)

    return process


def outcome(process, step=1):
    result, how = process.communicate()[0].split()
    assert int(result) == step
    return how


def test_two_processes_compile_together_and_a_third_needs_no_numba(start):
    assert {outcome(process) for process in [start(), start()]} <= {"compiled", "cached"}
    assert outcome(start()) == "cached"
    assert outcome(start(NUMBA_NUM_THREADS="1")) == "cached"
    assert outcome(start(NUMBA_BOUNDSCHECK="1")) == "compiled"


@pytest.mark.parametrize("imported", ["step", "walk"])
def test_an_upgrade_under_a_running_process_does_not_poison_the_cache(start, imported):
    upgrade = f"import {imported}; Path('step.py').write_text({STEP.replace('STEP = 1', 'STEP = 2')!r})"
    assert outcome(start(upgrade), step=1) == "compiled"
    assert outcome(start(), step=2) == "compiled"


def test_a_compiler_that_was_upgraded_meanwhile_stores_nothing(start, tmp_path):
    upgrade = "import walk; file = Path('imgsvd/codec/jit/vectors.py'); file.write_bytes(file.read_bytes() + b'#')"
    assert outcome(start(upgrade)) == "compiled"
    assert not list(tmp_path.rglob("*.kernel"))


FORK = """
import os, signal, threading, time
from walk import walk
threading.Thread(target=walk, args=(0,)).start()
while "numba" not in sys.modules:
    time.sleep(0.001)
if not (child := os.fork()):
    signal.alarm(100)
    os._exit(int(walk(1.5) != 2.5))
assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_another_thread_compiles_can_compile(start):
    assert outcome(start(FORK)) == "compiled"


EVERY_NAME = """
import importlib, pkgutil, imgsvd.codec
from imgsvd.codec.jit.cache import cache_name
for found in pkgutil.walk_packages(imgsvd.codec.__path__, "imgsvd.codec."):
    if ".jit." not in found.name:
        for value in vars(importlib.import_module(found.name)).values():
            if getattr(getattr(value, "__code__", None), "co_qualname", "") == "kernel.<locals>.call":
                print(cache_name(value.__wrapped__, ()))
"""


def test_every_kernel_has_the_same_name_in_every_process():
    first, second = (subprocess.check_output([sys.executable, "-c", EVERY_NAME]).split() for _ in range(2))
    assert len(first) > 10
    assert first == second


def module_of(source):
    module = ModuleType("example")
    vars(module).update(np=np, partial=partial, NamedTuple=NamedTuple, inner=inner, vector_twin=vector_twin)
    exec(source, vars(module))
    return module


@pytest.mark.parametrize(
    ("source", "before", "after"),
    [
        ("def f(x): return x {} 1", "+", "-"),
        ("def f(x): return x + {}", "1", "1.0"),
        ("def f(x): return np.{}(x)", "floor", "ceil"),
        ("A = np.zeros(9999); A[5000] = {}\ndef f(x): return A[x]", "1", "2"),
        ("A = (1, (2, {}))\ndef f(x): return [A[1][1] for _ in x]", "3", "4"),
        ("def g(x, y={}): return g(y)\ndef f(x): return g(x)", "1", "2"),
        ("def make(n): return lambda x: x + n\nf = make({})", "1", "2"),
        ("m = type(np)('m'); m.A = {}\ndef f(x): return m.A", "1", "2"),
        ("P = NamedTuple('P', [(name, int) for name in '{}'])\ndef f(x): return P(1, 2)", "ab", "ba"),
        ("@vector_twin(partial(lambda n, x: n, {}))\ndef g(x): pass\ndef f(x): return g(x)", "1", "2"),
    ],
)
def test_the_fingerprint_follows_all_that_a_function_refers_to(source, before, after):
    first, again, changed = (fingerprint(module_of(source.format(part)).f) for part in (before, before, after))
    assert first == again != changed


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
    shutil.rmtree(tmp_path / "imgsvd/codec/__pycache__", ignore_errors=True)
    (tmp_path / "imgsvd/codec/__pycache__").touch()
    if not home_is_writable:
        (tmp_path / "home").touch()
    assert outcome(start()) == "compiled"
    assert outcome(start()) == second_run


def fail(*_):
    raise AttributeError("as a later release of Numba or llvmlite might")


def with_unknown_symbol(*arguments, machine_code=object_file.machine_code):
    return machine_code(*arguments)._replace(needs=["no_library_has_this"])


FAULTS = {
    "linking": (kernels, "link", fail),
    "optimising": (object_file._Draft, "_optimize_final_module", fail),
    "a symbol": (object_file, "machine_code", with_unknown_symbol),
}


@pytest.fixture(params=[None, *FAULTS])
def fault(request, tmp_path, monkeypatch, caplog):
    """Runs a test with an empty cache: as usual, and with each fault that makes kernels fall back on plain Numba."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    if request.param:
        monkeypatch.setattr(*FAULTS[request.param])
    caplog.set_level(logging.DEBUG, "imgsvd")
    yield request.param
    fell_back = {record.args[0] for record in caplog.get_records("call") if "cannot be linked" in record.msg}
    assert bool(fell_back - {"pair"}) == bool(request.param)
    assert gc.isenabled()


class Pair(NamedTuple):
    scale: np.float32
    offsets: tuple


@pytest.mark.usefixtures("fault")
def test_every_kind_of_argument_arrives():
    def total(matrix, negate, pair, small, power):
        value = matrix[1, 2] * pair.scale + pair.offsets[0][-1] + pair.offsets[1] + small + np.log2(power) + matrix.size
        return -value if negate else value

    matrix = np.arange(24, dtype=np.int16).reshape(4, 6)
    rest = Pair(np.float32(0.5), (np.array([1, 200], np.uint8), 2**40)), np.int8(-3), 8.0
    compiled = kernel(total)
    assert compiled(matrix, False, *rest) == 4 + 200 + 2**40 - 3 + 3 + 24
    assert compiled(matrix.T[::-2], np.True_, *rest) == -(7.5 + 200 + 2**40 - 3 + 3 + 12)


def test_results_and_exceptions_come_back(fault):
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
    with pytest.raises(ValueError) if fault else pytest.raises(RuntimeError, match="halve"):
        halve(numbers)

    def pair(numbers):
        return numbers[0], 1

    with pytest.raises(TypeError, match="returns a scalar"):
        kernel(pair)(numbers)


@pytest.mark.usefixtures("fault")
def test_a_kernel_calls_the_twin():
    def twin(rows, row):
        return ((rows.load(row, 1, lanes=4) * 3 - 20).clip(0, 100) >> 1).repeat(2).sum()

    @vector_twin(twin, returns_integer=True)
    def only_in_python(rows, row):
        raise NotImplementedError

    rows = np.array([[0] * 6, [9, 1, 10, 20, 90, 9]], np.int32)
    assert kernel(lambda rows: only_in_python(rows, 1))(rows) == 2 * (0 + 5 + 20 + 50)


@pytest.mark.usefixtures("fault")
def test_the_user_s_own_numba_functions_still_compile():
    assert kernel(lambda number: min(number, 3))(5) == 3
    assert numba.njit(lambda number: np.ones(min(number, 3)).sum())(5) == 3


def test_the_codec_gives_the_same_bytes_through_plain_numba():
    script = """
import sys, numpy, imgsvd
from imgsvd.codec.jit import kernels
kernels.link = None
pixels = numpy.arange(600).reshape(20, 30).astype(numpy.uint8)
data = imgsvd.encode(pixels, rank=3)
sys.stdout.buffer.write(data + imgsvd.decode(data).tobytes())
assert "numba" in sys.modules
"""
    data = imgsvd.encode(np.arange(600).reshape(20, 30).astype(np.uint8), rank=3)
    assert subprocess.check_output([sys.executable, "-c", script]) == data + imgsvd.decode(data).tobytes()
