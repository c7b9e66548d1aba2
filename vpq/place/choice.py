"""Choosing the one place for an edit whose context has changed."""

from vpq.place.credible import credible_sites, may_be_older_copy, sites_away
from vpq.place.evidence import ENOUGH, ENOUGH_AT_HOME, PLENTY, SOME, TIE, Site
from vpq.place.outcome import NoPlace
from vpq.place.overlap import without_hidden
from vpq.place.partial import check_not_partial
from vpq.place.sought import REACH, Sought
from vpq.place.target import Target, written


def choose_site(target: Target, sought: Sought) -> Site:
    sites = credible_sites(target, sought) or sites_away(target, sought)
    if not sites:
        raise NoPlace(_what_is_missing(target, sought))
    best, *others = sorted(without_hidden(target, sought, sites), key=lambda site: -site.context)
    for other in others:
        if other.done and other.scope == best.scope and sought.adds_a_definition(target.path):
            return best if best.done else other
        if _stands_elsewhere(sought, best, other):
            verb = "adds" if other.done else "removes"
            raise NoPlace(f"the lines that it {verb} stand at line {other.span.start + 1} instead")
    best = _without_a_tie(target, sought, best, others)
    if may_be_older_copy(sought, best):
        raise NoPlace("its new lines are there, but not its context")
    check_not_partial(target, sought, best)
    return best


def _what_is_missing(target: Target, sought: Sought) -> str:
    if not sought.home.is_in(target):
        return f"{sought.home} is not in this file"
    if written(sought.old.lines):
        return "the lines that it changes are not there"
    return "its context is not there"


def _without_a_tie(target: Target, sought: Sought, best: Site, others: list[Site]) -> Site:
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
    return (max if is_comment else min)(ends, key=lambda site: site.span)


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
