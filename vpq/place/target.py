"""A file, indexed for finding lines in it whatever their indentation."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

from vpq.outline import Outline, Scope, names
from vpq.text import squeezed

# A line this long, that stands once in its file, is one full unit of evidence.
_TELLING_LENGTH = 30


def key_of(line: str) -> str:
    """What two context lines must share to count as the same."""
    return squeezed(line).rstrip(",")


def written(lines: Sequence[str]) -> list[str]:
    return [line for line in lines if line.strip()]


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

    def rank_at(self, line: int) -> int:
        """The rank of the first written line at or after `line`."""
        return bisect_left(self.numbers, line)

    def scope_at(self, line: int, depth: int | None) -> Scope:
        return names(self.chain_at(line, depth))

    def weight(self, key: str) -> float:
        """How distinctive a line is: long and rare lines tell most."""
        copies = len(self.ranks.get(key, ())) or 1
        return float(min(len(key) / _TELLING_LENGTH, 1) / copies**0.5)

    def weight_of(self, lines: Sequence[str]) -> float:
        return sum(self.weight(key_of(line)) for line in written(lines))

    def find_exact(self, block: list[str]) -> list[int]:
        """Every line at which the block stands, byte for byte."""
        text, wanted = self._text, "\n" + "".join(block)
        found, line, counted_to = [], 0, 0
        at = text.find(wanted)
        while at >= 0:
            line += text.count("\n", counted_to, at)
            counted_to = at
            if wanted.endswith("\n") or at + len(wanted) == len(text):
                found.append(line)
            at = text.find(wanted, at + 1)
        return found

    def find(self, block: Sequence[str]) -> list[range]:
        """The lines over which the block's written lines stand, at any indentation."""
        wanted = [line.strip() for line in written(block)]
        if not wanted:
            return []
        ranks = [self.ranks.get(key_of(line), []) for line in wanted]
        rarest = min(range(len(wanted)), key=lambda n: len(ranks[n]))
        found = []
        for rank in ranks[rarest]:
            start = rank - rarest
            if start >= 0 and self._stripped[start : start + len(wanted)] == wanted:
                found.append(range(self.numbers[start], self.numbers[start + len(wanted) - 1] + 1))
        return found

    @cached_property
    def _text(self) -> str:
        return "\n" + "".join(self.lines)

    @cached_property
    def _stripped(self) -> list[str]:
        return [self.lines[number].strip() for number in self.numbers]
