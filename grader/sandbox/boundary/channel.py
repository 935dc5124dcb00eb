"""The two pipes to a student's process."""

import contextlib
from collections.abc import Callable
from typing import IO

from grader.sandbox.boundary.inbound import BadMessage
from grader.sandbox.failures import Ended
from grader.sandbox.guest import wire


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
        return self._read(tree), self._read(arrays) if arrays else b""

    def close(self) -> None:
        self._replies.close()
        with contextlib.suppress(OSError):
            self._requests.close()

    def _read(self, size: int) -> bytes:
        data = self._replies.read(size)
        if len(data) < size:
            raise Ended
        return data
