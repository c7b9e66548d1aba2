"""Learning which class and function an edit belongs to, from the patch alone."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from vpq.diff.model import Edit, Hunk
from vpq.outline import (
    MODULE_HEADING,
    Chain,
    Definition,
    Outline,
    Scope,
    definition_pattern,
    first_depth,
    is_python,
    names,
)

_INDENT = 4
_FULL_HEADING = re.compile(r"(?:class|def) \w+(?:: (?:class|def) \w+)*")
_MODULE_STATEMENT = re.compile(r"(?:import|from|if|try|else|except|with|for)\b|[\w.]+ *[:=]")
_METHOD = re.compile(r"\((?:self|cls)\b")
# `diff -p` and git cut headings at these lengths, sometimes inside a name.
_CUT_LENGTHS = (40, 80)


class Home(NamedTuple):
    """Names that enclose an edit, outermost first: all of them, or only those that are known."""

    names: Scope = ()
    complete: bool = False

    def admits(self, scope: Scope) -> bool:
        if self.complete:
            return scope == self.names
        remaining = iter(scope)
        return all(name in remaining for name in self.names)

    def is_in(self, outline: Outline) -> bool:
        return any(self.admits(scope) for scope in outline.scopes)

    def __str__(self) -> str:
        return ".".join(self.names)


def depth_of_edit(edit: Edit) -> int | None:
    return first_depth([*edit.removed, *edit.added])


def home_of(target: Outline, hunk: Hunk, edit: Edit) -> Home:
    """Follow the scope that the heading names through the hunk's lines, down to the edit."""
    old, depth = hunk.old, depth_of_edit(edit)
    if not is_python(target.path):
        return _home_in_c(target, hunk.heading, old[: edit.old_offset])
    if hunk.heading == MODULE_HEADING or _FULL_HEADING.fullmatch(hunk.heading):
        if not _is_cut(target, hunk.heading):
            return _from_full_heading(target, hunk, edit)
        opened: Chain = ()
        known = False
    else:
        opened, known = _from_git_heading(target, hunk.heading)
    above = old[: edit.old_offset]
    chain = Outline(target.path, above, opened).chain_at(len(above), depth)
    if chain:
        steps = [definition.indent for definition in chain]
        is_whole = steps == list(range(0, _INDENT * len(chain), _INDENT))
        # Deeper code may be in a function that began between the heading and the hunk.
        is_innermost = chain[-1].line >= 0 or depth == chain[-1].indent + _INDENT
        return Home(names(chain), is_whole and is_innermost)
    return Home((), known or depth == 0 or any(line[0].isalpha() for line in above))


def _from_full_heading(target: Outline, hunk: Hunk, edit: Edit) -> Home:
    """A heading that vpq wrote names the scope of the hunk's first change."""
    parts = re.findall(r"(class|def) (\w+)", hunk.heading)
    opened = tuple(Definition(*part, _INDENT * n, -1) for n, part in enumerate(parts))
    between = hunk.old[hunk.leading : edit.old_offset]
    if not between:
        return Home(names(opened), True)
    outline = Outline(target.path, between, opened)
    return Home(names(outline.chain_at(len(between), depth_of_edit(edit))), True)


def _is_cut(target: Outline, heading: str) -> bool:
    return (
        len(heading) in _CUT_LENGTHS
        and ": " not in heading
        and any(
            line.startswith(heading) and line[len(heading)].isalnum() for line in target.lines[:-1]
        )
    )


def _from_git_heading(target: Outline, heading: str) -> tuple[Chain, bool]:
    """The definition that is open as the hunk starts, and whether none at all may be."""
    pattern = definition_pattern(target.path)
    found = pattern.match(heading) if pattern else None
    if not found:
        return (), _MODULE_STATEMENT.match(heading) is not None
    is_method = _METHOD.search(heading) or (
        found[1] == "def" and (found[2],) not in target.scopes and _is_nested(target, heading)
    )
    return (Definition(found[1], found[2], _INDENT if is_method else 0, -1),), False


def _is_nested(target: Outline, heading: str) -> bool:
    return any(line[0] == " " and line.strip() == heading for line in target.lines)


def _home_in_c(target: Outline, heading: str, above: Sequence[str]) -> Home:
    if any(line.startswith("}") for line in above):
        heading = ""
    outline = Outline(target.path, [f"{heading}\n", *above])
    return Home(names(outline.chain_at(len(above) + 1, None)))
