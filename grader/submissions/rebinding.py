"""Names that mean one thing when a check cell runs, and another when the whole notebook has run."""

import ast
import dis
from collections.abc import Collection, Iterator
from types import CodeType

from grader.submissions.notes import Note
from grader.submissions.program import Statement


def rebindings(statements: list[Statement], asked: Collection[str]) -> Iterator[Note]:
    """On each name that the `asked` ones use, if a later cell sets it again or only a main block does."""
    bindings: dict[str, list[Statement]] = {}
    for_show: dict[str, Statement] = {}
    for statement in statements:
        for name in _globals(statement.code, ("STORE_NAME", "STORE_GLOBAL", "DELETE_NAME")):
            if _is_main_block(statement.node):
                for_show.setdefault(name, statement)
            else:
                bindings.setdefault(name, []).append(statement)
    order = {name: number for number, name in enumerate(dict.fromkeys(s.source.name for s in statements))}

    for root in sorted(bindings.keys() & asked):
        definitions = [s for s in bindings[root] if isinstance(s.node, ast.FunctionDef | ast.ClassDef)]
        home = order[(definitions or bindings[root][:1])[-1].source.name]
        for name in _used_by(root, bindings):
            if name in bindings:
                *earlier, last = bindings[name]
                before = next((s for s in reversed(earlier) if s.source is not last.source), None)
                is_below = order[last.source.name] > home
                if before and is_below and _origin(name, before.node) != _origin(name, last.node):
                    yield last.note(
                        f"this sets {name} again, after {before.source.name}. Every cell runs before your "
                        f"code is graded, so {root} is then tested with the {name} from here."
                    )
            elif name in for_show:
                yield for_show[name].note(f"{root} uses {name}, but this block does not run when graded.")


def _used_by(root: str, bindings: dict[str, list[Statement]]) -> list[str]:
    """The name, and the globals that its functions look up when called, directly or through others."""
    used = [root]
    for name in used:
        codes = [statement.code for statement in bindings.get(name, ())]
        for code in codes:
            codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
            used += sorted(_globals(code, ("LOAD_GLOBAL",)).difference(used))
    return used


def _globals(code: CodeType, operations: tuple[str, ...]) -> set[str]:
    return {step.argval for step in dis.get_instructions(code) if step.opname in operations}


def _is_main_block(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"


def _origin(name: str, node: ast.stmt) -> object:
    """Equal for two statements that import the same thing under this name."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return node
    aliases = (alias for alias in node.names if (alias.asname or alias.name.partition(".")[0]) == name)
    return getattr(node, "module", None), {alias.name if alias.asname else name for alias in aliases}
