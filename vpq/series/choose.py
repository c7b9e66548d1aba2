"""Finding the series, and the folder in it for a version of vLLM."""

import os
from pathlib import Path

from vpq.errors import InputError, Refusal, some
from vpq.series.folder import REBASE_STATE, Series, version_folders
from vpq.series.order import ORDER_FILE
from vpq.settings import BUNDLED, Settings, folders_upward
from vpq.versions import is_version, known_version, normalized, ordered, public

_VPQ = Path(__file__).parents[1]


class NoSeries(InputError):
    pass


def bundled_root() -> Path:
    """Inside the package once vpq is installed, and beside it in vpq's own checkout."""
    return _VPQ / BUNDLED if (_VPQ / BUNDLED).is_dir() else _VPQ.parent / "series"


def series_root(settings: Settings, create: bool = False) -> Path:
    if settings.series == BUNDLED:
        return bundled_root()
    if settings.series:
        root = Path(os.path.abspath(settings.series))
        if root.name == ORDER_FILE and root.is_file():
            return root.parent
        if not root.is_dir() and (root.exists() or not create):
            raise InputError(f"there is no series folder {root}", "check --series")
        return root
    for folder in folders_upward():
        if (folder / "series").is_dir():
            return folder / "series"
    if create:
        return Path.cwd() / "series"
    hint = "give --series DIR, try --series bundled, or start one with `vpq new` or `vpq import`"
    raise NoSeries("there is no series/ folder here or above", hint)


def series_root_if_any(settings: Settings) -> Path | None:
    try:
        return series_root(settings)
    except NoSeries:
        return None


def stopped_rebase(settings: Settings) -> Path | None:
    """The root of the series, if a rebase is under way in it."""
    root = series_root_if_any(settings)
    folders = (root, root.parent) if root and is_version(root.name) else (root,)
    return next((each for each in folders if each and (each / REBASE_STATE).exists()), None)


def choose_series(settings: Settings, version: str | None, create: bool = False) -> Series:
    root = series_root(settings, create)
    version = version and public(version)
    is_one_folder = (root / ORDER_FILE).is_file() or (create and is_version(root.name))
    if is_one_folder:
        folder = root
    elif settings.from_version:
        folder = folder_named(root, settings.from_version)
    else:
        folder = _folder_for(root, known_version(version), create)
    series = Series(folder, is_bundled=settings.series == BUNDLED or folder.is_relative_to(_VPQ))
    if version and series.version and not _is_same(series.version, version):
        series.is_foreign = True
        settings.listener.note(f"using the series for {series.version} on vLLM {version}")
    return series


def folder_named(root: Path, version: str) -> Path:
    folders = version_folders(root)
    for name, folder in folders.items():
        if _is_same(name, public(normalized(version))):
            return folder
    raise InputError(f"{root} has no series for {version}", _available(folders))


def _is_same(one: str, other: str) -> bool:
    return one == other or ordered(one) == ordered(other)


def _available(folders: dict[str, Path]) -> str:
    names = sorted(folders, key=ordered, reverse=True)
    return f"it has {some(names)}" if names else "`vpq new` or `vpq import` starts one"


def _folder_for(root: Path, version: str, create: bool) -> Path:
    if (root / version / ORDER_FILE).is_file():
        return root / version
    folders = version_folders(root)
    wanted = ordered(version)
    by_version = {ordered(name): folder for name, folder in folders.items()}
    if wanted in by_version:
        return by_version[wanted]
    if wanted.is_prerelease or wanted.is_postrelease:
        release = ordered(wanted.base_version)
        below = [each for each in by_version if each <= wanted]
        if release in by_version or below:
            return by_version[release if release in by_version else max(below)]
    if create:
        return root / version
    if not folders:
        raise NoSeries(f"{root} holds no series", _available(folders))
    nearest = max((each for each in by_version if each < wanted), default=min(by_version))
    raise Refusal(
        f"{root} has no series for vLLM {version}; {_available(folders)}",
        f"`vpq rebase {version}` carries the nearest one over; --from {nearest} uses it as it is",
    )
