"""Cutting a file into statements, and a statement into tokens and bracketed lists.

This reads plain text, so it works on any language and on a fragment.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from keyword import iskeyword
from typing import NamedTuple

from vpq.syntax.outline import C_SUFFIXES, CMAKE_SUFFIXES, is_python
from vpq.text import indent_of

_DOUBLE, _SINGLE = r'"(?:[^"\\\n]|\\[\s\S])*"', r"'(?:[^'\\\n]|\\[\s\S])*'"
_LONG = r'"""(?:[^\\]|\\[\s\S])*?"""' + r"|'''(?:[^\\]|\\[\s\S])*?'''"
# A dotted name or a version is one word, so that two changes to it never mix.
_WORD = r"[\w.]+"
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class _Language(NamedTuple):
    comment: str
    string: str
    # A statement goes on for as long as one of these is open.
    joining: str


_PYTHON = _Language("#.*", f"[rRbBfFuU]{{0,2}}(?:{_LONG}|{_DOUBLE}|{_SINGLE})", "([{")
_C = _Language(r"//.*|/\*[\s\S]*?\*/", rf"{_DOUBLE}|'\\?.'", "([")
_CMAKE = _Language("#.*", _DOUBLE, "(")
_SHELL = _Language(r"(?<!\S)#.*", _DOUBLE, "")
_TEXT = _Language("(?!)", _DOUBLE, "")


class Kind(Enum):
    TOKEN = auto()
    STRING = auto()
    ARGUMENTS = auto()
    PARAMETERS = auto()
    IMPORTED = auto()
    # A dict or a set.
    BRACES = auto()
    # A list, or whatever follows `in`.
    CHOICES = auto()
    # A tuple, a subscript, or any list in a language other than Python.
    SEQUENCE = auto()


class Node(NamedTuple):
    """A token, a string, or a list of items with commas between. Its place is in `source`."""

    kind: Kind
    source: str
    start: int
    end: int
    # What it says, without layout, comments and a last comma.
    key: str
    items: "tuple[Nodes, ...]" = ()

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]


Nodes = tuple[Node, ...]


def key_of(nodes: Nodes) -> str:
    return " ".join(node.key for node in nodes)


def text_of(nodes: Nodes) -> str:
    return nodes[0].source[nodes[0].start : nodes[-1].end] if nodes else ""


class Statement:
    """A comment on a line of its own, or a blank line, is a statement with no nodes."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text, self.indent = path, text, indent_of(text)
        self._tokens = list(_token_pattern(_language(path)).finditer(text))

    @cached_property
    def nodes(self) -> Nodes:
        code = (token for token in self._tokens if token.lastgroup != "comment")
        nodes = _nested(code, is_python(self.path))
        keys = [node.key for node in nodes]
        if is_python(self.path) and keys[:1] == ["from"] and "import" in keys[:-1]:
            return _with_imported_names(nodes, keys.index("import") + 1)
        return nodes

    @cached_property
    def comments(self) -> list[str]:
        return [token[0].rstrip() for token in self._tokens if token.lastgroup == "comment"]

    @cached_property
    def key(self) -> str:
        return key_of(self.nodes) or "".join(self.comments)

    @cached_property
    def words(self) -> list[str]:
        """Every import has the two that are left out."""
        return [word for word in re.findall(_WORD, self.key) if word not in ("from", "import")]


# Every edit of a long statement, such as a table, asks for its tokens.
_statement = lru_cache(512)(Statement)


def statement_starts(path: str, lines: Sequence[str]) -> list[int]:
    """The first line of each statement, and then the end, unless the last one is left open."""
    language = _language(path)
    closers = "".join(map(_CLOSERS.__getitem__, language.joining))
    starts, line, depth = [0], 0, 0
    for found in _line_end_pattern(language).findall("".join(lines).removesuffix("\n") + "\n"):
        line += found.count("\n")
        if found == "\n":
            starts += [line] * (not depth)
        else:
            depth = max(depth + (found in language.joining) - (found in closers), 0)
    return starts if lines else [0]


def statements_in(path: str, lines: Sequence[str]) -> list[Statement] | None:
    """None if the lines end in the middle of one."""
    starts = statement_starts(path, lines)
    whole = (_statement(path, "".join(lines[start:stop])) for start, stop in pairwise(starts))
    return list(whole) if starts[-1] == len(lines) else None


def _language(path: str) -> _Language:
    if is_python(path):
        return _PYTHON
    if path.endswith((*C_SUFFIXES, ".rs")):
        return _C
    if path.endswith(CMAKE_SUFFIXES):
        return _CMAKE
    return _TEXT if path.endswith((".md", ".rst", ".json", ".jinja")) else _SHELL


@cache
def _line_end_pattern(language: _Language) -> re.Pattern[str]:
    string = language.string.removeprefix("[rRbBfFuU]{0,2}")
    return re.compile(rf"[][(){{}}\n]|{language.comment}|{string}|\\\r?\n")


@cache
def _token_pattern(language: _Language) -> re.Pattern[str]:
    others = rf"{_WORD}|[-+*/<>=!&|:]+|\\(?!\r?\n)|[^\s\\]"
    return re.compile(f"(?P<comment>{language.comment})|(?P<string>{language.string})|{others}")


def _token(found: re.Match[str]) -> Node:
    node = Node(Kind.TOKEN, found.string, *found.span(), found[0])
    if found.lastgroup != "string":
        return node
    pieces = re.compile(rf"\\[\s\S]|{_WORD}|[\s\S]").finditer(found.string, *found.span())
    return node._replace(kind=Kind.STRING, items=(tuple(map(_token, pieces)),))


def _nested(tokens: Iterator[re.Match[str]], is_python: bool) -> Nodes:
    """A bracket with no partner stays a token, and so do those that only group an expression."""
    nodes: list[Node] = []
    opened: list[int] = []
    for node in map(_token, tokens):
        if node.key in _CLOSERS:
            opened.append(len(nodes))
        nodes.append(node)
        if opened and node.key == _CLOSERS[nodes[opened[-1]].key]:
            at = opened.pop()
            first, *inside, _ = nodes[at:]
            if kind := _kind_of_list(nodes[max(at - 2, 0) : at], first.key, inside):
                items = _items(inside)
                key = first.key + ",".join(map(key_of, items)) + node.key
                kind = kind if is_python or kind is Kind.ARGUMENTS else Kind.SEQUENCE
                nodes[at:] = [Node(kind, node.source, first.start, node.end, key, items)]
    return tuple(nodes)


def _kind_of_list(before: list[Node], bracket: str, inside: list[Node]) -> Kind | None:
    keys = ["", "", *(node.key for node in before)]
    follows_a_value = bool(re.search(r"[\w)\]]$", keys[-1])) and not iskeyword(keys[-1])
    if bracket == "{":
        return Kind.BRACES
    if keys[-2] in ("def", "class"):
        return Kind.PARAMETERS
    if follows_a_value and not keys[-1].endswith("Literal"):
        return Kind.ARGUMENTS if bracket == "(" else Kind.SEQUENCE
    if bracket == "(" and keys[-1] != "import" and all(node.key != "," for node in inside):
        return None
    return Kind.CHOICES if bracket == "[" or keys[-1] == "in" else Kind.SEQUENCE


def _items(nodes: Sequence[Node]) -> tuple[Nodes, ...]:
    commas = [-1, *(n for n, node in enumerate(nodes) if node.key == ","), len(nodes)]
    return tuple(tuple(nodes[a + 1 : b]) for a, b in pairwise(commas) if b > a + 1)


def _with_imported_names(nodes: Nodes, at: int) -> Nodes:
    """The names are one list, with brackets or without."""
    names = nodes[at:]
    items = names[0].items or _items(names)
    key = ",".join(map(key_of, items))
    listed = Node(Kind.IMPORTED, names[0].source, names[0].start, names[-1].end, key, items)
    return (*nodes[:at], listed)
