"""`make demo` checks itself. These see to it that it can fail."""

import importlib
import json

import pytest
from courses import ROOT, write


@pytest.fixture(scope="module")
def story():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT)
        yield importlib.import_module("demo.story")


@pytest.fixture(scope="module")
def students(story, tmp_path_factory):
    assignment = story.copy_course(tmp_path_factory.mktemp("demo"))
    assert not assignment.course.gradebook.is_relative_to(ROOT)
    assert "generated" in assignment.course.title
    return story.generate_class(assignment)


@pytest.mark.parametrize(
    ("kind", "score", "is_similar", "surprises"),
    [
        ("right", "as expected", False, 0),
        ("right", 19.9, False, 2),
        ("right", None, False, 2),
        ("right", "as expected", True, 1),
        ("copied", "as expected", True, 0),
        ("copied", "as expected", False, 1),
        ("unreadable", None, False, 0),
        ("unreadable", 0, False, 2),
        ("an empty file", None, False, 2),
    ],
)
def test_a_wrong_result_is_noticed(story, students, tmp_path, kind, score, is_similar, surprises):
    student = max((s for s in students if s.hand_in.kind == kind), key=lambda s: bool(s.hand_in.marks))
    score = student.hand_in.final_score if score == "as expected" else score
    files = {
        "results.json": json.dumps({"results": [{"student": student.username, "score": score}]}),
        "upload.csv": f"headings\n#{student.username},,,{'' if score is None else score},#\n",
        "report/similar/1-1.html": f"students/{student.username}.html" * is_similar,
    }
    assert len(list(story.find_surprises(write(tmp_path, files), [student]))) == surprises
