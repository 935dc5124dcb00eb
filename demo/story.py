"""An instructor's three commands, and a check of what they wrote."""

import csv
import json
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from demo import NAME
from demo.scenery import DOWNLOAD, GRADES, copy_course, write_download, write_grade_export
from demo.students import Student, generate_class
from grader.course.config import Assignment
from grader.reports.terminal import near, say
from grader.results.gradebook import Gradebook
from grader.results.gradebook.decisions import DecisionEditor
from grader.results.gradebook.grades import AssignmentRecords
from grader.sandbox.process.confinement import obstacle


def play(folder: Path) -> Path:
    """Replaces `folder`, and gives the report's path. Exits unless all is as expected."""
    if folder.exists():
        shutil.rmtree(folder)
    assignment = copy_course(folder)
    students = generate_class(assignment)
    write_download(assignment, students)
    write_grade_export(assignment, students)
    say(f"A generated class of {len(students)}, as a Brightspace download in {near(folder)}", bold=True)
    for kind, count in Counter(student.hand_in.kind for student in students).most_common():
        say(f"{count:>4}  {kind}")

    options = ["--roster", GRADES]
    if reason := obstacle():
        say(f"Here {reason}. The demo wrote all this code itself, so it runs unconfined.", "yellow")
        options.append("--unconfined")
    _run(folder, "batch", NAME, DOWNLOAD, *options)
    _mark(assignment, students)
    _run(folder, "batch", NAME, "--json", "results.json", *options[2:], is_shown=False)
    _run(folder, "report", NAME, "--out", "report")
    _run(folder, "export", NAME, "--into", GRADES, "--out", "upload.csv")

    if surprises := list(find_surprises(folder, students)):
        sys.exit("\n".join(["The demo did not go as expected.", *surprises]))
    say(f"\nAll {len(students)} have the expected result, and the copy was found.", "green")
    return folder / "report" / "index.html"


def _mark(assignment: Assignment, students: list[Student]) -> None:
    """With the rubric, as a marker does in `grader serve`."""
    with Gradebook(assignment.course) as book:
        editor, decisions = DecisionEditor(AssignmentRecords(book, assignment), by="demo"), []
        for student in students:
            for question, written in student.hand_in.marks.items():
                keys = [assignment.questions[question].rubric[index].key for index in written.items]
                comments = [editor.comment(question, written.comment)] if written.comment else []
                decisions += editor.about([student.username], editor.rubric_mark(question, keys), *comments)
        editor.record(decisions)
    marked = sum(bool(student.hand_in.marks) for student in students)
    say(
        f"\nThe demo has marked the written answers and figures of {marked}, and leaves the rest to you.",
        bold=True,
    )


def find_surprises(folder: Path, students: list[Student]) -> Iterator[str]:
    results = json.loads((folder / "results.json").read_bytes())["results"]
    with (folder / "upload.csv").open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    found = {
        "results.json": {result["student"]: result["score"] for result in results},
        "upload.csv": {row[0].lstrip("#"): float(row[3]) for row in rows if row[3]},
    }
    for username, _, hand_in, _ in students:
        for where, scores in found.items():
            if _rounded(score := scores.get(username)) != _rounded(hand_in.final_score):
                yield f"{username} ({hand_in.kind}) has {score} in {where}, not {hand_in.final_score}."
    pairs = "".join(page.read_text(encoding="utf-8") for page in folder.glob("report/similar/*.html"))
    for username, _, hand_in, _ in students:
        if (is_shown := f"students/{username}.html" in pairs) != (hand_in.kind == "copied"):
            yield f"{username} ({hand_in.kind}) is {'' if is_shown else 'not '}among the similar submissions."


def _rounded(score: float | None) -> float | None:
    return score and round(score, 2)


def _run(folder: Path, *arguments: str, is_shown: bool = True) -> None:
    if is_shown:
        say(f"\n$ grader {' '.join(arguments)}", "cyan", bold=True)
    command = [sys.executable, "-m", "grader", *arguments]
    if status := subprocess.run(
        command, cwd=folder, stdout=None if is_shown else subprocess.DEVNULL
    ).returncode:
        sys.exit(status)
