"""Placing a hunk edit by edit, so that each can drift, or be there already, on its own."""

from collections.abc import Iterator
from itertools import pairwise

from vpq.diff.model import Hunk
from vpq.place.choice import choose_site
from vpq.place.evidence import Site
from vpq.place.hints import Hints
from vpq.place.imports import already_imported
from vpq.place.indent import reindented
from vpq.place.outcome import Fate, NoPlace, Placement
from vpq.place.sites import blanks, find_sites
from vpq.place.sought import REACH, Passage, Sought, sought_edits
from vpq.place.target import Span, Target, written
from vpq.text import Splice

Placed = list[tuple[Sought, Site]]


def place_edits(target: Target, hunk: Hunk, hints: Hints) -> Placement:
    every = list(sought_edits(target, hunk, hints))
    edits = [edit for edit in every if not already_imported(target, edit)]
    reasons = ["the file's imports are as it wants them"] * (len(edits) < len(every))
    if not edits:
        return Placement(Fate.PRESENT, reasons=tuple(reasons), shift=hints.shift)
    placed = _sites(target, edits)
    _check_together(placed)
    splices = [_splice(target, edit, site) for edit, site in placed if not site.done]
    reasons += (reason for edit, site in placed for reason in _reasons(site, edit))
    if len(placed) < len(edits):
        reasons.append("a change to blank lines has no place any more")
    if splices and len(splices) < len(placed):
        reasons.append(
            f"{len(placed) - len(splices)} of its {len(every)} changes are there already"
        )
    (first, top), (last, bottom) = placed[0], placed[-1]
    start = max(top.span.start - first.offset, 0)
    stated = hunk.old_start if splices else hunk.new_start
    return Placement(
        Fate.APPLIED if splices else Fate.PRESENT,
        start,
        ".".join(top.scope),
        tuple(splices),
        tuple(dict.fromkeys(reasons)) or ("its context has changed",),
        offset=0 if stated is None else start - stated,
        found=tuple(site.span for _, site in placed if site.done),
        left_home=any(_has_left(site, edit) for edit, site in placed),
        shift=bottom.span.stop - (hunk.old_start or 0) - last.offset - len(last.old.lines),
    )


def _sites(target: Target, edits: list[Sought]) -> Placed:
    """Place the edits that can stand alone, then the others next to those."""
    sites: dict[int, Site] = {}
    errors: dict[int, NoPlace] = {}
    for number, edit in enumerate(edits):
        try:
            sites[number] = _site(target, edit)
        except NoPlace as error:
            errors[number] = error
    if not sites:
        raise errors[0]
    for number in errors:
        try:
            sites[number] = _site(target, _beside_siblings(edits, sites, number))
        except NoPlace:
            if not _is_spacing(edits[number]):
                raise
    return [(edits[number], sites[number]) for number in sorted(sites)]


def _beside_siblings(edits: list[Sought], sites: dict[int, Site], number: int) -> Sought:
    edit = edits[number]
    nearest = min(sites, key=lambda n: abs(n - number))
    anchor = sites[nearest].span
    reach = abs(edit.offset - edits[nearest].offset) + REACH
    start = max([anchor.start - reach, *(s.span.stop for n, s in sites.items() if n < number)])
    stop = min([anchor.stop + reach, *(s.span.start for n, s in sites.items() if n > number)])
    # So near to its sibling it can't be in a look-alike.
    home = edit.home._replace(sure=True)
    return edit._replace(home=home, hints=edit.hints._replace(window=Span(start, stop)))


def _is_spacing(edit: Sought) -> bool:
    return not written([*edit.old.lines, *edit.new.lines])


def _site(target: Target, edit: Sought) -> Site:
    if not _is_spacing(edit):
        return choose_site(target, edit)
    # Blank lines have a place only where both their neighbours still meet.
    found = [s for s in find_sites(target, edit, done=False) if s.above.contact and s.below.contact]
    if len(found) != 1:
        raise NoPlace("it fits too many places" if found else "its context is not there")
    now = _spacing(Passage.at(target.lines, found[0].span))
    if now not in (_spacing(edit.old), _spacing(edit.new)):
        raise NoPlace("the lines that it changes are not there")
    return found[0]._replace(done=now == _spacing(edit.new))


def _spacing(passage: Passage) -> list[str]:
    above, lines, below = passage
    return [*above[: blanks(above)][::-1], *lines, *below[: blanks(below)]]


def _check_together(placed: Placed) -> None:
    for (edit, site), (following, later) in pairwise(placed):
        if later.span.start < site.span.stop:
            raise NoPlace("its changes are no longer in the same order")
        were_together = edit.home == following.home and not (site.done or later.done)
        if were_together and not edit.home.complete and site.scope != later.scope:
            raise NoPlace("its changes fit different functions")


def _splice(target: Target, edit: Sought, site: Site) -> Splice:
    added = reindented(target, site.span, edit.new.lines, site.shift)
    start, stop = site.span
    joined = [*target.lines[max(start - 1, 0) : start], *added, *target.lines[stop : stop + 1]]
    if not all(line.endswith("\n") for line in joined[:-1]):
        raise NoPlace("a line with no line end would run into the next")
    return Splice(start, stop, added)


def _has_left(site: Site, edit: Sought) -> bool:
    return not edit.hints.admits(edit.home, site.scope, site.done)


def _reasons(site: Site, edit: Sought) -> Iterator[str]:
    if _has_left(site, edit):
        yield f"its code moved from {edit.home}"
    if site.shift:
        yield f"re-indented by {site.shift:+d}"
    if site.rewrapped:
        yield "its lines were re-wrapped"
