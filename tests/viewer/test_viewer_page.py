"""The page in a real browser. `visit` also fails a test on any console message or request."""

import base64
import io
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from playwright.sync_api import expect

import imgsvd
from imgsvd import decode_stack, encode_stack
from imgsvd.cli import run
from imgsvd.files.images.export import image_bytes
from imgsvd.model.stack import Stack
from imgsvd.viewer.builder import module_text, page_bytes

ROOT = Path(__file__).parents[2]
expect.set_options(timeout=30_000)

# The pixels that the browser makes of a PNG.
DRAW_PNG = """async ([text, width, height]) => {
    const image = new Image();
    image.src = `data:image/png;base64,${text}`;
    await image.decode();
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    canvas.getContext("2d").drawImage(image, 0, 0);
    return canvas.toDataURL();
}"""

# Firefox saves a download without telling Playwright, so there it is caught on its way out.
CATCH_DOWNLOAD = """() => {
    let blob;
    URL.createObjectURL = (made) => void (blob = made);
    window.download = new Promise((resolve) => {
        HTMLAnchorElement.prototype.click = async function () { resolve([this.download, [...await blob.bytes()]]); };
    });
}"""


def golden(name):
    return (ROOT / "tests" / "golden" / f"{name}.isvd").read_bytes()


def from_address(address):
    return Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))).convert("RGBA")


def settle(page):
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")


def drawn(page):
    """The part of the stage that the picture covers."""
    settle(page)
    image = from_address(page.locator("#picture").evaluate("canvas => canvas.toDataURL()"))
    return np.asarray(image.crop(image.getbbox()))[..., :3].astype(int)


def at_full_size(page):
    settle(page)
    page.press("#picture", "1")
    return drawn(page)


def reading(page):
    """The row, the column and the samples."""
    settle(page)
    return [int(number) for number in re.findall(r"\d+", page.inner_text("#reading"))]


def type_in(page, box, number):
    page.press(box, "ControlOrMeta+a")
    page.keyboard.type(str(number))


def saved(page, button="#save-png"):
    if page.context.browser.browser_type.name == "firefox":
        page.evaluate(CATCH_DOWNLOAD)
        page.click(button)
        name, content = page.evaluate("window.download")
        return name, bytes(content)
    with page.expect_download() as download:
        page.click(button)
    return download.value.suggested_filename, download.value.path().read_bytes()


def drop(page, files):
    page.evaluate(
        """files => {
            const dataTransfer = new DataTransfer();
            for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        }""",
        [[name, list(data)] for name, data in files],
    )


@pytest.fixture
def view(visit, tmp_path):
    def open_page(*files, fragment="", **options):
        named = [file if isinstance(file, tuple) else (f"{file}.isvd", golden(file)) for file in files]
        (tmp_path / "view.html").write_bytes(page_bytes(named))
        return visit(tmp_path / "view.html", fragment, **options)

    return open_page


def test_one_file_opens_at_once_and_is_decoded_in_workers(view):
    page = view("patch-four-tiles", viewport={"width": 800, "height": 800})
    pixels = imgsvd.decode(golden("patch-four-tiles"))
    assert abs(at_full_size(page) - np.atleast_3d(pixels)).max() <= 1
    assert page.title() == "patch-four-tiles.isvd"
    expect(page.locator("#back")).to_be_hidden()
    page.add_init_script("Worker.prototype.postMessage = () => { window.asked = true; }")
    page.reload()
    page.wait_for_function("() => window.asked")
    assert page.get_attribute("#stage", "aria-busy") == "true"


@pytest.mark.parametrize("kind", ["profile", "gamma", "deep profile", "deep"])
def test_colours_are_those_of_the_png_that_decompress_writes(view, kind):
    pixels = imgsvd.load(ROOT / "sample_images" / "coffee.png").pixels[100:160, 200:290]
    icc = imgsvd.load(golden("patch-metadata")).metadata.icc
    metadata = imgsvd.Metadata(icc=icc if "profile" in kind else None, gamma=1.0 if kind == "gamma" else None)
    deep = pixels.astype(np.uint16) * 257
    data = imgsvd.encode(imgsvd.Picture(deep if "deep" in kind else pixels, metadata), lossless=True)
    page = view(("a.isvd", data))
    png = base64.b64encode(image_bytes(imgsvd.load(data), "png")).decode()
    expected = np.asarray(from_address(page.evaluate(DRAW_PNG, [png, 90, 60])))[..., :3]
    assert abs(at_full_size(page) - expected).max() <= 1
    if "profile" in kind:
        assert abs(expected.astype(int) - pixels).max() > 10  # so the profile does matter


def test_a_saved_png_keeps_16_bits_alpha_and_the_profile_and_the_isvd_comes_back(view):
    metadata = imgsvd.load(golden("patch-metadata")).metadata
    pixels = np.random.default_rng(0).integers(1, 65536, (9, 11, 4), np.uint16)
    data = imgsvd.encode(imgsvd.Picture(pixels, metadata), lossless=True)
    page = view(("trip/deep.isvd", data))
    settle(page)
    page.click("text=Stretched")
    settle(page)
    name, png = saved(page)
    assert name == "deep.png"
    np.testing.assert_array_equal(imgsvd.load(png).pixels, pixels, strict=True)
    assert imgsvd.load(png).metadata == imgsvd.load(data).metadata
    assert saved(page, "#save-isvd") == ("deep.isvd", data)


def fax(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "TIFF", dpi=(200, 100))
    return imgsvd.encode(imgsvd.load(file.getvalue()), lossless=True)


def test_pixels_that_are_not_square_keep_their_shape(view):
    page = view(("fax.isvd", fax(np.full((20, 60), 99, np.uint8))))
    assert at_full_size(page).shape == (40, 60, 3)
    assert Image.open(io.BytesIO(saved(page)[1])).info["dpi"] == pytest.approx((200, 100), abs=0.02)
    stack = Stack(np.full((2, 20, 60), 99, np.uint8), origin={"resolution": [[1, 2], [3, 2], 1]})
    assert at_full_size(view(("slices.isvd", encode_stack(stack)))).shape == (20, 180, 3)


def test_the_rank_slider_shows_and_saves_lower_ranks(view):
    page = view("rank-rgb-8")
    for rank in (1, 3, 2):
        type_in(page, "#rank-slider [type=number]", rank)
        assert abs(at_full_size(page) - imgsvd.decode(golden("rank-rgb-8"), rank=rank)).max() <= 1
    assert saved(page)[0] == "rank-rgb-8-rank-2.png"


def test_dim_deep_gray_is_stretched_and_its_levels_can_be_typed(view):
    ramp = np.tile(np.arange(1000, 3000, 20, dtype=np.uint16), (5, 1))
    page = view(("dim.isvd", imgsvd.encode(ramp, lossless=True)))
    assert abs(at_full_size(page)[..., 0] - (ramp - 1000) / 1980 * 255).max() <= 1
    type_in(page, "#white", 2000)
    expect(page.locator("[aria-pressed=true]")).to_have_text("Fixed")
    assert abs(drawn(page)[..., 0] - np.clip((ramp - 1000) / 1000, 0, 1) * 255).max() <= 1
    page.click("text=As stored")
    assert abs(drawn(page)[..., 0] - ramp / 257).max() <= 1


@pytest.mark.parametrize("name", ["stack-signed", "stack-float"])
def test_a_stack_of_signed_or_float_samples_shows_each_frame_stretched(view, name):
    frames = decode_stack(golden(f"exact/{name}"))
    page = view(f"exact/{name}")
    for index in (len(frames) - 1, 1):
        type_in(page, "#frame-slider [type=number]", index + 1)
        shown = at_full_size(page)
        black, white = (float(page.input_value(box)) for box in ("#black", "#white"))
        frame = np.atleast_3d(frames[index]).astype(float)
        assert np.mean((frame >= black - 1e-3) & (frame <= white + 1e-3)) > 0.99
        expected = np.clip((frame - black) / (white - black), 0, 1)
        assert abs(shown - 255 * expected).max() <= 1
    file_name, png = saved(page)
    assert file_name == f"{name}-frame-2.png"
    assert abs(np.atleast_3d(imgsvd.load(png).pixels) - 65535 * expected).max() <= 1


def test_a_worker_that_cannot_start_gives_an_error_and_no_endless_wait(view):
    page = view("patch-photo")
    page.add_init_script(
        """window.Worker = class extends EventTarget {
            constructor() { super(); queueMicrotask(() => this.dispatchEvent(new Event("error"))); }
            postMessage() {}
        }"""
    )
    page.reload()
    expect(page.locator("#status")).to_have_text(
        "This browser failed (the decoder did not start). Try another, or use imgsvd decompress."
    )


def test_a_stacks_sliders_choose_the_frame_and_the_components(view):
    photo = imgsvd.load(ROOT / "sample_images" / "coffee.png").pixels[100:140, 200:250]
    frames = (photo * np.random.default_rng(0).uniform(0.2, 1, (6, 1, 1, 3))).astype(np.uint8)
    names = [f"<b>light {number}</b>" for number in range(1, 7)]
    data = encode_stack(Stack(frames, origin={"format": "folder", "names": names}), psnr=45)
    page = view(("lights.isvd", data))
    assert abs(at_full_size(page) - decode_stack(data, frame=1)).max() <= 1
    page.press("#frame-slider [type=range]", "End")
    assert abs(drawn(page) - decode_stack(data, frame=6)).max() <= 1
    page.press("#rank-slider [type=range]", "Home")
    assert abs(decode_stack(data, 1, frame=6) - decode_stack(data, frame=6).astype(int)).max() > 2
    assert abs(drawn(page) - decode_stack(data, 1, frame=6)).max() <= 1
    assert page.text_content("#frame-name") == names[5]
    assert saved(page)[0] == "lights-frame-6-rank-1.png"


@pytest.mark.parametrize("failing", ["DecompressionStream", "ReadableStream"])
def test_a_failure_of_the_browser_is_not_called_damage(view, failing):
    page = view("patch-metadata")
    page.add_init_script(f"window.{failing} = function () {{ throw new TypeError('Load failed'); }}")
    page.reload()
    expect(page.locator("#status")).to_contain_text("This browser failed (Load failed).")


def tiff_stack(frames, orientation=1, max_error=0, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, frames, extratags=[(274, "H", 1, orientation, False)], **options)
    return encode_stack(imgsvd.load_stack(file.getvalue()), max_error=max_error)


def decompressed(data, frame, folder):
    (folder / "stack.isvd").write_bytes(data)
    assert (
        run(["decompress", str(folder / "stack.isvd"), "--frame", str(frame), "-o", str(folder / "a.png"), "-f"]) == 0
    )
    return imgsvd.load(folder / "a.png").pixels


GRAYS = np.random.default_rng(0).integers(0, 256, (2, 12, 20), np.uint8)
COLOURS = np.random.default_rng(1).integers(0, 65536, (3, 256), np.uint16)
PAGES = {
    "white at zero": (GRAYS, {"photometric": "miniswhite"}),
    "deep white at zero": (GRAYS * np.uint16(200), {"photometric": "miniswhite"}),
    "bilevel": (GRAYS > 99, {"photometric": "miniswhite"}),
    "palette": (GRAYS, {"photometric": "palette", "colormap": COLOURS // 256 * 257}),
    "unscaled palette": (GRAYS, {"photometric": "palette", "colormap": COLOURS // 256}),
    "deep palette": (GRAYS, {"photometric": "palette", "colormap": COLOURS, "orientation": 6}),
    "gray palette": (GRAYS, {"photometric": "palette", "colormap": COLOURS[[0, 0, 0]] // 256 * 256}),
    **{f"orientation {n}": (np.stack([GRAYS, ~GRAYS, GRAYS // 2], 3), {"orientation": n}) for n in range(2, 9)},
}


@pytest.mark.parametrize("kind", PAGES)
def test_the_png_of_a_stack_is_what_decompress_writes(javascript, tmp_path, kind):
    frames, options = PAGES[kind]
    data = tiff_stack(frames, **options)
    png = imgsvd.load(javascript.call("toPng", data))
    pixels = np.dstack([png.pixels] * 3) if kind == "gray palette" else png.pixels  # a PNG's palette is in colour
    np.testing.assert_array_equal(pixels, decompressed(data, 1, tmp_path), strict=True)


@pytest.mark.parametrize("kind", ["white at zero", "palette", "orientation 6"])
def test_a_frame_is_shown_read_and_saved_as_decompress_writes_it(view, tmp_path, kind):
    frames, options = PAGES[kind]
    data = tiff_stack(frames, **options)
    expected = decompressed(data, 2, tmp_path)
    page = view(("a.isvd", data))
    type_in(page, "#frame-slider [type=number]", 2)
    assert (at_full_size(page) == np.atleast_3d(expected)).all()
    np.testing.assert_array_equal(imgsvd.load(saved(page)[1]).pixels, expected, strict=True)
    page.press("#picture", "Shift+ArrowUp")
    row, column, *samples = reading(page)
    colour = [] if "orientation" in kind else np.atleast_3d(expected)[row, column]
    assert samples == [*colour, *np.atleast_1d(frames[1, row, column])]


def test_a_turned_tiff_reads_its_stored_row_and_column(view):
    page = view(*[(str(n), tiff_stack(GRAYS, n)) for n in range(2, 9)], fragment="#1")
    for orientation in range(2, 9):
        expect(page).to_have_title(str(orientation))
        settle(page)
        page.hover("#picture", position={"x": 560, "y": 150})
        row, column, sample = reading(page)
        assert page.inner_text("#reading").startswith("stored row") and GRAYS[0, row, column] == sample
        page.keyboard.press("PageDown")


def test_a_float32_reads_as_numpys_shortest_text(view):
    values = np.float32([0.1, 1 / 3, 1234.5677, 1.0000001, 16777216, 1.2345679e-12, 3e7, 123456792, -0.100000024, 0])
    page = view(("a.isvd", encode_stack(np.concatenate([values, values, [1]], dtype=np.float32)[None, None])))
    settle(page)
    for value in values:  # the marker starts in the middle
        page.press("#picture", "Shift+ArrowRight")
        text = page.inner_text("#reading").split()[-1].rstrip(")")  # an outlier reads as a hole, "(stored as …)"
        assert float(text) == float(np.format_float_scientific(value, unique=True))


SLICES = np.arange(24, dtype=np.uint8).reshape(2, 3, 4, 1, 1) * np.ones((5, 6), np.uint8)


def test_a_stack_of_several_axes_says_which_slice_is_shown(view):
    planar = {"photometric": "minisblack", "planarconfig": "separate", "metadata": {"axes": "TZSYX"}}
    rgba = np.moveaxis(SLICES, 2, 4) | np.uint8([0, 0, 0, 255])
    stacks = [  # each with the picture that holds the sample 20, which is SLICES[1, 2, 0]
        (tiff_stack(SLICES, imagej=True, metadata={"axes": "TZCYX"}), 21, "T 2, Z 3, C 1"),
        (tiff_stack(SLICES, **planar), 21, "T 2, Z 3, S 1"),
        (tiff_stack(rgba, photometric="rgb", metadata={"axes": "TZYXS"}), 6, "T 2, Z 3"),
        (encode_stack(np.moveaxis(SLICES, 2, 4), axes="TZYXC"), 21, "[1, 2, :, :, 0]"),
        (tiff_stack(SLICES.reshape(24, 5, 6)), 21, ""),
    ]
    page = view(*[(str(n), data) for n, (data, _, _) in enumerate(stacks)], fragment="#1")
    for number, (_, frame, name) in enumerate(stacks):
        expect(page).to_have_title(str(number))
        settle(page)
        type_in(page, "#frame-slider [type=number]", frame)
        settle(page)
        page.hover("#picture")
        assert (reading(page)[2], page.text_content("#frame-name")) == (20, name)
        page.press("#picture", "PageDown")


def test_an_8_bit_stack_of_small_values_opens_stretched_and_can_be_saved_as_seen(view):
    page = view(("labels.isvd", encode_stack(GRAYS % 4, lossless=True)))
    assert (at_full_size(page)[..., 0] == GRAYS[0] % 4 * 85).all()
    name, png = saved(page, "#save-seen")
    assert name == "labels-frame-1-stretched.png"
    assert (imgsvd.load(png).pixels / 257 == GRAYS[0] % 4 * 85).all()
    assert (imgsvd.load(saved(page)[1]).pixels == GRAYS[0] % 4).all()
    page.click("text=As stored")
    assert (drawn(page)[..., 0] == GRAYS[0] % 4).all() and page.input_value("#white") == "255"


@pytest.mark.parametrize("kind", ["colour", "gray", "deep colour", "deep gray"])
def test_a_photo_in_a_tiff_looks_like_any_other_picture(view, kind):
    pixels = imgsvd.load(ROOT / "sample_images" / "coffee.png").pixels[100:160, 200:290] // 2 + 40
    pixels = pixels[..., 1] if "gray" in kind else pixels
    page = view(("a.isvd", tiff_stack(pixels * np.uint16(257) if "deep" in kind else pixels)))
    assert (at_full_size(page) == np.atleast_3d(pixels)).all()
    assert page.is_visible("#contrast") == ("deep" in kind)
    assert page.inner_text("#facts").startswith("90 × 60")
    assert page.inner_text("#sliders") == page.inner_text("#frame-name") == ""


GRAY_CHECKS, MAGENTA_CHECKS = {(0x99,) * 3, (0xBB,) * 3}, {(0xAA, 0x11, 0x99), (0xDD, 0x22, 0xBB)}


def colours_of(shown):
    return set(map(tuple, np.reshape(shown, (-1, 3)).tolist()))


@pytest.mark.parametrize(
    ("kind", "first", "step", "hole"),
    [
        ("uint16", 1000, 1, 65535),
        ("int8", -100, 1, -128),
        ("uint32", 2**31, 1000, 0),
        ("int64", 2**60 + 1, 2**20, -(2**63)),
        ("float16", -50, 0.5, np.inf),
        ("float32", 1, 0.25, -9999),
        ("float64", 1e9, 2**-10, np.nan),
    ],
)
def test_any_type_is_stretched_without_its_holes_which_are_shown_and_named(view, kind, first, step, hole):
    frames = np.tile(np.array([first + step * x for x in range(100)], kind), (2, 40, 1))
    frames[:, :20, 30:70] = hole
    page = view(("a.isvd", encode_stack(frames)))
    shown = at_full_size(page)
    assert colours_of(shown[:20, 30:70]) == MAGENTA_CHECKS
    assert abs(shown[20:, :, 0] - np.linspace(0, 255, 100)).max() <= 1
    page.click("text=Fixed")
    assert abs(drawn(page) - shown).max() <= 1
    page.press("#picture", "Shift+ArrowDown")
    page.locator("input[type=range]:visible").first.press("Shift+ArrowDown")
    column, value = re.fullmatch(r"row \d+, column (\d+): (\S+)", page.inner_text("#reading")).groups()
    assert np.dtype(kind).type(value) == frames[0, -1, int(column)]
    for _ in range(4):
        page.press("#picture", "Shift+ArrowUp")
    stored = {"inf": "Infinity", "nan": "NaN"}.get(str(hole), hole)
    assert page.inner_text("#reading").endswith(f": no data (stored as {stored})")

    png = imgsvd.load(saved(page)[1]).pixels
    if kind == "uint16":
        np.testing.assert_array_equal(png, frames[0])
    else:
        np.testing.assert_array_equal(png[..., 1] == 0, imgsvd.Stack(frames).holes[0])


def test_a_mask_turns_with_its_picture_and_shows_in_the_thumbnail(view):
    pixels = np.full((1, 40, 60, 3), 30, np.uint8)
    mask = np.zeros(pixels.shape, bool)
    mask[:, :25, :, 1] = True
    data = encode_stack(Stack(pixels, origin={"tags": [[274, 3, 6]]}, mask=mask))
    page = view(("a.isvd", data), ("b.isvd", data))
    thumbnail = page.locator(".thumbnail img").first
    expect(thumbnail).to_have_js_property("naturalHeight", 400)
    assert {*MAGENTA_CHECKS, (30, 30, 30)} <= colours_of(Image.open(io.BytesIO(thumbnail.screenshot())).convert("RGB"))
    page.click("#gallery a")
    shown = at_full_size(page)
    assert colours_of(shown[:, 15:]) == MAGENTA_CHECKS and (shown[:, :15] == 30).all()
    page.press("#picture", "Shift+ArrowUp")
    assert page.inner_text("#reading").endswith(": masked (stored as 30, 30, 30)")


def test_a_pages_colours_and_alpha_are_one_frame(view, tmp_path):
    bands = np.random.default_rng(0).integers(1, 256, (2, 30, 40, 5), np.uint8)
    bands[..., 3] = 255
    bands[:, :20, :, 3] = 0
    data = tiff_stack(bands, photometric="rgb", planarconfig="contig", extrasamples=[2, 0])
    page = view(("a.isvd", data))
    expect(page.locator("#facts")).to_contain_text("4 frames · 40 × 30 · 8-bit colour and alpha")
    type_in(page, "#frame-slider [type=number]", 3)
    shown, expected = at_full_size(page), decompressed(data, 3, tmp_path)
    assert colours_of(shown[:20]) == GRAY_CHECKS and (shown[20:] == expected[20:, :, :3]).all()
    png = imgsvd.load(saved(page)[1]).pixels
    assert not png[:20].any() and (png[20:] == expected[20:]).all()
    type_in(page, "#frame-slider [type=number]", 4)
    assert (at_full_size(page)[..., 0] == decompressed(data, 4, tmp_path)).all()


def test_floats_with_white_at_zero_are_stretched_from_white_to_black(view):
    ramp = np.tile(np.linspace(0, 1, 30, dtype=np.float32), (2, 8, 1))
    page = view(("a.isvd", tiff_stack(ramp, max_error=1e-4, photometric="miniswhite")))
    assert abs(at_full_size(page)[..., 0] - 255 * (1 - ramp[0])).max() <= 1


def test_a_pixel_can_be_followed_through_the_frames_by_keyboard_and_by_mouse(view):
    frames = np.random.default_rng(0).integers(0, 65536, (3, 40, 60), np.uint16)
    page = view(("a.isvd", encode_stack(frames, lossless=True)))
    settle(page)
    for key in ("Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowUp", "+"):
        page.keyboard.press(key)
    assert reading(page) == [19, 31, frames[0, 19, 31]]
    page.press("#frame-slider [type=range]", "ArrowRight")
    assert reading(page) == [19, 31, frames[1, 19, 31]]

    page.click("#picture", position={"x": 500, "y": 100})
    row, column, _ = reading(page)
    assert (row, column) != (19, 31)
    page.click("#frame-slider [type=range]", position={"x": 2, "y": 10})
    assert reading(page) == [row, column, frames[0, row, column]]
    marker, stage = (page.locator(part).bounding_box() for part in ("#marker", "#picture"))
    assert 0 < 500 - marker["x"] < marker["width"] and 0 < stage["y"] + 100 - marker["y"] < marker["height"]
    page.keyboard.press("Escape")
    expect(page.locator("#marker")).to_be_hidden()


def test_a_zoom_by_key_renews_the_reading_and_works_from_a_slider(view):
    page = view("rank-rgb-8")
    settle(page)
    page.hover("#picture", position={"x": 500, "y": 200})
    before, zoom = reading(page), page.inner_text("#zoom")
    page.press("#rank-slider [type=range]", "+")
    after = reading(page)
    assert page.inner_text("#zoom") != zoom and after != before
    page.hover("#picture", position={"x": 500, "y": 200})
    assert reading(page) == after


def test_a_phone_shows_the_whole_reading_and_the_ends_of_long_names(view):
    frames = np.random.default_rng(0).uniform(-2.7e-10, -1e-10, (2, 9, 9)).astype(np.float32)
    names = [f"{'a long name ' * 9}{number}.tif" for number in (1, 2)]
    data = encode_stack(Stack(frames, origin={"format": "folder", "names": names}), max_error=1e-14)
    frames = decode_stack(data)
    page = view(*[(f"{name}.isvd", data) for name in names], viewport={"width": 320, "height": 640}, has_touch=True)
    expect(page.locator(".name span span >> nth=3")).to_have_text(re.compile(r"2\.tif\.isvd$"))
    expect(page.locator(".name span span >> nth=3")).to_be_in_viewport(ratio=0.99)
    page.tap("#gallery a")
    settle(page)
    page.tap("#picture")
    assert float(page.inner_text("#reading").split()[-1]) == pytest.approx(frames[0, 4, 4], rel=1e-6, abs=0)
    for part in ("#reading", "#frame-name span span >> nth=1"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    title, end = (page.locator(part).bounding_box() for part in ("#title", "#title span span >> nth=1"))
    assert end["x"] + end["width"] == pytest.approx(title["x"] + title["width"], abs=1)
    for box, level in (("#black", frames[0].min()), ("#white", frames[0].max())):
        assert float(page.input_value(box)) == pytest.approx(level, rel=1e-6, abs=0)
        assert page.locator(box).evaluate("box => box.scrollWidth <= box.clientWidth")


# Keeps the workers' jobs back between hold() and release().
HOLD_WORKERS = """{
    const post = Worker.prototype.postMessage;
    let held = null;
    Worker.prototype.postMessage = function (...message) {
        held ? held.push(() => post.apply(this, message)) : post.apply(this, message);
    };
    window.hold = () => { held = []; };
    window.release = () => { const jobs = held; held = null; for (const job of jobs) job(); };
}"""


def test_saving_says_so_happens_once_and_gives_the_frame_that_was_asked_for(view, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("only Chromium reports its downloads")
    page = view(("a.isvd", encode_stack(GRAYS, lossless=True)))
    settle(page)
    downloads = []
    page.on("download", lambda download: downloads.append(download))
    page.evaluate(f"() => {{ {HOLD_WORKERS}; hold(); }}")
    page.press("#frame-slider [type=range]", "End")
    page.click("#save-png")
    page.click("#save-png")
    expect(page.locator("#save-png")).to_have_text("Saving…")
    page.evaluate("release()")
    expect(page.locator("#save-png")).to_have_text("Save as PNG")
    page.dblclick("#save-png", delay=100)
    saved(page, "#save-isvd")
    assert [download.suggested_filename for download in downloads] == ["a-frame-2.png"] * 2 + ["a.isvd"]
    np.testing.assert_array_equal(imgsvd.load(downloads[0].path()).pixels, GRAYS[1])


def test_files_of_one_shape_keep_their_frame_and_contrast_and_arrows_stay_among_the_buttons(view):
    frames = GRAYS * np.uint16(9)
    stacks = {"a": frames, "b": frames // 2, "c": frames[:, 1:]}
    page = view(*[(name, encode_stack(stack, lossless=True)) for name, stack in stacks.items()], fragment="#1")
    page.press("#frame-slider [type=range]", "End")
    settle(page)
    page.press("text=Stretched", "ArrowRight")
    expect(page.locator("[aria-pressed=true]")).to_have_text("Fixed")
    assert page.title() == "a"
    type_in(page, "#black", 0)
    type_in(page, "#white", 2550)
    page.click("#next")
    assert abs(at_full_size(page)[..., 0] - stacks["b"][1] / 10).max() <= 1
    assert page.input_value("#frame-slider [type=number]") == "2"
    page.click("#next")
    expect(page.locator("[aria-pressed=true]")).to_have_text("Stretched")
    assert page.input_value("#frame-slider [type=number]") == "1"


@pytest.mark.parametrize("way", ["button", "browser"])
def test_going_back_to_the_gallery_clears_the_zoom_and_the_contrast(view, way):
    page = view(*[(name, encode_stack(GRAYS * np.uint16(9), lossless=True)) for name in "ab"])
    page.click("#gallery a")
    settle(page)
    fitted = page.inner_text("#zoom")
    page.click("text=As stored")
    page.click("#zoom-in")
    page.click("#back") if way == "button" else page.go_back()
    page.click("#gallery a >> nth=1")
    expect(page).to_have_title("b")
    settle(page)
    assert (page.inner_text("#zoom"), page.inner_text("[aria-pressed=true]")) == (fitted, "Stretched")


def test_a_double_click_zooms_and_keeps_the_followed_pixel(view):
    page = view("rank-rgb-8")
    settle(page)
    page.click("#picture")
    followed, fitted = reading(page), page.inner_text("#zoom")
    page.dblclick("#picture", position={"x": 560, "y": 150})
    page.mouse.move(0, 0)
    assert page.inner_text("#zoom") != fitted and reading(page) == followed


def test_a_thumbnail_says_that_it_is_being_decoded(view):
    page = view("patch-photo", "rank-rgb-8")
    page.add_init_script(f"{HOLD_WORKERS}; hold();")
    page.reload()
    words = "box => getComputedStyle(box, '::before').content"
    assert page.locator(".thumbnail").first.evaluate(words) == '"Decoding…"'
    page.evaluate("release()")
    expect(page.locator(".thumbnail img")).to_have_count(2)
    assert page.locator(".thumbnail").first.evaluate(words) == "none"


def test_without_scripts_the_page_says_what_to_do(browser, tmp_path):
    (tmp_path / "view.html").write_bytes(page_bytes([("a.isvd", golden("rank-rgb-8"))]))
    with browser.new_page(java_script_enabled=False) as page:
        page.goto((tmp_path / "view.html").as_uri())
        assert page.inner_text("body").strip().endswith("Save the file, and open it in a browser.")


def test_zoom_keeps_the_pixel_under_the_pointer_and_dragging_moves_the_picture(view):
    page = view("patch-four-tiles", viewport={"width": 500, "height": 500})
    settle(page)

    def pixel_at(x, y):
        page.mouse.move(x - 1, y)
        page.mouse.move(x, y)
        return np.array(reading(page))

    before = pixel_at(230, 200)
    samples = np.atleast_3d(imgsvd.decode(golden("patch-four-tiles")))[before[0], before[1]]
    assert abs(before[2:] - samples).max() <= 1
    page.press("#picture", "1")
    before = pixel_at(230, 200)
    page.mouse.wheel(0, -150)
    expect(page.locator("#zoom")).to_have_text("141%")
    assert abs(pixel_at(230, 200) - before)[:2].max() <= 1
    page.keyboard.press("+")
    expect(page.locator("#zoom")).to_have_text("200%")
    before = pixel_at(230, 200)
    page.mouse.down()
    page.mouse.move(190, 180)
    page.mouse.up()
    assert (pixel_at(230, 200) - before)[:2].tolist() == [10, 20]
    page.keyboard.press("ArrowRight")
    assert (pixel_at(230, 200) - before)[1] == 60
    page.keyboard.press("0")
    assert drawn(page).shape[0] == round(page.locator("#picture").bounding_box()["height"])


def test_fingers_pinch_and_swipe(view, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("touches are sent through Chromium's own protocol")
    page = view("patch-photo", "rank-rgb-8", fragment="#1", viewport={"width": 360, "height": 700}, has_touch=True)
    settle(page)
    session = page.context.new_cdp_session(page)

    def touch(*moments):
        for kind, xs in zip(
            ["touchStart", *["touchMove"] * (len(moments) - 1), "touchEnd"], [*moments, []], strict=True
        ):
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": 300} for x in xs]})

    fitted = int(page.inner_text("#zoom")[:-1])
    touch([150, 210], [140, 220], [120, 240])
    expect(page.locator("#zoom")).to_have_text(f"{2 * fitted}%")
    touch([300], [200], [100])
    page.click("#zoom")
    assert page.title() == "patch-photo.isvd"
    touch([300], [200], [100])
    expect(page).to_have_title("rank-rgb-8.isvd")


def test_a_long_gallery_decodes_only_what_is_in_sight_and_works_by_keyboard(view):
    page = view(*[(f"{n}.isvd", golden("rank-rgb-8")) for n in range(1, 201)], viewport={"width": 800, "height": 500})
    expect(page.locator("#gallery li:nth-child(4) img")).to_be_visible()
    page.locator("#gallery a").nth(198).focus()
    expect(page.locator("#gallery li:nth-child(200) img")).to_be_visible()
    assert page.locator("#gallery img").count() < 40
    page.keyboard.press("Enter")
    for key, title in [("ArrowRight", "200"), ("PageDown", "200"), ("PageUp", "199"), ("ArrowLeft", "198")]:
        settle(page)
        page.keyboard.press(key)
        expect(page).to_have_title(f"{title}.isvd")
    page.keyboard.press("Escape")
    expect(page.locator("#gallery a").nth(197)).to_be_focused()
    expect(page.locator("#gallery a").nth(197)).to_be_in_viewport()
    page.go_back()
    expect(page).to_have_title("198.isvd")


def test_files_can_be_chosen_or_dropped_and_a_bad_one_says_so(view):
    page = view()
    expect(page.locator("#welcome")).to_be_visible()
    page.set_input_files("#chooser", ROOT / "tests" / "golden" / "rank-rgb-8.isvd")
    assert abs(at_full_size(page) - imgsvd.decode(golden("rank-rgb-8"))).max() <= 1
    drop(page, [("b10.isvd", golden("patch-photo")[:-9]), ("b9.isvd", golden("patch-gray-8")), ("c.jpg", b"JFIF")])
    expect(page.locator(".name")).to_have_text(["rank-rgb-8.isvd", "b9.isvd", "b10.isvd", "c.jpg"])
    expect(page.locator(".thumbnail")).to_have_text(
        ["", "", "The file is damaged: it is cut short.", "This is not an .isvd file."]
    )
    expect(page.locator("#title")).to_have_text(re.compile(r"^4 files, [\d.]+ kB; 2 cannot be shown$"))
    page.click("text=c.jpg")
    expect(page.locator("#status")).to_have_text("This is not an .isvd file.")
    expect(page.locator("#save-png")).to_be_disabled()


@pytest.mark.parametrize("name", ["<img src=x onerror=alert(1)>$a$.isvd", "<!--<script> $script 照片 &amp;.isvd"])
def test_names_stay_text(view, name):
    page = view((name, golden("rank-rgb-8")), (f"</script>/{name}", golden("rank-rgb-8")))
    assert page.locator(".name").all_text_contents() == [name, name]
    page.click("#gallery a >> nth=1")
    expect(page.locator("#title")).to_have_text(f"</script>/{name}")


@pytest.mark.parametrize(("width", "height"), [(320, 640), (740, 360), (1280, 720)])
def test_nothing_overflows_and_the_picture_has_room(view, width, height):
    long_name = ("long " * 40 + ".isvd", encode_stack(decode_stack(golden("exact/stack-gray-16")), rank=2))
    page = view(long_name, "patch-photo", viewport={"width": width, "height": height})
    widest = "Math.max(...[...document.querySelectorAll('body, main > *')].map(item => item.scrollWidth))"
    assert page.evaluate(widest) == width
    page.click("#gallery a")
    settle(page)
    assert page.evaluate(widest) == width
    assert page.locator("#picture").bounding_box()["height"] > 0.35 * height
    expect(page.locator("#save-png")).to_be_in_viewport()
    if width < 400:
        boxes = [target.bounding_box() for target in page.locator("button:visible, input:visible").all()]
        assert min(min(box["width"], box["height"]) for box in boxes) >= 44


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture
def own_page(browser, tmp_path):
    """Serves the three lines in the docs, with the given bytes as their photo.isvd."""
    (lines,) = re.findall(r"```html\n(.*?)```", (ROOT / "docs" / "view.md").read_text("utf-8"), re.DOTALL)
    assert len(lines.splitlines()) == 3
    (tmp_path / "index.html").write_text(lines)
    (tmp_path / "imgsvd.mjs").write_text(module_text(), "utf-8")

    def open_page(data):
        (tmp_path / "photo.isvd").write_bytes(data)
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        return page

    handler = partial(QuietHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser.new_page() as page:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield open_page
        server.shutdown()


def assert_image_shows(page, pixels):
    expect(page.locator("img")).to_have_js_property("naturalWidth", pixels.shape[1])
    shown = Image.open(io.BytesIO(page.locator("img").screenshot())).convert("RGB")
    assert abs(np.asarray(shown).astype(int) - np.atleast_3d(pixels)).max() <= 1


@pytest.mark.parametrize("kind", ["photo", "fax", "turned stack"])
def test_the_three_lines_in_the_docs_show_a_picture(own_page, kind):
    data, pixels = {
        "photo": lambda: (golden("patch-photo"), imgsvd.decode(golden("patch-photo"))),
        "fax": lambda: (fax(GRAYS[0]), GRAYS[0].repeat(2, axis=0)),
        "turned stack": lambda: (tiff_stack(GRAYS, 8, resolution=(2, 1)), np.rot90(GRAYS[0].repeat(2, axis=0))),
    }[kind]()
    assert_image_shows(own_page(data), pixels)


# The second call comes while the browser decodes the first one's PNG, and its file arrives after the third has ended.
SHOW_THREE_TIMES = """async (image) => {
    const { show } = await import("./imgsvd.mjs");
    const fetchNow = window.fetch;
    let second, third;
    image.decode = () => {
        delete image.decode;
        const decoding = image.decode();
        window.fetch = async (address) => { await null; await third; return fetchNow(address); };
        second = show(image, "photo.isvd", { rank: "3" });
        window.fetch = fetchNow;
        third = show(image, "photo.isvd", { rank: "2", frame: "1" });
        return third.then(() => decoding).then(() => { throw new DOMException("replaced", "EncodingError"); });
    };
    await show(image, "photo.isvd", { rank: 1 });
    await Promise.all([second, third]);
}"""


def test_show_takes_a_sliders_strings_and_the_last_call_wins(own_page):
    page = own_page(golden("rank-rgb-8"))
    assert_image_shows(page, imgsvd.decode(golden("rank-rgb-8")))
    page.locator("img").evaluate(SHOW_THREE_TIMES)
    assert_image_shows(page, imgsvd.decode(golden("rank-rgb-8"), rank=2))
