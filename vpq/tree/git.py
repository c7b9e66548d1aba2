"""Git, through GitPython. It is slow to load and fails without git, so it is loaded on use."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from stat import S_ISREG
from typing import TYPE_CHECKING, Any

from vpq.errors import InputError
from vpq.package.model import Package
from vpq.source import Files, Source
from vpq.text import File, decode, encode, plain_mode

if TYPE_CHECKING:
    from git import Tree

# A hook that calls vpq inherits these, and they would point git at the hook's repository.
_INHERITED = ("DIR", "WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "COMMON_DIR")
_QUIET = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
_SHA1_DIGITS = 40


class GitError(InputError):
    pass


class Git:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        from tempfile import TemporaryFile

        with _gitpython() as git, TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            status, output, errors = git.Git().execute(
                ["git", "-C", str(self.folder), *args],
                istream=source,
                env={**_QUIET, **(env or {})},
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        if status:
            raise GitError(f"`git {args[0]}` failed", details=errors.splitlines())
        return bytes(output)

    def text(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return decode(self.run(*args, stdin=stdin, env=env)).strip()

    def uncommitted(self) -> list[str]:
        rows = self.run("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
        return [row[3:] for row in decode(rows).split("\0")[:-1]]

    def ignored(self, paths: list[str]) -> list[str]:
        try:
            found = self.run("check-ignore", "-z", "--stdin", stdin=encode("\0".join(paths)))
        except GitError:
            return []  # It also fails when none is ignored.
        return decode(found).split("\0")[:-1]

    def commit_id(self, revision: str) -> str:
        return self.text("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    @contextmanager
    def files_of(self, revision: str, package: Package) -> Iterator[Source]:
        commit = self.commit_id(revision)
        # GitPython holds only SHA-1 ids, and takes a `$` in a path for a variable.
        if len(commit) != _SHA1_DIGITS or "$" in str(self.folder):
            yield _SlowCommit(package, self, commit)
            return
        with _gitpython() as git, git.Repo(self.folder) as repository:
            yield _Commit(package, repository.commit(commit).tree)

    def write_commit(
        self, parent: str, changes: Files, message: str, author: Mapping[str, str]
    ) -> str:
        """With an index of its own, so that nothing of the checkout changes."""
        from tempfile import TemporaryDirectory

        rows = []
        for path, file in changes.items():
            blob = self.text("hash-object", "-w", "--stdin", stdin=file.data) if file else None
            mode = f"100{plain_mode(file.mode):o}" if file else "0"
            rows.append(f"{mode} {blob or '0' * len(parent)}\t{path}\0")
        with TemporaryDirectory() as scratch:
            index = {"GIT_INDEX_FILE": f"{scratch}/index"}
            self.run("read-tree", parent, env=index)
            self.run("update-index", "-z", "--index-info", stdin=encode("".join(rows)), env=index)
            tree = self.text("write-tree", env=index)
        env = {f"GIT_AUTHOR_{key}": value for key, value in author.items() if value}
        return self.text("commit-tree", tree, "-p", parent, stdin=encode(message), env=env)


class _Commit(Source):
    def __init__(self, package: Package, tree: "Tree") -> None:
        super().__init__(package)
        self._tree = tree

    def read(self, path: str) -> File | None:
        with suppress(KeyError):
            if S_ISREG((blob := self._tree / path).mode):
                return File(blob.data_stream.read(), blob.mode & 0o777)
        return None

    def paths(self) -> Iterable[str]:
        return [str(item.path) for item in self._tree.list_traverse() if item.type == "blob"]

    def covers(self, path: str) -> bool:
        return True


class _SlowCommit(_Commit):
    """Starts git for each file."""

    def __init__(self, package: Package, git: Git, commit: str) -> None:
        self.package, self._git = package, git
        rows = decode(git.run("ls-tree", "-rz", "--full-tree", commit)).split("\0")[:-1]
        self._files = {path: info.split() for info, path in (row.split("\t", 1) for row in rows)}

    def read(self, path: str) -> File | None:
        mode, _, blob = self._files.get(path, ("0", "", ""))
        is_file = S_ISREG(int(mode, 8))
        return File(self._git.run("cat-file", "blob", blob), int(mode[-3:], 8)) if is_file else None

    def paths(self) -> Iterable[str]:
        return self._files


@contextmanager
def _gitpython() -> Iterator[Any]:
    names = (f"GIT_{name}" for name in _INHERITED)
    hidden = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        yield import_module("git")
    except ImportError:
        raise GitError("this needs git, which is not on PATH", "install git") from None
    finally:
        os.environ.update(hidden)
