"""Who is in the class. A person is one record, and each id that an LMS has for them is an alias of it."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.errors import GraderError, choices
from grader.lms import columns
from grader.lms.gradesheets import lms_of, student_rows
from grader.lms.handins import Lms, Person, Receipt
from grader.lms.tables import Row, Table, read_table
from grader.lms.values import folded, group_spelling
from grader.lms.worksheets import PARTICIPANT, standings, worksheet_of

_INTERNAL = ("canvas", "moodle")
"""Kinds of id that are an LMS's own counter, and equal another kind only by chance."""
_GROUP_WORD = re.compile(r"^(?:group|gruppe|team)0*(?=\d)")


class RosterMatch(NamedTuple):
    people: Sequence[Person] = ()
    by: str = ""
    """id, group or name."""
    problem: str = ""
    """Why nobody was found, or why those found are in doubt."""


class _Group(NamedTuple):
    category: str
    spelling: str


class Roster:
    def __init__(self, people: Iterable[Person]) -> None:
        self.people = list(people)
        self._kinds = {kind for person in self.people for kind in person.ids}
        self._by_id: dict[str, list[tuple[str, Person]]] = defaultdict(list)
        self._by_name: dict[str, list[Person]] = defaultdict(list)
        self._by_group: dict[str, dict[_Group, list[Person]]] = defaultdict(dict)
        for person in self.people:
            for kind, value in (*person.ids.items(), ("own", person.id)):
                self._by_id[_id_key(value)].append((kind, person))
            if mailbox := person.ids.get("email", "").partition("@")[0]:
                self._by_id[_id_key(mailbox)].append(("mailbox", person))
            for key in _name_keys(person.name):
                self._by_name[key].append(person)
            for category, group in (person.groups or {"": person.group}).items():
                if spelling := _spelling(group):
                    alike = self._by_group[_group_key(group)]
                    alike.setdefault(_Group(category, spelling), []).append(person)

    @classmethod
    def of(cls, receipts: Iterable[Receipt]) -> "Roster":
        """The people whom a gradebook knows. Each one's id is the `student` of the receipt."""
        return cls(
            Person(
                id=r.student, name=r.name, ids=({"id": r.person} if r.person else {}) | r.ids, group=r.group
            )
            for r in receipts
        )

    def without_times(self) -> "Roster":
        """Less what a worksheet says of the hand-ins, which holds only for the download that it came with."""
        return Roster(replace(person, handed_in=None, draft="", extension="") for person in self.people)

    def without_worksheet(self) -> "Roster":
        """Less what holds for one Moodle assignment only."""
        return Roster(
            replace(p, ids={kind: value for kind, value in p.ids.items() if kind != "moodle"})
            for p in self.without_times().people
        )

    def knows(self, name: str) -> bool:
        """Whether a file or folder of this name would be someone's."""
        return bool(self._with_id(name) or self._with_name(name) or self._groups_called(name))

    def confirms_canvas(self, user: str, name: str) -> bool:
        """Whether the person with this Canvas id has this name, or is in a group of this name."""
        return any(_is_called(person, name) for person in self._with_id(user, only=("canvas", "id")))

    def find(self, text: str) -> Person:
        """By any id, or else by name."""
        exact = [p for kind, p in self._by_id.get(_id_key(text), ()) if kind == "own" and p.id == text]
        return self._only(exact or self._with_id(text) or self._with_name(text), text)

    def named_in(self, row: Row) -> Person:
        """The person whom a row of another table is about."""
        person = person_in(row)
        try:
            if list(person.ids) in ([], ["id"]):
                found = self.find(person.id)
            else:
                holders = self._with_ids(person.ids, person.name) or self._with_id(person.ids.get("id", ""))
                found = self._only(holders, person.id)
        except GraderError as error:
            raise row.error(str(error)) from None
        if found.name and (namesakes := self._with_name(person.name)) and found not in namesakes:
            raise row.error(f"{person.id} is {found.name}, but {person.name} is {_listed(namesakes, 'or')}.")
        return found

    def match(self, receipt: Receipt) -> RosterMatch:
        """Whose hand-in it is. A name decides only if the hand-in has no id that this roster could know."""
        label = receipt.name or receipt.student
        found = self._with_ids(receipt.ids, label)
        groups = self._groups_called(label) if receipt.lms is not Lms.GRADESCOPE else {}
        if receipt.lms is Lms.CANVAS:  # it writes `Team 1.2` as team12, but with a member's id
            alike = self._by_group.get(_group_key(label), {})
            own = {group.spelling for group, people in alike.items() if any(p in people for p in found)}
            groups = {group: people for group, people in alike.items() if group.spelling in own} or groups
        members = next(iter(groups.values()), [])
        if len({group.spelling for group in groups}) > 1:
            return RosterMatch(problem=f"Several groups could be called {label}.")
        if any(others != members for others in groups.values()):
            categories = " and ".join(group.category for group in groups)
            return RosterMatch(problem=f"{categories} both have a {label}. Delete one of the columns.")
        if receipt.lms is Lms.MOODLE:  # groups are numbered apart from participants, so a number may be both
            found = [p for p in found if not members and _may_be_own_folder(p, label)]
        if len(found) > 1:
            return RosterMatch(problem=f"{_listed(found)} both have this id.")
        if found:
            if receipt.lms is Lms.CANVAS and found[0] in members:
                return RosterMatch(members, "group")
            return RosterMatch(found, "id", _other_name(receipt, found[0]))
        if members:
            return RosterMatch(members, "group")
        if self._kinds & receipt.ids.keys() - {"id"}:
            return RosterMatch()
        found = self._with_name(label)
        return (
            RosterMatch(problem=f"{_listed(found)} have the same name.")
            if found[1:]
            else RosterMatch(found, "name")
        )

    def _groups_called(self, name: str) -> dict[_Group, list[Person]]:
        """Those spelt so. Failing that, those with these letters and numbers: a file's name loses symbols."""
        alike, spelling = self._by_group.get(_group_key(name), {}), _spelling(name)
        numbers = re.findall(r"\d+", spelling)
        exact = {group: people for group, people in alike.items() if group.spelling == spelling}
        if not folded(spelling):  # a name of symbols alone is like no other
            return exact
        return exact or {
            g: people for g, people in alike.items() if re.findall(r"\d+", g.spelling) == numbers
        }

    def _with_ids(self, ids: dict[str, str], name: str) -> list[Person]:
        """Ids are compared with their own kind. Failing that, with the kinds that may stand for it."""
        same = [p for kind, value in ids.items() if kind != "id" for p in self._with_id(value, only=(kind,))]
        others = []
        for kind, value in ids.items():
            if kind == "id":
                others += self._with_id(value, without=(*_INTERNAL, "own"))
                others += [
                    p for p in self._with_id(value, only=("canvas",)) if name == value or _agrees(p, name)
                ]
            elif kind not in _INTERNAL and kind not in self._kinds:
                others += self._with_id(value, without=(*_INTERNAL, "own"))
                if kind == "email":
                    others += self._with_id(value.partition("@")[0], only=("username", "id"))
            elif kind not in self._kinds:
                others += [p for p in self._with_id(value, only=("id",)) if _agrees(p, name)]
        return _distinct(same or others)

    def _with_id(self, value: str, only: Sequence[str] = (), without: Sequence[str] = ()) -> list[Person]:
        found = [
            (kind, person)
            for kind, person in self._by_id.get(_id_key(value), ())
            if kind not in without and (kind in only or not only)
        ]
        exact = [person for kind, person in found if person.ids.get(kind) == value]
        return _distinct(exact or [p for kind, p in found if kind != "mailbox"] or [p for _, p in found])

    def _with_name(self, name: str) -> list[Person]:
        return _distinct([person for key in _name_keys(name) for person in self._by_name.get(key, ())])

    def _only(self, found: list[Person], text: str) -> Person:
        if len(found) > 1:
            raise GraderError(f"{text!r} may be {_listed(found, 'or')}. Give the id.")
        if not found:
            advice = choices(text, (person.id for person in self.people))
            raise GraderError(f"There is no student {text!r}. {advice if len(advice) < 200 else ''}".strip())
        return found[0]


def read_roster(path: Path) -> Roster:
    table = read_table(path)
    sheet = worksheet_of(table)
    said = standings(table, sheet) if sheet else {}
    people = {
        person.id: replace(person, **said[row.line]._asdict()) if said else person
        for person, row in people_in(table)
    }
    if not people:
        raise GraderError(f"{path} lists nobody.")
    return Roster(people.values())


def person_in(row: Row) -> Person:
    return _layout(row.table).person(row)


def people_in(table: Table) -> list[tuple[Person, Row]]:
    """Each student's row. A person may have several only if they all say the same of them."""
    layout = _layout(table)
    rows = [(layout.person(row), row) for row in student_rows(table, layout.lms)]
    first: dict[str, tuple[Person, Row]] = {}
    for person, row in rows:
        earlier, earlier_row = first.setdefault(person.id, (person, row))
        if earlier != person:
            raise row.error(f"{person.id} is also on line {earlier_row.line}, with other details.")
    return rows


class _Layout:
    """The columns of a table that say who a row is about."""

    def __init__(self, table: Table) -> None:
        self.lms = lms_of(table)
        found = {kind: table.column(*headers) for kind, headers in columns.ID_HEADERS.items()}
        names = [table.column(*columns.FULL_NAME)]
        if names == [None]:
            names = [table.column(*columns.FIRST_NAME), table.column(*columns.LAST_NAME)]
        if not any(column is not None for column in names) and table.column("student") != found["id"]:
            names = [table.column("student")]
        if self.lms is Lms.CANVAS:
            found |= {"canvas": found["id"], "id": None}
        group = table.column(*columns.GROUP)
        if sheet := worksheet_of(table):
            found = {kind: column for kind, column in found.items() if column != sheet.identifier}
            found |= {"email": sheet.email or found.get("email"), "moodle": sheet.identifier}
            names = [sheet.name] if sheet.name else names
            group = sheet.group or group
        self.ids = {kind: column for kind, column in found.items() if column is not None}
        self.names = [column for column in names if column is not None]
        # Brightspace heads the column with the name of the groups' category.
        categories = [
            i for i, h in enumerate(table.headers) if re.search(r"(?i)(groups?|gruppe[nr]?|teams)$", h)
        ]
        self.groups = categories if group is None else [group]
        if not self.ids and not self.names:
            raise GraderError(
                f"{table.path} needs a header row with a column student, id, username, email or name. "
                f"It has: {table.listed_headers}. If it is Moodle's worksheet, give it with all its columns, "
                "in their order."
            )

    def person(self, row: Row) -> Person:
        ids = {kind: value for kind, column in self.ids.items() if (value := _id_in(row, column, kind))}
        name = " ".join(word for column in self.names for word in row[column].split())
        if not self.names and " " in ids.get("id", ""):  # a column "student" may hold either
            name = ids["id"]
        if not ids and not name:
            raise row.error("it does not say which student it is about.")
        groups = {row.table.headers[column]: row[column] for column in self.groups if row[column]}
        person = Person(id=next(iter(ids.values()), name), name=name, ids=ids)
        return (
            replace(person, groups=groups)
            if self.groups[1:]
            else replace(person, group="".join(groups.values()))
        )


_layout = functools.lru_cache(maxsize=4)(_Layout)


def _id_in(row: Row, column: int, kind: str) -> str:
    value = row[column].removeprefix("#")
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", value, re.IGNORECASE):
        raise row.error(f"a spreadsheet has rounded an id to {value}. Format the column as text.")
    if kind == "moodle" and (match := PARTICIPANT.fullmatch(value)):
        return match[2]
    if re.fullmatch(r"(\d+|\d{1,3}([,. '’]\d{3})+)([.,]00?)?", value):  # formatted as a number
        return re.sub(r"\D", "", re.sub(r"[.,]00?$", "", value))
    return "" if value == "-" else value


def _id_key(value: str) -> str:
    """Ids have no case, and Excel drops their leading zeros."""
    key = unicodedata.normalize("NFC", value).strip().removeprefix("#").casefold()
    return key.lstrip("0") or "0" if key.isdigit() else key


def _name_keys(name: str) -> set[str]:
    """Ada Quill is also "Quill, Ada", and quillada to Canvas."""
    last, comma, first = name.partition(",")
    words = f"{first} {last}".split() if comma else name.split()
    return {folded("".join(words[i:] + words[:i])) for i in range(min(len(words), 8))} - {""}


def _group_key(group: str) -> str:
    return _GROUP_WORD.sub("", folded(group))


def _spelling(group: str) -> str:
    return _GROUP_WORD.sub("", group_spelling(group))


def _is_called(person: Person, name: str) -> bool:
    """By their own name, or their group's."""
    groups = set(map(_group_key, (person.group, *person.groups.values()))) - {""}
    return _group_key(name) in groups or bool(_name_keys(person.name) & _name_keys(name))


def _agrees(person: Person, name: str) -> bool:
    return not person.name or _is_called(person, name)


def _shares_a_name(person: Person, label: str) -> bool:
    """An LMS may show more or fewer of a person's names than its export does."""
    words = {word for word in map(folded, person.name.split()) if word[1:]} | _name_keys(person.name)
    return not person.name or any(word in folded(label) for word in words)


def _may_be_own_folder(person: Person, label: str) -> bool:
    """Older Moodles give each member of a group a copy, `Team 3-Ada Quill`. Newer ones name only groups."""
    return not person.group or label.startswith(f"{person.group}-") or _shares_a_name(person, label)


def _other_name(receipt: Receipt, person: Person) -> str:
    """Canvas and Moodle name a group's work after the group, beside a number that is, or may be, a user's."""
    if (
        receipt.lms not in (Lms.CANVAS, Lms.MOODLE)
        or not receipt.name
        or _shares_a_name(person, receipt.name)
    ):
        return ""
    return (
        f"It is named {receipt.name}, but has the id of {person.name}. "
        "If it is a group's, give a roster with the groups."
    )


def _distinct(people: list[Person]) -> list[Person]:
    return list({person.id: person for person in people}.values())


def _listed(people: list[Person], word: str = "and") -> str:
    return f" {word} ".join(person.id for person in people[:5])
