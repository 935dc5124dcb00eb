"""Edits leave the tree as it was, and code that is surveyed computes what it did before."""

import ast
import builtins
import marshal
from pathlib import Path

import pytest
from courses import ROOT

from grader.sandbox.guest.editing import HOOKS, Editor
from grader.suspects.edits import Advice, Scope
from grader.suspects.expression_edits import edits_within, repeats
from grader.suspects.functions import Function, definitions
from grader.suspects.statement_edits import edits_of_whole

SYNTAX = """
def odd(x, *rest, flag=False, **named):
    "A docstring."
    total, (first, *others) = 0, [1, 2, 3]
    assert 0 <= x < 10 and x != 5 and not flag, f"{x!r:>{total}}"
    squares = {n: n**2 for n in range(x) if (half := n // 2) >= 0}
    match others:
        case [2, last] if last:
            total += last
    try:
        total += (lambda n=first: n + sum(n for n in squares.values()))()
    except KeyError as error:
        raise ValueError from error
    else:
        del others[0:1]
    def inner(y: int = 2) -> int:
        nonlocal total
        yield from [total * y, *rest]
    while True:
        break
    return list(inner()), others, sorted(named, key=len)
"""


def functions_in(source):
    return [
        Function(("f.py", 1, node.name), node, owner, ())
        for node, owner in definitions(ast.parse(source).body)
    ]


@pytest.mark.parametrize(
    "source", [SYNTAX, Path(ROOT, "solutions/simulation/simulation.py").read_text()], ids="ab"
)
def test_every_edit_is_undone_and_at_worst_refused_by_python(source):
    for function in functions_in(source):
        before = ast.dump(function.node)
        statements = [statement for _, statement in function.statements]
        every = {node: {"int", "bool", "matrix", "list"} for node in ast.walk(function.node)}
        scope = Scope({"x": "int", "self.done": "bool"}, every, {"x"}, repeats(statements))
        for slot, statement in function.statements:
            edits = [
                *edits_within(slot, statement, scope),
                *edits_of_whole(function.node, slot, statement, scope),
            ]
            for edit in edits[::7]:
                assert statement.lineno <= edit.line <= statement.end_lineno
                with edit.applied():
                    try:
                        function.guarded()
                    except (SyntaxError, ValueError):
                        continue
        assert ast.dump(function.node) == before


def test_surveyed_code_gives_the_same_result_and_tells_what_ran(monkeypatch):
    namespace, numbers = {}, {}
    exec(compile(SYNTAX, "f.py", "exec"), namespace)
    expected = namespace["odd"](4, 7, ab=1, c=2)
    (function,) = functions_in(SYNTAX)
    monkeypatch.setattr(builtins, HOOKS, editor := Editor(set()), raising=False)
    editor.use({}, 60, float("inf"))
    namespace["odd"].__code__ = marshal.loads(function.surveyed(numbers))
    assert namespace["odd"](4, 7, ab=1, c=2) == expected

    ran, _, scopes = editor.report()
    assert [type(s) for _, s in function.statements if numbers[s] not in ran] == [ast.Raise]
    assert scopes[numbers[function.node]].items() >= {"x": "int", "flag": "bool", "squares": "dict"}.items()


def test_the_variable_that_a_loop_never_renews_is_the_first_to_be_carried():
    (function,) = functions_in("def f(x):\n while ok(x):\n  y = g(x)\n  n = h(n)")
    scope = Scope(dict.fromkeys("nyx", "float"))
    edits = edits_of_whole(function.node, *function.statements[-1], scope)
    with min((e for e in edits if e.advice is Advice.MISSING), key=lambda e: e.rarity).applied():
        assert ast.unparse(function.node.body[0].body[-1]).startswith("x = ")
