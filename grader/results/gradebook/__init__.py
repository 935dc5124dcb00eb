"""The gradebook: what was handed in, what the tests found and what the instructor decided.

It stores those facts and never changes one. Grades are worked out from them whenever they are read.
"""

from grader.results.gradebook.book import Gradebook
from grader.results.gradebook.grades import read_grades
from grader.results.gradebook.records import Decision, DecisionKind, Grade

__all__ = ["Decision", "DecisionKind", "Grade", "Gradebook", "read_grades"]
