"""A right answer keeps its marks when the data behind a `once` value changes."""

import os
import shutil

import pytest
from courses import STATISTICS, answer, attempt, statistics_course, write

from grader.batch.portable_course import PortableCourse
from grader.course.config import find_course
from grader.results.gradebook.suite_version import SuiteVersion
from grader.workers.jobs import Job
from grader.workers.opened_files import OpenedFiles
from grader.workers.own_work import own_worker
from grader.workers.pool import Worker

HIDDEN = "solutions/stats/test_hidden.py"
TEST = """
        import contextlib, glob, os, shutil, subprocess, tempfile
        from pathlib import Path
        from grader import once

        ROOT = Path(__file__).parents[2]

        @once
        def first_seen(name):
            return ROOT / name

        def can_open(path):
            with contextlib.suppress(FileNotFoundError), open(path):
                return True

        def numbers():
            return list(map(float, ({text}).split()))

        @once
        def expected():
            return sum(numbers()) / len(numbers())

        @pytest.mark.question("mean")
        def test_data(student):
            assert student.mean(numbers()) == pytest.approx(expected())
"""


def course_that_reads(root, text, data="data.txt"):
    statistics_course(root, {HIDDEN: STATISTICS[HIDDEN] + TEST.format(text=text)})
    (root / data).write_text("1 2 ")
    os.utime(root / data, (1e9, 1e9))  # so that a coarse clock shows the next save
    return root


def passes(root, meanwhile=lambda: None):
    with own_worker(find_course(root).assignment("stats")) as worker:
        results = attempt(worker, answer()).results
        meanwhile()
    return all(result.passed for result in results)


@pytest.mark.parametrize("data", ["data.txt", "../data.txt"])
def test_data_that_is_saved_during_a_grade(tmp_path, data):
    root = course_that_reads(tmp_path / "course", f"(ROOT / {data!r}).read_text()", data)
    assert passes(root, meanwhile=lambda: (root / data).write_text("1 9"))
    assert passes(root)


def test_a_new_file_that_a_pattern_finds(tmp_path):
    root = course_that_reads(tmp_path / "course", "''.join(p.read_text() for p in ROOT.glob('data*.txt'))")
    assert passes(root)
    (root / "data-2.txt").write_text("9 ")
    assert passes(root)


LOOKS = {
    "exists.txt": "path.exists()",
    "../outside/is_file.txt": "path.is_file()",
    "isfile.txt": "os.path.isfile(path)",
    "access.txt": "os.access(path, os.R_OK)",
    "open.txt": "can_open(path)",
    "glob.txt": "glob.glob(str(path))",
    "../outside/sub/in.txt": "list(path.parents[1].glob('*/in.txt'))",
    "../outside/new/in.txt": "any(path.parent.glob('*.txt'))",
    ".folder/in.md": "os.path.isdir(path.parent)",
}


@pytest.mark.parametrize("is_there", [False, True])
def test_a_file_that_the_tests_looked_for_comes_or_goes(tmp_path, is_there):
    looks = ", ".join(
        f"(path := Path(os.path.abspath(ROOT / {name!r}))) and {look}" for name, look in LOOKS.items()
    )
    root = course_that_reads(tmp_path / "course", f"[{looks}] and '1 2'")
    (tmp_path / "outside" / "sub").mkdir(parents=True)
    write(root, dict.fromkeys(LOOKS, ""))
    moves = []
    for number, name in enumerate(LOOKS):
        place = (root / name).parent if name.startswith((".folder", "../outside/new")) else root / name
        away = tmp_path / f"away-{number}"
        moves.append((place, away) if is_there else (place.rename(away), place))
    assignment = find_course(root).assignment("stats")
    version = SuiteVersion(assignment)
    version.add_opened(PortableCourse(assignment).opened)
    for source, target in moves:
        assert not SuiteVersion(assignment).changes_since(version.parts)
        source.rename(target)
        assert SuiteVersion(assignment).changes_since(version.parts), (source, target)
        target.rename(source)


def test_a_file_that_the_tests_only_find_travels_but_the_gradebook_does_not(tmp_path):
    root = course_that_reads(
        tmp_path, "[p.exists() for p in (ROOT / 'strict.txt', ROOT / 'gradebook.sqlite-old')] and '1'"
    )
    write(root, {"strict.txt": "", "gradebook.sqlite-old": ""})
    files = PortableCourse(find_course(root).assignment("stats")).files
    assert files.keys() & {"strict.txt", "gradebook.sqlite-old", "data.txt"} == {"strict.txt"}


def test_a_copy_that_the_tests_make_is_not_their_input(tmp_path):
    copy = "shutil.copytree(ROOT / 'data', Path(tempfile.mkdtemp(dir=ROOT.parent / 'copies')) / 'copy')"
    (tmp_path / "copies").mkdir()
    write(tmp_path / "course", {"data/a.txt": "1 2"})
    root = course_that_reads(tmp_path / "course", f"''.join(p.read_text() for p in {copy}.iterdir())")
    assignment = find_course(root).assignment("stats")
    version = SuiteVersion(assignment)
    version.add_opened(PortableCourse(assignment).opened)
    for made in (tmp_path / "copies").iterdir():
        shutil.rmtree(made)
    assert not SuiteVersion(assignment).changes_since(version.parts)


@pytest.mark.parametrize(
    ("link", "target", "text"),
    [
        ("symlink_to", "outside/data.txt", "link.read_text()"),
        ("hardlink_to", "outside/data.txt", "link.read_text()"),
        ("symlink_to", "outside", "''.join(p.read_text() for p in link.glob('*.txt'))"),
    ],
)
def test_data_behind_a_link_that_the_tests_make(tmp_path, link, target, text):
    (tmp_path / "outside").mkdir()
    make = f"(link := Path(tempfile.mkdtemp(dir=ROOT.parent), 'link')).{link}(ROOT.parent / {target!r})"
    root = course_that_reads(tmp_path / "course", f"{make} or {text}", "../outside/data.txt")
    assert passes(root)
    (tmp_path / "outside/data.txt").write_text("1 9")
    assert passes(root)


def test_data_that_another_program_reads(tmp_path):
    root = course_that_reads(tmp_path / "course", "subprocess.check_output(['cat', ROOT / 'data.txt'])")
    assert passes(root)
    (root / "data.txt").write_text("1 9")
    assert passes(root)


def test_a_course_that_has_moved(tmp_path):
    root = course_that_reads(tmp_path / "course", "first_seen('data.txt').read_text()")
    assert passes(root)
    assert (root / ".grader/models/stats").is_file()
    assert passes(root.rename(tmp_path / "moved"))


@pytest.mark.parametrize("saved_by", ["the author", "the tests"])
def test_a_batch_notices_only_the_authors_save_before_its_first_result(tmp_path, saved_by):
    text = "text := (ROOT / 'data.txt').read_text()"
    if saved_by == "the tests":
        text = f"({text}) and (ROOT / 'data.txt').write_text(text) and text"
    root = course_that_reads(tmp_path / "course", text)
    assignment = find_course(root).assignment("stats")
    version = SuiteVersion(assignment)
    with OpenedFiles(assignment.course) as opened, Worker(Job(assignment, opened_log=opened.log)) as worker:
        attempt(worker, answer())
        if saved_by == "the author":
            (root / "data.txt").write_text("1 9")
        version.add_opened(opened.so_far())
    assert version.edited_since() == ("./data.txt" if saved_by == "the author" else None)


def test_data_in_an_environment_variable(tmp_path, monkeypatch):
    root = course_that_reads(tmp_path, "__import__('os').environ['NUMBERS']")
    for numbers in ("1 2", "1 9"):
        monkeypatch.setenv("NUMBERS", numbers)
        assert passes(root)
