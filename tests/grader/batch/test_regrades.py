"""Batches and regrades: what runs, what is kept and what is reported."""

import json

import pytest
from courses import MODEL, results_in, write
from gradebooks import CLASS, HIDDEN, MEDIAN, NEVER_ZERO, SETTINGS, Term, recorded
from messages import mentions, naming
from msgspec.structs import replace

from grader.batch.scheduling import Outcome
from grader.errors import GraderError
from grader.results.gradebook import Gradebook
from grader.results.scores import Status
from grader.verdicts import Detail

SCORES = {"ada": 10, "bo": 7, "cy": 9}


@pytest.fixture
def term(tmp_path):
    return Term(tmp_path)


def test_an_unchanged_class_starts_no_worker(term):
    term.batch()
    assert (term.ran, term.scores()) == (3, SCORES)
    output = term.batch()
    assert (term.started, term.ran, term.scores()) == (0, 0, SCORES)
    assert "moved" not in output


def test_only_changed_work_runs_and_its_move_is_listed(term):
    term.batch()
    output = term.batch({"bo.py": f"{MODEL}# fixed\n", "cy.py": f"{NEVER_ZERO}# tidied\n"})
    assert term.ran == 2
    assert output.count("->") == 1
    assert mentions(output, "bo: 7 -> 10", "submission")


def test_equal_work_runs_once_but_a_file_beside_it_makes_it_differ(term):
    files = {f"{name}/stats.py": MODEL for name in "abc"} | {"c/helper.py": "x = 1"}
    term.batch(files)
    assert (term.ran, term.scores()) == (2, {"a": 10, "b": 10, "c": 10})
    term.batch({"c/helper.py": "x = 2"})
    assert term.ran == 1


def test_code_files_and_diagnosis_are_kept(term):
    term.batch({"bo/stats.py": MEDIAN, "bo/data.bin": b"\xff\x00"})
    grade = term.grades()["bo"]
    assert grade.evaluation == recorded()[MEDIAN]
    assert grade.evaluation.mistakes == {"mean": ("You return the median.",)}
    assert "mean" in grade.evaluation.fingerprints
    with Gradebook(term.assignment.course) as book:
        assert book.answer(grade).sources[0].text == MEDIAN
        assert book.answers(grade.submission)[0].files == {"data.bin": b"\xff\x00"}


def test_new_points_rescore_without_a_run(term):
    term.batch()
    term.edit(SETTINGS, "points = 4", "points = 8")
    assert term.scores() == {"ada": 14, "bo": 8, "cy": 13}
    assert mentions(term.run("batch"), "bo: 7 -> 8", "points", "mean")
    assert term.started == 0


def test_new_points_can_change_which_form_counts(term):
    cell = {"cell_type": "code", "source": NEVER_ZERO, "metadata": {}, "outputs": []}
    notebook = json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
    forms = [recorded()[MEDIAN], replace(recorded()[NEVER_ZERO], answer="stats.ipynb")]
    term.run_queued = lambda queued: Outcome(queued.submission, forms)
    term.batch({"bo/stats.py": MEDIAN, "bo/stats.ipynb": notebook})
    assert term.grades()["bo"].evaluation.answer == "stats.ipynb"
    term.edit(SETTINGS, "points = 4", "points = 1")
    assert (term.grades()["bo"].evaluation.answer, term.scores()) == ("stats.py", {"bo": 6.25})


def test_a_regrade_needs_no_download_and_names_what_changed(term):
    term.batch()
    term.append(HIDDEN, "# fixed")
    assert {grade.stale for grade in term.grades().values()} == {"solutions/stats/test_hidden.py changed"}
    term.run_queued = lambda queued: Outcome(queued.submission, [recorded()[NEVER_ZERO]])
    assert mentions(term.run("batch"), "ada: 10 -> 9", "solutions/stats/test_hidden.py")
    assert not any(grade.stale for grade in term.grades().values())
    term.edit(HIDDEN, "\n# fixed\n", "")
    term.run("batch")
    assert (term.ran, term.scores()) == (0, SCORES)


def test_a_class_may_come_in_several_downloads(term):
    term.batch()
    term.append(HIDDEN, "# fixed")
    output = term.batch({"di.py": f"{MODEL}#\n"}, "--json ../r.json", name="late")
    assert list(results_in(term.folder / "r.json")) == ["di"]
    assert "also holds 3" in output
    assert (term.ran, term.scores()) == (4, SCORES | {"di": 10})


@pytest.mark.parametrize("change", ["tests", "work", "nothing"])
def test_a_failure_of_the_grader_replaces_no_grade(term, change):
    term.batch()
    if change == "tests":
        term.append(HIDDEN, "# fixed")
    term.run_queued = lambda queued: Outcome(queued.submission, [], "Out of memory.")
    files = {"bo.py": f"{MODEL}#\n"} if change == "work" else {}
    with pytest.raises(GraderError, match=naming("grader", "failed")):
        term.batch(files | {"di.py": f"{MEDIAN}#\n"}, "--regrade --json ../r.json")
    assert term.scores() == SCORES | {"di": None}
    grades = term.grades()
    assert mentions(grades["bo"].flags[0], "earlier", "Out of memory.")
    assert bool(grades["bo"].stale) == (change != "nothing")
    assert results_in(term.folder / "r.json")["di"]["status"] == "grader failed"
    term.run_queued = term.replay
    term.run("batch")
    assert not any(grade.flags or grade.stale or grade.score is None for grade in term.grades().values())


def test_an_interrupted_regrade_tells_old_from_new_and_resumes(term):
    term.batch()

    def interrupted(queued):
        if term.ran == 2:
            raise KeyboardInterrupt
        return term.replay(queued)

    term.run_queued = interrupted
    with pytest.raises(GraderError, match="Aborted"):
        term.batch({f"{name}.py": f"{MEDIAN}# {name}\n" for name in ("ada", "bo", "cy", "di")})
    found = [(grade.score, bool(grade.stale)) for grade in term.grades().values()]
    assert found == [(7, False), (7, True), (9, True), (None, True)]
    term.run_queued = term.replay
    output = term.run("batch")
    assert term.ran == 3
    assert "ada: 10 -> 7" in output
    assert "cy: 9 -> 7" in output


def test_results_are_not_kept_if_the_tests_change_under_them(term):
    term.run_queued = lambda queued: term.append("toolbox/oracle.py", "# edited") or term.replay(queued)
    with pytest.raises(GraderError, match=r"toolbox/oracle\.py changed while"):
        term.batch()
    assert {grade.status for grade in term.grades().values()} == {Status.PENDING}


def test_unconfined_results_do_not_stand_in_for_confined_ones(term):
    term.batch(options="--unconfined")
    term.batch()
    assert term.ran == 3
    term.batch(options="--unconfined")
    assert term.ran == 0


def test_unreadable_work_is_no_zero_and_the_earlier_score_is_named(term):
    term.batch()
    output = term.batch({"bo.py": b"\0\1"}, "--json ../r.json")
    entry = results_in(term.folder / "r.json")["bo"]
    assert (entry["status"], entry["score"]) == ("unreadable", None)
    assert mentions(output, "bo", "earlier", 7)
    term.batch()
    assert (term.ran, term.scores()) == (0, SCORES)


def test_another_assignment_s_download_replaces_no_grade(term):
    term.batch()
    with pytest.raises(GraderError, match=naming("other", "stats", "download")):
        term.batch({f"{student}/report.pdf": "%PDF" for student in SCORES}, name="other")
    assert term.scores() == SCORES


def test_json_has_overrides_and_nothing_secret(term):
    term.batch()
    term.run("override bo mean 2.5 --reason 'a private remark'")
    term.run("drop test_negative --reason unfair")
    term.run("batch --json ../r.json")
    entry = results_in(term.folder / "r.json")["bo"]
    assert entry.items() >= {"assignment": "stats", "status": "graded", "score": 8.5, "max_score": 10}.items()
    assert entry["questions"]["mean"] == {"score": 2.5, "max_score": 4}
    text = (term.folder / "r.json").read_text(encoding="utf-8")
    assert not any(secret in text for secret in ("private", "test_hidden", "271828", "31337"))


def test_any_text_can_be_stored_and_shown(term):
    first, *rest = recorded()[MEDIAN].results
    odd = replace(recorded()[MEDIAN], results=(replace(first, detail=Detail("\ud800 \x1b[2J æ")), *rest))
    term.run_queued = lambda queued: Outcome(queued.submission, [odd])
    term.batch({"o'; DROP TABLE runs;--.py": MEDIAN})
    assert r"? \x1b[2J æ" in term.run('explain "o\'; DROP TABLE runs;--"')


def test_the_gradebook_is_kept_out_of_git(term):
    write(term.root, {".gitignore": "dist/"})
    term.batch()
    assert (term.root / ".gitignore").read_text().split() == ["dist/", "/gradebook.sqlite*", ".grader/"]


@pytest.mark.parametrize(
    ("line", "absent"),
    [("batch", "gradebook"), ("batch ../nowhere", "nowhere"), ("explain ada", "gradebook")],
)
def test_a_mistaken_command_makes_no_gradebook(term, line, absent):
    with pytest.raises(GraderError, match=naming(absent)):
        term.run(line)
    assert not term.assignment.course.gradebook.exists()


def brightspace(number, who, code):
    return {f"{number}-40500 - {who} - 9 February, 2026 441 PM/stats.py": code}


ROSTER = "username,name,group\ns1,Ada Quill,Group 1\ns2,Bo Lund,Group 1\ns3,Cy Berg,Group 2\n"


def test_decisions_follow_a_group_to_its_members_and_the_roster_is_remembered(term):
    write(term.folder, {"roster.csv": ROSTER})
    term.batch(brightspace(80001, "Group 1", MEDIAN))
    term.run("override 'Group 1' mean 2 --reason nearly")
    term.batch({}, "--roster ../roster.csv")
    assert (term.ran, term.scores()) == (0, {"s1": 8, "s2": 8, "s3": None})
    assert term.grades()["s3"].status is Status.MISSING
    term.batch(brightspace(80001, "Group 1", NEVER_ZERO))
    assert term.scores() == {"s1": 7, "s2": 7, "s3": None}
    term.run("override 'group 1' mean 4 --reason right")
    term.run("override 'Bo Lund' tally 0 --reason 'took no part'")
    assert term.scores() == {"s1": 9, "s2": 6, "s3": None}


def test_whoever_leaves_a_group_leaves_its_grade(term):
    write(term.folder, {"roster.csv": ROSTER, "new.csv": ROSTER.replace("Lund,Group 1", "Lund,Group 2")})
    term.batch(brightspace(80001, "Group 1", MEDIAN), "--roster ../roster.csv")
    assert f"s2: 7 -> {Status.MISSING}" in term.batch({}, "--roster ../new.csv")


def test_an_earlier_download_s_students_are_not_absent_from_a_later_one(term):
    write(term.folder, {"roster.csv": ROSTER})
    term.batch({"s1.py": MODEL, "Bo Lund.py": MEDIAN}, "--roster ../roster.csv")
    term.run("excuse s3 --reason ill")
    term.batch({"Cy Berg.py": NEVER_ZERO}, name="late")
    assert term.scores() == {"s1": 10, "Bo Lund": 7, "Cy Berg": None}
    assert term.grades()["Cy Berg"].status is Status.EXCUSED


def test_an_older_download_after_a_newer_one_is_flagged(term):
    term.batch({"70001-40500 - s1, Ada Quill - 10 February, 2026 441 PM/stats.py": MODEL})
    output = term.batch(brightspace(70001, "s1, Ada Quill", MEDIAN), name="old")
    assert mentions(output, "s1", "older")


def test_a_removed_row_returns_with_new_work(term):
    term.batch()
    term.run("remove bo --reason 'a test account'")
    assert "bo: Left out" in term.batch(CLASS)
    assert list(term.scores()) == ["ada", "cy"]
    term.run("remove bo --undo --reason 'a student after all'")
    assert term.scores() == SCORES
    term.run("remove bo --reason 'the wrong folder'")
    term.batch({"bo.py": MODEL})
    assert term.scores()["bo"] == 10
