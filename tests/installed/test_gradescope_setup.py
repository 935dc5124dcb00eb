"""The autograder from its zip to its results, with the real setup.sh, which needs a package index."""

import os

import autograders
import pytest
from courses import ROOT, run_grader

from grader.course.config import find_course


@pytest.mark.skipif(os.geteuid() != 0, reason="the autograder runs as root")
def test_setup_builds_an_image_that_grades(tmp_path):
    run_grader("gradescope", "td_learning", "--out", tmp_path / "autograder.zip", cwd=ROOT)
    with autograders.container() as root:
        autograders.unzip(tmp_path / "autograder.zip", root)
        source = root / "autograder/source"
        autograders.set_up(root, UV_COMPILE_BYTECODE="0")  # compiling would take most of a minute

        model = (source / "course/solutions/td_learning/td_learning.py").read_text(encoding="utf-8")
        paths = [source / "course/irlc/rl/rules.py", source / "course/solutions/td_learning/test_hidden.py"]
        assert all(path.is_file() for path in paths)
        code = model + "import irlc.problems.pacman\n" + "".join(f"open({str(path)!r})\n" for path in paths)
        results = autograders.submit(root, {"td_learning.py": code})
        assert results["score"] == find_course(ROOT).assignment("td_learning").max_score
        assert (results["output"].count("Note:"), results["output"].count("is not allowed")) == (2, 2)
        assert not list(root.glob("autograder/runtime/venv/lib/*/site-packages/irlc*"))
