"""Placing one hunk in one file.

Nearly all hunks stand on their own line. What the others need is imported only when one is met.
"""

from vpq.diff.model import Hunk
from vpq.place.exact import check_whole, exact_matches, on_its_line, placed_at
from vpq.place.hints import Hints
from vpq.place.numbered import insertion_by_number
from vpq.place.outcome import NoPlace, Placement
from vpq.place.target import Target


def place_hunk(target: Target, hunk: Hunk, hints: Hints) -> Placement:
    try:
        if not hunk.old and not hints.known:
            return insertion_by_number(target, hunk, hints)
        if match := on_its_line(target, hunk, hints):
            check_whole(hunk, target.lines[match.span.stop :] if hunk.shortfall else None)
            return placed_at(target, hunk, match)
        return _off_its_line(target, hunk, hints)
    except NoPlace as error:
        return refused(target, hunk, hints, str(error))


def refused(target: Target, hunk: Hunk, hints: Hints, reason: str) -> Placement:
    from vpq.place.nearest import explained

    return explained(target, hunk, hints.first_home(target, hunk), reason)


def _off_its_line(target: Target, hunk: Hunk, hints: Hints) -> Placement:
    from vpq.place.edits import place_edits
    from vpq.place.shifted import trusted_match

    if not hunk.new and not hints.known:
        raise NoPlace("it has no context, and the lines that it removes are not on their line")
    matches = exact_matches(target, hunk, hints)
    match = trusted_match(target, hunk, hints, matches)
    check_whole(hunk, target.lines[match.span.stop :] if match else None)
    if match:
        return placed_at(target, hunk, match)
    placement = place_edits(target, hunk, hints)
    exact = (placed_at(target, hunk, match) for match in matches if match.span[0] == placement.line)
    return next((each for each in exact if each.splices == placement.splices), placement)
