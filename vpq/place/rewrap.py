"""Finding lines that a formatter has wrapped differently."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import accumulate

from vpq.place.syntax import parsed
from vpq.place.target import Span, Target, bare
from vpq.syntax.outline import is_python

_TOKEN = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w+|[-+*/<>=!&|]+|[^\s\\]""")


def find_rewrapped(target: Target, block: Sequence[str]) -> Iterator[Span]:
    wanted, text = bare("".join(block)), "".join(target.bare_lines)
    if not wanted or wanted not in text:
        return
    offsets = list(accumulate(map(len, target.bare_lines), initial=0))
    line_at = {offset: number for number, offset in enumerate(offsets)}
    for match in re.finditer(re.escape(wanted), text):
        start, limit = line_at.get(match.start()), line_at.get(match.end())
        if start is None or limit is None:
            continue
        # Lines that hold only closing brackets may or may not be part of the block.
        ends = (end for end in range(start + 1, limit + 1) if offsets[end] == match.end())
        end = next((e for e in ends if _same_code(target.path, block, target.lines[start:e])), None)
        if end:
            yield Span(start, end)


def _same_code(path: str, one: Sequence[str], other: Sequence[str]) -> bool:
    if is_python(path) and (tree := _syntax(one)):
        return tree == _syntax(other)
    return _tokens(one) == _tokens(other)


def _syntax(lines: Sequence[str]) -> str | None:
    code = textwrap.dedent("".join(lines)).rstrip()
    tree = parsed(code + " pass" if code.endswith(":") else code)
    return ast.dump(tree) if tree else None


def _tokens(lines: Sequence[str]) -> list[str]:
    tokens = _TOKEN.findall("".join(lines))
    following = [*tokens[1:], ""]
    pairs = zip(tokens, following, strict=False)
    return [token for token, after in pairs if token != "," or after not in (")", "]", "}")]
