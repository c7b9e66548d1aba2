"""Run one function of vLLM's source without importing vLLM."""

import __future__

import ast
from collections.abc import Callable
from pathlib import Path
from typing import Any


def definition(file: Path, dotted_name: str) -> Any:
    node: Any = ast.parse(file.read_text())
    for name in dotted_name.split("."):
        (node,) = (child for child in node.body if getattr(child, "name", None) == name)
    return node


def lift(file: Path, dotted_name: str, **names: object) -> Callable[..., Any]:
    """The function or class as it stands in the file, undecorated, with `names` as globals."""
    node = definition(file, dotted_name)
    node.decorator_list = []
    flags = __future__.annotations.compiler_flag
    namespace: dict[str, Any] = dict(names)
    exec(compile(ast.Module([node], []), str(file), "exec", flags), namespace)
    return namespace[node.name]
