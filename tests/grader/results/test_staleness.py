"""What makes a result stale, and what does not."""

import hashlib
import importlib
import os
import shutil
from unittest import mock

import pytest
from courses import MODEL, statistics_course, write
from gradebooks import CLASS, ESSAY, SETTINGS, Term
from messages import mentions

from grader.course.config import find_course
from grader.errors import GraderError
from grader.results.gradebook import file_hashes, suite_version
from grader.results.gradebook.suite_version import SuiteVersion, what_changed

OTHER = {"solutions/other/test_hidden.py": "import toolbox\n"}


@pytest.fixture
def term(tmp_path):
    made = Term(tmp_path)
    write(made.root, OTHER)
    return made


def change(term, edit):
    before = SuiteVersion(term.assignment)
    edit()
    return SuiteVersion(term.assignment).changes_since(before.parts) or None


@pytest.mark.parametrize(
    "file",
    [
        *(
            f"solutions/stats/{name}"
            for name in ("test_hidden.py", "test_public.py", "mistakes.py", "stats.py")
        ),
        *("solutions/stats/conftest.py", "solutions/conftest.py", "conftest.py", "solutions/stats/cases.csv"),
        *("toolbox/__init__.py", "toolbox/given.py", "toolbox/oracle.py", "toolbox/table.csv"),
        *("toolbox/unused.py", "helpers.py", "weights.bin", "photo.png", "data/deep/cases.csv"),
        "solutions/_shared/cases.json",
    ],
)
def test_these_files_count(term, file):
    (term.root / file).parent.mkdir(parents=True, exist_ok=True)
    assert change(term, lambda: term.append(file, "# edited")) == f"{file} changed"


def test_a_provided_package_counts_wherever_it_is_installed(term, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    shutil.move(term.root / "toolbox", tmp_path / "elsewhere")
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    assert (
        change(term, lambda: term.append("../elsewhere/toolbox/oracle.py", "#"))
        == "toolbox/oracle.py changed"
    )


def test_linked_data_counts_and_a_circle_of_links_ends(term, tmp_path):
    write(tmp_path, {"big/a.npy": "1"})
    (term.root / "data").symlink_to(tmp_path / "big")
    (tmp_path / "big" / "back").symlink_to(term.root)
    assert change(term, lambda: term.append("data/a.npy", "2")) == "data/a.npy changed"


def test_a_large_file_is_read_once_but_a_change_under_the_same_size_and_date_shows(term, monkeypatch):
    monkeypatch.setattr(file_hashes, "_SETTLED_SECONDS", 0)
    path = write(term.root, {"data/big.bin": bytes(2**21), ".grader/a": ""}) / "data/big.bin"
    before, status = SuiteVersion(term.assignment), path.stat()
    with mock.patch("hashlib.file_digest", wraps=hashlib.file_digest) as read:
        SuiteVersion(term.assignment)
    assert str(path) not in {call.args[0].name for call in read.call_args_list}
    path.write_bytes(b"1" * 2**21)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert SuiteVersion(term.assignment).changes_since(before.parts) == "data/big.bin changed"


def test_a_file_that_cannot_matter_counts_once_the_tests_read_it(term):
    read = ["./cases.csv", "./.secret/a.bin", "./solutions/other/b.bin", str(term.folder / "outside.bin")]
    write(term.root, dict.fromkeys([*read, "unread.csv"], "1"))
    term.append("toolbox/oracle.py", f"import numpy\nfor name in {read}: numpy.fromfile(name, 'u1')")
    write(term.folder, {"class/ada.py": MODEL})
    term.really("batch ../class --unconfined")
    term.append("unread.csv", "2")
    assert term.grades()["ada"].stale == ""
    for name in read:
        write(term.root, {name: "2"})
        assert term.grades()["ada"].stale == f"{name.removeprefix('./')} changed"
        write(term.root, {name: "1"})


def test_a_folder_that_the_tests_list_counts_but_for_the_paperwork_of_grading(term):
    write(term.root, {"cases-1.csv": "", "class/ada.py": MODEL})
    write(term.folder, {"outside/a.csv": ""})
    os.utime(term.folder / "outside", (1e9, 1e9))
    listing = "[*Path().rglob('cases-*.csv'), *Path('../outside').iterdir()]"
    term.append("toolbox/oracle.py", f"from pathlib import Path\n{listing}")
    term.really("batch class --unconfined")
    term.run("report --out report")
    term.run("export --out upload.csv")
    assert term.grades()["ada"].stale == ""
    for new in (term.root / "cases-2.csv", term.folder / "outside" / "b.csv"):
        new.touch()
        assert new.name in term.grades()["ada"].stale
        new.unlink()
    assert term.grades()["ada"].stale == ""
    (term.root / "cases-1.csv").unlink()
    assert "cases-1.csv" in term.grades()["ada"].stale
    term.really("batch --unconfined")
    assert term.grades()["ada"].stale == ""


def test_data_that_the_tests_read_still_counts_in_a_folder_that_gets_a_report(term):
    write(term.root, {"week1/rates.bin": "1"})
    term.append("toolbox/oracle.py", "import numpy\nnumpy.fromfile('week1/rates.bin', 'u1')")
    write(term.folder, {"class/ada.py": MODEL})
    term.really("batch ../class --unconfined")
    term.run("report --out week1")
    assert term.grades()["ada"].stale == ""
    write(term.root, {"week1/rates.bin": "2"})
    assert term.grades()["ada"].stale == "week1/rates.bin changed"


@pytest.mark.parametrize("place", ["", "week1/"])
def test_the_paperwork_of_grading_can_lie_in_the_course(term, place):
    term.append(SETTINGS, ESSAY)
    write(term.root, {f"{place}download/{name}": code for name, code in CLASS.items()})
    write(term.root, {f"{place}class.csv": "username\nada\nbo\ncy\n"})
    batch = f"batch {place}download --roster {place}class.csv --json {place}results.json"
    term.run(batch)
    for mark in (1, 2):
        write(term.root, {f"{place}marks.csv": f"student,essay\nada,{mark}\n"})
        term.run(f"marks {place}marks.csv")
        term.run(f"report --out {place}report")
        term.run(f"export --out {place}upload.csv")
    term.append(f"{place}download/bo.py", "# more")
    term.run(batch)
    assert (term.ran, term.scores()["ada"]) == (1, 12)


def test_a_folder_stops_counting_once_it_is_known_to_be_a_download(term):
    write(term.root, {"late/di.py": f"{MODEL}#\n"})
    term.batch()
    term.append("late/di.py", "# more")
    assert term.grades()["ada"].stale == "late/di.py changed"
    term.run("batch late")
    assert term.ran == 1


@pytest.mark.parametrize(
    ("file", "old", "new", "counts"),
    [
        (SETTINGS, "file =", "timeout = 3\nfile =", True),
        (SETTINGS, "file =", "memory_mb = 99\nfile =", True),
        (SETTINGS, "questions.tally", "questions.count", True),
        ("course.toml", "seed = 9", "seed = 1", True),
        ("course.toml", '"toolbox.given"', '"toolbox"', True),
        (SETTINGS, "file =", "timeout = 10.0\nfile =", False),
        (SETTINGS, "points = 4", "points = 5", False),
        (SETTINGS, "Descriptive", "Plain", False),
        (SETTINGS, "Use len.", "Count.", False),
        (SETTINGS, "file =", "deadline = 2027-01-01T12:00:00Z\nlate.percent_per_day = 5\nfile =", False),
        (SETTINGS, "[questions.spread]", f"{ESSAY}[questions.spread]", False),
        ("course.toml", '"Statistics"', '"Data"\ntimezone = "UTC"', False),
        ("solutions/stats/README.md", "mean", "average", False),
        ("solutions/other/test_hidden.py", "import", "import os,", False),
    ],
)
def test_only_what_can_change_a_verdict_counts(term, file, old, new, counts):
    assert bool(change(term, lambda: term.edit(file, old, new))) == counts


def test_clutter_and_outputs_do_not_count(term):
    names = ("solutions/stats/__pycache__/a.pyc", "solutions/stats/.a.swp", "assignments/stats/stats.py")
    outputs = (
        *("solutions/other/other.py", "notes/week1.md"),
        *("download.zip", "Marks.XLSX", "upload.csv", "gradebook-copy.sqlite", "slides/a.pdf"),
        *("env/pyvenv.cfg", "env/a.py", "handout/course.toml", "handout/a.py"),
    )
    assert change(term, lambda: write(term.root, dict.fromkeys(names + outputs, "x"))) is None


def test_a_moved_course_keeps_its_hash(term, tmp_path):
    moved = find_course(shutil.copytree(term.root, tmp_path / "moved")).assignment("stats")
    assert SuiteVersion(moved).hash == SuiteVersion(term.assignment).hash


def test_depends_on_names_what_would_not_count(term):
    term.edit(SETTINGS, "file =", "depends_on = ['corpus*.txt']\nfile =")
    with pytest.raises(GraderError, match="no file"):
        SuiteVersion(term.assignment)
    write(term.root, {"corpus1.txt": ""})
    assert change(term, lambda: term.append("corpus2.txt", "more")) == "corpus2.txt changed"


def test_every_installed_library_counts_since_a_student_may_import_it(term, tmp_path, monkeypatch):
    def install(version, **files):
        files["METADATA"] = f"Metadata-Version: 2.1\nName: Py.Table\nVersion: {version}\n\nVersion: 0\n"
        write(tmp_path / "site" / "py_table-0.dist-info", files)
        importlib.invalidate_caches()

    monkeypatch.syspath_prepend(write(tmp_path / "site", {"a": ""}))
    from_a_folder = {"direct_url.json": "{}", "RECORD": "table.py,sha256=1,1"}
    for edit in (
        lambda: install(1),
        lambda: install(2, **from_a_folder),
        lambda: install(2, RECORD="table.py,sha256=2,1"),
    ):
        assert mentions(change(term, edit), "version", "py_table")


def test_the_grader_s_own_code_counts(tmp_path, monkeypatch):
    assert all(any(suite_version.GRADER.glob(pattern)) for pattern in suite_version._VERDICT_CODE)
    assignment = statistics_course(tmp_path / "course")
    before = SuiteVersion(assignment)
    monkeypatch.setattr(suite_version, "GRADER", write(tmp_path / "grader", {"testing/runner.py": "# newer"}))
    assert what_changed(before.parts, SuiteVersion(assignment).parts) == "the grader changed"
