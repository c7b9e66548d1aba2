"""Merging two changes to one statement. The patch's tokens go into upstream's text."""

from collections.abc import Iterator
from typing import NamedTuple

from vpq.diff.align import common_length
from vpq.merge.three_way.items import merged_list
from vpq.merge.three_way.pairing import Clash, Pairs, paired
from vpq.syntax.statements import Kind, Node, Nodes, key_of, text_of
from vpq.text import Span

# Tokens that end one part of a statement and start the next.
_SEPARATORS = {"(", ")", ";", "&&", "||", "and", "or"}
# If each side adds another of these, their precedence decides what the result means.
_OPERATORS = {"and", "or", "if", "not", "&&", "||", "&", "|", "+", "-", "*", "/"}


class _Edit(NamedTuple):
    """These nodes of the base become those of one side."""

    old: Span
    new: Span


class _Side(NamedTuple):
    nodes: Nodes
    pairs: Pairs
    edits: list[_Edit]

    @classmethod
    def of(cls, base: Nodes, nodes: Nodes) -> "_Side":
        pairs = paired(_with_callees(base), _with_callees(nodes), _key, _likeness)
        return cls(nodes, pairs, list(_between(pairs, len(base), len(nodes))))

    def keys(self, edit: _Edit) -> list[str]:
        return [node.key for node in self.nodes[slice(*edit.new)]]

    def operators(self, edits: list[_Edit]) -> set[str]:
        return {key for edit in edits for key in self.keys(edit)} & _OPERATORS


def merged_tokens(base: Nodes, upstream_nodes: Nodes, patch_nodes: Nodes) -> str:
    if key_of(patch_nodes) in (key_of(base), key_of(upstream_nodes)):
        return text_of(upstream_nodes)
    if text_of(upstream_nodes) == text_of(base):
        return text_of(patch_nodes)
    upstream, patch = _Side.of(base, upstream_nodes), _Side.of(base, patch_nodes)
    wanted = [edit for edit in patch.edits if not _is_there(base, edit, patch, upstream)]
    if 0 < len(wanted) < len(patch.edits):
        raise Clash  # Upstream has a part of the change, so the rest may be its own variant.
    ours, theirs = patch.operators(wanted), upstream.operators(upstream.edits)
    if ours and theirs and ours != theirs:
        raise Clash
    replacements = [_replacement(base, edit, patch, upstream) for edit in wanted]
    for index, node in enumerate(base):
        if _is_changed_inside(base, index, patch):
            if index not in upstream.pairs:
                raise Clash
            now = upstream_nodes[upstream.pairs[index]]
            text = _merged_inside(node, now, patch_nodes[patch.pairs[index]])
            replacements.append((now.start, now.end, text))
    source, done, parts = upstream_nodes[0].source, upstream_nodes[0].start, []
    for start, end, text in sorted(replacements):
        parts += [source[done:start], text]
        done = end
    return "".join([*parts, source[done : upstream_nodes[-1].end]])


def _merged_inside(base: Node, upstream: Node, patch: Node) -> str:
    if base.kind is Kind.STRING:
        return merged_tokens(base.items[0], upstream.items[0], patch.items[0])
    return merged_list(base, upstream, patch, merged_tokens)


def _with_callees(nodes: Nodes) -> list[tuple[str, Node]]:
    """Arguments belong to what is called. So to call something else is to replace them too."""
    pairs = zip(_keys_with_ends(nodes), nodes, strict=False)
    return [(before if node.kind is Kind.ARGUMENTS else "", node) for before, node in pairs]


def _key(each: tuple[str, Node]) -> str:
    return each[0] + each[1].key


def _likeness(old: tuple[str, Node], new: tuple[str, Node]) -> int:
    """Only a string or a list can change and stay itself."""
    shape, other_shape = ((callee, node.kind, _bracket(node)) for callee, node in (old, new))
    is_alike = shape == other_shape and old[1].kind is not Kind.TOKEN
    return is_alike * (1 + common_length(old[1].key, new[1].key))


def _bracket(node: Node) -> str:
    return "" if node.kind is Kind.IMPORTED else node.key[-1]


def _between(pairs: Pairs, old_size: int, new_size: int) -> Iterator[_Edit]:
    old = new = 0
    for stop_old, stop_new in (*pairs.items(), (old_size, new_size)):
        if (old, new) != (stop_old, stop_new):
            yield _Edit(Span(old, stop_old), Span(new, stop_new))
        old, new = stop_old + 1, stop_new + 1


def _is_changed_inside(base: Nodes, index: int, side: _Side) -> bool:
    return index in side.pairs and side.nodes[side.pairs[index]].key != base[index].key


def _is_there(base: Nodes, edit: _Edit, patch: _Side, upstream: _Side) -> bool:
    """Has upstream made this edit, perhaps with more of its own beside it?"""
    wanted = patch.keys(edit)
    between_neighbours = _keys_with_ends(patch.nodes)[edit.new.start : edit.new.stop + 2]
    if _count(between_neighbours, upstream.nodes) > _count(between_neighbours, base):
        return True
    for other in (each for each in upstream.edits if each.old.holds(edit.old)):
        found = upstream.keys(other)
        rest = len(found) - len(wanted)
        if found[: len(wanted)] == wanted and _are_apart(wanted, found[len(wanted) :]):
            return True
        if wanted and found[rest:] == wanted and _are_apart(found[:rest], wanted):
            return True
    return False


def _keys_with_ends(nodes: Nodes) -> list[str]:
    return ["", *(node.key for node in nodes), ""]


def _count(run: list[str], nodes: Nodes) -> int:
    keys = _keys_with_ends(nodes)
    return sum(keys[at : at + len(run)] == run for at in range(len(keys)))


def _are_apart(left: list[str], right: list[str]) -> bool:
    return not right or bool({*left[-1:], right[0]} & _SEPARATORS)


def _replacement(base: Nodes, edit: _Edit, patch: _Side, upstream: _Side) -> tuple[int, int, str]:
    """The characters of upstream's text that the edit replaces, and its own text for them."""
    (start, stop), new = edit.old, patch.nodes[slice(*edit.new)]
    at = start
    for other in upstream.edits:
        is_before = other.old.stop <= start and other.old != edit.old
        if other.old.touches(edit.old):
            _check_side_by_side(edit, patch.keys(edit), other, upstream.keys(other), is_before)
        at += is_before * (other.new.size - other.old.size)
    if any(_is_changed_inside(base, index, upstream) for index in range(start, stop)):
        raise Clash
    left, right = (_space(upstream.nodes, n) for n in (at, at + edit.old.size))
    source, own = upstream.nodes[0].source, patch.nodes[0].source
    before, after = (source[slice(*each)] for each in (left, right))
    own_before, own_after = (own[slice(*_space(patch.nodes, n))] for n in edit.new)
    if not new:
        return left.start, right.stop, (after or own_after) if at else before
    if not edit.old.size:
        is_attached = own_before and not own_after and stop < len(base)
        before, after = "", "" if is_attached else after
    return left.start, right.stop, (before or own_before) + text_of(new) + (after or own_after)


def _space(nodes: Nodes, index: int) -> Span:
    """The characters between a node and the one before it."""
    return Span(
        nodes[index - 1].end if index else nodes[0].start,
        nodes[index].start if index < len(nodes) else nodes[-1].end,
    )


def _check_side_by_side(
    edit: _Edit, ours: list[str], other: _Edit, theirs: list[str], is_before: bool
) -> None:
    """Edits may touch only if one of them is an insertion that a separator keeps apart."""
    first, second = (other, edit) if is_before else (edit, other)
    left, right = (theirs, ours) if is_before else (ours, theirs)
    if first.old.stop != second.old.start or first.old == second.old:
        raise Clash
    if (right[0] if first.old.size and right else "".join(left[-1:])) not in _SEPARATORS:
        raise Clash
