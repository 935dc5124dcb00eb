"""A second release, by zip or git, over a handout that a student has worked in."""

import json
import shutil
import subprocess
from unittest import mock

import pytest
from courses import MODEL, write
from gradebooks import MEDIAN, Term, in_process
from messages import mentions

from grader.authoring.build import student_files
from grader.authoring.handout import write_handout
from grader.authoring.install import install
from grader.cli.update import catch_up
from grader.course.config import find_course
from grader.course.releases import EarlierStubs, note_released
from grader.course.stubs import stub_of, stubs_of
from grader.errors import GraderError

ANSWER, NOTEBOOK = "assignments/stats/stats.py", "assignments/stats/stats.ipynb"
GAP = '    # TODO: replace the next line with your code.\n    raise NotImplementedError("TODO: mean")'
WORK = "    return sum(numbers) / len(numbers)"


@pytest.fixture
def term(tmp_path):
    """Its handouts leave out the grader's code and the model answer's recorded run, which take time."""
    with (
        mock.patch("grader.authoring.handout.record_for_handout", lambda assignment: {}),
        mock.patch("grader.authoring.handout._shared_files", lambda course: {"course.toml": b'title = "T"'}),
    ):
        yield Term(tmp_path)


def git(folder, *arguments):
    identity = ("-c", "user.name=A", "-c", "user.email=a@example.edu")
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True).stdout


def commit(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "Save")


def as_release_0_1(term, folder):
    assignment = term.assignment
    install({"course.toml": b'title = "T"'}, folder)
    install(student_files(assignment), folder / "assignments/stats", stubs_of(assignment))


def work_in(folder):
    """With no command run first."""
    stub, notebook = (folder / ANSWER).read_text(), json.loads((folder / NOTEBOOK).read_text())
    for cell in notebook["cells"]:
        cell["source"] = "".join(cell["source"]).replace(GAP, WORK)
    write(folder, {ANSWER: stub.replace(GAP, WORK), NOTEBOOK: json.dumps(notebook)})
    return contents(folder)


def contents(folder):
    return [(folder / name).read_text() for name in (ANSWER, NOTEBOOK)]


def correct(term):
    term.edit("solutions/stats/stats.py", "The arithmetic mean.", "The ordinary mean.")


@pytest.mark.parametrize("is_old", [False, True], ids=["new", "made by 0.1"])
@pytest.mark.parametrize(
    "way", ["zip", "same folder, zipped", "new folder, zipped", "git, committed", "git, uncommitted"]
)
def test_work_is_untouched_until_the_update_which_merges_and_keeps_a_backup(
    term, tmp_path, way, is_old, capsys
):
    out, student = tmp_path / "out", tmp_path / "student"
    as_release_0_1(term, out) if is_old else in_process(term.root, "handout ../out")
    if "git" in way:
        git(out, "init")
        commit(out)
        git(tmp_path, "clone", "out", "student")
    else:
        shutil.copytree(out, student)
    before = work_in(student)
    correct(term)
    if "git" in way:
        commit(student) if way == "git, committed" else None
        in_process(term.root, "handout ../out")
        in_process(out, "update")  # the instructor tries it
        commit(out)
        git(student, "pull", "--no-rebase", "--no-edit")
    else:
        if is_old:
            in_process(term.root, "handout ../out")  # the changelog's step
        out = tmp_path / {"zip": "out.zip", "same folder, zipped": "out", "new folder, zipped": "new"}[way]
        in_process(term.root, f"handout {out}")
        shutil.unpack_archive(out if way == "zip" else shutil.make_archive(out, "zip", out), student)
    capsys.readouterr()
    catch_up(find_course(student))
    assert (contents(student), capsys.readouterr().err.count(" update`")) == (before, 2)

    in_process(student, "update")
    code, notebook = contents(student)
    assert code == stub_of(term.assignment).replace(GAP, WORK)
    assert all(text in notebook for text in ("ordinary mean", WORK)) and "arithmetic" not in notebook
    backups = sorted(student.glob(".grader/backups/*/stats/*"), key=lambda path: path.name, reverse=True)
    assert [path.read_text() for path in backups] == before
    in_process(student, "update")
    catch_up(find_course(student))
    assert (contents(student), capsys.readouterr().err) == ([code, notebook], "")

    late = tmp_path / "late"  # this student joins with the second release
    if "git" in way:
        git(tmp_path, "clone", "out", late)
    else:
        shutil.unpack_archive(out.with_suffix(".zip"), late)
    catch_up(find_course(late))
    assert [text.encode() for text in contents(late)] == [
        student_files(term.assignment)[name] for name in ("stats.py", "stats.ipynb")
    ]


def release_to(term, student):
    in_process(term.root, "handout ../out.zip")
    shutil.unpack_archive(term.folder / "out.zip", student)
    return student


def test_several_answer_files_each_take_their_own_course(term, tmp_path):
    solved = "# BEGIN SOLUTION\nx = 1\n# END SOLUTION\n"
    write(term.root / "solutions/stats", {f"kit/{name}.py": f"RATE = 1\n{solved}" for name in "abc"})
    term.edit(
        "solutions/stats/assignment.toml", '"stats.py"', '["stats.py", "kit/a.py", "kit/b.py", "kit/c.py"]'
    )
    student = release_to(term, tmp_path / "student")
    work_in(student)
    kit = write(student / "assignments/stats/kit", {"b.py": "RATE = 5\nx = 3\n", "c.py": "RATE = 1\nx = (\n"})
    write(term.root / "solutions/stats", {f"kit/{name}.py": f"RATE = 2\n{solved}" for name in "abc"})
    with pytest.raises(GraderError):
        in_process(release_to(term, student), "update")
    assert (kit / "a.py").read_text() == stubs_of(term.assignment)["kit/a.py"]
    assert (kit / "b.py").read_text() == "RATE = 5\nx = 3\n"
    write(kit, {"c.py": "RATE = 1\nx = ()\n"})
    in_process(student, "update")
    assert (kit / "c.py").read_text() == "RATE = 2\nx = ()\n"
    assert kit.with_name("corrections.txt").read_text().count("+ RATE = 2") == 1


def test_a_correction_that_an_editor_saved_over_is_merged_again(term, tmp_path):
    student = release_to(term, tmp_path / "student")
    code, _ = work_in(student)
    correct(term)
    in_process(release_to(term, student), "update")
    write(student, {ANSWER: f"{code}more = 1\n"})
    in_process(student, "update")
    assert contents(student)[0] == f"{code}more = 1\n".replace("arithmetic", "ordinary")


def test_without_a_record_of_the_old_stub_the_differences_are_only_listed(term, tmp_path):
    student = release_to(term, tmp_path / "student")
    before = work_in(student)
    (student / "assignments/stats/.generated.json").unlink()
    correct(term)
    in_process(release_to(term, student), "update")
    assert contents(student) == before
    assert (student / "assignments/stats/corrections.txt").read_text().count("ordinary mean") == 2


def test_a_corrected_sheet_is_listed_for_a_notebook_of_release_0_1(term, tmp_path):
    as_release_0_1(term, student := tmp_path / "student")
    work_in(student)
    write(term.root, {"solutions/stats/.released-stubs": "[]"})
    term.append("solutions/stats/README.md", "Mind the empty list.")
    in_process(release_to(term, student), "update")
    assert "+ Mind the empty list." in (student / "assignments/stats/corrections.txt").read_text()


def test_an_assignment_of_release_0_1_that_is_not_released_again_is_safe_to_zip_too(term, tmp_path):
    as_release_0_1(term, out := tmp_path / "out")
    before = contents(out)
    correct(term)
    in_process(term.root, "new later")
    in_process(term.root, "handout ../out later")
    assert not (out / ANSWER).exists()
    catch_up(find_course(out))
    assert contents(out) == before
    assert not (release_to(term, tmp_path / "student") / ANSWER).exists()


def test_each_assignment_has_its_own_first_release_in_each_term(term, tmp_path):
    def edited_in(folder):
        return sorted(path.name for path in (tmp_path / folder).glob("assignments/*/*.ipynb"))

    write_handout(term.assignment.course, {"stats": {}}, tmp_path / "verified")  # as `verify` does
    in_process(term.root, "new later")
    in_process(term.root, "handout ../one stats")
    in_process(term.root, "handout ../two")
    assert (edited_in("one"), edited_in("two")) == (["stats.ipynb"], ["later.ipynb"])
    (term.root / "solutions/stats/.released-stubs").unlink()  # a colleague's course lacks it
    in_process(term.root, "handout ../one stats")
    assert edited_in("one") == []
    term.batch()
    in_process(term.root, "new-term old")
    in_process(term.root, "handout ../three")
    assert edited_in("three") == ["later.ipynb", "stats.ipynb"]
    assert (term.root / "terms/old/solutions/stats/.released-stubs").exists()


def test_work_in_the_handouts_own_folder_stays_and_takes_each_correction(term, tmp_path):
    assert mentions(in_process(term.root, "handout ../out"), "ready")
    code, _ = before = work_in(out := tmp_path / "out")
    for old, new in (("arithmetic", "ordinary"), ("ordinary", "usual")):
        term.edit("solutions/stats/stats.py", old, new)
        assert not mentions(in_process(term.root, "handout ../out"), "ready")
        assert contents(out) == before
        in_process(out, "update")
        before = contents(out)
        assert before[0] == code.replace("arithmetic", new)


def test_a_renamed_answer_file_is_taken_out_too(term, tmp_path):
    in_process(term.root, "handout ../out")
    (term.root / "solutions/stats/stats.py").rename(term.root / "solutions/stats/sums.py")
    term.edit("solutions/stats/assignment.toml", "stats.py", "sums.py")
    in_process(term.root, "handout ../out")
    assert not (tmp_path / "out" / ANSWER).exists() and not (tmp_path / "out" / NOTEBOOK).exists()


def test_no_trial_in_a_colleagues_clone_and_no_new_answer_file_gets_into_a_commit(term, tmp_path):
    in_process(term.root, "handout ../out")
    git(out := tmp_path / "out", "init")
    commit(out)
    correct(term)
    write(term.root, {"solutions/stats/more.py": "# BEGIN SOLUTION\nx = 1\n# END SOLUTION\n"})
    term.edit("solutions/stats/assignment.toml", '"stats.py"', '["stats.py", "more.py"]')
    in_process(term.root, "handout ../out")
    commit(out)
    git(tmp_path, "clone", "out", clone := tmp_path / "clone")
    in_process(clone, "update")
    in_process(term.root, "handout ../clone")
    in_process(clone, "update")
    assert git(clone, "status", "--short", "assignments") == b""


def test_an_old_stub_is_no_leak_when_its_given_code_becomes_a_gap(term, tmp_path):
    given = "FIRST_PRIMES = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37]"
    term.append("solutions/stats/stats.py", given)
    in_process(term.root, "handout ../out")
    term.edit("solutions/stats/stats.py", given, f"# BEGIN SOLUTION\n{given}\n# END SOLUTION")
    in_process(term.root, "handout ../out")
    assert not (tmp_path / "out" / ANSWER).exists()


def test_the_batch_flags_work_on_an_outdated_stub_and_no_release_makes_results_stale(term):
    in_process(term.root, "handout ../out.zip")
    term.batch({"ada.py": MODEL, "bo.py": MEDIAN})
    in_process(term.root, "handout ../out.zip")
    assert [(grade.flags, grade.stale) for grade in term.grades().values()] == [((), "")] * 2
    term.append("solutions/stats/stats.py", "LIMIT = 3")
    assert "outdated stub" in term.batch({"ada.py": f"{MODEL}LIMIT = 3\n"})
    assert [len(grade.flags) for grade in term.grades().values()] == [0, 1]


@pytest.mark.parametrize(
    ("old", "work", "is_flagged"),
    [
        (("The arithmetic mean.", "Wrong."), ("The arithmetic mean.", "Wrong."), True),
        (("The arithmetic mean.", "Wrong."), ("The arithmetic mean.", "My own words."), False),
        (("The arithmetic mean.", "Wrong."), ("", ""), False),
        (("def mean(numbers):", "def mean(numbers):\n    count = len(numbers)"), ("", ""), False),
    ],
)
def test_only_a_trace_of_the_earlier_stub_is_flagged(term, old, work, is_flagged):
    note_released(term.assignment.folder, [stub_of(term.assignment).replace(*old)])
    assert bool(EarlierStubs(term.assignment).flag("stats.py", [MODEL.replace(*work)])) == is_flagged
