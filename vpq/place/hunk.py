"""Placing one hunk in one file: exactly if that leaves no doubt, else edit by edit."""

from collections.abc import Iterator
from typing import NamedTuple

from vpq.diff.model import Hunk
from vpq.outline import first_depth
from vpq.place.drift import ENOUGH_AWAY, NoPlace, Origin, choose_site
from vpq.place.evidence import REACH, Site, Sought
from vpq.place.exact import Match, check_whole, exact_matches, placed_at
from vpq.place.home import Home, depth_of_edit, home_of
from vpq.place.indent import reindented
from vpq.place.nearest import explained
from vpq.place.outcome import Fate, Placement
from vpq.place.target import Target, written
from vpq.text import Splice


class Known(NamedTuple):
    """A hunk, and the line at which it stands in the source that it was written for."""

    base: Target
    start: int


class Hints(NamedTuple):
    """What is known about a hunk beyond its own text."""

    known: Known | None = None
    # From the file's other hunks: how far they have shifted, and the function that they are in.
    offset: int = 0
    home: Home | None = None


def homes(target: Target, hunk: Hunk, hints: Hints) -> Iterator[Home]:
    """The home of each of the hunk's edits."""
    for edit in hunk.edits():
        if hints.known:
            base, start = hints.known
            yield Home(base.scope_at(start + edit.old_offset, depth_of_edit(edit)), True)
        else:
            own = home_of(target, hunk, edit)
            yield own if own.complete or not hints.home else hints.home


def place_hunk(target: Target, hunk: Hunk, hints: Hints, strict: bool) -> Placement:
    home = next(homes(target, hunk, hints))
    if not (hunk.leading or hunk.trailing or hunk.old or hints.known):
        return _by_number(target, hunk, home, hints.offset)
    matches = exact_matches(target, hunk, home)
    match = _on_its_line(hunk, matches, hints.offset)
    if not match and len(matches) == 1 and not _in_doubt(target, hunk, hints, matches[0]):
        match = matches[0]
    check_whole(hunk, target.lines[match.end :] if match and hunk.shortfall else None)
    if match:
        return placed_at(target, hunk, match)
    try:
        placement = _edit_by_edit(target, hunk, hints, matches)
        if strict and placement.reasons:
            raise NoPlace("it fits only inexactly, which --strict forbids")
    except NoPlace as error:
        return explained(target, hunk, home, str(error))
    return placement


def _on_its_line(hunk: Hunk, matches: list[Match], offset: int) -> Match | None:
    if hunk.old_start is None or hunk.new_start is None:
        return None
    for shift in (offset, 0):
        stated = {(hunk.old_start + shift, False), (hunk.new_start + shift, True)}
        found = [match for match in matches if (match.start, match.done) in stated]
        if found:
            return max(found, key=lambda match: (match.end - match.start, match.done))
    return None


def _in_doubt(target: Target, hunk: Hunk, hints: Hints, match: Match) -> bool:
    """Could the only exact match be a look-alike, or the change stand elsewhere in its scope?"""
    if hints.known and len(hints.known.base.find_exact(hunk.new if match.done else hunk.old)) > (
        not match.done
    ):
        return True
    if match.done:
        return False
    for edit in hunk.edits():
        if (
            not written(edit.removed)
            and target.find_exact(edit.added)
            and target.weight_of(edit.added) >= ENOUGH_AWAY
        ):
            return True
    return False


def _by_number(target: Target, hunk: Hunk, home: Home, offset: int) -> Placement:
    """An insertion from `diff -U0` has nothing but its line number and its heading."""
    if hunk.old_start is None or hunk.new_start is None:
        return explained(target, hunk, home, "it has neither context nor a line number")
    if target.lines[hunk.new_start : hunk.new_start + len(hunk.new)] == hunk.new:
        return placed_at(target, hunk, Match(hunk.new_start, hunk.new_start, True))
    start = hunk.old_start
    scope = target.scope_at(start, first_depth(hunk.new))
    if offset or start > len(target.lines) or not home.admits(scope):
        return explained(target, hunk, home, "it has no context, and the file's lines have moved")
    placement = placed_at(target, hunk, Match(start, start, False))
    return (
        placement._replace(reasons=("placed by line number alone",)) if target.lines else placement
    )


def _edit_by_edit(target: Target, hunk: Hunk, hints: Hints, matches: list[Match]) -> Placement:
    sites: list[Site] = []
    splices: list[Splice] = []
    reasons: list[str] = []
    edits = list(hunk.edits())
    for sought, origin in _sought(target, hunk, hints):
        site = choose_site(target, sought, origin)
        if sites and site.span.start < sites[-1].span.stop:
            raise NoPlace("its changes are no longer in the same order")
        sites.append(site)
        reasons += _reasons(site, sought.home)
        if not site.done:
            added = reindented(target, site.span, sought.added, site.shift)
            if added is None:
                raise NoPlace("its lines can't follow the new indentation")
            splices.append(Splice(site.span.start, site.span.stop, added))

    start = sites[0].span.start - hunk.leading
    for match in matches:
        exact = placed_at(target, hunk, match)
        if abs(match.start - start) <= 1 and match.done == (not splices):
            return exact
    if splices and len(splices) < len(edits):
        reasons.append(f"{len(edits) - len(splices)} of its {len(edits)} changes are there already")
    return Placement(
        Fate.APPLIED if splices else Fate.PRESENT,
        max(start, 0),
        ".".join(sites[0].scope),
        tuple(splices),
        tuple(dict.fromkeys(reasons)) or ("its context has changed",),
        offset=0 if hunk.old_start is None else start - hunk.old_start,
    )


def _sought(target: Target, hunk: Hunk, hints: Hints) -> Iterator[tuple[Sought, Origin | None]]:
    lines, start = (hints.known.base.lines, hints.known.start) if hints.known else (hunk.old, 0)
    for edit, home in zip(hunk.edits(), homes(target, hunk, hints), strict=True):
        span = range(start + edit.old_offset, start + edit.old_offset + len(edit.removed))
        above = lines[max(span.start - 2 * REACH, 0) : span.start]
        below = lines[span.stop : span.stop + 2 * REACH]
        origin = Origin(hints.known.base, span) if hints.known else None
        yield Sought(above, edit.removed, edit.added, below, home), origin


def _reasons(site: Site, home: Home) -> Iterator[str]:
    if not home.admits(site.scope):
        yield f"its code moved from {home or 'module level'}"
    if site.shift:
        yield f"re-indented by {site.shift:+d}"
    if site.rewrapped:
        yield "its lines were re-wrapped"
