"""Finding every place in its scope where one side of an edit could stand."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from vpq.merge.locate.indexed import IndexedFile
from vpq.merge.locate.query import EditQuery, Excerpt
from vpq.merge.locate.score import Candidate, context_matches
from vpq.merge.reasons import NoPlace, Why
from vpq.merge.thresholds import ABOVE_CHANCE, MOST_PLACES, REACH
from vpq.syntax.lines import leading_blanks, nonblank, without_layout
from vpq.syntax.outline import Scope
from vpq.syntax.tokens import is_same_code
from vpq.text import Span, indent_of

# Some lines, and how much further they are indented than in the patch.
_Place = tuple[Span, int]


def find_candidates(file: IndexedFile, edit: EditQuery, is_present: bool) -> list[Candidate]:
    side = edit.side(is_present)
    is_gap = not nonblank(side.lines)
    found = _gaps(file, side) if is_gap else _blocks(file, side.lines)
    places = _in_scope(file, edit, is_present, found)
    if is_rewrapped := not places:
        places = _in_scope(file, edit, is_present, _rewrapped_blocks(file, side.lines))
    weight = file.weight_of(edit.distinctive_lines(is_present))
    scored = ((*place, *context_matches(file, side, place[0])) for place in places)
    return [Candidate(*each, is_present, is_gap, is_rewrapped, weight) for each in scored]


def _in_scope(
    file: IndexedFile, edit: EditQuery, is_present: bool, places: Iterator[_Place]
) -> list[tuple[Span, int, Scope]]:
    found: dict[tuple[int, int], tuple[Span, int, Scope]] = {}
    depth = edit.depth
    for span, change in places:
        scope = file.scope_at(span.start, None if depth is None else depth + change)
        if edit.hunk.window.touches(span) and edit.hunk.admits(edit.scope, scope, is_present):
            found.setdefault((file.rank_at(span.start), change), (span, change, scope))
        if len(found) > MOST_PLACES:
            raise NoPlace(Why.TOO_MANY_PLACES())
    return list(found.values())


def _blocks(file: IndexedFile, block: Sequence[str]) -> Iterator[_Place]:
    """All lines of code must be indented by the same amount. Those of a string may have stayed."""
    lines = nonblank(block)
    for span in file.find_at_any_indent(block):
        numbers = file.line_numbers[slice(*file.ranks_of(span))]
        pairs = zip(numbers, lines, strict=True)
        changes = {n: indent_of(file.lines[n]) - indent_of(line) for n, line in pairs}
        change = changes[span.start]
        if all(by == change or (not by and n in file.quoted) for n, by in changes.items()):
            yield _with_blanks(file, block, span), change


def _rewrapped_blocks(file: IndexedFile, block: Sequence[str]) -> Iterator[_Place]:
    wanted, text = without_layout("".join(block)), "".join(file.lines_without_layout)
    if not wanted or wanted not in text:
        return
    offsets = list(accumulate(map(len, file.lines_without_layout), initial=0))
    line_at = {offset: number for number, offset in enumerate(offsets)}
    for match in re.finditer(re.escape(wanted), text):
        start, limit = line_at.get(match.start()), line_at.get(match.end())
        if start is None or limit is None:
            continue
        # Lines that hold only closing brackets may or may not be part of the block.
        ends = (end for end in range(start + 1, limit + 1) if offsets[end] == match.end())
        if end := next((e for e in ends if is_same_code(file.path, block, file.lines[start:e])), 0):
            change = indent_of(file.lines[start]) - indent_of(nonblank(block)[0])
            yield _with_blanks(file, block, Span(start, end)), change


def _with_blanks(file: IndexedFile, block: Sequence[str], span: Span) -> Span:
    """Widen a span over the blank lines that the block starts and ends with."""
    above, _, below = Excerpt.at(file.lines, span)
    before = min(leading_blanks(block), leading_blanks(above))
    after = min(leading_blanks(block[::-1]), leading_blanks(below))
    return Span(span.start - before, span.stop + after)


def _gaps(file: IndexedFile, side: Excerpt) -> Iterator[_Place]:
    """The gaps between nonblank lines that touch the context above, or the context below."""
    size = len(side.lines)
    if anchor := _anchor(file, side.above):
        kept = leading_blanks(side.above)
        for _, end in file.find_by_keys(anchor[::-1]):
            room = leading_blanks(file.lines[end : end + REACH])
            span = Span(end + min(kept, room), end + min(kept + size, room))
            yield span, indent_of(file.lines[end - 1]) - indent_of(anchor[0])
    if anchor := _anchor(file, side.below):
        kept = leading_blanks(side.below)
        for start, _ in file.find_by_keys(anchor):
            room = leading_blanks(file.lines[max(start - REACH, 0) : start][::-1])
            span = Span(start - min(kept + size, room), start - min(kept, room))
            yield span, indent_of(file.lines[start]) - indent_of(anchor[0])


def _anchor(file: IndexedFile, context: Sequence[str]) -> list[str]:
    """The fewest lines next to an edit that are worth searching for. A lone bracket is not."""
    lines = nonblank(context)[:REACH]
    sizes = (n for n in range(1, len(lines)) if file.weight_of(lines[:n]) >= ABOVE_CHANCE)
    return lines[: next(sizes, len(lines))]
