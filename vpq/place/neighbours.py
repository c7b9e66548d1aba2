"""A second look at each doubtful hunk of a file, in the light of the hunks that were placed."""

import sys
from collections.abc import Iterator, Sequence

from vpq.diff.model import Hunk
from vpq.place.exact import exact_matches
from vpq.place.hints import Hints
from vpq.place.home import Home
from vpq.place.hunk import place_hunk, refused
from vpq.place.outcome import Placement
from vpq.place.target import Span, Target


def reconsidered(
    target: Target, hunks: Sequence[Hunk], hints: Sequence[Hints], placements: list[Placement]
) -> list[Placement]:
    starts = [hunk.old_start for hunk in hunks if hunk.old_start is not None]
    if len(starts) < len(hunks) or starts != sorted(starts):
        return placements  # A patch that was put together by hand says nothing by its order.
    file = _File(target, hunks, hints, starts, list(placements))
    file.place_repeats()
    # The first look ran downward, so only the hunks below have anything new to tell.
    for number in reversed(range(len(hunks))):
        file.placements[number] = file.second_look(number)
    return file.placements


class _File:
    def __init__(
        self,
        target: Target,
        hunks: Sequence[Hunk],
        hints: Sequence[Hints],
        starts: list[int],
        placements: list[Placement],
    ) -> None:
        self.target = target
        self.hunks = hunks
        self.hints = hints
        self.starts = starts
        self.placements = placements

    def place_repeats(self) -> None:
        """Hunks that each fit several places may fit all together at only one offset."""
        if any(each.line is not None and not each.is_conflict for each in self.placements):
            return
        common: set[int] | None = None
        for hunk, hints in zip(self.hunks, self.hints, strict=True):
            offsets = {
                match.span.start - ((hunk.new_start if match.done else hunk.old_start) or 0)
                for match in exact_matches(self.target, hunk, hints)
            }
            common = offsets if common is None else common & offsets
        if common and len(common) == 1:
            [shift] = common
            for number in range(len(self.hunks)):
                self.placements[number] = self._again(number, shift=shift)
                shift = self.placements[number].shift

    def second_look(self, number: int) -> Placement:
        first, hunk = self.placements[number], self.hunks[number]
        own = self.hints[number].first_home(self.target, hunk)
        above, below = self._placed(number, -1), self._placed(number, 1)
        shifts = {
            **({} if above is None else {above: self.placements[above].shift}),
            **({} if below is None else {below: self._line(below) - self.starts[below]}),
        }
        window = Span(
            0 if above is None else self._line(above),
            sys.maxsize if below is None else self._line(below) + self.hunks[below].leading,
        )
        if not first.is_conflict:
            if own.sure or first.line is None:
                return first
            change = first.line + hunk.leading
            if window.start > window.stop or window.holds(Span(change, change)):
                return first
        for neighbour, shift in shifts.items():
            for home in self._homes(own, number, neighbour, shift):
                second = self._again(number, shift=shift, window=window, home=home)
                if not second.is_conflict:
                    return second
        if first.is_conflict:
            return first
        reason = "its only match is out of order with the other hunks"
        return refused(self.target, hunk, self.hints[number], reason)

    def _homes(self, own: Home, number: int, neighbour: int, shift: int) -> Iterator[Home | None]:
        """Also the neighbour's function, if the line numbers put this hunk in it."""
        yield None
        expected = self.starts[number] + self.hunks[number].leading + shift
        scope = self.target.scope_at(max(expected, 0), None)
        if (
            not own.sure
            and own.admits(scope)
            and ".".join(scope) == self.placements[neighbour].scope
        ):
            yield Home(scope, complete=True)

    def _again(self, number: int, **learnt: object) -> Placement:
        hints = self.hints[number]._replace(**learnt)  # type: ignore[arg-type]
        return place_hunk(self.target, self.hunks[number], hints)

    def _placed(self, number: int, step: int) -> int | None:
        """The nearest hunk in that direction that has a place."""
        for other in range(number + step, -1 if step < 0 else len(self.hunks), step):
            if not self.placements[other].is_conflict and self.placements[other].line is not None:
                return other
        return None

    def _line(self, number: int) -> int:
        return self.placements[number].line or 0
