"""Noticing a place that holds part of each side of an edit, as when a variant was merged."""

from vpq.place.evidence import ENOUGH, ENOUGH_AT_HOME, SOME, Site
from vpq.place.outcome import NoPlace
from vpq.place.sought import Passage, Sought
from vpq.place.target import Target, key_of, written


def check_not_partial(target: Target, sought: Sought, site: Site) -> None:
    known = {key_of(line) for lines in sought.side(site.done) for line in lines}
    other_side = {key_of(line) for line in sought.telling(not site.done)} - known
    start, stop = target.ranks_of(site.span)
    reach = len(sought.side(not site.done).lines) + 3

    def weight_within(up: int, down: int) -> float:
        near = set(map(_code, target.keys[max(start - up, 0) : stop + down]))
        return sum(target.weight(key) for key in other_side if _code(key) in near)

    # Beyond the nearest line of its context, like lines may be those of another statement.
    room = (min(side.pairs[0][1], reach) if side.pairs else reach for side in site.sides)
    beside = weight_within(*room)
    if site.done:
        if beside >= SOME:
            raise NoPlace("some of the lines that it removes are still there")
        return
    half = sum(map(target.weight, other_side)) / 2
    is_mostly_near = site.is_gap and weight_within(reach, reach) >= max(half, ENOUGH)
    if beside >= ENOUGH_AT_HOME or is_mostly_near or _would_repeat(target, sought, site):
        raise NoPlace("some of the lines that it adds are there already, but not all")


def _code(key: str) -> str:
    return key.partition("#")[0] or key


def _would_repeat(target: Target, sought: Sought, site: Site) -> bool:
    """Would the new lines stand right next to a copy of them, as they do not in the patch?"""
    added = list(map(key_of, written(sought.new.lines)))

    def has_copy(passage: Passage) -> bool:
        above, _, below = ([key_of(x) for x in written(part)[: len(added)]] for part in passage)
        return added in (above[::-1], below)

    now = Passage.at(target.lines, site.span)
    return bool(added) and has_copy(now) and not has_copy(sought.old)
