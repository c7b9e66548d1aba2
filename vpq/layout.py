"""What the paths of a vLLM source tree are for."""

import re

PACKAGE = "vllm/"
VERSION_FILE = "vllm/_version.py"

_NATIVE_FOLDERS = ("csrc/", "cmake/", "rust/")
_NATIVE_SUFFIXES = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hip", ".hpp", ".rs")
_BUILD_FOLDERS = ("requirements/",)
_BUILD_FILES = ("CMakeLists.txt", "MANIFEST.in", "pyproject.toml", "setup.py")
_INERT_FOLDERS = ("benchmarks/", "docker/", "docs/", "examples/", "tests/", "tools/")

TOP_LEVEL = frozenset(
    name.rstrip("/")
    for name in (PACKAGE, *_NATIVE_FOLDERS, *_BUILD_FOLDERS, *_BUILD_FILES, *_INERT_FOLDERS)
)


def is_off_limits(path: str) -> bool:
    """Does it lead out of the tree, or into git's or vpq's own files?"""
    parts = path.lower().split("/")
    is_private = any(part == ".git" or part.startswith(".vpq") for part in parts)
    return is_private or "\0" in path or not {"", ".", ".."}.isdisjoint(parts)


def is_native(path: str) -> bool:
    """Does a change here take effect only after a compile?"""
    if path.startswith(_NATIVE_FOLDERS) or path == "CMakeLists.txt":
        return True
    return path.endswith(_NATIVE_SUFFIXES) and not (path.startswith(PACKAGE) or is_inert(path))


def is_build(path: str) -> bool:
    """Does a change here take effect only when vLLM is built again?"""
    return is_native(path) or path in _BUILD_FILES or path.startswith("requirements")


def is_inert(path: str) -> bool:
    """Tests, docs and CI files: nothing that an installed vLLM runs."""
    if path.startswith((*_INERT_FOLDERS, ".", "Dockerfile")):
        return True
    return "/" not in path and path.endswith((".md", ".yaml", ".yml"))


def is_junk(path: str) -> bool:
    """Leftovers of editors, patch tools and builds, which never belong in a patch."""
    return path == VERSION_FILE or re.search(_JUNK, path) is not None


_JUNK = r"""(?x)
    (^|/) ( __pycache__ | \.git | \.vpq[^/]* | \.pc | \.deps | \.venv | \.idea | \.vscode
          | \.ipynb_checkpoints | \.\w+_cache | [^/]+\.(egg|dist)-info | node_modules
          | \.DS_Store | \.\#[^/]* | \#[^/]*\# | nohup\.out ) (/|$)
  | ^ (build|dist|venv|cmake-build-[^/]*|rust/target) (/|$)
  | ( \.(orig|rej|bak|py[cod]|sw[a-p]|so(\.\d+)*|o|a|cubin|whl|log|tmp|vpq-new) | ~ ) $
"""
