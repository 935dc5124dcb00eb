"""Finding the answer in an upload, showing it, and showing it to nobody else."""

import base64
import html
import io
import re
from html.parser import HTMLParser

import pytest
from courses import MODEL
from hypothesis import given
from hypothesis import strategies as st
from marking import markdown, markers_of, notebook, with_essay, written
from PIL import Image

from grader.authoring.build import student_files
from grader.marking.display import Display, code_lines
from grader.marking.markers import Team
from grader.marking.prose import cleaned, rendered
from grader.marking.work import Excerpt, Part
from grader.reports.class_report.listings import Lister


def picture(kind, colour="red"):
    file = io.BytesIO()
    Image.new("RGB", (60, 30), colour).save(file, kind)
    return file.getvalue()


def plotting(colour):
    data = {"image/png": base64.encodebytes(picture("PNG", colour)).decode(), "text/plain": "<Figure>"}
    cell = {"cell_type": "code", "source": "# %% essay\nplot()", "outputs": [{"data": data}]}
    return notebook(MODEL, cell)


SAME = written("See the rest.")
CLASS = {
    "plain/stats.py": SAME,
    "crlf/stats.py": b"\xef\xbb\xbf" + SAME.replace("\n", " \r\n").encode(),
    "cell/stats.ipynb": notebook(MODEL, '# %% essay\nr"""\nSee the rest.\n"""'),
    "pdf/stats.py": SAME,
    "pdf/Pat Doe.pdf": picture("PDF"),
    "otherpdf/stats.py": SAME,
    "otherpdf/Pat Doe.pdf": b"%PDF-1.7",
    "note/stats.py": SAME,
    "note/answer.md": "The rest is $x^2$.",
    "above/stats.ipynb": notebook(markdown("The rest."), MODEL, '# %% essay\nr"""\nSee the rest.\n"""'),
    "heading/stats.ipynb": notebook(
        markdown("## Why (`essay`)"), markdown("Mine."), "def mean(numbers):\n    ..."
    ),
    "named/stats.ipynb": notebook(MODEL, markdown("By its id.", metadata={"grader": {"id": "essay"}})),
    "red/stats.ipynb": plotting("red"),
    "blue/stats.ipynb": plotting("blue"),
    "misplaced/stats.py": written("", before="# It is a balance point.\n"),
    "blank/stats.py": written(""),
    "damaged/stats.ipynb": notebook(
        MODEL, {"cell_type": "code", "source": "# %% essay\nf()", "outputs": [7]}
    ),
    "s990001/stats.py": written(r"By s990001: $\frac{1}{n}\sum x_i$").replace('r"""', '"""'),
}


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    term = with_essay(tmp_path_factory.mktemp("shown"), CLASS)
    handed_out = student_files(term.assignment)["stats.ipynb"].decode()
    filled = handed_out.replace(r'"r\"\"\"\n",', r'"r\"\"\"\n", "In the given cell.",')
    term.batch({"given/stats.ipynb": filled}, name="more")
    return term


@pytest.fixture(scope="module")
def ida(term):
    with markers_of(term) as (person,):
        yield person


def sources(page, attribute):
    return [html.unescape(found) for found in re.findall(rf'{attribute}="(.*?)"', page.answer)]


def test_answers_are_identical_only_if_all_that_may_hold_them_is(term, ida):
    students = {ida.alias(student): student for student in term.grades()}
    stacks = {frozenset(students[alias] for alias in ida.open(s).state["seen"]) for s in students.values()}
    assert [stack for stack in stacks if len(stack) > 1] == [{"plain", "crlf", "cell"}]


@pytest.mark.parametrize(
    ("student", "shown", "left_out"),
    [
        ("plain", "See the rest.", "Tally"),
        ("given", "In the given cell.", "Explain the mean."),
        ("note", "<msup>", "Tally"),
        ("above", "The rest.", "Tally"),
        ("named", "By its id.", "Elsewhere"),
        ("heading", "Mine.", "numbers"),
        ("misplaced", "balance point", "Sum, then divide."),
        ("damaged", "damaged", "Tally"),
        ("s990001", "<mfrac>", "Tally"),
    ],
)
def test_the_answer_is_found(ida, student, shown, left_out):
    page = ida.open(student)
    assert shown in page.answer
    assert left_out not in page.answer
    assert all(text in page.html for text in ("Sum, then divide.", "Explain the mean.", "4 / 4"))
    assert ida.client.get(sources(page, "data-load")[0]).status_code == 200
    assert "hidden 4/4" in ida.get(f"/mark/mean/{ida.alias(student)}/tests").text


def test_a_saved_figure_is_that_students_own(ida):
    (address,) = sources(ida.open("red"), "src")
    assert ida.client.get(address).data == picture("PNG", "red")
    assert ida.client.get(address.replace(ida.alias("red"), ida.alias("blue"))).status_code == 404


def test_a_pdf_is_shown_as_pictures_and_a_damaged_one_is_refused(ida):
    (good,), (bad,) = (sources(ida.open(student), "data-file") for student in ("pdf", "otherpdf"))
    assert ida.client.get(f"{good}?page=0").json["pages"] == 1
    red, green, _ = Image.open(io.BytesIO(ida.client.get(f"{good}?page=1").data)).getpixel((800, 400))
    assert red > 240 > 15 > green
    assert ida.client.get(good).content_type == "application/octet-stream"
    assert ida.client.get(f"{bad}?page=0").status_code == 400


def test_hidden_names_are_nowhere_and_a_marker_cannot_show_them(term):
    with markers_of(term, "Max", hide_names=True) as (_, marker):
        assert (
            marker.client.post(marker.root.replace("/stats", "/.names"), data={"hide": "no"}).status_code
            == 403
        )
        pages = [marker.open("s990001"), marker.open("pdf")]
        texts = [page.html for page in pages] + [marker.get(path).text for path in ("/", "/mark/essay/")]
        texts += [marker.client.get(sources(page, "data-load")[0]).text for page in pages]
        texts.append(str(marker.client.get(sources(pages[1], "data-file")[0]).headers))
    assert not any("s990001" in text or "Doe" in text for text in texts)


def test_nothing_is_open_without_the_secret_or_to_another_site(term, ida):
    secret = ida.root.split("/")[1]
    for rule in ida.client.application.url_map.iter_rules():
        method = "POST" if "POST" in rule.methods else "GET"
        path = re.sub(r"<.*?>", "x", rule.rule.replace("<secret>", secret).replace("<name>", "stats"))
        for wrong in ("x", secret[:-1], "é"):
            assert ida.client.open(path.replace(secret, wrong), method=method).status_code == 403, rule
        for headers in (
            {"Host": "other.example"},
            {"Origin": "http://other.example"},
            {"Origin": "http://localhost:1"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "same-site"},
            {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
        ):
            response = ida.client.open(path, method=method, headers=headers)
            assert (response.status_code, secret in response.text) == (403, False), (rule, headers)
    from_an_email = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document", "Host": "127.0.0.1:9000"}
    assert ida.get("/", headers=from_an_email).status_code == 200


def test_links_last_until_new_ones_are_asked_for(term):
    course = term.assignment.course
    first = Team(course, "Ida", ["Max"]).members[1].secret
    assert Team(course, "Ida", ["Noor", "Max:essay"]).with_secret(first).name == "Max"
    assert Team(course, "Ida", ["Noor"]).with_secret(first) is None
    assert Team(course, "Ida", ["Max"], new_links=True).with_secret(first) is None
    assert (course.state / "links.json").stat().st_mode & 0o077 == 0


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(str(text))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("typed", "shown", "tag"),
    [
        (r"\(a_1\) and \[b_2\]", "a1 and b2", "msub"),
        ("\\begin{align}a &= 1 \\\\ b &= 2\\end{align}", "=2", "mtable"),
        (r"$\text{a<b & c}$", "a<b", "mtext"),
        ("2*x*y and x**2 + y**2, *really*", "2*x*y and x**2 + y**2, really", "em"),
        ("a <b> c", "a <b> c", "p"),
        (r"$\frac{1}{2}^^$", r"\frac{1}{2}^^", "code"),
        (r"$\def\a{\a\a}\a$", r"\def", "code"),
    ],
)
def test_prose_loses_nothing(typed, shown, tag):
    markup = Parsed(rendered(typed))
    assert shown in " ".join(markup.text.split())
    assert tag in markup.tags


PIECES = [
    "$",
    "$$",
    "\n",
    "`",
    "{",
    "}",
    '"',
    "*",
    r"\text{",
    r"\href{",
    r"\style{",
    r"\class{",
    "&#60;",
    "[a](b)",
    "![a](b)",
]
PIECES += [
    "<script>",
    "<img src=x onerror=f()>",
    "<a href=x>",
    "<svg onload=f()>",
    "<style>",
    "<p id=x data-key=n>",
    "</math>",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_text_becomes_a_script_a_link_or_a_request(text):
    for markup in map(Parsed, (rendered(text), rendered(f"${text}$"), cleaned(text))):
        assert not markup.tags & {"script", "img", "a", "svg", "style"}
        assert not markup.attributes & {"onerror", "onload", "href", "src", "style", "id", "data-key"}


CODE = ['"""', "'''", '"', "\n", "\n\n", " ", "\\", "#", "# %% essay", "x = 1", "r", "\f", "\x1b", "\u2028"]


@given(st.lists(st.sampled_from(CODE), max_size=15).map("".join))
def test_a_line_that_is_clicked_is_the_line_that_gets_the_comment(code):
    excerpt = Excerpt([Part("code", "a.py", text=code, first_line=11)], [])
    blocks, _ = Display(Lister(""), ()).of_excerpt(excerpt)
    places = code_lines(excerpt)
    shown = [(b.indices[line.number], line.number) for b in blocks if b.listing for line in b.listing.lines]
    assert shown == [(index, place.line) for index, place in enumerate(places)]
    assert all(code.split("\n")[place.line - 11].strip() == place.code for place in places)
