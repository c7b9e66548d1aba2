"""Which class and function each line of a file is in.

This goes by indentation instead of parsing: it is many times faster, and it also works on a
fragment, on a file with conflict marks, and on syntax newer than the running Python.
"""

import re
import sys
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from vpq.text import Span, indent_of

MODULE_HEADING = "<module>"
C_SUFFIXES = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hip", ".hpp")
CMAKE_SUFFIXES = (".cmake", "CMakeLists.txt")

_PYTHON_DEFINITION = re.compile(r"[ \t]*(?:async[ \t]+)?(class|def)[ \t]+(\w+)")
# A struct or class, or the name before a function's first bracket.
_C_DEFINITION = re.compile(
    r"(struct |class |(?=[A-Za-z_])(?:[^(=;]*[\s*&:])?(?=\w+\s*\())(\w+)[^;]*$"
)
_DIRECTIVE = re.compile(r"#(?:if|ifdef|ifndef|elif|else|endif|pragma|define|undef)\b")
_CMAKE_DEFINITION = re.compile(r"(function|macro) *\( *(\w+)")
_JSON_DEFINITION = re.compile(r'() *"([^"]*)": *[{\[]\s*$')
# A line that starts with one of these says nothing about how deep the code is.
_NOT_CODE = "#/)]}{"
# Passes over code, comments and one-line strings, and takes the next string that may span lines.
_TO_LONG_STRING = re.compile(
    r"""(?: [^\#"']+ | \#[^\n]* | "(?!"")[^"\\\n]*" | '(?!'')[^'\\\n]*' ){,1000}
        ( \"\"\"[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*\"\"\"
        | '''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'''
        | "[^"\\\n]*(?:\\.[^"\\\n]*)*"
        | '[^'\\\n]*(?:\\.[^'\\\n]*)*'
        )?
    """,
    re.VERBOSE | re.DOTALL,
)


class Definition(NamedTuple):
    keyword: str
    name: str
    indent: int
    line: int


Chain = tuple[Definition, ...]
Scope = tuple[str, ...]


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi"))


def definition_pattern(path: str) -> re.Pattern[str] | None:
    """Matches a line that opens a scope, giving its keyword and name."""
    if is_python(path):
        return _PYTHON_DEFINITION
    if path.endswith(C_SUFFIXES):
        return _C_DEFINITION
    if path.endswith(CMAKE_SUFFIXES):
        return _CMAKE_DEFINITION
    return _JSON_DEFINITION if path.endswith(".json") else None


def depth_of(line: str) -> int:
    """A line's indentation, where a closing bracket still counts as inside what it closes."""
    return indent_of(line) + line.lstrip().startswith((")", "]", "}", "{"))


def _enclosing(chain: Chain, depth: int) -> Chain:
    return tuple(definition for definition in chain if definition.indent < depth)


def names(chain: Chain) -> Scope:
    return tuple(definition.name for definition in chain)


def first_depth(lines: Sequence[str]) -> int | None:
    """The depth of the first line of code, or failing that of the first comment."""
    # C's directives stand at the margin whatever they are in.
    nonblank = [line for line in lines if line.strip() and not _DIRECTIVE.match(line)]
    code = (line for line in nonblank if not line.lstrip().startswith("#"))
    return depth_of(next(code, nonblank[0])) if nonblank else None


def _long_strings(lines: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    """The first line of each string that spans lines, the string, and the text before it."""
    text = "".join(lines)
    line = counted_to = 0
    for match in _TO_LONG_STRING.finditer(text):
        if match[1] and "\n" in match[1]:
            start = match.start(1)
            line += text.count("\n", counted_to, start)
            counted_to = start
            yield line, match[1], text[text.rfind("\n", 0, start) + 1 : start]


class Outline:
    def __init__(self, path: str, lines: Sequence[str], opened: Chain = ()) -> None:
        self.path = path
        self.lines = lines
        self._pattern = definition_pattern(path)
        self._open_before = [opened]
        self._only_query: tuple[int, Chain] | None = None
        self._strings = _long_strings(lines if is_python(path) else ())
        self._quoted: dict[int, str] = {}
        self._quoted_to = 0

    @cached_property
    def quoted(self) -> dict[int, str]:
        """The lines that begin inside a string, each with the text before its opening quote."""
        self._is_quoted(len(self.lines))
        return self._quoted

    def _is_quoted(self, number: int) -> bool:
        """An exact hunk asks about a few lines, so the file is read only as far as that takes."""
        while self._quoted_to <= number:
            line, string, opener = next(self._strings, (sys.maxsize, "", ""))
            self._quoted_to = line + 1 + string.count("\n")
            self._quoted.update(dict.fromkeys(range(line + 1, self._quoted_to), opener))
        return number in self._quoted

    @cached_property
    def indent_step(self) -> int:
        """How far this file indents the body of a definition."""
        code = (line for line in self.lines if line.strip() and not line.lstrip().startswith("#"))
        for above, line in pairwise(code):
            is_header = _PYTHON_DEFINITION.match(above) or above.lstrip().startswith(")")
            if is_header and above.rstrip().endswith(":") and indent_of(line) > indent_of(above):
                return indent_of(line) - indent_of(above)
        return 4

    def chain_at(self, index: int, depth: int | None) -> Chain:
        """The definitions around a line of this depth, were it to stand before line `index`."""
        if not self._pattern:
            return ()
        index = min(index, len(self.lines))
        # An exact hunk asks about one line, and that is found sooner from below than from the top.
        if self._only_query is None and is_python(self.path) and not self._open_before[0]:
            self._only_query = (index, self._chain_upward(index))
        if self._only_query and self._only_query[0] == index:
            chain = self._only_query[1]
        else:
            self._read_to(index)
            chain = self._open_before[index]
        return (
            chain
            if depth is None or not chain or self._is_quoted(index)
            else _enclosing(chain, depth)
        )

    def scope_at(self, index: int, depth: int | None) -> Scope:
        return names(self.chain_at(index, depth))

    @cached_property
    def chains(self) -> list[Chain]:
        """The definitions that are open after each line."""
        self._read_to(len(self.lines))
        return self._open_before[1:]

    @cached_property
    def scopes(self) -> set[Scope]:
        return {names(chain) for chain in {self._open_before[0], *self.chains}} | {()}

    def body(self, scope: Scope) -> list[str]:
        """The lines of a definition, with its first and all that are nested in it."""
        inside = {chain for chain in set(self.chains) if names(chain)[: len(scope)] == scope}
        after_each = zip(self.lines, self.chains, strict=False)
        return [line for line, chain in after_each if chain in inside]

    def span_of(self, scope: Scope) -> Span | None:
        """The lines of a definition, if there is just one of that name."""
        own = {chain for chain in set(self.chains) if names(chain) == scope}
        if not scope or len(own) != 1:
            return None
        start = own.pop()[-1].line
        return Span(start, start + len(self.body(scope)))

    def git_heading(self, index: int) -> str:
        """What git writes after `@@` for a hunk that starts at this line."""
        above = bisect_left(self._headings, index)
        return self.lines[self._headings[above - 1]][:80].rstrip() if above else ""

    @cached_property
    def _headings(self) -> list[int]:
        return [n for n, line in enumerate(self.lines) if line[0].isalpha() or line[0] in "_$"]

    def full_heading(self, index: int, depth: int | None) -> str:
        chain = self.chain_at(index, depth)
        return ": ".join(f"{each.keyword} {each.name}" for each in chain) or MODULE_HEADING

    def _chain_upward(self, index: int) -> Chain:
        chain: Chain = ()
        limit, deeper = sys.maxsize, "\n"
        for number in range(index - 1, -1, -1):
            line = self.lines[number]
            if line.startswith(deeper) or not (code := line.lstrip()) or code[0] in _NOT_CODE:
                continue
            if (indent := len(line) - len(code)) < limit and not self._is_quoted(number):
                if found := _PYTHON_DEFINITION.match(line):
                    chain = (Definition(found[1], found[2], indent, number), *chain)
                if not indent:
                    break
                limit, deeper = indent, " " * indent
        return chain

    def _read_to(self, index: int) -> None:
        if not self._pattern:
            return
        open_before, quoted, match = self._open_before, self.quoted, self._pattern.match
        chain = open_before[-1]
        for number in range(len(open_before) - 1, min(index, len(self.lines))):
            line = self.lines[number]
            code = line.lstrip()
            if code and code[0] not in _NOT_CODE and number not in quoted:
                indent = len(line) - len(code)
                if chain and chain[-1].indent >= indent:
                    chain = _enclosing(chain, indent)
                if (not indent or code[0] in 'acd"') and (found := match(line)):
                    chain = (*chain, Definition(found[1], found[2], indent, number))
            elif line[0] == "}" and not is_python(self.path):
                chain = ()
            open_before.append(chain)
