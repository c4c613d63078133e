"""Where reading converts the samples, the report still speaks of the file's own."""

import json

import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

import imgsvd
from imgsvd.cli import run


def test_floats_that_become_a_picture_are_measured_as_floats(tmp_path, capsys):
    floats = np.random.default_rng(0).random((40, 50), np.float32)
    tifffile.imwrite(tmp_path / "a.tif", floats)
    assert run(["compress", str(tmp_path / "a.tif"), "-k", "40", "--json"]) == 0
    (record,) = json.loads(capsys.readouterr().out)["files"]
    copy = imgsvd.load(tmp_path / "a.isvd").pixels / 65535
    assert record["psnr"] == pytest.approx(peak_signal_noise_ratio(floats.astype(float), copy, data_range=1))
    assert record["max_error"] == pytest.approx(65535 * np.abs(copy - floats).max())
    assert not record["exact"]


def test_a_folder_of_cmyk_frames_cannot_be_lossless(tmp_path, capsys):
    for name in "ab":
        Image.new("CMYK", (8, 8), (9, 99, 0, 30)).save(tmp_path / f"{name}.tif")
    assert run(["compress", str(tmp_path), "--stack", "--lossless", "-o", str(tmp_path / "s.isvd")]) == 1
    assert "converts its samples" in capsys.readouterr().err
