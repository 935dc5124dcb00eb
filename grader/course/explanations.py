"""An explanation gives its question's answer away, so a handout has it where nobody reads it by accident."""

import zlib

import msgspec

from grader.course.config import Assignment

_FILE = ".explanations"


def packed_explanations(assignment: Assignment) -> dict[str, bytes]:
    texts = explanations(assignment)
    return {_FILE: zlib.compress(msgspec.json.encode(texts))} if texts else {}


def explanations(assignment: Assignment) -> dict[str, str]:
    """By question, for those that have one."""
    if assignment.course.is_handout and (path := assignment.folder / _FILE).is_file():
        return msgspec.json.decode(zlib.decompress(path.read_bytes()), type=dict[str, str])
    return {name: q.explanation.strip() for name, q in assignment.questions.items() if q.explanation}
