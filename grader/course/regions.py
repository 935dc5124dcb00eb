"""The solution regions of a model answer."""

import re

from grader.errors import GraderError

TODO = "TODO"
"""How the message of a stub's NotImplementedError begins."""
UNWRITTEN = f'raise NotImplementedError("{TODO}'
_MARKER = re.compile(r"\s*(?:#+|<!--)\s*(BEGIN|END)[ _]+SOLUTION\b", re.IGNORECASE)


def regions_in(source: str, where: object) -> list[range]:
    """The line numbers of each region, its two markers included."""
    regions: list[range] = []
    begin = None
    for number, line in enumerate(source.split("\n"), 1):
        if marker := _MARKER.match(line):
            opens = marker[1].upper() == "BEGIN"
            if opens == (begin is not None):
                expected = "END" if opens else "BEGIN"
                raise GraderError(
                    f"{where}, line {number}: a `# {expected} SOLUTION` is missing before this."
                )
            if begin is not None:
                regions.append(range(begin, number + 1))
            begin = number if opens else None
        elif re.search(r"#\s*(BEGIN|END) SOLUTION", line):
            raise GraderError(f"{where}, line {number}: a solution marker needs a line of its own.")
    if begin is not None:
        raise GraderError(f"{where}, line {begin}: this `# BEGIN SOLUTION` has no `# END SOLUTION`.")
    return regions


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def gap(indent: str, name: str) -> list[str]:
    """What students get in place of a region of code."""
    return [f"{indent}# {TODO}: replace the next line with your code.", f'{indent}{UNWRITTEN}: {name}")']
