"""How a patch stands, in the form that is shown, stored and given to programs."""

from typing import Any, NamedTuple

# What evaluating a patch gives.
APPLIED = "applied"
PRESENT = "present"
NOT_NEEDED = "not-needed"
CONFLICT = "conflict"
# How else it can stand in a tree.
UNAPPLIED = "unapplied"
DISABLED = "disabled"
MODIFIED = "modified"
OUTDATED = "outdated"
LOST = "lost"
# How else it can stand on another release. A blocked one fails only because one below it does.
EXACT = "exact"
DRIFTED = "drifted"
MERGED = "merged"
BLOCKED = "blocked"
RESOLVED = "resolved"
SKIPPED = "skipped"
KEPT = "kept"
# How the reason starts of a conflict that upstream has a part of.
PARTLY_MERGED = "partly merged"


class Outcome(NamedTuple):
    """The state of one patch, and the details of how it fits."""

    name: str
    state: str
    reason: str = ""
    optional: bool = False
    # The files that it changes in this tree, and those of its files that the tree can't hold.
    files: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    # Hunks that conflict or fit inexactly: as lines for people, and as objects for programs.
    notes: tuple[str, ...] = ()
    hunks: tuple[dict[str, Any], ...] = ()
    # What the checks of the whole series traced to it.
    findings: tuple[dict[str, Any], ...] = ()
    # How many hunks it has in all, if some of them conflict.
    hunk_count: int = 0
    # In a report on several packages, the one that it is for, unless that is vLLM.
    package: str = ""

    @property
    def label(self) -> str:
        return f"{self.package}: {self.name}" if self.package else self.name

    @property
    def is_partly_merged(self) -> bool:
        return self.state == CONFLICT and self.reason.startswith(PARTLY_MERGED)

    def restated(self, state: str, reason: str) -> "Outcome":
        return self._replace(state=state, reason=reason, notes=())


def is_settled(patch: Outcome) -> bool:
    """Is there nothing left to do for this patch?"""
    is_excused = patch.state == CONFLICT and patch.optional
    return is_excused or patch.state in (APPLIED, PRESENT, NOT_NEEDED, DISABLED)


def is_in_tree(patch: Outcome) -> bool:
    """Of a patch on the stack: did vpq write it, cleanly or by force, and not pass it over?"""
    return patch.state == APPLIED or not is_settled(patch)


def on_another_release(patch: Outcome, has_drifted: bool) -> Outcome:
    """In the terms of `matrix` and `rebase`."""
    renamed = {APPLIED: DRIFTED if has_drifted else EXACT, PRESENT: MERGED}
    return patch._replace(state=renamed.get(patch.state, patch.state))


def outcome_from(fields: dict[str, Any]) -> Outcome:
    """From JSON. A key that a later vpq adds within the same format is ignored."""
    known = ((key, fields[key]) for key in Outcome._fields if key in fields)
    values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in known}
    return Outcome(**values)
