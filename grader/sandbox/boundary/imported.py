"""Names that a test file took from the answer as it was collected, when there was no student yet."""

import operator
from collections.abc import Callable
from typing import Any


class Imported:
    """Each use looks the name up in the submission at hand."""

    __slots__ = ("_grader_find", "_grader_name")

    def __init__(self, name: str, find: Callable[[], Any]) -> None:
        self._grader_name, self._grader_find = name, find

    def __getattribute__(self, name: str) -> Any:
        return self._grader_find().__doc__ if name == "__doc__" else object.__getattribute__(self, name)

    def __getattr__(self, name: str) -> Any:
        if name == "__name__":
            return self._grader_name
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return getattr(self._grader_find(), name)
        except NoStudentError:  # as in a list of parameters
            if name.startswith("pytest"):
                raise AttributeError(name) from None
            return Imported(f"{self._grader_name}.{name}", lambda: getattr(self._grader_find(), name))

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        return self._grader_find()(*args, **kwargs)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, self._grader_find())

    def __mro_entries__(self, bases: tuple[object, ...]) -> tuple[type]:
        return (_LaterBase,)

    def __deepcopy__(self, memo: object) -> "Imported":
        return self

    def __repr__(self) -> str:
        return f"<your {self._grader_name}>"

    __hash__ = object.__hash__


class NoStudentError(RuntimeError):
    pass


def resolved(value: Any) -> Any:
    return value._grader_find() if type(value) is Imported else value


class _Later(type):
    """A class that a test file derives from one of the student's is made when a test needs it."""

    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> Any:
        if not bases:
            return super().__new__(cls, name, bases, members)
        given = members.pop("__orig_bases__")
        made: dict[tuple[type, ...], type] = {}

        def find() -> type:
            found = tuple(map(resolved, given))
            if found not in made:
                made[found] = type(found[0])(name, found, dict(members))
            return made[found]

        return Imported(name, find)


class _LaterBase(metaclass=_Later):
    pass


def _forward_operators() -> None:
    def forward(name: str, apply: Callable[..., object]) -> None:
        setattr(Imported, f"__{name}__", lambda self, *others: apply(self._grader_find(), *others))

    for name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "abs", "index", "getitem", "contains"):
        forward(name, getattr(operator, name))
    for name in ("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow"):
        forward(name, apply := getattr(operator, name))
        forward(f"r{name}", lambda value, other, apply=apply: apply(other, value))
    for convert in (bool, int, float, str, len, iter):
        forward(convert.__name__, convert)


_forward_operators()
