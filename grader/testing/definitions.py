"""What feedback reads from the student's source: the parameters' names, and which definition uses which."""

import ast
import contextlib
import functools
from collections.abc import Collection, Iterator
from pathlib import PurePath

from grader.course.mistakes import Definition
from grader.sandbox.boundary.calls import Call
from grader.submissions.program import Program


class Definitions:
    """Nothing is read until a test fails."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._modules = {PurePath(file).stem for file in (program.answer.name, *program.others)}
        self._mentions: dict[ast.AST, tuple[set[str], set[str]]] = {}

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

    def behind(self, call: Call) -> Definition | None:
        """The function that it calls, or the class of the method."""
        return self._by_name.get(call.name.rpartition(".")[2] if call.owner in ("", "module") else call.owner)

    def among(self, names: set[str]) -> set[str]:
        return names & self._by_name.keys()

    def reached(self, names: Collection[str], lent: Collection[str], methods: Collection[str]) -> list[str]:
        """These definitions and all that they use, except by way of a helper that the test has replaced.

        A plain method counts only if it is among `methods`, or code that counts names it.
        """
        found = [name for name in sorted(names) if name not in lent]
        attributes, read = set(methods), set[ast.AST]()
        while unread := [
            part
            for name in found
            for part in self._parts(name)
            if part not in read and (part is self._by_name[name] or _may_run(part, attributes))
        ]:
            for part in unread:
                if part not in self._mentions:
                    self._mentions[part] = _mentions(part, self._modules)
                free, named = self._mentions[part]
                found += sorted(self.among(free) - {*found, *lent})
                attributes |= named
            read.update(unread)
        return found

    def _parts(self, name: str) -> list[ast.AST]:
        """A class counts as a whole if a library's base class may call any of its methods."""
        node = self._by_name.get(name)
        if isinstance(node, ast.ClassDef) and all(ast.unparse(base) in self._by_name for base in node.bases):
            return [*node.bases, *node.decorator_list, *node.body]
        return [node] if node else []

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


def _may_run(member: ast.AST, attributes: Collection[str]) -> bool:
    """Python calls special methods and properties by itself."""
    if not isinstance(member, ast.FunctionDef):
        return True
    is_property = any(ast.unparse(mark).endswith("property") for mark in member.decorator_list)
    return is_property or member.name.endswith("__") or member.name in attributes


def _mentions(code: ast.AST, modules: Collection[str]) -> tuple[set[str], set[str]]:
    """Its free names, with the `b` of `a.b` if `a` is one of these modules, and then all its attributes."""
    read, local = set(), set()
    for node in ast.walk(code):
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                read.add(name)
            case ast.Name(id=name) | ast.arg(arg=name):
                local.add(name)
            case ast.Attribute(value=ast.Name(id=module) | ast.Attribute(attr=module)) if module in modules:
                read.add(node.attr)
    return read - local, {node.attr for node in ast.walk(code) if isinstance(node, ast.Attribute)}
