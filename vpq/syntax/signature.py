"""Functions' parameters, and the calls that fit them."""

import ast
from typing import NamedTuple

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
Function = ast.FunctionDef | ast.AsyncFunctionDef


class Signature(NamedTuple):
    """Without annotations, the values of defaults, and a method's `self` or `cls`."""

    positional: tuple[str, ...]
    keyword_only: tuple[str, ...]
    required: frozenset[str]
    takes_more: bool
    takes_more_keywords: bool

    @classmethod
    def of(cls, function: Function) -> "Signature":
        args = function.args
        names = [each.arg for each in (*args.posonlyargs, *args.args)]
        required = set(names[: len(names) - len(args.defaults)]) - {"self", "cls"}
        keywords = dict(zip((each.arg for each in args.kwonlyargs), args.kw_defaults, strict=True))
        required |= {name for name, default in keywords.items() if default is None}
        positional = tuple(names[names[:1] in (["self"], ["cls"]) :])
        more = bool(args.vararg), bool(args.kwarg)
        return cls(positional, tuple(keywords), frozenset(required), *more)

    def accepts(self, count: int, keywords: set[str]) -> bool:
        filled, rest = self.positional[:count], self.positional[count:]
        return (
            (self.takes_more or count <= len(self.positional))
            and (self.takes_more_keywords or keywords <= {*rest, *self.keyword_only})
            and keywords.isdisjoint(filled)
            and self.required <= {*filled, *keywords}
        )

    def extends(self, other: "Signature") -> bool:
        """Does it accept every call that the other does?"""
        return (
            self.positional[: len(other.positional)] == other.positional
            and {*other.keyword_only} <= {*self.positional, *self.keyword_only}
            and self.required <= other.required
            and self.takes_more >= other.takes_more
            and self.takes_more_keywords >= other.takes_more_keywords
        )

    def __str__(self) -> str:
        star = ["*args"] if self.takes_more else ["*"] * bool(self.keyword_only)
        names = (
            *self.positional,
            *star,
            *self.keyword_only,
            *["**kwargs"] * self.takes_more_keywords,
        )
        written = (n if n in self.required or n[0] == "*" else f"{n}=..." for n in names)
        return f"({', '.join(written)})"


def callee_of(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


def arguments_of(call: ast.Call) -> tuple[int, set[str]] | None:
    """The count of positional arguments, and the keywords. None if some are unpacked."""
    keywords = {each.arg or "" for each in call.keywords}
    is_unpacked = "" in keywords or any(isinstance(each, ast.Starred) for each in call.args)
    return None if is_unpacked else (len(call.args), keywords)


def function_at(scope: ast.AST | None, line: int) -> Function | None:
    """The function whose heading holds this line."""
    for node in ast.iter_child_nodes(scope) if scope else ():
        if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0):
            if isinstance(node, FUNCTIONS) and line < max(node.body[0].lineno, node.lineno + 1):
                return node
            return function_at(node, line)
    return None
