"""The report in Chromium: sorting, searching, the keyboard, themes and print."""

import re

import pytest
from browsers import chromium
from class_reports import (
    MARKUP,
    ODD_ID,
)


@pytest.fixture(scope="module")
def browser_page():
    with chromium() as browser:
        # Without the pages' security policy, so that escaping alone must keep text from running.
        yield browser.new_page(), browser.new_page(bypass_csp=True)


def test_sorting_and_searching_in_a_browser(original, browser_page):
    page, faults = browser_page[0], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.goto((original / "report" / "index.html").as_uri())

    def column(number):
        return page.locator(f"tbody tr:not([hidden]) > :nth-child({number})").all_inner_texts()

    rising = ["4", "6", "6", "7", "7", "7", "8", "9.5", "10", "10", "10"]
    for expected in (rising, rising[::-1]):
        page.click("thead >> text=Score")
        assert column(4) == [*expected, "–", "–"]
    page.press("thead button >> nth=0", "Enter")
    assert column(1)[:3] == [MARKUP, "Ada Quill", "Bo Lund"]

    for words, ids in {
        "EMOND": ["cy"],
        "team lee": ["lee"],
        "unreadable": ["hal"],
        "<img": ["ed"],
        ".*": [],
    }.items():
        page.fill("#search", words)
        assert column(2) == ids
    assert page.inner_text("#shown").startswith("0 of 13")
    page.fill("#search", "odd")
    page.click("tbody >> text=Fay Odd")
    assert ODD_ID in page.inner_text(".facts")
    page.click("text=What the student sees")
    assert "Score: 7 / 10" in page.inner_text("header")
    assert not faults


def test_hostile_text_stays_text_in_a_browser(original, browser_page):
    page, events = browser_page[1], []
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    for name in ("index", "students/ed", "feedback/ed", "feedback/bo"):
        page.goto((original / "report" / f"{name}.html").as_uri())
        assert MARKUP in page.text_content("body")
        assert page.locator("img, script").count() == (0 if "feedback" in name else 2)
    assert set(events) == {(original / "report" / "students.js").as_uri()}


def test_going_through_students_by_keyboard_keeps_the_order(original, browser_page):
    page = browser_page[0]
    page.goto((original / "report" / "index.html").as_uri())
    page.dblclick("thead >> text=Score")
    page.keyboard.type("/o")
    chosen = page.locator("tbody tr:not([hidden]) th").all_inner_texts()
    assert chosen[:5] == ["Ida One", "Jo Two", "Bo Lund", MARKUP, "Fay Odd"]

    def go(key):
        with page.expect_navigation(url=re.compile("students/" if key != "u" else "index")):
            page.keyboard.press(key)
        return page.inner_text("h1")

    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    assert [go(key) for key in ("Enter", *"nnnnp")] == [*chosen[1:6], chosen[4]]
    for back in (lambda: go("u"), lambda: (go("Enter"), page.go_back())):
        back()
        assert page.locator("tbody tr:not([hidden]) th").all_inner_texts() == chosen
        assert page.inner_text(":focus") == chosen[4]


LEAST_CONTRAST = """() => {
  const channels = colour => colour.match(/[\\d.]+/g).map(Number);
  const light = colour => channels(colour).slice(0, 3).reduce((sum, c, i) =>
    sum + [.2126, .7152, .0722][i] * (c <= 10 ? c / 255 / 12.92 : ((c / 255 + .055) / 1.055) ** 2.4), .05);
  const behind = (e, colour = getComputedStyle(e).backgroundColor) =>
    channels(colour)[3] === 0 ? behind(e.parentElement) : colour;
  const elements = [...document.querySelectorAll("body :not(style, script)")];
  const texts = elements.filter(e => [...e.childNodes].some(node => node.data?.trim()));
  const ratios = texts.map(e => light(getComputedStyle(e).color) / light(behind(e)));
  return [Math.min(...ratios.map(r => Math.max(r, 1 / r))), light(behind(document.body))];
}"""


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_all_text_can_be_read_in_either_theme(original, browser_page, theme):
    page = browser_page[0]
    page.emulate_media(color_scheme=theme)
    for name in ("index", "students/bo", "similar/1-1"):
        page.goto((original / "report" / f"{name}.html").as_uri())
        contrast, brightness = page.evaluate(LEAST_CONTRAST)
        assert contrast >= 4.5
        assert (brightness < 0.5) == (theme == "dark")


def test_names_stay_in_a_narrow_window_and_paper_has_everything(original, browser_page):
    page = browser_page[1]
    page.set_viewport_size({"width": 400, "height": 400})
    page.goto((original / "report" / "index.html").as_uri())
    assert page.evaluate("s = document.querySelector('.scroll'); s.scrollLeft = 999; s.scrollLeft") > 100
    assert page.locator("tbody th").first.bounding_box()["x"] > 0
    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    assert page.evaluate("document.querySelector('table').getBoundingClientRect().right") <= 700
    page.goto((original / "report" / "students" / "ed.html").as_uri())
    assert page.locator(".results details:not([open])").count()
    assert page.evaluate("[...document.querySelectorAll('.results dd')].every(e => e.checkVisibility())")
    page.emulate_media(media="screen")
