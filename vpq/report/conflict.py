"""Showing a conflict: what upstream did, beside what the patch wanted."""

from collections.abc import Iterator, Sequence

from vpq.diff.align import common_length, splices_between
from vpq.merge.result import HunkResult, Sides
from vpq.syntax.lines import nonblank
from vpq.text import indent_of

_LONGEST_LINE = 160
_MOST_LINES = 8
_MOST_MISMATCHES = 3


def describe_sides(hunk: HunkResult, since: str | None) -> Iterator[str]:
    if hunk.gone_to:
        yield f"  it seems to be {hunk.gone_to} now"
    for sides in hunk.sides:
        margin = min(map(indent_of, nonblank(x for side in sides[:3] for x in side)), default=0)
        upstream = f"upstream, since {since}" if since else "upstream"
        has_no_place = hunk.number and hunk.line is None
        now = sides.base if has_no_place else sides.upstream
        for title, lines in ((upstream, now), ("the patch", sides.patch)):
            if changes := list(_changes(sides.base, lines, margin)):
                yield f"  {title}:"
                yield from (f"    {line}" for line in changes)


def sides_json(sides: Sides) -> dict[str, object]:
    texts = {name: "".join(getattr(sides, name)) for name in ("upstream", "base", "patch")}
    return {"line": sides.line + 1, **texts}


def mismatches(hunk: HunkResult) -> list[dict[str, str]]:
    """The first lines that upstream changed, each with the most similar one that it has now."""
    pairs = []
    for sides in hunk.sides if hunk.line is not None else ():
        base, upstream = ([x.strip() for x in nonblank(s)] for s in (sides.base, sides.upstream))
        for start, end, found in splices_between(base, upstream):
            for expected in base[start:end][:_MOST_MISMATCHES]:
                alike = max(found, key=lambda x: common_length(x, expected), default="(nothing)")
                pairs.append({"expected": expected, "found": alike})
    return pairs[:_MOST_MISMATCHES]


def _changes(old: Sequence[str], new: Sequence[str], margin: int) -> Iterator[str]:
    splices = splices_between(old, new)
    removed = nonblank(line for each in splices for line in old[each.start : each.end])
    added = nonblank(line for each in splices for line in each.lines)
    # Two very long lines are shown from a little before the place where they differ.
    firsts = zip("".join(removed[:1]), "".join(added[:1]), strict=False)
    same = next((n for n, (one, other) in enumerate(firsts) if one != other), 0)
    for sign, lines in (("-", removed), ("+", added)):
        for line in lines[: _MOST_LINES + (len(lines) == _MOST_LINES + 1)]:
            start = same - _LONGEST_LINE // 4 if same > _LONGEST_LINE // 2 < len(line) // 2 else 0
            yield f"{sign} {_clipped(line.rstrip(), start or margin, bool(start))}"
        if len(lines) > _MOST_LINES + 1:
            yield f"{sign} ... and {len(lines) - _MOST_LINES} more lines"


def _clipped(line: str, start: int, is_cut: bool) -> str:
    end = start + _LONGEST_LINE
    return "..." * is_cut + line[start:end] + "..." * (len(line) > end)
