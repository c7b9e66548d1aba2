"""Finding the places where an edit could go, and weighing what speaks for each."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from vpq.outline import Scope, first_depth
from vpq.place.home import Home
from vpq.place.rewrap import find_rewrapped
from vpq.place.target import Target, key_of, written
from vpq.text import indent_of

# How many written lines of context count on each side, and how far a match may be from its place.
REACH = 20
# More places than this are a tie, which keeps the work linear in the file's size.
MOST_PLACES = 200


class Sought(NamedTuple):
    """An edit, with all that is known about where it belongs."""

    above: Sequence[str]
    removed: Sequence[str]
    added: Sequence[str]
    below: Sequence[str]
    home: Home


class Side(NamedTuple):
    support: float
    # The weight of the context that stands right against the place, with nothing between.
    contact: float


class Site(NamedTuple):
    """Lines that hold the edit's old side, or its new side if `done`."""

    span: range
    shift: int
    scope: Scope
    done: bool
    own: float
    above: Side
    below: Side
    rewrapped: bool = False

    @property
    def context(self) -> float:
        return self.above.support + self.below.support

    @property
    def score(self) -> float:
        return self.own + self.context


class TooManyPlaces(Exception):
    pass


def find_sites(target: Target, sought: Sought, home: Home, done: bool) -> list[Site]:
    block = sought.added if done else sought.removed
    depth = first_depth([*sought.removed, *sought.added])

    def at_home(places: Iterator[tuple[range, int]]) -> list[tuple[range, int, Scope]]:
        scoped = (
            (span, shift, target.scope_at(span.start, None if depth is None else depth + shift))
            for span, shift in places
        )
        return [place for place in scoped if home.admits(place[2])]

    rewrapped = False
    if written(block):
        places = at_home(_shifted(target, block, target.find(block), check=True))
        if not places:
            places = at_home(_shifted(target, block, find_rewrapped(target, block), check=False))
            rewrapped = True
    else:
        places = at_home(_gaps(target, sought))
    if len(places) > MOST_PLACES:
        raise TooManyPlaces
    own = target.weight_of(block)
    return [
        Site(span, shift, scope, done, own, *sides(target, sought, span), rewrapped)
        for span, shift, scope in dict.fromkeys(places)
    ]


def sides(target: Target, sought: Sought, span: range) -> tuple[Side, Side]:
    start, end = target.rank_at(span.start), target.rank_at(span.stop)
    above = target.keys[max(start - 2 * REACH, 0) : start][::-1]
    below = target.keys[end : end + 2 * REACH]
    return _side(target, sought.above[::-1], above), _side(target, sought.below, below)


def _side(target: Target, context: Sequence[str], found: list[str]) -> Side:
    """Match context outward from the place, in order. Lines count for less the further off."""
    support = contact = 0.0
    cursor = 0
    touching = True
    for position, line in enumerate(written(context)[:REACH]):
        key = key_of(line)
        weight = target.weight(key)
        # A line that says little may not leap far, or it would hide the better lines behind it.
        window = found[cursor : cursor + 2 + int(weight * REACH)]
        if key not in window:
            touching = False
            continue
        cursor += window.index(key) + 1
        touching = touching and cursor == position + 1
        contact += weight * touching
        support += weight / (1 + (max(cursor - 1, position) + abs(cursor - 1 - position)) / 8)
    return Side(support, contact)


def _shifted(
    target: Target, block: Sequence[str], spans: list[range], check: bool
) -> Iterator[tuple[range, int]]:
    """Each span with its change of indentation, which must be the same on all lines of code."""
    lines = written(block)
    for span in spans:
        numbers = [number for number in span if target.lines[number].strip()]
        shifts = [
            (indent_of(target.lines[number]) - indent_of(line), number in target.quoted)
            for number, line in zip(numbers, lines, strict=False)
        ]
        shift = shifts[0][0]
        if not check or all(each == shift or (quoted and not each) for each, quoted in shifts):
            yield _with_blanks(target, block, span), shift


def _with_blanks(target: Target, block: Sequence[str], span: range) -> range:
    """Widen a span over the blank lines that the block starts and ends with."""
    before = min(_blanks(block), _blanks(target.lines[max(span.start - 9, 0) : span.start][::-1]))
    after = min(_blanks(block[::-1]), _blanks(target.lines[span.stop : span.stop + 9]))
    return range(span.start - before, span.stop + after)


def _blanks(lines: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(str.isspace, lines))


def _gaps(target: Target, sought: Sought) -> Iterator[tuple[range, int]]:
    """The gaps between lines that touch the edit's nearest written neighbour, on either side."""
    lost = 0 if written(sought.removed) else len(sought.removed)
    for line in written(sought.above)[-1:]:
        for rank in target.ranks.get(key_of(line), ()):
            number = target.numbers[rank]
            room = _blanks(target.lines[number + 1 : number + 10])
            start = number + 1 + min(_blanks(sought.above[::-1]), room)
            stop = min(start + lost, number + 1 + room)
            yield range(start, stop), indent_of(target.lines[number]) - indent_of(line)
    for line in written(sought.below)[:1]:
        for rank in target.ranks.get(key_of(line), ()):
            number = target.numbers[rank]
            room = _blanks(target.lines[max(number - 9, 0) : number][::-1])
            stop = number - min(_blanks(sought.below), room)
            start = max(stop - lost, number - room)
            yield range(start, stop), indent_of(target.lines[number]) - indent_of(line)
