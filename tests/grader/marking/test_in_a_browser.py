"""`grader serve` itself, by keyboard in Chromium."""

import re
import subprocess
import sys

import pytest
from browsers import chromium
from courses import MODEL
from gradebooks import SETTINGS
from marking import markdown, notebook, with_essay, written
from playwright.sync_api import expect

from grader.marking.markers import Team

SCRIPT = "<script>top.ran = 1</script><img src=x onerror='top.ran = 1'>"
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>top.ran = 1</script></svg>'
OUTPUTS = [
    {"data": {"text/html": f"<table><tr><td>A cell{SCRIPT}"}},
    {"data": {"image/svg+xml": SVG}},
    {"text": SCRIPT},
]
CLASS = {
    "ada.py": written("The first.") + "x = 1\ny = 2\n",
    "bo.py": written("The second."),
    "cy.py": written("The third."),
    "eve.ipynb": notebook(
        MODEL,
        {"cell_type": "code", "source": f"# %% essay\nx = '</script>{SCRIPT}'", "outputs": OUTPUTS},
        markdown(rf"{SCRIPT} $\text{{{SCRIPT}}}$ [a](javascript:top.ran=1)"),
    ),
}


class Server:
    def __init__(self, term):
        self.term, self.port = term, "0"
        self.start()

    def start(self):
        command = [sys.executable, "-m", "grader", "serve", "stats", "--name", "Ida", "--marker", "Max"]
        self.process = subprocess.Popen(
            [*command, "--port", self.port], cwd=self.term.root, stdout=subprocess.PIPE, text=True
        )
        with self.process.stdout as output:
            self.links = re.findall(r"http://127\.0\.0\.1:\S+", "".join(output.readline() for _ in range(3)))
        self.port = re.search(r":(\d+)/", self.links[0])[1]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def open(self, page, student, marker=0):
        alias = Team(self.term.assignment.course, "Ida").alias("stats", student)
        page.goto(f"{self.links[marker]}mark/essay/{alias}")

    def grade(self, student):
        return self.term.grades()[student]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(with_essay(tmp_path_factory.mktemp("served"), CLASS))
    yield server
    server.kill()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def page(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    yield page
    assert faults == []


def press(page, keys, until="Saved"):
    for key in keys.split():
        page.keyboard.press(key)
    expect(page.locator("#status")).to_have_text(until)


def test_marking_by_keyboard(server, page):
    server.open(page, "ada")
    press(page, "1 2 3 2 l ArrowDown Enter W h y Escape c N o Escape")
    grade = server.grade("ada")
    assert (grade.score, grade.comments) == (11, {"essay": "No"})
    assert [(d.place.code, d.text) for d in grade.line_comments] == [("y = 2", "Why")]
    press(page, "s 2 , 5 Enter")
    page.keyboard.press("r")
    page.locator("dialog[open] [name=points]").first.fill("3")
    page.keyboard.press("Enter")
    expect(page.locator("#score")).to_have_value("3.5")
    assert server.grade("ada").score == 13.5

    # A key that is pressed before the next answer is on the screen marks neither.
    page.evaluate(
        "['n', '2'].forEach(key => document.body.dispatchEvent("
        "new KeyboardEvent('keydown', {key, bubbles: true})))"
    )
    expect(page.locator("#status")).to_have_text("Not marked")
    assert [score for score in server.term.scores().values() if score] == [13.5]
    press(page, "c w h ArrowDown Enter Escape")
    assert sorted(g.comments.get("essay", "") for g in server.term.grades().values()) == ["", "", "No", "Why"]
    page.keyboard.press("b")
    expect(page.locator(".on-line textarea")).to_have_value("Why")


def test_a_conflict_holds_the_marker_until_they_choose(server, page):
    server.open(page, "bo", marker=1)
    server.term.run("override bo essay 1 --reason appeal")
    press(page, "2 n", until="Not saved")
    expect(page.locator("#conflict")).to_contain_text("appeal")
    assert server.grade("bo").score == 11
    page.click("text=Replace it with mine")
    expect(page.locator("#status")).to_have_text("Saved")
    assert (server.grade("bo").score, server.grade("bo").marks["essay"].by) == (13, "Max")


def test_nothing_that_a_student_wrote_runs_even_without_the_policy(server, browser):
    page = browser.new_page(bypass_csp=True)
    server.open(page, "eve")
    page.keyboard.press("u")
    expect(page.locator("#answer td")).to_have_count(2)
    page.wait_for_function("[...document.images].every(image => image.naturalWidth == 9)")
    assert page.evaluate("[document.images.length, top.ran]") == [2, None]
    with page.expect_download():
        page.evaluate("location = document.images[0].src")
    page.close()


def test_a_saved_mark_survives_a_kill_and_an_unsaved_one_waits_for_the_server(server, page):
    server.open(page, "cy")
    press(page, "2")
    server.kill()
    assert server.grade("cy").score == 13
    press(page, "3", until="Not saved")
    server.start()
    expect(page.locator("#status")).to_have_text("Saved")
    assert server.grade("cy").score == 12


def test_a_mark_keeps_its_start_on_the_page_until_it_is_given_again(server, page):
    server.open(page, "cy")
    press(page, "x 0")
    server.term.edit(SETTINGS, "manual = true", "manual = true\ndeduct = true")
    server.open(page, "cy")
    press(page, "c H m Escape")
    assert (page.input_value("#score"), server.grade("cy").questions["essay"].score) == ("0", 0)
    server.open(page, "cy")
    press(page, "k")
    assert (page.input_value("#score"), server.grade("cy").questions["essay"].score) == ("5", 5)
    server.term.edit(SETTINGS, "\ndeduct = true", "")
