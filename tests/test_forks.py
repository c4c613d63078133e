import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

SCRIPT = """
import os, signal, sys, threading, time, numpy, imgsvd
encode = lambda: imgsvd.encode(numpy.zeros((8, 8), numpy.uint8), rank=1)
threading.Thread(target=encode).start()
while sys.argv[1] not in sys.modules:
    time.sleep(0.0001)
if not (child := os.fork()):
    signal.alarm(100)
    encode()
    os._exit(0)
sys.exit(os.waitpid(child, 0)[1] != 0)
"""


@pytest.mark.parametrize("importing", ["imgsvd.api", "imgsvd.codec.picture.encoder", "llvmlite"])
def test_a_child_forked_during_another_thread_s_first_encode_can_encode(importing):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", SCRIPT, importing]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")


ZARR_SCRIPT = """
import os, signal, sys, numpy, zarr, imgsvd.zarr
def round_trip():
    array = zarr.create_array({}, shape=(8, 8), chunks=(4, 4), dtype="uint8", serializer=imgsvd.zarr.Codec())
    array[:] = 7
    return array[:].sum()
round_trip()
if not (child := os.fork()):
    signal.alarm(100)
    os._exit(int(round_trip() != 7 * 64))
sys.exit(os.waitpid(child, 0)[1] != 0)
"""


def test_a_child_forked_after_zarr_was_used_can_use_it():
    assert subprocess.run([sys.executable, "-c", ZARR_SCRIPT]).returncode == 0
