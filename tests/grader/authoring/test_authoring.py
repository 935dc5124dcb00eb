"""`build`, `init`, `new`, `verify` and `handout`."""

import sys
import tomllib

import pytest
from courses import MODEL, STATISTICS, answer, run_grader, statistics_course, write
from messages import naming

from grader.authoring.build import build
from grader.authoring.handout import record_for_handout, write_handout
from grader.authoring.verify import verify
from grader.errors import GraderError
from grader.workers.jobs import Job
from grader.workers.pool import Worker

HOME = "solutions/stats/"


def changed(folder, file, old, new):
    assert old in STATISTICS[HOME + file]
    return statistics_course(folder, {HOME + file: STATISTICS[HOME + file].replace(old, new)})


def test_build_cuts_out_solutions_and_is_stable(tmp_path):
    assignment = statistics_course(tmp_path)
    build(assignment.course)
    names = {path.name for path in assignment.workspace.iterdir()}
    assert names == {
        "stats.py",
        "stats.ipynb",
        "README.md",
        "test_public.py",
        "assignment.toml",
        ".generated.json",
    }
    stub = (assignment.workspace / "stats.py").read_text()
    assert stub.count("# TODO") == 4
    assert '        raise NotImplementedError("TODO: largest")' in stub
    assert not any("min(numbers)" in path.read_text() for path in assignment.workspace.iterdir())
    assert build(assignment.course) == ([], [])


def test_build_updates_its_own_files_and_keeps_a_students(tmp_path):
    assignment = statistics_course(tmp_path)
    build(assignment.course)
    write(assignment.workspace, {"stats.py": "mine = 1\n", "notes.txt": "mine"})
    write(tmp_path, {HOME + "stats.py": MODEL.replace("arithmetic", "ordinary")})
    assert "stats.ipynb" in run_grader("build", "--check", cwd=tmp_path, status=1)
    for _ in range(2):
        assert build(assignment.course).kept == [assignment.workspace / "stats.py"]
    assert (assignment.workspace / "stats.py").read_text() == "mine = 1\n"
    assert "ordinary" in (assignment.workspace / "stats.ipynb").read_text()
    assert (assignment.workspace / "notes.txt").exists()


def test_a_new_course_has_its_own_seed_and_a_new_assignment_is_sound(tmp_path):
    for name in "ab":
        run_grader("init", name, "--empty", cwd=tmp_path)
    assert len({tomllib.loads((tmp_path / name / "course.toml").read_text())["seed"] for name in "ab"}) == 2
    assert "not empty" in run_grader("init", "a", cwd=tmp_path, status=1)
    assert "would hide" in run_grader("new", "random", cwd=tmp_path / "a", status=1)
    run_grader("new", "averages", cwd=tmp_path / "a")
    assert "averages: sound" in run_grader("verify", "--seeds", "2", cwd=tmp_path / "a")


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("test_hidden.py", "== 40403", "== 40404", ["model answer", "fails", "test_negative"]),
        ("test_hidden.py", "student.spread([271828]) == 0", "student.spread", ["stub passes", "test_single"]),
        ("test_hidden.py", "(3, 161803, 7)", "(3, 161803)", ["latest passes every", "test_tally"]),
        (
            "test_hidden.py",
            "numbers = rng",
            "assert count > 1 or rng.random() > 0.3\n            numbers = rng",
            ["seed +", "test_mean[1]"],
        ),
        (
            "mistakes.py",
            (
                '"spread", replaces="spread", hint="You take the list to be sorted.")\n'
                "        def ends(numbers):\n            return numbers[-1] - numbers[0]"
            ),
            (
                '"mean", replaces="mean", hint="Twin.")\n        def twin(numbers):\n'
                "            return sorted(numbers)[len(numbers) // 2]"
            ),
            ["just as twin", "test_mean"],
        ),
        (
            "mistakes.py",
            "numbers[-1] - numbers[0]",
            "__import__('time').time_ns()",
            ["hint", "vary", "test_negative"],
        ),
        (
            "test_public.py",
            "import pytest",
            "import pytest, toolbox.oracle",
            ["handout", "test_public.py", "toolbox.oracle"],
        ),
        (
            "README.md",
            "## The spread",
            "count = len(numbers)\n return total(number/count for number in numbers)\n## The spread",
            ["README.md holds the solution"],
        ),
    ],
)
def test_verify_names_what_is_unsound(tmp_path, file, old, new, words):
    faults = "\n".join(
        verify(changed(tmp_path, file, old, new), 12 if "seed +" in words else 1, False, False).faults
    )
    assert all(word in faults for word in words), faults


def test_verify_wants_room_under_the_time_limit(tmp_path):
    slow = (
        "import time\n    end = time.process_time() + 0.6\n"
        "    while numbers == [271828] and time.process_time() < end: pass\n"
        "    return max(numbers) -"
    )
    changed(tmp_path, "stats.py", "return max(numbers) -", slow)
    write(tmp_path, {HOME + "assignment.toml": "timeout = 0.9\n" + STATISTICS[HOME + "assignment.toml"]})
    assert "test_single: timeout" in run_grader("verify", cwd=tmp_path, status=1)


def test_the_record_that_verify_checks_is_the_one_handed_out(tmp_path):
    assignment = statistics_course(tmp_path)
    with Worker(Job(assignment, stay_warm=True, meets_every_mistake=True)) as worker:
        recorded = worker.record_for_handout()
    assert recorded == record_for_handout(assignment)
    assert all(b"test_public" in data and b"test_hidden" not in data for data in recorded.values())


def test_mutants_show_a_hole(tmp_path):
    guarded = "return max(numbers) - min(numbers) if numbers else 0"
    found = verify(
        changed(tmp_path, "stats.py", "return max(numbers) - min(numbers)", guarded), 1, False, True
    )
    assert not found.faults
    assert [(each.line, each.before, each.after) for each in found.mutation.survivors] == [(19, "0", "1")]
    assert not found.mutation.only_hidden


def test_mutants_show_what_only_hidden_tests_catch(tmp_path):
    weak = changed(tmp_path, "test_public.py", "spread([2, 9, 4]) == 7", "spread([0, 7, 4]) == 7")
    assert "max(numbers) + min(numbers)" in [
        m.after for m in verify(weak, 1, False, True).mutation.only_hidden
    ]


def test_a_handout_works_by_itself_and_holds_no_secret(tmp_path):
    assignment = statistics_course(tmp_path / "course", {HOME + "held_out.csv": "31337", ".git/config": ""})
    out = tmp_path / "out"
    run_grader("handout", out, cwd=assignment.course.root)
    files = {path.relative_to(out).as_posix(): path.read_bytes() for path in out.rglob("*") if path.is_file()}
    assert {name for name in files if name.startswith("toolbox")} == {
        "toolbox/__init__.py",
        "toolbox/given.py",
    }
    for secret in (b"918273645546372819", b"31337", b"fmean(numbers)", b"- min(numbers)", b"self.seen[-1]"):
        assert [name for name in files if secret in files[name]] == []

    own = answer(mean="return sum(numbers) / len(numbers)", spread="return numbers[-1] - numbers[0]")
    write(out, {"assignments/stats/stats.py": own.replace("SOLUTION", "")})
    own_copy = (sys.executable, "-m", "grader")
    output = run_grader("grade", "stats", cwd=out, command=own_copy)
    assert "Estimated score: 7 / 10" in output
    assert "You take the list to be sorted." in output
    assert "hidden test:" not in output

    run_grader("new", "later", cwd=assignment.course.root)
    run_grader("handout", out, "later", "stats", cwd=assignment.course.root)
    overview = run_grader("grade", cwd=out, command=own_copy)
    assert "7 / 10" in overview
    assert "later" in overview


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("toolbox/given.py", STATISTICS["toolbox/oracle.py"], "the withheld toolbox/oracle.py"),
        (HOME + "README.md", "Seed: 918273645546372819", naming("README.md", "seed")),
        (HOME + "README.md", STATISTICS[HOME + "test_hidden.py"], "test_negative from"),
        (HOME + "README.md", STATISTICS[HOME + "mistakes.py"], "median from"),
    ],
)
def test_a_leaking_handout_is_not_written(tmp_path, file, text, words):
    assignment = statistics_course(tmp_path / "course", {file: text})
    with pytest.raises(GraderError, match=words):
        write_handout(assignment.course, {"stats": {}}, tmp_path / "out")
    assert not (tmp_path / "out").exists()
