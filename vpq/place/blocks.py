"""Keeping inserted Python in its block: next to the right line is not yet under the right `if`."""

import re
from collections.abc import Sequence

from vpq.place.evidence import Side, Site
from vpq.place.sought import Passage, Sought
from vpq.place.target import Target, written
from vpq.syntax.outline import depth_of, first_depth, is_python
from vpq.text import indent_of

_CONTINUATION = re.compile(r"\s*(?:(?:else|elif|except|finally)\b|[)\]}])")
_EXIT = re.compile(r"\s*(?:return|raise|continue|break)\b")


def keeps_its_block(target: Target, sought: Sought, site: Site) -> bool:
    added = written(sought.new.lines)
    depth = first_depth(added)
    if depth is None or not is_python(target.path) or site.span.start in target.quoted:
        return True
    if _CONTINUATION.match(added[0]) and not site.above.contact:
        return False
    if _opens(added[-1:]) and not site.below.contact:
        return False
    was_above, _, was_below = map(written, sought.old)
    above, _, below = map(written, Passage.at(target.lines, site.span))
    now = depth + site.shift
    cuts_a_block = _continues(below, now) and not _continues(was_below, depth)
    joins_a_block = _opens(above[:1]) and not _opens(was_above[:1]) and depth_of(above[0]) >= now
    is_unreachable = _follows_exit(above, now) and not _follows_exit(was_above, depth)
    if cuts_a_block or joins_a_block or (is_unreachable and not site.above.contact):
        return False
    if sought.home.complete and not site.shift and sought.adds_a_definition(target.path):
        return True  # Its block is its scope.
    return _has_witness(site.above, was_above, above, depth, site.shift, upward=True) or (
        _has_witness(site.below, was_below, below, depth, site.shift, upward=False)
    )


def _has_witness(
    side: Side, was: list[str], now: list[str], depth: int, shift: int, upward: bool
) -> bool:
    """Is some line of the insertion's block still in the same block as the place?"""
    size_was, size_now = _block_size(was, depth, upward), _block_size(now, depth + shift, upward)
    return any(
        indent_of(now[there]) - indent_of(was[here]) == shift
        # A deeper line may have been re-indented without its block.
        and (not shift or indent_of(was[here]) <= depth)
        for here, there in side.pairs
        if here < size_was and there < size_now
    )


def _block_size(outward: list[str], depth: int, upward: bool) -> int:
    """How many lines belong to the block, with the one that opens it or its closing bracket."""
    for count, line in enumerate(outward):
        if depth_of(line) < depth and not line.lstrip().startswith("#"):
            return count + (upward or depth_of(line) > indent_of(line))
    return len(outward)


def _code(lines: Sequence[str]) -> list[str]:
    return [line for line in lines if not line.lstrip().startswith("#")]


def _continues(below: Sequence[str], depth: int) -> bool:
    """Does the next line belong to the statement above it?"""
    return any(
        depth_of(line) > depth or (depth_of(line) == depth and _CONTINUATION.match(line))
        for line in _code(below)[:1]
    )


def _opens(lines: Sequence[str]) -> bool:
    return any(
        line.lstrip().startswith("@") or line.partition("#")[0].rstrip().endswith(tuple(":([{\\"))
        for line in lines
    )


def _follows_exit(above: Sequence[str], depth: int) -> bool:
    previous = next((line for line in _code(above) if depth_of(line) <= depth), "")
    return indent_of(previous) == depth and _EXIT.match(previous) is not None
