"""`course.toml` and `assignment.toml`."""

import math
import re
from datetime import datetime, time
from pathlib import Path, PurePosixPath
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from grader.course.cells import as_script, code_cells, read_cells
from grader.course.module_names import PACKAGE_FILE, is_module_name, module_of, script_name
from grader.course.text_files import as_toml, converted, read_table, read_text
from grader.errors import GraderError, choices

T = TypeVar("T", bound=Struct)
ModuleName = Annotated[str, Meta(pattern=r"^\w+(\.\w+)*$")]
Limit = Annotated[float, Meta(gt=0, le=1e6)]

SHEET = "README.md"
PUBLIC_TESTS = "test_public.py"
HIDDEN_TESTS = "test_hidden.py"
MISTAKES = "mistakes.py"
SHOWN = "shown"
"""The folder, beside a student's answer, for the figures and films of its demos."""
RECORDED_MISTAKES = ".mistakes"
RECORDED_EXPECTATIONS = ".expectations"
MEGABYTE = 2**20
MAX_RUBRIC_ITEMS = 100
END_OF_DAY = time(23, 59)
"""What a date without a time means."""
PUBLIC_SEEDS = (0, 2027)
"""The default, and that of the bundled course."""


class LatePolicy(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    percent_per_day: Annotated[float, Meta(ge=0, le=100)] = 0
    """Of the assignment's maximum, for each day begun."""
    grace_minutes: Annotated[int, Meta(ge=0, le=10**6)] = 0
    zero_after_days: Annotated[int, Meta(ge=0)] | None = None


class CourseLatePolicy(LatePolicy, frozen=True, kw_only=True):
    slip_days: Annotated[int, Meta(ge=0, le=365)] = 0
    """The days late that each student is forgiven in the course grade, over the whole term."""
    slip_days_per_assignment: Annotated[int, Meta(ge=1)] | None = None


class Category(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A part of the course grade."""

    assignments: Annotated[tuple[str, ...], Meta(min_length=1)]
    weight: Limit
    drop_lowest: Annotated[int, Meta(ge=0)] = 0
    bonus: bool = False
    """Its weight is then percentage points on top of the others."""
    bonus_questions: tuple[str, ...] = ()
    """Each as ASSIGNMENT.QUESTION. Their points count, but are not part of the maximum."""
    allow_slip_days: bool = True


class CourseFile(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    title: str
    seed: int = 0
    requires: tuple[str, ...] = ()
    preload: tuple[ModuleName, ...] = ()
    provided: tuple[ModuleName, ...] = ()
    timezone: str = ""
    """Such as Europe/Copenhagen. It is that of every time that names none."""
    late: CourseLatePolicy | None = None
    grade: dict[str, Category] = {}
    letters: dict[str, Annotated[float, Meta(ge=0, le=100)]] = {}
    """The least percent that earns each."""


class RubricItem(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True, omit_defaults=True):
    text: str
    points: float
    id: str = ""
    """What marks know it by, if not by its text. So a reworded item has its first text here."""

    @property
    def key(self) -> str:
        return self.id or self.text


class Question(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    points: Annotated[float, Meta(ge=0)]
    title: str = ""
    hints: tuple[str, ...] = ()
    explanation: str = ""
    """Shown once the question's tests pass."""
    manual: bool = False
    """Marked by hand: it has no tests."""
    tests: tuple[str, ...] = ()
    """Patterns for the ids of its tests, in place of markers."""
    forbid: tuple[str, ...] = ()
    """The functions, classes, methods and modules that its answer may not use."""
    rubric: tuple[RubricItem, ...] = ()
    deduct: bool | None = None

    @property
    def deducts(self) -> bool:
        """Whether a mark by rubric starts from full points: by default, if items only take points away."""
        points = [item.points for item in self.rubric]
        return min(points, default=0) < 0 >= max(points, default=0) if self.deduct is None else self.deduct


class AssignmentFile(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    title: str
    file: str | Annotated[tuple[str, ...], Meta(min_length=1)]
    questions: dict[str, Question]
    order: float = math.inf
    files: tuple[str, ...] = ()
    """Patterns for the further files, beside the model answer, that students get."""
    depends_on: tuple[str, ...] = ()
    """Patterns, from the course's root, for files that the tests depend on wherever they lie."""
    deadline: datetime | None = None
    late: LatePolicy | None = None
    """In place of the course's."""
    timeout: Limit = 10
    memory_mb: Limit = 1024
    output_kb: Limit = 16
    result_mb: Limit = 32
    scratch_mb: Limit = 64
    submission_mb: Limit = 50


class Course(CourseFile, frozen=True, kw_only=True):
    root: Path

    @property
    def is_handout(self) -> bool:
        return not (self.root / "solutions").is_dir() and (self.root / "assignments").is_dir()

    @property
    def gradebook(self) -> Path:
        return self.root / "gradebook.sqlite"

    @property
    def terms(self) -> Path:
        """Each of its subfolders is an earlier term, with that term's gradebook."""
        return self.root / "terms"

    def is_archived(self, path: Path) -> bool:
        """A course may also have a package or data of its own that is called `terms`."""
        return path.is_relative_to(self.terms) and any(self.terms.glob(f"*/{self.gradebook.name}"))

    @property
    def state(self) -> Path:
        """The folder of what the grader keeps for itself."""
        return self.root / ".grader"

    def seed_file(self, assignment: str) -> Path:
        """It holds the seed that takes the place of a public one."""
        return self.state / f"{assignment}.seed"

    @property
    def masters(self) -> Path:
        """The folder whose subfolders define the assignments."""
        return self.root / ("assignments" if self.is_handout else "solutions")

    def names(self) -> list[str]:
        folders = self.masters.glob("[!._]*/")
        if self.is_handout:  # students keep folders of their own here
            return sorted(folder.name for folder in folders if (folder / "assignment.toml").exists())
        return sorted(folder.name for folder in folders if any(folder.glob("[!._]*")))

    def assignments(self) -> list["Assignment"]:
        """All assignments, in teaching order."""
        return sorted(map(self.assignment, self.names()), key=lambda assignment: assignment.order)

    def assignment(self, name: str) -> "Assignment":
        name = Path(name).name  # the shell completes a name to assignments/NAME/
        if name not in self.names():
            raise GraderError(f"{self.masters} has no assignment {name!r}. {choices(name, self.names())}")
        path = self.masters / name / "assignment.toml"
        fields = read_toml(path, AssignmentFile)
        first, *others = (fields.file,) if isinstance(fields.file, str) else fields.file
        settings = msgspec.structs.asdict(fields)
        settings.update(file=first, other_answers=tuple(others))
        if notebooks := [file for file in (first, *others) if file.endswith(".ipynb")]:
            if len(notebooks) > 1 or notebooks[0] != Path(notebooks[0]).name:
                raise GraderError(f"{path}: `file` may name one notebook, which lies beside this file.")
            others = [file for file in (first, *others) if file != notebooks[0]]
            settings.update(file=script_name(notebooks[0]), other_answers=tuple(others), master=notebooks[0])
        assignment = Assignment(course=self._seeded_for(name), name=name, **settings)
        _check(assignment, path)
        return assignment

    def _seeded_for(self, assignment: str) -> "Course":
        if self.seed not in PUBLIC_SEEDS or not (path := self.seed_file(assignment)).exists():
            return self
        try:
            return msgspec.structs.replace(self, seed=int(read_text(path)))
        except ValueError:
            raise GraderError(f"{path} is damaged. Delete it: the next batch writes it again.") from None


class Assignment(AssignmentFile, frozen=True, kw_only=True):
    course: Course
    name: str
    file: str
    """The first answer file: the one that `student` and the notebook stand for."""
    other_answers: tuple[str, ...] = ()
    master: str = ""
    """The notebook that is the master copy, if one is. `file` is then the name of its code as a script."""

    @property
    def folder(self) -> Path:
        """Where its tests are."""
        return self.course.masters / self.name

    @property
    def workspace(self) -> Path:
        """Where a student edits it."""
        return self.course.root / "assignments" / self.name

    @property
    def manual_questions(self) -> list[str]:
        """The names of those that are marked by hand, in order."""
        return [name for name, question in self.questions.items() if question.manual]

    @property
    def answer_files(self) -> tuple[str, ...]:
        return (self.file, *self.other_answers)

    @property
    def package_files(self) -> list[str]:
        """The `__init__.py` of each package that holds an answer file, unless it is one itself."""
        folders = (folder for file in self.answer_files for folder in PurePosixPath(file).parents[:-1])
        return sorted({f"{folder}/{PACKAGE_FILE}" for folder in folders} - set(self.answer_files))

    @property
    def module(self) -> str:
        return module_of(self.file)

    @property
    def package(self) -> str:
        """The one that holds the first answer file, if any."""
        return self.file.rpartition("/")[0].replace("/", ".")

    @property
    def notebook(self) -> str:
        return self.master or f"{self.module.rpartition('.')[2]}.ipynb"

    @property
    def edited_files(self) -> tuple[str, ...]:
        """The answer files under the names that they have in a folder."""
        return (self.master or self.file, *self.other_answers)

    def qualified(self, file: str, name: str) -> str:
        """What tests, lending and feedback call a name of an answer file's: `area`, but `ops.mul`."""
        return name if file == self.file else f"{module_of(file)}.{name}"

    @property
    def max_score(self) -> float:
        return math.fsum(question.points for question in self.questions.values())

    def question_title(self, name: str) -> str:
        """What pages call a question. Commands call it by its name."""
        return self.questions[name].title or name

    @property
    def late_rule(self) -> str:
        """The late policy in a sentence."""
        policy = self.late or self.course.late or LatePolicy()
        rule = f"Each day begun after the deadline costs {policy.percent_per_day:g}% of the maximum score"
        parts = [rule] if policy.percent_per_day else []
        if (days := policy.zero_after_days) is not None:
            late = f"more than {days} day{'s' * (days > 1)} late" if days else "late"
            parts.append(f"work that is {late} scores 0")
        if parts and policy.grace_minutes:
            parts.append(f"work up to {policy.grace_minutes} min late counts as in time")
        sentence = "; ".join(parts) or "late work loses no points"
        return f"{sentence[0].upper()}{sentence[1:]}."

    @property
    def hidden_test_files(self) -> list[str]:
        """`test_hidden.py`, and any other but the public one that a question's `tests` name."""
        patterns = (
            test.partition("::")[0] for question in self.questions.values() for test in question.tests
        )
        paths = (
            path
            for pattern in (HIDDEN_TESTS, *patterns)
            if pattern.endswith(".py")
            for path in self.folder.glob(pattern)
        )
        names = {path.relative_to(self.folder).as_posix() for path in paths}
        return sorted(names - {PUBLIC_TESTS, *self.answer_files, MISTAKES})

    def question(self, name: str) -> Question:
        if name not in self.questions:
            path = self.folder / "assignment.toml"
            raise GraderError(f"{path} has no question {name!r}. {choices(name, self.questions)}")
        return self.questions[name]

    def model_answer(self, file: str = "") -> str:
        """The text of one answer file, by default the first."""
        if self.course.is_handout:
            raise GraderError(f"{self.course.root} is a handout: it has no solutions/ folder.")
        if self.master and file in ("", self.file):
            path = self.folder / self.master
            return as_script(code_cells(read_cells(read_text(path), path), path))
        return read_text(self.folder / (file or self.file))

    def model_answers(self) -> dict[str, str]:
        return {file: self.model_answer(file) for file in self.answer_files}

    def given_files(self) -> dict[str, bytes]:
        """The files that `files` names and the `package_files`, by their path in the assignment's folder."""
        paths = {path for pattern in self.files for path in self.folder.glob(pattern) if path.is_file()}
        paths |= {path for name in self.package_files if (path := self.folder / name).is_file()}
        found = {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in sorted(paths)}
        return dict.fromkeys(self.package_files, b"") | found


def find_course(start: Path | None = None) -> Course:
    """The course that `start`, by default the working directory, lies in."""
    start = (start or Path.cwd()).resolve()
    for folder in (start, *start.parents):
        if (folder / "course.toml").is_file():
            fields = read_toml(folder / "course.toml", CourseFile)
            return Course(root=folder, **msgspec.structs.asdict(fields))
    raise GraderError(
        f"There is no course.toml in {start} or above it. Go into a course, or start one: grader init DIR"
    )


def nearest_course() -> Course:
    """That of the working directory, or else the one that this grader lies in, as a handout's does."""
    try:
        return find_course()
    except GraderError:
        if ((home := Path(__file__).resolve().parents[2]) / "course.toml").is_file():
            return find_course(home)
        raise


def draw_seed() -> int:
    import secrets

    return 10**17 + secrets.randbelow(9 * 10**17)


def settings_as_toml(course: Course) -> str:
    """Those that a copy of the course needs for running tests, but for the seed."""
    keys = ("title", "requires", "preload", "provided")
    return "".join(f"{key} = {as_toml(getattr(course, key))}\n" for key in keys)


def read_toml(path: Path, schema: type[T]) -> T:
    table = read_table(path)
    # One table at a time, since msgspec does not say in which question a fault lies.
    for key, kind in (("questions", Question), ("grade", Category)):
        for name, part in table[key].items() if isinstance(table.get(key), dict) else ():
            converted(part, kind, f"{path}, [{key}.{name}]", schema)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", str(table.get("deadline"))):
        table["deadline"] = f"{table['deadline']}T{END_OF_DAY}"
    if "late" in table:
        converted(
            table["late"], CourseLatePolicy if schema is CourseFile else LatePolicy, f"{path}, [late]", schema
        )
    return converted(table, schema, str(path), schema)


def check_rubric(question: Question, where: str) -> None:
    if question.rubric and not question.manual:
        raise GraderError(f"{where}: a `rubric` is for a question marked by hand. Add `manual = true`.")
    if len(question.rubric) > MAX_RUBRIC_ITEMS:
        raise GraderError(f"{where}: a `rubric` has at most {MAX_RUBRIC_ITEMS} items.")
    texts, keys = [item.text for item in question.rubric], [item.key for item in question.rubric]
    for item in question.rubric:
        if not item.text.strip() or not abs(item.points) <= 1e6:
            raise GraderError(f"{where}: each item of a `rubric` needs a text and a number of points.")
        if texts.count(item.text) > 1 or keys.count(item.key) > 1:
            raise GraderError(f"{where}: another item of the `rubric` has the text or id of {item.text!r}.")


def _check(assignment: Assignment, path: Path) -> None:
    for file in assignment.answer_files:
        if not (file.endswith(".py") and all(map(is_module_name, file.removesuffix(".py").split("/")))):
            raise GraderError(
                f"{path}: `file` must be a module's name with .py, "
                f"such as cart.py or shop/cart.py, not {file!r}."
            )
    modules = [module_of(file).lower() for file in (*assignment.answer_files, *assignment.package_files)]
    if repeated := [module for module in modules if modules.count(module) > 1]:
        raise GraderError(f"{path}: `file` names the module {repeated[0]} twice.")
    if not assignment.questions:
        raise GraderError(f"{path} has no question. Add a table such as [questions.first], with `points`.")
    if not math.isfinite(assignment.max_score):
        raise GraderError(f"{path}: `points` must be a finite number.")
    for name, question in assignment.questions.items():
        check_rubric(question, where := f"{path}, [questions.{name}]")
        if question.explanation and question.manual:
            raise GraderError(f"{where}: an `explanation` is shown when tests pass, and this has none.")
    for pattern in assignment.files:
        if not pattern or Path(pattern).is_absolute() or ".." in Path(pattern).parts:
            raise GraderError(f"{path}: `files` must name files inside its own folder, not {pattern!r}.")
        matches = {
            match.relative_to(assignment.folder).as_posix() for match in assignment.folder.glob(pattern)
        }
        if not matches:
            raise GraderError(f"{path}: `files` has {pattern!r}, which matches no file.")
        answers = (*assignment.answer_files, assignment.master)
        secrets = matches & {*answers, MISTAKES, *assignment.hidden_test_files}
        if secrets and not assignment.course.is_handout:
            raise GraderError(f"{path}: {pattern!r} in `files` would give students {min(secrets)}.")
