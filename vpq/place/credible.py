"""Sifting the places where an edit could stand down to those with enough evidence."""

import re
from collections.abc import Sequence

from vpq.place.blocks import keeps_its_block
from vpq.place.evidence import ENOUGH, ENOUGH_AT_HOME, PLENTY, SOME, Side, Site
from vpq.place.hints import Hints
from vpq.place.home import Home
from vpq.place.lineage import is_twin, took_over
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
    """Places outside the edit's function. Only the base can tell those from look-alikes."""
    if not sought.hints.known:
        return []
    base = sought.hints.known.base
    return [
        site
        for site in credible_sites(target, sought._replace(home=Home(sure=True)))
        if site.score >= PLENTY and took_over(base, target, sought, site.scope)
    ]


def _suffices(target: Target, sought: Sought, site: Site) -> bool:
    if sought.home.sure:
        is_enough = site.score >= ENOUGH_AT_HOME
    else:
        is_enough = site.score >= ENOUGH and site.is_mostly_there
    if not is_enough:
        return False
    if site.is_gap and site.done:
        return _neighbours_meet(target, sought, site)
    if site.is_gap:
        has_contact = site.above.contact + site.below.contact >= SOME
        return has_contact and keeps_its_block(target, sought, site)
    if site.done and not sought.hints.known:
        # The new lines alone may be an older copy of themselves.
        replaces = bool(written(sought.old.lines)) and site.own >= ENOUGH and site.context > 0
        return site.context >= SOME or replaces or (sought.home.sure and site.own >= PLENTY)
    return True


def _neighbours_meet(target: Target, sought: Sought, site: Site) -> bool:
    """Lines are only known to be deleted, not rewritten, if nothing new stands in their place."""
    now, removed = Passage.at(target.lines, site.span), _words(sought.old.lines)

    def is_neighbour(side: Side, context: Sequence[str], found: Sequence[str]) -> bool:
        if not written(context) or not written(found):
            return not written(context) and not written(found)
        if side.pairs and side.pairs[0][1] == 0:
            return True
        was, is_now = _words(written(context)[:1]), _words(written(found)[:1])
        return len(was & is_now) > len(was | is_now) / 2 and removed.isdisjoint(is_now - was)

    return is_neighbour(site.above, sought.new.above, now.above) and is_neighbour(
        site.below, sought.new.below, now.below
    )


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
