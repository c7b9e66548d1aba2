"""Is an edit there already: wholly, in part, or in another form?"""

import re
from itertools import takewhile

from vpq.merge import thresholds
from vpq.merge.locate.indexed import IndexedFile
from vpq.merge.locate.look_alikes import can_be_told_apart
from vpq.merge.locate.query import EditQuery, Excerpt
from vpq.merge.locate.score import Candidate, ContextMatch
from vpq.merge.reasons import NoPlace, Why
from vpq.merge.thresholds import ABOVE_CHANCE, ENOUGH, NEAR_LINES
from vpq.syntax.lines import leading_blanks, line_key, nonblank, without_comments, without_layout
from vpq.syntax.outline import is_python
from vpq.syntax.python import imported_names, is_only_imports
from vpq.text import indent_of

_DEFINITION = re.compile(r"class |def |async def |@")


def is_imported_already(file: IndexedFile, edit: EditQuery) -> bool:
    """Does the edit change only top-level imports, and does the file have them, in any form?"""
    removed, added = without_comments(edit.old.lines), without_comments(edit.new.lines)
    if not is_python(file.path) or not is_only_imports(removed + added):
        return False
    before, wanted = imported_names(removed), imported_names(added)
    if wanted == before:
        return False  # The edit is about their order or their comments.
    lines = ["\n" if n in file.quoted else line for n, line in enumerate(file.lines)]
    # A name that now comes from another module, or inside a block, is still imported.
    others = {name for _, name in imported_names(without_comments(map(str.lstrip, lines))) - wanted}
    if any(name in others for _, name in before - wanted):
        return False
    # An import below the code comes too late, and one that the patch moves will be removed.
    head = takewhile(lambda line: not _DEFINITION.match(line), lines)
    staying = (line for line in head if line_key(line) not in edit.hunk.changed.removed)
    return wanted <= imported_names(without_comments(staying))


def may_be_present_elsewhere(file: IndexedFile, edits: list[EditQuery]) -> bool:
    """Could upstream have made one of the insertions, away from the patch's context?"""

    def is_elsewhere(edit: EditQuery) -> bool:
        # Other lines that are there already may simply be what the patch copies.
        is_no_copy = can_be_told_apart(edit.hunk) or edit.adds_a_definition(file.path)
        return is_no_copy and any(file.find_at_any_indent(edit.new.lines))

    insertions = (e for e in edits if nonblank(e.new.lines) and not nonblank(e.old.lines))
    return any(is_imported_already(file, edit) or is_elsewhere(edit) for edit in insertions)


def spacing_at(file: IndexedFile, edit: EditQuery, gap: Candidate) -> Candidate:
    """An edit of blank lines needs the gap to have just the old ones, or just the new ones."""

    def blank_lines(excerpt: Excerpt) -> list[str]:
        above, lines, below = excerpt
        return [*above[: leading_blanks(above)][::-1], *lines, *below[: leading_blanks(below)]]

    now = blank_lines(Excerpt.at(file.lines, gap.span))
    if now not in (blank_lines(edit.old), blank_lines(edit.new)):
        raise NoPlace(Why.LINES_MISSING())
    return gap._replace(is_present=now == blank_lines(edit.new))


def one_side_per_place(
    file: IndexedFile, edit: EditQuery, places: list[Candidate]
) -> list[Candidate]:
    """One side of an edit is often part of the other, so that both are found at one place."""
    kept = [p for p in places if not any(_explains(file, edit, other, p) for other in places)]
    return kept or places


def existing_definition(
    file: IndexedFile, edit: EditQuery, ranked: list[Candidate]
) -> Candidate | None:
    """A new function or class is present if it stands anywhere in the best place's scope."""
    best, *others = ranked
    found = next((p for p in others if p.is_present and p.scope == best.scope), None)
    if not found or not edit.adds_a_definition(file.path):
        return None
    return best if best.is_present else found


def check_not_partly_merged(file: IndexedFile, edit: EditQuery, place: Candidate) -> None:
    """Refuse a place that has part of each side, as it does when upstream merged a variant."""
    own_side = {line_key(line) for lines in edit.side(place.is_present) for line in lines}
    other_side = set(map(line_key, edit.distinctive_lines(not place.is_present))) - own_side
    start, stop = file.ranks_of(place.span)
    reach = len(edit.side(not place.is_present).lines) + NEAR_LINES

    def weight_within(up: int, down: int) -> float:
        near = set(map(_without_comment, file.keys[max(start - up, 0) : stop + down]))
        return sum(file.weight(key) for key in other_side if _without_comment(key) in near)

    # Beyond the nearest line of its context, similar lines may be those of another statement.
    room = (min(m.pairs[0][1], reach) if m.pairs else reach for m in (place.above, place.below))
    beside = weight_within(*room)
    if place.is_present:
        if beside >= ABOVE_CHANCE:
            raise NoPlace(Why.PARTLY_REMOVED())
        return
    much = max(sum(map(file.weight, other_side)) * thresholds.PARTLY_MERGED_SHARE, ENOUGH)
    is_much_near = place.is_gap and weight_within(reach, reach) >= much
    if (
        beside >= thresholds.ENOUGH_IN_KNOWN_SCOPE
        or is_much_near
        or _would_repeat(file, edit, place)
    ):
        raise NoPlace(Why.PARTLY_ADDED())


def _without_comment(key: str) -> str:
    return key.partition("#")[0] or key


def _would_repeat(file: IndexedFile, edit: EditQuery, place: Candidate) -> bool:
    """Would the new lines stand right next to a copy of them, as they do not in the patch?"""
    added = list(map(line_key, nonblank(edit.new.lines)))

    def has_copy(excerpt: Excerpt) -> bool:
        above, _, below = ([line_key(x) for x in nonblank(part)[: len(added)]] for part in excerpt)
        return added in (above[::-1], below)

    return has_copy(Excerpt.at(file.lines, place.span)) and not has_copy(edit.old)


def _explains(file: IndexedFile, edit: EditQuery, one: Candidate, other: Candidate) -> bool:
    """Was `other` found only because `one` stands there?"""
    if one.is_present == other.is_present:
        return False
    ours, theirs = file.ranks_of(one.span), file.ranks_of(other.span)
    if not ours.touches(theirs):
        return _fills_gap(one, other)
    if without_layout("".join(edit.old.lines)) == without_layout("".join(edit.new.lines)):
        return _shared_layout(file, edit, one) > _shared_layout(file, edit, other)
    if one.is_gap:
        return _is_context_of(one, other)
    if other.is_gap:
        return not _is_context_of(other, one)
    # The longer side counts, unless all that it has more is a bracket or the like.
    extra = abs(file.weight_of(edit.old.lines) - file.weight_of(edit.new.lines))
    if extra >= ABOVE_CHANCE and (ours.holds(theirs) or theirs.holds(ours)):
        return ours.holds(theirs)
    return one.score > other.score


def _is_context_of(gap: Candidate, block: Candidate) -> bool:
    """Are the block's lines the gap's own neighbours, which the edit repeats?"""
    facing = gap.below if gap.span < block.span else gap.above
    return bool(facing.contact) and gap.score > block.score


def _fills_gap(block: Candidate, gap: Candidate) -> bool:
    """Do the added lines stand among others that upstream put between the same neighbours?"""
    if not (block.is_present and gap.is_gap and block.scope == gap.scope):
        return False
    facing, far = (gap.below, block.below) if gap.span < block.span else (gap.above, block.above)
    has_context = block.context_score > gap.context_score * thresholds.FILLED_GAP_SHARE
    outweighs = block.score > gap.score and has_context
    return facing.contact < ABOVE_CHANCE and (outweighs or far.contact >= ABOVE_CHANCE)


def _shared_layout(file: IndexedFile, edit: EditQuery, place: Candidate) -> set[int]:
    """Which of its side's wrapping, relative depth and exact bytes the place has."""
    was, now = edit.side(place.is_present), Excerpt.at(file.lines, place.span)
    above = _indent_change(place.above, nonblank(was.above), nonblank(now.above))
    below = _indent_change(place.below, nonblank(was.below), nonblank(now.below))
    has_depth = place.indent_change in (above, below)
    aspects = (not place.is_rewrapped, has_depth, list(was.lines) == list(now.lines))
    return {index for index, is_shared in enumerate(aspects) if is_shared}


def _indent_change(match: ContextMatch, was: list[str], now: list[str]) -> int | None:
    """How far the nearest matched line of context was re-indented."""
    pairs = ((was[here], now[there]) for here, there in match.pairs if there < len(now))
    return next((indent_of(found) - indent_of(line) for line, found in pairs), None)
