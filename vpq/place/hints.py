"""What is known about a hunk beyond its own text."""

import sys
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from vpq.diff.model import ADDED, REMOVED, Edit, Hunk
from vpq.place.home import Home, depth_of_edit, has_scopes, home_of
from vpq.place.target import Span, Target, key_of
from vpq.syntax.outline import Scope, definition_pattern
from vpq.text import indent_of


class Known(NamedTuple):
    """The source that a hunk was written for, and the line at which it starts there."""

    base: Target
    start: int


class Changes:
    """The lines that all of a file's hunks remove and add."""

    def __init__(self, path: str, hunks: Sequence[Hunk]) -> None:
        self._path = path
        self._hunks = hunks

    @cached_property
    def removed(self) -> Counter[str]:
        return Counter(map(key_of, self._lines(REMOVED)))

    @cached_property
    def added(self) -> Counter[str]:
        return Counter(map(key_of, self._lines(ADDED)))

    def may_rescope(self, home: Home, scope: Scope) -> bool:
        """Could the patch itself, by a rename or a split, turn this home into that scope?"""
        gone, new = self._defined
        pairs = zip_longest(home.names, scope)
        return next((was in gone or now in new for was, now in pairs if was != now), False)

    @cached_property
    def _defined(self) -> tuple[set[str], set[str]]:
        """The names whose first line the patch removes, and those whose first line it adds."""
        gone: set[str] = set()
        new: set[str] = set()
        for edit in (edit for hunk in self._hunks for edit in hunk.edits()):
            before, after = self._definitions(edit.removed), self._definitions(edit.added)
            gone |= {name for name, _ in before - after}
            new |= {name for name, _ in after - before}
        return gone, new

    def _definitions(self, lines: list[str]) -> set[tuple[str, int]]:
        pattern = definition_pattern(self._path)
        matches = map(pattern.match, lines) if pattern else ()
        return {(found[2], indent_of(found.string)) for found in matches if found}

    def _lines(self, wanted: str) -> list[str]:
        return [text for hunk in self._hunks for tag, text in hunk.lines if tag == wanted]


class Hints(NamedTuple):
    changes: Changes
    known: Known | None = None
    # From the hunks beside it: how far lines have shifted, the room between those hunks,
    # and the function that it shares with one of them.
    shift: int = 0
    window: Span = Span(0, sys.maxsize)
    home: Home | None = None

    def home_for(self, target: Target, hunk: Hunk, edit: Edit) -> Home:
        if self.known:
            base, start = self.known
            scope = base.scope_at(start + edit.old_offset, depth_of_edit(edit))
            return Home(scope, complete=True, sure=has_scopes(base.path))
        own = home_of(target, hunk, edit)
        return own if own.complete else self.home or own

    def first_home(self, target: Target, hunk: Hunk) -> Home:
        return self.home_for(target, hunk, next(hunk.edits()))

    def admits(self, home: Home, scope: Scope, done: bool) -> bool:
        return home.admits(scope) or (done and self.changes.may_rescope(home, scope))
