"""What feedback reads from the student's source: the parameters' names, and which definition uses which."""

import ast
import contextlib
import functools
from collections.abc import Collection, Iterator
from pathlib import PurePath

from grader.sandbox.boundary.conversation import Call
from grader.submissions.program import Program

Definition = ast.FunctionDef | ast.ClassDef


class Definitions:
    """Nothing is read until a test fails."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._modules = {PurePath(file).stem for file in (program.answer.name, *program.others)}
        self._mentions: dict[str, set[str]] = {}

    def parameters(self, call: Call) -> list[str]:
        """The names of those that take positional arguments. Empty if the source does not settle them."""
        node = self._by_name.get(call.name.rpartition(".")[2]) if call.owner in ("", "module") else None
        if isinstance(node, ast.FunctionDef):
            return _positional(node)
        owner = node or self._by_name.get(call.owner)
        method = self._method(owner, "__init__" if node else call.name) if owner else None
        if method is None:
            return []
        is_static = any(ast.unparse(mark) == "staticmethod" for mark in method.decorator_list)
        return _positional(method)[not is_static :]

    def reached(self, names: Collection[str], lent: Collection[str]) -> list[str]:
        """These definitions and all that they use, except by way of a helper that the test has replaced."""
        found = [name for name in sorted(names) if name not in lent]
        seen = {*found, *lent}
        for name in found:
            if name not in self._mentions:
                node = self._by_name.get(name)
                self._mentions[name] = (
                    _free_names(node, self._modules) & self._by_name.keys() if node else set()
                )
            found += sorted(self._mentions[name] - seen)
            seen |= self._mentions[name]
        return found

    def _method(self, owner: Definition, name: str) -> ast.FunctionDef | None:
        classes = [owner]
        for each in classes:
            for node in reversed(each.body):
                if isinstance(node, ast.FunctionDef) and node.name == name:
                    return node
            bases = (self._by_name.get(ast.unparse(base)) for base in getattr(each, "bases", ()))
            classes += [base for base in bases if base and base not in classes]
        return None

    @functools.cached_property
    def _by_name(self) -> dict[str, Definition]:
        return {node.name: node for node in self._statements() if isinstance(node, Definition)}

    def _statements(self) -> Iterator[ast.stmt]:
        for cell in self._program.answer.sources if self._program.answer.live else ():
            with contextlib.suppress(SyntaxError, ValueError):
                yield from ast.parse(cell.text).body
        yield from (statement.node for statement in self._program.statements)


def _positional(function: ast.FunctionDef) -> list[str]:
    return [parameter.arg for parameter in (*function.args.posonlyargs, *function.args.args)]


def _free_names(definition: Definition, modules: Collection[str]) -> set[str]:
    """With the `b` of `a.b`, if `a` is one of these modules."""
    read, local = set(), set()
    for node in ast.walk(definition):
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                read.add(name)
            case ast.Name(id=name) | ast.arg(arg=name):
                local.add(name)
            case ast.Attribute(value=ast.Name(id=module) | ast.Attribute(attr=module)) if module in modules:
                read.add(node.attr)
    return read - local
