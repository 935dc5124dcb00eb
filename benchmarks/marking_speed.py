"""`grader serve` in Chromium, on classes of 300 and 3,000: from a key to its effect on the screen.

Every student has an answer of their own, with formulas, and one of the demo's test results. Half the class
has marks and comments already. Run from the checkout: python benchmarks/marking_speed.py
"""

import operator
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil
from playwright.sync_api import Page, sync_playwright
from timing import duration, print_row

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from demo.by_hand import LEFT_TO_MARK
from demo.scenery import copy_course
from demo.students import choose_styles, fill_in
from grader.batch.running import run_batch
from grader.batch.scheduling import LocalScheduler, Outcome, QueuedSubmission
from grader.course.config import Assignment
from grader.course.stubs import stub_of
from grader.results.gradebook import Gradebook
from grader.results.gradebook.decisions import DecisionEditor
from grader.results.gradebook.grades import AssignmentRecords
from grader.workers.jobs import Job

SIZES = (300, 3000)
ROUNDS = 40
QUESTION = "explanation"
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Seconds from a key until `isDone` holds and the browser has drawn that.
TIMED_KEY = """async ([key, until]) => {
    const main = document.querySelector("main"), start = performance.now();
    const status = document.querySelector("#status");
    const isDone = () => until == "page" ? !main.isConnected : status.textContent == until;
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    await new Promise(done => new MutationObserver((_, watch) => isDone() && done(watch.disconnect()))
        .observe(document.body, {childList: true, subtree: true}));
    await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    return (performance.now() - start) / 1000;
}"""


class GradingOne(LocalScheduler):
    """The first submission's results stand for all."""

    def run(self, submissions: Iterable[QueuedSubmission]) -> Iterator[Outcome]:
        first, *others = submissions
        (outcome,) = super().run([first])
        yield outcome
        yield from (outcome._replace(submission=queued.submission) for queued in others)


def make_class(folder: Path, size: int) -> Assignment:
    assignment, rng = copy_course(folder / "course"), random.Random(size)
    (folder / "class").mkdir()
    for number in range(size):
        text = f"{rng.choice(LEFT_TO_MARK[0]).text}\nI tried $N = {number}$."
        code = fill_in(stub_of(assignment), choose_styles(rng)).replace('r"""\n\n"""', f'r"""\n{text}\n"""')
        (folder / "class" / f"s{number}.py").write_text(code, encoding="utf-8")
    with GradingOne(Job(assignment), 1) as scheduler:
        run_batch(scheduler, folder / "class")
    with Gradebook(assignment.course) as book:
        editor, decisions = DecisionEditor(AssignmentRecords(book, assignment)), []
        for student in rng.sample(editor.records.students(), size // 2):
            keys = [item.key for item in rng.sample(assignment.questions[QUESTION].rubric, 2)]
            comment = editor.comment(QUESTION, f"Comment number {rng.randrange(100)}.")
            decisions += editor.about([student], editor.rubric_mark(QUESTION, keys), comment)
        editor.record(decisions)
    return assignment


def measure(page: Page, assignment: Assignment, size: int) -> None:
    command = [sys.executable, "-m", "grader", "serve", assignment.name, "--port", "0", "--name", "A"]
    command += ["--marker", "A", "--marker", "B"]
    with psutil.Popen(command, cwd=assignment.course.root, stdout=subprocess.PIPE, text=True) as server:
        times: dict[str, list[tuple[float, ...]]] = {}
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def used() -> tuple[float, ...]:
            """The processor time of the server, of the page's own thread, and of the whole browser."""
            metrics = {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}
            browser = (p for p in psutil.Process().children(recursive=True) if "chrom" in p.name())
            return (
                sum(server.cpu_times()[:2]),
                metrics["TaskDuration"],
                sum(sum(p.cpu_times()[:2]) for p in browser),
            )

        def timed(what: str, action) -> None:
            before, start = used(), time.perf_counter()
            seconds = action()
            seconds = seconds if isinstance(seconds, float) else time.perf_counter() - start
            times.setdefault(what, []).append((seconds, *map(operator.sub, used(), before)))

        def edit_rubric() -> None:
            page.keyboard.press("r")
            page.locator("dialog[open] [name=points]").first.fill("1")
            page.keyboard.press("Enter")
            page.wait_for_selector("#message:visible")

        try:
            link = re.search(r"http\S+", server.stdout.readline() + server.stdout.readline())[0]
            timed("The first answer after the start", lambda: page.goto(f"{link}mark/{QUESTION}/next"))
            page.wait_for_selector("#items button")
            for _ in range(ROUNDS):
                timed("A rubric key, until it is saved", lambda: page.evaluate(TIMED_KEY, ["1", "Saved"]))
                timed("The next unmarked answer", lambda: page.evaluate(TIMED_KEY, ["n", "page"]))
            timed("New points for an item", edit_rubric)
        finally:
            server.terminate()
    for what, pairs in times.items():
        waits, *work = zip(*pairs, strict=True)
        means = (duration(statistics.fmean(seconds)) for seconds in work)
        print_row(what, f"{size:,}", *means, duration(statistics.median(waits)), duration(min(waits)))


if __name__ == "__main__":
    print_row(
        "Step", "Class", "Server", "The page's thread", "The whole browser", "Median wait", "Least wait"
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for size in map(int, sys.argv[1:] or SIZES):
            with tempfile.TemporaryDirectory() as folder:
                page = browser.new_page(viewport={"width": 1440, "height": 860})
                page.set_default_timeout(120_000)
                measure(page, make_class(Path(folder), size), size)
                page.close()
