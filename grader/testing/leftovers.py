"""A list that is made once and filled by every call or object, so one result spills into the next."""

import ast
from collections.abc import Iterator

_FILLING = ("append", "extend", "insert", "add", "update")


def leftovers(definition: ast.FunctionDef | ast.ClassDef) -> Iterator[str]:
    """A notice for each such default value, or variable of a class."""
    if isinstance(definition, ast.FunctionDef):
        parameters, defaults = definition.args.args, definition.args.defaults
        for parameter, default in zip(reversed(parameters), reversed(defaults), strict=False):
            # A dictionary there is usually a cache, which is meant to last.
            if isinstance(default, ast.List) and _is_only_filled(parameter.arg, definition):
                yield (
                    f"The default list of `{parameter.arg}` is made once, and all calls share it. "
                    "Does it still hold entries from an earlier call?"
                )
        return
    for statement in definition.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.List() | ast.Dict() | ast.Set()):
                if _is_only_filled(f"self.{name}", definition):
                    yield (
                        f"`{name}` is made once, in the class, and all `{definition.name}` objects share it. "
                        "Should each get its own in `__init__`?"
                    )


def _is_only_filled(variable: str, code: ast.AST) -> bool:
    """The code puts entries into it, and never gives it a new value."""
    filled, assigned = set[str](), set[str]()
    for node in ast.walk(code):
        match node:
            case ast.Attribute(value=container, attr=method) if method in _FILLING:
                filled.add(ast.unparse(container))
            case ast.Subscript(value=container, ctx=ast.Store()) | ast.AugAssign(target=container):
                filled.add(ast.unparse(container))
            case ast.Assign(targets=targets):
                assigned.update(
                    ast.unparse(name) for target in targets for name in getattr(target, "elts", [target])
                )
            case ast.AnnAssign(target=target):
                assigned.add(ast.unparse(target))
    return variable in filled - assigned
