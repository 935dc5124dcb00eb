"""The requests and callbacks of one test. Its handles expire with it, unless a wider fixture holds them."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn, TypeVar

from grader.course.regions import TODO
from grader.course.stubs import BROKEN
from grader.course.visibility import Visibility
from grader.markers import InPlace
from grader.sandbox.boundary import callbacks, notices, pyplot
from grader.sandbox.boundary.arguments import ArgumentChanges, overwrite
from grader.sandbox.boundary.calls import Call, as_made, unwrap
from grader.sandbox.boundary.channel import Channel
from grader.sandbox.boundary.inbound import BadMessage, Decoder
from grader.sandbox.boundary.kind_check import KindCheck
from grader.sandbox.boundary.kinds import CALL, KindLearner, callback_arguments
from grader.sandbox.boundary.mirrors import ClassDescription, Mirrors, new_remote, rebuild_error
from grader.sandbox.boundary.occasions import occasion_of
from grader.sandbox.boundary.outbound import Exposed, Sender
from grader.sandbox.boundary.outputs import Raw, Recorder
from grader.sandbox.boundary.proxies import Address, Copied, Remote
from grader.sandbox.boundary.requests import ReplyPlaces, arguments_of
from grader.sandbox.boundary.sharing import Sharing
from grader.sandbox.boundary.training import keeping_grad_mode
from grader.sandbox.failures import Stopped, StudentError
from grader.sandbox.guest import wire
from grader.sandbox.guest.changes import is_updatable
from grader.verdicts import Verdict

T = TypeVar("T")
MAX_NESTING = 40
_CALLBACK = (int, str, tuple, dict)
"""The types of a handle's number, the member that is called, and the arguments."""
_CHECK_FAILED = "a check in the test failed"


class _Kept(NamedTuple):
    remotes: dict[int, Remote]
    classes: dict[int, type]
    addresses: dict[str, Address]
    exposed: list[Exposed]


def _in_turn(method: Callable[..., T]) -> Callable[..., T]:
    """A test may have threads, and there is one channel."""

    @functools.wraps(method)
    def locked(self: "Conversation", *args: object, **kwargs: object) -> T:
        with self._turn:
            return method(self, *args, **kwargs)

    return locked


class Conversation:
    def __init__(
        self,
        channel: Channel,
        visibility: Visibility,
        token: int,
        functions: list[str],
        kept: _Kept | None = None,
    ) -> None:
        self._channel, self._token = channel, token
        self.process: object = channel
        """The same object for all conversations with one process."""
        self._sender = Sender(self, visibility.offers)
        self._remotes: dict[int, Remote] = {}
        self._mirrors = Mirrors(visibility.offers)
        self._addresses: dict[str, Address] = {}
        self._turn = threading.RLock()
        self._depth = 0
        self.is_provided, self.offers = visibility.is_provided, visibility.offers
        self.tensor = self._sender.training.link.receive
        self._pyplot = pyplot.Follower(self, visibility.offers)
        self.kept = kept
        if kept:
            self._remotes, self._mirrors.classes = dict(kept.remotes), dict(kept.classes)
            self._sender.expose_again(kept.exposed)
            self._addresses = dict(kept.addresses)
            proxies: tuple[Any, ...] = (*kept.remotes.values(), *kept.classes.values())
            for address in (*self._addresses.values(), *(proxy._grader_address for proxy in proxies)):
                address.peer = self
        self.functions = set(functions)
        """Those of the student's module that are known without asking."""
        self.module = self._remotes[0] = new_remote(Remote, Address(self, 0, "module", self.functions))
        self.texts: dict[int, str] = {}
        self.recorder = Recorder()
        self.calls: list[Call] = []
        """The first, which often sets the scene, and the last few."""
        self.call_count = 0
        self.called: set[str] = set()
        """The names of all functions, classes and methods that the test has called."""
        self.steps: list[callbacks.Step] = []
        self.returned: object = None
        self.prints = ""
        self.failure: BaseException | None = None
        """What fails the test even if the test, or the student's code, catches it."""
        self.spent = False
        """Whether the process must be replaced before another test."""
        self.outlives_threads = False
        """Whether the process is kept though a thread of the student's still runs."""
        self.closed = False
        self._kinds: KindLearner | KindCheck = KindCheck()
        self._places = ReplyPlaces()
        self._stand_ins: dict[int, str] = {}
        self.changes = ArgumentChanges(self._sender, self.is_provided, lambda: self._kinds)
        self.sharing = Sharing(self._sender, self.changes)
        self.linked, self.has_class = self.sharing.receive, self._sender.has_class
        self.before_request: list[Callable[[], None]] = []
        self.on_reached: Callable[[int], None] | None = None

    @property
    def is_random(self) -> bool:
        return self._sender.sent_generator

    @property
    def is_in_callback(self) -> bool:
        return self._depth > 0

    @property
    def replaced(self) -> list[str]:
        return list(self._stand_ins.values())

    def follow_kinds(self, kinds: KindLearner | KindCheck) -> None:
        self._kinds = kinds
        kinds.place_module(self.module)

    def follow_paths(self, given: dict[str, str]) -> None:
        self._sender.given_paths = given

    def follow_plain_pytest(self) -> None:
        """For a test that was written without a boundary in mind."""
        self.changes.are_shown = self.sharing.is_on = self._sender.opens_objects = True

    @property
    def is_plain_pytest(self) -> bool:
        return self._sender.opens_objects

    @contextlib.contextmanager
    def wider_fixture(self, name: str) -> Iterator[None]:
        """Around the set-up of a fixture that outlasts this test. Its handles do too."""
        before = len(self._remotes), len(self._addresses), len(self._sender.exposed)
        with self._kinds.wider_fixture(name):
            yield
        if before != (len(self._remotes), len(self._addresses), len(self._sender.exposed)):
            self.ask("keep", None)
            self.kept = _Kept(
                dict(self._remotes),
                dict(self._mirrors.classes),
                dict(self._addresses),
                list(self._sender.exposed),
            )

    def replace(self, name: str, value: object) -> None:
        """Set a name in the student's module until the test ends."""
        self._stand_ins[id(value)] = name
        setattr(self.module, name, value)

    def remote(self, number: int, name: str, described: ClassDescription) -> Remote:
        if number not in self._remotes:
            self._remotes[number] = self._mirrors.instance(self, number, name, described)
        return self._remotes[number]

    def remote_class(self, described: ClassDescription) -> type:
        return self._mirrors.of(self, described)

    def address(self, name: str) -> Address:
        """For the copies of a record, which have none of their own."""
        return self._addresses.setdefault(name, Address(self, -1, name, set()))

    def test_object(self, number: int) -> object:
        self.changes.note_return(number)
        return self._sender.exposed[number].value

    def symbol_names(self) -> set[str]:
        return self._sender.symbol_names

    @_in_turn
    def ask(self, operation: str, target: object, *details: object, label: str = "") -> Any:
        steps = self._places.steps(operation, target, details)
        if operation in ("setattr", "setitem"):
            self.sharing.give(f"{operation} {details[0] if operation == 'setattr' else ''}", details[1])
        return self._exchange((operation, target, *details), label, steps)[0]

    @_in_turn
    def call(self, target: Any, method: str, args: tuple[object, ...], kwargs: dict[str, object]) -> Any:
        updated = [value.value for value in (*args, *kwargs.values()) if type(value) is InPlace]
        owner = "module" if target is self.module else target._grader_address.name
        name = method or owner
        self.called.update((name, owner))
        if not self._depth:
            if not method:
                self.recorder.forget_lookup(name)
            call = Call(name, args, kwargs, owner if method else "")
            self.calls.append(as_made(call) if updated or self.changes.are_shown else call)
            self.call_count += 1
            del self.calls[1:-3]
        if updated and not all(map(is_updatable, updated)):
            raise TypeError("inplace(...) takes an array, frame, tensor, dict, list, set or deque")
        steps = (f".{method}", CALL) if method else (CALL,)
        bare = unwrap(args, kwargs, lambda value: value) if updated else (args, kwargs)
        request = "call", target, method, *self._sender.with_given_paths(*bare), updated
        if self.changes.are_shown:
            with self.changes.during(name, args, kwargs, self.sharing.give) as watched:
                self.returned, *changed = self._exchange((*request, *watched), name, steps)
        else:
            self.returned, *changed = self._exchange((*request, (), {}), name, steps)
        self._pyplot.after_call()
        if type(self.returned) is str and self.is_plain_pytest and self.returned.isidentifier():
            self.returned = sys.intern(self.returned)  # Python does so with literals, and a test may use `is`
        for original, new in zip(updated, changed, strict=True):
            overwrite(original, new)
        return self.returned

    @_in_turn
    def operate(self, target: object, name: str, *operands: object) -> Any:
        is_own = all(isinstance(operand, Remote | Copied) for operand in operands)
        step = f"{name.replace('__ne__', '__eq__')} {'object' if is_own else 'data'}"
        if any(operand is None for operand in operands):
            step = f"{name} None"
        if self.closed or not self._kinds.may_operate(target, step):
            return NotImplemented
        reply = self._exchange(("operate", target, name, *operands), name, (step,))
        return reply[0] if len(reply) == 1 else NotImplemented

    def leave(self, target: object, error: BaseException | None) -> bool:
        """The end of a `with` block. Only an error that the model answer swallows can be swallowed."""
        if isinstance(error, Stopped):
            return False
        is_check = error is not None and _is_check(error)
        swallows = self.ask("exit", target, AssertionError(_CHECK_FAILED) if is_check else error)
        return bool(
            swallows is True
            and error
            and not is_check
            and self._kinds.permits(f"swallows {type(error).__name__}")
        )

    def _exchange(self, request: tuple[object, ...], label: str, steps: tuple[str, ...]) -> tuple[Any, ...]:
        if self.closed:
            raise RuntimeError(
                "this object of the student's comes from another test; handles expire with theirs"
            )
        if isinstance(self.failure, Stopped):
            raise self.failure
        for prepare in () if request[0] == "patch" else self.before_request:
            prepare()
        is_placed = steps and self._kinds.needs_occasions
        occasion = occasion_of(arguments_of(request), self.has_class) if is_placed else None
        is_function = request[0] == "call" and request[1] is self.module  # a handle takes longer to send
        message = self._sender.dumps(("call", None, *request[2:]) if is_function else request)
        self._depth += 1
        try:
            self._channel.send(self._token, message)
            reply, raw = self._await_answer()
        except BaseException as error:  # the two sides are out of step now
            self.spent = True
            self._fail(_refusal(error) if isinstance(error, BadMessage) else error)
        finally:
            self._depth -= 1
        self.sharing.came_from(label)
        if label and not self._depth:
            self.recorder.output(label, raw)
        if self.failure and not self._depth:
            raise self.failure
        has_returned = reply.kind == wire.RETURNED and type(reply.payload) is tuple and reply.payload
        if steps and (has_returned or reply.kind == wire.RAISED):
            self._kinds.on_reply(request[1], steps, occasion, reply)
        if has_returned:
            return reply.payload
        raise self._exception(reply, label, ends_iteration=request[0] == "next")

    @keeping_grad_mode
    def _await_answer(self) -> tuple[Decoder, tuple[bytes, bytes]]:
        while True:
            raw = self._channel.receive()
            message = Decoder(self, *raw)
            if message.flags & wire.PRINTED:
                self._keep_prints(self._channel.read_log())
            match message.kind, message.payload:
                case wire.RETURNED | wire.RAISED, _:
                    self.spent |= bool(message.flags & wire.SPENT) and not self.outlives_threads
                    return message, raw
                case wire.CALLS, call if type(call) is tuple and tuple(map(type, call)) == _CALLBACK:
                    self.recorder.callback(raw)
                    if self._kinds.is_learning or message.saw_empty or message.saw_object:
                        name = self._sender.callback_name(*call[:2])
                        for step, argument in callback_arguments(name, message):
                            self._kinds.on_argument(step, argument, loosely=True)
                    self._channel.send(self._token, self._call_back(raw, *call))
                case wire.CHANGES, dict(changes):
                    self.sharing.take_argument_changes(changes)
                case wire.LINKS_CHANGED, dict(changes):
                    self.sharing.take_changes(changes)
                case wire.LINKS, (list(kept), list(gone)):
                    self.sharing.take_news(kept, gone)
                case wire.CAPTURED, (str(out), str(err)):
                    self._keep_prints(out + err)
                    sys.stdout.write(out)
                    sys.stderr.write(err)
                case wire.NEWS, news:
                    self._sender.training.take_news(news, self.changes.shows_training)
                case wire.NOTICES, list(found):
                    for notice in found:
                        notices.issue(notice)
                case wire.REACHED, int(index) if self.on_reached:
                    self.on_reached(index)
                    self._channel.send(self._token, self._sender.dumps(("returned", None)))
                case _:
                    raise BadMessage("it is malformed")

    def _call_back(
        self, raw: Raw, number: int, name: str, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> bytes:
        try:
            if self._depth > MAX_NESTING:
                raise RecursionError("your code and the test call each other without end")
            if not 0 <= number < len(self._sender.exposed):
                raise RuntimeError("this comes from an earlier test, and has expired")
            exposed = self._sender.exposed[number]
            step = callbacks.note(self.steps, exposed, name, args, kwargs, raw)
            try:
                result = callbacks.perform(exposed, name, args, kwargs, self._kinds.permits)
            except TypeError:
                own = self._stand_ins.get(id(exposed.value)) if name == "__call__" else None
                if own is None or callbacks.takes(exposed.value, args, kwargs):
                    raise
                # The student's own helper may have a parameter that the test's has not.
                return self._sender.dumps(("call own", own))
            if name == "__getattr__":
                self.sharing.give(f"{self._sender.callback_name(number, name)} {args[0]}", result)
            if step:
                step.returned(result)
            return self._sender.dumps(("returned", result))
        except (Stopped, MemoryError):
            raise
        except BaseException as error:
            is_for_student = self.is_plain_pytest and type(error) in (SystemExit, KeyboardInterrupt)
            if (
                _is_check(error) and not is_for_student
            ):  # the student's `except` must neither hide it nor read it
                self.failure = self.failure or error
                return self._sender.dumps(("raised", RuntimeError(_CHECK_FAILED)))
            return self._sender.dumps(("raised", error))

    def _exception(self, reply: Decoder, label: str, ends_iteration: bool) -> BaseException:
        error = StudentError.parse(reply.payload) if reply.kind == wire.RAISED else None
        if error is None:
            self.spent = True
            self._fail(_refusal(BadMessage("it is malformed")))
        if error.kind == "NotImplementedError" and error.text.startswith(f"{TODO}: "):
            self._fail(Stopped(Verdict.NOT_STARTED, "", frames=error.frames))
        if error.kind == "SyntaxError" and error.text.startswith(BROKEN):
            self._fail(Stopped(Verdict.ERROR, "SyntaxError", str(error), error.frames))
        rebuilt: BaseException | None = None
        match reply.payload[4:]:
            case (_, _, Exception() | SystemExit() as the_tests_own, _):
                rebuilt = the_tests_own
            case (kind, tuple(args), remote, cause):
                self._kinds.on_argument(f"{error.own_kind} raised", (remote, *args), loosely=True)
                rebuilt = rebuild_error(kind, args, error.text, remote)
                if rebuilt is not None:
                    rebuilt.__cause__ = notices.rebuilt(cause)
        if self.is_plain_pytest and error.kind == "StopIteration":
            ends_iteration |= self._kinds.permits(f"{label} stops")
        # The grader's own requests have no label, and no test is there to catch an exit.
        exception = error.as_exception(rebuilt, ends_iteration, self.is_plain_pytest and bool(label))
        if error.kind == "MemoryError":
            self.spent = True
            self._fail(exception)
        return exception

    def _fail(self, error: BaseException) -> NoReturn:
        self.failure = self.failure or error
        raise error from None

    def _keep_prints(self, text: str) -> None:
        if len(self.prints) < 1_000_000:
            self.prints += text


def _is_check(error: BaseException) -> bool:
    return isinstance(error, AssertionError) or not isinstance(error, Exception)


def _refusal(error: BadMessage) -> Stopped:
    return Stopped(
        Verdict.ERROR, "it sent a result that cannot be accepted", f"The result was refused: {error}."
    )
