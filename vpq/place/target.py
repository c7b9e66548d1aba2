"""A file, indexed for finding lines in it whatever their indentation."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from vpq.source import Source
from vpq.syntax.outline import Outline, Scope, names
from vpq.text import squeezed

# A line this long, that stands once in its file, is one full unit of evidence.
_TELLING_LENGTH = 30
_LAYOUT = str.maketrans("'", '"', " \t\r\n,()\\")


class Span(NamedTuple):
    """Lines `start:stop`. Not a `range`, because all empty ranges are equal."""

    start: int
    stop: int

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.stop <= self.stop

    def touches(self, other: "Span") -> bool:
        return self.start <= other.stop and other.start <= self.stop


def key_of(line: str) -> str:
    """What two context lines must share to count as the same."""
    return squeezed(line).rstrip(",")


def bare(text: str) -> str:
    """The text without all that a formatter may change."""
    return text.translate(_LAYOUT)


def written(lines: Iterable[str]) -> list[str]:
    return [line for line in lines if line.strip()]


def uncommented(lines: Iterable[str]) -> str:
    return re.sub("#.*", "", "".join(lines))


class Target(Outline):
    """Blank lines say little and come and go, so searches run over the other lines' *ranks*."""

    @cached_property
    def numbers(self) -> list[int]:
        """The line number of each rank."""
        return [number for number, line in enumerate(self.lines) if not line.isspace()]

    @cached_property
    def keys(self) -> list[str]:
        return [key_of(self.lines[number]) for number in self.numbers]

    @cached_property
    def ranks(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for rank, key in enumerate(self.keys):
            found.setdefault(key, []).append(rank)
        return found

    @cached_property
    def bare_lines(self) -> list[str]:
        return [bare(line) for line in self.lines]

    def rank_at(self, line: int) -> int:
        """The rank of the first written line at or after `line`."""
        return bisect_left(self.numbers, line)

    def ranks_of(self, span: Span) -> Span:
        return Span(self.rank_at(span.start), self.rank_at(span.stop))

    def scope_at(self, line: int, depth: int | None) -> Scope:
        return names(self.chain_at(line, depth))

    def weight(self, key: str) -> float:
        """How distinctive a line is: long and rare lines tell most."""
        copies = len(self.ranks.get(key, ())) or 1
        return float(min(len(key) / _TELLING_LENGTH, 1) / copies**0.5)

    def weight_of(self, lines: Iterable[str]) -> float:
        return sum(self.weight(key_of(line)) for line in lines)

    def find_exact(self, block: Sequence[str]) -> list[int]:
        """Every line at which the block stands, byte for byte."""
        text, wanted = self._text, "\n" + "".join(block)
        found, line, counted_to = [], 0, 0
        at = text.find(wanted) if block else -1
        while at >= 0:
            line += text.count("\n", counted_to, at)
            counted_to = at
            if wanted.endswith("\n") or at + len(wanted) == len(text):
                found.append(line)
            at = text.find(wanted, at + 1)
        return found

    def find_alike(self, block: Sequence[str]) -> Iterator[Span]:
        """The lines over which the keys of the block's written lines stand in a row."""
        wanted = [key_of(line) for line in written(block)]
        ranks = [self.ranks.get(key, []) for key in wanted]
        rarest = min(range(len(wanted)), key=lambda n: len(ranks[n]))
        for rank in ranks[rarest]:
            start = rank - rarest
            if start >= 0 and self.keys[start : start + len(wanted)] == wanted:
                yield Span(self.numbers[start], self.numbers[start + len(wanted) - 1] + 1)

    def find(self, block: Sequence[str]) -> Iterator[Span]:
        """The lines over which the block's written lines stand, at any indentation."""
        wanted = [line.strip() for line in written(block)]
        for span in self.find_alike(block):
            if [line.strip() for line in written(self.lines[span.start : span.stop])] == wanted:
                yield span

    @cached_property
    def _text(self) -> str:
        return "\n" + "".join(self.lines)


def read_target(source: Source, path: str) -> Target | None:
    file = source.read(path)
    return Target(path, file.lines) if file else None
