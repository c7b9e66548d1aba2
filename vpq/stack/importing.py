"""`import`: bringing diffs into the series, in a form that quilt and git take too."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vpq.diff.model import Patch
from vpq.diff.parse import parse_mails
from vpq.errors import InputError, Refusal
from vpq.series.choose import choose_series
from vpq.series.folder import PATCH_SUFFIXES, Series
from vpq.series.headers import quoted
from vpq.series.order import ORDER_FILE, Listing
from vpq.series.patchfile import PatchFile, read_patch_bytes
from vpq.settings import BUNDLED, Settings
from vpq.stack.clean import Cleaner
from vpq.stack.series_only import commit_series, open_series
from vpq.text import File, digest


class Incoming(NamedTuple):
    listing: Listing
    data: bytes
    # Headers to add.
    fields: tuple[tuple[str, str], ...] = ()
    # One of several mails in `data`.
    mail: Patch | None = None


class ImportOptions(NamedTuple):
    name: str | None = None
    strip: int | None = None
    reverse: bool = False
    exclude: tuple[str, ...] = ()
    repository: str | None = None
    force: bool = False


def import_patches(
    settings: Settings, sources: Sequence[str | Incoming], options: ImportOptions
) -> list[str]:
    """Add patches at the end of the series, all or none. Give the names of those that are new."""
    with open_series(settings, write=True, create=True) as (series, workspace):
        series.check_writable(options.force)
        settings = settings._replace(
            vllm_version=workspace.version if workspace else series.version
        )
        incoming = [
            each for source in sources for each in _gather(settings, series, source, options)
        ]
        patches = [patch for each in incoming for patch in _split(each, options)]
        if options.name and len(patches) > 1:
            raise InputError(f"--name can't name {len(patches)} patches", "leave it out")
        cleaner = Cleaner(settings, series, workspace)
        order, added = series.order, []
        writes: dict[Path, File | None] = {}
        for patch in patches:
            name, data = (
                _plain_name(options.name or patch.listing.name),
                cleaner.clean(PatchFile(patch.listing, patch.data, patch.mail), patch.fields),
            )
            if series.path_of(name) in writes:
                raise Refusal(f"two of the patches are named {name}", "import one with --name")
            if not series.path_of(name).is_file() or series.path_of(name).read_bytes() != data:
                series.new_name(name)
            elif name in series.names:
                settings.listener.note(f"{name} is in the series already")
                continue
            guards = "".join(f" #{sign}{guard}" for sign, guard in patch.listing.guards)
            order = order.appended(name + guards)
            writes |= series.patch_write(name, data)
            added.append(name)
        if added:
            commit_series(series, writes | series.order_write(order))
        return added


def _gather(
    settings: Settings, series: Series, source: str | Incoming, options: ImportOptions
) -> Iterator[Incoming]:
    from vpq.upstream.pulls import download_patch, is_remote

    if isinstance(source, Incoming):
        yield source
    elif source.startswith(f"{BUNDLED}:"):
        bundled = choose_series(settings._replace(series=BUNDLED), settings.vllm_version)
        patch = bundled.patch(source.partition(":")[2])
        yield Incoming(Listing(Path(patch.name).name), patch.data)
    elif is_remote(source):
        origin, data = download_patch(settings, source, options.repository)
        name = re.sub(r"^.*/pull/(\d+)$", r"pr-\1", origin).rpartition("/")[2]
        name = name[:12] if "/commit/" in origin else name
        yield Incoming(
            Listing(name), data, (("Origin", origin), ("Checksum", f"sha256:{digest(data)}"))
        )
    elif (path := Path(source)).is_dir():
        yield from _in_folder(path)
    else:
        # A patch that versions share is listed where it is, not copied.
        is_common = series.version and path.resolve().parent == series.root.resolve() / "common"
        name = f"../common/{path.name}" if is_common else path.name
        yield Incoming(Listing(name), read_patch_bytes(source))


def _in_folder(folder: Path) -> Iterator[Incoming]:
    if (folder / ORDER_FILE).is_file():
        for patch in Series(folder).patches:
            yield Incoming(patch.listing._replace(name=Path(patch.name).name), patch.data)
        return
    paths = sorted(path for path in folder.iterdir() if path.name.endswith(PATCH_SUFFIXES))
    if not paths:
        raise InputError(f"{folder} has no .patch or .diff files", "name the files themselves")
    yield from (Incoming(Listing(path.name), read_patch_bytes(path)) for path in paths)


def _split(incoming: Incoming, options: ImportOptions) -> Iterator[Incoming]:
    """One patch for each mail."""
    listing = incoming.listing
    strip = listing.strip if options.strip is None else options.strip
    listing = listing._replace(strip=strip, reverse=listing.reverse != options.reverse)
    fields = (*incoming.fields, *(("Exclude", _as_word(glob)) for glob in options.exclude))
    mails = parse_mails(incoming.data, listing.name)
    if len(mails) == 1:
        yield Incoming(listing, incoming.data, fields)
        return
    for number, mail in enumerate(mails, 1):
        subject = re.search(r"(?m)^Subject: *(?:\[.*?\])?(.*)", mail.header)
        name = f"{_stem(listing.name)}-{number:02}-{slug(subject[1] if subject else '')}".rstrip(
            "-"
        )
        yield Incoming(listing._replace(name=name), incoming.data, fields, mail)


def slug(subject: str) -> str:
    return "-".join(re.findall(r"[a-z0-9_]+", subject.lower()))[:50].rstrip("-")


def _as_word(glob: str) -> str:
    return glob if re.fullmatch(r"[^\s'\"\\]+", glob) else quoted(glob)


def _stem(name: str) -> str:
    return re.sub(r"(\.(patch|diff|mbox|eml|txt|md|gz))+$", "", name)


def _plain_name(name: str) -> str:
    name = "-".join(name.removesuffix(".gz").split())
    return name if name.endswith(PATCH_SUFFIXES) else f"{_stem(name)}.patch"
