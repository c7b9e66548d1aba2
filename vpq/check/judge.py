"""Deciding how sure a fault is, and saying what upstream did where that is evident."""

import ast
import re
from collections.abc import Iterator
from difflib import get_close_matches

from vpq.check.finding import Fault, Finding, Kind
from vpq.check.program import Program
from vpq.errors import some
from vpq.syntax.members import abstract_methods, bound_names
from vpq.syntax.signature import arguments_of

_SET_FROM_OUTSIDE = (
    r"""(?<!self)\.{}\s*=[^=]|(?:setattr|register_\w+|add_module)\([^()]*["']{}["']"""
)
_DECLARED = r"def {}\b|self\.{}\s*(?::[^=\n]*)?=[^=]|\n +{}\s*[:=]"
_LIKENESS_OF_NEW_NAME = 0.6


def judged(fault: Fault, program: Program, base: Program | None) -> Iterator[Finding]:
    """`base` is given only if the fault is not there. A fault may turn out to be none."""
    for message, is_certain in _verdict(fault, program, base):
        is_certain &= not fault.is_doubtful
        if is_certain or base:
            yield Finding(fault.kind, fault.name, fault.path, fault.lines, message, is_certain)


def _verdict(fault: Fault, program: Program, base: Program | None) -> Iterator[tuple[str, bool]]:
    match fault.kind:
        case Kind.ATTRIBUTE | Kind.ASSIGNMENT | Kind.IMPORT:
            yield from _missing(fault, program, base)
        case Kind.CALL:
            callee = program.signature_at(fault.declared_at)
            takes = f"; it {'now ' * bool(base)}takes {callee}" if callee else ""
            yield f"calls {fault.code}: {fault.detail}{takes}", True
        case Kind.OVERRIDE:
            yield from _override(fault, program)
        case Kind.UNPACKING:
            yield f"unpacks another number of values than {fault.code} returns", bool(base)
        case Kind.ABSTRACT:
            yield from _abstract(fault, program, base)
        case Kind.DUPLICATE:
            is_by_design = fault.may_be_meant and not base
            yield f"has {fault.detail} twice; see line {fault.lines[1]}", not is_by_design
        case Kind.HIDDEN:
            yield f"can't be imported, since the package {fault.detail} has its name", True
        case Kind.REPEATED:
            yield f"repeats line {fault.lines[1]} in {fault.name}: {fault.code}", bool(base)


def _missing(fault: Fault, program: Program, base: Program | None) -> Iterator[tuple[str, bool]]:
    name, verb = fault.name, {Kind.ATTRIBUTE: "reads", Kind.ASSIGNMENT: "sets"}.get(fault.kind)
    modules = [
        each for each in fault.owners if (base or program).path_of(each) or program.path_of(each)
    ]
    owners = [each if each in modules else each.rpartition(".")[2] for each in fault.owners]
    owners = list(fault.owners) if fault.kind is Kind.IMPORT else owners
    had = next((each for each in owners if base and name in base.members(each)), None)
    used = f"{verb} {fault.code}" if verb else f"imports {name}"
    start = f"{used}, which {had or ' or '.join(owners)}"
    if base and had:
        then, now = base.version or "the base", program.version or "this tree"
        message = f"{start} had in {then} and lacks in {now}{_new_name(had, name, base, program)}"
        yield message, not _a_subclass_has(owners, name, program)
    elif fault.kind is Kind.IMPORT or (
        fault.kind is Kind.ATTRIBUTE and not _may_be_supplied(owners, name, program)
    ):
        yield f"{start} lacks", True


def _new_name(owner: str, name: str, base: Program, program: Program) -> str:
    if program.path_of(owner) or base.path_of(owner):
        homes = list(program.files_with(name, r"(?m)^(?:(?:async )?def|class) {}\b"))
        if len(homes) == 1:
            return f"; it is now in {homes[0]}"
    added = sorted(program.members(owner) - base.members(owner))
    alike = get_close_matches(name, added, 2, _LIKENESS_OF_NEW_NAME)
    is_swap = len(added) == len(base.members(owner) - program.members(owner)) == 1
    # An attribute is not renamed into a private method, nor a constant into a function.
    is_swap = is_swap and len({(each.isupper(), each[0] == "_") for each in (name, *added)}) == 1
    return f"; perhaps now called {(alike or added)[0]}" if len(alike) == 1 or is_swap else ""


def _may_be_supplied(owners: list[str], name: str, program: Program) -> bool:
    """Of a class from outside the package, too little is known to say that it is not."""
    if not all(program.path_of(each) or program.classes(each) for each in owners):
        return True
    modules = filter(None, map(program.path_of, owners))
    if any(re.search(rf"""["']{name}["']""".encode(), program.text(path)) for path in modules):
        return True
    is_set = any(program.files_with(name, _SET_FROM_OUTSIDE))
    return is_set or _a_subclass_has(owners, name, program)


def _a_subclass_has(owners: list[str], name: str, program: Program) -> bool:
    """A value's declared class may be only a base of its real one."""
    paths = set(program.files_with(name, _DECLARED))
    heirs = {heir for heir, path in program.descendants(owners) if path in paths}
    return any(name in bound_names(each) for heir in heirs for each in program.classes(heir))


def _abstract(fault: Fault, program: Program, base: Program | None) -> Iterator[tuple[str, bool]]:
    # A class that is new in the patch may be abstract by design.
    if not base or (fault.path in program.changes and not base.classes(fault.name)):
        return
    # ty also counts a protocol's empty methods, which don't stop Python from making an object.
    lineage = program.lineage(program.classes(fault.name))
    lacking = {name for each in lineage for name in abstract_methods(each)}
    lacking -= {name for each in lineage for name in bound_names(each) - abstract_methods(each)}
    if lacking:
        yield f"has the class {fault.name}, which lacks the abstract {some(sorted(lacking))}", True


def _override(fault: Fault, program: Program) -> Iterator[tuple[str, bool]]:
    own, inherited = map(program.signature_at, ((fault.path, fault.lines[0]), fault.declared_at))
    if own is None or inherited is None:
        return
    where = f"{fault.owners[0]}.{fault.name}"
    required = [name for name in inherited.positional if name in inherited.required]
    plainest = len(required), set(inherited.required).difference(required)
    calls = [call for call in _calls_of(fault.name, program) if inherited.accepts(*call)]
    if not all(own.accepts(*call) for call in calls or [plainest]):
        yield f"has {where}{own}, but its base and callers have {inherited}", True


def _calls_of(method: str, program: Program) -> Iterator[tuple[int, set[str]]]:
    for module in filter(None, map(program.module, program.files_with(f".{method}(", "{}"))):
        for node in ast.walk(module):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", None) == method:
                yield from filter(None, [arguments_of(node)])
