"""What stands around a place in Python code, and what that means when the code runs."""

import ast
from collections.abc import Sequence
from itertools import pairwise

from vpq.syntax.signature import FUNCTIONS

_CATCH_ALL = {"Exception", "BaseException"}


def nodes_around(module: ast.Module, text: bytes, line: int, column: int) -> list[ast.AST]:
    """From the outermost in. Both numbers start at 1, and the column counts characters."""
    written = b"".join(text.splitlines()[line - 1 : line]).decode(errors="replace")
    place = line, len(written[: column - 1].encode())

    def inside(node: ast.AST) -> list[ast.AST]:
        # Before Python 3.12, the places of the nodes in an f-string can't be trusted.
        for child in () if isinstance(node, ast.JoinedStr) else ast.iter_child_nodes(node):
            if not isinstance(child, ast.stmt | ast.expr | ast.keyword | ast.alias):
                if found := inside(child):
                    return [child, *found]
                continue
            first = [*getattr(child, "decorator_list", ()), child][0]
            end = child.end_lineno or 0, child.end_col_offset or 0
            if (first.lineno, first.col_offset) <= place < end:
                return [child, *inside(child)]
        return []

    return inside(module)


def is_evaluated(module: ast.Module, around: Sequence[ast.AST]) -> bool:
    """Does Python ever run the innermost of these nodes? It passes over most annotations."""
    is_lazy = any(
        isinstance(node, ast.ImportFrom)
        and node.module == "__future__"
        and any(alias.name == "annotations" for alias in node.names)
        for node in module.body
    )
    is_local = False
    for parent, child in pairwise(around):
        if child in (getattr(parent, "annotation", None), getattr(parent, "returns", None)):
            is_quoted = isinstance(around[-1], ast.Constant)
            if is_lazy or is_quoted or (is_local and isinstance(parent, ast.AnnAssign)):
                return False
        test = parent.test if isinstance(parent, ast.If) and child in parent.body else None
        if test and ast.unparse(test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING"):
            return False
        if isinstance(parent, (*FUNCTIONS, ast.ClassDef)):
            is_local = not isinstance(parent, ast.ClassDef)
    return True


def conditions_of(around: Sequence[ast.AST]) -> str:
    """The code of the tests that decide whether the innermost node runs."""
    tests = (node.test for node in around if isinstance(node, ast.If | ast.IfExp))
    return "\n".join(ast.unparse(test) for test in tests if test not in around)


def is_caught(around: Sequence[ast.AST], exception: str | None) -> bool:
    """Would a handler in the same function catch this exception, and go on?"""
    wanted = {exception, *_CATCH_ALL, *["ModuleNotFoundError"] * (exception == "ImportError")}
    for parent, child in reversed(list(pairwise(around))):
        if isinstance(parent, FUNCTIONS):
            break
        is_in_body = isinstance(child, ast.stmt) and child in getattr(parent, "body", ())
        if is_in_body and not wanted.isdisjoint(_swallowed_by(parent)):
            return True
    return False


def _swallowed_by(node: ast.AST) -> set[str]:
    types: list[ast.AST] = []
    for handler in getattr(node, "handlers", ()):
        if not isinstance(handler.body[-1], ast.Raise):
            types.append(handler.type or ast.Name("BaseException"))
    for item in getattr(node, "items", ()):
        if ast.unparse(item.context_expr).partition("(")[0].endswith("suppress"):
            types.append(item.context_expr)
    return {name.id for each in types for name in ast.walk(each) if isinstance(name, ast.Name)}
