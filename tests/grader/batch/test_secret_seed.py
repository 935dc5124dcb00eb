"""Hidden instances never come from a seed that a student can look up, and results keep theirs."""

import contextlib
import shutil
import tomllib
import zipfile
from unittest import mock

import numpy as np
import pytest
from courses import MODEL, ROOT, write
from gradebooks import HIDDEN, Term
from messages import mentions, naming

from grader.authoring.handout import write_handout
from grader.course.config import PUBLIC_SEEDS, find_course
from grader.errors import GraderError
from grader.testing.suite import stable_hash

OWN_SEED = "seed = 918273645546372819"


def term_with(folder, setting):
    term = Term(folder)
    term.edit("course.toml", OWN_SEED, setting)
    return term


def seed(term):
    return term.assignment.course.seed


def test_the_bundled_seed_is_known_to_be_public():
    assert find_course(ROOT).seed in PUBLIC_SEEDS


@pytest.mark.parametrize("setting", ["", "seed = 2027"])
def test_the_first_batch_draws_a_seed_and_keeps_it_out_of_git(tmp_path, setting):
    term, other = term_with(tmp_path / "a", setting), term_with(tmp_path / "b", setting)
    settings = (term.root / "course.toml").read_bytes()
    assert mentions(term.batch(), "seed", "drawn", "stats")
    other.batch()
    assert seed(other) != (drawn := seed(term)) > 10**16
    assert "seed" not in term.batch()
    assert (term.ran, seed(term), (term.root / "course.toml").read_bytes()) == (0, drawn, settings)
    assert (term.root / ".grader/.gitignore").read_text().split() == ["*"]

    shutil.rmtree(term.root / ".grader")
    term.batch()
    assert (term.ran, seed(term)) == (0, drawn)
    term.edit("course.toml", f"{setting}\nprovided", f"{OWN_SEED}\nprovided")
    assert term.grades()["ada"].stale == "`seed` changed"


def test_results_keep_their_public_seed_and_other_assignments_get_a_secret_one(tmp_path):
    term = term_with(tmp_path, "seed = 2027")
    with mock.patch("grader.batch.secret_seed.PUBLIC_SEEDS", ()):  # as in release 0.1
        term.batch()
    assert mentions(term.batch(), "stats", "public seed")
    assert (term.ran, seed(term)) == (0, 2027)
    term.assignment.course.gradebook.unlink()
    term.batch()
    assert seed(term) not in PUBLIC_SEEDS


def test_a_handout_must_not_hold_the_drawn_seed(tmp_path):
    term = term_with(tmp_path, "")
    term.batch()
    term.append("solutions/stats/README.md", str(seed(term)))
    with pytest.raises(GraderError, match=naming("README.md", "seed")):
        write_handout(find_course(term.root), {"stats": {}}, tmp_path / "out")


def test_every_way_of_grading_others_uses_the_one_drawn_seed(tmp_path):
    term = term_with(tmp_path, "")
    spy = f"open({str(tmp_path / 'draws')!r}, 'a').write(f'{{rng.random()}} '); student.mean([1])"
    term.append(HIDDEN, f"@pytest.mark.question('mean')\ndef test_spy(student, rng): {spy}")
    write(tmp_path, {"class/ada.py": MODEL})

    def draws(line):
        with contextlib.suppress(FileNotFoundError):
            (tmp_path / "draws").unlink()
        term.really(line)
        return set((tmp_path / "draws").read_text().split())

    secret = draws("grade --submission ../class/ada.py --unconfined")
    hashed = stable_hash("test_hidden.py::test_spy", seed(term))
    assert (secret, seed(term) > 10**16) == ({str(np.random.default_rng(hashed).random())}, True)
    assert draws("batch ../class --unconfined") == draws("gradescope --out ../a.zip") == secret
    with zipfile.ZipFile(tmp_path / "a.zip") as packed:
        assert tomllib.loads(packed.read("course/course.toml").decode())["seed"] == seed(term)
