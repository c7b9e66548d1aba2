"""A second look at each doubtful hunk of a file, in the light of the hunks that were placed."""

import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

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


class _File(NamedTuple):
    target: Target
    hunks: Sequence[Hunk]
    hints: Sequence[Hints]
    starts: list[int]
    placements: list[Placement]

    def place_repeats(self) -> None:
        """Hunks that each fit several places may fit all together at only one offset."""
        if any(map(self._has_place, range(len(self.hunks)))):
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
                self.placements[number] = self._place(
                    number, self.hints[number]._replace(shift=shift)
                )
                shift = self.placements[number].shift

    def second_look(self, number: int) -> Placement:
        first, own = self.placements[number], self._home(number)
        neighbours = self._neighbours(number)
        if not first.is_conflict:
            # Functions may change places, but hunks keep their order within one.
            binding = [n for n in neighbours if not own.sure or self._home(n) == own]
            if self._is_in_order(number, binding):
                return first
        window = self._window(number, neighbours)
        for neighbour in neighbours:
            shift = self.placements[neighbour].shift
            if neighbour > number:
                shift = self._line(neighbour) - self.starts[neighbour]
            for home in (None, *self._shared_function(number, neighbour, shift)):
                second = self._place(
                    number, self.hints[number]._replace(shift=shift, window=window, home=home)
                )
                if not second.is_conflict:
                    return second
        if first.is_conflict:
            return first
        reason = "its only place is out of order with the other hunks"
        return refused(self.target, self.hunks[number], self.hints[number], reason)

    def _neighbours(self, number: int) -> list[int]:
        """The nearest hunks above and below that have a place."""
        found = (
            next((n for n in numbers if self._has_place(n)), None)
            for numbers in (range(number - 1, -1, -1), range(number + 1, len(self.hunks)))
        )
        return [n for n in found if n is not None]

    def _window(self, number: int, neighbours: list[int]) -> Span:
        start = max((self._change(n) for n in neighbours if n < number), default=0)
        return Span(
            start, min((self._change(n) for n in neighbours if n > number), default=sys.maxsize)
        )

    def _is_in_order(self, number: int, neighbours: list[int]) -> bool:
        start, stop = self._window(number, neighbours)
        # If the neighbours have changed places with each other, they say nothing.
        return not self._has_place(number) or start > stop or start <= self._change(number) <= stop

    def _shared_function(self, number: int, neighbour: int, shift: int) -> Iterator[Home]:
        """The neighbour's function, if the line numbers put this hunk in it too."""
        expected = self.starts[number] + self.hunks[number].leading + shift
        scope, own = self.target.scope_at(max(expected, 0), None), self._home(number)
        edge = self.starts[neighbour] + len(self.hunks[neighbour].old) * (neighbour < number)
        is_shared = scope == self.target.scope_at(edge + shift, None)
        if is_shared and not own.sure and own.admits(scope):
            yield Home(scope, complete=True)

    def _place(self, number: int, hints: Hints) -> Placement:
        return place_hunk(self.target, self.hunks[number], hints)

    def _home(self, number: int) -> Home:
        return self.hints[number].first_home(self.target, self.hunks[number])

    def _has_place(self, number: int) -> bool:
        return not self.placements[number].is_conflict and self.placements[number].line is not None

    def _line(self, number: int) -> int:
        return self.placements[number].line or 0

    def _change(self, number: int) -> int:
        return self._line(number) + self.hunks[number].leading
