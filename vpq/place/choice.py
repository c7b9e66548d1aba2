"""Choosing the one place for an edit whose context has changed."""

from vpq.place.credible import credible_sites, may_be_older_copy, sites_away
from vpq.place.evidence import ENOUGH, ENOUGH_AT_HOME, PLENTY, SOME, TIE, Side, Site
from vpq.place.outcome import NoPlace
from vpq.place.partial import check_not_partial
from vpq.place.sought import REACH, Passage, Sought
from vpq.place.target import Target, bare, written
from vpq.text import indent_of


def choose_site(target: Target, sought: Sought) -> Site:
    sites = credible_sites(target, sought) or sites_away(target, sought)
    if not sites:
        if not sought.home.is_in(target):
            raise NoPlace(f"{sought.home} is not in this file")
        what = "the lines that it changes are" if written(sought.old.lines) else "its context is"
        raise NoPlace(f"{what} not there")
    sites = [site for site in sites if not any(_hides(target, sought, s, site) for s in sites)]
    best, *others = sorted(sites, key=lambda site: -site.context)
    for other in others:
        if other.done and other.scope == best.scope and sought.adds_a_definition(target.path):
            return best if best.done else other
        if _stands_elsewhere(sought, best, other):
            verb = "adds" if other.done else "removes"
            raise NoPlace(f"the lines that it {verb} stand at line {other.span.start + 1} instead")
    ends = [best]
    for other in others:
        if _ends_of_one_gap(target, sought, best, other):
            if best.shift != other.shift:
                raise NoPlace("its neighbours now stand at different depths")
            ends.append(other)
        elif _ties(best, other):
            first, last = sorted(site.span.start + 1 for site in (best, other))
            raise NoPlace(f"it fits line {first} and line {last} about equally")
    # Code follows from what is above it, and a comment is about what is below it.
    is_comment = all(line.lstrip().startswith("#") for line in written(sought.new.lines))
    best = (max if is_comment else min)(ends, key=lambda site: site.span)
    if may_be_older_copy(sought, best):
        raise NoPlace("its new lines are there, but not its context")
    check_not_partial(target, sought, best)
    return best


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
    if ours != theirs and (ours.holds(theirs) or theirs.holds(ours)):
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
    shifts = [
        indent_of(written(theirs)[there]) - indent_of(written(ours)[here])
        for side, ours, theirs in (
            (site.above, was.above, now.above),
            (site.below, was.below, now.below),
        )
        for here, there in side.pairs[:1]
        if there < len(written(theirs))
    ]
    shared = {
        "wrapping": not site.rewrapped,
        "depth among its neighbours": site.shift in shifts,
        "bytes": list(was.lines) == list(now.lines),
    }
    return {aspect for aspect, is_shared in shared.items() if is_shared}


def _stands_elsewhere(sought: Sought, best: Site, other: Site) -> bool:
    """The context shows no such lines, but another part of the same function has them."""
    if best.done == other.done or best.scope != other.scope:
        return False
    if not best.is_gap:  # The base rules out a look-alike, so these old lines may be the ones.
        return bool(sought.hints.known) and best.done and other.context >= ENOUGH
    # Between neighbours that still meet, an insertion may well repeat a line from elsewhere.
    is_closed = min(best.above.contact, best.below.contact) > 0
    return other.own >= (PLENTY if other.done and is_closed else ENOUGH)


def _ends_of_one_gap(target: Target, sought: Sought, one: Site, other: Site) -> bool:
    """Are these the two ends of what upstream put between an insertion's neighbours?"""
    if not (one.is_gap and other.is_gap) or one.done or other.done:
        return False
    first, last = sorted((one, other), key=lambda site: site.span.start)
    distance = target.rank_at(last.span.start) - target.rank_at(first.span.start)
    if not distance:
        return True
    is_near = distance <= 2 * REACH or sought.adds_a_definition(target.path)
    face_each_other = first.below.contact < SOME and last.above.contact < SOME
    return is_near and face_each_other and first.scope == last.scope


def _ties(best: Site, other: Site) -> bool:
    if best.done and other.done:
        return False  # It is there, whichever is meant.
    return other.context >= min(TIE * best.context, best.context - ENOUGH_AT_HOME)
