"""A patch's result together with its outcome."""

from typing import NamedTuple

from vpq.merge.result import HunkResult
from vpq.report.describe import outcome_of
from vpq.report.outcome import Outcome
from vpq.series.patchfile import PatchFile
from vpq.source import Source
from vpq.stack.evaluate import Checks as Checks
from vpq.stack.evaluate import Rules as Rules
from vpq.stack.evaluate import evaluate
from vpq.text import File


class Verdict(NamedTuple):
    outcome: Outcome
    changes: dict[str, File | None]
    looked_at: tuple[str, ...] = ()
    placements: tuple[HunkResult, ...] = ()


def judge(patch: PatchFile, source: Source, base: Source | None, rules: Rules) -> Verdict:
    result = evaluate(patch, base, source, rules)
    outcome = outcome_of(patch.name, patch.headers.optional, result)
    return Verdict(outcome, dict(result.changes), result.depends_on, result.hunks)
