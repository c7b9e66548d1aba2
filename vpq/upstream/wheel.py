"""The package files of a release's wheel, fetched as they are needed."""

import zipfile
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from vpq.package.model import Package
from vpq.paths import is_off_limits
from vpq.source import Source
from vpq.text import File
from vpq.upstream.index import Artifact, Index
from vpq.upstream.members import Member, RangesUnusable, mode_of, readable

if TYPE_CHECKING:
    from vpq.upstream.ranges import RemoteWheel


class ZipSource(Source):
    """A wheel on disk."""

    def __init__(self, archive: zipfile.ZipFile, package: Package) -> None:
        super().__init__(package)
        self._archive = archive
        infos = (info for info in archive.infolist() if not is_off_limits(info.filename))
        self._infos = {info.filename: info for info in infos if package.contains(info.filename)}

    def read(self, path: str) -> File | None:
        if info := self._infos.get(path):
            with readable(self._archive.filename or "the wheel"):
                return File(self._archive.read(info), mode_of(info))
        return None

    def paths(self) -> Iterable[str]:
        return self._infos


class WheelSource(Source):
    """Reads by range, and falls back on the whole wheel where a server can't be read that way."""

    def __init__(self, index: Index, wheel: Artifact) -> None:
        super().__init__(index.package)
        self._index, self._cache, self._wheel = index, index.cache, wheel
        self._blobs: dict[str, bytes] = {}
        self._members = self._list()

    def read(self, path: str) -> File | None:
        self.prefetch([path])
        if self._members is None:
            return self._whole.read(path)
        member = self._members.get(path)
        return File(self._blobs[member.sha256], member.mode) if member else None

    def paths(self) -> Iterable[str]:
        return self._members or self._whole.paths()

    def exists(self, path: str) -> bool:
        return path in self.paths()

    def prefetch(self, paths: Iterable[str]) -> None:
        missing = {}
        for member in filter(None, map((self._members or {}).get, paths)):
            if member.sha256 not in self._blobs:
                if (data := self._cache.blob(member.sha256)) is None:
                    missing[member.sha256] = member
                else:
                    self._blobs[member.sha256] = data
        if missing:
            self._fetch(list(missing.values()))

    def _list(self) -> dict[str, Member] | None:
        name = f"members/{self._wheel.key}"
        if rows := self._cache.value(name):
            return {path: Member(*row) for path, row in rows.items()}
        if self._wheel.url.startswith("file:") or self._index.has_downloaded(self._wheel):
            return None
        try:
            members = self._remote.members(self.package.folder)
        except RangesUnusable:
            return None
        self._cache.put_value(name, members)
        return members

    def _fetch(self, members: list[Member]) -> None:
        if self._index.has_downloaded(self._wheel):
            self._members = None
            return
        total = sum(member.end - member.start for member in members)
        try:
            with self._index.listener.progress(self._wheel.name, total) as advance:
                for member, data in self._remote.read(members, advance):
                    self._blobs[member.sha256] = data
                    self._cache.put_blob(member.sha256, data)
        except RangesUnusable:
            self._cache.put_value(f"members/{self._wheel.key}", None)
            self._members = None

    @cached_property
    def _remote(self) -> "RemoteWheel":
        client = self._index.online(f"a part of {self._wheel.name}")
        from vpq.upstream.ranges import RemoteWheel

        return RemoteWheel(client, self._wheel.url, self._wheel.size)

    @cached_property
    def _whole(self) -> ZipSource:
        if not self._index.has_downloaded(self._wheel):
            self._index.listener.note(f"can't read {self._wheel.name} in parts; getting all of it")
        path = self._index.download(self._wheel)
        with readable(path):
            return ZipSource(zipfile.ZipFile(path), self.package)
