"""Telling whether two pieces of code differ only in how a formatter wrapped them."""

import ast
import re
import textwrap
from collections.abc import Sequence

from vpq.syntax.outline import is_python
from vpq.syntax.python import parse_or_none

_LONG_STRING = r"(?s:\"\"\".*?\"\"\"|'''.*?''')|"
_TOKEN = re.compile(
    _LONG_STRING + r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w+|[-+*/<>=!&|]+|[^\s\\]"""
)


def is_same_code(path: str, one: Sequence[str], other: Sequence[str]) -> bool:
    if _goes_on(one) != _goes_on(other):
        return False
    if is_python(path) and (tree := _syntax_tree(one)):
        return tree == _syntax_tree(other)
    return _tokens(one) == _tokens(other)


def _goes_on(lines: Sequence[str]) -> bool:
    return "".join(lines).rstrip().endswith("\\")


def _syntax_tree(lines: Sequence[str]) -> str | None:
    code = textwrap.dedent("".join(lines)).rstrip()
    tree = parse_or_none(code + " pass" if code.endswith(":") else code)
    return ast.dump(tree) if tree else None


def _tokens(lines: Sequence[str]) -> list[str]:
    """Trailing commas are left out."""
    tokens = _TOKEN.findall("".join(lines))
    pairs = zip(tokens, [*tokens[1:], ""], strict=False)
    return [token for token, after in pairs if token != "," or after not in (")", "]", "}")]
