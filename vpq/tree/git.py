"""Git, through GitPython. It is slow to load and fails without git, so it is loaded on use."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from vpq.errors import InputError
from vpq.package.model import Package
from vpq.source import Files, Source
from vpq.text import File, decode, encode, plain_mode

if TYPE_CHECKING:
    import git

# A hook that calls vpq inherits these, and they would point git at the hook's repository.
_INHERITED = ("DIR", "WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "COMMON_DIR")
_QUIET = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
_REGULAR_FILE = 0o100000


class GitError(InputError):
    pass


class Git:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        from tempfile import TemporaryFile

        with _gitpython(), TemporaryFile() as source:
            import git

            source.write(stdin)
            source.seek(0)
            status, output, errors = git.Git(self.folder).execute(
                ["git", *args],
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

    @contextmanager
    def commit(self, revision: str, package: Package) -> Iterator["CommitSource"]:
        # Git's own command says best why a revision or a repository can't be read.
        found = self.text("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        with _gitpython():
            import git

            with git.Repo(self.folder) as repository:
                yield CommitSource(repository.commit(found), package)


class CommitSource(Source):
    def __init__(self, commit: "git.Commit", package: Package) -> None:
        super().__init__(package)
        self.commit = commit

    def read(self, path: str) -> File | None:
        try:
            blob = self.commit.tree / path
        except KeyError:
            return None
        is_regular = blob.mode & 0o170000 == _REGULAR_FILE
        return File(blob.data_stream.read(), blob.mode & 0o777) if is_regular else None

    def paths(self) -> Iterable[str]:
        return [str(item.path) for item in self.commit.tree.list_traverse() if item.type == "blob"]

    def covers(self, path: str) -> bool:
        return True

    def write_tree(self, changes: Files) -> str:
        """Store this commit's tree with the changes made, and give its id."""
        import git
        from gitdb import IStream

        repository = self.commit.repo
        index = git.IndexFile.new(repository, self.commit.tree)
        for path, file in changes.items():
            index.entries.pop((path, 0), None)
            if file:
                stream = IStream(b"blob", len(file.data), io.BytesIO(file.data))
                mode = _REGULAR_FILE | plain_mode(file.mode)
                blob = git.Blob(repository, repository.odb.store(stream).binsha, mode, path)
                index.entries[path, 0] = git.IndexEntry.from_blob(blob)
        return index.write_tree().hexsha


@contextmanager
def _gitpython() -> Iterator[None]:
    names = (f"GIT_{name}" for name in _INHERITED)
    hidden = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        yield
    except ImportError:
        raise GitError("this needs git, which is not on PATH", "install git") from None
    finally:
        os.environ.update(hidden)
