"""Working out the three sides of each conflict in a file. All three cover the same region."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vpq.diff.align import splices_between
from vpq.merge.conform import conformed
from vpq.merge.locate.indexed import IndexedFile
from vpq.merge.locate.query import HunkQuery
from vpq.merge.locate.scope import depth_of_edit
from vpq.merge.marks import marked_lines
from vpq.merge.result import HunkResult, Sides
from vpq.merge.three_way.alignment import Alignment, alignments
from vpq.merge.thresholds import NEAR_LINES, REACH
from vpq.text import Span, Splice, spliced


class _Comparison(NamedTuple):
    """Some lines as the patch expects them, its edits to them, and upstream's."""

    base: Sequence[str]
    edits: list[Splice]
    alignment: Alignment
    # Where the compared lines start in upstream's file.
    offset: int = 0

    def region_of(self, edit: Splice) -> Span:
        def with_edits(span: Span) -> Span:
            return Span.around([span, *(e.span for e in self.edits if span.touches(e.span))])

        return self.alignment.widened(edit.span, with_edits)

    def sides(self, file: IndexedFile, region: Span) -> Sides:
        start, stop = (self.offset + each for each in self.alignment.upstream(region))
        inside = (each.shifted(-region.start) for each in self.edits if region.holds(each.span))
        base = self.base[slice(*region)]
        return _trimmed(Sides(file.lines[start:stop], base, spliced(base, inside), start))


def with_conflicts_marked(
    file: IndexedFile, queries: Sequence[HunkQuery], results: Sequence[HunkResult]
) -> tuple[list[HunkResult], list[str]]:
    """These hunks' results with the sides of each conflict, and the file's lines with marks."""
    edits = sorted((edit for query in queries for edit in _edits_in_base(query)), key=_place)
    splices = [splice for result in results for splice in result.splices]
    found: dict[Sides, HunkResult] = {}
    described = []
    for query, result in zip(queries, results, strict=True):
        if result.is_conflict:
            marked, clean = _conflict(file, query, result, edits)
            has_place = file.lines and (query.base or result.line is not None)
            result = result._replace(sides=marked, line=marked[0].line if has_place else None)
            found |= {sides: result for sides in marked if sides not in found}
            splices += (each for each in clean if not _overlapping(each.span, splices))
        described.append(result)
    line_end = "\r\n" if "".join(file.lines[:1]).endswith("\r\n") else "\n"
    done = 0
    for sides, result in sorted(found.items(), key=lambda each: each[0].line):
        span = Span(max(sides.line, done), max(sides.span.stop, done))
        if span.start == len(file.lines) > done and not file.lines[-1].endswith("\n"):
            # A mark can't follow a line that has no end, so that line joins the region.
            sides, span = _with_line_above(sides, file.lines[-1]), Span(span.start - 1, span.stop)
        # What other hunks do inside the region becomes a part of upstream's side.
        inside = sorted(_overlapping(span, splices), key=_place)
        span = Span.around([span, *(each.span for each in inside)])
        upstream = spliced(file.lines[slice(*span)], (each.shifted(-span.start) for each in inside))
        mark = marked_lines(sides._replace(upstream=upstream), result.reasons, line_end)
        splices = [*(each for each in splices if each not in inside), Splice(*span, mark)]
        done = span.stop
    return described, spliced(file.lines, sorted(splices, key=_place))


def _place(splice: Splice) -> Span:
    return splice.span


def _overlapping(span: Span, splices: list[Splice]) -> list[Splice]:
    return [each for each in splices if each.start < span.stop and span.start < each.end]


def _edits_in_base(query: HunkQuery) -> Iterator[Splice]:
    return _edits(query, query.base.span.start) if query.base else iter(())


def _edits(query: HunkQuery, start: int) -> Iterator[Splice]:
    for edit in query.hunk.edits():
        yield Splice(at := start + edit.old_offset, at + len(edit.removed), edit.added)


def _conflict(
    file: IndexedFile, query: HunkQuery, result: HunkResult, edits: list[Splice]
) -> tuple[tuple[Sides, ...], list[Splice]]:
    """The regions to mark, and the hunk's other edits, which go in as they would with git."""
    hunk = conformed(file, query.hunk)[0]
    if not (query.base and file.lines and hunk == query.hunk):
        comparison = _near(file, query._replace(hunk=hunk), result.line)
        regions = dict.fromkeys(map(comparison.region_of, comparison.edits))
        return tuple(comparison.sides(file, region) for region in regions), []
    own = list(_edits_in_base(query))
    comparisons = [
        _Comparison(query.base.file.lines, edits, alignment)
        for alignment in alignments(query.base.file, file, query.scope(file).names)
    ]
    comparison = next((c for c in comparisons if _is_in_scope(file, query, c)), comparisons[0])
    every = [comparison.sides(file, r) for r in dict.fromkeys(map(comparison.region_of, own))]
    clashing = tuple(each for each in every if each.upstream not in (each.base, each.patch))
    if not clashing or not _is_in_scope(file, query, comparison):
        return tuple(each for each in every if each.upstream != each.patch) or tuple(every), []
    return clashing, [
        Splice(*each.span, each.patch) for each in every if each.upstream == each.base
    ]


def _is_in_scope(file: IndexedFile, query: HunkQuery, comparison: _Comparison) -> bool:
    span = comparison.alignment.upstream(comparison.region_of(next(_edits_in_base(query))))
    depth = depth_of_edit(next(query.hunk.edits()))
    lines = range(span.start, span.stop + 1)
    return any(query.scope(file).admits(file.scope_at(line, depth)) for line in lines)


def _near(file: IndexedFile, query: HunkQuery, line: int | None) -> _Comparison:
    """With no base, the hunk's own context has to show where its region starts and ends."""
    old, edits = query.hunk.old, list(_edits(query, 0))
    if line is None:
        return _Comparison(old, edits, Alignment([Splice(0, len(old), [])]), len(file.lines))
    start = min(max(line - NEAR_LINES, 0), len(file.lines))
    near = file.lines[start : line + len(old) + REACH]
    splices = splices_between(*([x.rstrip("\r\n") for x in lines] for lines in (old, near)))
    # The lines that are compared reach past both ends of the hunk, and those are no difference.
    if splices and splices[-1].end == len(old):
        last = splices.pop()
        splices += [last._replace(lines=last.lines[: last.span.size])] * bool(last.span.size)
    if splices and splices[0].start == 0:
        first, extra = splices.pop(0), max(line - start, 0)
        extra = min(extra, len(first.lines)) if first.span.size else len(first.lines)
        splices[:0] = [first._replace(lines=first.lines[extra:])] * bool(first.span.size)
        start += extra
    return _Comparison(old, edits, Alignment(splices), start)


def _trimmed(sides: Sides) -> Sides:
    """Leave out the lines that all three sides start or end with."""
    upstream, base, patch = map(tuple, sides[:3])
    line = sides.line
    while upstream and upstream[:1] == base[:1] == patch[:1]:
        upstream, base, patch, line = upstream[1:], base[1:], patch[1:], line + 1
    while upstream and upstream[-1:] == base[-1:] == patch[-1:]:
        upstream, base, patch = upstream[:-1], base[:-1], patch[:-1]
    return Sides(upstream, base, patch, line)


def _with_line_above(sides: Sides, line: str) -> Sides:
    return sides._replace(base=(line, *sides.base), patch=(line, *sides.patch))
