"""Invented downloads and grade exports, in the forms that the LMSs give them."""

import io
import warnings
import zipfile

from grader.lms.downloads import read_download
from grader.lms.roster import read_roster
from grader.submissions.model import Unreadable

CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (5500),Descriptive statistics (5501),Current Score\n"
    ",,,,,Manual Posting,,\n"
    "    Points Possible,,,,,5.00,10.00,(read only)\n"
    '"Quill, Ada",4101,0990001,aquill,A,4.00,,80.00\n'
    '"Østergård, Bo",4102,0990002,b_ost,A,3.50,,70.00\n'
    '"Lund, Cy",4103,0990003,clund,B,,,\n'
    '"Student, Test",4999,,0f3a,A,,,\n'
)
MOODLE = (
    'Identifier,"Full name","Email address",Status,Group,Grade,"Maximum Grade","Grade can be changed",'
    '"Last modified (submission)","Last modified (grade)","Feedback comments"\n'
    '"Participant 7001","Ada Quill",ada@example.edu,Submitted,"Team 3",,10.00,Yes,'
    '"Monday, 2 March 2026, 4:41 PM",-,"Well done,\n""really"""\n'
    '"Participant 7002","Bo Østergård",bo@example.edu,Submitted,"Team 3",,10.00,Yes,'
    '"Monday, 2 March 2026, 12:05 AM",-,\n'
    '"Participant 55","Cy Lund",cy@example.edu,"No submission","Team 4",,10.00,Yes,-,-,\n'
)
BRIGHTSPACE = (
    "OrgDefinedId,Username,Last Name,First Name,Project Groups,"
    "Descriptive statistics Points Grade <Numeric MaxPoints:10 Weight:5>,End-of-Line Indicator\r\n"
    "#0990001,#s990001,Quill,Ada,Group 12,,#\r\n"
    "#0990002,#s990002,Østergård,Bo,Group 12,,#\r\n"
    "#0990003,#s990003,Lund,Cy,Group 1,,#\r\n"
)
BLACKBOARD = (
    '"Last Name","First Name","Username","Student ID","Total [Total Pts: up to 30 Score] |600100",'
    '"Descriptive statistics [Total Pts: 10 Score] |600123"\r\n'
    '"Quill","Ada","aquill","0990001","4.00",""\r\n'
    '"Østergård","Bo","b_ost","0990002","3.50",""\r\n'
    '"Lund","Cy","clund","0990003","",""\r\n'
)


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    """`files` is a dict, or pairs if a name comes twice."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive, warnings.catch_warnings(action="ignore"):
        for name, content in files.items() if isinstance(files, dict) else files:
            archive.writestr(name, content)
    return buffer.getvalue()


def saved(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def listed(assignment, source, roster=None):
    """The download, and its receipts and its contents by student: the code, or why there is none."""
    download = read_download(assignment, source, roster and read_roster(roster))
    contents = {}
    for hand_in in download.hand_ins:
        loaded = hand_in.load()
        assert loaded.student == hand_in.receipt.student
        is_unreadable = isinstance(loaded, Unreadable)
        contents[loaded.student] = loaded.cause if is_unreadable else loaded.answers[0].sources[0].text
    return download, {hand_in.receipt.student: hand_in.receipt for hand_in in download.hand_ins}, contents
