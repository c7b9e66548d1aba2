"""Placing one hunk in one file.

Nearly all hunks stand on their own line. What the others need is imported only when one is met.
"""

from vpq.diff.model import Hunk
from vpq.place.exact import check_whole, exact_matches, match_at, on_its_line, placed_at
from vpq.place.hints import Hints
from vpq.place.home import depth_of_edit
from vpq.place.outcome import NoPlace, Placement
from vpq.place.target import Target

BY_NUMBER = "placed by line number alone"


def place_hunk(target: Target, hunk: Hunk, hints: Hints) -> Placement:
    try:
        if not hunk.old and not hints.known:
            return _by_number(target, hunk, hints)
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


def _by_number(target: Target, hunk: Hunk, hints: Hints) -> Placement:
    """An insertion from `diff -U0` has nothing but its line number and its heading."""
    if hunk.old_start is None:
        raise NoPlace("it has neither context nor a line number")
    start = hunk.old_start + hints.shift
    if there := match_at(target, hunk, start, done=True):
        return placed_at(target, hunk, there)
    match = match_at(target, hunk, start, done=False)
    scope = target.scope_at(max(start, 0), depth_of_edit(next(hunk.edits())))
    if not match or not hints.first_home(target, hunk).admits(scope):
        raise NoPlace("it has no context, and the file's lines have moved")
    if target.find_exact(hunk.new) and target.weight_of(hunk.new) >= 1:
        raise NoPlace("it has no context, and its lines stand elsewhere in the file already")
    return placed_at(target, hunk, match)._replace(reasons=(BY_NUMBER,) if target.lines else ())
