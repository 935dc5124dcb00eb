"""Who may mark, by which secret link, and which answer each of them has open."""

import hmac
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from grader.course.config import Course
from grader.errors import GraderError
from grader.saving import draft_of

AWAY_AFTER = 90
"""Seconds. An open page calls every few, and a tab in the background once a minute."""


@dataclass(eq=False)
class Marker:
    name: str
    secret: str
    is_instructor: bool
    questions: tuple[str, ...]
    """Those that they have a share of. Empty for all."""
    hides_names: bool
    place: tuple[str, ...] = ()
    """The assignment, the question and the fingerprint of the answer that they had open last."""
    seen_at: float = 0


class _Secrets(msgspec.Struct):
    salt: str
    links: dict[str, str] = {}


class Team:
    def __init__(
        self,
        course: Course,
        instructor: str,
        markers: Sequence[str] = (),
        hide_names: bool = False,
        new_links: bool = False,
    ) -> None:
        """Each of `markers` is a name, which a colon and some questions may follow: `Ada:essay,plot`."""
        shares = {}
        for name, _, questions in (marker.partition(":") for marker in markers):
            if not name.strip() or name.strip() in shares:
                raise GraderError(f"Each marker needs a name of their own, and {name!r} is not one.")
            shares[name.strip()] = tuple(filter(None, map(str.strip, questions.split(","))))
        kept = _kept_secrets(course, [instructor, *shares], new_links)
        self._salt, self.must_hide_names = kept.salt.encode(), hide_names
        self.members = [
            Marker(name, kept.links[name], name == instructor, shares.get(name, ()), hide_names)
            for name in dict.fromkeys([instructor, *shares])
        ]
        self._sharing = [marker for marker in self.members if marker.name in shares]

    def with_secret(self, secret: str) -> Marker | None:
        given = secret.encode(errors="replace")
        return next((m for m in self.members if hmac.compare_digest(m.secret.encode(), given)), None)

    def sharing(self, question: str) -> list[Marker]:
        """Those among whom a question is divided. The instructor is one only if named as a marker."""
        return [marker for marker in self._sharing if question in marker.questions or not marker.questions]

    def alias(self, assignment: str, student: str) -> str:
        """What stands for a student in addresses, and wherever names are hidden."""
        return hmac.digest(self._salt, f"{assignment}/{student}".encode(), "sha256").hex()[:16]

    def arrive(self, marker: Marker, *place: str) -> None:
        marker.place, marker.seen_at = place, time.monotonic()

    def others_at(self, marker: Marker) -> dict[tuple[str, ...], list[str]]:
        """By place, the names of the other markers who are there."""
        found: dict[tuple[str, ...], list[str]] = {}
        for other in self.members:
            if other is not marker and time.monotonic() < other.seen_at + AWAY_AFTER:
                found.setdefault(other.place, []).append(other.name)
        return found


def _kept_secrets(course: Course, names: list[str], new_links: bool) -> _Secrets:
    """A link outlasts a restart, so that an open page can go on saving."""
    path = course.state / "links.json"
    try:
        kept = msgspec.json.decode(path.read_bytes(), type=_Secrets)
    except (FileNotFoundError, msgspec.DecodeError):
        kept = _Secrets(secrets.token_hex())
    kept.links = {name: secrets.token_urlsafe(24) for name in names} | ({} if new_links else kept.links)
    path.parent.mkdir(exist_ok=True)
    with draft_of(path) as draft:
        draft.chmod(0o600)
        draft.write_bytes(msgspec.json.encode(kept))
    return kept
