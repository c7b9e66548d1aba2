"""What a command found or did: each patch's state, and the tree's fingerprint."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from vpq.errors import Refusal
from vpq.package.vllm import VLLM
from vpq.report.outcome import (
    APPLIED,
    CONFLICT,
    MODIFIED,
    OUTDATED,
    PRESENT,
    Outcome,
    is_settled,
)
from vpq.source import Source
from vpq.text import digest, digest_of, encode
from vpq.versions import public

JSON_FORMAT = 1
_OF_A_PACKAGE = ("package", "tree", "version", "series", "fingerprint")


class Report(NamedTuple):
    tree: str | None
    version: str | None
    series: str | None
    fingerprint: str | None
    patches: tuple[Outcome, ...]
    # The patches that this command popped, and those that it then pushed or passed over.
    popped: tuple[Outcome, ...] = ()
    pushed: tuple[Outcome, ...] = ()
    is_dry_run: bool = False
    is_interrupted: bool = False
    # The version, patch and work tree of a rebase that is under way.
    rebase: dict[str, str | None] | None = None
    # The package that the first three fields are about.
    package: str = VLLM.distribution
    # If it covers several packages, the report on each alone.
    packages: tuple["Report", ...] = ()

    @property
    def title(self) -> str:
        return VLLM.title if self.package == VLLM.distribution else self.package

    @property
    def parts(self) -> tuple["Report", ...]:
        return self.packages or (self,)

    @property
    def unsettled(self) -> list[Outcome]:
        return [patch for patch in self.patches if not is_settled(patch)]

    @property
    def failed(self) -> list[Outcome]:
        """Those that this command tried to push, and that stop it."""
        return [patch for patch in self.pushed if not is_settled(patch)]

    def as_json(self) -> dict[str, object]:
        return {
            "format": JSON_FORMAT,
            "tree": self.tree,
            "version": self.version,
            "series": self.series,
            "fingerprint": self.fingerprint,
            "dry_run": self.is_dry_run,
            "interrupted": self.is_interrupted,
            "rebase": self.rebase,
            "packages": [{key: getattr(each, key) for key in _OF_A_PACKAGE} for each in self.parts],
            "patches": [outcome_json(patch) for patch in self.patches],
        }


class Failure(Refusal):
    """A conflict or a failed verification. Its report says how every patch stands."""

    def __init__(
        self, report: Report, cause: str, *hints: str, details: Iterable[str] = ()
    ) -> None:
        super().__init__(cause, *hints, details=details)
        self.report = report


def outcome_json(patch: Outcome) -> dict[str, object]:
    return {key: value for key, value in patch._asdict().items() if key != "notes"}


def changed_files(patches: Iterable[Outcome]) -> list[str]:
    inside = (patch for patch in patches if patch.state in (APPLIED, PRESENT, MODIFIED, OUTDATED))
    return sorted({path for patch in inside for path in patch.files})


def report_on(
    source: Source, version: str | None, series: Path | None, patches: Iterable[Outcome]
) -> Report:
    rows = tuple(patches)
    folder = str(series) if series else None
    fingerprint = _fingerprint(version, rows, source)
    return Report(None, version, folder, fingerprint, rows, package=source.package.distribution)


def combined(reports: Sequence[Report]) -> Report:
    """A package that no patch changes leaves the fingerprint as it is."""
    if len(reports) == 1:
        return reports[0]

    def of_all(field: str) -> tuple[Outcome, ...]:
        return tuple(
            patch._replace(package="" if each.package == VLLM.distribution else each.package)
            for each in reports
            for patch in getattr(each, field)
        )

    changed = [each for each in reports if changed_files(each.patches)] or reports[:1]
    marks = "".join(f"{each.package}\0{each.fingerprint}\n" for each in changed)
    return reports[0]._replace(
        fingerprint=f"h{digest(encode(marks))[:12]}" if changed[1:] else changed[0].fingerprint,
        patches=of_all("patches"),
        popped=of_all("popped"),
        pushed=of_all("pushed"),
        is_interrupted=any(each.is_interrupted for each in reports),
        packages=tuple(reports),
    )


def _fingerprint(version: str | None, patches: Iterable[Outcome], source: Source) -> str:
    package = source.package
    rows = (
        f"{path}\0{digest_of(source.read(path)) or ''}\n"
        for path in changed_files(patches)
        if (package.contains(path) or package.needs_build(path)) and path != package.version_file
    )
    return "h" + digest(encode(f"{public(version or '')}\n{''.join(rows)}"))[:12]


def misfit(patch: Outcome, target: str) -> str:
    if any(each["conflict"] for each in patch.findings):
        return f"{patch.name} fits {target}, but would not work there"
    fitting = patch.hunk_count - sum(hunk["result"] == CONFLICT for hunk in patch.hunks)
    shares = [f"{fitting} of {patch.hunk_count} hunks {'does' if fitting == 1 else 'do'}"]
    shares = shares * (fitting > 0) + [patch.reason] * patch.is_partly_merged
    return f"{patch.name} does not fit {target}" + (f" ({'; '.join(shares)})" if shares else "")


def conflict_failure(report: Report, effect: str, *hints: str) -> Failure:
    failed = report.failed
    targets = (
        f"{r.title} {r.version}" if r.version else "this tree" for r in report.parts if r.failed
    )
    target = " and ".join(targets)
    if len(failed) == 1:
        cause = f"{misfit(failed[0], target)}; {effect}"
        return Failure(report, cause, *hints, details=failed[0].notes)
    details = [line for each in failed for line in (each.label, *(f"  {n}" for n in each.notes))]
    cause = f"{len(failed)} patches do not fit {target}; {effect}"
    return Failure(report, cause, *hints, details=details)
