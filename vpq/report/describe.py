"""Putting a result into words, for the terminal, JSON and the stored state alike."""

from collections.abc import Sequence
from itertools import zip_longest

from vpq.check.diagnostic import Diagnostic, Problem
from vpq.check.finding import Finding
from vpq.merge.result import HunkResult, PatchResult, Status
from vpq.report.outcome import CONFLICT, Outcome

_LONGEST_LINE = 160


def outcome_of(name: str, optional: bool, result: PatchResult) -> Outcome:
    if result.status is Status.CONFLICT:
        notable = result.conflicts
    else:
        is_partly_merged = result.status is Status.APPLIED
        notable = [
            h
            for h in result.hunks
            if h.reasons or (is_partly_merged and h.status is Status.PRESENT)
        ]
    notes = [line for hunk in notable for line in describe_hunk(hunk)]
    notes += (f"{each}{_override_hint(each)}" for each in result.diagnostics)
    reason = notes[0] if notes and result.status is Status.CONFLICT else str(result.reason or "")
    if refusal := result.refusal:
        reason, notes = refusal.cause, [f"{refusal.cause}; {'; '.join(refusal.hints)}"]
    hunks = [hunk_json(hunk) for hunk in result.hunks if hunk.offset or hunk in notable]
    hunks += map(_diagnostic_json, result.diagnostics)
    state, files, skipped = result.status.value, result.files, result.skipped
    return Outcome(name, state, reason, optional, files, skipped, tuple(notes), tuple(hunks))


def with_findings(outcome: Outcome, findings: Sequence[Finding]) -> Outcome:
    outcome = outcome._replace(findings=tuple(each.as_json() for each in findings))
    if fatal := [each for each in findings if each.is_conflict]:
        names = " ".join(dict.fromkeys(each.name for each in fatal))
        notes = (*map(str, fatal), f"if that is harmless, add the header `Accept: {names}`")
        return outcome._replace(state=CONFLICT, reason=notes[0], notes=notes)
    return outcome


def describe_hunk(hunk: HunkResult) -> list[str]:
    parts = (hunk.path, hunk.number and f"hunk {hunk.number}", hunk.scope and f"in {hunk.scope}")
    where = ", ".join(part for part in parts if part)
    if hunk.line is not None:
        where += f" ({'nearest: line' if hunk.is_conflict else 'line'} {hunk.line + 1})"
    reasons = ["already there"] * (hunk.status is Status.PRESENT) + list(map(str, hunk.reasons))
    lines = [": ".join(part for part in (where, "; ".join(reasons)) if part)]
    for expected, found in map(_clipped, hunk.mismatches):
        lines += [f"  expected:  {expected}", f"  found:     {found}"]
    return lines


def _clipped(lines: tuple[str, str]) -> list[str]:
    """A very long line is shown from a little before the place where the two differ."""
    is_long = max(map(len, lines)) > _LONGEST_LINE
    same = next((n for n, (a, b) in enumerate(zip_longest(*lines)) if a != b), 0)
    start = max(same - _LONGEST_LINE // 4, 0) if is_long else 0
    end = start + _LONGEST_LINE
    return ["..." * bool(start) + line[start:end] + "..." * (len(line) > end) for line in lines]


def hunk_json(hunk: HunkResult) -> dict[str, object]:
    return {
        "file": hunk.path,
        "hunk": hunk.number,
        "result": hunk.status.value,
        "line": None if hunk.line is None else hunk.line + 1,
        "offset": hunk.offset,
        "scope": hunk.scope,
        "exact": not hunk.reasons,
        "reasons": list(map(str, hunk.reasons)),
        "mismatches": [{"expected": a, "found": b} for a, b in hunk.mismatches],
    }


def _diagnostic_json(diagnostic: Diagnostic) -> dict[str, object]:
    """JSON lists a diagnostic among the hunks, as a conflict of a whole file."""
    reasons = [diagnostic.message + _override_hint(diagnostic)]
    whole_file = hunk_json(HunkResult(Status.CONFLICT, diagnostic.path))
    return whole_file | {"exact": False, "reasons": reasons}


def _override_hint(diagnostic: Diagnostic) -> str:
    return " (--no-checks overrides)" if isinstance(diagnostic.kind, Problem) else ""
