"""Has nbgrader and otter release and grade the notebooks of `tests/other_tools.py`, and records the outcome.

    python benchmarks/imported_scores.py ENVIRONMENT

ENVIRONMENT is a virtual environment with nbgrader, otter-grader and matplotlib. The tests of `grader import`
then hold the grader to these scores.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
import other_tools

Scores = dict[str, dict[str, float]]
_NBGRADER_SCORES = """
SELECT submitted_assignment.student_id, base_cell.name, grade.auto_score FROM grade
JOIN base_cell ON base_cell.id = grade.cell_id
JOIN submitted_notebook ON submitted_notebook.id = grade.notebook_id
JOIN submitted_assignment ON submitted_assignment.id = submitted_notebook.assignment_id
WHERE grade.auto_score IS NOT NULL
"""


def run(folder: Path, *command: object) -> None:
    environment = os.environ | {
        "PATH": f"{Path(sys.argv[1]).resolve() / 'bin'}{os.pathsep}{os.environ['PATH']}"
    }
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stdout + done.stderr)


def write(path: Path, notebook: dict) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook), encoding="utf-8")


def by_nbgrader(name: str, folder: Path) -> tuple[dict, Scores]:
    other_tools.write_master(name, folder / "source" / "week")
    run(folder, "nbgrader", "generate_assignment", "week")
    released = json.loads((folder / "release" / "week" / f"{name}.ipynb").read_bytes())
    for student, notebook in other_tools.hand_ins(name, released).items():
        write(folder / "submitted" / student / "week" / f"{name}.ipynb", notebook)
    run(folder, "nbgrader", "autograde", "week")
    scores: Scores = {}
    for student, question, score in sqlite3.connect(folder / "gradebook.db").execute(_NBGRADER_SCORES):
        scores.setdefault(student, {})[question] = score
    return released, scores


def by_otter(name: str, folder: Path) -> tuple[dict, Scores]:
    run(folder, "otter", "assign", "--no-run-tests", other_tools.write_master(name, folder).name, "dist")
    released = json.loads((folder / "dist" / "student" / f"{name}.ipynb").read_bytes())
    autograder = next((folder / "dist" / "autograder").glob("*.zip"))
    scores: Scores = {}
    for student, notebook in other_tools.hand_ins(name, released).items():
        write(path := folder / student / f"{name}.ipynb", notebook)
        run(path.parent, "otter", "run", "-a", autograder, path.name)
        tests = json.loads(path.with_name("results.json").read_bytes())["tests"]
        scores[student] = {test["name"]: test["score"] for test in tests if "score" in test}
    return released, scores


if __name__ == "__main__":
    for name in sys.argv[2:] or other_tools.MASTERS:
        with tempfile.TemporaryDirectory() as temporary:
            released, scores = (by_nbgrader if name == "lab-1" else by_otter)(name, Path(temporary))
        write(other_tools.RECORDS / f"{name}.json", {"scores": scores, "released": released})
        for student, questions in scores.items():
            print(name, student, sum(questions.values()), questions)
