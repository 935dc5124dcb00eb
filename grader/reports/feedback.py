"""What feedback says, whether it is then shown in a terminal, in a notebook or on a page."""

import math
from typing import NamedTuple

from grader.course.config import Assignment
from grader.course.explanations import explanations
from grader.results.measures import means, with_unit
from grader.results.scores import Result
from grader.verdicts import CaseResult, Detail, Need, Place, Verdict, scoring

_EXPERIMENTS = {
    "RecursionError": "Does each call of the function to itself get a smaller problem, and does the "
    "smallest return without another call?",
    "NameError": "Check the spelling of each name in line {line}, and that it is set or imported by then.",
    "UnboundLocalError": "Line {line} reads a variable too early. Does every way to that line set it?",
    "AttributeError": "Just before line {line}, print the type of what stands before each dot. If it is your "
    "own object, check that the attribute is set, with `self.` in front and the same spelling.",
    "KeyError": "Just before line {line}, print the key and the dictionary. Is that key in it yet?",
    "IndexError": "Just before line {line}, print each index, and the length of what it is used on.",
    "TypeError": "Just before line {line}, print the values that it uses, and their types.",
}
_ERRORS = {
    "RecursionError": "RecursionError: a function keeps calling itself",
    "SyntaxError": "a syntax error",
    "EOFError": "EOFError: input() cannot be used in graded code",
}


class Failure(NamedTuple):
    """One failed case, standing also for the later ones that failed in the same way."""

    result: CaseResult
    others: int
    cost: float | None = None
    """The points that they lost. None for cases that give no points."""

    @property
    def headline(self) -> str:
        result = self.result
        if result.verdict is Verdict.NOT_STARTED:
            text = "it needs a part that is not written yet"
        elif result.verdict is Verdict.WRONG:
            text = result.kind or "wrong answer"
        elif result.verdict is Verdict.ERROR:
            text = _ERRORS.get(result.kind, result.kind)
        else:
            text = f"{'not run' if result.verdict is Verdict.SKIPPED else 'stopped'}, as {result.kind}"
        text += f" ({result.place})" if result.place else ""
        return text + (f"; {self.others} more like it" if self.others else "")

    @property
    def price(self) -> str:
        if self.cost is None:
            return "gives no points"
        return f"costs {points(self.cost)} point{'s' * (points(self.cost) != '1')}"

    @property
    def rows(self) -> list[tuple[str, str]]:
        """The details as (heading, text). A hidden case shown to a student has none."""
        detail, rows = self.result.detail, []
        if detail and self.result.verdict is not Verdict.NOT_STARTED:
            rows += [("call", call) for call in detail.calls]
            rows += [
                ("steps", "\n".join(detail.steps)),
                ("check", "" if self.result.misses_goal else detail.check),
            ]
            if comparison := detail.comparison:
                rows += [("expected", comparison.expected), ("got", comparison.actual)]
                rows.append(("differs", comparison.difference))
            rows.append(("notice", detail.pattern))
            rows += [("your code", f"{place}\n    {place.code}") for place in detail.trace]
            rows += [
                (
                    "error" if detail.trace else "goals" if self.result.misses_goal else "message",
                    detail.message,
                ),
                ("printed", detail.prints.rstrip()),
            ]
        return [(heading, text) for heading, text in (*rows, ("hint", self.result.hint)) if text]


class QuestionFeedback(NamedTuple):
    name: str
    title: str
    score: float
    max_score: float
    state: str
    """passed, failed, full marks (though a test fails), not started, marked by hand or no public tests."""
    tally: str
    mistakes: tuple[str, ...]
    failures: list[Failure]
    stops_at: Place | None
    """Where a question that is not started meets the stub's `raise`. It may lie below the student's code."""
    cause: Need | None = None
    """A definition that fails in an earlier question, and that failed cases of this one run."""
    is_echo: bool = False
    """Every failed case runs such a definition, so nothing need be wrong here."""
    unchecked: tuple[Need, ...] = ()
    """What the failed cases run of questions that were not graded this time."""
    hints: tuple[str, ...] = ()
    measured: str = ""
    """Its measures, such as "lap time 12.3 s"."""
    explanation: str = ""

    @property
    def status(self) -> str:
        if self.cause and self.is_echo and self.state == "failed":
            return f"fix `{self.cause.question}` first"
        return self.state

    @property
    def tone(self) -> str:
        """The state that decides the colour."""
        if self.state == "full marks":
            return "passed"
        return "waiting" if self.is_echo else self.state

    @property
    def named_mistakes(self) -> list[tuple[str, str]]:
        """As (heading, hint). Two may both be there, or be alike in all that the tests see."""
        return [("Also possible" if n else "Likely mistake", hint) for n, hint in enumerate(self.mistakes)]

    @property
    def advice(self) -> list[str]:
        """What to do about the failures. It is left out where a mistake, a hint or a pattern says more."""
        lines = []
        if self.state == "full marks":
            lines.append("Only hidden tests give points, and they all pass. A public test still fails.")
        if self.cause:
            code = "The code" if self.is_echo else "Some code"
            lines.append(
                f"Fix `{self.cause.question}` first. {code} that fails here uses your `{self.cause.name}`, "
                "which fails there."
            )
        own = [failure.result for failure in self.failures if not (self.cause and failure.result.needs)]
        has_lead = own and (own[0].hint or _points_somewhere(own[0].detail))
        if own and not (self.mistakes or has_lead):
            lines.append(_experiment(own[0]))
        if self.unchecked:
            needs = ", ".join(f"`{need.name}` from `{need.question}`" for need in self.unchecked[:4])
            lines.append(f"This builds on your {needs}. Check that first, if you have not.")
        return lines


def question_feedback(
    assignment: Assignment, result: Result, for_instructor: bool = False
) -> list[QuestionFeedback]:
    """Unless it is for an instructor, hidden cases keep only their allowed fields."""
    evaluation = (
        result.evaluation if for_instructor else result.evaluation and result.evaluation.for_student()
    )
    results = evaluation.results if evaluation else ()
    graded = {case.case.question for case in results}
    failing = {case.case.question for case in results if not case.passed} & assignment.questions.keys()
    order, explained = list(assignment.questions), explanations(assignment)
    feedback = []
    for name, marks in result.questions.items():
        question = assignment.questions[name]
        cases = [case for case in results if case.case.question == name]
        failed = [case for case in cases if not case.passed]
        stops_at = None
        if question.manual:
            state = "marked by hand"
        elif not evaluation or (cases and all(_is_unwritten(case) for case in cases)):
            stops_at = cases[0].place if cases else None
            state, cases, failed = "not started", [], []
        else:
            state = "failed" if failed else "passed" if cases else "no public tests"
        if state == "failed" and marks.score == marks.max_score > 0:
            state = "full marks"
        causes = [[need for need in case.needs if need.question in failing] for case in failed]
        needs = dict.fromkeys(need for case in failed for need in case.needs)
        mistakes = evaluation.mistakes.get(name, ()) if evaluation else ()
        feedback.append(
            QuestionFeedback(
                name,
                question.title,
                marks.score,
                marks.max_score,
                state,
                _tally(cases),
                mistakes,
                _grouped(cases, marks.max_score, for_instructor),
                stops_at,
                min((own[0] for own in causes if own), key=lambda n: order.index(n.question), default=None),
                bool(causes) and all(causes),
                tuple(need for need in needs if need.question not in graded),
                question.hints if state in ("failed", "not started") else (),
                ", ".join(f"{m.name} {with_unit(m)}" for m in means(cases) if m.value is not None),
                explained.get(name, "") if state in ("passed", "full marks") else "",
            )
        )
    return feedback


def points(score: float) -> str:
    return f"{round(score, 2):g}"


def _is_unwritten(result: CaseResult) -> bool:
    return result.verdict is Verdict.NOT_STARTED


def _tally(results: list[CaseResult]) -> str:
    groups = {
        kind: [r for r in results if r.case.hidden == (kind == "hidden")] for kind in ("public", "hidden")
    }
    return ", ".join(
        f"{kind} {sum(r.passed for r in group)}/{len(group)}" for kind, group in groups.items() if group
    )


def _points_somewhere(detail: Detail | None) -> bool:
    return bool(detail and (detail.pattern or any(line.startswith("^") for line in detail.steps)))


def _experiment(result: CaseResult) -> str:
    """Something to try, where nothing more is known."""
    if result.verdict is Verdict.NOT_STARTED:
        return "Write the part that is missing: a `raise` from the stub is still there."
    if result.misses_goal:
        return "Change one choice at a time, and watch which of the goals gains and which loses."
    if result.verdict in (Verdict.TIMEOUT, Verdict.LIMIT):
        return "Look for a loop or a recursion that never ends, or for work that is done again and again."
    if result.verdict is not Verdict.WRONG:
        if result.place and result.kind != "SyntaxError" and not result.kind.startswith("it "):
            usual = "Just before line {line}, print the values that it uses, and the shapes of any arrays."
            return _EXPERIMENTS.get(result.kind, usual).format(line=result.place.line)
        if result.kind == "TypeError":  # none of the student's lines had begun
            return "Compare your `def` line with the sheet's: the parameters, and `self` first in a method."
        return "Compare your code with the sheet's names and rules, and read any note at the top."
    if result.case.hidden:
        return (
            "A hidden test's label says what kind of input it uses. Make a small input of that kind, "
            "work out the answer by hand, and compare."
        )
    return (
        "Work out the failing call by hand, print your values along the way, and find the first that differs."
    )


def _grouped(cases: list[CaseResult], worth: float, keep_all: bool) -> list[Failure]:
    """A wrong answer is told once per test, and an error once per line that it happens in."""
    counted = scoring([result.case for result in cases])
    weight = math.fsum(case.weight for case in counted)
    groups: dict[object, list[CaseResult]] = {}
    for result in (result for result in cases if not result.passed):
        test = result.case.label.split(" (case ")[0] if result.verdict is Verdict.WRONG else ""
        key = (
            result.case if keep_all else (result.case.hidden, test, result.verdict, result.kind, result.place)
        )
        groups.setdefault(key, []).append(result)
    failures = []
    for group in groups.values():
        first = next((each for each in group if each.hint), group[0])
        gives_points = first.case.hidden == counted[0].hidden and any(each.case.weight for each in group)
        lost = math.fsum(each.case.weight * (1 - each.credit) for each in group)
        cost = worth * lost / weight if gives_points else None
        failures.append(Failure(first, len(group) - 1, cost))
    return failures
