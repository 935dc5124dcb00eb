"""A scratch copy of the course, and the two files that Brightspace would give its instructor."""

import csv
import re
import shutil
import zipfile
from pathlib import Path

from demo import NAME, ROOT, by_hand
from demo.students import DEADLINE, FULL_MARKS, PERCENT_PER_DAY, Student
from grader.course.config import SHEET, Assignment, find_course
from grader.course.text_files import read_text

DOWNLOAD, GRADES = "download.zip", "lms-grades.csv"


def copy_course(folder: Path) -> Assignment:
    """With one assignment, two more questions to mark by hand, a deadline and a gradebook of its own."""
    original = find_course(ROOT)
    master = folder / "solutions" / NAME
    shutil.copytree(original.masters / NAME, master, ignore=shutil.ignore_patterns("__pycache__"))
    settings = re.sub(r"(?m)^deadline\b.*", "", read_text(master / "assignment.toml"))
    (master / "assignment.toml").write_text(
        f"deadline = {DEADLINE.isoformat()}Z\n{settings}{by_hand.SETTINGS}", encoding="utf-8"
    )
    for name, text in {SHEET: by_hand.SHEET, f"{NAME}.py": by_hand.MODEL}.items():
        (master / name).write_text(read_text(master / name) + text, encoding="utf-8")
    preload = [*original.preload, "matplotlib.pyplot"]
    (folder / "course.toml").write_text(
        'title = "Demo with a generated class: nobody here is a real student"\n'
        f"seed = 2028\npreload = {preload}\nprovided = {list(original.provided)}\n\n"
        f"[late]\npercent_per_day = {PERCENT_PER_DAY}\n",
        encoding="utf-8",
    )
    return find_course(folder).assignment(NAME)


def write_download(assignment: Assignment, students: list[Student]) -> None:
    with zipfile.ZipFile(assignment.course.root / DOWNLOAD, "w") as archive:
        for number, (username, name, hand_in, time) in enumerate(students, 70001):
            when = f"{time:%d %B, %Y} {time.hour % 12 or 12}{time:%M %p}"
            for file, text in hand_in.files.items():
                archive.writestr(f"{number}-40500 - {username}, {name} - {when}/{file}", text)


def write_grade_export(assignment: Assignment, students: list[Student]) -> None:
    column = f"{assignment.title} Points Grade <Numeric MaxPoints:{FULL_MARKS + by_hand.POINTS:g}>"
    with (assignment.course.root / GRADES).open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["Username", "First Name", "Last Name", column, "End-of-Line Indicator"])
        table.writerows([f"#{student.username}", *student.name.split(), "", "#"] for student in students)
