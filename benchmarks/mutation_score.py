"""How many small changes to each model answer the course's tests catch.

    python benchmarks/mutation_score.py [ASSIGNMENT ...]

right_mutants/NAME.toml lists the changes that leave the answer right, with reasons. They are model-labelled.
"""

import sys
import tomllib
from pathlib import Path

from timing import print_row

from grader.authoring.verify import verify
from grader.course.config import find_course
from grader.workers.pool import each_in_parallel

HERE = Path(__file__).resolve().parent


def main() -> None:
    course = find_course(HERE)
    assignments = [course.assignment(name) for name in sys.argv[1:]] or course.assignments()
    findings = each_in_parallel(lambda assignment: verify(assignment, 1, False, True), assignments)
    print_row("Assignment", "Mutants", "Still right", "Caught, of the others", "By hidden tests only")
    print_row(*["---"] * 5)
    holes = []
    for assignment, found in zip(assignments, findings, strict=True):
        assert found.mutation, found.faults
        tried, survivors, only_hidden = found.mutation
        labels = HERE / "right_mutants" / f"{assignment.name}.toml"
        right = tomllib.loads(labels.read_text(encoding="utf-8")) if labels.exists() else {}
        missed = [mutant for mutant in survivors if f"{mutant.before} -> {mutant.after}" not in right]
        caught = tried - len(survivors)
        share = f"{caught} of {caught + len(missed)}"
        print_row(assignment.name, tried, len(survivors) - len(missed), share, len(only_hidden))
        holes += [*(f"Missed: {m}" for m in missed), *(f"Hidden only: {m}" for m in only_hidden)]
    print("", *holes, sep="\n")


if __name__ == "__main__":
    main()
