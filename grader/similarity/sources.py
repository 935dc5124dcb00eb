"""The part of a submission that is compared, and shown as its code."""

import re

from grader.submissions.files import source_text
from grader.submissions.model import Answer, Source

_IMPORT = re.compile(r"^[ \t]*(?:from|import) .*", re.MULTILINE)
_MAX_MODULE_BYTES = 500_000
"""For all of one student's together."""


def with_modules(answer: Answer, given: dict[str, bytes]) -> tuple[Source, ...]:
    """The answer, and those of the student's own modules that it imports."""
    modules = {
        name: data for name, data in answer.files.items() if name.endswith(".py") and data != given.get(name)
    }
    sources, room = list(answer.sources), _MAX_MODULE_BYTES
    for source in sources if modules else ():
        imported = set(re.findall(r"\w+", " ".join(_IMPORT.findall(source.text)))) | {"__init__"}
        for name in [name for name in modules if imported.issuperset(name.removesuffix(".py").split("/"))]:
            if len(data := modules.pop(name)) <= room:
                room -= len(data)
                sources.append(Source(name, source_text(data).replace("\r\n", "\n")))
    return tuple(sources)
