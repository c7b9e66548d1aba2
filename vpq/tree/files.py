"""Reading a tree's files, and never anything outside it."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from vpq.errors import InputError, Refusal
from vpq.package.model import Package
from vpq.paths import is_junk, is_off_limits, is_site_folder
from vpq.source import Source
from vpq.text import File
from vpq.tree.git import Git
from vpq.tree.record import Record, find_dist_info


class Tree(Source):
    """The folder that holds the package. It caches what it reads, so a write outdates it."""

    def __init__(self, root: Path, package: Package) -> None:
        super().__init__(package)
        self.root = root
        self._files: dict[str, File | None] = {}
        self._real_folders = {""}

    @cached_property
    def dist_info(self) -> Path | None:
        return find_dist_info(self.root, self.package)

    @cached_property
    def record(self) -> Record | None:
        path = self.dist_info and self.dist_info / "RECORD"
        return Record(path.read_bytes()) if path and path.is_file() else None

    @cached_property
    def is_install(self) -> bool:
        return self.dist_info is not None or is_site_folder(self.root.name)

    @cached_property
    def is_git(self) -> bool:
        return not self.is_install and (self.root / ".git").exists()

    @property
    def git(self) -> Git:
        if not self.is_git:
            hint = "get one with `vpq checkout --git`"
            raise InputError(f"{self.root} is not a git checkout", hint)
        return Git(self.root)

    @cached_property
    def is_whole_source(self) -> bool:
        folders = self.package.repository_folders
        return not self.is_install and all((self.root / name).is_dir() for name in folders)

    @cached_property
    def is_source(self) -> bool:
        return self.is_whole_source or (not self.is_install and (self.root / "setup.py").exists())

    def covers(self, path: str) -> bool:
        if self.package.contains(path) or self.is_whole_source:
            return True
        return not self.is_install and (self.root / path.partition("/")[0]).exists()

    def read(self, path: str) -> File | None:
        if path not in self._files:
            self._files[path] = self.read_afresh(path)
        return self._files[path]

    def read_afresh(self, path: str) -> File | None:
        if not self.covers(path):
            return None
        self._check_folder(path.rpartition("/")[0])
        try:
            return read_file(f"{self.root}/{path}", follow=False)
        except OSError as error:
            if error.errno != errno.ELOOP:
                raise
        if not self._is_installed_link(path):
            raise _link_refusal(path)
        return read_file(f"{self.root}/{path}")

    def has_folder(self, path: str) -> bool:
        return self.covers(f"{path}/") and (self.root / path).is_dir()

    def folder(self) -> Path:
        return self.root

    def has_beside(self, path: str) -> bool:
        return not self.package.contains(f"{path}/") and os.path.exists(self.root / path)

    def paths(self) -> list[str]:
        return sorted(path for path, _ in self.walk() if not is_junk(path))

    def paths_near(self, path: str) -> list[str]:
        top = path.partition("/")[0]
        if self.is_source or not self.has_folder(top):
            return self.paths()
        return sorted(each for each, _ in self.walk(top=f"{top}/") if not is_junk(each))

    def walk(
        self, skipped: Path | None = None, with_links: bool = False, top: str | None = None
    ) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Every file outside the junk folders, environments and `skipped`."""
        pending = [top] if top else [""] if self.is_source else list(self.package.roots)
        unwanted = skipped and str(skipped.resolve())
        while pending:
            folder = pending.pop()
            folder, entries = self._listing(folder)
            if folder and "pyvenv.cfg" in [entry.name for entry in entries]:
                continue
            for entry in entries:
                path = folder + entry.name
                if entry.is_file(follow_symlinks=False):
                    yield path, entry
                elif entry.is_symlink():
                    if entry.is_file() if self._is_installed_link(path) else with_links:
                        yield path, entry
                elif entry.is_dir() and not is_junk(path) and entry.path != unwanted:
                    pending.append(f"{path}/")

    def _listing(self, place: str) -> tuple[str, list[os.DirEntry[str]]]:
        """The entries of a folder, or the one entry of a module that stands by itself."""
        folder, name = place[: place.rfind("/") + 1], place.rpartition("/")[2]
        with suppress(FileNotFoundError), os.scandir(f"{self.root}/{folder}") as listing:
            return folder, [entry for entry in listing if name in ("", entry.name)]
        return folder, []

    def relative(self, given: str) -> str:
        """A path that the user typed, from the current folder or else from the tree's."""
        folder, name = os.path.split(os.path.abspath(given))
        for path in (
            Path(os.path.realpath(folder), name),
            Path(os.path.normpath(self.root / given)),
        ):
            inside = path.is_relative_to(self.root) and path.relative_to(self.root).as_posix()
            if inside and self.covers(inside) and not is_off_limits(inside):
                return inside
        cause = f"{given} is not in the {self.package.title} at {self.root}"
        raise Refusal(cause, f"name it like {self.package.folder}module.py")

    def is_shared(self, path: str) -> bool:
        """Would a write in place also change another file, such as one in uv's cache?"""
        full = f"{self.root}/{path}"
        return os.path.islink(full) or (os.path.exists(full) and os.stat(full).st_nlink > 1)

    def is_foreign_link(self, path: str) -> bool:
        return os.path.islink(f"{self.root}/{path}") and not self._is_installed_link(path)

    def _is_installed_link(self, path: str) -> bool:
        """uv, Nix and others can install each file as a link into their cache."""
        return self._is_made_of_links or (self.record is not None and path in self.record.digests)

    @cached_property
    def _is_made_of_links(self) -> bool:
        return (self.root / self.package.folder / "__init__.py").is_symlink()

    def _check_folder(self, folder: str) -> None:
        while folder not in self._real_folders:
            if folder.rpartition("/")[2] == ".." or os.path.islink(f"{self.root}/{folder}"):
                self._real_folders = {""}
                raise _link_refusal(folder)
            self._real_folders.add(folder)
            folder = folder.rpartition("/")[0]


def read_file(path: str | Path, follow: bool = True) -> File | None:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | (0 if follow else os.O_NOFOLLOW))
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        mode = os.fstat(descriptor).st_mode
        if not stat.S_ISREG(mode):
            return None
        with open(descriptor, "rb", buffering=0, closefd=False) as file:
            return File(file.readall(), stat.S_IMODE(mode))
    finally:
        os.close(descriptor)


def _link_refusal(path: str) -> Refusal:
    hint = "replace the link with a copy, or give --tree the folder that it points into"
    return Refusal(f"{path} is a symbolic link, which could lead outside the tree", hint)
