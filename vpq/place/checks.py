"""Checking a patched result for problems that the patch brought."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterator

from pyflakes import checker, messages

from vpq.outline import is_python
from vpq.place.outcome import Placement, conflict
from vpq.source import Overlay, Source
from vpq.text import File, decode

_NAME_PROBLEMS = (messages.UndefinedName, messages.UndefinedLocal, messages.UndefinedExport)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_MAY_REPEAT = re.compile("overload|setter|deleter|getter|register")
_BRACED = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hip", ".hpp", ".cmake", "CMakeLists.txt")
_C_TEXT = r'//.*|/\*(?s:.*?)\*/|"(?:[^"\\\n]|\\.)*"|\'(?:[^\'\\\n]|\\.)\''


def new_problems(before: Source, changes: dict[str, File | None]) -> list[Placement]:
    after = Overlay(before, changes)
    found: list[Placement] = []
    for path, file in changes.items():
        problems = Counter(_problems(path, file, after))
        if problems:
            problems -= Counter(_problems(path, before.read(path), before))
        if file and is_python(path):
            problems.update(_broken_imports(path, before, after))
        found += (conflict(f"the result {problem}", path) for problem in problems)
    return found


def _problems(path: str, file: File | None, source: Source) -> Iterator[str]:
    if file is None:
        return
    if is_python(path):
        yield from _python_problems(path, file)
    elif path.endswith(".json"):
        yield from _json_problems(file)
    elif path.endswith(_BRACED):
        is_cmake = path.endswith((".cmake", ".txt"))
        code = re.sub(r'#.*|"[^"]*"' if is_cmake else _C_TEXT, "", decode(file.data))
        for opener, closer in ("()", "{}"):
            yield from [f"has unbalanced {opener}{closer}"] * abs(
                code.count(opener) - code.count(closer)
            )
    elif "requirements" in path:
        names = re.findall(r"(?m)^(\w[\w.-]*)[^;#\n]*(?:#.*)?$", decode(file.data).lower())
        yield from (f"requires {name} twice" for name in _repeated(names))


def _repeated(names: list[str]) -> list[str]:
    return list((Counter(names) - Counter(set(names))).elements())


def _json_problems(file: File) -> list[str]:
    repeated: list[str] = []
    try:
        json.loads(
            file.data,
            object_pairs_hook=lambda pairs: repeated.extend(_repeated([k for k, _ in pairs])),
        )
    except ValueError:
        return ["is not valid JSON"]
    return [f"has the key {key} twice" for key in repeated]


def _parse(file: File | None) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(file.data) if file else None
    except (SyntaxError, ValueError, RecursionError):
        return None


def _python_problems(path: str, file: File) -> Iterator[str]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(file.data)
            # Only the compiler sees a repeated keyword, or a `return` outside a function.
            compile(tree, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError) as error:
        reason = re.sub(r" \(detected.*| on line \d+", "", getattr(error, "msg", str(error)))
        yield f"does not parse: {reason}"
        return
    for message in checker.Checker(tree, path).messages:
        if isinstance(message, _NAME_PROBLEMS):
            yield f"uses the undefined name {message.message_args[0]}"
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, *_DEFINITIONS)):
            yield from (f"defines {name} twice" for name in _repeated(list(_defined(node.body))))


def _defined(body: list[ast.stmt]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            yield node.target.id
        elif isinstance(node, _DEFINITIONS) and node.name != "_":
            decorators = " ".join(map(ast.unparse, node.decorator_list))
            if not _MAY_REPEAT.search(decorators):
                yield node.name


def _broken_imports(path: str, before: Source, after: Source) -> Iterator[str]:
    for module, name in sorted(_imports(path, after) - _imports(path, before)):
        stem = module.replace(".", "/")
        file = after.read(f"{stem}.py") or after.read(f"{stem}/__init__.py")
        if name and _is_module(after, f"{stem}/{name}"):
            continue
        if not (
            _binds(file, name)
            if file
            else _is_compiled(stem) or (not name and after.has_folder(stem))
        ):
            yield f"imports {'.'.join(filter(None, (module, name)))}, which does not exist"


def _imports(path: str, source: Source) -> set[tuple[str, str]]:
    """What a file imports from vLLM, leaving out attempts that it guards with `try`."""
    tree = _parse(source.read(path))
    found = set()
    pending: list[ast.AST] = [tree] if tree else []
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            found |= {(alias.name, "") for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            package = path.split("/")[: -node.level] if node.level else []
            module = ".".join([*package, *filter(None, [node.module])])
            found |= {(module, alias.name.strip("*")) for alias in node.names}
        elif not (isinstance(node, ast.Try) and node.handlers):
            pending += (
                child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)
            )
    return {pair for pair in found if pair[0].partition(".")[0] == "vllm"}


def _is_compiled(stem: str) -> bool:
    """Extensions such as `vllm._C` and vendored code appear only when vLLM is built."""
    return (
        re.search(r"^vllm/(_\w*C\w*|_version|cumem_allocator|third_party|vllm_flash_attn)\b", stem)
        is not None
    )


def _is_module(source: Source, stem: str) -> bool:
    return source.exists(f"{stem}.py") or source.exists(f"{stem}/__init__.py") or _is_compiled(stem)


def _binds(file: File, name: str) -> bool:
    tree = _parse(file)
    if not name or tree is None:
        return True
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, _DEFINITIONS):
            # A module with `__getattr__` can serve any name that it mentions.
            if node.name == name or (node.name == "__getattr__" and name.encode() in file.data):
                return True
        elif isinstance(node, ast.alias):
            if node.name == "*" or (node.asname or node.name.partition(".")[0]) == name:
                return True
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id == name:
            return True
        else:
            pending += ast.iter_child_nodes(node)
    return False
