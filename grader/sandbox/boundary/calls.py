"""A test's call of the student's code, as feedback shows it."""

from collections.abc import Callable
from typing import NamedTuple

from grader.markers import InPlace
from grader.sandbox.guest.changes import is_updatable
from grader.sandbox.guest.codecs import copy_of


class Call(NamedTuple):
    name: str
    args: tuple[object, ...]
    kwargs: dict[str, object]
    owner: str = ""
    """For a method, the name of its object's class."""
    changeable: tuple[object, ...] = ()
    """If the call may change its arguments: those themselves, while `args` and `kwargs` are copies."""


def as_made(call: Call) -> Call:
    """For feedback, which shows the arguments as they were before the call changed them."""
    args, kwargs = unwrap(call.args, call.kwargs, lambda value: value)
    copies = unwrap(args, kwargs, lambda value: copy_of(value) if is_updatable(value) else value)
    return Call(call.name, *copies, call.owner, (*args, *kwargs.values()))


def unwrap(
    args: tuple[object, ...], kwargs: dict[str, object], take: Callable[[object], object]
) -> tuple[tuple[object, ...], dict[str, object]]:
    def bare(value: object) -> object:
        return take(value.value if type(value) is InPlace else value)

    return tuple(map(bare, args)), {name: bare(value) for name, value in kwargs.items()}
