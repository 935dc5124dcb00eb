"""A little of everything that a first course asks for."""

import dataclasses
import enum
import functools
import os
import random
import sys
import threading
import time

# BEGIN SOLUTION
VAT = 0.25
# END SOLUTION


class ShopError(Exception):
    pass


class SoldOut(ShopError, KeyError):
    def __init__(self, item):
        super().__init__(item)
        self.item = item


class Size(enum.Enum):
    SMALL = 1
    LARGE = 2


@functools.total_ordering
class Money:
    """An amount in cents."""

    minted = 0

    def __init__(self, cents):
        self._cents = cents
        Money.minted += 1

    def __eq__(self, other):
        return self._cents == (other._cents if isinstance(other, Money) else other)

    def __lt__(self, other):
        return self._cents < other._cents

    def __hash__(self):
        return hash(self._cents)

    def __add__(self, other):
        return Money(self._cents + other._cents) if isinstance(other, Money) else NotImplemented

    def __rmul__(self, factor):
        return Money(factor * self._cents)

    def __repr__(self):
        return f"Money({self._cents})"

    @classmethod
    def zero(cls):
        return cls(0)


@dataclasses.dataclass(frozen=True, order=True)
class Point:
    x: int

    def __add__(self, other):
        return Point(self.x + other.x)


@dataclasses.dataclass
class Order:
    count: int


def double(order):
    order.count *= 2
    return order


class Stack(list):
    def peek(self):
        return self[-1]


class Till:
    def __init__(self, **stock):
        self.stock, self.is_open, self.lock = stock, False, threading.Lock()

    def __enter__(self):
        self.is_open = True
        return self

    def __exit__(self, kind, error, trace):
        self.is_open = False
        return kind is SoldOut

    def __contains__(self, item):
        return self.stock.get(item, 0) > 0

    def __delitem__(self, item):
        del self.stock[item]

    def sell(self, item):
        with self.lock:
            if item not in self:
                raise SoldOut(item)
            self.stock[item] -= 1

    def price(self):
        return 2 * self.cost()


def receipts(count, prefix="no. "):
    """Number the receipts."""
    for number in range(count):
        yield f"{prefix}{number}"


def cheapest(prices):
    return sorted(prices)[0]


def restock(shelves):
    for shelf in shelves:
        shelf.append("new")
    return shelves


def heaviest(items):
    best = max(items)
    best.chosen = True
    return best.weight


def ask_price():
    return int(input("Price? ")) + int(sys.stdin.readline())


def stamp():
    return time.time(), os.environ.get("SHOP")


def first_line(path):
    with open(path, encoding="utf-8") as file:  # noqa: PTH123
        return file.readline()


def save(path, text):
    with open(path, "w", encoding="utf-8") as file:  # noqa: PTH123
        file.write(text)


def fetch(client):
    try:
        return client.get("/prices").json()["tea"]
    except TimeoutError:
        return None


def raffle():
    return random.random()


def discounted(price):
    return price - discount(price)


def discount(price):
    return 1


if __name__ == "__main__":
    print(sys.argv[1], 2 * int(input()))
    sys.exit("closing")
