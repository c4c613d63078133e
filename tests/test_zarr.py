import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import zarr
from skimage.metrics import peak_signal_noise_ratio

import imgsvd
from imgsvd.zarr import Codec

CUBE = imgsvd.load_stack(Path(__file__).parents[1] / "sample_images/indian-pines.tif").pixels

WRITE = """
import sys, dask.array, distributed, numpy, zarr, imgsvd.zarr
if __name__ == "__main__":
    cube = numpy.load("cube.npy")
    codec = imgsvd.zarr.Codec(max_error=20)
    array = zarr.create_array(
        "cube.zarr", shape=cube.shape, chunks=(20, 80, 80), dtype=cube.dtype, serializer=codec, compressors=None
    )
    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, distributed.Client(cluster):
        dask.array.store(dask.array.from_array(cube, array.chunks), array, lock=False)
"""
READ = "import numpy, zarr; numpy.save('copy.npy', zarr.open_array('cube.zarr')[:])"


def array_for(data, chunks, **target):
    return zarr.create_array({}, shape=data.shape, chunks=chunks, dtype=data.dtype, serializer=Codec(**target))


def largest_error(array, data):
    return np.abs(array[...].astype(float) - data).max()


def test_two_processes_write_and_a_fresh_one_reads_without_an_import(tmp_path):
    np.save(tmp_path / "cube.npy", CUBE)
    (tmp_path / "write.py").write_text(WRITE)
    subprocess.run([sys.executable, "write.py"], cwd=tmp_path, check=True, timeout=300)
    subprocess.run([sys.executable, "-c", READ], cwd=tmp_path, check=True, timeout=300)
    assert largest_error(np.load(tmp_path / "copy.npy"), CUBE) == 20
    chunks = [path for path in (tmp_path / "cube.zarr/c").rglob("*") if path.is_file()]
    assert len(chunks) == 8
    assert sum(path.stat().st_size for path in chunks) < CUBE.nbytes / 6


@pytest.mark.parametrize("shape", [(50,), (20, 30), (2, 3, 10, 12), (10, 12, 3)])
def test_any_shape_is_exact_by_default(shape):
    data = np.random.default_rng(0).integers(-32768, 32768, shape).astype(np.int16)
    array = array_for(data, tuple(min(side, 7) for side in shape))
    array[...] = data
    np.testing.assert_array_equal(array[...], data, strict=True)


@pytest.mark.parametrize(
    ("data", "bound"), [(CUBE[:12, :30, :30], 9), (CUBE[:12, :30, :30].astype(np.float32) / 7 - 400, 0.3)]
)
def test_errors_do_not_add_up_when_a_chunk_is_written_a_frame_at_a_time(data, bound):
    array = array_for(data, data.shape, max_error=bound)
    for number, frame in enumerate(data):
        array[number] = frame
    assert bound / 2 < largest_error(array, data) <= bound


def test_the_bound_holds_at_the_ends_of_the_range():
    data = np.arange(256, dtype=np.uint8).reshape(1, 16, 16)
    array = array_for(data, data.shape, max_error=6)
    array[:] = data
    assert largest_error(array, data) == 6


def test_a_psnr_is_met():
    array = array_for(CUBE, CUBE.shape, psnr=60)
    array[:] = CUBE
    assert 60 <= peak_signal_noise_ratio(CUBE, array[:]) < 60.2


@pytest.mark.parametrize(
    ("dtype", "fill_value", "target", "cause"),
    [
        ("complex64", 0, {"psnr": 50}, "not complex64"),
        ("uint8", 0, {"no_data": -9999}, "no sample of the type uint8"),
        ("uint8", 0, {"psnr": 50, "max_error": 1}, "only one"),
    ],
)
def test_what_no_chunk_could_store_is_refused_at_once(dtype, fill_value, target, cause):
    with pytest.raises(imgsvd.Error, match=cause):
        zarr.create_array({}, shape=(4, 4), dtype=dtype, fill_value=fill_value, serializer=Codec(**target))


KELVIN = (280 + CUBE[:12, :50, :70] / 500).astype(np.float32)


@pytest.mark.parametrize("fill", [0.0, -9999.0, np.nan])
def test_the_padding_of_edge_chunks_counts_in_no_target(fill):
    for target, most in (({"psnr": 60}, np.ptp(KELVIN) / 1000), ({"rmse": 0.02}, 0.02)):
        options = {"shape": KELVIN.shape, "chunks": (8, 48, 48), "dtype": "float32", "fill_value": fill}
        array = zarr.create_array({}, **options, serializer=Codec(**target))
        array[:] = KELVIN
        assert most / 3 < np.sqrt(np.mean((array[:] - KELVIN) ** 2)) <= most


@pytest.mark.parametrize(("dtype", "mark"), [("int16", -9999), ("float32", -9999), ("float64", np.nan), (">i4", -9999)])
@pytest.mark.parametrize("is_declared", [True, False])
def test_marks_and_the_fill_value_stay_however_often_a_chunk_is_written(dtype, mark, is_declared):
    data = (CUBE[:6, :32, :48] // 16 - 200.0).astype(dtype)
    data[:, :16, :20] = mark
    fill = mark if is_declared else 0
    options = {"shape": (8, 32, 48), "chunks": (8, 16, 16), "dtype": dtype, "fill_value": fill}
    array = zarr.create_array({}, **options, serializer=Codec(max_error=2))
    for number, frame in enumerate(data):
        array[number] = frame
    copy = array[:]
    for value in (mark, fill):
        np.testing.assert_array_equal(
            np.isclose(copy[:6], value, equal_nan=True), np.isclose(data, value, equal_nan=True)
        )
    np.testing.assert_array_equal(copy[6:], fill)
    assert 1 < np.nanmax(np.abs(copy[:6] - data)) <= 2


def test_a_named_no_data_value_is_stored_with_the_array():
    store, data = {}, CUBE[:4, :20, :20]
    codec = Codec(rmse=40, no_data=(mark := np.median(data).astype(np.uint16)))
    zarr.create_array(store, shape=data.shape, dtype=data.dtype, serializer=codec)
    array = zarr.open_array(store)
    array[:] = data
    np.testing.assert_array_equal(array[:] == mark, data == mark)


@pytest.mark.parametrize("dtype", ["bool", "uint64", "float16", "float64"])
def test_any_type_is_exact_by_default(dtype):
    data = (KELVIN % 2 // 1 if dtype == "bool" else KELVIN).astype(dtype)
    array = array_for(data, (5, 32, 32))
    array[:] = data
    np.testing.assert_array_equal(array[:], data, strict=True)


def test_a_bound_finer_than_the_largest_floats_can_tell_still_holds():
    data = np.geomspace(1e-3, 1e9, 4 * 20 * 20, dtype=np.float32).reshape(4, 20, 20)
    array = array_for(data, data.shape, max_error=0.01)
    array[:] = data
    assert largest_error(array, data) <= 0.01


@pytest.mark.parametrize("target", [{"max_error": 30}, {"psnr": 50}], ids=str)
@pytest.mark.parametrize(
    ("dtype", "mark", "low", "high"),
    [
        ("int16", -32767, -32766, 32766),
        ("int16", -9999, -10_200, -9800),
        ("uint16", 65535, 0, 65534),
        ("int32", -2147483647, 0, 5000),
        ("float32", 9.969209968386869e36, 0, 5000),
        ("float32", -9999, -9990, 5000),
    ],
)
def test_one_usual_mark_of_missing_data_stays_and_no_other_sample_becomes_one(dtype, mark, low, high, target):
    data = np.interp(CUBE[:4, :32, :32], np.quantile(CUBE[:4], [0.05, 0.95]), (low, high)).astype(dtype)
    data[data == mark] += 1
    data[0, 5, 5] = mark
    array = array_for(data, (2, 32, 32), **target)
    array[:] = data
    np.testing.assert_array_equal(array[:] == mark, data == mark)
    assert 0 < largest_error(array, data) < 1500
