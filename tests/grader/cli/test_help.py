"""`--help` and `--version`, for an instructor and in a handout."""

import importlib.metadata
import re

from courses import run_grader, statistics_course

from grader.cli import grader


def listed(folder):
    return set(re.findall(r"(?m)^  ([a-z-]+)  ", run_grader("--help", cwd=folder))) - {"--help", "--version"}


def test_an_instructor_sees_every_command_and_a_student_their_own(tmp_path):
    course = statistics_course(tmp_path / "course").course
    run_grader("handout", "../handout", cwd=course.root)
    assert listed(course.root) == set(grader.commands)
    assert listed(tmp_path / "handout") == {"grade", "watch", "hint", "show", "submit", "update"}


def test_the_version_is_that_of_the_installed_package(tmp_path):
    assert importlib.metadata.version("irlc") in run_grader("--version", cwd=tmp_path)
