"""A class with every kind of hand-in, and ways to write and read its report."""

from html import unescape

from courses import MODEL, answer

from grader.reports.class_report import write_report
from grader.reports.class_report.students import read_students
from grader.results.gradebook import Decision, Gradebook, read_grades

MARKUP = "<img src=x onerror=alert(1)>"
ODD_ID = "x#1?%41&'\"<b>é"
MEDIAN = "return sorted(numbers)[len(numbers) // 2]"
HELPER = """
    def average(numbers):
        queue, carried, seen = list(numbers), 0.0, 0
        while len(queue) > 0 and seen < 10**9:
            head, queue = queue[0], queue[1:]
            seen, step = seen + 1, (head - carried) / (seen + 1)
            carried = carried + step if abs(step) > 0 else carried
        assert seen == len(numbers) and not queue, (seen, len(queue))
        return float(carried * seen) / max(seen, 1)
"""
USES_HELPER = answer(mean="from helper import average\nreturn average(numbers)")
LEAKY = "print('</script><script>alert(2)</script>', numbers)\nraise ValueError(numbers)"
CLASS = {
    "ada, Ada Quill": {"stats.py": MODEL},
    "bo, Bo Lund": {"stats.py": answer(mean=MEDIAN)},
    "cy, Cy Émond": {"stats.py": answer(mean=MEDIAN, spread="return max(numbers)")},
    "di, Di Marsh": {"stats.py": answer(spread="return sorted(numbers)[-1]")},
    f"ed, {MARKUP}": {"stats.py": answer(spread=LEAKY)},
    f"{ODD_ID}, Fay Odd": {"stats.py": answer(spread="return {}[0]")},
    "gus, Gus Late": {"stats.py": MODEL},
    "hal, Hal Lost": {"classmates-secret.pdf": "%PDF"},
    "ida, Ida One": {"stats.py": USES_HELPER, "helper.py": HELPER, "unused.py": "not_shown = 1"},
    "jo, Jo Two": {"stats.py": USES_HELPER, "helper.py": HELPER.replace("queue", "rest")},
    "Team 1": {"stats.py": answer(mean="return 0")},
}
PEOPLE = [
    *(who.split(", ") for who in CLASS if who != "Team 1"),
    ["kim", "Kim Mate", "Team 1"],
    ["lee", "Lee Mate", "Team 1"],
    ["mo", "Mo Absent"],
]


def folder_of(who):
    day = 11 if who.startswith("gus") else 9
    return f"{list(CLASS).index(who) + 100}-1 - {who} - {day} February, 2026 441 PM"


def decide(assignment, student, kind, **fields):
    with Gradebook(assignment.course) as book:
        work = next((g.submission for g in read_grades(book, assignment) if g.student == student), None)
        decision = Decision(kind=kind, student=student, reason="private reason", submission=work, **fields)
        book.add_decisions(assignment, [decision])


def students_of(assignment):
    with Gradebook(assignment.course) as book:
        return {s.grade.student: s for s in read_students(book, assignment, read_grades(book, assignment))}


def report(assignment, name="report", **options):
    with Gradebook(assignment.course) as book:
        return write_report(book, assignment, assignment.course.root / name, **options)


def text(root, page):
    return unescape((root / "report" / page).read_text(encoding="utf-8"))


def files_in(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
