"""The clean form of an imported patch: `-p1`, true counts, plain UTF-8 and line feeds."""

from collections.abc import Iterable
from functools import cached_property

from vpq.diff.hunks import cut_off
from vpq.diff.model import Patch
from vpq.diff.paths import map_paths
from vpq.diff.render import render_patch
from vpq.errors import InputError
from vpq.report.outcome import APPLIED, PRESENT
from vpq.series.folder import Series
from vpq.series.headers import with_field
from vpq.series.order import Listing
from vpq.series.patchfile import PatchFile
from vpq.settings import Settings
from vpq.source import Source
from vpq.stack.judge import Checks, Rules, judge
from vpq.stack.regenerate import regenerate
from vpq.stack.select import select
from vpq.stack.trial import patched
from vpq.stack.workspace import Workspace


class Cleaner:
    def __init__(self, settings: Settings, series: Series, workspace: Workspace | None) -> None:
        self._settings = settings
        self._series = series
        self._workspace = workspace
        self._cleaned: list[PatchFile] = []

    def clean(self, given: PatchFile, fields: Iterable[tuple[str, str]]) -> bytes:
        for warning in given.patch.warnings:
            self._settings.listener.warn(f"{given.name}, {warning}")
        patch = map_paths(given.patch, self._source, given.listing.strip)
        for field in fields:
            patch = patch._replace(header=with_field(patch.header, *field))
        if any(hunk.shortfall or hunk.old_start is None for f in patch.files for hunk in f.hunks):
            patch = self._placed(given.name, patch)
        data = render_patch(patch)
        is_unchanged = patch.header == given.patch.header and not given.patch.warnings
        if is_unchanged and not given.listing.options and _says_the_same(given.data, data):
            data = given.data
        result = PatchFile(Listing(given.name), data)
        self._warn_of_objections(result)
        self._cleaned.append(result)
        return data

    @cached_property
    def _source(self) -> Source:
        """Only a patch with unusual paths or hunks makes this read anything."""
        if self._workspace:
            stack = self._workspace.stack
            return stack.tree if self._workspace.is_lost else stack.at(0)
        if self._series.version is None:
            return Source(self._settings.package)
        from vpq.upstream.release import base_source

        return base_source(self._settings, self._series.version)

    def _placed(self, name: str, patch: Patch) -> Patch:
        """Only the source can give a hunk its line numbers, or show that a short one is whole."""
        last = PatchFile(Listing(name), render_patch(patch), patch)
        below = [each for each in self._series.enabled(()) if each.parts[1]] + self._cleaned
        source = patched(self._source, below)
        verdict = judge(last, source, None, Rules(checks=Checks.NEVER))
        if verdict.outcome.state == APPLIED and not verdict.outcome.notes:
            left_out = select(last, source).left_out
            return patch._replace(files=(*regenerate(source, verdict.changes), *left_out))
        short = [h.shortfall for file in patch.files for h in file.hunks if h.shortfall]
        if short and verdict.outcome.state != PRESENT:
            error = cut_off(short[0].patch_line)
            raise InputError(f"can't read {name}: {error.cause}", *error.hints)
        return patch

    def _warn_of_objections(self, patch: PatchFile) -> None:
        _ = patch.headers  # A bad header is refused now, not at the next push.
        for objection in select(patch, self._workspace.tree).objections if self._workspace else ():
            self._settings.listener.warn(f"{patch.name} won't push on this tree: {objection}")


def _says_the_same(original: bytes, rendered: bytes) -> bool:
    """Is the file clean already, apart from what only git writes, such as a mail's signature?"""
    optional = (b"diff --git ", b"index ", b"new file mode ", b"deleted file mode ")
    lines, wanted = original.split(b"\n"), rendered.split(b"\n")
    remaining = iter(lines)
    is_whole = all(line in remaining for line in wanted if not line.startswith(optional))
    return is_whole and sum(x.startswith(b"@@") for x in lines) == sum(
        x.startswith(b"@@") for x in wanted
    )
