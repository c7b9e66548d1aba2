"""The names that a module or a class has."""

import ast

from vpq.syntax.python import DEFINITIONS
from vpq.syntax.signature import FUNCTIONS


def bound_names(scope: ast.Module | ast.ClassDef) -> set[str]:
    """The names that a module or a class binds. For a class, those that it sets on `self` too."""
    names: set[str] = set()
    pending: list[ast.AST] = list(scope.body)
    while pending:
        node = pending.pop()
        if isinstance(node, DEFINITIONS):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        else:
            pending += ast.iter_child_nodes(node)
    for node in ast.walk(scope) if isinstance(scope, ast.ClassDef) else ():
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            names |= {node.attr} if getattr(node.value, "id", "") == "self" else set()
    return names


def abstract_methods(node: ast.ClassDef) -> set[str]:
    methods = (each for each in node.body if isinstance(each, FUNCTIONS))
    return {
        method.name
        for method in methods
        if any("abstractmethod" in ast.unparse(each) for each in method.decorator_list)
    }
