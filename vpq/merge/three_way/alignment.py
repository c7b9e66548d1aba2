"""What upstream did to a file since the base, and where each line of the base stands now."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from vpq.diff.align import splices_between
from vpq.syntax.outline import Outline, Scope
from vpq.text import Span, Splice


class Alignment(NamedTuple):
    # They turn the base into upstream's file.
    splices: Sequence[Splice]

    def touching(self, span: Span) -> list[Splice]:
        return [each for each in self.splices if span.touches(each.span)]

    def widened(self, span: Span, rounded: Callable[[Span], Span] = lambda span: span) -> Span:
        """Grow a span of the base until none of upstream's changes touches its ends."""
        while True:
            wider = rounded(Span.around([span, *(each.span for each in self.touching(span))]))
            if wider == span:
                return span
            span = wider

    def upstream(self, span: Span) -> Span:
        """Where a widened span stands now."""
        start = span.start + sum(each.growth for each in self.splices if each.end < span.start)
        stop = span.stop + sum(each.growth for each in self.splices if each.start <= span.stop)
        return Span(start, stop)


def alignments(base: Outline, file: Outline, scope: Scope) -> Iterator[Alignment]:
    """That of the whole files. Then that of the scope alone, for one that has moved."""
    yield _whole(base, file)
    was, now = base.span_of(scope), file.span_of(scope)
    if was and now:
        inside = splices_between(base.lines[slice(*was)], file.lines[slice(*now)])
        above = Splice(0, was.start, file.lines[: now.start])
        below = Splice(was.stop, len(base.lines), file.lines[now.stop :])
        yield Alignment([above, *(each.shifted(was.start) for each in inside), below])


@lru_cache(4)
def _whole(base: Outline, file: Outline) -> Alignment:
    return Alignment(splices_between(base.lines, file.lines))
