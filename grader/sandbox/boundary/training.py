"""The tests' side of PyTorch across the boundary. `grader.sandbox.guest.autograd` explains the mechanism."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from grader.sandbox.boundary.inbound import BadMessage
from grader.sandbox.boundary.proxies import Peer
from grader.sandbox.guest import autograd, randomness, twins
from grader.sandbox.guest.codecs import tensors
from grader.sandbox.guest.codecs.codec import Refused, checked

P = ParamSpec("P")
T = TypeVar("T")

_MAX_DRAWS = 2**24


class Training:
    def __init__(self, peer: Peer) -> None:
        self.link = autograd.GraphLink(+1, lambda *details: peer.ask("gradients", *details, label="backward"))
        self._gradients = self.link.gradients  # one object, and so one handle
        self._random_state: bytes | None = None
        """As the student's process has it."""

    def reduce(self, value: Any, is_theirs: Callable[[type], bool]) -> Any:
        """How to pickle a tensor, a module, an optimiser or a scheduler. None for anything else."""
        if tensors.is_tensor(value):
            match self.link.describe(value):
                case None:
                    return tensors.rebuild, tensors.parts(value)
                case number, None:
                    return twins.leaf, (number,)
                case number, inputs:
                    return twins.computed, (value.detach(), number, inputs, self._gradients)
        if not autograd.is_stateful(value):
            return None
        if isinstance(value, tensors.pytorch().nn.Module):
            for tensor in filter(tensors.is_tensor, (*value.parameters(), *value.buffers())):
                if tensor.is_leaf:
                    self.link.share(tensor)
        if not is_theirs(type(value)):  # it goes as a handle
            return None
        number = self.link.share(value)
        return twins.blank, (number, type(value)), (number, value.__getstate__()), None, None, twins.fill

    def with_news(self, message: bytes, dumps: Callable[[object], bytes]) -> bytes:
        if (torch := sys.modules.get("torch")) is None:
            return message
        # The grader's own seed stays here, since hidden inputs follow from it.
        state = _random_state() if randomness.has_seeded_torch() else None
        news = self.link.news(dtype=str(torch.get_default_dtype()))
        if state == self._random_state:
            state = None
        if news is None and state is None:
            return message
        self._random_state = state or self._random_state
        return dumps(("news", news and tuple(news), state, message))

    def take_news(self, payload: object, shows_training: Callable[[], bool]) -> None:
        try:
            news = autograd.News(*checked(payload, tuple))
            changes = checked(news.changes, dict)
            trained = [
                n for n, state in changes.items() if checked(n, int) > 0 and "data" in checked(state, dict)
            ]
            if trained and not shows_training():
                for number in trained:
                    del changes[number]
            self.link.apply(news)
            if "draws" in news.settings and self._random_state is not None:
                self._catch_up(checked(news.settings["draws"], bytes))
        except Refused as error:
            raise BadMessage(str(error)) from None
        except MemoryError:
            raise
        except Exception as error:
            raise BadMessage(f"it is malformed ({type(error).__name__})") from None

    def _catch_up(self, next_draws: bytes) -> None:
        """Skip the random numbers that the student has used. A state of their choice could rig the inputs."""
        count = 2**10
        while count <= _MAX_DRAWS:
            used = randomness.torch_draws(count).find(next_draws)
            if used >= 0:
                randomness.torch_draws(used // np.dtype(np.int32).itemsize, use_up=True)
                self._random_state = _random_state()
                return
            count *= 4


def keeping_grad_mode(function: Callable[P, T]) -> Callable[P, T]:
    """The student's `no_grad` holds in the test's callbacks, and ends with the student's turn."""

    @functools.wraps(function)
    def kept(*args: P.args, **kwargs: P.kwargs) -> T:
        was_enabled = "torch" not in sys.modules or tensors.pytorch().is_grad_enabled()
        try:
            return function(*args, **kwargs)
        finally:
            if torch := sys.modules.get("torch"):
                torch.set_grad_enabled(was_enabled)

    return kept


def _random_state() -> bytes:
    return tensors.numbers(tensors.pytorch().get_rng_state()).tobytes()
