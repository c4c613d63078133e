"""What travels in a stack's file, and the ways to read part of one."""

import numpy as np
import pytest
from made_stacks import as_type, cube, encode_with_transform, psnr, relit, unrelated
from threadpoolctl import threadpool_info, threadpool_limits

import imgsvd
from imgsvd import decode_stack, encode_stack
from imgsvd.api.measure import measure
from imgsvd.codec.container import describe
from imgsvd.codec.stack import layout, mixing
from imgsvd.codec.stack.decoder import decode_frames, describe_components
from imgsvd.model.picture import Metadata
from imgsvd.model.stack import Stack
from imgsvd.parallel import thread_pool

TARGETS = [{"psnr": 40}, {"rank": 2}, {"max_error": 3}]


@pytest.mark.parametrize("target", TARGETS)
def test_origin_and_metadata_travel(target):
    origin = {"names": list("abcdef"), "georeference": {"tiepoint": [1.5, 2]}}
    stack = Stack(relit(), Metadata(srgb=True, gamma=0.5), origin)
    copy = decode_frames(encode_stack(stack, **target))
    assert (copy.origin, copy.metadata) == (origin, stack.metadata)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("stack", [relit(), as_type(cube(70, 30, 30), "uint16")], ids=["colour", "long"])
def test_one_frame_is_the_same_as_in_the_whole(stack, target):
    data = encode_stack(stack, **target)
    whole = decode_stack(data)
    for frame in (1, len(stack) // 2, len(stack)):
        np.testing.assert_array_equal(decode_stack(data, frame=frame), whole[frame - 1])
    with pytest.raises(imgsvd.Error, match="there is no frame"):
        decode_stack(data, frame=len(stack) + 1)


def test_a_frame_or_a_rank_reads_only_its_own_streams(monkeypatch):
    read, read_components = [], layout.read_components

    def counted(streams, *rest):
        read.append(len(streams))
        return read_components(streams, *rest)

    monkeypatch.setattr(layout, "read_components", counted)
    data = encode_with_transform(unrelated(130, "RGB"), "none", psnr=45)
    decode_stack(data, frame=2)
    decode_stack(data, rank=2, frame=3)
    assert read == [3, 2]


@pytest.mark.parametrize("target", TARGETS)
def test_the_measures_are_those_of_the_decoded_stack(target):
    stack = as_type(cube(40, 30, 30), "int16")
    data = encode_stack(stack, **target)
    errors = decode_stack(data) - stack.astype(float)
    rmses = np.sqrt(np.mean(errors**2, axis=(1, 2)))
    expected = psnr(stack, decode_stack(data)), np.sqrt(np.mean(errors**2)), np.abs(errors).max()
    found, worst = measure(Stack(stack), data), (rmses / stack.std(axis=(1, 2))).argmax()
    assert (found.psnr, found.rmse, found.max_error) == pytest.approx(expected)
    assert (found.worst_frame, found.worst_frame_rmse) == (str(worst + 1), pytest.approx(rmses[worst]))


def test_the_components_bytes_are_nearly_all_of_their_section():
    data = encode_stack(as_type(cube(), "uint16"), psnr=46)
    ((first_frame, frames, sizes),) = describe_components(data)
    assert (first_frame, frames) == (0, 12)
    assert sizes[0] > sizes[-1] > 0
    assert len(sizes) <= describe(data).parts["components"] - sum(sizes) <= 2 * len(sizes)
    assert describe_components(encode_stack(relit())) == []


def test_threads_do_not_change_the_file_or_the_samples(monkeypatch):
    monkeypatch.setattr(mixing, "_TILE_SAMPLES", 2000)
    stack = as_type(cube(), "uint16")
    data = encode_stack(stack, psnr=44, threads=1)
    assert encode_stack(stack, psnr=44, threads=3) == data
    np.testing.assert_array_equal(decode_stack(data, threads=1), decode_stack(data, threads=3))
    assert psnr(stack, decode_stack(data)) >= 44


@pytest.mark.parametrize("target", TARGETS)
def test_progress_rises_to_its_total(target):
    writing, reading = [], []
    data = encode_stack(relit(), progress=lambda *state: writing.append(state), **target)
    decode_frames(data, progress=lambda *state: reading.append(state))
    for states in (writing, reading):
        assert states == sorted(states)
        assert states[0][0] < states[-1][0] == states[-1][1]


def test_the_callers_array_may_be_a_read_only_view():
    stack = np.asfortranarray(as_type(cube(), "float32"))[::2, ::-1]
    stack.flags.writeable = False
    assert encode_stack(stack, psnr=40) == encode_stack(stack.copy(order="C"), psnr=40)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: decode_stack(imgsvd.encode(relit()[0])), "one picture"),
        (lambda: decode_stack("cube.isvd"), "takes bytes"),
        (lambda: decode_stack(encode_stack(relit()), rank=1), "no rank to choose"),
        (lambda: decode_stack(encode_stack(relit()), frame=0), "frame must be a whole number from 1"),
        (lambda: encode_stack(relit(), psnr=40, rank=2), "only one"),
        (lambda: measure(Stack(relit()[1:]), encode_stack(relit())), "shape"),
    ],
)
def test_a_wrong_call_gets_its_cause(call, message):
    with pytest.raises(imgsvd.Error, match=message):
        call()


def test_blas_has_one_thread_only_while_several_jobs_run():
    def blas_threads(_=None):
        return min(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")

    with threadpool_limits(2, "blas"), thread_pool(2) as parallel_map:
        before = blas_threads()
        assert parallel_map(blas_threads, range(3)) == [1, 1, 1]
        assert parallel_map(blas_threads, range(1)) == [before] == [blas_threads()]
