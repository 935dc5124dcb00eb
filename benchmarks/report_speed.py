"""`grader report` and its search for similar submissions, on classes of 300 and 3,000.

Each submission is one of the demo's, with three functions of its own: real code, from the libraries'
sources. One in thirty is a classmate's with the variables renamed. The test results are the demo's, reused.
Then the search is tried on honest classes, and on classes of 100 with 30 copies.
The peer, copydetect, is timed if it is installed. Run from the checkout: python benchmarks/report_speed.py
"""

import ast
import importlib.util
import random
import re
import sys
import tempfile
import textwrap
from collections.abc import Iterable
from pathlib import Path

from timing import best_times, duration, print_rows

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from demo import NAME
from demo.story import play
from demo.students import choose_styles, fill_in
from demo.styles import STYLES
from grader.course.config import Assignment, find_course
from grader.course.stubs import stub_of
from grader.lms.handins import Lms, Receipt
from grader.reports.class_report import write_report
from grader.results.gradebook import Gradebook, read_grades
from grader.results.gradebook.book import pack
from grader.results.gradebook.records import Grade, StoredHandIn
from grader.similarity.search import find_similar
from grader.submissions.model import Answer, Source

SIZES = (300, 3000)
OWN_FUNCTIONS = 3
COPY_EVERY = 30


def real_functions() -> list[str]:
    functions = {}
    for package in ("sympy", "scipy", "matplotlib", "numpy"):
        for path in sorted(Path(importlib.util.find_spec(package).origin).parent.rglob("*.py")):
            text = "" if "tests" in path.parts else path.read_text(encoding="utf-8")
            for match in re.finditer(r"(?m)^( *)def \w+.*\n(?:\1[ )].*\n|\n)+", text):
                code = re.sub(r'(?s) *r?""".*?"""\n', "", textwrap.dedent(match[0]))
                if 8 <= code.strip().count("\n") <= 40 and (tree := parsed(code)):
                    functions[ast.dump(tree)] = code
    return list(functions.values())


def parsed(code: str) -> ast.Module | None:
    try:
        return ast.parse(code)
    except SyntaxError:
        return None


def disguised(text: str) -> str:
    """With new names for the variables, no comments and another layout."""
    tree = ast.parse(text)
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    for node in ast.walk(tree):
        for field in ("id", "arg"):
            if getattr(node, field, None) in own:
                setattr(node, field, f"my_{getattr(node, field)}")
    return ast.unparse(tree)


def make_class(size: int, stub: str, functions: list[str]) -> list[str]:
    rng, texts = random.Random(size), []
    chosen = rng.sample(functions, OWN_FUNCTIONS * size)
    for index in range(size):
        own = "\n".join([fill_in(stub, choose_styles(rng)), *chosen[index::size]])
        texts.append(disguised(texts[-1]) if index % COPY_EVERY == 1 else own)
    return texts


def enrol(book: Gradebook, assignment: Assignment, texts: list[str], graded: list[Grade]) -> None:
    works = [pack([Answer.of(assignment.file, text)]) for text in texts]
    receipts = (
        Receipt(student=f"s{n}", lms=Lms.BRIGHTSPACE, feedback_folder=f"{n}") for n in range(len(texts))
    )
    book.add_submissions(works)
    book.add_batch(assignment, "", map(StoredHandIn, receipts, (work.hash for work in works)), [], None)
    runs = {work.hash: [graded[n % len(graded)].evaluation] for n, work in enumerate(works)}
    book.add_runs(assignment, graded[0].suite, True, runs)


def with_copydetect(texts: list[str], stub: str, folder: Path) -> list[tuple[int, int]]:
    from copydetect import CopyDetector

    files = {"given/stub.py": stub} | {f"class/{n}.py": text for n, text in enumerate(texts)}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    detector = CopyDetector([str(folder / "class")], boilerplate_dirs=[str(folder / "given")], silent=True)
    detector.run()
    numbers = [int(Path(name).stem) for name in detector.test_files]
    close = (detector.similarity_matrix[:, :, 0] > detector.conf.display_t).nonzero()
    return [(numbers[i], numbers[j]) for i, j in zip(*close, strict=True)]


def leads(pairs: list[tuple[int, int]], size: int) -> str:
    found, planted = {tuple(sorted(pair)) for pair in pairs}, {(n, n + 1) for n in range(0, size, COPY_EVERY)}
    return f"{len(found & planted)} of {len(planted)} copies found, and {len(found - planted)} other pairs"


def measure(assignment: Assignment, texts: list[str], graded: list[Grade]) -> None:
    root, stub, size = assignment.course.root, stub_of(assignment), len(texts)
    submissions, pairs = [[Source(assignment.file, text)] for text in texts], {}

    def ours() -> None:
        pairs["ours"] = [match[:2] for circle in find_similar(submissions, stub) for match in circle.matches]

    def theirs() -> None:
        pairs["copydetect"] = with_copydetect(texts, stub, root / "peer")

    has_peer = size == SIZES[0] and importlib.util.find_spec("copydetect")
    times = best_times({"ours": ours} | ({"copydetect": theirs} if has_peer else {}), rounds=1)
    print_rows(f"Similar submissions among {size:,}", times)
    if not has_peer:
        print(f"| Similar submissions among {size:,} | {duration(times['ours'])} | | | |")
    with Gradebook(assignment.course) as book:
        enrol(book, assignment, texts, graded)
        whole = best_times(
            {"ours": lambda: write_report(book, assignment, root / f"report-{size}")}, rounds=1
        )
    print(f"| The whole report, for {size:,} and the demo's class | {duration(whole['ours'])} | | | |")
    for name, found in pairs.items():
        print(f"{name}: {leads(found, size)}", flush=True)


def padded(text: str, rng: random.Random) -> str:
    """Disguised, with the functions in another order and a needless statement in three of them."""
    tree = ast.parse(disguised(text))
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    tree.body = [node for node in tree.body if node not in functions] + rng.sample(functions, len(functions))
    for function in rng.sample(functions, 3):
        function.body.insert(rng.randrange(1, len(function.body)), ast.parse(f"n = {rng.random()}").body[0])
    return ast.unparse(tree)


def try_rules(assignment: Assignment) -> None:
    """Each honest student takes one of two or three wordings of each function: far less variety than life."""
    stub, model, rng = stub_of(assignment), assignment.model_answer(assignment.file), random.Random(0)

    def honest(size: int, names: Iterable[str] = STYLES) -> list[str]:
        return [fill_in(stub, {name: rng.choice(STYLES[name]) for name in names}) for _ in range(size)]

    def listed(texts: list[str]) -> set[int]:
        works = [[Source(assignment.file, text)] for text in (*texts, model)]
        found = find_similar(works[:-1], stub, works[-1:])
        return {member for circle in found for member in circle.members if member < len(texts)}

    for size, classes in ((5, 20), (10, 20), (20, 20), (50, 20), (100, 10), (3000, 1)):
        short, long = (
            sum(bool(listed(honest(size, names))) for _ in range(classes)) for names in (["rk4_step"], STYLES)
        )
        print(f"Honest classes of {size} with a lead, of {classes}: {short} short, {long} long", flush=True)
    for source, text in (("the model answer", model), ("a classmate's answer", honest(1)[0])):
        for how, copies in (("identical", [text] * 30), ("padded", [padded(text, rng) for _ in range(30)])):
            found = listed(copies + honest(70))
            caught = len(found & set(range(30)))
            print(f"30 {how} copies of {source} in 100: {caught} listed, and {len(found) - caught} others")


def main() -> None:
    functions = real_functions()
    with tempfile.TemporaryDirectory() as scratch:
        play(Path(scratch, "course"))
        assignment = find_course(Path(scratch, "course")).assignment(NAME)
        with Gradebook(assignment.course) as book:
            graded = [
                g
                for g in read_grades(book, assignment)
                if g.evaluation and g.evaluation.answer == assignment.file
            ]
        print()
        for size in SIZES:
            measure(assignment, make_class(size, stub_of(assignment), functions), graded)
        try_rules(assignment)


if __name__ == "__main__":
    main()
