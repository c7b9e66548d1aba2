"""Finding the files that a change may break without touching them."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from vpq.check.program import Program
from vpq.syntax.members import abstract_methods, bound_names
from vpq.syntax.python import parse_or_none
from vpq.syntax.signature import FUNCTIONS, Signature

# A member's name in more files than this is too common to mean one class's.
_MOST_FILES = 40


class Alteration(NamedTuple):
    """A name that is gone, or is no longer used in the same way. Its owner is a class, or empty."""

    owner: str
    name: str
    # Old calls still fit, so only a subclass can be affected.
    is_extension: bool = False


# A review goes over the same files again after each patch that it stops.
@lru_cache(512)
def alterations(path: str, before: bytes, after: bytes) -> frozenset[Alteration]:
    old, new = parse_or_none(before), parse_or_none(after)
    if old and old.body and not (new and new.body):
        module = path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
        return frozenset([Alteration("", module)])
    return frozenset(_in_scope("", old, new) if old and new else ())


def affected_files(program: Program, altered: set[Alteration]) -> set[str]:
    found: set[str] = set()
    for owner, name, is_extension in altered:
        paths = set(program.files_with(name, r"def {}\b" if is_extension else r"\b{}\b"))
        if is_extension:
            paths &= {path for _, path in program.descendants([owner])}
        elif owner and len(paths) > _MOST_FILES:
            paths &= set(program.files_with(owner))
        found |= paths
        # A subclass inherits the constructor, and is called by its own name.
        for heir, _ in program.descendants([name]) if not owner and name[0].isupper() else ():
            found.update(program.files_with(f"{heir}(", r"\b{}"))
    return found


def _in_scope(
    owner: str, old: ast.Module | ast.ClassDef, new: ast.Module | ast.ClassDef
) -> Iterator[Alteration]:
    yield from (Alteration(owner, name) for name in bound_names(old) - bound_names(new))
    before = {getattr(node, "name", ""): node for node in old.body}
    for node in new.body:
        earlier = before.get(getattr(node, "name", ""))
        if isinstance(node, ast.ClassDef) and isinstance(earlier, ast.ClassDef):
            yield from _in_scope(node.name, earlier, node)
            if _construction(node) != _construction(earlier):
                yield Alteration("", node.name)
        elif isinstance(node, FUNCTIONS) and isinstance(earlier, FUNCTIONS):
            now, then = Signature.of(node), Signature.of(earlier)
            is_extension = now.extends(then) and _returned(node) == _returned(earlier)
            if node.name == "__init__":
                yield from () if is_extension else [Alteration("", owner)]
            elif not is_extension or (owner and now != then):
                yield Alteration(owner, node.name, is_extension)


def _returned(function: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    return ast.unparse(function.returns) if function.returns else ""


def _construction(node: ast.ClassDef) -> list[str]:
    """The fields that a call must give, and the methods that a subclass must have."""
    fields = (each for each in node.body if isinstance(each, ast.AnnAssign) and not each.value)
    return [*(ast.unparse(each.target) for each in fields), *sorted(abstract_methods(node))]
