"""The versions that a course is graded with, as a file from which a colleague installs the same."""

import importlib.metadata
import sys
from pathlib import Path

from grader.course.config import Course
from grader.course.libraries import installed_versions, is_from_an_index
from grader.saving import save

PINS = "grading-requirements.txt"


def write_pins(course: Course) -> Path:
    """Of every installed library, since every one counts for stale results."""
    pinned, local = [], []
    for key, version in sorted(installed_versions().items()):
        name, number = key.replace("_", "-"), version.split()[0]
        if is_from_an_index(importlib.metadata.distribution(name)):
            pinned.append(f"{name}=={number}")
        else:
            local.append(f"#   {name} {number}")
    lines = [
        "# The libraries that this course is graded with. Any others make its results stale.",
        "# `grader pin` writes this file anew.",
        "# In a new environment of Python {}.{}, run: python -m pip install -r {}".format(
            *sys.version_info[:2], PINS
        ),
        *["# Then install these from the same files, since they did not come from an index:"] * bool(local),
        *local,
        *pinned,
    ]
    save(course.root / PINS, "".join(f"{line}\n" for line in lines).encode())
    return course.root / PINS
