"""State that outlives a call, and ways to complain."""

import abc
import dataclasses
import logging
import pathlib
import sys
import warnings

# BEGIN SOLUTION
FEES = {"adult": 10}
# END SOLUTION


class Lapsed(UserWarning):
    pass


@dataclasses.dataclass(slots=True)
class Member:
    name: str
    paid: int = 0


@dataclasses.dataclass(frozen=True)
class Card:
    number: int


class Group(abc.ABC):
    @abc.abstractmethod
    def size(self): ...


class Club(Group):
    def __init__(self, scores):
        self.scores = list(scores)
        self.members = []

    def size(self):
        return len(self.members)

    def join(self, member):
        self.members.append(member)
        logging.getLogger("club").info("%s joins", member.name)

    def roll(self):
        return self.members.copy()

    def rank(self):
        self.scores.sort()

    def takings(self):
        return sum(member.paid for member in self.members)


def tag(name, tags=None):
    tags = [] if tags is None else tags
    tags.append(name)
    return tags


def fee(kind):
    if kind == "old":
        warnings.warn(Lapsed("no such fee any more"), stacklevel=2)
        return 0
    return FEES[kind]


def fees():
    return FEES.values()


def podium(scores):
    return scores[:3].copy()


def post(outbox):
    outbox.letters.append("welcome")


def first_name(path):
    return pathlib.Path(path).read_text(encoding="utf-8").split()[0]


def greet():
    return "hello"


def ask():
    return int(input())


def main(arguments):
    if not arguments:
        sys.exit(2)
    return 0
