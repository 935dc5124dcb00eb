"""A file that cannot be written in full leaves the earlier one as it was."""

import contextlib
import os
import random

import pytest
from gradebooks import Term

from grader.authoring.install import install
from grader.errors import GraderError
from grader.reports.json_results import pytest_report, write_json
from grader.saving import save
from grader.submissions.packing import write_zip

resource = pytest.importorskip("resource")


@contextlib.contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_an_export(tmp_path):
    term = Term(tmp_path)
    term.batch()
    term.run("export --out ../grades.csv")
    before = contents(tmp_path)
    with pytest.raises(OSError, match=r"grades\.csv"), room_for(50):
        term.run("export --out ../grades.csv")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "write",
    [
        lambda path: write_json([], path),
        lambda path: write_zip({"a": random.Random(0).randbytes(99)}, path),
        lambda path: install({path.name: b"a longer version"}, path.parent),
    ],
    ids=["json", "zip", "generated"],
)
def test_other_files(tmp_path, write):
    install({"out": b"earlier"}, tmp_path)
    before = contents(tmp_path)
    with pytest.raises(OSError, match="out"), room_for(10):
        write(tmp_path / "out")
    assert contents(tmp_path) == before


def test_half_a_report_of_pytest_s(tmp_path):
    save(tmp_path / "out", b"{}")
    with pytest.raises(GraderError), pytest_report(tmp_path / "out") as draft:
        draft.write_bytes(b'{"tests": [')
    assert contents(tmp_path) == {tmp_path / "out": b"{}"}


def test_a_file_keeps_its_permissions_and_links_and_a_pipe_is_written_to(tmp_path):
    (private := tmp_path / "private").touch(0o640)
    (link := tmp_path / "link").symlink_to(private)
    save(link, b"new")
    assert (link.is_symlink(), private.read_bytes(), private.stat().st_mode & 0o777) == (True, b"new", 0o640)
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        save(pipe, b"new")
        assert reader.read() == b"new"
