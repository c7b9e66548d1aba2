"""Patches that fit a later release exactly, and whose soundness there is known.

A patch adds a copy of one of BASE's own functions, under a new name, as people do before they
alter one. It is *sound* on TARGET if upstream still has that function, byte for byte. It is
*stale* if upstream had to change the function, and the copy uses something that has gone.
"""

import ast
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pyflakes.checker import Checker
from pyflakes.messages import UndefinedName

from .program import Found, Function, Program, bound_by, is_name, is_store

PER_KIND = {"sound": 150, "attribute": 50, "call": 50}
MAX_LINES = 80


class Case(NamedTuple):
    name: str
    kind: str
    symbols: list[str]  # For a stale case, a report must name one of these.
    base: str
    target: str
    patch: str


def cases(base_root: Path, target_root: Path) -> list[Case]:
    base, target = Program(base_root), Program(target_root)
    candidates = list(_candidates(base, target))
    random.Random(0).shuffle(candidates)
    chosen: list[Case] = []
    seen: set[str] = set()
    for old, new, function in candidates:
        kind, symbols = _label(base, target, old, new, function)
        is_wanted = kind and sum(c.kind == kind for c in chosen) < PER_KIND[kind]
        if (
            is_wanted
            and seen.isdisjoint(symbols)
            and (patch := _patch(base, target, old, new, function))
        ):
            seen.update(symbols)
            name = f"{target_root.name}-{Path(old.path).stem}-{function.lineno}"
            chosen.append(Case(name, kind, symbols, base_root.name, target_root.name, patch))
    return chosen


def _candidates(base: Program, target: Program) -> Iterator[tuple[Found, Found, Function]]:
    for path, tree in base.trees.items():
        if target.texts.get(path, base.texts[path]) == base.texts[path]:
            continue
        owners = [(Found(path, tree), Found(path, target.trees[path]))]
        for node in tree.body:
            later = isinstance(node, ast.ClassDef) and target.lookup(path, node.name)
            if later and later.path == path and isinstance(later.node, ast.ClassDef):
                owners.append((Found(path, node), later))
        for old, new in owners:
            for node in old.node.body:
                if isinstance(node, Function) and _is_plain(node):
                    yield old, new, node


def _is_plain(node: Function) -> bool:
    has_escape = any(
        isinstance(n, ast.Import | ast.ImportFrom | ast.Try)
        or is_name(n, "hasattr")
        or is_name(n, "isinstance")
        for n in ast.walk(node)
    )
    is_sized = 4 <= (node.end_lineno or 0) - node.lineno <= MAX_LINES
    return is_sized and not (node.decorator_list or has_escape or node.name.startswith("__"))


def _label(
    base: Program, target: Program, old: Found, new: Found, function: Function
) -> tuple[str, list[str]]:
    text = _text(base, old.path, function)
    same_name = [n for n in new.node.body if isinstance(n, Function) and n.name == function.name]
    if any(_text(target, new.path, each) == text for each in same_name):
        return "sound", []
    gone, calls = set(), set()
    stored = {n.attr for n in ast.walk(function) if is_store(n)}
    for node in ast.walk(function):
        if (
            isinstance(node, ast.Attribute)
            and node.attr not in stored
            and node.attr not in target.dynamic
        ):
            was, now = (
                _owner(base, old, function, node.value),
                _owner(target, new, function, node.value),
            )
            had, has = was and base.members(was), now and target.members(now)
            if (
                now
                and had
                and has
                and node.attr in had - has
                and not target.descendants_have(now, node.attr)
            ):
                gone.add(node.attr)
        if isinstance(node, ast.Call):
            fitted, fits = _binds(base, old, function, node), _binds(target, new, function, node)
            if fitted is True and fits is False:
                calls.add(ast.unparse(node.func).rpartition(".")[2])
    return ("attribute" if gone else "call" if calls else ""), sorted(gone | calls)


def _owner(program: Program, home: Found, function: Function, node: ast.AST) -> Found | None:
    """The class or module that an expression evidently is."""
    if (
        isinstance(node, ast.Attribute)
        and is_name(node.value, "self")
        and isinstance(home.node, ast.ClassDef)
    ):
        for each in program.ancestors(home) or ():
            for init in (
                n for n in each.node.body if isinstance(n, Function) and n.name == "__init__"
            ):
                for line in (n for n in init.body if isinstance(n, ast.Assign)):
                    if ast.unparse(line.targets[0]) == ast.unparse(node) and isinstance(
                        line.value, ast.Name
                    ):
                        return _owner(program, each, init, line.value)
    if not isinstance(node, ast.Name) or any(node.id in bound_by(line) for line in function.body):
        return None
    if node.id == "self":
        return home if isinstance(home.node, ast.ClassDef) else None
    for parameter in (n for n in ast.walk(function) if isinstance(n, ast.arg) and n.arg == node.id):
        written = ast.unparse(parameter.annotation).strip("'") if parameter.annotation else ""
        return program.lookup(home.path, written)
    return program.lookup(home.path, node.id)


def _binds(program: Program, home: Found, function: Function, call: ast.Call) -> bool | None:
    """Do a call's arguments fit its callee's parameters? None if that isn't evident."""
    if any(isinstance(a, ast.Starred) for a in call.args) or any(
        k.arg is None for k in call.keywords
    ):
        return None
    callee, bound = None, 1
    if isinstance(call.func, ast.Name) and not any(
        a.arg == call.func.id for a in function.args.args
    ):
        found = _owner(program, home, function, call.func)
        if found and isinstance(found.node, ast.ClassDef) and not found.node.decorator_list:
            callee = program.method(found, "__init__")
        elif found and isinstance(found.node, Function):
            callee, bound = found.node, 0
    elif isinstance(call.func, ast.Attribute):
        found = _owner(program, home, function, call.func.value)
        is_class_itself = found and ast.unparse(call.func.value) == getattr(found.node, "name", "")
        if found and isinstance(found.node, ast.ClassDef) and not is_class_itself:
            callee = program.method(found, call.func.attr)
    if callee is None or callee.decorator_list or callee.args.vararg or callee.args.kwarg:
        return None
    spec, given = callee.args, len(call.args) + bound
    positional = [a.arg for a in spec.posonlyargs + spec.args]
    required = set(positional[: len(positional) - len(spec.defaults)][given:])
    required |= {
        a.arg
        for a, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True)
        if default is None
    }
    allowed = {*positional[given:], *(a.arg for a in spec.kwonlyargs)}
    return given <= len(positional) and required <= {k.arg for k in call.keywords} <= allowed


def _text(program: Program, path: str, node: Function) -> list[str]:
    return _lines(program.texts[path])[node.lineno - 1 : node.end_lineno]


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n", text)


def _patch(
    base: Program, target: Program, old: Found, new: Found, function: Function
) -> str | None:
    """Put the copy between two siblings, where the context is unique and has not drifted."""
    before, later = _lines(base.texts[old.path]), target.texts[new.path]
    copy = _text(base, old.path, function)
    copy = [
        "\n",
        copy[0].replace(f"def {function.name}(", f"def {function.name}_local(", 1),
        *copy[1:],
    ]
    ends = {n.name: n.end_lineno or 0 for n in new.node.body if isinstance(n, Function)}
    for sibling in old.node.body[:-1]:
        if not isinstance(sibling, Function) or sibling is function or sibling.name not in ends:
            continue
        at, there, after = sibling.end_lineno or 0, ends[sibling.name], _lines(later)
        context = "".join(before[at - 3 : at + 3])
        is_unique = base.texts[old.path].count(context) == later.count(context) == 1
        if is_unique and "".join(after[there - 3 : there + 3]) == context:
            if _undefined("".join(after[:there] + copy + after[there:])) > _undefined(later):
                return None
            head = (
                f"--- a/{old.path}\n+++ b/{old.path}\n@@ -{at - 2},6 +{at - 2},{6 + len(copy)} @@\n"
            )
            body = (
                [" " + x for x in before[at - 3 : at]]
                + ["+" + x for x in copy]
                + [" " + x for x in before[at : at + 3]]
            )
            return head + "".join(body)
    return None


def _undefined(text: str) -> int:
    return sum(isinstance(each, UndefinedName) for each in Checker(ast.parse(text)).messages)
