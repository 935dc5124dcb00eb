"""Makes PyTorch's gradients and training work across the boundary. Each side has one `GraphLink` for a test.

A parameter, or any other leaf that requires a gradient, is *shared*: it has a twin on the other side, and
each message is preceded by the *news* of what has changed. The test's modules, optimisers and schedulers
are shared too.

A tensor that was computed from such leaves arrives as the output of a *bridge*: an autograd function whose
backward pass asks the sender for the gradients.

The test's numbers are positive and the student's negative. What the tests' side receives here is hostile.
"""

import functools
import importlib
import itertools
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from grader.sandbox.guest.codecs import tensors
from grader.sandbox.guest.codecs.codec import Refused, checked
from grader.sandbox.guest.codecs.tensors import is_tensor, pytorch

State = dict[str, Any]


class News(NamedTuple):
    twins: list[tuple[int, bool, Any]]
    """Newly shared tensors: the number, whether it is a Parameter, and its entries."""
    changes: dict[int, State]
    released: list[int]
    """The receiver's tensors whose bridges are gone, and what the sender has shared and no longer holds."""
    settings: State


class _Sent(NamedTuple):
    output: Any
    inputs: list[Any]
    """What the other side's bridge depends on: shared leaves, and the outputs of this side's bridges."""
    private: list[Any]
    """The leaves that the other side must not see."""


class GraphLink:
    def __init__(self, sign: int, ask: Callable[..., Any]) -> None:
        """`ask` calls the other side's `gradients`."""
        self.ask = ask
        self._sign, self._next = sign, itertools.count(sign, sign)
        self._shared: dict[int, Any] = {}
        self._numbers: dict[int, int] = {}
        self._known: dict[int, State] = {}
        """By its number, what the other side believes of each shared thing."""
        self._sent: dict[int, _Sent] = {}
        self._twins: list[tuple[int, bool, Any]] = []
        self._released: list[int] = []
        self._settings: State = {"grad": True, "dtype": "torch.float32"}
        self.is_differentiating = False

    def describe(self, value: Any) -> tuple[int, list[int] | None] | None:
        """A tensor's number, and those of its bridge's inputs. None if only its entries need to go."""
        if not is_tensor(value):
            return None
        if value.grad_fn is not None:
            return self._send_computed(value)
        return (self.share(value), None) if is_tracked(value) or id(value) in self._numbers else None

    def receive(self, entries: Any, number: int, inputs: list[int] | None) -> Any:
        """The counterpart of `describe`."""
        if inputs is None:
            return checked(self._shared[checked(number, int)], pytorch().Tensor)
        known = (self._sent[n].output if n in self._sent else self._shared[n] for n in checked(inputs, list))
        sources = [checked(source, pytorch().Tensor) for source in known]
        # Only `backward()` reaches this leaf, and its hook then serves the sender's private leaves.
        anchor = checked(entries, pytorch().Tensor).detach().requires_grad_()
        with pytorch().enable_grad():
            output = _bridge().apply(self, checked(number, int), anchor, *sources)
        anchor.register_hook(functools.partial(self._reach_private_leaves, number))
        weakref.finalize(output.grad_fn, self._released.append, number)
        return output

    def gradients(self, number: int, gradient: Any, to_private_leaves: bool) -> list[Any]:
        """Carry a gradient back through the graph of a tensor that this side sent."""
        torch = pytorch()
        output, inputs, private = self._sent[checked(number, int)]
        options = {"retain_graph": True, "create_graph": torch.is_grad_enabled()}
        checked(gradient, torch.Tensor)
        self.is_differentiating = True
        try:
            if to_private_leaves is True:
                if private:
                    torch.autograd.backward(output, gradient, inputs=private, **options)
                return []
            return list(torch.autograd.grad(output, inputs, gradient, allow_unused=True, **options))
        finally:
            self.is_differentiating = False

    def share(self, value: Any) -> int:
        """The number of a leaf, a module, an optimiser or a scheduler."""
        if id(value) not in self._numbers:
            self.adopt(number := next(self._next), value)
            if is_tensor(value):
                self._twins.append((number, _is_parameter(value), value.detach()))
                self._known[number] |= {"grad": None, "requires_grad": False}
        return self._numbers[id(value)]

    def adopt(self, number: int, value: Any) -> None:
        self._shared[number], self._numbers[id(value)] = value, number
        self._known[number] = _frozen(_state(value))

    def twin(self, number: int) -> Any:
        return self._shared.get(number)

    def news(self, **settings: object) -> News | None:
        """Call it after the message is encoded, and send it first."""
        if "torch" not in sys.modules:
            return None
        changes = {number: state for number in self._shared if (state := self._changes_of(number))}
        for number in [number for number in self._shared if number * self._sign > 0]:
            self._release_if_unused(number)
        settings["grad"] = pytorch().is_grad_enabled()
        settings = {name: value for name, value in settings.items() if value != self._settings.get(name)}
        self._settings |= settings
        news = News(self._twins, changes, [self._released.pop() for _ in self._released[:]], settings)
        self._twins = []
        return news if any(news) else None

    def apply(self, news: News) -> None:
        torch = pytorch()
        for number, is_parameter, entries in checked(news.twins, list):
            if checked(number, int) * self._sign >= 0 or number in self._shared:
                raise Refused("it is malformed")
            leaf = checked(entries, torch.Tensor).detach().clone()
            self.adopt(number, torch.nn.Parameter(leaf, False) if is_parameter is True else leaf)
        for number, state in checked(news.changes, dict).items():
            _restore(self._shared[number], checked(state, dict))
            self._known[number] = _frozen(_state(self._shared[number]))
        for number in checked(news.released, list):
            self._sent.pop(checked(number, int), None)
            if number * self._sign < 0 and number in self._shared:
                self._forget(number, id(self._shared[number]))
        if "grad" in checked(news.settings, dict):
            self._settings["grad"] = checked(news.settings["grad"], bool)
            torch.set_grad_enabled(self._settings["grad"])

    def _changes_of(self, number: int) -> State:
        state, known = _state(self._shared[number]), self._known[number]
        self._known[number] = frozen = _frozen(state)
        return {name: state[name] for name in state if frozen[name] != known.get(name)}

    def _release_if_unused(self, number: int) -> None:
        """Otherwise a loop that makes a new leaf in each step would grow ever slower."""
        identity, reference = id(self._shared[number]), weakref.ref(self._shared[number])
        self._shared[number] = None
        self._shared[number] = reference()
        if self._shared[number] is None:
            self._forget(number, identity)
            self._released.append(number)

    def _forget(self, number: int, identity: int) -> None:
        del self._shared[number], self._known[number], self._numbers[identity]

    def _send_computed(self, value: Any) -> tuple[int, list[int]]:
        torch = pytorch()
        with torch.enable_grad():  # a copy, since the original may yet be changed in place
            sent = _Sent(value.clone(), [], [])
        numbers = []
        for node in self._ends_of(sent.output.grad_fn):
            if not hasattr(node, "variable"):
                numbers.append(node.number)
                sent.inputs.append(torch.autograd.graph.GradientEdge(node, 0, node))
            elif is_tensor(leaf := node.variable) and (self._sign < 0 or id(leaf) in self._numbers):
                numbers.append(self.share(leaf))
                sent.inputs.append(leaf)
            else:  # the test did not pass it, and it may be the very answer
                sent.private.append(leaf)
        self._sent[number := next(self._next)] = sent
        return number, numbers

    def _ends_of(self, root: Any) -> Iterator[Any]:
        """The leaves and the bridges at which this side's part of a graph ends."""
        seen, waiting = {root}, [root]
        while waiting:
            node = waiting.pop()
            if type(node).__name__ == "AccumulateGrad" or getattr(node, "link", None) is self:
                yield node
                continue
            for source, _ in node.next_functions:
                if source is not None and source not in seen:
                    seen.add(source)
                    waiting.append(source)

    def _reach_private_leaves(self, number: int, gradient: Any) -> None:
        if gradient is not None and number > 0:  # the student has none
            self.ask(number, gradient, True)


def is_tracked(value: Any) -> bool:
    """Whether it is a tensor whose changes and gradients are a link's business."""
    return is_tensor(value) and (value.requires_grad or _is_parameter(value))


def is_stateful(value: object) -> bool:
    """Whether it is a module, an optimiser or a scheduler."""
    torch = sys.modules.get("torch")
    return torch is not None and issubclass(
        type(value), (torch.nn.Module, torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler)
    )


def preload() -> None:
    """PyTorch imports this for its first optimiser. That takes seconds, so do it before forking."""
    if "torch" in sys.modules:
        importlib.import_module("torch._dynamo")


@functools.cache
def _bridge() -> Any:
    torch = pytorch()

    class Bridge(torch.autograd.Function):  # type: ignore[name-defined]
        @staticmethod
        def forward(node: Any, link: GraphLink, number: int, anchor: Any, *sources: Any) -> Any:
            node.link, node.number, node.count = link, number, len(sources)
            return anchor.clone()

        @staticmethod
        def backward(node: Any, gradient: Any) -> tuple[Any, ...]:
            if node.link.is_differentiating:  # the side that asked carries on from here itself
                return (None,) * (3 + node.count)
            found = node.link.ask(node.number, gradient, False) if node.count else []
            return None, None, gradient, *(checked(g, torch.Tensor, None) for g in checked(found, list))

    return Bridge


def _is_parameter(value: object) -> bool:
    return isinstance(value, pytorch().nn.Parameter)


def _state(value: Any) -> State:
    """All of a shared thing that either side may change."""
    torch = pytorch()
    if isinstance(value, torch.Tensor):
        if not value.is_leaf:  # a buffer, after a step in place on something that requires a gradient
            return {"data": value.detach()}
        gradient = None if value.grad is None else value.grad.detach().to_dense()
        return {"data": value.detach(), "requires_grad": value.requires_grad, "grad": gradient}
    if isinstance(value, torch.nn.Module):
        return {"training": value.training}
    if isinstance(value, torch.optim.Optimizer):
        groups = [{k: v for k, v in group.items() if k != "params"} for group in value.param_groups]
        return {"groups": groups, "moments": [value.state.get(p, {}) for p in _optimised(value)]}
    return {name: part for name, part in vars(value).items() if _is_setting(part)}


def _restore(value: Any, state: State) -> None:
    torch = pytorch()
    if isinstance(value, torch.Tensor):
        _restore_tensor(value, state)
    elif isinstance(value, torch.optim.Optimizer):
        for group, settings in zip(value.param_groups, state.get("groups", ()), strict=False):
            group.update(_settings({k: v for k, v in checked(settings, dict).items() if k != "params"}))
        for parameter, moments in zip(_optimised(value), state.get("moments", ()), strict=False):
            value.state.pop(parameter, None)
            if checked(moments, dict):
                if not _is_numeric(list(moments.values())):
                    raise Refused("it gave an optimiser a state that is not made of numbers")
                value.state[parameter] = moments
    else:
        changeable = _state(value)
        vars(value).update(_settings({name: part for name, part in state.items() if name in changeable}))


def _restore_tensor(tensor: Any, state: State) -> None:
    torch = pytorch()
    if "data" in state:
        if checked(data := state["data"], torch.Tensor).shape != tensor.shape:
            raise Refused("it changed the shape of a parameter")
        tensors.overwrite(tensor, data)
    if "requires_grad" in state:
        tensor.requires_grad_(checked(state["requires_grad"], bool))
    if "grad" in state:
        tensor.grad = checked(state["grad"], torch.Tensor, None)


def _optimised(optimiser: Any) -> list[Any]:
    return [parameter for group in optimiser.param_groups for parameter in group["params"]]


def _is_numeric(value: Any) -> bool:
    if type(value) is list:
        return all(map(_is_numeric, value))
    return is_tensor(value) or _is_setting(value)


def _is_setting(value: Any) -> bool:
    if type(value) in (list, tuple):
        return bool(value) and all(map(_is_setting, value))
    return isinstance(value, int | float | str | np.number | None) or (is_tensor(value) and value.ndim == 0)


def _settings(settings: State) -> State:
    if not all(map(_is_setting, settings.values())):
        raise Refused("it gave a module, an optimiser or a scheduler a setting that is not a plain value")
    return settings


def _frozen(value: Any) -> Any:
    """A form that stays as it is and that `==` compares. A version counter would miss `p.data -= step`."""
    if is_tensor(value):
        return value.dtype, value.shape, tensors.numbers(value).tobytes()
    if isinstance(value, dict):
        return {key: _frozen(part) for key, part in value.items()}
    return list(map(_frozen, value)) if isinstance(value, list | tuple) else value
