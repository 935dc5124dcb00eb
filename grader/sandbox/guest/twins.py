"""The student's side of PyTorch across the boundary. The trusted side's pickles name these functions."""

import sys
from collections.abc import Callable
from typing import Any

from grader.sandbox.guest import autograd, randomness
from grader.sandbox.guest.codecs.tensors import pytorch

link: autograd.GraphLink
_shares_randomness = False
_draws = b""
_own_dtype: object = None
"""The default that the test's has replaced."""


def begin_test() -> None:
    global link, _shares_randomness, _own_dtype
    link = autograd.GraphLink(-1, lambda *details: None)  # `computed` brings the way to ask
    if torch := sys.modules.get("torch"):
        torch.set_grad_enabled(True)
        torch.set_default_dtype(_own_dtype or torch.get_default_dtype())
    _shares_randomness, _own_dtype = False, None


def take_news(news: tuple[Any, ...] | None, random_state: bytes | None) -> None:
    global _shares_randomness, _draws, _own_dtype
    torch = pytorch()
    if news:
        link.apply(news := autograd.News(*news))
        if "dtype" in news.settings:
            _own_dtype = _own_dtype or torch.get_default_dtype()
            torch.set_default_dtype(getattr(torch, news.settings["dtype"].removeprefix("torch.")))
    if random_state:
        torch.set_rng_state(torch.frombuffer(bytearray(random_state), dtype=torch.uint8))
        _shares_randomness, _draws = True, randomness.torch_draws(4)


def news() -> tuple[object, ...] | None:
    """The next random numbers tell the test how many were used."""
    global _draws
    settings = {}
    if _shares_randomness and (draws := randomness.torch_draws(4)) != _draws:
        settings["draws"] = _draws = draws
    found = link.news(**settings)
    return found and tuple(found)


def leaf(number: int) -> object:
    return link.twin(number)


def computed(entries: object, number: int, inputs: list[int], ask: Callable[..., object]) -> object:
    link.ask = ask
    return link.receive(entries, number, inputs)


def blank(number: int, kind: Any) -> object:
    """A module, an optimiser or a scheduler is the same object each time that the test passes it."""
    twin = link.twin(number)
    return kind.__new__(kind) if twin is None else twin


def fill(twin: Any, numbered_state: tuple[int, dict[str, object]]) -> None:
    number, state = numbered_state
    getattr(twin, "__setstate__", vars(twin).update)(state)
    link.adopt(number, twin)
