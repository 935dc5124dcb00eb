"""Small automatic changes to the model answer. One that the hidden tests let through may show a hole."""

import ast
import copy
from collections.abc import Iterator
from typing import NamedTuple

from grader.authoring.notebook import question_code
from grader.course.config import Assignment
from grader.course.stubs import solution_regions

_OPPOSITES: tuple[tuple[type, type], ...] = (
    (ast.Add, ast.Sub), (ast.Mult, ast.Div), (ast.And, ast.Or), (ast.Lt, ast.LtE), (ast.Gt, ast.GtE),
    (ast.Eq, ast.NotEq), (ast.In, ast.NotIn),
)  # fmt: skip
_OPERATORS = dict(_OPPOSITES) | {second: first for first, second in _OPPOSITES}
_PAIRS = (("min", "max"), ("argmin", "argmax"), ("minimum", "maximum"), ("sin", "cos"), ("any", "all"))
_NAMES = dict(_PAIRS) | {second: first for first, second in _PAIRS}


class Mutant(NamedTuple):
    file: str
    line: int
    before: str
    after: str
    source: str
    question: str | None
    """The question whose tests are the likeliest to catch it."""


def mutants(assignment: Assignment) -> Iterator[Mutant]:
    for file, source in assignment.model_answers().items():
        yield from sorted(_mutants_of(assignment, file, source), key=lambda mutant: mutant.line)


def _mutants_of(assignment: Assignment, file: str, source: str) -> Iterator[Mutant]:
    lines = source.split("\n")
    code = question_code(assignment, source, file)
    written = {line for region in solution_regions(assignment, file) for line in region}
    tree = ast.parse(source)
    for parent in list(ast.walk(tree)):
        for field, value in ast.iter_fields(parent):
            children = value if isinstance(value, list) else [value]
            for index, node in enumerate(children):
                if getattr(node, "lineno", 0) not in written or field == "annotation":
                    continue
                question = next(
                    (name for name in code if name and lines[node.lineno - 1] in code[name]), None
                )
                for changed in _changes(node):
                    setattr(
                        parent,
                        field,
                        [*value[:index], changed, *value[index + 1 :]] if children is value else changed,
                    )
                    yield Mutant(
                        file,
                        node.lineno,
                        ast.unparse(node),
                        ast.unparse(changed),
                        ast.unparse(tree),
                        question,
                    )
                setattr(parent, field, value)


def _changes(node: ast.AST) -> Iterator[ast.AST]:
    def altered(**fields: object) -> ast.AST:
        duplicate = copy.copy(node)
        vars(duplicate).update(fields)
        return duplicate

    match node:
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op) if type(op) in _OPERATORS:
            yield altered(op=_OPERATORS[type(op)]())
        case ast.Compare(ops=[op, *rest]) if type(op) in _OPERATORS:
            yield altered(ops=[_OPERATORS[type(op)](), *rest])
        case ast.UnaryOp(op=ast.USub() | ast.Not(), operand=operand) | ast.Attribute(attr="T", value=operand):
            yield operand
        case ast.Constant(value=bool(truth)):
            yield ast.Constant(not truth)
        case ast.Constant(value=int(number) | float(number)):
            yield ast.Constant(number + 1)
        case ast.Name(id=name) if name in _NAMES:
            yield altered(id=_NAMES[name])
        case ast.Attribute(attr=name) if name in _NAMES:
            yield altered(attr=_NAMES[name])
        case ast.Call(func=ast.Name(id="range"), args=[stop]):
            yield altered(args=[ast.BinOp(stop, ast.Sub(), ast.Constant(1))])
