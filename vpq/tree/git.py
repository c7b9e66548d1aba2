"""Running git, through GitPython. Import this only for a git checkout: it is slow to load."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from vpq.errors import InputError
from vpq.text import File, decode, encode

# A hook that calls vpq inherits these, and they would point git at the hook's repository.
_INHERITED = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
)
_QUIET = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}


class GitError(InputError):
    pass


class Git:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        try:
            import git
        except ImportError:
            raise GitError("this needs git, which is not on PATH", "install git") from None
        hidden = {name: os.environ.pop(name) for name in _INHERITED if name in os.environ}
        try:
            with tempfile.TemporaryFile() as source:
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
        finally:
            os.environ.update(hidden)
        if status:
            raise GitError(f"`git {args[0]}` failed", details=errors.splitlines())
        return bytes(output)

    def text(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return decode(self.run(*args, stdin=stdin, env=env)).strip()

    def paths(self, *args: str, stdin: bytes = b"") -> list[str]:
        """For a command with `-z`."""
        return decode(self.run(*args, stdin=stdin)).split("\0")[:-1]

    def listing(self, commit: str) -> dict[str, tuple[str, str]]:
        """Each file's mode and object id."""
        rows = (row.split("\t", 1) for row in self.paths("ls-tree", "-rz", "--full-tree", commit))
        return {path: (info.split()[0], info.split()[2]) for info, path in rows}

    def files(self, listing: Mapping[str, tuple[str, str]], paths: list[str]) -> dict[str, File]:
        """Those of the paths that are regular files in the listing."""
        wanted = [path for path in paths if listing.get(path, ("",))[0].startswith("100")]
        ids = "".join(f"{listing[path][1]}\n" for path in wanted)
        output = self.run("cat-file", "--batch", stdin=ids.encode()) if wanted else b""
        found, at = {}, 0
        for path in wanted:
            start = output.index(b"\n", at) + 1
            at = start + int(output[at:start].split()[2]) + 1
            found[path] = File(output[start : at - 1], int(listing[path][0], 8) & 0o777)
        return found

    def committed(self, paths: list[str]) -> dict[str, File]:
        return self.files(self.listing("HEAD"), paths)

    def uncommitted(self) -> list[str]:
        rows = self.paths("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
        return [row[3:] for row in rows]

    def ignored(self, paths: list[str]) -> list[str]:
        try:
            return self.paths("check-ignore", "-z", "--stdin", stdin=encode("\0".join(paths)))
        except GitError:
            return []  # It also fails when none is ignored.
