"""A class's download, as a list of who handed in what."""

from collections.abc import Callable
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from grader.submissions.listing import FileListing
from grader.submissions.model import Submission, Unreadable


class Lms(StrEnum):
    PLAIN = "plain"
    CANVAS = "Canvas"
    MOODLE = "Moodle"
    BRIGHTSPACE = "Brightspace"
    BLACKBOARD = "Blackboard"
    GRADESCOPE = "Gradescope"
    GIT = "git"


class Receipt(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What is known of a hand-in without opening it. Plain data, which a gradebook can keep."""

    student: str
    """Unique in a download: the id that the LMS's grade import joins on, or the file's or folder's name."""
    lms: Lms = Lms.PLAIN
    name: str = ""
    ids: dict[str, str] = {}
    """By kind: see `Person.ids`."""
    person: str = ""
    """The roster's id for them, which is the same in every assignment."""
    group: str = ""
    handed_in: datetime | None = None
    """Without a time zone where the LMS gives only its own clock's time."""
    late: bool = False
    """The LMS says so."""
    file_id: int = 0
    """Canvas's id of the newest file. These ids rise with time, which Canvas does not give."""
    draft: str = ""
    """Moodle's status, if that is not "submitted"."""
    extension: str = ""
    """Moodle's words for a deadline of their own."""
    attempts: int = 1
    feedback_folder: str = ""
    """Where the LMS expects their feedback in a zip."""
    notes: tuple[str, ...] = ()
    """What the instructor should check."""


def timed_as(receipt: Receipt, source: "Receipt | Person") -> Receipt:
    """With what a worksheet said of the hand-in."""
    return replace(receipt, handed_in=source.handed_in, draft=source.draft, extension=source.extension)


class HandIn(NamedTuple):
    receipt: Receipt
    load: Callable[[], Submission | Unreadable]
    """Reads the files. It never raises because of what they hold."""


class Stray(Struct, frozen=True):
    """An entry of a download that is no student's."""

    entry: str
    cause: str


class Person(Struct, frozen=True, kw_only=True):
    """One row of a roster."""

    id: str
    """The most lasting of their ids."""
    name: str = ""
    ids: dict[str, str] = {}
    """By kind: id, username, number, email, github, canvas, moodle."""
    group: str = ""
    groups: dict[str, str] = {}
    """In place of `group`, by category, if the roster has several."""
    handed_in: datetime | None = None
    """Moodle's worksheet has the time that its download lacks, and the next two: see `Receipt`."""
    draft: str = ""
    extension: str = ""


class Download(NamedTuple):
    lms: Lms
    hand_ins: list[HandIn]
    """Sorted by student. Each known member of a group has one."""
    strays: list[Stray]
    absent: list[Receipt]
    """Those on the roster whom the download lacks, with the ids and any time that a hand-in would have."""
    uploads: dict[str, Callable[[], FileListing]]
    """By student, a way to list all that they uploaded."""
