"""The markers inside otter's cells: solutions, prompts, ignored lines, and the heading of a test."""

import ast
import re
from typing import Any

import yaml

from grader.course.cells import Cell
from grader.course.regions import indent_of
from grader.errors import GraderError
from grader.importing.model import region

_TARGET = r"[\w.]++(?:\[[^=]*?\])*"
_ASSIGNMENT = re.compile(rf"\s*({_TARGET}(?:,\s*{_TARGET})*,?\s*=)(?!=)")
_ENDING = re.compile(r"\s*# ?(SOLUTION NO PROMPT\s*$|SEED\s*$|SOLUTION.*)")
_CONFIG = re.compile(
    r'\A(?:.\s*=\s*)?"+\s*#\s*BEGIN\s*TEST\s*CONFIG.*\n((?:.*\n)*?)"+;?\s*#\s*END\s*TEST\s*CONFIG.*\n?',
    re.IGNORECASE,
)


def settings_in(text: str, where: object) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(text) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise GraderError(f"{where} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict):
        raise GraderError(f"{where} must hold settings, as in `name: q1`.")
    return settings


def without_ignored(text: str, where: str) -> list[str]:
    kept, is_ignored = [], False
    for line in text.split("\n"):
        if re.match(r"\s*#\s*BEGIN\s*IGNORE", line, re.IGNORECASE):
            is_ignored = True
        elif line.rstrip().endswith("# END IGNORE"):
            is_ignored = False
        elif not is_ignored and not line.rstrip().endswith("# IGNORE"):
            kept.append(line)
    if is_ignored:
        raise GraderError(f"{where}: a `# BEGIN IGNORE` has no `# END IGNORE`.")
    return kept


def with_regions(lines: list[str], where: str) -> list[str]:
    """A code cell with the grader's solution regions, which leave students what otter leaves them."""
    converted: list[str] = []
    rest = iter(lines)

    def until(marker: str) -> tuple[list[str], str]:
        inside: list[str] = []
        for line in rest:
            if line.rstrip().endswith(marker):
                return inside, line.rstrip().removesuffix(marker).rstrip()
            inside.append(line)
        raise GraderError(f"{where}: a `{marker}` is missing.")

    for line in rest:
        indent = indent_of(line)
        if begin := re.match(r"\s*#+ BEGIN SOLUTION( NO PROMPT)?", line):
            inside, last = until("# END SOLUTION")
            inside = [_ENDING.sub("", each) for each in (*inside, *[last] * bool(last.strip("# ")))]
            converted += region("code", inside, indent, [] if begin[1] else ["..."])
        elif re.fullmatch(r"""\s*(\w+ *= *)?("{3}|'{3}) *# BEGIN PROMPT\s*""", line):
            converted += region("code", [], prompts=until("# END PROMPT")[0])
        elif re.fullmatch(r"\s*# (BEGIN|END) PROMPT\s*", line):
            continue
        elif ending := _ENDING.search(line):
            target = _ASSIGNMENT.match(code := line[: ending.start()])
            prompts = [f"{target[1]} ..." if target else "..."]
            is_unprompted = ending[1].startswith(("SEED", "SOLUTION NO PROMPT"))
            converted += region("code", [code], indent, [] if is_unprompted else prompts)
        else:
            converted.append(line)
    return converted


def read_test(cell: Cell, where: str) -> tuple[str, dict[str, Any]]:
    """A test cell's code, and its settings, `hidden` among them."""
    text, settings = cell.text, {}
    if config := _CONFIG.match(text):
        text, settings = text[config.end() :], settings_in(config[1], where)
    if re.match(r"[ \t]*#.*\bhidden\b", text, re.IGNORECASE):
        settings = {"hidden": True} | settings
    try:
        return ast.unparse(ast.parse(text)), settings  # without comments, as otter hands it out
    except SyntaxError as error:
        raise GraderError(f"{where}: a test must be plain Python, but: {error.msg}.") from None


def stored_output(cell: Cell) -> str:
    """What a doctest must show."""
    return "".join(
        "".join(output.get("text", "")) + "".join(output.get("data", {}).get("text/plain", ""))
        for output in cell.outputs
    )
