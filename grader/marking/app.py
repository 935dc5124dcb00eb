"""The app, and what every request to it must pass."""

import ipaddress
from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit

import flask
from werkzeug.exceptions import HTTPException

from grader.course.config import MEGABYTE, Course
from grader.errors import GraderError
from grader.marking import answer_pages, class_pages, decision_forms
from grader.marking.markers import Team
from grader.marking.site import Site, page, reply, site
from grader.results.gradebook import Gradebook

MAX_REQUEST = 20 * MEGABYTE
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app(course: Course, book: Gradebook, team: Team, host_names: Collection[str] = ()) -> flask.Flask:
    """Each address begins with a marker's secret. A cookie would go to every server on this machine."""
    app = flask.Flask(__name__, static_url_path="/<secret>/.static")
    app.config.update(MAX_CONTENT_LENGTH=MAX_REQUEST, HOST_NAMES={"localhost", *map(str.lower, host_names)})
    app.view_functions["static"] = lambda filename: app.send_static_file(filename)
    app.extensions["site"] = Site(course, book, team)
    for module in (class_pages, answer_pages, decision_forms):
        app.register_blueprint(module.routes, url_prefix="/<secret>")
    app.before_request(_admit)
    app.url_defaults(lambda endpoint, values: values.setdefault("secret", flask.g.marker.secret))
    app.after_request(_with_headers)
    for kind in (GraderError, OSError, HTTPException):
        app.register_error_handler(kind, _explained)
    return app


def _admit() -> None:
    request = flask.request
    if not _is_our_host(request.host):
        flask.abort(403, "This server does not go by that name.")
    # A link in an email may open a page. Nothing else may come from another site.
    is_visit = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not is_visit
    if is_foreign or request.headers.get("Origin", f"//{request.host}").partition("//")[2] != request.host:
        flask.abort(403, "This request comes from another site.")
    if not (marker := site().team.with_secret(request.path.split("/")[1])):
        flask.abort(403, "Open the link that `grader serve` printed for you.")
    flask.g.marker = marker
    (request.view_args or {}).pop("secret", None)


def _is_our_host(host: str) -> bool:
    """Another site can make a name of its own lead here, but not a numeric address."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name in flask.current_app.config["HOST_NAMES"] or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def _with_headers(response: flask.Response) -> flask.Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _explained(error: Exception) -> Any:
    status, text = (
        (error.code or 400, error.description) if isinstance(error, HTTPException) else (400, str(error))
    )
    if "marker" not in flask.g:
        return flask.Response(text, status, content_type="text/plain; charset=utf-8")
    if flask.request.method == "POST":
        return reply(status, error=text)
    return page("problem", problem=text), status
