"""Finding every place where one side of an edit could stand."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from vpq.place.evidence import SOME, Site, sides
from vpq.place.outcome import NoPlace
from vpq.place.rewrap import find_rewrapped
from vpq.place.sought import REACH, Passage, Sought
from vpq.place.target import Span, Target, written
from vpq.syntax.outline import Scope
from vpq.text import indent_of

# More places than this are a tie, which keeps the work linear in the file's size.
MOST_PLACES = 200

# Some lines, and the change of indentation there.
Place = tuple[Span, int]


def find_sites(target: Target, sought: Sought, done: bool) -> list[Site]:
    passage = sought.side(done)
    is_gap, rewrapped = not written(passage.lines), False
    if is_gap:
        places = _at_home(target, sought, done, _gaps(target, passage))
    else:
        places = _at_home(target, sought, done, _blocks(target, passage.lines))
        if not places:
            places = _at_home(target, sought, done, _rewrapped(target, passage.lines))
            rewrapped = True
    own = target.weight_of(sought.telling(done))
    return [
        Site(span, shift, scope, done, is_gap, rewrapped, own, *sides(target, passage, span))
        for span, shift, scope in places
    ]


def blanks(lines: Iterable[str]) -> int:
    return sum(1 for _ in takewhile(str.isspace, lines))


def _at_home(
    target: Target, sought: Sought, done: bool, places: Iterator[Place]
) -> list[tuple[Span, int, Scope]]:
    found: dict[tuple[int, int], tuple[Span, int, Scope]] = {}
    depth, hints = sought.depth, sought.hints
    for span, shift in places:
        scope = target.scope_at(span.start, None if depth is None else depth + shift)
        if hints.window.touches(span) and hints.admits(sought.home, scope, done):
            found.setdefault((target.rank_at(span.start), shift), (span, shift, scope))
        if len(found) > MOST_PLACES:
            raise NoPlace("it fits too many places")
    return list(found.values())


def _blocks(target: Target, block: Sequence[str]) -> Iterator[Place]:
    """All lines of code must have moved by the same amount. Those of a string may have stayed."""
    lines = written(block)
    for span in target.find(block):
        numbers = target.numbers[target.rank_at(span.start) : target.rank_at(span.stop)]
        shifts = {
            number: indent_of(target.lines[number]) - indent_of(line)
            for number, line in zip(numbers, lines, strict=True)
        }
        shift = shifts[span.start]
        if all(by == shift or (not by and n in target.quoted) for n, by in shifts.items()):
            yield _with_blanks(target, block, span), shift


def _rewrapped(target: Target, block: Sequence[str]) -> Iterator[Place]:
    for span in find_rewrapped(target, block):
        shift = indent_of(target.lines[span.start]) - indent_of(written(block)[0])
        yield _with_blanks(target, block, span), shift


def _with_blanks(target: Target, block: Sequence[str], span: Span) -> Span:
    """Widen a span over the blank lines that the block starts and ends with."""
    above, _, below = Passage.at(target.lines, span)
    before = min(blanks(block), blanks(above))
    after = min(blanks(block[::-1]), blanks(below))
    return Span(span.start - before, span.stop + after)


def _gaps(target: Target, passage: Passage) -> Iterator[Place]:
    """The gaps between written lines that touch the context, on either side."""
    size = len(passage.lines)
    if anchor := _anchor(target, passage.above):
        kept = blanks(passage.above)
        for _, end in target.find_alike(anchor[::-1]):
            room = blanks(target.lines[end : end + REACH])
            span = Span(end + min(kept, room), end + min(kept + size, room))
            yield span, indent_of(target.lines[end - 1]) - indent_of(anchor[0])
    if anchor := _anchor(target, passage.below):
        kept = blanks(passage.below)
        for start, _ in target.find_alike(anchor):
            room = blanks(target.lines[max(start - REACH, 0) : start][::-1])
            span = Span(start - min(kept + size, room), start - min(kept, room))
            yield span, indent_of(target.lines[start]) - indent_of(anchor[0])


def _anchor(target: Target, context: Sequence[str]) -> list[str]:
    """The fewest lines next to an edit that say something. A lone bracket does not."""
    lines = written(context)[:REACH]
    sizes = (n for n in range(1, len(lines)) if target.weight_of(lines[:n]) >= SOME)
    return lines[: next(sizes, len(lines))]
