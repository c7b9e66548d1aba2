"""Finding lines that a formatter has wrapped differently."""

import ast
import re
import textwrap
import warnings
from collections.abc import Sequence
from itertools import accumulate

from vpq.outline import is_python
from vpq.place.target import Target

_LAYOUT = str.maketrans("'", '"', " \t\r\n,()\\")
_TOKEN = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w+|[-+*/<>=!&|]+|[^\s\\]""")


def find_rewrapped(target: Target, block: Sequence[str]) -> list[range]:
    wanted = "".join(block).translate(_LAYOUT)
    if not wanted:
        return []
    bare = [line.translate(_LAYOUT) for line in target.lines]
    text = "".join(bare)
    offsets = list(accumulate(map(len, bare), initial=0))
    line_at = {offset: number for number, offset in enumerate(offsets)}
    found = []
    for match in re.finditer(re.escape(wanted), text):
        start, limit = line_at.get(match.start()), line_at.get(match.end())
        if start is None or limit is None:
            continue
        # Lines that hold only closing brackets may or may not be part of the block.
        ends = (end for end in range(start + 1, limit + 1) if offsets[end] == match.end())
        end = next((e for e in ends if _same_code(target.path, block, target.lines[start:e])), None)
        if end:
            found.append(range(start, end))
    return found


def _same_code(path: str, one: Sequence[str], other: Sequence[str]) -> bool:
    if is_python(path) and (tree := _syntax(one)):
        return tree == _syntax(other)
    return _tokens(one) == _tokens(other)


def _syntax(lines: Sequence[str]) -> str | None:
    code = textwrap.dedent("".join(lines)).rstrip()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.dump(ast.parse(code + " pass" if code.endswith(":") else code))
    except (SyntaxError, ValueError, RecursionError):
        return None


def _tokens(lines: Sequence[str]) -> list[str]:
    tokens = _TOKEN.findall("".join(lines))
    following = [*tokens[1:], ""]
    return [
        a for a, b in zip(tokens, following, strict=False) if a != "," or b not in (")", "]", "}")
    ]
