"""The requests and callbacks of one test. Its handles expire with it."""

import collections
import contextlib
import copy
import inspect
import sys
import warnings
from collections.abc import Callable
from typing import IO, Any, NamedTuple, NoReturn

import numpy as np

from grader.course.stubs import BROKEN, TODO
from grader.course.visibility import Visibility
from grader.markers import InPlace
from grader.sandbox.boundary.inbound import BadMessage, Decoder
from grader.sandbox.boundary.kind_check import KindCheck
from grader.sandbox.boundary.kinds import CALL, ITERATE, LENGTH, Kind, KindLearner, position
from grader.sandbox.boundary.outbound import Sender
from grader.sandbox.boundary.outputs import Recorder
from grader.sandbox.boundary.proxies import Remote
from grader.sandbox.failures import Ended, Stopped, StudentError, nearest_builtin
from grader.sandbox.guest import wire
from grader.verdicts import Verdict

MAX_NESTING = 40
_UPDATABLE = (np.ndarray, dict, list, set, collections.deque)


class Channel:
    def __init__(
        self, requests: IO[bytes], replies: IO[bytes], limit: int, read_log: Callable[[], str]
    ) -> None:
        self._requests, self._replies, self._limit = requests, replies, limit
        self.read_log = read_log
        self.received = 0

    def send(self, token: int, message: bytes) -> None:
        try:
            self._requests.write(wire.REQUEST.pack(len(message), token) + message)
            self._requests.flush()
        except OSError:
            raise Ended from None

    def receive(self) -> tuple[bytes, bytes]:
        tree, arrays = wire.REPLY.unpack(self._read(wire.REPLY.size))
        if tree * wire.TREE_SHARE > self._limit or arrays > self._limit:
            raise BadMessage("it is too large")
        self.received += tree * wire.TREE_SHARE + arrays
        return self._read(tree), self._read(arrays)

    def close(self) -> None:
        self._replies.close()
        with contextlib.suppress(OSError):
            self._requests.close()

    def _read(self, size: int) -> bytes:
        data = self._replies.read(size)
        if len(data) < size:
            raise Ended
        return data


class Call(NamedTuple):
    name: str
    args: tuple[object, ...]
    kwargs: dict[str, object]


class Conversation:
    def __init__(self, channel: Channel, visibility: Visibility, token: int, functions: list[str]) -> None:
        self._channel, self._token = channel, token
        self._sender = Sender(self, visibility.offers)
        self._remotes: dict[int, Remote] = {}
        self._depth = 0
        self.is_provided = visibility.is_provided
        self.module = self.remote(0, "module", set(functions))
        self.texts: dict[int, str] = {}
        self.recorder = Recorder()
        self.calls: list[Call] = []
        """The first, which often sets the scene, and the last few."""
        self.call_count = 0
        self.returned: object = None
        self.prints = ""
        self.failure: BaseException | None = None
        """What fails the test even if the test, or the student's code, catches it."""
        self.spent = False
        """Whether the process must be replaced before another test."""
        self.closed = False
        self._kinds: KindLearner | KindCheck = KindCheck(Kind())
        self._yielded: collections.Counter[int] = collections.Counter()
        self._stand_ins: dict[int, str] = {}
        self.on_reached: Callable[[int], None] | None = None

    @property
    def is_random(self) -> bool:
        return self._sender.sent_generator

    @property
    def is_in_callback(self) -> bool:
        return self._depth > 0

    def follow_kinds(self, kinds: KindLearner | KindCheck) -> None:
        self._kinds = kinds
        kinds.begin(self.module)

    def note_comparison(self, target: object) -> None:
        self._kinds.on_comparison(target)

    def replace(self, name: str, value: object) -> None:
        """Set a name in the student's module until the test ends."""
        self._stand_ins[id(value)] = name
        setattr(self.module, name, value)

    def remote(self, number: int, name: str, methods: set[str]) -> Remote:
        return self._remotes.setdefault(number, Remote(self, number, name, methods))

    def test_object(self, number: int) -> object:
        return self._sender.exposed[number].value

    def symbol_names(self) -> set[str]:
        return self._sender.symbol_names

    def ask(self, operation: str, target: object, *details: object, label: str = "") -> Any:
        steps = self._steps(operation, target, details)
        return self._exchange((operation, target, *details), label, steps)[0]

    def call(self, target: object, method: str, args: tuple[object, ...], kwargs: dict[str, object]) -> Any:
        updated = [value.value for value in (*args, *kwargs.values()) if type(value) is InPlace]
        name = method or getattr(target, "_name", "call")
        if not self._depth:
            if not method:
                self.recorder.forget_lookup(name)
            self.calls.append(
                Call(name, *_unwrap(args, kwargs, copy.copy)) if updated else Call(name, args, kwargs)
            )
            self.call_count += 1
            del self.calls[1:-3]
        if updated:
            if not all(isinstance(value, _UPDATABLE) for value in updated):
                raise TypeError("inplace(...) takes an array, a dict, a list, a set or a deque")
            args, kwargs = _unwrap(args, kwargs, lambda value: value)
        steps = (f".{method}", CALL) if method else (CALL,)
        self.returned, *changed = self._exchange(("call", target, method, args, kwargs, updated), name, steps)
        for original, new in zip(updated, changed, strict=True):
            _overwrite(original, new)
        return self.returned

    def _steps(self, operation: str, target: object, details: tuple[object, ...]) -> tuple[str, ...]:
        """From the target's place to the reply's. `bool` and `str` can say no more than a value could."""
        match operation:
            case "getattr":
                return (f".{details[0]}",)
            case "getitem":
                return (position(details[0]),)
            case "next":
                self._yielded[id(target)] += 1
                return (position(self._yielded[id(target)] - 1),)
            case "iter" | "deepcopy":
                return (ITERATE,)
            case "len":
                return (LENGTH,)
        return ()

    def _exchange(self, request: tuple[object, ...], label: str, steps: tuple[str, ...]) -> tuple[Any, ...]:
        if self.closed:
            raise RuntimeError(
                "this object of the student's comes from another test; handles expire with theirs"
            )
        if isinstance(self.failure, Stopped):
            raise self.failure
        message = self._sender.dumps(request)
        self._depth += 1
        try:
            self._channel.send(self._token, message)
            reply, raw = self._await_answer()
        except BaseException as error:  # the two sides are out of step now
            self.spent = True
            self._fail(_refusal(error) if isinstance(error, BadMessage) else error)
        finally:
            self._depth -= 1
        if label and not self._depth:
            self.recorder.output(label, raw)
        if self.failure and not self._depth:
            raise self.failure
        has_returned = reply.kind == wire.RETURNED and type(reply.payload) is tuple and reply.payload
        if steps and (has_returned or reply.kind == wire.RAISED):
            self._kinds.on_reply(request[1], steps, message, reply)
        if has_returned:
            return reply.payload
        raise self._exception(reply, ends_iteration=request[0] == "next")

    def _await_answer(self) -> tuple[Decoder, tuple[bytes, bytes]]:
        while True:
            raw = self._channel.receive()
            message = Decoder(self, *raw)
            if message.flags & wire.PRINTED:
                self._take_prints()
            match message.kind, message.payload:
                case wire.RETURNED | wire.RAISED, _:
                    self.spent |= bool(message.flags & wire.SPENT)
                    return message, raw
                case wire.CALLS, (int(number), str(name), tuple(args), dict(kwargs)):
                    self.recorder.callback(raw)
                    self._kinds.on_callback(self._sender.callback_name(number, name), message)
                    self._channel.send(self._token, self._call_back(number, name, args, kwargs))
                case wire.WARNS, (list(bases), str(text)):
                    category = nearest_builtin(bases)
                    warnings.warn(
                        text, category if issubclass(category, Warning) else UserWarning, stacklevel=1
                    )
                case wire.REACHED, int(index) if self.on_reached:
                    self.on_reached(index)
                    self._channel.send(self._token, self._sender.dumps(("returned", None)))
                case _:
                    raise BadMessage("it is malformed")

    def _call_back(
        self, number: int, name: str, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> bytes:
        try:
            if self._depth > MAX_NESTING:
                raise RecursionError("your code and the test call each other without end")
            if not 0 <= number < len(self._sender.exposed):
                raise RuntimeError("this comes from an earlier test, and has expired")
            value, methods, attributes = self._sender.exposed[number]
            if name in attributes:
                result = getattr(value, name)
            elif name in methods:
                try:
                    result = (value if name == "__call__" else getattr(value, name))(*args, **kwargs)
                except TypeError:
                    if name != "__call__" or id(value) not in self._stand_ins or _takes(value, args, kwargs):
                        raise
                    # The student's own helper may have a parameter that the test's has not.
                    return self._sender.dumps(("call own", self._stand_ins[id(value)]))
            else:
                raise AttributeError(name)
            return self._sender.dumps(("returned", result))
        except (Stopped, MemoryError):
            raise
        except BaseException as error:
            if isinstance(error, AssertionError) or not isinstance(error, Exception):
                # A check inside a callback: the student's `except` must neither hide it nor read it.
                self.failure = self.failure or error
                return self._sender.dumps(("raised", "RuntimeError", "a check in the test failed"))
            bases: list[object] = [
                base.__name__ for base in type(error).__mro__ if base.__module__ == "builtins"
            ]
            return self._sender.dumps(("raised", nearest_builtin(bases).__name__, str(error)))

    def _exception(self, reply: Decoder, ends_iteration: bool) -> Exception:
        error = StudentError.parse(reply.payload) if reply.kind == wire.RAISED else None
        if error is None:
            self.spent = True
            self._fail(_refusal(BadMessage("it is malformed")))
        if error.kind == "NotImplementedError" and error.text.startswith(f"{TODO}: "):
            self._fail(Stopped(Verdict.NOT_STARTED, "", frames=error.frames))
        if error.kind == "SyntaxError" and error.text.startswith(BROKEN):
            self._fail(Stopped(Verdict.ERROR, "SyntaxError", str(error), error.frames))
        exception = error.as_exception(ends_iteration)
        if error.kind == "MemoryError":
            self.spent = True
            self._fail(exception)
        return exception

    def _fail(self, error: BaseException) -> NoReturn:
        self.failure = self.failure or error
        raise error from None

    def _take_prints(self) -> None:
        text = self._channel.read_log()
        if len(self.prints) < 1_000_000:
            self.prints += text
        sys.stdout.write(text)  # for capsys


def _refusal(error: BadMessage) -> Stopped:
    return Stopped(
        Verdict.ERROR, "it sent a result that cannot be accepted", f"The result was refused: {error}."
    )


def _takes(function: Any, args: tuple[object, ...], kwargs: dict[str, object]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except (TypeError, ValueError):
        return False
    return True


def _unwrap(
    args: tuple[object, ...], kwargs: dict[str, object], take: Callable[[object], object]
) -> tuple[tuple[object, ...], dict[str, object]]:
    def bare(value: object) -> object:
        return take(value.value) if type(value) is InPlace else value

    return tuple(map(bare, args)), {name: bare(value) for name, value in kwargs.items()}


def _overwrite(original: Any, new: Any) -> None:
    if isinstance(original, np.ndarray):
        if not isinstance(new, np.ndarray) or new.shape != original.shape:
            raise AssertionError("the array that was to be updated in place has changed its shape")
        original[...] = new
    elif isinstance(original, list):
        original[:] = new
    else:
        original.clear()
        original.extend(new) if isinstance(original, collections.deque) else original.update(new)
