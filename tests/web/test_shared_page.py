import os
from pathlib import Path

import pytest

import imgsvd.web
from imgsvd.web.page import assemble_page, bytes_element, join_modules, json_element

HOSTILE = "</script></title><!--<script> $script &amp; 照片"
SCRIPT = """\
import { Slider } from "WEB/controls.js";
import { byId, embeddedBytes, setText } from "WEB/dom.js";
import { startThemeSwitch } from "WEB/theme.js";

startThemeSwitch(byId("theme"));
const slider = new Slider(byId("slider"), {
  first: 1,
  last: 300,
  onChange: (value) => {
    slider.show(value);
    setText("heard", value);
  },
});
slider.choose(100);
setText("carried", `${JSON.parse(byId("text").textContent)} ${embeddedBytes("bytes")}`);
document.body.classList.add("ready");
"""


@pytest.fixture(scope="module")
def page_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    web = Path(os.path.relpath(Path(imgsvd.web.__file__).parent, folder)).as_posix()
    (folder / "main.js").write_text(SCRIPT.replace("WEB", web))
    body = '<button id="theme"></button><div id="slider"></div><p id="heard"></p><p id="carried"></p>'
    body += json_element("text", HOSTILE) + bytes_element("bytes", bytes([0, 128, 255]))
    (folder / "page.html").write_bytes(assemble_page(HOSTILE, body, [], join_modules(folder / "main.js")))
    return folder / "page.html"


def test_text_and_bytes_arrive_as_they_were(visit, page_file):
    page = visit(page_file)
    assert page.title() == HOSTILE
    assert page.text_content("#carried") == f"{HOSTILE} 0,128,255"


def test_a_number_can_be_edited_in_the_middle_and_is_tidied_on_leaving(visit, page_file):
    page = visit(page_file)
    box = page.locator("[type=number]")
    for key in ("Home", "Delete", "2"):
        box.press(key)
    assert (box.input_value(), page.inner_text("#heard")) == ("200", "200")
    box.press("9")
    assert (box.input_value(), page.inner_text("#heard")) == ("2900", "300")
    box.press("Tab")
    assert box.input_value() == "300"


def test_the_choice_of_theme_overrides_the_system_and_survives_a_reload(check_theme_switch, page_file):
    dark, light = "rgb(20, 22, 26)", "rgb(250, 248, 243)"
    for system, before, after in [("light", light, dark), ("dark", dark, light)]:
        check_theme_switch(page_file, system, before, after)
