"""What a handout installs."""

from courses import ROOT, statistics_course
from packaging.requirements import Requirement

from grader.authoring.lint import lint_assignment
from grader.course.config import find_course
from grader.course.libraries import handout_requirements


def test_a_handout_takes_the_graders_own_requirements_less_the_instructors():
    names = {Requirement(line).name for line in handout_requirements()}
    assert names >= {"click", "pytest", "numpy", "rich"}
    assert names.isdisjoint({"openpyxl", "sympy", "casadi", "hypothesis"})


def test_a_handout_of_our_course_installs_all_that_it_imports():
    assert list(lint_assignment(find_course(ROOT).assignment("simulation"))) == []


def test_an_import_inside_a_provided_function_is_found(tmp_path):
    given = """
        def total(numbers):
            import openpyxl
            try:
                import sympy
            except ImportError:
                pass
    """
    [fault] = lint_assignment(statistics_course(tmp_path, {"toolbox/given.py": given}))
    assert "openpyxl" in fault
