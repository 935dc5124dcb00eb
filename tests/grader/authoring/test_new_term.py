"""`new-term`, and what `init` chooses and pins."""

import importlib.metadata
import subprocess

import pytest
from courses import write
from filelock import FileLock
from gradebooks import MEDIAN, SETTINGS, Term, in_process
from messages import naming

from grader.authoring.handout import write_handout
from grader.course.config import find_course
from grader.course.libraries import installed_versions
from grader.course.visibility import Visibility
from grader.errors import GraderError
from grader.results.gradebook import Gradebook, read_grades


@pytest.fixture
def term(tmp_path):
    made = Term(tmp_path)
    made.batch()
    return made


def test_a_student_who_retakes_the_course_starts_afresh_and_the_old_grades_stay(term):
    term.run("override bo mean 4 --reason appeal")
    before, settings = term.assignment.course, (term.root / "course.toml").read_text()
    in_process(term.root, "new-term 2027")
    seed = term.assignment.course.seed
    assert seed != before.seed
    assert (term.root / "course.toml").read_text() == settings.replace(str(before.seed), str(seed))
    term.edit(SETTINGS, "points = 3", "points = 30")
    term.batch({"bo.py": MEDIAN}, name="next")
    assert term.scores() == {"bo": 34}
    with Gradebook(old := find_course(term.root / "terms/2027")) as book:
        grades = read_grades(book, old.assignment("stats"))
    assert [(grade.score, grade.stale) for grade in grades] == [(10, ""), (10, ""), (9, "")]


def test_a_course_without_a_secret_seed_gets_none_written_into_it(tmp_path):
    term = Term(tmp_path)
    term.edit("course.toml", "918273645546372819", "2027")
    term.batch()
    before = term.assignment.course.seed
    in_process(term.root, "new-term old")
    term.batch()
    assert find_course(term.root).seed == 2027
    assert term.assignment.course.seed not in (before, 2027)
    assert find_course(term.root / "terms/old").assignment("stats").course.seed == before


def test_the_archive_is_out_of_git_of_the_tests_and_of_students_reach(term):
    in_process(term.root, "new-term old")
    term.edit(SETTINGS, "file =", 'depends_on = ["t*"]\nfile =')
    term.batch()
    write(term.root, {"terms/old/notes.py": "", "terms/older/gradebook.sqlite": "", "terms/notes.py": ""})
    assert not any(grade.stale for grade in term.grades().values())
    subprocess.run(["git", "init", "-q"], cwd=term.root, check=True)
    assert b"terms" not in subprocess.check_output(["git", "status", "--short"], cwd=term.root)
    course = term.assignment.course
    assert not any(
        course.terms.is_relative_to(p) or p.is_relative_to(course.terms)
        for p in Visibility(course).readable()
    )
    with pytest.raises(GraderError, match="earlier terms"):
        write_handout(course, {}, course.terms / "handout")
    term.edit("course.toml", '"toolbox.given"', '"terms.old"')
    with pytest.raises(GraderError, match="earlier terms"):
        write_handout(find_course(term.root), {}, term.folder / "handout")


def test_a_refusal_changes_nothing(term):
    course = term.assignment.course
    write(course.terms, {"taken/gradebook.sqlite": "old"})
    for name in ("taken", "../up", ".hidden"):
        with pytest.raises(GraderError):
            in_process(term.root, f"new-term {name}")
    with FileLock(course.state / "stats.lock"), pytest.raises(GraderError, match="running"):
        in_process(term.root, "new-term old")
    assert (term.assignment.course.seed, len(term.scores())) == (course.seed, 3)
    assert (course.terms / "taken/gradebook.sqlite").read_text() == "old"


def test_init_takes_the_named_assignments_and_pins_what_an_index_has(tmp_path):
    with pytest.raises(GraderError, match=naming("lqqr", "'lqr'")):
        in_process(tmp_path, "init mine pid lqqr")
    in_process(tmp_path, "init mine pid lqr")
    assert find_course(tmp_path / "mine").names() == ["lqr", "pid"]
    pins = (tmp_path / "mine/grading-requirements.txt").read_text().splitlines()
    assert f"numpy=={importlib.metadata.version('numpy')}" in pins
    assert not any(line.startswith("irlc") for line in pins)


def test_the_same_files_installed_elsewhere_are_the_same_version(tmp_path, monkeypatch):
    def version_in(place):
        record = f"../../bin/kit,{place},1\nkit.py,same,1\nkit-1.dist-info/direct_url.json,{place},1"
        files = {"METADATA": "Name: kit\nVersion: 1\n", "direct_url.json": "{}", "RECORD": record}
        monkeypatch.syspath_prepend(write(tmp_path / place / "kit-1.dist-info", files).parent)
        return installed_versions()["kit"]

    assert version_in("mine") == version_in("yours")
