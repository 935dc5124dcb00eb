"""Agents that work side by side, each at its own job, and are all asked at once.

In a test the jobs and their secrets stay in the test's process, and the `Fleet` is in the student's.
A step of all the jobs is then one message between the two.
"""

import time
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
Call = tuple[Any, ...]
"""The name of an agent's method, or NEW, and then the arguments. A list is handed over as an array."""
Job = Generator[Call, Any, T]
"""It yields each call to its agent, is sent the answer, and returns its record."""
NEW = "new"  # the call that makes a job's agent, or replaces it


class Fleet:
    """An agent for each job, made by `make_agent`."""

    def __init__(self, make_agent: Callable[..., Any]) -> None:
        self._make_agent = make_agent
        self._agents: dict[int, Any] = {}
        self._errors: dict[int, Exception] = {}
        self._start = time.process_time()

    def answer(self, calls: dict[int, Call]) -> dict[int, Any]:
        """The answer to each job's call. An agent that raises an error has none."""
        answers: dict[int, Any] = {}
        for k, (method, *values) in calls.items():
            arguments = [np.array(value) if type(value) is list else value for value in values]
            try:
                if method == NEW:
                    self._agents[k], answers[k] = self._make_agent(*arguments), None
                else:
                    answers[k] = _plain_copy(getattr(self._agents[k], method)(*arguments))
            except Exception as error:
                self._errors[k] = error
        return answers

    def raise_error(self, k: int) -> None:
        """Raise what the agent of job k raised."""
        raise self._errors[k]

    def seconds_used(self) -> float:
        """The processor time that the agents' process has used since the fleet was made."""
        return time.process_time() - self._start


def _plain_copy(answer: Any) -> Any:
    """The next agent may write its own answer into the same array or list."""
    if isinstance(answer, np.ndarray | np.generic):
        return answer.tolist()
    return list(answer) if isinstance(answer, list) else answer


def work(fleet: Fleet, jobs: Sequence[Job[T]], errors: list[Exception] | None = None) -> dict[int, T]:
    """Each job's record, by its index. If `errors` is a list, an error goes there, and ends only its job."""
    records, calls = {}, {k: next(job) for k, job in enumerate(jobs)}
    while calls:
        asked, answers, calls = calls, fleet.answer(calls), {}
        for k in asked:
            try:
                if k not in answers:
                    fleet.raise_error(k)
                try:
                    calls[k] = jobs[k].send(answers[k])
                except StopIteration as end:
                    records[k] = end.value
            except Exception as error:
                if errors is None:
                    raise
                errors.append(error)
    return dict(sorted(records.items()))


def work_alone(make_agent: Callable[..., Any], job: Job[T]) -> T:
    """The record of one agent at one job."""
    return work(Fleet(make_agent), [job])[0]
