"""Which releases there are, and fetching their files whole."""

import hashlib
import os
import platform
import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

from vpq.errors import InputError, some
from vpq.settings import Settings
from vpq.text import digest, without_credentials
from vpq.upstream.cache import Cache
from vpq.upstream.config import index_config
from vpq.versions import is_version, normalized, ordered, public, without_name

if TYPE_CHECKING:
    from vpq.upstream.http import Client

_FILE_NAME = re.compile(r"(?i)([^-/]+)-([^-/]+?)(?:-[^/]+\.whl|\.tar\.gz)")


class UnknownVersion(InputError):
    pass


class Artifact(NamedTuple):
    name: str
    url: str
    sha256: str | None = None
    size: int | None = None
    is_yanked: bool = False

    @property
    def key(self) -> str:
        return digest(f"{self.sha256 or self.url} {self.size}".encode())[:32]


class Release(NamedTuple):
    version: str
    wheel: Artifact | None
    sdist: Artifact | None


class Index:
    def __init__(self, settings: Settings) -> None:
        self.package = settings.package
        self.listener = settings.listener
        self.cache = Cache(settings.cache, settings.listener)
        self._offline = settings.offline
        self._config = index_config(settings)
        places = without_credentials(repr((self._config.indexes, self._config.folders)))
        self._listing_name = f"index/{digest(places.encode())[:16]}"

    def online(self, wanted: str) -> "Client":
        if self._offline:
            raise InputError(f"{wanted} is not in the cache", "run it once without --offline")
        return self._client

    def release(self, version: str) -> Release:
        """A known version needs no network. `latest` is the newest final release."""
        if version == "latest":
            return self.release(self.versions()[-1])
        version = normalized(without_name(version, self.package.name))
        files = _of_version(self._cached, version) or _of_version(self._current, version)
        if not files:
            raise self._unknown(version)
        sdist = next((each for each in files if not each.name.endswith(".whl")), None)
        wheels = [each for each in files if each.name.endswith(".whl")]
        return Release(_version_of(files[0]), max(wheels, key=_fitness, default=None), sdist)

    def versions(self) -> list[str]:
        """The final releases that are not yanked, oldest first."""
        found = {_version_of(each) for each in self._current if not each.is_yanked}
        final = [each for each in found if "+" not in each and not ordered(each).is_prerelease]
        if not final:
            raise self._unknown("release")
        return sorted(final, key=ordered)

    def has_downloaded(self, artifact: Artifact) -> bool:
        return (self.cache.root / "files" / artifact.key / artifact.name).exists()

    def download(self, artifact: Artifact) -> Path:
        name = f"files/{artifact.key}/{artifact.name}"
        if self.has_downloaded(artifact) and not _is_intact(self.cache.root / name, artifact):
            (self.cache.root / name).unlink(missing_ok=True)
        return self.cache.entry(name, lambda draft: self._fetch(artifact, draft))

    def _fetch(self, artifact: Artifact, draft: Path) -> None:
        client = self.online(artifact.name)
        from vpq.upstream.http import Transient, retrying

        def attempt() -> None:
            checksum = hashlib.sha256()
            progress = self.listener.progress(artifact.name, artifact.size)
            with progress as advance, draft.open("wb") as file:
                for chunk in client.chunks(artifact.url, {"Accept-Encoding": "identity"}):
                    file.write(chunk)
                    checksum.update(chunk)
                    advance(len(chunk))
            if artifact.sha256 and checksum.hexdigest() != artifact.sha256:
                raise Transient("its SHA-256 hash is not the one that the index gives")

        retrying(artifact.url, attempt)

    @cached_property
    def _client(self) -> "Client":
        from vpq.upstream.http import Client

        return Client(self._config)

    @cached_property
    def _cached(self) -> list[Artifact]:
        rows = self.cache.value(self._listing_name)
        if rows is None and self._offline:
            rows = self.cache.value("index/last")
        return [Artifact(*row) for row in rows or ()]

    @cached_property
    def _current(self) -> list[Artifact]:
        if self._offline:
            return self._cached
        prefix = f"{self.package.name}-"
        found = [each for folder in self._config.folders for each in _in_folder(folder)]
        for index in self._config.indexes:
            found += self._listed_by(index)
        found = [x for x in found if _version_of(x) and x.name.lower().startswith(prefix)]
        for name in (self._listing_name, "index/last"):
            self.cache.put_value(name, found)
        return found

    def _listed_by(self, index: str | None) -> Iterator[Artifact]:
        import pypi_simple

        from vpq.upstream.http import Unreachable, retrying, shown

        url = self._client.without_login(index or pypi_simple.PYPI_SIMPLE_ENDPOINT).rstrip("/")
        url = f"{url if '://' in url else Path(url).absolute().as_uri()}/{self.package.name}/"

        def attempt() -> pypi_simple.ProjectPage:
            with self._client.get(url, {"Accept": pypi_simple.ACCEPT_JSON_PREFERRED}) as response:
                return pypi_simple.ProjectPage.from_response(response, self.package.name)

        try:
            if not url.startswith("file:"):
                page = retrying(url, attempt)
            elif (file := Path(_local_path(url), "index.html")).is_file():
                page = pypi_simple.ProjectPage.from_html(self.package.name, file.read_bytes(), url)
            else:
                yield from _in_folder(url)
                return
        except Unreachable as error:
            if error.status == 404 or (error.status == 403 and index != self._config.indexes[0]):
                return
            raise
        except (ValueError, pypi_simple.UnsupportedRepoVersionError):
            raise InputError(f"{shown(url)} is not a package index", "check its address") from None
        for each in page.packages:
            plain = self._client.without_login(each.url)
            sha256 = each.digests.get("sha256")
            yield Artifact(each.filename, plain, sha256, each.size, each.is_yanked)

    def _unknown(self, version: str) -> InputError:
        known = sorted({_version_of(each) for each in self._current}, key=ordered)
        if not known or not is_version(version):
            if self._offline:
                return InputError("the cache has no releases", "run it once without --offline")
            return InputError("the index has no vLLM", "check --index-url, or pip's or uv's index")
        at = sum(ordered(each) < ordered(version) for each in known)
        nearest = known[max(at - 2, 0) : at + 2]
        where = " in the cache" if self._offline else ""
        hint = f"the nearest are {some(nearest)}"
        return UnknownVersion(f"there is no vLLM {version}{where}", hint)


@cache
def _version_of(artifact: Artifact) -> str:
    found = _FILE_NAME.fullmatch(artifact.name)
    return normalized(found[2]) if found and is_version(found[2]) else ""


def _of_version(artifacts: list[Artifact], version: str) -> list[Artifact]:
    """As for pip, `0.18` is `0.18.0`. An index of GPU builds may offer only `0.18.0+cu129`."""
    wanted = ordered(version)
    same = [each for each in artifacts if ordered(_version_of(each)) == wanted]
    return same or [each for each in artifacts if ordered(public(_version_of(each))) == wanted]


def _fitness(wheel: Artifact) -> tuple[bool, bool, bool, int]:
    parts = wheel.name.split("-")
    build = re.match(r"\d+", parts[2]) if len(parts) == 6 else None
    is_for_here = platform.machine() in wheel.name
    return is_for_here, "x86_64" in wheel.name, not wheel.is_yanked, int(build[0]) if build else 0


def _local_path(place: str) -> str:
    return unquote(urlsplit(place).path) if place.startswith("file:") else place


def _in_folder(place: str) -> Iterator[Artifact]:
    folder = Path(_local_path(place)).absolute()
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        if _FILE_NAME.fullmatch(name):
            yield Artifact(name, (folder / name).as_uri(), size=(folder / name).stat().st_size)


def _is_intact(path: Path, artifact: Artifact) -> bool:
    checksum = hashlib.sha256()
    with path.open("rb") as file:
        while artifact.sha256 and (chunk := file.read(1 << 20)):
            checksum.update(chunk)
    return artifact.sha256 in (None, checksum.hexdigest())
