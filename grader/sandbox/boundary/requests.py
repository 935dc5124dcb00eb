"""What the check of kinds needs to know of a request: where its reply belongs, and its arguments."""

import collections
from typing import Any

from grader.sandbox.boundary.kinds import ITERATE, LENGTH, position
from grader.sandbox.boundary.occasions import Arguments


class ReplyPlaces:
    def __init__(self) -> None:
        self._yielded: collections.Counter[int] = collections.Counter()

    def steps(self, operation: str, target: object, details: tuple[object, ...]) -> tuple[str, ...]:
        """From the target's place to the reply's. `bool` and `str` can say no more than a value could."""
        match operation:
            case "getattr":
                return (f".{details[0]}",)
            case "getitem":
                return (position(details[0]),)
            case "next":
                self._yielded[id(target)] += 1
                return (position(self._yielded[id(target)] - 1),)
            case "iter" | "reversed" | "copy" | "deepcopy":
                return (ITERATE,)
            case "len":
                return (LENGTH,)
            case "pyplot":
                return (f"plt.{details[0]}",)
            case "subclass" | "super":
                return (f"{operation} {details[operation == 'super']}",)
        return ()


def arguments_of(request: tuple[Any, ...]) -> Arguments:
    return (*enumerate(request[3]), *request[4].items()) if request[0] == "call" else enumerate(request[2:])
