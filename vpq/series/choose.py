"""Finding the series, and the folder in it for a version of vLLM."""

import os
from contextlib import suppress
from pathlib import Path

from vpq.errors import InputError, Refusal, some
from vpq.package.other import canonical
from vpq.package.vllm import VLLM
from vpq.series.folder import (
    PACKAGES,
    PATCH_SUFFIXES,
    REBASE_STATE,
    Series,
    every_series,
    version_folders,
)
from vpq.series.order import ORDER_FILE, has_order_file
from vpq.settings import BUNDLED, Settings, folders_upward
from vpq.versions import (
    is_version,
    known_version,
    normalized,
    ordered,
    public,
    source_version,
    without_fingerprint,
)

_VPQ = Path(__file__).parents[1]


class NoSeries(InputError):
    pass


def bundled_root() -> Path:
    """Inside the package once vpq is installed, and beside it in vpq's own checkout."""
    return _VPQ / BUNDLED if (_VPQ / BUNDLED).is_dir() else _VPQ.parent / "series"


def series_root(settings: Settings, create: bool = False) -> Path:
    """The folder that holds the version folders of the package."""
    root, name = _top_folder(settings, create), settings.package.distribution
    named = root.parent if is_version(root.name) else root
    is_its_own = has_order_file(root) or (named.parent.name, canonical(named.name)) == (
        PACKAGES,
        name,
    )
    if settings.package is VLLM or is_its_own:
        return root
    return package_folders(root).get(name, root / PACKAGES / name)


def package_folders(root: Path) -> dict[str, Path]:
    found = sorted((root / PACKAGES).iterdir()) if (root / PACKAGES).is_dir() else []
    folders: dict[str, Path] = {VLLM.distribution: root}
    for folder in filter(Path.is_dir, found):
        if (other := folders.setdefault(canonical(folder.name), folder)) != folder:
            raise InputError(f"{folder} and {other} are for one package", "move it all into one")
    del folders[VLLM.distribution]
    return folders


def packages_with_series(settings: Settings) -> set[str]:
    """Those other than vLLM."""
    names: set[str] = set()
    for layer in settings.layers:
        root = None
        with suppress(InputError):  # It will be reported when the series is read.
            root = _top_folder(layer, create=False)
        for name, folder in package_folders(root).items() if root else ():
            if every_series(folder):
                names.add(name)
            elif any(path.name.endswith(PATCH_SUFFIXES) for path in folder.rglob("*")):
                cause = f"{folder} has patches, but no series"
                raise InputError(cause, f"list them in {folder}/VERSION/{ORDER_FILE}")
    return names


def has_series(settings: Settings) -> bool:
    """Is there one for this package, for whichever version?"""
    for layer in settings.layers:
        with suppress(InputError):
            if every_series(series_root(layer)):
                return True
    return False


def _top_folder(settings: Settings, create: bool) -> Path:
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
    if quilts := quilt_folder():
        return quilts
    if create:
        return Path.cwd() / "series"
    hint = "give --series DIR, try --series bundled, or start one with `vpq new` or `vpq import`"
    raise NoSeries("there is no series/ folder here or above", hint)


def quilt_folder() -> Path | None:
    """The folder with an order file that quilt would use here."""
    found = (top / (os.environ.get("QUILT_PATCHES") or "patches") for top in folders_upward())
    return next((Path(os.path.abspath(f)) for f in found if has_order_file(f)), None)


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
    """A layer that has nothing for this package is an empty one, if another has something."""
    top = settings.layers[-1]
    may_be_empty = bool(settings.lower_series) and has_series(settings) and not has_series(top)
    return with_lower(settings, _chosen(top, version, create, may_be_empty), version)


def with_lower(settings: Settings, series: Series, version: str | None) -> Series:
    for layer in settings.layers[:-1]:
        series_root(layer)  # A mistyped one must not pass for one with no patches.
        if has_series(layer):
            series.lower.append(_chosen(layer, version, create=False, may_be_empty=False))
    series.is_foreign |= any(each.is_foreign for each in series.lower)
    return series


def _chosen(settings: Settings, version: str | None, create: bool, may_be_empty: bool) -> Series:
    root, title = series_root(settings, create), settings.package.title
    is_one_folder = has_order_file(root) or (create and is_version(root.name))
    if is_one_folder:
        folder = root
    elif settings.from_version and not may_be_empty:
        folder = folder_named(root, settings.from_version)
    else:
        folder = _folder_for(root, known_version(version), create or may_be_empty, settings)
    series = Series(folder, is_bundled=settings.series == BUNDLED or folder.is_relative_to(_VPQ))
    own = (public(version), source_version(version)) if version else ()
    if own and series.version and not any(_is_same(public(series.version), each) for each in own):
        series.is_foreign = True
        settings.listener.note(f"using the series for {series.version} on {title} {own[0]}")
    return series


def folder_named(root: Path, version: str) -> Path:
    folders = version_folders(root)
    for wanted in (normalized(version), public(normalized(version))):
        for name, folder in folders.items():
            if _is_same(name, wanted):
                return folder
    raise InputError(f"{root} has no series for {version}", _available(folders))


def _is_same(one: str, other: str) -> bool:
    return one == other or ordered(one) == ordered(other)


def _available(folders: dict[str, Path]) -> str:
    names = sorted(folders, key=ordered, reverse=True)
    return f"it has {some(names)}" if names else "`vpq new` or `vpq import` starts one"


def _folder_for(root: Path, build: str, create: bool, settings: Settings) -> Path:
    """The one for this very build, else for its version, else for the release that it is near."""
    exact, version = without_fingerprint(build), source_version(build)
    if exact == version and has_order_file(root / version):
        return root / version
    folders = version_folders(root)
    by_version = {ordered(name): folder for name, folder in folders.items()}
    for name in (exact, public(build), version):
        if ordered(name) in by_version:
            return by_version[ordered(name)]
    wanted = ordered(version)
    general = sorted(each for each in by_version if not each.local)
    below = [each for each in general if each <= wanted]
    release = ordered(wanted.base_version)
    if (wanted.is_prerelease or wanted.is_postrelease) and (release in by_version or below):
        chosen = release if release in by_version else below[-1]
        if wanted.is_devrelease and (later := [str(each) for each in general if each > chosen]):
            settings.listener.warn(
                f"{version} only says that the build is newer than an earlier release, so the "
                f"series for {some(later)} may suit it better than {chosen}'s; --from picks one"
            )
        return by_version[chosen]
    if create:
        return root / version
    if not folders:
        others = ["--package NAME picks another package, and --series may be given for each layer"]
        hints = others if package_folders(root) else [_available(folders)]
        raise NoSeries(f"{root} holds no series for {settings.package.title}", *hints)
    nearest = below[-1] if below else min(by_version)
    option = f" --package {settings.package_name}" if settings.package_name else ""
    raise Refusal(
        f"{root} has no series for {settings.package.title} {version}; {_available(folders)}",
        f"`vpq rebase {version}{option}` carries the nearest one over; "
        f"--from {nearest}{option} uses it as it is",
    )
