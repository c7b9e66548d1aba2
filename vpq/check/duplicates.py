"""What stands twice when a patch and upstream both add it. A type checker sees none of these."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from vpq.check.finding import Fault, Kind
from vpq.syntax.python import parse_or_none
from vpq.syntax.signature import FUNCTIONS, Function
from vpq.text import decode

# The name to waive it by, the words for it, and its line.
_Item = tuple[str, str, int]
_HARMLESS = (ast.Assert, ast.Pass, ast.Import, ast.ImportFrom, ast.AnnAssign, *FUNCTIONS)
_EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)


@lru_cache(512)
def duplicates_in(path: str, text: bytes) -> tuple[Fault, ...]:
    module = parse_or_none(text)
    return tuple(_duplicates(path, module, text) if module else ())


def _duplicates(path: str, module: ast.Module, text: bytes) -> Iterator[Fault]:
    lines = [decode(line).strip() for line in text.splitlines()]
    for node in ast.walk(module):
        if isinstance(node, ast.Dict):
            yield from _twice(path, _keys(node))
        elif isinstance(node, ast.ClassDef) and _is_enum(node):
            yield from (f._replace(may_be_meant=True) for f in _twice(path, _enum_values(node)))
        elif isinstance(node, FUNCTIONS):
            for block in _blocks(node.body, []):
                yield from _twice(path, _options(block))
                yield from _repeated(path, node, block, lines)


def _twice(path: str, items: Iterable[_Item]) -> Iterator[Fault]:
    first: dict[str, int] = {}
    for name, words, line in items:
        if words in first:
            yield Fault(Kind.DUPLICATE, name, path, (line, first[words]), detail=words)
        first.setdefault(words, line)


def _keys(node: ast.Dict) -> Iterator[_Item]:
    for key in node.keys:
        if isinstance(key, ast.Constant | ast.Name | ast.Attribute):
            written = ast.unparse(key)
            yield written.strip("'"), f"the key {written}", key.lineno


def _is_enum(node: ast.ClassDef) -> bool:
    return any(re.search("(?:Enum|Flag)$", ast.unparse(base)) for base in node.bases)


def _enum_values(enum: ast.ClassDef) -> Iterator[_Item]:
    for node in enum.body:
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant):
            words = f"the value {node.value.value!r} in {enum.name}"
            yield ast.unparse(node.targets[0]), words, node.lineno


def _options(block: list[ast.stmt]) -> Iterator[_Item]:
    """A parser's groups share its options. Each subcommand has its own."""
    for node in block:
        call = node.value if isinstance(node, ast.Expr) else None
        if isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "add_argument":
            owner = ast.unparse(call.func).rpartition(".")[0]
            owner = "parser" if "group" in owner else owner
            for option in (each.value for each in call.args if isinstance(each, ast.Constant)):
                if isinstance(option, str) and option.startswith("-"):
                    yield option, f"the option {option} of {owner}", node.lineno


def _blocks(body: list[ast.stmt], enclosing: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """Each block of a function, with the statements around it that run as well."""
    together = body if isinstance(body[-1], _EXITS) and enclosing else [*enclosing, *body]
    yield together
    for node in body:
        for inner in (getattr(node, "body", None), getattr(node, "orelse", None)):
            if inner and not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
                yield from _blocks(inner, together)


def _repeated(
    path: str, function: Function, block: list[ast.stmt], lines: list[str]
) -> Iterator[Fault]:
    places = defaultdict(list)
    for node in block:
        if not isinstance(node, _HARMLESS + _EXITS):
            places["".join(lines[node.lineno - 1 : node.end_lineno])].append(node)
    for code, nodes in places.items():
        if len(nodes) > 1 and _has_effect_twice(nodes[0]) and ".add_argument(" not in code:
            numbers = tuple(node.lineno for node in reversed(nodes))
            shown, detail = lines[numbers[0] - 1], f"{len(nodes)} {code}"
            yield Fault(Kind.REPEATED, function.name, path, numbers, shown, detail)


def _has_effect_twice(node: ast.stmt) -> bool:
    if not isinstance(node, ast.Assign):
        return True
    target = re.escape(ast.unparse(node.targets[0]))
    return re.search(rf"(?<![\w.]){target}(?!\w)", ast.unparse(node.value)) is not None
