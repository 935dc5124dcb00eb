"""Finding the edit that makes a question's public tests pass, and so the line that is at fault."""

import ast
import heapq
import itertools
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grader.course.config import Assignment
from grader.course.stubs import stubs_of
from grader.submissions.model import Answer
from grader.suspects.edits import Advice, Edit
from grader.suspects.expression_edits import edits_within
from grader.suspects.functions import Function
from grader.suspects.statement_edits import edits_of_whole
from grader.suspects.trials import Edited, Survey, Trials
from grader.testing.collection import Test
from grader.testing.runner import CaseRunner, Plan
from grader.verdicts import CaseResult, Suspect

MAX_SUSPECTS = 3
_FIRST_TRY = 0.02
"""Seconds for an edit, unless the test is known to be slower."""
_PATIENCE = 8
"""An edit that runs out of time gets so many times more, after likelier ones."""
_CONFIRMATION = 0.4
"""Seconds for each further test of an edit that has mended one."""
_TRUST = 4
"""So much rarer is a slip in a function whose own question passes."""


class Candidate(NamedTuple):
    rarity: float
    number: int
    edit: Edit
    function: Function
    statement: ast.stmt
    patience: int = 1


def find_suspects(
    assignment: Assignment,
    runner: CaseRunner,
    plan: Plan,
    answer: Answer,
    results: tuple[CaseResult, ...],
    deadline: float,
) -> list[Suspect]:
    """`results` are those of the public tests. No other is run, so nothing of a hidden one can show."""
    if any(test.is_cell for test in plan.tests):  # a test cell changes the notebook, so it cannot run twice
        return []
    tests = {test.case.id: test for test in plan.tests}
    passed = {result.case.id for result in results if result.passed}
    failed = {result.case.question for result in results if not result.passed}
    trusted: dict[str, list[Test]] = {}
    for case in (result.case for result in results if result.case.question not in failed):
        for name in expected.uses if (expected := runner.expectations.get(case.id)) else ():
            trusted.setdefault(name.rpartition(".")[2], []).append(tests[case.id])

    np.set_printoptions(threshold=0, edgeitems=0)  # nobody reads a trial's message, which is slow to make
    with runner.trials(answer, plan, passed) as (student, run):
        trials = Trials(student, run, stubs_of(assignment).values(), passed, deadline)
        searches = []
        for question in dict.fromkeys(result.case.question for result in results if result.is_searchable):
            own = (r for r in results if r.case.question == question and (r.passed or r.is_searchable))
            searches.append(Search(question, [tests[r.case.id] for r in own], trials, trusted))
        # The first question gets most of the time, and afterwards what the others have left.
        for share in (2 / 3, 1):
            for index, search in enumerate(searches):
                if trials.seconds_left > 0 and not search.echoes(searches[:index]):
                    is_alone = share == 1 or len(searches) == 1
                    search.run(until=deadline - (0 if is_alone else 1 - share) * trials.seconds_left)
        return [suspect for search in searches for suspect in search.suspects()]


class Search:
    """For one question. An edit that is believed stays in the code, so its echoes in later questions end."""

    def __init__(
        self, question: str, tests: list[Test], trials: Trials, trusted: dict[str, list[Test]]
    ) -> None:
        """`trusted` has the tests of the questions that pass, by each name that they use."""
        self.question, self._tests, self._trials, self._trusted = question, tests, trials, trusted
        self._cures: list[Candidate] = []
        self._version: int | None = None
        self._failing: list[Survey] = []
        self._passing: list[Survey] = []
        self._queue: list[Candidate] | None = None
        self._doubted: set[ast.AST] = set()
        """What an earlier question's failing tests run. An edit there would only fit this one's by chance."""

    def echoes(self, earlier: list["Search"]) -> bool:
        """Whether its failing tests all run code in which another question has a bug that is not found."""
        self._doubted = {statement for search in earlier for statement in search._unsolved()}
        if self._doubted:
            self._survey()
        return bool(self._doubted) and all(survey.ran & self._doubted for survey in self._failing)

    def run(self, until: float) -> None:
        while len(self._cures) < MAX_SUSPECTS and time.time() < until:
            self._survey()
            if self._queue is None:
                self._queue = sorted(self._candidates())
            if not self._queue:
                return
            candidate = heapq.heappop(self._queue)
            if candidate.statement not in self._doubted and self._mends(candidate):
                self._cures.append(candidate)
                self._failing = [s for s in self._failing if not candidate.function.is_among(s.ran)]
                self._tests = self._tests if self._failing else []
                self._trials.keep(candidate.function, candidate.edit)

    def suspects(self) -> list[Suspect]:
        found = {(cure.function, cure.edit.line): cure.edit.advice for cure in self._cures}
        # No edit is needed to blame a statement if a failing test runs no other of the student's.
        alone = [survey.ran for survey in self._failing if not survey.is_cut_short]
        for function in self._trials.functions:
            for statement in (statement for _, statement in function.statements if {statement} in alone):
                found.setdefault((function, statement.lineno), Advice.FORMULA)
        places = ((self._trials.place(*line), advice.value) for line, advice in found.items())
        return [Suspect(self.question, place, advice) for place, advice in places if place][:MAX_SUSPECTS]

    def _survey(self) -> None:
        if self._version != self._trials.version:
            self._version, self._queue = self._trials.version, None
            surveys = sorted(map(self._trials.survey, self._tests), key=_quickest)
            self._failing = [survey for survey in surveys if not survey.passed]
            self._passing = [survey for survey in surveys if survey.passed]

    def _unsolved(self) -> set[ast.AST]:
        trusted = {s for f in self._trials.functions if f.owner in self._trusted for _, s in f.statements}
        return {statement for survey in self._failing for statement in survey.ran} - trusted

    def _candidates(self) -> Iterator[Candidate]:
        numbers = itertools.count(step=-1)  # of two equal edits, the later line is nearer to the wrong value
        for function in self._trials.functions:
            scope = None
            for slot, statement in function.statements:
                if not (failures := sum(statement in survey.ran for survey in self._failing)):
                    continue
                scope = scope or self._trials.scope(function)
                passes = sum(statement in survey.ran for survey in self._passing)
                # Ochiai's measure: 1 for a statement that all failing tests run, and no other.
                suspicion = failures / (len(self._failing) * (failures + passes)) ** 0.5
                doubt = 3 * (1 - suspicion) + _TRUST * (function.owner in self._trusted)
                for edit in itertools.chain(
                    edits_within(slot, statement, scope),
                    edits_of_whole(function.node, slot, statement, scope),
                ):
                    if failures > 1 or not _may_fit_by_chance(edit):
                        yield Candidate(edit.rarity + doubt, next(numbers), edit, function, statement)

    def _mends(self, candidate: Candidate) -> bool:
        """Every failing test that runs the function now passes, and no other test breaks."""
        if not (edited := self._trials.edited(candidate.function, candidate.edit)):
            return False
        reached = (survey for survey in self._failing if candidate.function.is_among(survey.ran))
        first, *others = sorted(reached, key=lambda survey: candidate.statement not in survey.ran)
        seconds = candidate.patience * max(_FIRST_TRY, 3 * first.seconds * (not first.is_cut_short))
        trial = self._trials.run(first.test, seconds, edited)
        if trial.is_late and candidate.patience < _PATIENCE**2 and self._queue is not None:
            later = candidate._replace(rarity=candidate.rarity + 3, patience=candidate.patience * _PATIENCE)
            heapq.heappush(self._queue, later)
        return (
            trial.passed
            and all(self._confirms(survey, edited) for survey in (*others, *self._passing))
            and all(
                self._trials.run(test, _CONFIRMATION, edited).passed
                for test in self._trusted.get(candidate.function.owner, ())
            )
        )

    def _confirms(self, survey: Survey, edited: Edited) -> bool:
        """A test that is slow with or without the edit says nothing against it."""
        trial = self._trials.run(survey.test, _CONFIRMATION, edited)
        return trial.passed or (trial.is_late and survey.is_cut_short)


def _may_fit_by_chance(edit: Edit) -> bool:
    """Among hundreds of odd factors and indices, some one fits a single test."""
    return edit.rarity >= 5 and edit.advice in (Advice.FORMULA, Advice.ENDS)


def _quickest(survey: Survey) -> int:
    """Tests of about the same time keep their order, as the first are often the smallest."""
    return int(survey.seconds * 200).bit_length()
