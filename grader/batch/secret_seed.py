"""A secret seed for an assignment whose course has none, or has one that anybody can look up."""

from collections.abc import Callable

from grader.course.config import PUBLIC_SEEDS, Assignment, Course, draw_seed
from grader.errors import GraderError
from grader.saving import draft_of

_ADVICE = "set `seed` in course.toml to a long random number"


def with_secret_seed(course: Course, name: str, tell: Callable[[str], None]) -> Assignment:
    """The assignment, ready for other people's code. If it has results, it keeps the seed that gave them."""
    assignment = course.assignment(name)
    if course.is_handout or course.seed not in PUBLIC_SEEDS:
        return assignment
    name, path = assignment.name, course.seed_file(assignment.name)
    earlier = _seed_of_results(assignment)
    if earlier in PUBLIC_SEEDS:
        tell(
            f"{name} keeps the public seed of its results, so a submission could compute the hidden "
            f"instances. To regrade with secret ones, {_ADVICE}."
        )
    try:
        if earlier is not None and earlier != assignment.course.seed:
            _keep(course, name, earlier, replace=True)
        elif earlier is None and not path.exists() and _keep(course, name, draw_seed(), replace=False):
            tell(
                f"course.toml has no secret `seed`, so one was drawn for {name}. "
                f"It is kept in {path}, which git ignores."
            )
    except OSError as error:
        raise GraderError(
            f"A secret seed cannot be kept in {path}: {error.strerror}. Or {_ADVICE}."
        ) from None
    return course.assignment(name)


def _keep(course: Course, name: str, seed: int, replace: bool) -> bool:
    """False if another command came first."""
    from filelock import FileLock

    path = course.seed_file(name)
    with FileLock(course.state / "seeds.lock"):
        if path.exists() and not replace:
            return False
        (course.state / ".gitignore").write_text("*\n", encoding="utf-8")
        with draft_of(path) as draft:
            draft.chmod(draft.stat().st_mode & 0o660)  # as the gradebook
            draft.write_text(f"{seed}\n", encoding="utf-8")
    return True


def _seed_of_results(assignment: Assignment) -> int | None:
    if not assignment.course.gradebook.exists():
        return None
    from grader.results.gradebook import Gradebook
    from grader.results.gradebook.suite_version import SEED

    with Gradebook(assignment.course) as book:
        suite = book.latest_suite(assignment.name)
        return int(book.suite_parts(suite)[SEED]) if suite else None
