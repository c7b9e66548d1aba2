"""Deciding whether an exact match on another line is the hunk's place, or a look-alike."""

from vpq.diff.model import Hunk
from vpq.place.credible import credible_sites, may_be_older_copy
from vpq.place.evidence import ENOUGH, SOME, TIE, Site, support
from vpq.place.exact import Match
from vpq.place.hints import Hints, Known
from vpq.place.imports import already_imported
from vpq.place.lineage import is_twin
from vpq.place.outcome import NoPlace
from vpq.place.sites import MOST_PLACES
from vpq.place.sought import Passage, Sought, sought_edits
from vpq.place.target import Span, Target, written

# Where the function is unknown, a place with this share of the match's evidence casts doubt.
_RIVAL = 0.6


def trusted_match(target: Target, hunk: Hunk, hints: Hints, matches: list[Match]) -> Match | None:
    """None leaves the hunk to be weighed edit by edit."""
    if len(matches) > MOST_PLACES:
        raise NoPlace("it fits too many places")
    if hints.known:
        matches = _by_surroundings(target, hunk, hints.known, matches)
    elif not (hunk.leading or hunk.trailing) and target.weight_of(hunk.old) < ENOUGH:
        return None
    if matches and all(match.done for match in matches):
        expected = (hunk.old_start or 0) + hints.shift
        matches = [min(matches, key=lambda match: abs(match.span.start - expected))]
    if len(matches) != 1:
        return None
    [match] = matches
    edits = list(sought_edits(target, hunk, hints))
    if not match.done and any(_may_be_there(target, edit) for edit in edits):
        return None
    if not hints.known:
        _check_rivals(target, edits, match)
    return match


def _by_surroundings(target: Target, hunk: Hunk, known: Known, matches: list[Match]) -> list[Match]:
    """The matches that best have the lines which the base has around the hunk."""
    base, start = known
    span = Span(start, start + len(hunk.old))
    own = Passage.at(base.lines, span)
    copies = [
        Span(at, at + len(side)) for side in (hunk.old, hunk.new) for at in base.find_exact(side)
    ]
    twins = [Passage.at(base.lines, c) for c in copies[:MOST_PLACES] if not c.touches(span)]
    fits = {
        match: support(target, own, match.span)
        for match in matches
        if not is_twin(target, match.span, own, twins)
    }
    best = max(fits.values(), default=0)
    return [match for match, fit in fits.items() if fit > best - SOME]


def _may_be_there(target: Target, edit: Sought) -> bool:
    """Could upstream have made the same insertion, away from the patch's context?"""
    if written(edit.old.lines) or not written(edit.new.lines):
        return False
    if already_imported(target, edit):
        return True
    # Without the base, other lines that are there already may be what the patch copies.
    is_telling = edit.hints.known or edit.adds_a_definition(target.path)
    return bool(is_telling and any(target.find(edit.new.lines)))


def _check_rivals(target: Target, edits: list[Sought], match: Match) -> None:
    """The hunk's own place may have drifted a little, while a copy of it has not."""
    lines = []
    for edit in edits:
        try:
            sites = [s for s in credible_sites(target, edit) if not may_be_older_copy(edit, s)]
        except NoPlace:
            return  # Its lines are so common that only the hunk as a whole says anything.
        own = [site for site in sites if match.span.touches(site.span)]
        share = TIE if edit.home.sure else _RIVAL
        rivals = [
            site.span.start
            for site in sites
            if site not in own
            and not (site.done and match.done)
            and all(_rivals(site, mine, share) for mine in own if mine.done == match.done)
        ]
        if not rivals:
            return
        lines += rivals
    first = match.span.start + edits[0].offset
    raise NoPlace(f"it fits line {first + 1} exactly, but may belong at line {lines[0] + 1}")


def _rivals(site: Site, own: Site, share: float) -> bool:
    if site.done == own.done:
        return site.score >= share * own.score
    return site.context >= share * own.context  # The two sides' own lines don't compare.
