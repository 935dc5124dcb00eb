"""How often the feedback in a handout finds the bug: `python benchmarks/feedback_rate.py [ASSIGNMENT...]`.

The answers in `wrong_answers/` were written and labelled by a language model, from the sheets alone.
"""

import argparse
import difflib
import tempfile
import time
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from grader.authoring.handout import record_for_handout, write_handout
from grader.course.config import find_course
from grader.submissions.model import Answer
from grader.workers.jobs import Job, Task
from grader.workers.pool import Worker

ANSWERS = Path(__file__).with_name("wrong_answers")


class WrongAnswer(NamedTuple):
    name: str
    text: str
    questions: set[str]
    lines: set[int]


def wrong_answers(assignment: str) -> Iterator[WrongAnswer]:
    right = (ANSWERS / f"{assignment}.py").read_text(encoding="utf-8")
    for entry in tomllib.loads((ANSWERS / f"{assignment}.toml").read_text(encoding="utf-8"))["answers"]:
        text = right
        for bug in entry["bugs"]:
            text = text.replace(bug["old"], bug["new"])
        questions = {bug["question"] for bug in entry["bugs"]}
        yield WrongAnswer(entry["name"], text, questions, changed_lines(right, text))


def changed_lines(right: str, wrong: str) -> set[int]:
    """For a deleted line, the two beside the gap."""
    changes = difflib.SequenceMatcher(
        None, right.split("\n"), wrong.split("\n"), autojunk=False
    ).get_opcodes()
    lines: set[int] = set()
    for change, _, _, start, stop in changes:
        if change != "equal":
            lines.update(range(start + 1, stop + 1) or (start, start + 1))
    return lines


def judge(worker: Worker, wrong: WrongAnswer) -> Counter[str]:
    answer = Answer.of(worker.job.assignment.file, wrong.text)
    evaluation = worker.run(Task(answer))
    start = time.perf_counter()
    lines = [suspect.place.line for suspect in worker.find_suspects(answer, evaluation)]
    seconds = time.perf_counter() - start
    is_named = bool(wrong.questions & evaluation.mistakes.keys())
    right = sum(line in wrong.lines for line in lines)
    fails = not all(result.passed for result in evaluation.results)
    outcome = "found" if right or is_named else "missed" if fails else "passes the public tests"
    print(
        f"  {wrong.name:<40} {outcome:<7} {'named' * is_named:<5} {seconds:4.1f} s  "
        f"pointers {lines}, bug {sorted(wrong.lines)}",
        flush=True,
    )
    return Counter(
        answers=1,
        failing=int(fails),
        named=int(is_named),
        pointed=int(right > 0),
        found=int(outcome == "found"),
        pointers=len(lines),
        wrong_pointers=len(lines) - right,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "assignments", nargs="*", default=sorted(path.stem for path in ANSWERS.glob("*.toml"))
    )
    parser.add_argument("--handout", type=Path, help="one that `grader handout` has written already")
    options = parser.parse_args()
    total: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        handout = options.handout or Path(folder, "handout")
        if not options.handout:
            course = find_course(ANSWERS)
            recorded = {name: record_for_handout(course.assignment(name)) for name in options.assignments}
            write_handout(course, recorded, handout)
        for name in options.assignments:
            print(name)
            with Worker(Job(find_course(handout).assignment(name))) as worker:
                counts = sum((judge(worker, wrong) for wrong in wrong_answers(name)), Counter())
            print(f"  {dict(counts)}")
            total += counts
    print(dict(total))
    print(
        f"{total['found'] / total['answers']:.0%} get a named mistake or a pointer to the right line, "
        f"and {total['wrong_pointers']} of {total['pointers']} pointers are wrong."
    )


if __name__ == "__main__":
    main()
