"""Proof that an assignment is sound."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec.structs import replace

from grader.authoring.handout import write_handout
from grader.authoring.lint import has_test_cells, lint_assignment
from grader.authoring.mutants import Mutant, mutants
from grader.authoring.plain_pytest import plain_verdicts
from grader.course.config import PUBLIC_TESTS, Assignment, find_course
from grader.course.mistakes import KnownMistakes
from grader.course.stubs import stubs_of
from grader.errors import GraderError
from grader.sandbox.process.confinement import obstacle
from grader.sandbox.process.temporary import TemporaryFolder
from grader.submissions.model import Answer
from grader.verdicts import Evaluation, Verdict, scoring
from grader.workers.grading import model_as_answer, one_line
from grader.workers.jobs import Job, Task
from grader.workers.pool import Worker

TIME_MARGIN = 3
"""The model answer must pass with the time limit divided by this."""
_REMEDIES = {
    "FileNotFoundError": "An answer can read only the files that `files` names, in assignment.toml.",
    "ImportError|ModuleNotFoundError": (
        "An answer can import only installed libraries, and the modules that `provided` names in course.toml."
    ),
}


class Mutation(NamedTuple):
    tried: int
    survivors: tuple[Mutant, ...]
    """They pass every test that gives points."""
    only_hidden: tuple[Mutant, ...]
    """They pass every public test, and then lose points."""


class Verification(NamedTuple):
    faults: list[str]
    summary: str = ""
    mutation: Mutation | None = None
    remarks: tuple[str, ...] = ()
    """What may be an error, or may be intended."""


def verify(assignment: Assignment, seeds: int, model_only: bool, with_mutants: bool) -> Verification:
    """Check under the course's seed and `seeds - 1` others."""
    hurried = replace(assignment, timeout=assignment.timeout / TIME_MARGIN)
    faults: dict[str, list[int]] = {}
    job = Job(hurried, foreign=True, confined=obstacle() is None, stay_warm=True)
    try:
        with Worker(replace(job, meets_every_mistake=not model_only)) as worker:
            known = KnownMistakes(assignment)
            remarks: list[str] = []
            for turn in range(seeds):
                seed = assignment.course.seed + turn
                model = worker.run(
                    Task(model_as_answer(assignment), seed=seed, is_model=True, diagnose=False)
                )
                found = [
                    *_model_faults(_excused(assignment, model, remarks)),
                    *_failing_only_here(worker, model),
                ]
                if not found and not model_only:
                    found = [
                        *_lending_faults(worker, seed),
                        *_stub_faults(worker, seed, remarks),
                        *_mistake_faults(worker, known, seed, remarks),
                    ]
                for fault in found:
                    faults.setdefault(fault, []).append(turn)
                if faults and not model_only:
                    break
                if turn == 0 and not model_only:  # the worker now has all that it needs for this
                    recorded = worker.record_for_handout()
            listed = [
                fault + (f" (under the course's seed + {turns[0]})" if turns[0] else "")
                for fault, turns in faults.items()
            ]
            if not listed and not model_only:
                listed = list(_handout_faults(assignment, recorded))
            if not model_only:
                listed += lint_assignment(assignment)
            summary = f"tests: {len(worker.cases())}, known mistakes: {len(known.all)}, seeds: {seeds}"
            mutation = _try_mutants(worker, listed) if with_mutants and not listed else None
            return Verification(listed, summary, mutation, tuple(dict.fromkeys(remarks)))
    except GraderError as error:
        return Verification([str(error)])


def _excused(assignment: Assignment, model: Evaluation, remarks: list[str]) -> Evaluation:
    """A notebook may show an error on purpose, or install a library. That is no fault if all tests pass."""
    if not assignment.master:
        return model
    remarks += (note for note in model.notes if note not in model.flags)
    return replace(model, notes=())


def _model_faults(evaluation: Evaluation, where: str = "") -> Iterator[str]:
    if evaluation.notes:  # the tests' failures would only echo these
        faults = [f"The model answer does not load cleanly{where}: {note}" for note in evaluation.notes]
    else:
        hurry = where or f", with 1/{TIME_MARGIN} of the time limit,"
        faults = [
            f"The model answer fails{hurry if r.verdict is Verdict.TIMEOUT else where} {one_line(r)}"
            for r in evaluation.results
            if not r.passed
        ]
    yield from faults
    yield from (remedy for sign, remedy in _REMEDIES.items() if any(re.search(sign, f) for f in faults))


def _failing_only_here(worker: Worker, model: Evaluation) -> Iterator[str]:
    failed = [result.case.id for result in model.results if not result.passed]
    for case, passed in _plain(worker, worker.job.assignment.model_answers(), failed).items():
        if passed:
            yield f"Plain pytest passes {case}, so it needs something that cannot cross the boundary."


def _passing_only_here(
    worker: Worker, subject: str, sources: dict[str, str], evaluation: Evaluation
) -> Iterator[str]:
    passed = [result.case.id for result in evaluation.results if result.passed]
    for case, also_passed in _plain(worker, sources, passed).items():
        if not also_passed:
            yield f"{subject} fails {case} under plain pytest, and passes it here."


def _plain(worker: Worker, sources: dict[str, str], cases: list[str]) -> dict[str, bool]:
    is_comparable = cases and worker.model and worker.model.is_imported
    return plain_verdicts(worker.job.assignment, sources, cases) if is_comparable else {}


def _lending_faults(worker: Worker, seed: int) -> Iterator[str]:
    """A student whose helpers fail gets the tests', so right code must pass with those."""
    if worker.model and worker.model.lends:
        task = Task(
            model_as_answer(worker.job.assignment), seed=seed, diagnose=False, lent=worker.model.lends
        )
        yield from _model_faults(worker.run(task), " with the helpers that the tests lend")


def _stub_faults(worker: Worker, seed: int, remarks: list[str]) -> Iterator[str]:
    assignment = worker.job.assignment
    evaluation = worker.run(Task(Answer.of_files(stubs_of(assignment)), seed=seed, diagnose=False))
    counted = scoring(worker.cases())
    faults = (
        note for note in evaluation.notes if note not in evaluation.flags
    )  # that it is the stub is none
    yield from _passing_only_here(worker, "The stub", stubs_of(assignment), evaluation)
    if not assignment.master:  # a notebook's cells go on to use what a prompt has left as `...`
        yield from (f"The stub does not load cleanly: {note}" for note in faults)
    for result in evaluation.results:
        if result.passed and result.case in counted and not has_test_cells(assignment):
            yield (
                f"The untouched stub passes {result.case.id}. It must check something that `student` returns."
            )
        elif result.passed and result.case in counted and result.case.weight:
            remarks.append(f"The untouched notebook passes {result.case.id}, and so earns its points.")


def _mistake_faults(worker: Worker, known: KnownMistakes, seed: int, remarks: list[str]) -> Iterator[str]:
    counted = scoring(worker.cases())
    for mistake in known.all:
        evaluation = worker.run(
            Task(
                Answer.of_files(known.sources(mistake)),
                mistake.question,
                seed,
                lent=[known.wrong_name(mistake)],
            )
        )
        failed = [result for result in evaluation.results if not result.passed and result.case in counted]
        hints = evaluation.mistakes.get(mistake.question, ())
        subject = f"The mistake {mistake.name}"
        yield from _passing_only_here(worker, subject, known.sources(mistake), evaluation)
        if evaluation.notes:
            yield f"{subject} does not load cleanly: {evaluation.notes[0]}"
        elif broken := [result for result in failed if result.kind in ("NameError", "ModuleNotFoundError")]:
            yield f"{subject} cannot run: {one_line(broken[0])}"
        elif not failed:
            tests = dict.fromkeys(
                case.id.split("[")[0] for case in counted if case.question == mistake.question
            )
            yield f"{subject} passes every scoring test of {mistake.question!r}: {', '.join(tests)}."
        elif others := [
            other.name for other in known.all if other.hint in hints and other.hint != mistake.hint
        ]:
            yield f"{subject} fails {failed[0].case.id} just as {others[0]} does. Add a test that parts them."
        elif not hints:
            yield (
                f"{subject} is caught, but its hint is not shown: its outputs vary from run to run, "
                f"are cut off, or are the model answer's. {one_line(failed[0])}"
            )
        elif all(
            result.kind == "AttributeError" for result in evaluation.results
        ):  # most often a misspelling
            remarks.append(f"{subject} raises an error in every test. Is that meant? {one_line(failed[0])}")


def _handout_faults(assignment: Assignment, recorded: dict[str, bytes]) -> Iterator[str]:
    if not (assignment.folder / PUBLIC_TESTS).is_file():
        yield f"There is no {PUBLIC_TESTS}, so students could not check their work. Move some tests there."
        return
    with TemporaryFolder() as temporary:
        write_handout(assignment.course, {assignment.name: recorded}, folder := temporary / "handout")
        try:
            with Worker(Job(find_course(folder).assignment(assignment.name))) as worker:
                model = _excused(assignment, worker.run(Task(model_as_answer(assignment))), [])
                yield from _model_faults(model, " in a handout")
                tested = {case.question for case in worker.cases()}
        except GraderError as error:
            yield f"The public tests do not work in a handout: {str(error).replace(str(folder), 'HANDOUT')}"
            return
    for name, question in assignment.questions.items():
        if name not in tested and question.points and not question.manual:
            yield f"The question {name!r} has no public test, so a handout cannot give it full marks."


def _try_mutants(worker: Worker, faults: list[str]) -> Mutation:
    assignment = worker.job.assignment
    tried, survivors, only_hidden = list(mutants(assignment)), [], []
    for mutant in tried:
        sources = assignment.model_answers() | {mutant.file: mutant.source}
        answer = Answer.of_files(sources)
        if evaluation := _if_passing(worker, answer, mutant.question, "scoring"):
            faults += _passing_only_here(worker, str(mutant), sources, evaluation)
            survivors.append(mutant)
        elif _if_passing(worker, answer, mutant.question, "public"):
            only_hidden.append(mutant)
    return Mutation(len(tried), tuple(survivors), tuple(only_hidden))


def _if_passing(
    worker: Worker, answer: Answer, likeliest: str | None, tests: Literal["scoring", "public"]
) -> Evaluation | None:
    for question in dict.fromkeys((likeliest, None)):
        evaluation = worker.run(Task(answer, question, diagnose=False, until_failure=tests))
        if not all(result.passed for result in evaluation.results):
            return None
    return evaluation
