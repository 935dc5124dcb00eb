"""The student's calls to the test's functions and environments, up to the first that is not as expected.

Of the model answer's calls a handout keeps digests, so feedback says which argument differs, and never what
it should be. The order of calls is the student's to choose, except for an environment's `reset` and `step`.
"""

import types
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct

from grader.sandbox.boundary import outputs
from grader.sandbox.boundary.callbacks import MAX_STEPS, Step
from grader.testing.showing import last_place, parameters_of, show, show_call

_SHOWN = 8
_ENVIRONMENT = ("reset", "step")


class ModelStep(Struct, frozen=True, array_like=True):
    callee: str
    digests: tuple[str, ...] = ()
    raw: outputs.Raw | None = None
    """The call itself, in place of digests. These are worked out only if a student fails."""

    def digested(self) -> "ModelStep":
        return ModelStep(self.callee, outputs.argument_digests(self.raw)) if self.raw else self


class Departure(NamedTuple):
    place: int
    """The index of the student's step. One past the last, if a step is missing at the end."""
    argument: int | None = None
    """The first that differs from the model answer's call at the same place."""
    instead: str = ""
    """The callee that the model answer goes on to."""


class CaseSteps(NamedTuple):
    """The calls of the student's code and of the model answer in one case."""

    steps: Sequence[Step]
    model: Sequence[ModelStep]

    def digested(self) -> tuple[list[ModelStep], list[ModelStep]]:
        """Two empty lists, if they cannot be compared."""
        if not self.model or not _is_comparable(self.steps):
            return [], []
        theirs = [ModelStep(_callee(step), raw=step.raw).digested() for step in self.steps]
        return theirs, [step.digested() for step in self.model]


def _is_comparable(steps: Sequence[Step]) -> bool:
    return not any(step.kwargs or step.raw is None for step in steps)


def model_steps(steps: Sequence[Step]) -> list[ModelStep]:
    """None at all, unless they are the whole story."""
    if len(steps) >= MAX_STEPS or not _is_comparable(steps):
        return []
    return [ModelStep(_callee(step), raw=step.raw) for step in steps]


def departures(theirs: list[ModelStep], model: list[ModelStep], has_ended: bool) -> dict[str, Departure]:
    """The first for each function, method or environment. `has_ended` says that the code then returned."""
    is_endless = len(theirs) >= MAX_STEPS
    found = {}
    for group in dict.fromkeys(map(_group, model)):
        places = [index for index, step in enumerate(theirs) if _group(step) == group]
        made, wanted = [theirs[i] for i in places], [step for step in model if _group(step) == group]
        agreed = next((i for i, (a, b) in enumerate(zip(made, wanted, strict=False)) if a != b), None)
        agreed = min(len(made), len(wanted)) if agreed is None else agreed
        is_ordered = _is_environment(wanted[0].callee)
        misses_some = not set(wanted) <= set(made)
        is_short = has_ended and (is_ordered or misses_some)
        # The calls that were not recorded may be the missing ones, unless it has long been going round.
        is_stuck = is_endless and misses_some and set(made) == set(made[: len(made) // 4])
        if is_ordered or ((is_short or is_stuck) and made[agreed:] and made[agreed] in made[:agreed]):
            first = agreed  # it repeats a call where the model answer moves on
        else:
            first = next((i for i, step in enumerate(made) if step not in wanted), len(made))
        if first < len(made):
            counterpart = wanted[first] if first == agreed < len(wanted) else None
            found[group] = _at(places[first], made[first], counterpart)
        elif is_short and agreed == len(made) < len(wanted) and (made or is_ordered):
            found[group] = Departure(len(theirs), instead=wanted[agreed].callee)
    return found


def _at(index: int, step: ModelStep, counterpart: ModelStep | None) -> Departure:
    if counterpart is None or counterpart.callee != step.callee:
        return Departure(index, instead=counterpart.callee if counterpart else "")
    pairs = zip(step.digests, counterpart.digests, strict=False)
    return Departure(index, next((i for i, (ours, theirs) in enumerate(pairs) if ours != theirs), None))


def show_steps(
    case: CaseSteps, passed: Sequence[CaseSteps], has_ended: bool, name_of: Callable[[object], str]
) -> tuple[str, ...]:
    """No lines if they would tell nothing. `name_of` gives the student's name for a value."""
    steps, (theirs, wanted) = case.steps, case.digested()
    departed = departures(theirs, wanted, has_ended and len(steps) < MAX_STEPS)
    # Where the code has passed with other calls than the model answer's, the test leaves those free.
    free = {_kind(group) for each in passed if departed for group in departures(*each.digested(), True)}
    fixed = (each for group, each in departed.items() if _kind(group) not in free)
    found = min(fixed, key=lambda each: each.place, default=None)
    is_alike = bool(theirs) and has_ended and not found and Counter(theirs) == Counter(wanted)
    has_environment = any(_is_environment(_callee(step)) for step in steps)
    if not (found or has_environment or (is_alike and len(steps) <= _SHOWN)):
        return ()

    stop = min(found.place + 1, len(steps)) if found else min(len(steps), 2 * _SHOWN)
    start = max(stop - _SHOWN, 0) if found else 0
    lines = [f"... {start} earlier ..."] * (start > 0)
    lines += [_line(steps, index, name_of) for index in range(start, stop)]
    if found:
        return (*lines, f"^ {_remark(found, steps, name_of)}")
    lines += ["..."] * (stop < len(steps))
    return (*lines, *["The model answer makes the same calls. Check what you compute from them."] * is_alike)


def _remark(found: Departure, steps: Sequence[Step], name_of: Callable[[object], str]) -> str:
    instead = found.instead.partition(":")[0].rpartition(".")[2]
    if found.place == len(steps):
        known = (_name(step, name_of) for step in steps if _callee(step) == found.instead)
        return f"Your code stops here. The model answer goes on to call `{next(known, instead)}`."
    step = steps[found.place]
    if found.instead:
        return f"This is the first call that differs: the model answer calls `{instead}` here."
    if found.argument is None:
        return "This is the first call that the model answer does not make."
    names = ["a"] if _is_transition(step) else parameters_of(step.function)
    which = f"`{names[found.argument]}`" if found.argument < len(names) else "argument"
    return f"This is the first call that differs: the model answer has another {which} here."


def _line(steps: Sequence[Step], index: int, name_of: Callable[[object], str]) -> str:
    step = steps[index]
    name = _name(step, name_of)
    if _is_transition(step):
        s_next, r, terminated, truncated, _ = step.result
        earlier = (each for each in reversed(steps[:index]) if each.owner is step.owner)
        before = next((each for each in earlier if _is_transition(each) or _is_start(each)), None)
        parts = [f"s={show(before.result[0], 60)}"] if before else []
        parts += [f"a={show(step.args[0], 60)}", f"r={show(r, 60)}", f"s'={show(s_next, 60)}"]
        ends = ["terminated"] * bool(terminated) + ["truncated"] * bool(truncated)
        return f"{name}: {', '.join(parts + ends)}"
    if _is_start(step):
        return f"{name}: s={show(step.result[0], 60)}"
    kwargs = {key: show(value, 80) for key, value in step.kwargs.items()}
    call = show_call(name, parameters_of(step.function), [show(value, 80) for value in step.args], kwargs)
    return f"{call} -> {show(step.result, 80)}" if step.has_returned else call


def _is_transition(step: Step) -> bool:
    """By Gymnasium's interface, as is `_is_start`."""
    return (
        step.member == "step" and len(step.args) == 1 and type(step.result) is tuple and len(step.result) == 5
    )


def _is_start(step: Step) -> bool:
    return step.member == "reset" and type(step.result) is tuple and len(step.result) == 2


def _name(step: Step, name_of: Callable[[object], str]) -> str:
    name = name_of(step.owner) or getattr(step.owner, "__name__", type(step.owner).__name__)
    return name if step.member == "__call__" else f"{name}.{step.member}"


def _callee(step: Step) -> str:
    """The same whichever answer makes the call. Its place tells one lambda from another."""
    if isinstance(step.owner, types.FunctionType):
        code = step.owner.__code__
        column = last_place(code)[1] if code.co_name == "<lambda>" else 0
        return f"{step.owner.__name__}:{code.co_firstlineno}:{column}:{len(step.args)}"
    return f"{getattr(step.owner, '__name__', type(step.owner).__name__)}.{step.member}"


def _kind(group: str) -> str:
    """Each test brings its own functions, so they count as one from case to case."""
    return "function" if ":" in group else group


def _is_environment(callee: str) -> bool:
    return "." in callee and callee.rpartition(".")[2] in _ENVIRONMENT


def _group(step: ModelStep) -> str:
    return step.callee.rpartition(".")[0] if _is_environment(step.callee) else step.callee
