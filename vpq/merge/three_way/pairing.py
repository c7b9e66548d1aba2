"""Telling which statement or item of one version became which of the other."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from keyword import iskeyword
from typing import TypeVar

from vpq.diff.align import common_length, splices_between
from vpq.merge.thresholds import MOST_PLACES, SAME_LINE_SHARE, SAME_STATEMENT_SHARE
from vpq.syntax.statements import Statement

T = TypeVar("T")
# From an index in the old version to one in the new.
Pairs = dict[int, int]


class Clash(Exception):
    """The two sides' changes can't both be kept."""


def paired(
    old: Sequence[T], new: Sequence[T], key: Callable[[T], str], likeness: Callable[[T, T], float]
) -> Pairs:
    """Equal ones pair first, and then the most alike between them. Pairs never cross."""

    def most_alike(olds: range, news: range) -> Iterator[tuple[int, int]]:
        tried = product(olds[:MOST_PLACES], news[:MOST_PLACES])
        score, a, b = max(((likeness(old[a], new[b]), a, b) for a, b in tried), default=(0, 0, 0))
        if score:
            yield from most_alike(range(olds.start, a), range(news.start, b))
            yield a, b
            yield from most_alike(range(a + 1, olds.stop), range(b + 1, news.stop))

    pairs: Pairs = {}
    done = growth = 0
    for splice in splices_between(list(map(key, old)), list(map(key, new))):
        pairs |= {n: n + growth for n in range(done, splice.start)}
        at = splice.start + growth
        pairs.update(most_alike(range(*splice.span), range(at, at + len(splice.lines))))
        done, growth = splice.end, growth + splice.growth
    return pairs | {n: n + growth for n in range(done, len(old))}


def likeness(one: Statement, other: Statement) -> float:
    """Above 0 if one may be an edited form of the other. Code is never like a comment."""
    shared = common_length(one.words, other.words)
    if not shared or bool(one.nodes) != bool(other.nodes):
        return 0
    shorter, longer = sorted((len(one.words), len(other.words)))
    if one.words[0] == other.words[0] or not one.nodes:
        is_alike = shared >= shorter * SAME_LINE_SHARE
    else:
        is_same_kind = not any(iskeyword(each.words[0]) for each in (one, other))
        is_alike = is_same_kind and shared >= longer * SAME_STATEMENT_SHARE
    return is_alike * shared / longer
