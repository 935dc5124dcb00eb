"""`mistakes.py`, read as source: each mistake becomes the model answer with one definition replaced."""

import ast
import copy
import functools
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from grader.course.config import MISTAKES, Assignment
from grader.course.module_names import module_of
from grader.course.stubs import parse
from grader.course.text_files import read_text
from grader.errors import GraderError, choices

Definition = ast.FunctionDef | ast.ClassDef


class Mistake(Struct, frozen=True):
    name: str
    question: str
    replaces: str
    hint: str


class KnownMistakes:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._path = assignment.folder / MISTAKES
        self._sources: dict[Mistake, dict[str, str]] = {}
        exists = self._path.is_file() and not assignment.course.is_handout
        self._body = parse(read_text(self._path), str(self._path)).body if exists else []
        self.all = [
            self._read(node, mark)
            for node in self._body
            if isinstance(node, Definition)
            for mark in node.decorator_list
            if _is_mark(mark)
        ]
        names = [node.name for node in self._body if isinstance(node, Definition)]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise GraderError(f"{self._path} defines {repeated[0]} twice. Give each mistake its own name.")

    def wrong_name(self, mistake: Mistake) -> str:
        """The function or class of the model answer's that it changes."""
        file, mistake = self._located(mistake)
        return self._assignment.qualified(file, mistake.replaces.partition(".")[0])

    def sources(self, mistake: Mistake) -> dict[str, str]:
        """The whole submission of a student who makes this mistake and no other."""
        if mistake not in self._sources:  # writing it takes as long as most runs of it
            self._sources[mistake] = {self._located(mistake)[0]: self.source(mistake)}
        return self._assignment.model_answers() | self._sources[mistake]

    def source(self, mistake: Mistake) -> str:
        """The answer file that has the mistake."""
        file, mistake = self._located(mistake)
        model = ast.parse(self._assignment.model_answer(file))
        body, index = self._find(model, mistake, file)
        right = body[index]
        assert isinstance(right, Definition)
        wrong, *helpers = copy.deepcopy(list(self._needed(mistake.name)))
        assert isinstance(wrong, Definition)
        for node in (wrong, *helpers):
            if isinstance(node, Definition):
                node.decorator_list = [mark for mark in node.decorator_list if not _is_mark(mark)]

        # Helpers get names of their own, so that they cannot replace more of the model answer.
        renamed = {node.name: f"{node.name}_helper" for node in helpers if isinstance(node, Definition)}
        renamed |= {mistake.name: right.name} if body is model.body else {}
        borrowed = self._borrowed(file)
        renamed |= {alias: f"{n}_right" if n == mistake.replaces else n for alias, n in borrowed.items()}
        for part in (part for node in (wrong, *helpers) for part in ast.walk(node)):
            if isinstance(part, ast.Name):
                part.id = renamed.get(part.id, part.id)
        for node in helpers:
            if isinstance(node, Definition):
                node.name = renamed[node.name]

        wrong.name, right.name = right.name, f"{right.name}_right"
        wrong.decorator_list = wrong.decorator_list or right.decorator_list
        body[index] = wrong
        kept = [right] if body is model.body else []
        top = (
            model.body.index(wrong) if kept else next(i for i, n in enumerate(model.body) if _body(n) is body)
        )
        imports = self._imports(file, [wrong, *helpers])
        model.body[top:top] = [*kept, *imports, *sorted(helpers, key=lambda node: node.lineno)]
        return ast.unparse(model)

    def _read(self, node: Definition, mark: ast.expr) -> Mistake:
        assert isinstance(mark, ast.Call)
        try:
            fields = {str(argument.arg): ast.literal_eval(argument.value) for argument in mark.keywords}
            mistake = Mistake(node.name, *map(ast.literal_eval, mark.args), **fields)
        except (TypeError, ValueError):
            raise GraderError(
                f"{self._path}, line {mark.lineno}: write the mark with plain strings, as in "
                '@mistake("question", replaces="name", hint="text").'
            ) from None
        if mistake.question not in self._assignment.questions:
            raise GraderError(
                f"{self._path}, line {mark.lineno}: there is no question {mistake.question!r}. "
                + choices(mistake.question, self._assignment.questions)
            )
        return mistake

    def _located(self, mistake: Mistake) -> tuple[str, Mistake]:
        """The answer file that `replaces` means, and the mistake without that module's name in front."""
        models = self._assignment.model_answers()
        top = mistake.replaces.partition(".")[0]
        files = [file for file, text in models.items() if top in _definitions(text, file)]
        if len(files) > 1:
            raise GraderError(
                f"{self._path}: {mistake.name} replaces {mistake.replaces!r}, which {' and '.join(files)} "
                f"define. Name the module, as in '{module_of(files[-1])}.{mistake.replaces}'."
            )
        for file in () if files else sorted(models, key=lambda file: -len(module_of(file))):
            if mistake.replaces.startswith(prefix := f"{module_of(file)}."):
                return file, replace(mistake, replaces=mistake.replaces.removeprefix(prefix))
        return files[0] if files else self._assignment.file, mistake

    def _find(self, model: ast.Module, mistake: Mistake, file: str) -> tuple[list[ast.stmt], int]:
        """The list of statements that holds the replaced definition, and its place there."""
        owner, _, name = mistake.replaces.rpartition(".")
        bodies = [_body(node) for node in model.body if owner in bound_names(node)] if owner else [model.body]
        for body in bodies:
            for index, node in enumerate(body):
                if isinstance(node, Definition) and node.name == name:
                    return body, index
        tops = [node for node in model.body if isinstance(node, Definition)]
        methods = [f"{top.name}.{n.name}" for top in tops for n in _body(top) if isinstance(n, Definition)]
        known = [m for m in methods if m.endswith(f".{name}")] or [*(top.name for top in tops), *methods]
        raise GraderError(
            f"{self._path}: {mistake.name} replaces {mistake.replaces!r}, "
            f"which {file} does not define. {choices(mistake.replaces, known)}"
        )

    def _needed(self, name: str) -> Iterator[ast.stmt]:
        """The definition of `name`, then the file's other statements that it uses."""
        binding = {n: node for node in self._body if not _is_import(node) for n in bound_names(node)}
        queue = [binding[name]]
        for node in queue:
            yield node
            for part in ast.walk(node):
                if isinstance(part, ast.Name) and part.id in binding and binding[part.id] not in queue:
                    queue.append(binding[part.id])

    def _borrowed(self, file: str) -> dict[str, str]:
        """The names imported from this file of the model answer, by their local name."""
        return {
            alias.asname or alias.name: alias.name
            for node in self._body
            if isinstance(node, ast.ImportFrom) and node.module == module_of(file)
            for alias in node.names
        }

    def _imports(self, file: str, code: list[ast.stmt]) -> Iterator[ast.stmt]:
        """Another answer file is imported only if the code uses it, since it may import this one."""
        own = ("grader", "__future__", module_of(file))
        others = {module_of(name).split(".")[0] for name in self._assignment.answer_files if name != file}
        used = {part.id for node in code for part in ast.walk(node) if isinstance(part, ast.Name)}
        for node in self._body:
            if isinstance(node, ast.Import | ast.ImportFrom) and getattr(node, "module", "") not in own:
                top = (getattr(node, "module", "") or node.names[0].name).split(".")[0]
                if top not in others or used & bound_names(node):
                    yield node


def bound_names(statement: ast.stmt) -> set[str]:
    """The names that a top-level statement defines."""
    if isinstance(statement, Definition | ast.AsyncFunctionDef):
        return {statement.name}
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add((node.asname or node.name).split(".")[0])
    return names


@functools.lru_cache(maxsize=32)
def _definitions(source: str, file: str) -> set[str]:
    return {node.name for node in parse(source, file).body if isinstance(node, Definition)}


def _body(node: ast.stmt) -> list[ast.stmt]:
    return node.body if isinstance(node, ast.ClassDef) else []


def _is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def _is_mark(decorator: ast.expr) -> bool:
    return isinstance(decorator, ast.Call) and ast.unparse(decorator.func) in ("mistake", "grader.mistake")
