"""The generated class: what each student hands in, and the score that it must get."""

import ast
import itertools
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from textwrap import dedent, indent
from typing import NamedTuple

from demo import NAME, ROOT, by_hand
from demo.by_hand import BLANK, EXPLANATIONS, PORTRAITS, Written
from demo.styles import STYLES, UNKNOWN_MISTAKE, UNUSUAL
from grader.authoring.notebook import make_notebook
from grader.course.config import SHEET, Assignment, find_course
from grader.course.mistakes import KnownMistakes
from grader.course.stubs import stub_of
from grader.course.text_files import read_text

DEADLINE = datetime(2026, 2, 9, 23, 59)
PERCENT_PER_DAY = 10
POINTS = {name: question.points for name, question in find_course(ROOT).assignment(NAME).questions.items()}
FULL_MARKS = sum(POINTS.values())
"""From the tests."""

# The points that each known mistake costs: its question's, times the share of the weights that it fails.
COSTS = {
    "frozen_control": POINTS["simulate"] * 9 / 14,
    "frozen_time": POINTS["rk4"] * 6 / 10,
    "hanging_at_zero": POINTS["elastic"] * 9 / 10,
    "with_gravity": POINTS["holding_torque"] * 4 / 7,
    "truncated": POINTS["energy"] * 3 / 10,
    "slope_for_order": POINTS["order"] * 2 / 4,
}
# How many students make which.
MISTAKES = [
    (4, ["frozen_control"]),
    (3, ["frozen_control", "frozen_time"]),
    (2, ["frozen_control", "truncated"]),
    (2, ["frozen_time", "hanging_at_zero", "with_gravity"]),
    (2, ["frozen_time", "truncated"]),
    (2, ["hanging_at_zero", "slope_for_order"]),
    (2, ["truncated"]),
]
_COLOURS = ("Amber", "Coral", "Hazel", "Indigo", "Jade", "Olive", "Ruby", "Sage")
_BIRDS = ("Avocet", "Crane", "Finch", "Heron", "Lark", "Plover", "Swift", "Wren")
_NEW_NAMES = {
    "tableau": "pairs", "node": "c", "weight": "b", "total": "acc", "history": "log", "width": "h",
    "state": "current", "now": "time", "entry": "item", "across": "X", "down": "Y", "slope": "deriv",
}  # fmt: skip


class HandIn(NamedTuple):
    kind: str
    score: float | None
    """From the tests."""
    files: Mapping[str, str | bytes]
    days_late: int = 0
    marks: Mapping[str, Written] = {}
    """By question, what the demo's marker gives. Empty for the answers that are left for you."""

    @property
    def final_score(self) -> float | None:
        if self.score is None or not self.marks:
            return None
        penalty = self.days_late * PERCENT_PER_DAY / 100 * (FULL_MARKS + by_hand.POINTS)
        return self.score + sum(written.score for written in self.marks.values()) - penalty


class Student(NamedTuple):
    username: str
    name: str
    hand_in: HandIn
    time: datetime


def generate_class(assignment: Assignment) -> list[Student]:
    rng = random.Random(1)
    hand_ins = [
        _with_written_answers(assignment, n, hand_in) for n, hand_in in enumerate(_hand_ins(assignment, rng))
    ]
    rng.shuffle(hand_ins)
    names = rng.sample([" ".join(pair) for pair in itertools.product(_COLOURS, _BIRDS)], len(hand_ins))
    return [
        Student(
            f"demo{number:03}",
            name,
            hand_in,
            DEADLINE + timedelta(days=hand_in.days_late, minutes=-rng.randrange(1, 1400)),
        )
        for number, (name, hand_in) in enumerate(zip(names, hand_ins, strict=True), 1)
    ]


def fill_in(stub: str, bodies: dict[str, str]) -> str:
    """The stub with these functions written."""

    def written(gap: re.Match[str]) -> str:
        return indent(dedent(bodies[gap[1]]).strip("\n"), "    ") if gap[1] in bodies else gap[0]

    return re.sub(r' +# TODO.*\n.*"TODO: (\w+)"\)', written, stub)


def choose_styles(rng: random.Random) -> dict[str, str]:
    return {name: rng.choice(styles) for name, styles in STYLES.items()}


def _with_written_answers(assignment: Assignment, number: int, hand_in: HandIn) -> HandIn:
    """Every sixth is left to mark, and so are the notebook and one with a PDF."""
    if hand_in.score is None:
        return hand_in
    if hand_in.kind in ("unfinished", "the untouched stub", "an empty file"):
        return hand_in._replace(marks={"explanation": BLANK, "portrait": BLANK._replace(items=(0, 1, 2))})
    ((name, code),) = hand_in.files.items()
    is_notebook, has_pdf = "notebook" in hand_in.kind, number == 1
    is_left = is_notebook or has_pdf or number % 6 == 0
    explanation, portrait = EXPLANATIONS[number % len(EXPLANATIONS)], PORTRAITS[number % len(PORTRAITS)]
    if is_left:
        explanation, portrait = (texts[number // 6 % len(texts)] for texts in by_hand.LEFT_TO_MARK)
    text = "See derivation.pdf." if has_pdf else explanation.text.strip()
    code = fill_in(str(code), {"draw_portrait": portrait.text}).replace('r"""\n\n"""', f'r"""\n{text}\n"""')
    files: dict[str, str | bytes] = {name: code} | (
        {"derivation.pdf": by_hand.derivation_as_pdf()} if has_pdf else {}
    )
    if is_notebook:
        notebook = make_notebook(assignment, read_text(assignment.folder / SHEET), code)
        files = {assignment.notebook: by_hand.with_saved_figure(notebook)}
    return hand_in._replace(
        files=files, marks={} if is_left else {"explanation": explanation, "portrait": portrait}
    )


def _hand_ins(assignment: Assignment, rng: random.Random) -> Iterator[HandIn]:
    stub, file = stub_of(assignment), assignment.file

    def code(bodies: dict[str, str] | None = None, unwritten: Sequence[str] = ()) -> str:
        chosen = choose_styles(rng) | (bodies or {})
        return fill_in(stub, {name: body for name, body in chosen.items() if name not in unwritten})

    for _ in range(8):
        yield HandIn("right", FULL_MARKS, {file: code()})
    notebook = make_notebook(assignment, read_text(assignment.folder / SHEET), stub)
    yield HandIn("right, in a notebook", FULL_MARKS, {file: code()})
    yield HandIn("right, under another file name", FULL_MARKS, {"Simulation (1).py.txt": code()})
    yield HandIn("right, two days late", FULL_MARKS, {file: code()}, 2)

    wrong = _known_mistakes(assignment)
    for count, names in MISTAKES:
        score = FULL_MARKS - sum(COSTS[name] for name in names)
        for _ in range(count):
            yield HandIn("known mistakes", score, {file: code(dict(wrong[name] for name in names))})
    for _ in range(5):
        yield HandIn(
            "a shared mistake that is not known", FULL_MARKS - POINTS["rk4"], {file: code(UNKNOWN_MISTAKE)}
        )

    questions, functions = list(POINTS), list(STYLES)
    for question, function in [("energy", "energy_drift")] * 2 + [
        ("simulate", "simulate"),
        ("rk4", "rk4_step"),
    ]:
        score = sum(POINTS[name] for name in questions[: questions.index(question)])
        yield HandIn("unfinished", score, {file: code(unwritten=functions[functions.index(function) :])})
    yield HandIn(
        "a syntax error in one function",
        FULL_MARKS - POINTS["euler"],
        {file: code({"euler_step": "return x + * dt"})},
    )
    yield HandIn(
        "a misspelt name",
        FULL_MARKS - POINTS["elastic"],
        {file: code({"elastic_f": "return [x[1], sim.sin(x[0]), x[3], 0]"})},
    )
    yield HandIn("right, with a stray input()", FULL_MARKS, {file: code() + '\ninput("Press Enter")\n'})
    yield HandIn("the untouched stub", 0, {file: stub})
    yield HandIn("an empty file", 0, {file: ""})
    yield HandIn("unreadable", None, {assignment.notebook: notebook[: len(notebook) // 2]})
    yield HandIn("unreadable", None, {"report.pdf": "%PDF-1.7"})
    yield HandIn("not handed in", None, {})

    renamed = {
        name: re.sub(r"\w+", lambda w: _NEW_NAMES.get(w[0], w[0]), body) for name, body in UNUSUAL.items()
    }
    commented = {name: "# My own way of doing it.\n" + dedent(body).strip() for name, body in renamed.items()}
    for bodies in (UNUSUAL, commented):
        yield HandIn("copied", FULL_MARKS, {file: code(bodies)})


def _known_mistakes(assignment: Assignment) -> dict[str, tuple[str, str]]:
    """By the mistake's name, the function that it replaces and its wrong body."""
    known, found = KnownMistakes(assignment), {}
    for mistake in known.all:
        if mistake.name in COSTS:
            nodes = ast.parse(known.source(mistake)).body
            wrong = next(n for n in nodes if isinstance(n, ast.FunctionDef) and n.name == mistake.replaces)
            found[mistake.name] = mistake.replaces, "\n".join(map(ast.unparse, wrong.body))
    return found
