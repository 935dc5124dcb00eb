"""A mark reaches the students whose answer the marker saw, and nobody else."""

import pytest
from courses import MODEL, write
from gradebooks import SETTINGS, query
from marking import markers_of, with_essay, written

from grader.authoring.build import student_files
from grader.errors import GraderError
from grader.reports.pages import grade_page

CLASS = {
    "ada.py": written("Add, and divide.") + "total = 1 + 2\n",
    "bo.py": written("Add, and divide.", before="# Mine\n\n") + "total = 1 + 2\n",
    "cy.py": written("Take the middle one."),
    "di.py": written("No idea."),
}


@pytest.fixture
def term(tmp_path):
    return with_essay(tmp_path, CLASS)


@pytest.fixture
def team(term):
    with markers_of(term, "Max", "Noor") as people:
        yield people


def essays(term):
    return {s: g.questions["essay"].score for s, g in term.grades().items() if "essay" in g.questions}


def test_a_mark_goes_into_the_history_under_its_markers_name_and_into_the_feedback(term, team):
    page = team[1].open("cy")
    assert (
        page.save(items=["Sums", "Waffles"], adjustment=0.5, comment="That is <the> median.").status_code
        == 200
    )
    assert term.scores() == {"ada": None, "bo": None, "cy": 11.5, "di": None}
    assert "Max: mark for essay: 1.5 / 5 [+2 Sums; -1 Waffles; +0.5 adjustment]" in term.run("explain cy")
    feedback = grade_page(term.assignment, term.grades()["cy"], "Cy")
    assert all(text in feedback for text in ("Sums", "Waffles", "+0.5", "That is &lt;the&gt; median."))
    assert "Divides" not in feedback
    assert "Max" not in feedback
    page.save(items=None, comment="")
    assert (essays(term), term.grades()["cy"].comments) == ({}, {})


@pytest.mark.parametrize(
    ("marking", "score"),
    [
        ({"items": []}, 0),
        ({"items": ["Waffles"]}, 0),
        ({"items": ["Divides"], "adjustment": 9}, 5),
        ({"score": 4.5}, 4.5),
    ],
)
def test_a_mark_lies_between_0_and_the_points(term, team, marking, score):
    team[0].open("cy").save(**marking)
    assert essays(term) == {"cy": score}


def test_what_cannot_be_a_mark_is_refused(term, team):
    page = team[0].open("ada")
    for marking in (
        {"score": 5.5},
        {"score": -1},
        {"score": "3"},
        {"items": ["Guesses"]},
        {"items": [], "adjustment": 1e300},
        {"comment": "x" * 30_000},
        {"comment": "\ud800"},
        {"lines": [{"line": 7, "code": "total = 1 + 2", "text": "No."}]},
        {"lines": [{"line": 0, "code": "another line", "text": "No."}]},
    ):
        assert page.save(**marking).status_code == 400, marking
    assert query(term, "SELECT * FROM decisions") == []


def test_identical_answers_are_marked_once_each_on_their_own_line(term, team):
    page = team[0].open("ada")
    page.save(items=["Sums"], lines=[{"line": 0, "code": "total = 1 + 2", "text": "Why 2?"}])
    assert essays(term) == {"ada": 2, "bo": 2}
    for student, grade in list(term.grades().items())[:2]:
        (comment,) = grade.line_comments
        assert CLASS[f"{student}.py"].split("\n")[comment.place.line - 1] == "total = 1 + 2"
        assert "Why 2?" in grade_page(term.assignment, grade, "")
    assert team[1].open("cy").state["comments"] == ["Why 2?"]
    page.save(lines=[])
    assert not any(grade.line_comments for grade in term.grades().values())


def test_an_appeal_is_not_undone_through_an_identical_answer(term, team):
    early = team[1].open("ada")
    early.save(items=["Sums"])
    term.run("override bo essay 4 --reason appeal")
    assert list(early.save(items=["Divides"]).json["conflicts"]) == [team[1].alias("bo")]
    assert essays(term) == {"ada": 2, "bo": 4}
    team[1].open("ada").save(items=["Divides"])
    assert essays(term) == {"ada": 3, "bo": 4}


def test_a_mark_cannot_be_given_along_with_another_answer(term, team):
    page = team[0].open("cy")
    page.state["seen"] |= team[0].open("di").state["seen"]
    assert page.save(score=1).status_code == 409
    assert essays(term) == {}


def test_a_latecomer_is_offered_the_mark_of_an_identical_answer(term, team):
    team[1].open("cy").save(items=["Sums"], comment="Hm.")
    term.batch({"ed.py": CLASS["cy.py"]}, name="late")
    page = team[2].open("ed")
    assert essays(term) == {"cy": 2}
    page.save(**page.state["precedent"])
    assert (essays(term), term.grades()["ed"].comments) == ({"cy": 2, "ed": 2}, {"essay": "Hm."})


def test_nobody_overwrites_another_unawares(term, team):
    first, second = team[1].open("cy"), team[2].open("cy")
    assert second.state["others"] == ["Max"]
    first.save(items=["Sums"])
    ((alias, conflict),) = second.save(items=["Divides"]).json["conflicts"].items()
    assert "Max" in conflict["text"]
    assert essays(term) == {"cy": 2}
    second.state["seen"][alias] = conflict["version"]
    second.save(items=["Divides"])
    assert essays(term) == {"cy": 3}
    assert first.save(items=None).status_code == 409


def test_a_save_whose_reply_was_lost_can_be_repeated(term, team):
    page = team[0].open("cy")
    seen = page.state["seen"]
    page.save(items=["Sums"], comment="Hm.")
    page.state["seen"] = seen
    assert page.save().status_code == 200
    assert len(query(term, "SELECT * FROM decisions")) == 2


def test_a_mark_is_never_given_to_work_that_came_in_after_the_page(term, team):
    page, twins = team[0].open("cy"), team[0].open("ada")
    term.batch({"cy.py": written("Add, and divide by n."), "bo.py": written("Other words.")}, name="again")
    for stale, student in ((page, "cy"), (twins, "bo")):
        conflicts = stale.save(score=1).json["conflicts"]
        assert {alias: conflict["version"] for alias, conflict in conflicts.items()} == {
            team[0].alias(student): ""
        }
    assert essays(term) == {}


def test_a_mark_on_earlier_work_stands_until_a_marker_has_seen_the_new(term, team):
    for student in ("ada", "cy", "di"):
        team[0].open(student).save(items=["Sums", "Waffles"], comment="Hm.")
    assert team[0].next() is None
    term.batch({"cy.py": written("Add, and divide by n.")}, name="again")
    team[0].edit_rubric(lambda items: items[:2])
    assert (essays(term)["cy"], essays(term)["di"]) == (1, 2)
    assert any("changed after" in flag for flag in term.grades()["cy"].flags)
    page = team[0].next()
    assert all(text in page.answer for text in ("divide by n", "Take the middle one."))
    page.save(items=["Sums"])
    assert (term.grades()["cy"].flags, team[0].next()) == ((), None)


def test_the_work_is_divided_and_each_answer_comes_once(term, team):
    term.batch({f"s{n}.py": written(f"Answer {n}.") for n in range(9)}, name="more")
    counts = []
    for person in team[1:]:
        counts.append(0)
        while page := person.next():
            counts[-1] += len(page.state["seen"])
            page.save(score=len(counts))
        assert bool(person.next("help=1")) == (person is team[1])
        person.open("s0", "mean")
    assert sum(counts) == len(essays(term)) == 13
    assert min(counts) >= 5


def test_next_passes_over_what_another_has_open_and_whoever_does_not_count(term, team):
    term.run("excuse di --reason ill")
    team[1].open("bo")
    assert list(team[0].next().state["seen"]) == [team[0].alias("cy")]
    team[0].open("cy").save(score=1)
    assert team[0].next() is None


def test_marks_follow_an_items_points_text_and_place(term, team):
    team[0].open("ada").save(items=["Sums"], adjustment=0.25)
    page = team[1].open("cy")
    page.save(items=["Divides"])
    team[0].edit_rubric(
        lambda old: [
            old[1] | {"text": "Sums"},
            old[0] | {"text": "Adds", "points": 1},
            {"key": "", "text": "Divides", "points": 4},
        ]
    )
    assert essays(term) == {"ada": 1.25, "bo": 1.25, "cy": 3}
    assert "Adds" in grade_page(term.assignment, term.grades()["ada"], "")
    assert "Ida: rubric for essay" in term.run("explain ada")
    page.save(items=["Divides", "Sums"])  # the page was opened before the edit
    assert essays(term)["cy"] == 4
    assert "# marked in week 3" in (term.root / SETTINGS).read_text(encoding="utf-8")
    assert not any(grade.stale or grade.flags for grade in term.grades().values())


def test_a_rubric_is_not_edited_from_an_outdated_page_or_into_nonsense(term, team):
    outdated = team[1].rubric()
    team[0].edit_rubric(lambda items: items[:2])
    before = (term.root / SETTINGS).read_bytes()
    assert team[1].edit_rubric(lambda items: items[:1], outdated).status_code == 400
    for item in ({"text": " "}, {"text": "Divides"}, {"points": None}, {"points": 1e300}):
        assert team[1].edit_rubric(lambda items, item=item: [items[0] | item, items[1]]).status_code == 400
    assert (term.root / SETTINGS).read_bytes() == before


def test_an_edit_of_the_file_rescores_and_never_loses_points_in_silence(term, team):
    team[0].open("cy").save(items=["Sums"])
    term.edit(SETTINGS, '"Sums", points = 2', '"Sums", points = 1')
    assert essays(term) == {"cy": 1}
    term.edit(SETTINGS, '"Sums", points = 1', '"Adds", points = 0.5')
    assert essays(term) == {"cy": 2}
    assert len(term.grades()["cy"].flags) == 1
    team[0].post("/mark/essay/lost-item", data={"lost": "Sums", "successor": "Adds"})
    assert (essays(term), term.grades()["cy"].flags) == ({"cy": 0.5}, ())


def test_a_rubric_of_deductions_starts_from_full_points_and_a_mark_keeps_its_start(term, team):
    team[0].open("di").save(items=["Waffles"])
    term.edit(SETTINGS, '{ text = "Sums", points = 2 }, { text = "Divides", points = 3 }, ', "")
    team[0].open("cy").save(items=["Waffles"])
    team[0].edit_rubric(lambda items: [*items, {"key": "", "text": "Neat", "points": 1}])
    team[0].open("ada").save(items=[])
    assert essays(term) == {"ada": 5, "bo": 5, "cy": 4, "di": 0}
    assert [student for student, grade in term.grades().items() if grade.flags] == ["di"]

    page = team[0].next()
    assert page.state["alias"] == team[0].alias("di")
    page.save(comment="A comment moves no score.")
    assert (essays(term)["di"], len(term.grades()["di"].flags)) == (0, 1)
    page.save(deducts=True)
    assert (essays(term)["di"], term.grades()["di"].flags, team[0].next()) == (4, (), None)


def test_students_do_not_get_the_rubric(term):
    term.edit(SETTINGS, "rubric = [", "# Waffles are answers without a sum.\nrubric = [")
    files = student_files(term.assignment)
    assert b"manual = true" in files["assignment.toml"]
    assert not any(b"Waffles" in content for content in files.values())
    term.edit(SETTINGS, "manual = true", "")
    with pytest.raises(GraderError, match="manual = true"):
        term.grades()


def test_a_tested_questions_score_is_replaced_only_with_a_reason(term, team):
    page = team[0].open("ada", "mean")
    assert len(page.state["seen"]) == 1
    assert page.save(score=1).status_code == 400
    page.save(score=1, reason="Hard-coded")
    assert term.grades()["ada"].raw_score == 7


def test_a_sheet_with_the_same_score_leaves_a_marks_items(term, team):
    team[0].open("cy").save(items=["Sums"])
    write(term.folder, {"marks.csv": "student,essay\ncy,2\n"})
    term.run("marks ../marks.csv --overwrite")
    assert term.grades()["cy"].marks["essay"].rubric.items


def test_a_gradebook_that_was_moved_away_takes_no_more_marks(term, team):
    page = team[0].open("cy")
    term.assignment.course.gradebook.rename(term.folder / "archive.sqlite")
    term.batch({"cy.py": MODEL}, name="next")
    assert page.save(score=1).status_code == 400
    assert essays(term) == {}
