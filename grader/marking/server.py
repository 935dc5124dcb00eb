"""Serving the app."""

import contextlib
import errno
import ipaddress
import logging
import socket
from collections.abc import Iterator
from typing import Any, NamedTuple

from waitress.server import create_server

from grader.course.config import Course
from grader.errors import GraderError
from grader.marking.app import MAX_REQUEST, create_app
from grader.marking.markers import Team
from grader.results.gradebook import Gradebook

PORT = 8765


class Listening(NamedTuple):
    server: Any
    address: str
    """What each link begins with."""
    is_local: bool


@contextlib.contextmanager
def listening(course: Course, team: Team, host: str, port: int | None) -> Iterator[Listening]:
    """Without a port, it is the usual one or, if that is taken, any."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a few pictures at once are no trouble
    with Gradebook(course, create=True) as book, _socket(host, port) as listener:
        bound, port = ipaddress.ip_address(listener.getsockname()[0]), listener.getsockname()[1]
        name = socket.gethostname() if bound.is_unspecified else host
        app = create_app(course, book, team, [name])
        server = create_server(
            app, sockets=[listener], threads=8, connection_limit=500, max_request_body_size=MAX_REQUEST
        )
        try:
            yield Listening(
                server, f"http://{f'[{name}]' if ':' in name else name}:{port}", bound.is_loopback
            )
        finally:
            server.close()


def _socket(host: str, port: int | None) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, PORT if port is None else port), family=family)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _socket(host, 0)
        raise GraderError(f"Cannot listen on {host}: {error.strerror}.") from None
