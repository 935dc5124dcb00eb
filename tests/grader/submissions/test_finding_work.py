"""Finding the answer among one student's files."""

import contextlib
import json
import subprocess
import sys
import tempfile
import unicodedata
import zipfile
from pathlib import Path

import pytest
from courses import MODEL, answer, statistics_course, write
from downloads import listed, saved, zipped
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.course.stubs import stub_of
from grader.errors import MissingError, UnreadableError
from grader.sandbox.process.scratch import Scratch
from grader.submissions.files import gather, read_submission
from grader.submissions.listing import ListedFile

OTHER = answer(mean="return 0")
UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"


def notebook(code):
    return json.dumps({"cells": [{"cell_type": "code", "source": code}]})


@pytest.fixture(scope="module")
def stats(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    toml = 'title = "S"\nfile = "stats.py"\nfiles = ["given/*"]\nsubmission_mb = 1\nquestions.a.points = 1'
    return statistics_course(folder, {"solutions/stats/assignment.toml": toml, "solutions/stats/given/a": ""})


def found(assignment, files):
    data = {name: text if isinstance(text, bytes) else text.encode() for name, text in files.items()}
    entries = {name: ListedFile(len(content), content.__bytes__) for name, content in data.items()}
    return gather(assignment, "ada", entries, "It").answers


@pytest.mark.parametrize(
    "name",
    [
        *("stats-2.py", "Stats (1).PY", "stats.py.txt", "stats(3)-1.py", "stats.py-2.txt", "stats.py.py"),
        *(f"stats-{UUID}.py", "a/b/c/STATS.py", "stats (2).ipynb", "stats.ipynb.json"),
    ],
)
def test_a_renamed_answer_costs_nothing(stats, name):
    (work,) = found(stats, {name: notebook(MODEL) if "ipynb" in name else MODEL, "report.pdf": ""})
    assert (work.sources[0].text, work.notes) == (MODEL, ())


def test_renamed_helpers_get_their_names_back(stats):
    code = "import helpers\nopen('table.tar.gz')\nopen(f'run-{n}.csv')\n"
    files = {
        "helpers-1.py": "import more",
        "more (2).py": "m",
        "table-3.tar.gz": "t",
        "run-1.csv": "",
        "run-2.csv": "",
    }
    (work,) = found(stats, {"stats-4.py": code} | files)
    assert work.files.keys() - files.keys() == {"helpers.py", "more.py", "table.tar.gz"}
    assert work.files["more.py"] == b"m"


def test_a_zip_from_finder_within_a_zip(stats):
    inner = zipped(
        {"hw/stats.py": MODEL, "hw/helper.py": "h", "__MACOSX/hw/._stats.py": b"\0", "hw/._stats.py": b"\0"}
    )
    (work,) = found(stats, {"upload.ZIP": zipped({"final/inner.zip": inner})})
    assert (work.sources[0].text, work.files) == (MODEL, {"helper.py": b"h"})


def test_names_from_macos_are_read_as_they_were_typed(stats, tmp_path):
    name = unicodedata.normalize("NFD", "Åse").encode()
    source = saved(tmp_path / "class.zip", zipped({"XXXXX.py": MODEL}).replace(b"XXXXX", name))
    assert listed(stats, source)[2] == {"Åse": MODEL}


def test_a_zip_of_data_stays_a_file_and_an_environment_is_left_out(stats):
    data = zipped({"x.csv": "1"})
    link = zipfile.ZipInfo("venv/bin/python")
    link.external_attr = 0o120777 << 16
    files = [("stats.py", MODEL), ("data.zip", data), ("venv/pyvenv.cfg", ""), (link, "/usr/bin/python")]
    assert found(stats, {"a.zip": zipped(files)})[0].files == {"data.zip": data}


def test_copies_and_stubs_leave_no_doubt(stats):
    packed = zipped({"stats.py": MODEL, "helper.py": "h"})
    (work,) = found(stats, {"stats.py": stub_of(stats), "stats (1).py": MODEL, "stats.zip": packed})
    assert (work.sources[0].text, work.files["helper.py"]) == (MODEL, b"h")


def test_both_forms_are_kept(stats):
    forms = found(stats, {"notebooks/stats-1.ipynb": notebook(OTHER), "src/stats.py": MODEL})
    assert [form.name for form in forms] == ["stats.py", "stats.ipynb"]


@pytest.mark.parametrize("has_stub", [False, True])
def test_work_under_another_name_is_known_by_what_it_defines(stats, has_stub):
    files = {"Untitled3.ipynb": notebook(MODEL), "plots.py": "def draw(): ..."}
    (work,) = found(stats, files | ({"stats.py": stub_of(stats)} if has_stub else {}))
    assert work.sources[0].text == MODEL
    assert "Untitled3.ipynb was graded" in work.notes[0]


def test_the_answers_own_name_beats_a_backup(stats):
    assert found(stats, {"stats.py": OTHER, "stats_old.py": MODEL})[0].sources[0].text == OTHER


def test_a_notebook_renamed_to_py_is_read_as_a_notebook(stats):
    assert found(stats, {"stats.py": notebook(MODEL)})[0].sources[0].text == MODEL


def test_in_the_students_own_folder_only_the_exact_name_counts(stats):
    write(stats.workspace, {"stats (1).py": OTHER})
    with pytest.raises(MissingError):
        read_submission(stats, stats.workspace)
    write(stats.workspace, {"stats.py": MODEL})
    assert read_submission(stats, stats.workspace).answers[0].sources[0].text == MODEL


def nested(depth):
    return zipped({"stats.py": MODEL} if depth == 1 else {"more.zip": nested(depth - 1)})


def patched(data, offset, value):
    """With a field of the first entry in the zip's directory changed."""
    at = data.index(b"PK\1\2") + offset
    return data[:at] + value + data[at + len(value) :]


REFUSED = {
    "several answers: stats-1.py, stats.py": {"stats.py": MODEL, "stats-1.py": OTHER},
    "several answers: a/stats.py, b/stats.py": {"a/stats.py": MODEL, "b/stats.py": OTHER},
    "several answers: one.py, two.py": {"one.py": MODEL, "two.py": OTHER},
    "neither stats.py nor stats.ipynb. It holds week2.py": {"week2.py": "def rk4(): ..."},
    "only zips are opened": {"work.tar.gz": "x"},
    "../x has a path that leads out": {"a.zip": zipped({"stats.py": MODEL, "../x": ""})},
    "C:/x has a path that leads out": {"a.zip": zipped({"stats.py": MODEL, "C:\\x": ""})},
    "the limit is 1 MB": {"a.zip": zipped({"stats.py": MODEL, "zeros": bytes(2**21)})},
    "damaged in the zip": {"a.zip": patched(zipped({"stats.py": bytes(2**21)}), 24, b"\5\0\0\0")},
    "password": {"a.zip": patched(zipped({"stats.py": MODEL}), 8, b"\1")},
    "unusual compression": {"a.zip": zipped({"stats.py": MODEL}, zipfile.ZIP_BZIP2)},
    "over 3 deep": {"a.zip": nested(4)},
    "more than 500 files": {"stats.py": MODEL} | {f"d/{n}": "" for n in range(501)},
    "more than 500 folders": {"stats.py": MODEL} | {f"{n}/a/b/c/d/e/f": "" for n in range(100)},
    "not UTF-8": {"stats.py": MODEL.encode("utf-16")},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_ambiguous_or_unsafe_is_refused_with_its_cause(stats, cause):
    with pytest.raises(UnreadableError, match=cause):
        found(stats, REFUSED[cause])


PARTS = [
    "a",
    "A",
    "..",
    ".",
    "",
    "given",
    "stats.py",
    "x" * 256,
    "é" * 128,
    "nul",
    "c:",
    "a\\..",
    "a\0",
    "\n",
    "a-1",
]
NAMES = st.lists(st.sampled_from(PARTS) | st.text(max_size=3), min_size=1, max_size=4).map("/".join)


@settings(max_examples=150)
@given(st.lists(NAMES, max_size=8))
def test_no_name_makes_staging_fail_or_escape(stats, names):
    with contextlib.suppress(UnreadableError), tempfile.TemporaryDirectory() as folder:
        (work,) = found(stats, dict.fromkeys(names, "") | {"stats.py": f"{MODEL}# a"})
        scratch = Scratch(Path(folder, "scratch"), 0)
        files = work.files | stats.given_files()
        scratch.stage(files)
        written = {path for path in Path(folder).rglob("*") if path.is_file()}
        assert {path.relative_to(scratch.path).as_posix() for path in written} == set(files)


@settings(max_examples=150)
@given(st.data())
def test_a_damaged_zip_gives_the_work_or_a_cause(stats, data):
    content = bytearray(zipped({"hw/stats.py": "x = 1\n"}))
    for _ in range(2):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(UnreadableError):
        assert found(stats, {"a.zip": bytes(content)})[0].sources[0].text == "x = 1\n"


def test_a_students_commands_do_not_load_what_only_a_class_needs():
    code = (
        "import sys; before = set(sys.modules); import grader.submissions.files; "
        "assert not {'zipfile', 'yaml', 'csv', 'openpyxl'} & (set(sys.modules) - before)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
