"""Python's statements and blocks, in code that may be broken or only a fragment."""

import ast
import re
import warnings
from collections.abc import Sequence
from functools import lru_cache

from vpq.syntax.lines import is_comment
from vpq.syntax.outline import depth_of
from vpq.text import indent_of

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

_CONTINUATION = re.compile(r"\s*(?:(?:else|elif|except|finally)\b|[)\]}])")
_EXIT = re.compile(r"\s*(?:return|raise|continue|break)\b")
_IMPORT = re.compile(r"^(?:from +([\w.]+) +)?import +(\([^)]*\)|[\w., *]+?) *\r?$", re.MULTILINE)


@lru_cache(128)
def parse_or_none(code: str | bytes) -> ast.Module | None:
    """Several checks ask about the same file, so the tree is shared and must not be changed."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError):
        return None


def is_continuation(line: str) -> bool:
    """Is it an `else`, a closing bracket or the like, which can't start a statement?"""
    return _CONTINUATION.match(line) is not None


def is_opener(line: str) -> bool:
    """Does the statement on this line go on in the next?"""
    code = line.partition("#")[0].strip()
    return code.startswith("@") or code.endswith(tuple(":([{\\"))


def continues_statement(below: Sequence[str], depth: int) -> bool:
    """Does the first line of code belong to a statement of this depth above it?"""
    first = next((line for line in below if not is_comment(line)), None)
    if first is None:
        return False
    return depth_of(first) > depth or (depth_of(first) == depth and is_continuation(first))


def is_unreachable(upward: Sequence[str], depth: int) -> bool:
    """Would a statement of this depth, below these lines, follow a `return` or the like?"""
    previous = next((x for x in upward if not is_comment(x) and depth_of(x) <= depth), "")
    return indent_of(previous) == depth and _EXIT.match(previous) is not None


def block_length(outward: Sequence[str], depth: int, upward: bool) -> int:
    """How many of the lines are in the block, counting its opening line or closing bracket."""
    for count, line in enumerate(outward):
        if depth_of(line) < depth and not is_comment(line):
            return count + (upward or depth_of(line) > indent_of(line))
    return len(outward)


def is_only_imports(code: str) -> bool:
    return not _IMPORT.sub("", code).strip()


def imported_names(code: str) -> set[tuple[str, str]]:
    """The module and name of each unindented import."""
    return {
        (module, " ".join(name.split()))
        for module, listed in _IMPORT.findall(code)
        for name in listed.strip("()").split(",")
        if name.strip()
    }
