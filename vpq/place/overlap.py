"""Telling an edit's old side from its new side, where one place seems to hold both."""

from vpq.place.evidence import SOME, Side, Site
from vpq.place.sought import Passage, Sought
from vpq.place.target import Target, bare, written
from vpq.text import indent_of


def without_hidden(target: Target, sought: Sought, sites: list[Site]) -> list[Site]:
    kept = [site for site in sites if not any(_hides(target, sought, one, site) for one in sites)]
    return kept or sites


def _hides(target: Target, sought: Sought, one: Site, other: Site) -> bool:
    """One side of an edit is often part of the other, so both are found. Is `one` the truth?"""
    if one.done == other.done:
        return False
    if not target.ranks_of(one.span).touches(target.ranks_of(other.span)):
        return _fills_gap(one, other)
    if bare("".join(sought.old.lines)) == bare("".join(sought.new.lines)):
        return _likeness(target, sought, one) > _likeness(target, sought, other)
    if one.is_gap:
        return _is_only_context(other, one)
    if other.is_gap:
        return not _is_only_context(one, other)
    ours, theirs = target.ranks_of(one.span), target.ranks_of(other.span)
    # The longer side is the truth, unless all that it has more is a bracket or the like.
    extra = abs(target.weight_of(sought.old.lines) - target.weight_of(sought.new.lines))
    if extra >= SOME and ours != theirs and (ours.holds(theirs) or theirs.holds(ours)):
        return ours.holds(theirs)
    return one.score > other.score


def _is_only_context(block: Site, gap: Site) -> bool:
    """Are these lines the gap's own neighbours, which the edit repeats?"""
    return bool(_facing(gap, block).contact) and gap.score > block.score


def _facing(gap: Site, block: Site) -> Side:
    return gap.below if gap.span < block.span else gap.above


def _fills_gap(block: Site, gap: Site) -> bool:
    """Do the added lines stand among others that upstream put between the same neighbours?"""
    if not (block.done and gap.is_gap and block.scope == gap.scope):
        return False
    is_open = _facing(gap, block).contact < SOME
    far_side = block.below if gap.span < block.span else block.above
    outweighs = block.score > gap.score and block.context > gap.context / 2
    return is_open and (outweighs or far_side.contact >= SOME)


def _likeness(target: Target, sought: Sought, site: Site) -> set[str]:
    """For an edit that changes only layout: what of a side's layout does the place have?"""
    was, now = sought.side(site.done), Passage.at(target.lines, site.span)
    shifts = {
        _nearest_shift(site.above, written(was.above), written(now.above)),
        _nearest_shift(site.below, written(was.below), written(now.below)),
    }
    shared = {
        "wrapping": not site.rewrapped,
        "depth among its neighbours": site.shift in shifts,
        "bytes": list(was.lines) == list(now.lines),
    }
    return {aspect for aspect, is_shared in shared.items() if is_shared}


def _nearest_shift(side: Side, was: list[str], now: list[str]) -> int | None:
    pairs = ((was[here], now[there]) for here, there in side.pairs if there < len(now))
    return next((indent_of(found) - indent_of(line) for line, found in pairs), None)
