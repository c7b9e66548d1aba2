"""Paths that no patch may touch or hold, whatever the package."""

import re

_JUNK = r"""(?x)
    (^|/) ( __pycache__ | \.git | \.vpq[^/]* | \.pc | \.deps | \.venv | \.idea | \.vscode
          | \.ipynb_checkpoints | \.\w+_cache | [^/]+\.(egg|dist)-info | node_modules
          | \.DS_Store | \.\#[^/]* | \#[^/]*\# | nohup\.out ) (/|$)
  | ^ (build|dist|venv|cmake-build-[^/]*|rust/target) (/|$)
  | ^ [^/]+/_version\.py $
  | ( \.(orig|rej|bak|py[cod]|sw[a-p]|so(\.\d+)*|o|a|cubin|whl|log|tmp|vpq-new) | ~ ) $
"""


def is_off_limits(path: str) -> bool:
    """Does it lead out of the tree, or into git's or vpq's own files?"""
    parts = path.lower().split("/")
    is_private = any(part == ".git" or part.startswith(".vpq") for part in parts)
    return is_private or "\0" in path or not {"", ".", ".."}.isdisjoint(parts)


def is_junk(path: str) -> bool:
    """Is it a leftover of an editor, a patch tool or a build?"""
    return re.search(_JUNK, path) is not None
