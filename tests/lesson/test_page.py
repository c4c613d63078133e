"""The page in a real browser, against NumPy. `visit` also fails a test on any console message or request."""

import base64
import io
import re
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise, product

import numpy as np
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect
from skimage.metrics import peak_signal_noise_ratio

import imgsvd
from imgsvd.api.prepare import for_rank
from imgsvd.lesson.builder import page_bytes
from imgsvd.lesson.content import make_lesson
from imgsvd.lesson.gallery import tartan
from imgsvd.model.picture import as_picture


def canvas(page, selector):
    address = page.locator(selector).evaluate("canvas => canvas.toDataURL()")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))).convert("RGB")).astype(int)


def rank_picture(pixels, rank):
    u, s, vt = np.linalg.svd(np.moveaxis(np.atleast_3d(pixels), 2, 0).astype(float), full_matrices=False)
    return np.moveaxis(np.rint((u[..., :rank] * s[:, None, :rank]) @ vt[:, :rank]).clip(0, 255), 0, 2)


def number(page, selector):
    return float(re.search(r"[\d.]+", page.inner_text(selector).replace(",", "")).group())


def choose(page, slider, rank):
    """As a reader types it. In Firefox, Playwright's `fill` adds to what a number box holds."""
    box = page.locator(f"#{slider}-slider [type=number]")
    box.press("ControlOrMeta+a")
    box.press_sequentially(str(rank))


def chosen(page, slider="rank"):
    return int(page.input_value(f"#{slider}-slider [type=number]"))


@pytest.fixture(scope="module")
def opened_once(browser, lesson_file):
    """Starting the lesson takes longer than most tests of it, so those that need no fresh page share one."""

    @cache
    def open_page(width, height, **options):
        viewport, faults = {"width": width, "height": height}, []
        page = browser.new_page(viewport=viewport, offline=True, reduced_motion="reduce", **options)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: request.url.startswith((address, "data:")) or faults.append(request.url))
        page.goto(address)
        page.locator("body.ready").wait_for()
        return page, faults

    address = lesson_file.as_uri()
    return open_page


@pytest.fixture
def page(opened_once):
    page, faults = opened_once(1280, 720)
    page.mouse.move(0, 0)
    yield page
    assert faults == []


@pytest.fixture
def phone(opened_once, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("only Chromium can be sent a finger's movements")
    page, faults = opened_once(360, 740, has_touch=True, is_mobile=True)
    yield page
    assert faults == []


def test_the_canvas_is_numpys_rank_k_picture(page, photo):
    for rank in (1, 20, 150, 97, 96, 5, 0):
        choose(page, "rank", rank)
        shown = canvas(page, "#approximation")
        assert abs(shown - rank_picture(photo, rank)).max() <= 1
        assert np.array_equal(canvas(page, "#residual"), np.clip(128 + 2 * (photo - shown), 0, 255))
    choose(page, "rank", 200)
    assert np.array_equal(canvas(page, "#approximation"), photo)
    assert page.inner_text("#psnr") == "exact"


def test_the_readings_are_true(page, photo):
    choose(page, "spectrum", 20)
    squares = np.linalg.svd(np.moveaxis(photo, 2, 0).astype(float), compute_uv=False) ** 2
    kept = squares[:, :20].sum() / squares.sum()
    psnr = peak_signal_noise_ratio(photo, rank_picture(photo, 20).astype(np.uint8))
    assert chosen(page) == 20
    assert number(page, "#numbers") == 20 * 501 * 3
    assert number(page, "#break-even") == 119  # 119 × 501 < 200 × 300 < 120 × 501
    assert number(page, "#psnr") == pytest.approx(psnr, abs=0.06)
    assert number(page, "#energy") == pytest.approx(100 * kept, abs=0.06)
    for reading in ("#error-predicted", "#error-measured"):
        assert number(page, reading) == pytest.approx(100 * np.sqrt(1 - kept), abs=0.006)
    scope = {"np": np}
    exec(page.inner_text("#textbook"), scope)
    assert abs(scope["approximate"](photo[..., 1], 20).clip(0, 255) - canvas(page, "#approximation")[..., 1]).max() <= 1
    assert page.locator("#diagram .shape").all_text_contents() == ["200×20", "20×20", "20×300"]

    for rank, kind, tolerance in ((20, "measured", 0.01), (35, "estimate", 0.05)):
        choose(page, "rank", rank)
        assert page.inner_text("#bytes-note").startswith(kind)
        assert page.inner_text("#bytes").startswith("≈") == (kind == "estimate")
        assert 1000 * number(page, "#bytes") == pytest.approx(len(imgsvd.encode(photo, rank=rank)), rel=tolerance)


def test_the_readings_stay_true_up_to_full_rank(page, photo):
    for rank in (150, 180, 190, 193, 196):
        choose(page, "rank", rank)
        psnr = peak_signal_noise_ratio(photo, rank_picture(photo, rank).astype(np.uint8))
        assert number(page, "#psnr") == pytest.approx(psnr, abs=0.1)
        assert number(page, "#error-measured") == pytest.approx(number(page, "#error-predicted"), abs=0.011)
    assert psnr > 60
    page.press("#rank-slider [type=range]", "End")
    assert page.inner_text("#error-predicted") == page.inner_text("#error-measured") == "0.00%"


def test_the_first_digit_of_a_rank_can_be_typed_over(page):
    choose(page, "rank", 100)
    for key in ("Home", "Delete", "2"):
        page.press("#rank-slider [type=number]", key)
    assert chosen(page) == chosen(page, "spectrum") == 200


def swipe(page, target, across, down):
    """Move a finger from a place on `target`, and give how far the page has scrolled."""
    screen = page.context.new_cdp_session(page)
    page.locator(target).evaluate("element => element.scrollIntoView({ block: 'center' })")
    box, before = page.locator(target).bounding_box(), page.evaluate("scrollY")
    x, y = box["x"] + 0.8 * box["width"], box["y"] + box["height"] / 2
    for step in range(11):
        points = [{"x": x + across * step / 10, "y": y + down * step / 10}]
        screen.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points})
    page.wait_for_timeout(200)  # a finger that rests before it lifts flings nothing
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    return page.evaluate("scrollY") - before


def test_a_scroll_that_starts_on_the_squares_slider_leaves_the_drawing(phone):
    phone.tap("#specimens >> text=Square")
    swipe(phone, "#specimen", -60, 40)
    drawing = canvas(phone, "#specimen")
    assert number(phone, "#specimen-rank") > 5
    assert swipe(phone, "#angle-slider [type=range]", 10, -200) > 100
    assert chosen(phone, "angle") == 0
    assert np.array_equal(canvas(phone, "#specimen"), drawing)


@pytest.mark.parametrize("target", ["#sigma-chart svg", "#spectrum-slider [type=range]"])
def test_a_swipe_up_scrolls_and_only_a_tap_or_a_slide_picks_a_rank(phone, target):
    page, finger = phone, partial(swipe, phone, target)
    choose(page, "rank", 40)
    finger(0, 0)
    tapped = chosen(page)
    assert tapped > 60
    assert finger(-120, 6) == 0
    slid = chosen(page)
    assert slid < 20
    assert finger(10, -200) > 100
    assert chosen(page) == slid


def test_the_slider_follows_keys_pointer_and_play_button(page):
    track = page.locator("#rank-slider [type=range]")
    for key, rank in [("End", 200), ("ArrowLeft", 199), ("Home", 0), ("ArrowLeft", 0), ("ArrowUp", 1), ("PageUp", 11)]:
        track.press(key)
        assert (chosen(page), number(page, "#numbers")) == (rank, rank * 501 * 3)
    track.click()
    middle = chosen(page)
    assert 10 < middle < 40  # half the track covers the low ranks
    page.click("#play")
    expect(page.locator("#rank-slider [type=number]")).not_to_have_value(str(middle))
    track.press("Home")
    expect(page.locator("#play")).to_have_text("Play")
    assert chosen(page) == 0


def test_the_original_shows_on_hover_and_while_a_key_is_held(page, photo):
    original = page.locator("#original")
    expect(original).to_be_hidden()
    page.hover("#peek")
    expect(original).to_be_visible()
    assert np.array_equal(canvas(page, "#original"), photo)
    page.mouse.move(0, 0)
    expect(original).to_be_hidden()
    page.focus("#peek")
    page.keyboard.down("Space")
    expect(original).to_be_visible()
    page.keyboard.up("Space")
    expect(original).to_be_hidden()


def test_layers_add_up_and_strips_expand_to_the_same_picture(page, photo):
    page.click("#layer-channel >> text=Red")
    page.click("#layer-strip button >> nth=3")
    assert abs(canvas(page, "#sum-before") - rank_picture(photo[..., 0], 3)).max() <= 1
    assert abs(canvas(page, "#sum-after") - rank_picture(photo[..., 0], 4)).max() <= 1
    u, _, vt = np.linalg.svd(photo[..., 0].astype(float))
    layer, drawn = np.outer(u[:, 3], vt[3]), canvas(page, "#layer canvas")
    clear = abs(layer) > abs(layer).max() / 20
    assert np.array_equal((drawn[..., 0] > drawn[..., 2])[clear], (layer > 0)[clear])  # red is positive

    choose(page, "strips", 7)
    assert (canvas(page, "#fewer-rows").shape, canvas(page, "#fewer-columns").shape) == ((7, 300, 3), (200, 7, 3))
    assert abs(canvas(page, "#strips-picture") - rank_picture(photo[..., 1], 7)).max() <= 1


def test_the_browsers_own_svd_agrees_with_lapack(page):
    def checked_rank():
        matrix = canvas(page, "#specimen")[..., 0]
        assert abs(canvas(page, "#specimen-copy") - rank_picture(matrix, 3)).max() <= 1
        assert number(page, "#specimen-rank") == np.linalg.matrix_rank(matrix)
        return number(page, "#specimen-rank")

    for title, rank in {"Cross": 2, "Tartan": 2, "Noise": 72, "Square": 1, "Stripes": 1}.items():
        page.click(f"#specimens >> text={title}")
        assert checked_rank() == rank
    specimen = page.locator("#specimen")
    specimen.click(button="right")
    assert checked_rank() == 1
    specimen.drag_to(specimen, source_position={"x": 10, "y": 10}, target_position={"x": 120, "y": 120})
    assert checked_rank() > 20
    page.click("#specimens >> text=Square")
    choose(page, "angle", 45)
    assert checked_rank() > 20


def test_the_squares_tile_follows_it_and_only_the_square_has_the_angle_slider(visit, lesson_file):
    page = visit(lesson_file)
    tile = page.locator("#specimens button").last
    assert tile.inner_text().endswith("rank 1")
    expect(page.locator("#angle-slider input").first).to_be_hidden()
    tile.click()
    choose(page, "angle", 20)
    square = canvas(page, "#specimen")
    assert tile.inner_text().endswith(f"rank {np.linalg.matrix_rank(square[..., 0])}")
    assert np.array_equal(canvas(page, "#specimens canvas"), square)
    page.click("#specimens >> text=Cross")
    expect(page.locator("#angle-slider input").first).to_be_hidden()


def test_denoising_starts_at_the_threshold_and_reports_what_it_shows(page, lesson):
    for noisy in lesson.denoising.copies:
        page.click(f"#noise-level >> text=η = {noisy.noise}")
        assert chosen(page, "denoise") == noisy.rank
        for name in ("noisy", "denoised"):
            psnr = peak_signal_noise_ratio(canvas(page, "#clean"), canvas(page, f"#{name}"), data_range=255)
            assert number(page, f"#{name}-psnr") == pytest.approx(psnr, abs=0.06)


# Turns the cloud through many angles, and gives the first at which anything is drawn on the canvas's edge.
TURN_AND_FIND_CUT_EDGE = """(canvas) => {
    const { width, height } = canvas;
    const copy = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    const edges = [[0, 0, width, 1], [0, height - 1, width, 1], [0, 0, 1, height], [width - 1, 0, 1, height]];
    for (let step = 0; step < 40; step++) {
        const key = step % 3 ? "ArrowRight" : "ArrowDown";
        canvas.dispatchEvent(new KeyboardEvent("keydown", { key }));
        copy.drawImage(canvas, 0, 0);
        if (edges.some((edge) => copy.getImageData(...edge).data.some(Boolean))) return step;
    }
    return null;
}"""


def test_the_cloud_turns_and_the_codec_part_switches(page, lesson):
    before = canvas(page, "#cloud")
    page.press("#cloud", "ArrowRight")
    assert not np.array_equal(before, canvas(page, "#cloud"))
    assert page.locator("#cloud").evaluate(TURN_AND_FIND_CUT_EDGE) is None
    assert "adds little" in page.inner_text("#codec-verdict")
    assert page.inner_text("#contest-verdict") == "At this budget the rank file loses to both."
    assert canvas(page, "#bases canvas >> nth=127").shape == (8, 8, 3)
    page.click("#basis-side button >> nth=1")
    assert canvas(page, "#bases canvas >> nth=63").shape == (16, 16, 3)
    assert number(page, "#bases figcaption >> nth=0") == pytest.approx(lesson.bases[1].learnt.psnr, abs=0.06)
    page.click("#budget button >> nth=-1")
    for entry in lesson.contest.rounds[-1].entries:
        expect(page.locator("#contest")).to_contain_text(f"{entry.title}{entry.file_bytes:,} bytes")
    assert page.locator("img").evaluate_all("images => Promise.all(images.map(image => image.decode()))")


def test_the_stack_is_rebuilt_from_its_components_and_shows_its_real_bytes(page, lesson):
    matrix = np.reshape(lesson.cube.bands, (40, -1)).astype(float)
    matrix -= matrix.mean(axis=1, keepdims=True)
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)

    def likeness(selector, image):
        shown = canvas(page, selector)[..., 0].ravel()
        unclipped = (shown > 0) & (shown < 255)
        return np.corrcoef(shown[unclipped], image[unclipped])[0, 1]

    assert abs(likeness("#components canvas >> nth=2", vt[2])) > 0.9999
    choose(page, "band", 9)
    for count in (1, 6):
        choose(page, "components", count)
        rebuilt = u[:, :count] * s[:count] @ vt[:count]
        assert likeness("#band-original", matrix[8]) > 0.9999
        assert likeness("#band-learnt", rebuilt[8]) > 0.999
        assert number(page, "#band-learnt-caption") == pytest.approx(np.std(matrix - rebuilt), rel=0.005)
        assert number(page, "#band-fixed-caption") > number(page, "#band-learnt-caption")
    choose(page, "components", 1)
    faded = page.locator("#components .dropped").first
    opacities = "tile => [tile, ...tile.children].map(part => getComputedStyle(part).opacity)"
    assert faded.evaluate(opacities) == ["1", "0.35", "0.35", "1"]  # all but its share
    choose(page, "components", 40)
    assert abs(canvas(page, "#band-fixed") - canvas(page, "#band-original")).max() <= 1

    for comparison in lesson.cube.comparisons:
        page.click(f"#stack-error >> text=RMS error {comparison.error}")
        for file in comparison.files:
            expect(page.locator("#stack-files")).to_contain_text(f"{file.title}{file.file_bytes:,} bytes")
    expect(page.locator("#stack")).to_contain_text("Baumgardner, Biehl and Landgrebe")


@pytest.mark.parametrize(("width", "height"), [(320, 640), (360, 740), (1920, 1080)])
def test_the_first_screen_gives_nothing_away_and_nothing_overflows(visit, lesson_file, photo, width, height):
    page = visit(lesson_file, viewport={"width": width, "height": height})
    assert "coffee" not in page.title() + page.inner_text("#cover")
    assert page.locator("main").bounding_box()["y"] >= height - 1
    assert abs(canvas(page, "#cover canvas") - rank_picture(photo, 1)).max() <= 1
    assert page.locator(":root").evaluate("root => root.scrollWidth === root.clientWidth")
    for link in page.locator("nav a").all():
        expect(link).to_be_in_viewport(ratio=0.95)


def test_the_theme_button_overrides_the_system(check_theme_switch, lesson_file):
    check_theme_switch(lesson_file, "dark", "rgb(20, 22, 26)", "rgb(250, 248, 243)")


def test_the_quiz_reveals_step_by_step_and_names_the_picture_last(visit, lesson_file, photo):
    page = visit(lesson_file, "#quiz")
    stage = page.locator("#quiz-stage")
    assert stage.bounding_box() == {"x": 0, "y": 0, **page.viewport_size}
    for rank in (1, 2, 3):
        assert abs(canvas(page, "#quiz-picture") - rank_picture(photo, rank)).max() <= 1
        assert "coffee" not in page.title() + stage.inner_text()
        page.keyboard.press("Space" if rank == 1 else "PageDown")
    page.click("#quiz-reveal")
    assert page.inner_text("#quiz-title") == "coffee.png"
    assert np.array_equal(canvas(page, "#quiz-picture"), photo)

    page.keyboard.press("Escape")
    page.wait_for_url("**#cover")
    expect(page.locator("#name")).not_to_be_in_viewport()
    page.click("text=Guess the picture first")
    expect(page.locator("#quiz-title")).to_have_text("Rank 1: what is it?")


def test_space_always_adds_layers_and_the_quiz_can_start_again(visit, lesson_file):
    page = visit(lesson_file, "#quiz")
    title = page.locator("#quiz-title")
    page.click("#quiz-reveal")
    for _ in range(16):
        page.keyboard.press("ArrowLeft")
    expect(title).to_have_text("Rank 1: what is it?")
    page.keyboard.press("Space")
    expect(title).to_have_text("Rank 2: what is it?")
    for last_used, rank in (("#quiz-back", 2), ("#quiz-picture", 3), ("#quiz-next", 5), ("text=Start again", 2)):
        page.click(last_used)
        page.keyboard.press("Space")
        expect(title).to_have_text(f"Rank {rank}: what is it?")
    page.keyboard.press("Home")
    expect(title).to_have_text("Rank 1: what is it?")


def test_on_the_cover_space_and_a_clicker_start_the_quiz_but_in_the_lesson_they_scroll(visit, lesson_file):
    page = visit(lesson_file)
    for key in ("Space", "PageDown", "ArrowDown"):
        page.keyboard.press(key)
        expect(page.locator("#quiz-stage")).to_be_visible()
        expect(page.locator("#quiz-title")).to_have_text("Rank 1: what is it?")
        page.keyboard.press("Escape")
        page.wait_for_url("**#cover")
        expect(page.locator("#rank h2")).not_to_be_in_viewport()
    page.click("text=Start the lesson")
    expect(page.locator("#rank h2")).to_be_in_viewport()
    page.keyboard.press("PageDown")
    expect(page.locator("#rank h2")).not_to_be_in_viewport()
    expect(page.locator("#quiz-stage")).to_be_hidden()


def test_back_on_the_cover_a_control_that_still_has_the_focus_does_not_give_the_answer_away(visit, lesson_file):
    page = visit(lesson_file)
    controls = ["#rank-slider [type=range]", "#rank-slider [type=number]", "#play", "#peek", "#cloud"]
    for control, key in zip(controls, ["PageDown", "ArrowDown", "Space", "Space", "PageDown"], strict=True):
        page.focus(control)
        page.evaluate("scrollTo(0, 0)")
        page.keyboard.press(key)
        expect(page.locator("#quiz-title")).to_be_visible()
        expect(page.locator("#quiz-title")).to_have_text("Rank 1: what is it?")
        page.keyboard.press("Escape")
        page.wait_for_url("**#cover")
        expect(page.locator("#rank h2")).not_to_be_in_viewport()
        assert (chosen(page), page.inner_text("#play")) == (10, "Play")

    page.press("#theme", "Space")
    expect(page.locator(":root")).to_have_css("color-scheme", "dark")
    expect(page.locator("#quiz-stage")).to_be_hidden()


def test_on_the_cover_no_key_scrolls_to_a_control_in_the_lesson(visit, lesson_file):
    page = visit(lesson_file)
    controls = ["#rank-slider [type=number]", "#noise-level button >> nth=1", "#rank-slider [type=range]"]
    for control, key in product(controls, ["ArrowLeft", "ArrowUp", "5", "Tab"]):
        page.focus(control)
        page.evaluate("scrollTo(0, 0)")
        page.keyboard.press(key)
        assert (page.evaluate("scrollY"), chosen(page)) == (0, 10)


def test_after_reveal_and_home_enter_adds_one_layer(visit, lesson_file):
    page = visit(lesson_file, "#quiz")
    page.click("#quiz-reveal")
    page.keyboard.press("Home")
    page.keyboard.press("Enter")
    expect(page.locator("#quiz-title")).to_have_text("Rank 2: what is it?")


@pytest.mark.parametrize("leaves_first", [False, True])
def test_the_browsers_back_leads_from_the_quiz_to_the_cover_and_links_still_work(visit, lesson_file, leaves_first):
    page = visit(lesson_file)
    for link in ("Rank", "Layers", "Quiz"):
        page.click(f"nav >> text='{link}'")
    expect(page.locator("#quiz-stage")).to_be_visible()
    if leaves_first:
        page.keyboard.press("Escape")
        page.wait_for_url("**#cover")
    for _ in range(2):
        page.evaluate("new Promise(done => { onhashchange = () => setTimeout(done, 100); history.back(); })")
        expect(page.locator("#quiz-stage")).to_be_hidden()
        assert page.evaluate("[scrollY, location.hash]") == [0, "#cover"]
    page.click("text=Start the lesson")
    expect(page.locator("#rank h2")).to_be_in_viewport()


def test_each_of_the_first_keyboard_stops_shows_its_whole_ring(visit, lesson_file):
    page = visit(lesson_file)
    for _ in range(14):
        page.keyboard.press("Tab")
        box = page.locator(":focus").bounding_box()
        screen = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
        rows, columns = np.nonzero((screen == (31, 95, 196)).all(axis=2))
        near = (abs(columns - box["x"] - box["width"] / 2) < box["width"] / 2 + 5) & (rows > box["y"] - 5)
        assert near.sum() > 2 * (box["width"] + box["height"])


def test_every_target_on_a_phone_fits_a_finger(phone):
    sizes = "all => all.map(one => one.getBoundingClientRect()).map(box => Math.min(box.width, box.height))"
    assert min(phone.locator(":is(a, button, input, summary):visible").evaluate_all(sizes)) >= 44


def test_a_key_that_is_held_down_takes_one_step_of_the_quiz(visit, lesson_file):
    page = visit(lesson_file, "#quiz")
    for key, rank in (("Enter", 2), ("Space", 3)):
        for _ in range(5):
            page.keyboard.down(key)
        page.keyboard.up(key)
        expect(page.locator("#quiz-title")).to_have_text(f"Rank {rank}: what is it?")


@pytest.mark.parametrize(
    "name", ["<img src=x onerror=alert(1)>$a$.png", "</script><!--<script> $script 照片  &amp;.png"]
)
def test_a_file_name_stays_text(visit, lesson, tmp_path, name):
    (tmp_path / "page.html").write_bytes(page_bytes(replace(lesson, name=name)))
    page = visit(tmp_path / "page.html", "#quiz")
    page.click("#quiz-reveal")
    assert page.text_content("#name") == page.text_content("#quiz-title") == name


@pytest.fixture
def lesson_on(visit, tmp_path):
    def open_lesson(pixels):
        (tmp_path / "page.html").write_bytes(page_bytes(make_lesson(for_rank(as_picture(pixels)), "picture")))
        return visit(tmp_path / "page.html")

    return open_lesson


def test_white_lettering_beside_a_red_dot_on_a_clear_ground_is_seen(lesson_on):
    logo = Image.new("RGBA", (60, 30))
    pen = ImageDraw.Draw(logo)
    pen.ellipse((2, 2, 27, 27), "red")
    pen.rectangle((35, 8, 38, 22), "white")
    shown = canvas(lesson_on(np.asarray(logo)), "#original")
    assert shown[15, [15, 32, 36]].tolist() == [[255, 0, 0], [0, 0, 0], [255, 255, 255]]


def test_a_gray_photo_stored_in_colour_gets_the_gray_lesson(lesson_on, photo):
    gray = photo[60:120, 100:190, 1]
    page = lesson_on(np.dstack([gray, gray, gray]))
    assert "A gray picture has no colours to plot" in page.inner_text("#pca")
    assert "no spread is left" not in page.inner_text("#planes")
    assert number(page, "#bytes-note") == pytest.approx(8 * len(imgsvd.encode(gray, rank=10)) / (10 * 151), abs=0.1)


def test_where_the_svd_wins_parts_7_and_8_say_so(lesson_on):
    page = lesson_on(tartan(120))
    assert page.inner_text("#contest-verdict") == "At this budget the rank file wins."
    assert "win outright" in page.inner_text("#codec-verdict")
    assert "the SVD won there too" in page.inner_text("#codec-recalled")
    for button in page.locator("#basis-side button").all():
        button.click()
        captions = page.locator("#bases figcaption").all_inner_texts()
        learnt, fixed = (999 if "exact" in text else float(text.split()[-2]) for text in captions)
        verdict = "own basis wins" if learnt > fixed + 1 else "DCT wins" if fixed > learnt + 1 else "equally"
        assert verdict in page.inner_text("#bases-verdict")


def test_a_tartans_zeros_are_not_drawn_and_its_quiz_ends_when_it_is_finished(lesson_on):
    page = lesson_on(tartan(48))
    curves = [line.get_attribute("points").split() for line in page.locator("#sigma-chart polyline").all()]
    assert [len(points) for points in curves] == [2, 2, 2]
    assert page.locator("#sigma-chart .now").count() == 0  # the slider is at rank 10
    assert page.is_visible("#undrawn-sigmas") and page.is_visible("#share-warning")
    page.click("text=Guess the picture first")
    page.click("#quiz-next")
    expect(page.locator("#quiz-title")).to_have_text("picture")


def test_a_small_share_gets_no_warning(lesson_on):
    page = lesson_on(255 * np.eye(27, dtype=np.uint8))
    assert page.text_content("#first-energy") == "3.70%"
    assert not page.is_visible("#share-warning") and not page.is_visible("#undrawn-sigmas")


def test_a_tall_pictures_factor_sizes_stand_apart(lesson_on):
    page = lesson_on(np.random.default_rng(0).integers(0, 256, (400, 20), np.uint8))
    page.press("#rank-slider [type=range]", "End")
    boxes = [label.bounding_box() for label in page.locator("#diagram .shape").all()]
    assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(boxes))


def test_sizes_are_rows_by_columns_throughout(lesson_on):
    page = lesson_on(np.zeros((40, 1536), np.uint8))
    assert "20 rows × 768 columns, from 40 × 1536" in page.inner_text("#notices")
    assert page.inner_text("#clean-size").split() == ["9", "rows", "×", "360", "columns"]


RAMP = np.add.outer(np.arange(21) * 5, np.arange(30) * 4).astype(np.uint8)
ODD_PICTURES = {  # the pixels, and what the page should show
    "gray": (RAMP, RAMP),
    "transparent": (np.dstack([RAMP, RAMP, RAMP, np.uint8(255) * (RAMP > 99)]), np.where(RAMP > 99, RAMP, 255)),
    "16-bit": (RAMP.astype(np.uint16) * 257, RAMP),
    "one colour": (np.full((21, 30, 3), (200, 30, 0), np.uint8),) * 2,
    "black": (RAMP * 0,) * 2,
    "one row": (RAMP[:1],) * 2,
    "one column": (np.dstack([RAMP, RAMP // 2, 255 - RAMP])[:, :1],) * 2,
    "one pixel": (RAMP[5:6, 5:6],) * 2,
}


@pytest.mark.parametrize("kind", ODD_PICTURES)
def test_an_odd_picture_gives_a_sensible_page(lesson_on, kind):
    pixels, expected = ODD_PICTURES[kind]
    page = lesson_on(pixels)
    for key in ("Home", "End"):
        for track in page.locator("[type=range]:visible").all():
            track.press(key)
        assert not re.search(r"NaN|Infinity|undefined|null|∞", re.sub(r'src="[^"]*"', "", page.inner_html("main")))
    assert (canvas(page, "#approximation") == np.atleast_3d(expected)).all()
    box = page.locator("#approximation").bounding_box()
    assert min(box["width"], box["height"]) > 100
