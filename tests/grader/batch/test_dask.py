"""Batches on a real scheduler and workers."""

import asyncio
import contextlib
import itertools
import os
import signal
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest
from autograders import WITHOUT_LANDLOCK
from clusters import WITHOUT_GRADER, Cluster, stop, wait_until
from courses import MODEL, STATISTICS, answer, results_in, run_grader, statistics_course, write
from hypothesis import given
from hypothesis import strategies as st
from messages import mentions

from grader.batch.cluster.backlog import MAX_TRIES, Backlog
from grader.batch.scheduling import Outcome, QueuedSubmission

# The tests' side notes where it runs, and on a doomed worker kills that worker at its fifth submission.
CONFTEST = """
    import os, pathlib, time, psutil, pytest

    IS_COPY = not pathlib.Path(__file__).parent.with_name("original.txt").exists()

    def note(event):
        if IS_COPY:
            with open(os.environ["EVENTS"], "a") as file:
                print(event, pathlib.Path(__file__).parent, file=file)

    note("loaded")
    while IS_COPY and os.path.exists(os.environ["EVENTS"] + ".hold") and "DOOMED" not in os.environ:
        time.sleep(0.05)

    @pytest.fixture(autouse=True)
    def count(request):
        if request.node.name == "test_single":
            note("ran")
        if request.node.name == "test_single" and "DOOMED" in os.environ:
            runs = pathlib.Path(os.environ["EVENTS"]).read_text().count(f"ran {os.path.dirname(__file__)}")
            if runs == 6:
                own = psutil.Process()  # a fork, at some depth, of Dask's child
                next(parent for parent in own.parents() if parent.cmdline() != own.cmdline()).kill()
"""
PEEK = """
    import sys
    root = sys.modules['toolbox'].__path__[0]
    open(root + '/oracle.py')
    return max(numbers) - min(numbers)
"""
ANSWERS = [(MODEL, 10), (answer(mean="return 0"), 6), (answer(spread=PEEK), 7)]


def with_library(folder, version):
    """The environment of a Python in which the course's `requires` has this version."""
    site = folder / version / "lib/python{}.{}/site-packages".format(*sys.version_info)
    write(site, {f"abacus-{version}.dist-info/METADATA": f"Name: abacus\nVersion: {version}\n"})
    return {"PYTHONUSERBASE": str(folder / version), "PYTHONPATH": str(site)}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("dask")


@pytest.fixture(scope="module")
def env(home):
    return with_library(home, "1.0") | {"EVENTS": str(home / "events")}


@pytest.fixture(scope="module")
def cluster(home, env):
    with Cluster(home / "cluster", env) as started:
        started.steady = started.add_worker("steady", threads=2)
        started.address_of("steady")
        yield started


@pytest.fixture
def course(tmp_path, home):
    (home / "events").write_text("")
    settings = STATISTICS["course.toml"] + 'requires = ["abacus"]'
    return statistics_course(
        tmp_path / "course", {"course.toml": settings, "conftest.py": CONFTEST, "../original.txt": ""}
    ).course.root


def write_class(course, size):
    write(course.parent, {f"class/s{n}.py": f"{ANSWERS[n % 3][0]}DRAFT = {n}\n" for n in range(size)})
    return {f"s{n}": ANSWERS[n % 3][1] for n in range(size)}


def batch(course, env, *options, **more):
    return run_grader(
        "batch", "stats", "../class", "--json", "../r.json", *options, cwd=course, env=env, **more
    )


def start_batch(cluster, course, env):
    options = ("--json", "../r.json", "-j1", "--scheduler", cluster.address)
    command = [sys.executable, "-m", "grader", "batch", "stats", "../class", *options]

    def allow_ctrl_c():  # a shell's background job ignores it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    return subprocess.Popen(
        command, cwd=course, env=os.environ | env, stderr=subprocess.PIPE, text=True, preexec_fn=allow_ctrl_c
    )


def scores(course):
    return {student: entry["score"] for student, entry in results_in(course.parent / "r.json").items()}


def events(home, kind):
    lines = map(str.split, (home / "events").read_text().splitlines())
    return Counter(folder for event, folder in lines if event == kind)


def is_clear(cluster):
    folders = os.walk(cluster.folder / "steady")  # `glob` raises if one goes while it looks
    return not cluster.steady.children() and not any("course.toml" in files for _, _, files in folders)


def test_a_cluster_gives_the_results_of_one_machine(cluster, course, env, home):
    expected = write_class(course, 12)
    # The coordinator runs no student code, so it need not be able to confine any.
    coordinator = (sys.executable, "-c", f"{WITHOUT_LANDLOCK}from grader.cli import main; main()")
    batch(course, env, "--scheduler", cluster.address, command=coordinator)
    remote = results_in(course.parent / "r.json")
    assert scores(course) == expected

    ((copy, loads),) = events(home, "loaded").items()
    assert copy.startswith(str(cluster.folder / "steady"))
    assert loads == 2  # one warm process for each thread
    assert is_clear(cluster)

    assert mentions(batch(course, env), 0, 12, "kept")
    local = (
        sys.executable,
        "-c",
        "import sys; sys.modules['distributed'] = None; import grader.cli as c; c.main()",
    )
    batch(course, env, "--regrade", "-j1", command=local)
    assert results_in(course.parent / "r.json") == remote
    assert "needs Dask" in batch(course, env, "--scheduler", cluster.address, command=local, status=1)


@pytest.mark.slow
def test_unfit_workers_are_named_and_a_killed_one_costs_nothing(cluster, course, env, home):
    unfit = {
        "open": ("cannot confine student code", WITHOUT_LANDLOCK, {}),
        "newer": ("abacus is 2.0 there and 1.0 here", "", with_library(home, "2.0")),
        "bare": ("lacks this version of the grader", WITHOUT_GRADER, {}),
    }
    others = [cluster.add_worker(name, prelude, changes) for name, (_, prelude, changes) in unfit.items()]
    doomed = cluster.add_worker("doomed", env={"DOOMED": "1"})
    addresses = {name: cluster.address_of(name) for name in (*unfit, "doomed")}
    expected = write_class(course, 30)
    (hold := home / "events.hold").touch()  # the steady worker waits until all else has happened
    with start_batch(cluster, course, env) as process:
        output = "".join(itertools.islice(process.stderr, len(addresses)))
        hold.unlink()
        assert (process.stderr.read(), process.wait()) == ("", 0)
    for worker in (*others, doomed):
        stop(worker)

    assert scores(course) == expected
    assert doomed.returncode == -9
    assert f"{addresses['doomed']} has left" in output
    for name, (reason, _, _) in unfit.items():
        assert reason in next(
            line for line in output.split("\n") if mentions(line, addresses[name], "left out")
        )
    assert {Path(folder).relative_to(cluster.folder).parts[0] for folder in events(home, "ran")} == {
        "steady",
        "doomed",
    }


def test_a_library_that_only_the_coordinator_has_gives_no_score(cluster, course, env, tmp_path):
    site = write(tmp_path / "site-packages", {"sliderule.py": ""})
    write(
        tmp_path, {"class/ada.py": f"import sliderule\n{MODEL}", "class/bo.py": f"import nonesuch\n{MODEL}"}
    )
    richer = env | {"PYTHONPATH": os.pathsep.join((env["PYTHONPATH"], str(site)))}
    batch(course, richer, "-j1", "--scheduler", cluster.address, status=1)
    assert scores(course) == {"ada": None, "bo": 10}


def test_nobody_is_graded_where_the_model_answer_fails(cluster, course, env):
    write_class(course, 1)
    (course / "conftest.py").write_text(
        "import os, pytest\n@pytest.fixture(autouse=True)\ndef only_here(): os.stat('../original.txt')"
    )
    output = batch(course, env, "--scheduler", cluster.address, status=1)
    assert mentions(output, "stats.py", "fails")
    assert "No worker" in output
    assert is_clear(cluster)


def start_slow_batch(cluster, course, env, seconds=600):
    sleep = f"import time\nopen('asleep', 'w').close()\ntime.sleep({seconds})"
    write(course.parent, {"class/slow.py": answer(mean=sleep)})
    process = start_batch(cluster, course, env)

    def is_asleep():
        with contextlib.suppress(psutil.Error):
            return any(
                Path(child.cwd(), "asleep").exists() for child in cluster.steady.children(recursive=True)
            )

    wait_until(is_asleep)
    return process


# After a kill, a worker first finishes the submission that it has.
@pytest.mark.parametrize(("how", "sleep"), [(signal.SIGINT, 600), (signal.SIGKILL, 0.5)], ids=["^C", "kill"])
@pytest.mark.slow
def test_a_stopped_coordinator_leaves_nothing_on_the_workers(cluster, course, env, how, sleep):
    with start_slow_batch(cluster, course, env, sleep) as process:
        process.send_signal(how)
        assert "Traceback" not in process.stderr.read()
    assert not (course.parent / "r.json").exists()
    wait_until(lambda: is_clear(cluster))


def with_tls(folder):
    """The settings that docs/dask.md gives."""
    key, certificate = str(folder / "dask.key"), str(folder / "dask.pem")
    options = [
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=dask",
        "-keyout",
        key,
        "-out",
        certificate,
    ]
    subprocess.run(["openssl", "req", *options], check=True, capture_output=True)
    settings = {"REQUIRE_ENCRYPTION": "True", "TLS__CA_FILE": certificate}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        settings |= {f"TLS__{role}__KEY": key, f"TLS__{role}__CERT": certificate}
    return {f"DASK_DISTRIBUTED__COMM__{name}": value for name, value in settings.items()}


@pytest.mark.slow
def test_a_batch_runs_over_tls_until_its_scheduler_is_lost(course, env, tmp_path):
    env = env | with_tls(tmp_path)
    with Cluster(tmp_path / "cluster", env, "tls") as cluster:
        cluster.steady = cluster.add_worker("steady")
        with start_slow_batch(cluster, course, env) as process:
            stop(cluster.scheduler)
            assert f"{cluster.address} was lost" in process.stderr.read()
        assert process.returncode == 1


@pytest.mark.parametrize("form", ["tcp://{}:{}", "tls://{}:{}", "{}:{}x"], ids=["closed", "no keys", "typo"])
def test_an_unreachable_scheduler_is_one_clear_error(course, form):
    write_class(course, 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = form.format(*closed.getsockname())
        output = batch(course, {}, "--scheduler", address, status=1)
    assert output.startswith("Error: ")
    assert mentions(output.splitlines()[0], "scheduler", address)
    assert output.count("\n") == 1
    assert not (course / "gradebook.sqlite").exists()


@given(st.integers(0, 30), st.lists(st.lists(st.tuples(st.integers(1, 5), st.booleans())), max_size=4))
def test_each_chore_comes_out_once_whichever_workers_are_lost(count, plans):
    backlog, losses = Backlog(), Counter()

    async def work(plan):
        for most, is_lost in plan:
            submissions = await backlog.take(most)
            await asyncio.sleep(0)
            if is_lost:
                losses.update(queued.submission for queued in submissions)
                backlog.give_back(submissions)
            else:
                backlog.settle(submissions, [Outcome(queued.submission, ["done"]) for queued in submissions])

    async def run():
        backlog.fill(QueuedSubmission(str(number), []) for number in range(count))
        async with asyncio.TaskGroup() as group:
            workers = [group.create_task(work(plan)) for plan in (*plans, itertools.repeat((1, False)))]
            outcomes = await asyncio.to_thread(list, backlog.outcomes())
            for worker in workers:
                worker.cancel()
        return outcomes

    outcomes = asyncio.run(run())
    assert sorted(int(outcome.submission) for outcome in outcomes) == list(range(count))
    assert all(bool(outcome.problem) == (losses[outcome.submission] == MAX_TRIES) for outcome in outcomes)
