import enum
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Point:
    x: int
    y: int


class Pair(NamedTuple):
    first: object
    second: object


class Colour(enum.Enum):
    RED = 1


class Account:
    def __init__(self):
        self.balance = 0

    def deposit(self, amount):
        self.balance += amount
        return self.balance
