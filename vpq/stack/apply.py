"""`apply`: patches in one shot, all or none, with no series and no state."""

from collections.abc import Sequence
from typing import NamedTuple

from vpq.errors import Refusal, some
from vpq.report.report import Report, conflict_failure, fingerprint
from vpq.series.headers import Headers
from vpq.series.order import Listing
from vpq.series.patchfile import PatchFile
from vpq.settings import Settings
from vpq.source import Overlay
from vpq.stack.judge import Checks, Rules
from vpq.stack.replaced import start_afresh
from vpq.stack.trial import Trial, base_for
from vpq.stack.workspace import open_workspace


class ApplyOptions(NamedTuple):
    dry_run: bool = False
    strict: bool = False
    checks: bool = True
    base: str | None = None
    reverse: bool = False
    strip: int | None = None
    exclude: tuple[str, ...] = ()


def apply(settings: Settings, given: Sequence[tuple[str, bytes]], options: ApplyOptions) -> Report:
    """`given` holds each patch's name and bytes."""
    patches = [_patch(name, data, options) for name, data in given]
    rules = Rules(options.strict, Checks.IF_SHIFTED if options.checks else Checks.NEVER)
    with open_workspace(settings, write=not options.dry_run) as workspace:
        stack = workspace.stack
        if workspace.is_replaced:
            start_afresh(stack, workspace.listener)
        result = Overlay(stack.files)
        ordered = patches[::-1] if options.reverse else patches
        trial = Trial(ordered, result, rules, base_for(settings, options.base), settings.listener)
        outcomes = tuple(verdict.outcome for verdict in trial.run())
        report = workspace.report(None, outcomes)._replace(
            pushed=outcomes, is_dry_run=options.dry_run
        )
        if report.failed:
            hint = (
                "try --base VERSION; or `vpq import` it, and `vpq push --force` to fit it by hand"
            )
            raise conflict_failure(report._replace(is_dry_run=True), "nothing was changed", hint)
        changes = result.differences()
        if held := sorted(changes.keys() & stack.originals.keys()):
            raise Refusal(
                f"a pushed patch holds {some(held)}; nothing was changed",
                "`vpq import` adds this patch to the series; or `vpq pop -a` first",
            )
        if changes and not options.dry_run:
            workspace.commit(unheld=changes)
        return report._replace(fingerprint=fingerprint(report.version, outcomes, result))


def _patch(name: str, data: bytes, options: ApplyOptions) -> PatchFile:
    patch = PatchFile(Listing(name, options.strip, options.reverse), data)
    # Conditions and markers speak of putting a patch in, not of taking it out.
    headers = Headers() if options.reverse else patch.headers
    exclude = (*patch.headers.exclude, *options.exclude)
    return PatchFile(patch.listing, data, headers=headers._replace(exclude=exclude))
