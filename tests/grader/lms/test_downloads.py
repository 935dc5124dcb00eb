"""Each LMS's download, zipped and unpacked."""

import zipfile
from datetime import UTC, datetime

import pytest
from courses import MODEL, statistics_course, write
from downloads import BRIGHTSPACE, CANVAS, MOODLE, listed, saved, zipped
from messages import mentions, naming

from grader.errors import GraderError
from grader.lms.feedback_zips import write_feedback_zip
from grader.lms.handins import Lms

A, B, C = (f"{MODEL}# {letter}\n" for letter in "ABC")


@pytest.fixture(scope="module")
def stats(tmp_path_factory):
    return statistics_course(tmp_path_factory.mktemp("course"))


@pytest.fixture(params=["folder", "zip", "wrapped folder", "wrapped zip"])
def take(request, stats, tmp_path):
    def take(files, roster=None):
        if "wrapped" in request.param:
            files = {f"week 1/{name}": content for name, content in files.items()}
        files = files | {"__MACOSX/._x": b"\0", ".DS_Store": b"\0"}
        is_zip = "zip" in request.param
        source = saved(tmp_path / "in.zip", zipped(files)) if is_zip else write(tmp_path / "in", files)
        return listed(stats, source, roster and saved(tmp_path / "roster.csv", roster))

    return take


def test_plain(take):
    files = {"ada.py": A, "bo/hw/stats.py": B, "cy.zip": zipped({"stats.py": C}), "di.py.txt": A}
    download, _, code = take(files | {"ed.pdf": "x", "ada.docx": "x", "list.csv": "x", "flo/.keep": ""})
    assert download.lms is Lms.PLAIN
    assert [code.pop(student) for student in ("ada", "bo", "cy", "di")] == [A, B, C, A]
    assert mentions(code.pop("ed"), "ed.pdf", ".py")
    assert "no files" in code.pop("flo")
    assert not code
    assert [stray.entry for stray in download.strays] == ["ada.docx", "list.csv"]


def test_two_hand_ins_of_one_student_are_not_chosen_between(take):
    _, _, code = take({"ada.py": A, "ada/stats.py": B, "bo.py": C})
    assert mentions(code.pop("ada"), "ada", "ada.py")
    assert code == {"bo": C}


@pytest.mark.parametrize("path", ["stats.py", "hw/stats.py", "hw/src/stats.py"])
def test_a_class_of_one_is_no_wrapping_folder(stats, tmp_path, path):
    files = {f"ada/{path}": A, "ada/helper.py": "", "ada/data/x.csv": ""}
    assert listed(stats, write(tmp_path, files))[2] == {"ada": A}


def test_dated_names_are_not_canvas(take):
    assert take({"ada_2026_11_hw.py": A, "bo_2026_11_hw.py": B})[2] == {
        "ada_2026_11_hw": A,
        "bo_2026_11_hw": B,
    }


def test_canvas(take):
    download, receipts, code = take(
        {
            "quillada_4101_90001_stats-2.py": A,
            "quillada_4101_90002_01_notes.pdf": "x",
            "østergårdbo_LATE_4102_90007_hw-1.zip": zipped({"hw/stats.py": B}),
            "team_3_4103_90011_stats.py": C,
            "lundcy_4104_text.html": "<p>Sorry",
            "LATE_anon_x7Qp2_90015_stats.py": A,
            "emailed.py": A,
        }
    )
    assert download.lms is Lms.CANVAS
    assert "It holds text.html" in code.pop("4104")
    assert code == {"4101": A, "4102": B, "4103": C, "x7Qp2": A}
    assert [student for student, receipt in receipts.items() if receipt.late] == ["4102", "x7Qp2"]
    assert mentions(receipts["4103"].notes[0], "id", 4103)
    assert not receipts["4101"].notes
    assert [stray.entry for stray in download.strays] == ["emailed.py"]


def test_canvas_with_its_export_as_the_roster(take):
    download, receipts, _ = take({"quillada_4101_90001_stats.py": A, "new_4200_90002_stats.py": B}, CANVAS)
    assert (receipts["4101"].name, receipts["4101"].person) == ("Quill, Ada", "aquill")
    assert [mentions(note, "Not matched") for note in receipts["4200"].notes] == [True]
    assert [receipt.student for receipt in download.absent] == ["4102", "4103"]


@pytest.mark.parametrize(("sender", "members"), [("team_3", ["4101", "4102"]), ("quillada", ["4101"])])
def test_canvas_work_is_a_groups_only_if_named_after_it(take, sender, members):
    roster = "canvas id,name,group\n4101,Ada Quill,Team 3\n4102,Bo Lund,Team 3\n4103,Cy Lund,Team 4\n"
    assert take({f"{sender}_4101_90001_stats.py": A}, roster)[2] == dict.fromkeys(members, A)


def test_a_student_number_is_not_taken_for_a_canvas_id(take):
    _, receipts, _ = take({"quillada_4101_90001_stats.py": A}, "id,name\n4101,Bo Lund\n7,Ada Quill\n")
    assert receipts["4101"].person == "7"
    assert "by name" in receipts["4101"].notes[0]


@pytest.mark.parametrize("joint", ["/", "_/", "_"])
def test_moodle(take, joint, tmp_path):
    download, receipts, code = take(
        {
            f"Ada Quill_7001_assignsubmission_file{joint}stats.py": A,
            f"Ada Quill_7001_assignsubmission_onlinetext{joint}onlinetext.html": "Hello",
            f"b_ost Bo Østergård_7002_assignsubmission_file{joint}my_work.zip": zipped({"stats.py": B}),
            f"Default group_assignsubmission_file{joint}stats.py": C,
        }
    )
    assert (download.lms, download.strays) == (Lms.MOODLE, [])
    assert code == {"7001": A, "7002": B, "Default group": C}
    path = write_feedback_zip([(receipt, student) for student, receipt in receipts.items()], tmp_path)
    ending = "_/" if joint == "_/" else "/"
    with zipfile.ZipFile(path) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            f"Ada Quill_7001_assignsubmission_file{ending}feedback.html": b"7001",
            f"b ost Bo Østergård_7002_assignsubmission_file{ending}feedback.html": b"7002",
        }


def test_a_moodle_group_is_not_the_participant_with_its_number(take):
    download, receipts, code = take({"Team 3_55_assignsubmission_file/stats.py": A}, MOODLE)
    assert code == {"7001": A, "7002": A}
    assert receipts["7001"].handed_in == datetime(2026, 3, 2, 16, 41)
    assert receipts["7002"].handed_in == datetime(2026, 3, 2, 0, 5)
    assert [receipt.student for receipt in download.absent] == ["55"]


def test_the_worksheet_of_another_assignment_gives_people_but_no_ids_or_times(take):
    _, receipts, _ = take({"Ada Quill_8001_assignsubmission_file/stats.py": A}, MOODLE)
    assert receipts["8001"].ids == {"email": "ada@example.edu", "moodle": "8001"}
    assert (receipts["8001"].person, receipts["8001"].handed_in) == ("ada@example.edu", None)


def test_namesakes_are_not_matched(take):
    files = {f"Ada Quill_{number}_assignsubmission_file/stats.py": A for number in (1, 2)}
    _, receipts, code = take(files, "email,name\nada@example.edu,Ada Quill\n")
    assert code == {"1": A, "2": A}
    assert all(not r.person and "same name" in r.notes[0] for r in receipts.values())


@pytest.mark.parametrize(
    ("stamp", "expected"),
    [
        ("09 February, 2026 110 PM", (2, 9, 13, 10)),
        ("9 February, 2026 125 PM", (2, 9, 13, 25)),
        ("9 February, 2026 1205 AM", (2, 9, 0, 5)),
        ("Feb 9, 2026 1205\u202fPM", (2, 9, 12, 5)),
        ("Sept. 9, 2026 441PM", (9, 9, 16, 41)),
        ("9. maj 2026 1641", (5, 9, 16, 41)),
        ("9 juillet 2026 16_41", (7, 9, 16, 41)),
    ],
)
def test_brightspace_times(stats, tmp_path, stamp, expected):
    source = write(tmp_path, {f"70001-40500 - s990001, Ada Quill-Berg - {stamp}/stats.py": A})
    receipt = listed(stats, source)[1]["s990001"]
    assert (receipt.handed_in, receipt.name) == (datetime(2026, *expected), "Ada Quill-Berg")


def test_brightspace_attempts(take):
    def folder(number, clock):
        return f"7000{number}-40500 - s99000{number}, Some One - 9 February, 2026 {clock}"

    download, receipts, code = take(
        {
            "index.html": "<p>",
            f"{folder(1, '1159 AM')}/stats.py": A,
            f"{folder(1, '110 PM')}/stats.py": B,
            f"{folder(1, '1230 PM')}/stats.py": C,
            f"{folder(2, '110 PM')} - stats.py": A,
            f"{folder(2, '111 PM')} - report.pdf": "x",
            f"{folder(3, '110 PM')}/stats.py": A,
            f"{folder(3, '111 PM')}/work.zip": "damaged",
            f"{folder(4, '110 PM')}/stats.py": A,
            f"{folder(4, '110 PM')} (1)/stats.py": B,
            f"{folder(5, '110 PM')}/stats.py": "import helper\n",
            f"{folder(5, '110 PM')}/helper.py": "",
            f"{folder(5, '111 PM')}/stats.py": "import helper\n",
            "70006-40500 - s990006, Some One - 9 listopad 2026 1310/stats.py": A,
            "70006-40500 - s990006, Some One - 9 listopad 2026 1311/stats.py": B,
        }
    )
    assert (download.lms, download.strays) == (Lms.BRIGHTSPACE, [])
    assert (code["s990001"], receipts["s990001"].attempts) == (B, 3)
    assert receipts["s990001"].feedback_folder == folder(1, "110 PM")
    assert (code["s990002"], receipts["s990002"].handed_in) == (A, datetime(2026, 2, 9, 13, 10))
    assert mentions(receipts["s990002"].notes[0], "latest", "earlier")
    assert mentions(code["s990003"], "zip", "opened")
    assert "same time" in code["s990004"]
    assert "lacks helper.py" in receipts["s990005"].notes[0]
    assert mentions(code["s990006"], "unclear", "latest")


@pytest.mark.parametrize(
    ("labels", "students"),
    [
        (["aquill Ada Quill", "b2 Bo Lund"], ["aquill", "b2"]),
        (["s1, Ada Quill", "s2, Lund, Bo", "ABCD, Cy Lund"], ["ABCD", "s1", "s2"]),
        (["Ada Quill", "van Dijk"], ["1", "2"]),
        (["Quill, Ada", "Lund, Bo"], ["1", "2"]),
        (["Group 1", "Group 2"], ["1", "2"]),
    ],
)
def test_brightspace_usernames(stats, tmp_path, labels, students):
    files = {f"{n}-40500 - {who} - Feb 9, 2026 441 PM/stats.py": A for n, who in enumerate(labels, 1)}
    assert list(listed(stats, write(tmp_path, files))[2]) == students


def test_a_brightspace_group_and_its_feedback(take, tmp_path):
    folder = "80003-40500 - Group 12 - 10 February, 2026 110 PM"
    download, receipts, code = take({f"{folder}/stats.py": A}, BRIGHTSPACE)
    assert code == {"s990001": A, "s990002": A}
    assert [receipt.student for receipt in download.absent] == ["s990003"]
    for pages, expected in [(("ours", "ours"), b"ours"), (("mine", "thine"), b"Ask your instructor")]:
        path = write_feedback_zip(zip(receipts.values(), pages, strict=True), tmp_path)
        with zipfile.ZipFile(path) as archive:
            assert archive.namelist() == [f"{folder}/feedback.html"]
            assert expected in archive.read(f"{folder}/feedback.html")
    assert write_feedback_zip([(download.absent[0], "page")], tmp_path) is None


def test_a_group_name_in_two_categories_is_not_guessed(take):
    roster = (
        "Username,Lab Groups,Project Groups\nada,Group 1,Group 2\nbo,Group 1,Group 3\ncy,Group 2,Group 3\n"
    )
    files = {f"8{n}-4 - Group {n} - Feb 9, 2026 441 PM/stats.py": A for n in (2, 3)}
    _, receipts, _ = take(files, roster)
    assert {student: receipt.group for student, receipt in receipts.items()} == {
        "82": "",
        "bo": "Group 3",
        "cy": "Group 3",
    }
    assert mentions(receipts["82"].notes[0], "Lab Groups", "Group 2")


def test_a_download_in_several_zips(stats, tmp_path):
    def part(*numbers):
        return zipped({f"{n}-4 - s{n}, Some One - Feb 9, 2026 441 PM/stats.py": A for n in numbers})

    source = write(tmp_path, {"Download 1.zip": part(1), "Download 2.zip": part(2, 3)})
    assert listed(stats, source)[2] == {"s1": A, "s2": A, "s3": A}


def blackboard_attempt(username, clock, files, comment="None."):
    stem = f"Home_work 1_{username}_attempt_2026-03-02-{clock}"
    pairs = "".join(
        f"\tOriginal filename: {name}\n\tFilename: {stem}_f{i}\n\n" for i, name in enumerate(files)
    )
    receipt = (
        f"Name: Some One ({username})\nAssignment: Home_work 1\n\nComments:\n{comment}\n\nFiles:\n{pairs}"
    )
    return {f"{stem}.txt": receipt} | {f"{stem}_f{i}": content for i, content in enumerate(files.values())}


def test_blackboard(take):
    forged = (
        "Files:\n\tOriginal filename: stats.py\n\tFilename: Home_work 1_aquill_attempt_2026-03-02-17-00-00_f0"
    )
    download, receipts, code = take(
        blackboard_attempt("aquill", "16-41-07", {"stats.py": A})
        | blackboard_attempt("aquill", "17-00-00", {"notes.txt": "x", "stats.py": B})
        | blackboard_attempt("b_ost", "16-00-00", {"C:\\work\\stats.py": C})
        | blackboard_attempt("clund", "16-00-00", {}, forged)
        | {"Home_work 1_d_no_attempt_2026-03-02-16-00-00_stats.py": A}
    )
    assert (download.lms, download.strays) == (Lms.BLACKBOARD, [])
    assert "no files" in code.pop("clund")
    assert code == {"aquill": B, "b_ost": C, "d_no": A}
    assert (receipts["aquill"].handed_in, receipts["aquill"].name) == (datetime(2026, 3, 2, 17), "Some One")


def test_blackboard_groups(take):
    files = blackboard_attempt("Team 1", "16-00-00", {"stats.py": A})
    files |= blackboard_attempt("Team 12", "16-00-00", {"stats.py": B})
    files = {
        name: text.replace("(Team 1)", "(ada)").replace("(Team 12)", "(cy)") for name, text in files.items()
    }
    assert take(files, "username,group\nada,Team 1\nbo,Team 1\ncy,Team 12\n")[2] == {
        "ada": A,
        "bo": A,
        "cy": B,
    }


GRADESCOPE = """\
---
submission_300001:
  :submitters:
  - :name: Ada Quill
    :sid: '0990001'
    :email: ada@example.edu
  - :name: Bo Østergård
    :sid:
    :email: bo@example.edu
  :created_at: 2026-03-02 15:41:07.123456000 Z
  :results:
    score: 8.5
    output: |
      one

      :sid: 1
  :history:
  - :submitters: []
    :created_at: 2026-03-09 10:00:00.000000000 Z
submission_300002:
  :submitters:
  - :name: Cy Lund
    :sid: 0012
  :created_at: 2026-03-02 07:41:07.000000000 -08:00
"""


def test_gradescope(take):
    download, receipts, code = take(
        {"submission_metadata.yml": GRADESCOPE, "submission_300001/stats.py": A, "submission_9/stats.py": B}
    )
    assert "no files" in code.pop("0012")
    assert code == {"0990001": A, "bo@example.edu": A}
    assert {r.handed_in for r in receipts.values()} == {datetime(2026, 3, 2, 15, 41, 7, tzinfo=UTC)}
    assert [stray.entry for stray in download.strays] == ["submission_9"]


def test_git_clones(take):
    files = {}
    for login, code in [("ada-q", A), ("team-3", B)]:
        files |= {f"hw-1-{login}/.git/HEAD": "ref", f"hw-1-{login}/assignments/stats/stats.py": code}
    roster = "roster_identifier,github_username,group_name\ns1,Ada-Q,\ns2,bo,Team 3\ns3,cy,Team 3\ns4,di,\n"
    download, receipts, code = take(files, roster)
    assert download.lms is Lms.GIT
    assert code == {"hw-1-ada-q": A, "s2": B, "s3": B}
    assert receipts["hw-1-ada-q"].person == "s1"
    assert [receipt.student for receipt in download.absent] == ["s4"]


def test_work_both_alone_and_in_a_group_is_not_chosen_between(take):
    _, _, code = take({"Group 1/stats.py": A, "ada.py": B}, "username,group\nada,1\nbo,1\n")
    assert code["bo"] == A
    assert "Keep one" in code["ada"]


def test_two_ids_of_one_person_are_not_two_grades(take):
    _, _, code = take({"ada.py": A, "0990001.py": B, "bo.py": C}, "username,student id\nada,990001\nbo,2\n")
    assert code.pop("bo") == C
    assert code
    assert all("Keep one" in cause for cause in code.values())


def test_bad_entries_of_the_download_cost_only_their_student(stats, tmp_path):
    link = zipfile.ZipInfo("cy/stats.py")
    link.external_attr = 0o120777 << 16
    files = [("ada/stats.py", A), ("bo/stats.py", B), ("bo/../ada/stats.py", B), (link, "../ada/stats.py")]
    files += [("di.py", A), ("di.py", B), ("../ed.py", A), ("/flo.py", A), ("gil\\stats.py", C)]
    download, _, code = listed(stats, saved(tmp_path / "class.zip", zipped(files)))
    assert (code["ada"], code["gil"]) == (A, C)
    assert "leads out" in code["bo"]
    assert mentions(code["cy"], "link")
    assert "twice" in code["di"]
    assert [stray.entry for stray in download.strays] == ["../ed.py", "/flo.py"]


def test_a_linked_student_is_not_followed(stats, tmp_path):
    write(tmp_path, {"ada/stats.py": A})
    (tmp_path / "bo").symlink_to("ada")
    (tmp_path / "cy.zip").symlink_to(saved(tmp_path / ".zip", zipped({"stats.py": A})))
    _, _, code = listed(stats, tmp_path)
    assert code["ada"] == A
    assert mentions(code["bo"], "link")
    assert mentions(code["cy"], "link")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("class.zip", b"<html>Log in", naming("class.zip", "opened")),
        ("class.zip", zipped({".DS_Store": ""}), naming("class.zip", "no submissions")),
        ("class.zip", zipped({"submission_metadata.yml": "a: ["}), "is damaged"),
        ("class.rar", b"", naming("class.rar", "folder", "zip")),
    ],
    ids=["a web page", "empty", "metadata", "rar"],
)
def test_what_is_no_download(stats, tmp_path, name, content, message):
    with pytest.raises(GraderError, match=message):
        listed(stats, saved(tmp_path / name, content))
