"""Weighing what speaks for a place. The unit is one long line that stands once in its file."""

from collections.abc import Sequence
from typing import NamedTuple

from vpq.place.sought import REACH, Passage
from vpq.place.target import Span, Target, key_of, written
from vpq.syntax.outline import Scope

# More than chance: a short line of its own, or a common long one.
SOME = 0.2
# The least that places an edit in a function that is known, and in one that is not.
ENOUGH_AT_HOME = 0.4
ENOUGH = 1.0
# The least that follows an edit out of its function, or shows it present without its context.
PLENTY = 2.0
# A runner-up with this share of the best place's evidence makes a tie.
TIE = 0.8
# Context this many lines away counts half.
_HALF_DISTANCE = 8


class Side(NamedTuple):
    """How the context on one side of an edit agrees with the lines on that side of a place."""

    support: float
    # The weight of the context that stands right against the place, with nothing between.
    contact: float
    # The weight of the context that is there, and of that which is not.
    found: float
    missing: float
    # For each line that is there: how many written lines out it is, in the patch and in the file.
    pairs: tuple[tuple[int, int], ...]


class Site(NamedTuple):
    """Lines that hold an edit's old side, or its new side if `done`."""

    span: Span
    # The change of indentation.
    shift: int
    scope: Scope
    done: bool
    # That side has no written lines, so only its neighbours show the place.
    is_gap: bool
    rewrapped: bool
    own: float
    above: Side
    below: Side

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.above, self.below

    @property
    def context(self) -> float:
        return self.above.support + self.below.support

    @property
    def score(self) -> float:
        return self.own + self.context

    @property
    def is_mostly_there(self) -> bool:
        found = self.own + self.above.found + self.below.found
        return found > self.above.missing + self.below.missing


def sides(target: Target, passage: Passage, span: Span) -> tuple[Side, Side]:
    start, stop = target.ranks_of(span)
    above = target.keys[max(start - 2 * REACH, 0) : start][::-1]
    below = target.keys[stop : stop + 2 * REACH]
    return _side(target, passage.above, above), _side(target, passage.below, below)


def support(target: Target, passage: Passage, span: Span) -> float:
    return sum(side.support for side in sides(target, passage, span))


def _side(target: Target, context: Sequence[str], keys: list[str]) -> Side:
    """Match context outward from the place, in order. Lines count for less the further off."""
    support = contact = found = missing = 0.0
    pairs: list[tuple[int, int]] = []
    cursor = 0
    for position, line in enumerate(written(context)[:REACH]):
        key = key_of(line)
        weight = target.weight(key)
        # A line that says little may not leap far, or it would hide the better lines behind it.
        window = keys[cursor : cursor + 2 + int(weight * REACH)]
        if key not in window:
            missing += weight
            continue
        at = cursor + window.index(key)
        if at == position == len(pairs):
            contact += weight
        distance = max(at, position) + abs(at - position)
        support += weight / (1 + distance / _HALF_DISTANCE)
        found += weight
        pairs.append((position, at))
        cursor = at + 1
    return Side(support, contact, found, missing, tuple(pairs))
