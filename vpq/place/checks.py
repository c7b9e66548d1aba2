"""Checking a patched result for problems that the patch brought."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator

from pyflakes import checker, messages

from vpq.place.links import DEFINITIONS, broken_imports
from vpq.place.outcome import Placement, conflict
from vpq.place.trim import trimmed
from vpq.source import Overlay, Source
from vpq.syntax.outline import C_SUFFIXES, CMAKE_SUFFIXES, is_python
from vpq.text import File, decode

_NAME_PROBLEMS = (messages.UndefinedName, messages.UndefinedLocal, messages.UndefinedExport)
_MAY_REPEAT = re.compile("overload|setter|deleter|getter|register")
_C_TEXT = re.compile(r'//.*|/\*(?s:.*?)\*/|"(?:[^"\\\n]|\\.)*"|\'(?:[^\'\\\n]|\\.)\'')
_CMAKE_TEXT = re.compile(r'#.*|"(?:[^"\\]|\\.)*"')
_REQUIREMENT = re.compile(r"^(\w[\w.-]*)[^;#\n]*(?:#.*)?$", re.MULTILINE)

# What opens and closes each kind of block.
_C_PAIRS = {"()": (r"\(", r"\)"), "{}": ("{", "}"), "#if": (r"#\s*if", r"#\s*endif")}
_CMAKE_PAIRS = {"()": (r"\(", r"\)")} | {
    f"{word}()": (rf"(?i)\b{word}\s*\(", rf"(?i)\bend{word}\s*\(")
    for word in ("if", "foreach", "while", "function", "macro")
}


def new_problems(before: Source, changes: dict[str, File | None]) -> list[Placement]:
    after = Overlay(before, changes)
    found: list[Placement] = []
    for path, file in changes.items():
        old = before.read(path)
        # Most results are sound, and a part of the file shows that. Any doubt gets all of it.
        parts = trimmed(path, old, file) if old and file and is_python(path) else None
        if (
            parts
            and not any(_problems(path, parts[1]))
            and not any(broken_imports(path, *parts, after))
        ):
            continue
        found += (conflict(f"the result {each}", path) for each in _brought(path, old, file, after))
    return found


def _brought(path: str, old: File | None, new: File | None, after: Source) -> Counter[str]:
    problems = Counter(_problems(path, new) if new else ())
    if problems and old:
        problems -= Counter(_problems(path, old))
    if is_python(path):
        problems.update(broken_imports(path, old, new, after))
    return problems


def _problems(path: str, file: File) -> Iterable[str]:
    if is_python(path):
        return _python_problems(path, file)
    if path.endswith(".json"):
        return _json_problems(file)
    if path.endswith(C_SUFFIXES):
        return _unbalanced(_C_TEXT.sub("", decode(file.data)), _C_PAIRS)
    if path.endswith(CMAKE_SUFFIXES):
        return _unbalanced(_CMAKE_TEXT.sub("", decode(file.data)), _CMAKE_PAIRS)
    if "requirements" in path and path.endswith((".txt", ".in")):
        names = _REQUIREMENT.findall(decode(file.data).lower().replace("_", "-"))
        return [f"requires {name} twice" for name in _repeated(names)]
    return ()


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() for _ in range(count - 1)]


def _unbalanced(code: str, pairs: dict[str, tuple[str, str]]) -> Iterator[str]:
    for kind, patterns in pairs.items():
        opened, closed = (len(re.findall(pattern, code)) for pattern in patterns)
        yield from [f"has an unbalanced {kind}"] * abs(opened - closed)


def _json_problems(file: File) -> list[str]:
    repeated: list[str] = []

    def note_repeats(pairs: list[tuple[str, object]]) -> None:
        repeated.extend(_repeated(key for key, _ in pairs))

    try:
        json.loads(file.data, object_pairs_hook=note_repeats)
    except (ValueError, RecursionError):
        return ["is not valid JSON"]
    return [f"has the key {key} twice" for key in repeated]


def _python_problems(path: str, file: File) -> Iterator[str]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(file.data)
            # Only the compiler sees a repeated keyword, or a `return` outside a function.
            compile(tree, path, "exec", dont_inherit=True)
        found = checker.Checker(tree, path).messages
    except (SyntaxError, ValueError, RecursionError) as error:
        reason = re.sub(r" \(detected.*| on line \d+", "", getattr(error, "msg", str(error)))
        yield f"does not parse: {reason}"
        return
    for message in found:
        if isinstance(message, _NAME_PROBLEMS):
            yield f"uses the undefined name {message.message_args[0]}"
    for body in _bodies(tree.body):
        yield from (f"defines {name} twice" for name in _repeated(_defined(body)))


def _bodies(body: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    yield body
    for node in body:
        for block in (getattr(node, "body", []), getattr(node, "orelse", [])):
            yield from _bodies(block)


def _defined(body: list[ast.stmt]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            yield node.target.id
        elif isinstance(node, DEFINITIONS) and node.name != "_":
            decorators = " ".join(map(ast.unparse, node.decorator_list))
            if not _MAY_REPEAT.search(decorators):
                yield node.name
