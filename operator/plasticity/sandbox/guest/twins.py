"""Compiles a file a second time, with each body inside `with marker:`.

A twin has the signature, variables and positions of the plain code, so a function can take either.
"""

from __future__ import annotations

import _ast
import _warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType
    from typing import Any

CODE = type((lambda: None).__code__)
_PLACEHOLDER = "\0marker\0"
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_SILENCE = ("ignore", None, Warning, None, 0)


def twins(plain: CodeType, source: bytes) -> Iterator[tuple[CodeType, CodeType]]:
    """The file's code and that of each function in it, with its twin. `bind` makes a twin runnable."""
    filters: list[Any] = _warnings.filters
    filters.insert(0, _SILENCE)  # The plain code has given its warnings already.
    try:
        tree: Any = compile(source, plain.co_filename, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
        lambda_lines = {number for number, line in enumerate(source.splitlines(), 1) if b"lambda" in line}
        for statement in tree.body:
            _mark(statement, lambda_lines)
        _wrap(tree)
        marked = compile(tree, plain.co_filename, "exec", dont_inherit=True)
    finally:
        filters.remove(_SILENCE)
    return _pairs(plain, marked)


def bind(twin: CodeType, plain: CodeType, marker: object) -> CodeType:
    """Functions that the twin defines get plain code, so one that is made in a hot loop costs nothing."""
    inner = iter(_inner(plain))
    constants = [
        next(inner) if type(constant) is CODE else marker if _is_placeholder(constant) else constant
        for constant in twin.co_consts
    ]
    return twin.replace(co_consts=tuple(constants))


def _is_placeholder(constant: object) -> bool:
    return type(constant) is str and constant == _PLACEHOLDER


def _inner(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if type(constant) is CODE]


def _pairs(plain: CodeType, marked: CodeType) -> Iterator[tuple[CodeType, CodeType]]:
    if any(map(_is_placeholder, marked.co_consts)):
        yield plain, marked
    for one, other in zip(_inner(plain), _inner(marked), strict=True):
        if (one.co_qualname, one.co_freevars) != (other.co_qualname, other.co_freevars):
            raise ValueError(f"{one.co_qualname} has no twin")
        yield from _pairs(one, other)


def _place_of(node: Any) -> dict[str, Any]:
    return {name: getattr(node, name) for name in ("lineno", "col_offset", "end_lineno", "end_col_offset")}


def _mark(node: Any, lambda_lines: set[int]) -> None:
    """Expressions are most of a tree, so it enters only those that may hold a lambda."""
    lines = range(node.lineno, node.end_lineno + 1) if hasattr(node, "lineno") else lambda_lines
    for field in _BLOCKS if lambda_lines.isdisjoint(lines) else node._fields:
        value = getattr(node, field, None)
        for child in value if type(value) is list else (value,):
            if isinstance(child, _ast.AST):
                _mark(child, lambda_lines)
    if isinstance(node, _ast.FunctionDef | _ast.AsyncFunctionDef):
        _wrap(node)
    elif isinstance(node, _ast.Lambda):
        place = _place_of(node.body)

        def call(method: str, *arguments: Any) -> Any:
            target = _ast.Attribute(_ast.Constant(_PLACEHOLDER, **place), method, _ast.Load(), **place)
            return _ast.Call(target, list(arguments), [], **place)

        node.body = call("passing", call("__enter__"), node.body)


def _must_stay_first(statement: Any) -> bool:
    if isinstance(statement, _ast.Expr):
        return isinstance(statement.value, _ast.Constant)
    return isinstance(statement, _ast.ImportFrom) and statement.module == "__future__"


def _wrap(node: Any) -> None:
    if node.body:
        start = next((at for at, each in enumerate(node.body) if not _must_stay_first(each)), len(node.body))
        place = _place_of(node.body[min(start, len(node.body) - 1)])
        marker = _ast.withitem(_ast.Constant(_PLACEHOLDER, **place))
        node.body[start:] = [_ast.With([marker], node.body[start:] or [_ast.Pass(**place)], **place)]
