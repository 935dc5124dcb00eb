"""What a student calls a file never decides whose work it is."""

import pytest
from courses import MODEL, statistics_course, write
from downloads import CANVAS, listed, saved, zipped
from hypothesis import example, given, settings
from hypothesis import strategies as st

from grader.lms.downloads import read_download
from grader.lms.handins import Lms
from grader.lms.roster import read_roster

A, B = (f"{MODEL}# {letter}\n" for letter in "AB")
METADATA = "".join(f"submission_{n}:\n  :submitters:\n  - :sid: {4100 + n}\n" for n in (1, 2))
SCHEMES = {
    "Canvas": ("quillada_4101_90001_", "lundbo_4102_90009_"),
    "Canvas, late": ("quillada_LATE_4101_90001_", "lundbo_4102_90009_"),
    "Canvas, a file id that is a user's": ("quillada_4101_4102_", "lundbo_4102_90009_"),
    "Canvas, a group": ("team_3_4101_90001_", "team_4_4102_90009_"),
    "Canvas, anonymous": ("anon_x7Qp2_90001_", "anon_b4102_90009_"),
    "Moodle": ("Ada Quill_4101_assignsubmission_file/", "Bo Lund_4102_assignsubmission_file/"),
    "Moodle, flat": ("ada_4101_assignsubmission_file_", "bo_4102_assignsubmission_file_"),
    "Brightspace": tuple(f"{n}-4 - {4100 + n}, Some One - Feb 9, 2026 441 PM/" for n in (1, 2)),
    "Brightspace, flat": tuple(f"{n}-4 - {4100 + n}, Some One - Feb 9, 2026 441 PM - " for n in (1, 2)),
    "Brightspace, an unknown time": tuple(f"{n}-4 - Some One - 2026-02-09 1641 - " for n in (1, 2)),
    "Blackboard": tuple(f"hw_{n}_attempt_2026-03-02-16-41-07_" for n in (4101, 4102)),
    "Gradescope": ("submission_1/", "submission_2/"),
    "no LMS": ("4101/", "4102/"),
}
PIECES = ["x", "_", "_LATE", "_4102", "_90009", "_7", "7_", "4102_", "anon_b4102_", "lundbo", " - ", "\n"]
PIECES += ["_assignsubmission_file_", "_attempt_2026-03-01-10-00-00_", "2-4 - 4102, Bo Lund - "]
PIECES += ["Feb 1, 2026 100 PM - ", "_text.html", *(bo.replace("/", "_") for _, bo in SCHEMES.values())]


@pytest.fixture(scope="module")
def stats(tmp_path_factory):
    return statistics_course(tmp_path_factory.mktemp("course"))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_file_s_name_changes_no_receipt(stats, tmp_path, scheme):
    ada, bo = SCHEMES[scheme]
    roster = read_roster(saved(tmp_path / "roster.csv", "id,name\n4101,Ada Quill\n4102,Bo Lund\n"))

    def receipts(name, is_alone, has_roster):
        files = {ada + name: A} | ({} if is_alone else {f"{bo}stats.py": B})
        files |= {"submission_metadata.yml": METADATA} if scheme == "Gradescope" else {}
        source = saved(tmp_path / "in.zip", zipped(files))
        found = [
            each.receipt for each in read_download(stats, source, roster if has_roster else None).hand_ins
        ]
        return [(r.lms, r.student, r.person, r.late, r.handed_in) for r in found]

    @settings(max_examples=30)
    @given(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), st.booleans(), st.booleans())
    @example("x_LATE_4102_90009_", False, False)
    @example("x_LATE_4102_90009_", False, True)
    @example("7_", False, True)
    @example("bo_4102_assignsubmission_file_", True, False)
    @example("x_4102_attempt_2026-03-01-10-00-00_", True, False)
    @example("Feb 1, 2026 100 PM - ", True, False)
    def check(start, is_alone, has_roster):
        # Only a roster tells a lone student's folder from one that wraps a download.
        has_roster |= is_alone and scheme == "no LMS"
        assert receipts(f"{start}ans.py", is_alone, has_roster) == receipts("stats.py", is_alone, has_roster)

    check()


def test_a_canvas_name_that_ends_in_a_classmate_s_id_takes_nothing_from_them(stats, tmp_path):
    source = write(tmp_path / "in", {"x_4102_4101_90001_stats.py": A, "lundbo_4102_90009_stats.py": B})
    download, _, code = listed(stats, source)
    assert (code, [stray.entry for stray in download.strays]) == ({"4102": B}, ["x_4102_4101_90001_stats.py"])
    roster = saved(tmp_path / "roster.csv", "canvas id,name,group\n4101,Ada Quill,x_4102\n4102,Bo Lund,y\n")
    assert listed(stats, source, roster)[2] == {"4101": A, "4102": B}


def test_a_canvas_site_may_have_short_ids(stats, tmp_path):
    source = write(tmp_path, {"quillada_41_42_1_stats.py": A, "lundbo_42_43_stats.py": B})
    assert listed(stats, source)[2] == {"41": A, "42": B}


def test_canvas_work_under_another_name_than_its_sender_s_is_flagged(stats, tmp_path):
    source = write(tmp_path / "in", {"team3_4101_90001_stats.py": A, "lundcy_4103_90002_stats.py": B})
    receipts = listed(stats, source, saved(tmp_path / "roster.csv", CANVAS))[1]
    assert [bool(receipt.notes) for receipt in receipts.values()] == [True, False]


def test_blackboard_s_numbers_are_not_canvas_s(stats, tmp_path):
    stems = {n: f"hw_1_{n}_attempt_2026-03-02-16-41-07" for n in ("990001", "990002")}
    files = {f"{stem}.txt": f"Name: Some One ({n})\nAssignment: hw_1\n" for n, stem in stems.items()}
    download, _, code = listed(stats, write(tmp_path, files | {f"{s}_stats.py": A for s in stems.values()}))
    assert (download.lms, code) == (Lms.BLACKBOARD, dict.fromkeys(stems, A))


def test_one_student_s_zip_does_not_make_the_class_a_download(stats, tmp_path):
    files = {"ada.zip": zipped({"bo_7_assignsubmission_file/stats.py": A}), "bo.zip": zipped({"stats.py": B})}
    assert listed(stats, write(tmp_path, files))[2] == {"ada": A, "bo": B}


def test_one_name_with_a_comma_is_no_brightspace_username(stats, tmp_path):
    names = ["s2, Bo Lund", "Bo Lund", "Cy Berg"]
    files = {f"{n}-4 - {who} - Feb 9, 2026 441 PM/stats.py": A for n, who in enumerate(names, 1)}
    assert list(listed(stats, write(tmp_path, files))[2]) == ["1", "2", "3"]
