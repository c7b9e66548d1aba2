"""Choosing the one place for an edit whose context has changed."""

from collections.abc import Sequence
from typing import NamedTuple

from vpq.outline import depth_of, first_depth, is_python
from vpq.place.evidence import REACH, Site, Sought, TooManyPlaces, find_sites, sides
from vpq.place.home import Home
from vpq.place.target import Target, key_of, written

# Evidence is counted in lines that are long and stand once in their file.
# The least that places an edit inside its own function, and where that isn't known for sure.
ENOUGH_AT_HOME = 0.4
ENOUGH = 1.0
# The least that follows an edit out of its function.
ENOUGH_AWAY = 2.0
# A runner-up with this share of the best place's evidence makes a tie.
TIE = 0.8


class Origin(NamedTuple):
    """Where an edit stands in the source that its patch was written for."""

    base: Target
    span: range


class NoPlace(Exception):
    """The argument says why."""


def choose_site(target: Target, sought: Sought, origin: Origin | None) -> Site:
    try:
        sites = credible_sites(target, sought, sought.home, origin)
        if not sites and origin:
            sites = [
                s
                for s in credible_sites(target, sought, Home(), origin)
                if _followed(s, target, sought, origin)
            ]
    except TooManyPlaces:
        raise NoPlace("it fits too many places") from None
    if not sites:
        if not sought.home.is_in(target):
            raise NoPlace(f"{sought.home} is not in this file")
        what = "the lines that it changes are" if written(sought.removed) else "its context is"
        raise NoPlace(f"{what} not there")
    best, *others = sorted(sites, key=lambda site: -site.score)
    for other in others:
        if _same_gap(best, other):
            best = _end_of_gap(target, sought, best, other)
        elif other.score >= TIE * best.score and not _overlaps(best, other):
            lines = sorted(site.span.start + 1 for site in (best, other))
            raise NoPlace(f"it fits line {lines[0]} and line {lines[1]} about equally")
    if not best.done and _partly_there(target, sought, best):
        raise NoPlace("some of the lines that it adds are there already, but not all")
    return best


def credible_sites(target: Target, sought: Sought, home: Home, origin: Origin | None) -> list[Site]:
    sites = []
    for done in (False, True):
        found = [s for s in find_sites(target, sought, home, done) if _suffices(target, sought, s)]
        twins = _twins(sought, origin, done) if origin and found else []
        sites += (site for site in found if not _is_twin(target, site, twins, sought))
    return sites


def _suffices(target: Target, sought: Sought, site: Site) -> bool:
    enough = ENOUGH_AT_HOME if sought.home.complete else ENOUGH
    if site.own:
        return site.score >= enough
    if site.done:  # Lines are only known to be deleted, not rewritten, if their neighbours meet.
        return bool(site.above.contact and site.below.contact) and site.score >= enough
    contact = site.above.contact + site.below.contact
    return (
        site.score >= enough
        and contact >= ENOUGH_AT_HOME / 2
        and _keeps_blocks(target, sought, site)
    )


def _keeps_blocks(target: Target, sought: Sought, site: Site) -> bool:
    """Inserted lines must not cut into a block that has grown, or be taken into a new one."""
    depth = first_depth(sought.added)
    if depth is None or not is_python(target.path):
        return True
    rank = target.rank_at(site.span.start)
    before = [target.lines[n] for n in target.numbers[max(rank - 1, 0) : rank]]
    after = [target.lines[n] for n in target.numbers[rank : rank + 1]]

    def continues(lines: Sequence[str], depth: int) -> bool:
        return any(
            depth_of(line) > depth
            or (line.split()[0] in ("else:", "elif")
            and depth_of(line) == depth)
            for line in lines
        )

    def opens(lines: Sequence[str]) -> bool:
        return any(
            line.lstrip().startswith("@")
            or line.partition("#")[0].rstrip().endswith((":", "(", "[", "{"))
            for line in lines
        )

    cuts_in = continues(after, depth + site.shift) and not continues(
        written(sought.below)[:1], depth
    )
    taken_in = (
        opens(before)
        and not opens(written(sought.above)[-1:])
        and depth_of(before[0]) >= depth + site.shift
    )
    return not cuts_in and not taken_in


def _twins(sought: Sought, origin: Origin, done: bool) -> list[tuple[Site, Sought]]:
    """The look-alikes that the base had already, each with its own surroundings."""
    base, own = origin
    twins = []
    for site in find_sites(base, sought, Home(), done):
        if site.span.stop < own.start - 2 or site.span.start > own.stop + 2 or (done and site.own):
            above = base.lines[max(site.span.start - 2 * REACH, 0) : site.span.start]
            below = base.lines[site.span.stop : site.span.stop + 2 * REACH]
            twins.append((site, sought._replace(above=above, below=below)))
    return twins


def _is_twin(target: Target, site: Site, twins: list[tuple[Site, Sought]], sought: Sought) -> bool:
    for twin, surroundings in twins:
        if sought.home.admits(site.scope) and twin.scope != site.scope:
            continue
        if sum(side.support for side in sides(target, surroundings, site.span)) > site.context:
            return True
    return False


def _followed(site: Site, target: Target, sought: Sought, origin: Origin) -> bool:
    return site.score >= ENOUGH_AWAY


def _same_gap(one: Site, other: Site) -> bool:
    """Are these the two ends of what was put between an insertion's neighbours?"""
    first, last = sorted((one, other), key=lambda site: site.span.start)
    if one.own or other.own or one.done != other.done:
        return False
    if first.span.start == last.span.start or (first.above, first.below) == (
        last.above,
        last.below,
    ):
        return last.span.start - first.span.start < 3
    return not (first.below.contact or last.above.contact) and first.scope == last.scope


def _end_of_gap(target: Target, sought: Sought, one: Site, other: Site) -> Site:
    if one.shift != other.shift:
        raise NoPlace("its neighbours now stand at different depths, and it could go with either")
    return one


def _overlaps(one: Site, other: Site) -> bool:
    return (
        one.done != other.done
        and one.span.start <= other.span.stop
        and other.span.start <= one.span.stop
        and one.score > other.score
    )


def _partly_there(target: Target, sought: Sought, site: Site) -> bool:
    """Does the place hold most of the edit's new lines, as if a variant of it were merged?"""
    known = {key_of(line) for line in (*sought.above, *sought.removed, *sought.below)}
    fresh = {key_of(line) for line in written(sought.added)} - known
    start, end = target.rank_at(site.span.start), target.rank_at(site.span.stop)
    near = target.keys[max(start - len(sought.added) - 3, 0) : end + len(sought.added) + 3]
    there = sum(map(target.weight, fresh.intersection(near)))
    return there >= ENOUGH and there > sum(map(target.weight, fresh)) / 2
