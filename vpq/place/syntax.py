"""Parsing Python that may be broken, or only a fragment."""

import ast
import warnings


def parsed(code: str | bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError):
        return None
