"""What travels to another machine."""

from courses import MODEL, STATISTICS, statistics_course

from grader.batch.portable_course import PortableCourse
from grader.results.gradebook import Gradebook

ORACLE = """
import numpy
from shared import maths
numpy.fromfile("/".join(["data", "weights.bin"]), "u1")
numpy.loadtxt("cases.csv")

def seldom():
    import helpers, openpyxl
"""


def test_what_the_tests_use_travels_and_nothing_of_the_class_or_other_assignments(tmp_path):
    used = ("data/weights.bin", "cases.csv", "shared/maths.py", "helpers.py", "toolbox/table.h5", "named.h5")
    private = ("ada.py", "class/bo/stats.py", "data/marks.csv", "shared/cy.py", "upload.csv", "download.zip")
    changes = {
        **dict.fromkeys(used, "1"),
        **dict.fromkeys((*private, "solutions/other/other.py"), MODEL),
        "toolbox/oracle.py": STATISTICS["toolbox/oracle.py"] + ORACLE,
        "toolbox/unused.py": "import sympy",
    }
    assignment = statistics_course(tmp_path, changes)
    settings = assignment.folder / "assignment.toml"
    settings.write_text(f"depends_on = ['*.h5', '*.csv', 'g*']\n{settings.read_text()}")
    with Gradebook(assignment.course, create=True) as book:
        book.add_class_files(tmp_path / "upload.csv")
    portable = PortableCourse(assignment.course.assignment("stats"))
    assert portable.files.keys() == {*STATISTICS, *used, "toolbox/unused.py"}
    assert "openpyxl" in portable.versions
    assert "sympy" not in portable.versions
