"""Sifting the places where an edit could stand down to those with enough evidence."""

import re
from collections.abc import Sequence

from vpq.place.blocks import keeps_its_block
from vpq.place.evidence import ENOUGH, ENOUGH_AT_HOME, PLENTY, SOME, Side, Site
from vpq.place.hints import Hints
from vpq.place.home import Home
from vpq.place.lineage import is_twin, may_have_taken_over, took_over
from vpq.place.sites import find_sites
from vpq.place.sought import Passage, Sought
from vpq.place.target import Span, Target, written


def credible_sites(target: Target, sought: Sought) -> list[Site]:
    sites: list[Site] = []
    for done in (False, True):
        found = [s for s in find_sites(target, sought, done) if _suffices(target, sought, s)]
        twins = _look_alikes(sought, done) if found else []
        sites += (s for s in found if not is_twin(target, s.span, sought.side(done), twins))
    return sites


def sites_away(target: Target, sought: Sought) -> list[Site]:
    """Places outside the edit's function. Only the base can justify changing one."""
    known = sought.hints.known
    anywhere = sought._replace(home=Home(sure=bool(known)))
    sites = credible_sites(target, anywhere) if sought.home.names else []
    if known:
        strong = (site for site in sites if site.score >= PLENTY)
        return [site for site in strong if took_over(known.base, target, sought, site.scope)]
    if len(sites) != 1:
        return []
    [site] = sites
    is_proof = site.done and site.own >= ENOUGH and site.score >= PLENTY and site.is_mostly_there
    return sites if is_proof and may_have_taken_over(target, sought.home.names, site.scope) else []


def may_be_older_copy(sought: Sought, site: Site) -> bool:
    """Without the base, the lines that an edit adds may have stood somewhere before it."""
    if not site.done or site.is_gap or sought.hints.known:
        return False
    if not sought.home.sure:
        return not (site.is_mostly_there and site.context >= SOME)
    replaces = bool(written(sought.old.lines))
    return site.context < SOME and site.own < (ENOUGH if replaces else PLENTY)


def _suffices(target: Target, sought: Sought, site: Site) -> bool:
    if site.done and site.own >= ENOUGH:
        return True  # Even where this proves nothing, it warns against adding them again.
    if site.shift and site.context < SOME:
        return False  # Its lines went into another block, and nothing came along.
    if site.shift and not (site.is_gap or site.done or site.own):
        return False  # Another edit adds these lines, and this may be its result.
    if sought.home.sure:
        is_enough = site.score >= ENOUGH_AT_HOME
    else:
        is_enough = site.score >= ENOUGH and site.is_mostly_there
    if not is_enough:
        return False
    has_contact = site.above.contact + site.below.contact >= SOME
    if not site.is_gap:  # A lone bracket is known only by its neighbours.
        return has_contact or bool(_words(sought.side(site.done).lines))
    if site.done:
        return _neighbours_meet(target, sought, site)
    return has_contact and keeps_its_block(target, sought, site)


def _neighbours_meet(target: Target, sought: Sought, site: Site) -> bool:
    """Lines are only known to be deleted, not rewritten, if nothing new stands in their place."""
    now, removed = Passage.at(target.lines, site.span), _words(sought.old.lines)

    def is_neighbour(side: Side, context: Sequence[str], found: Sequence[str]) -> bool:
        if not written(context) or not written(found):
            return not written(context) and not written(found)
        if side.pairs and side.pairs[0][1] == 0:
            return True
        # Upstream may have edited the neighbour itself.
        was, is_now = _words(written(context)[:1]), _words(written(found)[:1])
        return len(was & is_now) > len(was | is_now) / 2 and removed.isdisjoint(is_now - was)

    above = is_neighbour(site.above, sought.new.above, now.above)
    return above and is_neighbour(site.below, sought.new.below, now.below)


def _words(lines: Sequence[str]) -> set[str]:
    return set(re.findall(r"\w+", "".join(lines)))


def _look_alikes(sought: Sought, done: bool) -> list[Passage]:
    """The other places in the base that would have passed for this side of the edit."""
    if not sought.hints.known:
        return []
    base, start = sought.hints.known
    own = Span(start + sought.offset, start + sought.offset + len(sought.old.lines))
    in_base = sought._replace(hints=Hints(sought.hints.changes, sought.hints.known))
    return [
        Passage.at(base.lines, site.span)
        for site in find_sites(base, in_base, done)
        if not base.ranks_of(own).touches(base.ranks_of(site.span))
        and _suffices(base, in_base, site)
    ]
