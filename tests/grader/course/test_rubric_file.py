"""A rubric is replaced and left out, however the instructor has laid out the file."""

import tomllib

import pytest
from courses import write

from grader.course.config import RubricItem, find_course
from grader.course.rubric_file import save_rubric, settings_for_students

ITEM = '{ text = "Secret", points = 1 }'
TABLE = "[[questions.a.rubric]]\ntext = 'Secret'\npoints = 1\n"
OTHER = "[questions.z]\npoints = 2\n"


@pytest.mark.parametrize(
    "questions",
    [
        f"[questions.a]\npoints = 1\nmanual = true\nrubric = [\n  {ITEM},  # Secret\n]\n\n{OTHER}",
        f"[questions.a]\r\npoints = 1\r\nmanual = true\r\n{OTHER}",
        f"[questions.a]\npoints = 1\nmanual = true\n{TABLE}{OTHER}",
        f"[questions.a]\npoints = 1\nmanual = true\n{OTHER}{TABLE}",
        f"[questions]\na = {{ points = 1, manual = true, rubric = [{ITEM}] }}\nz = {{ points = 2 }}",
        f"[questions]\na.points = 1\na.manual = true\na.rubric = [{ITEM}]\nz.points = 2",
        "[questions]\na.points = 1\na.manual = true\nz.points = 2",
    ],
)
def test_only_the_rubric_changes(tmp_path, questions):
    settings = f'\ufefftitle = "T"\nfile = "a.py"\n{questions}'.encode()
    course = find_course(
        write(tmp_path, {"course.toml": 'title = "C"', "solutions/a/assignment.toml": settings})
    )
    without = {"a": {"points": 1, "manual": True}, "z": {"points": 2}}
    for items in (
        (RubricItem(text='A "Secret" \\alpha γ', points=-0.5, id="Secret"), RubricItem(text="B", points=1)),
        (),
    ):
        for_students = settings_for_students(course.assignment("a"))
        assert (tomllib.loads(for_students)["questions"], "Secret" in for_students) == (without, False)
        save_rubric(course.assignment("a"), "a", items, deducts=True)
        saved = course.assignment("a").questions
        assert (saved["a"].rubric, saved["a"].deducts, list(saved)) == (items, True, ["a", "z"])
