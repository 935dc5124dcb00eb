"""The student's process at work: it loads the submission, then answers requests until the channel closes."""

import collections
import copy
import operator
import os
import threading
import traceback
import types
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO, NamedTuple, NoReturn

import msgspec

from grader.sandbox.guest import classes, editing, figures, loading, patches, scripts, twins, wire
from grader.sandbox.guest.changes import Changes
from grader.sandbox.guest.encode import Encoder
from grader.sandbox.guest.handles import Handle
from grader.sandbox.guest.links import Links
from grader.sandbox.guest.notices import Notices, parts_of
from grader.sandbox.guest.randomness import fix_randomness, has_drawn
from grader.sandbox.guest.surroundings import Log
from grader.sandbox.guest.top_level import TopLevel
from grader.sandbox.guest.use_watch import UseWatch

_OPERATIONS: dict[str, Callable[..., object]] = {
    "nothing": lambda target: None,
    "getattr": getattr,
    "getitem": operator.getitem,
    "setitem": operator.setitem,
    "len": len,
    "iter": iter,
    "next": next,
    "str": str,
    "bool": bool,
    "repr": repr,
    "dir": dir,
    "format": format,
    "reversed": reversed,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "convert": lambda value, name: getattr(type(value), name)(value),
    "exit": lambda value, error: bool(
        value.__exit__(error and type(error), error, error and error.__traceback__)
    ),
    "inspect": classes.inspected,
    "script": scripts.run,
    "subclass": classes.subclass,
    "super": lambda value, kind, name, args, kwargs: getattr(super(kind, value), name)(*args, **kwargs),
    "issubclass": lambda kind, other: issubclass(other, kind),
    "isinstance": lambda kind, value: isinstance(value, kind),
    "gradients": lambda *details: twins.link.gradients(*details),
    "figures": lambda nothing: figures.kept,
    "pyplot": lambda module, *details: figures.ask_pyplot(*details),
}
_CONTAINERS = (list, dict, set, collections.deque)
_ABSENT = object()
_leave = os._exit


class _Replaced(NamedTuple):
    """An attribute as it was before the test set it: in the owner's own dictionary, and as looked up."""

    owner: object
    own: object
    found: object


class Server:
    def __init__(self, requests: BinaryIO, replies: BinaryIO, log: Log, result_bytes: int) -> None:
        self._requests, self._replies, self._log, self._result_bytes = requests, replies, log, result_bytes
        self._module = types.ModuleType("submission")
        self._top_level = TopLevel(self._module)
        self._loader = loading.Loader(self._module, self._announce, _describe, self._top_level.run)
        self._token = 0
        self._watch = UseWatch(self._module, self._loader.value_of, self._top_level.computed)
        self._turn = threading.RLock()
        self._replaced: dict[tuple[int, str], _Replaced] = {}
        self._numbers: dict[int, int] = {}
        self._notices = Notices(log)
        self._lasting = 1
        """How many of the objects outlast the test."""
        self._whole: set[type] = set()
        self._links = Links()
        self.objects: list[object] = []
        self.handles: dict[int, Handle] = {}
        Handle.link = self
        twins.begin_test()

    def serve(self) -> NoReturn:
        self._send(wire.RETURNED, [os.getpid()])
        while True:
            self.answer_next()

    def answer_next(self) -> None:
        self._answer(self._receive())

    def call_back(
        self, number: int, name: str, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> object:
        with self._turn:
            self._send(wire.CALLS, [(number, name, args, kwargs)])
            while True:
                message = self._receive()
                if message[0] == "returned":
                    return message[1]
                if message[0] == "raised":
                    raise message[1]
                if message[0] == "call own":
                    return self.method(self._module, message[1])(*args, **kwargs)
                self._answer(message)

    def method(self, owner: object, name: str) -> Any:
        """The student's own, also after the test has replaced it: a spy calls what it wraps."""
        owner, name = self._loader.located(owner, name)
        replaced = self._replaced.get((id(owner), name))
        return replaced.found if replaced else getattr(owner, name)

    def _receive(self) -> Any:
        header = self._requests.read(wire.REQUEST.size)
        if len(header) < wire.REQUEST.size:
            _leave(0)
        size, token = wire.REQUEST.unpack(header)
        if token != self._token:
            self._begin_test(token)
        try:
            return list(self._loads(self._requests.read(size)))
        except Exception as error:
            return ["raised", RuntimeError(f"the test's arguments could not be rebuilt here: {error!r}")]

    def _loads(self, data: bytes) -> Any:
        message = self._links.loads(data)
        if message[0] == "news":
            twins.take_news(*message[1:3])
        elif message[0] == "after":
            for preface in message[1]:
                self._links.apply(*self._loads(preface)[1:])
        else:
            return message
        return self._loads(message[-1])

    def _answer(self, request: list[Any]) -> None:
        try:
            is_call = request[0] == "call"
            numbers = {id(part): n for n, part in request[-1].items()} if is_call and request[-1] else {}
            try:
                if is_call:
                    reply: list[object] = [self._call(numbers, *request[1:])]
                else:
                    reply = [self._watch.perform(self._perform, tuple(request))]
            finally:
                # `numbers` has ids, so the arguments must live on: in `links` alone if values are shared,
                # since whatever else holds one is then the student's.
                if self._links.is_on:
                    request.clear()
            self._send(wire.RETURNED, reply, numbers)
        except BaseException as error:
            description = _describe(error)
            try:
                cause = error.__cause__ and parts_of(error.__cause__)
                self._send(wire.RAISED, [(*description, type(error), error.args, error, cause)])
            except BaseException:  # its arguments cannot be sent
                self._send(wire.RAISED, [description])

    def _call(
        self,
        numbers: dict[int, int],
        target: Any,
        method: str,
        args: Any,
        kwargs: Any,
        updated: list[object],
        fixed: list[set[int]],
        watched: dict[int, object],
    ) -> tuple[object, ...]:
        """Without a target, `method` is a function of the student's module."""
        function = self.method(self._module if target is None else target, method) if method else target
        # A list or a dictionary with methods of its own, which the test makes in order to call them.
        if (
            isinstance(function, type)
            and issubclass(function, _CONTAINERS)
            and classes.has_own_methods(function)
        ):
            self._whole.add(function)
        if not watched:
            return self._watch.call(function, args, kwargs), *updated
        changes = Changes(watched)
        try:
            return self._watch.call(function, args, kwargs), *updated
        finally:
            found = [changes.found()]
            for number in [n for parts in fixed if parts & found[0].keys() for n in parts]:
                found[0].pop(number, None)  # the test's own stays as it is, so this one goes back as a copy
                numbers.pop(id(watched.pop(number)))
            if found[0]:
                self._send(wire.CHANGES, found, numbers)
            self._links.after_call(watched)

    def _perform(self, operation: str, target: Any, *details: Any) -> object:
        if operation == "load":
            self._top_level.forbid(*details[-1])
            return (self._loader.load(target, *details[:-1]),)
        if operation == "edit":
            return (editing.perform(target, *details),)
        if operation == "module":
            return (self._loader.located(target, f"{details[0]}.")[0],)
        if operation == "aliases":
            return (self._loader.aliases(target),)
        if operation in ("getattr", "setattr", "delattr"):
            target, name = self._loader.located(target, details[0])
            details = (name, *details[1:])
        if operation == "has drawn":
            return (has_drawn(self._token),)
        if operation == "raised":
            raise target
        if operation == "setattr":
            name, value = details
            own = getattr(target, "__dict__", {}).get(name, _ABSENT)
            self._replaced.setdefault((id(target), name), _Replaced(target, own, getattr(target, name, None)))
            setattr(target, name, patches.bound(target, value))
            return (None,)
        if operation == "patch":
            patches.apply(*details[:-2])
            self._notices.listen(*details[-2:])
            return (None,)
        if operation == "keep":
            self._lasting = len(self.objects)
            return (None,)
        if operation == "operate":
            name, *operands = details
            result = getattr(type(target), name)(target, *operands)
            return (None, None) if result is NotImplemented else (result,)
        if operation == "delattr":
            replaced = self._replaced.pop((id(target), details[0]), None)
            if replaced and isinstance(target, types.ModuleType | type):  # how a patch is undone
                self._take_back(details[0], replaced)
            else:
                delattr(target, details[0])
            return (None,)
        return (_OPERATIONS[operation](target, *details),)

    def _announce(self, statement: int) -> None:
        self._send(wire.REACHED, [statement])
        self._receive()

    def _begin_test(self, token: int) -> None:
        """Expire the handles, undo what the last test set, and start the randomness afresh."""
        self._token = token
        self._watch = UseWatch(self._module, self._loader.value_of, self._top_level.computed)
        for (_, name), replaced in self._replaced.items():
            if isinstance(replaced.owner, types.ModuleType | type):
                self._take_back(name, replaced)
        self._replaced, self.handles, self._links = {}, {}, Links()
        self.objects = [self._module, *self.objects[1 : self._lasting]]
        self._numbers = {id(value): number for number, value in enumerate(self.objects)}
        patches.undo()
        self._log.reset()
        self._notices.stop()
        self._notices = Notices(self._log)
        fix_randomness(token)
        twins.begin_test()
        figures.close_all()

    def _take_back(self, name: str, replaced: _Replaced) -> None:
        owner, own, _ = replaced
        delattr(owner, name) if own is _ABSENT else setattr(owner, name, own)

    def _keep(self, value: object) -> int:
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self.objects)
            self.objects.append(value)
        return self._numbers[id(value)]

    def _send(self, kind: int, box: list[Any], arguments: Mapping[int, int] = {}) -> None:
        """The payload is taken out of `box`, so that the caller has no hold on it."""
        ends_turn, links = kind in (wire.RETURNED, wire.RAISED, wire.CALLS), self._links
        if ends_turn and links.is_on and (changed := [links.changed()])[0]:
            try:
                self._send(wire.LINKS_CHANGED, changed, arguments)
            except ValueError:  # a value that the test has merely seen may grow too large, or circular
                links.is_loose = True
        encoder = Encoder(self._keep, arguments, self._whole, None if kind == wire.NEWS else twins.link)
        node = encoder.encode(box.pop())
        if links.is_on and (ends_turn or kind in (wire.CHANGES, wire.LINKS_CHANGED)):
            links.mark(encoder, adds=kind != wire.CALLS, settles=ends_turn)
        flags = wire.PRINTED * self._log.take_news() | wire.SPENT * (threading.active_count() > 1)
        tree = msgspec.msgpack.encode([kind, flags, node])
        arrays = b"".join(encoder.buffers)
        if len(tree) * wire.TREE_SHARE > self._result_bytes or len(arrays) > self._result_bytes:
            megabytes = self._result_bytes / 2**20
            raise ValueError(
                f"the result is too large: the limit is {megabytes:g} MB of arrays "
                f"and {megabytes / wire.TREE_SHARE:g} MB of other data"
            )
        if ends_turn and links.is_on and (kept_and_dropped := links.news()):
            self._send(wire.LINKS, [kept_and_dropped])
        if ends_turn and (news := twins.news()):
            self._send(wire.NEWS, [news])
        if ends_turn and (notices := self._notices.take()):
            self._send(wire.NOTICES, [notices])
        if ends_turn and (texts := patches.take_captured()):
            self._send(wire.CAPTURED, [texts])
        self._replies.write(wire.REPLY.pack(len(tree), len(arrays)) + tree + arrays)
        self._replies.flush()


def _builtin_bases(kind: type) -> list[str]:
    return [base.__name__ for base in kind.__mro__ if base.__module__ == "builtins"]


def _describe(error: BaseException) -> tuple[list[str], str, str, list[tuple[str, int]]]:
    """The error's built-in types, nearest first; its own type; its text; and its frames, innermost last."""
    frames = [(frame.f_code.co_filename, line or 0) for frame, line in traceback.walk_tb(error.__traceback__)]
    traceback.clear_frames(error.__traceback__)  # they may hold all the memory there is
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        frames.append((error.filename, error.lineno))
    try:
        text = str(error)[:2000].encode(errors="replace").decode()
    except BaseException:
        text = ""
    return _builtin_bases(type(error)), type(error).__name__, text, frames[:50] + frames[50:][-50:]
