import io

import numpy as np
import pytest
from PIL import Image

import imgsvd
from imgsvd import encode_stack

PIXELS = np.arange(48, dtype=np.uint8).reshape(6, 8)


def test_a_path_bytes_and_a_file_give_the_same_picture(tmp_path):
    path = tmp_path / "a.png"
    Image.fromarray(PIXELS).save(path)
    behind_a_header = io.BytesIO(b"head" + path.read_bytes())
    behind_a_header.seek(4)
    for source in (path, str(path), path.read_bytes(), behind_a_header):
        np.testing.assert_array_equal(imgsvd.load(source).pixels, PIXELS, strict=True)


def test_isvd_comes_with_its_metadata(tmp_path):
    metadata = imgsvd.Metadata(gamma=0.5, xmp=b"<x>caption</x>")
    data = imgsvd.encode(imgsvd.Picture(PIXELS, metadata), rank=6)
    picture = imgsvd.load(data)
    np.testing.assert_array_equal(picture.pixels, PIXELS)
    assert (picture.metadata, picture.file_bytes) == (metadata, len(data))
    (tmp_path / "cut.isvd").write_bytes(data[:-1])
    with pytest.raises(imgsvd.Error, match=r"cut\.isvd: .*damaged"):
        imgsvd.load(tmp_path / "cut.isvd")


@pytest.mark.parametrize("source", [np.zeros((2, 2), np.uint8), io.StringIO("text")])
def test_what_is_not_a_binary_file_is_an_error(source):
    with pytest.raises(imgsvd.Error, match="a path, bytes or a binary file"):
        imgsvd.load(source)


def test_a_stack_in_an_isvd_file_gives_any_frame_that_a_picture_can_hold():
    frames = np.array([PIXELS, PIXELS * 2, -PIXELS.astype(np.int16)])
    data = encode_stack(frames, lossless=True)
    assert imgsvd.load(data).frames == 3
    np.testing.assert_array_equal(imgsvd.load(data, 2).pixels, frames[1])
    for frame, cause in ((3, "one is -47"), (4, "frames 1 to 3")):
        with pytest.raises(imgsvd.Error, match=cause):
            imgsvd.load(data, frame)


def test_a_stacks_own_file_loads_with_its_origin():
    frames = np.arange(2 * 3 * 4, dtype=np.int16).reshape(2, 3, 4) - 9
    stack = imgsvd.load_stack(imgsvd.encode_stack(imgsvd.Stack(frames, origin={"names": ["a", "b"]})))
    np.testing.assert_array_equal(stack.pixels, frames, strict=True)
    assert stack.names == ["a", "b"]
