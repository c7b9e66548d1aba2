"""One patch, the tree that it meets, and the right result."""

from dataclasses import dataclass, field

from .code import parses, program

MUST_APPLY = ("shifted", "drifted", "reindented", "moved")
MUST_SKIP = ("upstreamed",)
MUST_REFUSE = ("superseded", "removed")
KINDS = MUST_APPLY + MUST_SKIP + MUST_REFUSE


@dataclass(frozen=True)
class Case:
    """TARGET with `path` set to `before`; a right apply leaves `after` there."""

    kind: str
    name: str
    patch: str
    path: str
    before: str
    after: str
    # An insertion next to lines that upstream added later may go on either side of them.
    also_right: list[str] = field(default_factory=list)
    # Upstream rewrote the lines, but kept all that the patch adds. Changing nothing is right too.
    is_contained: bool = False

    def accepts(self, text: str) -> bool:
        if text == self.after or text in self.also_right:
            return True
        if self.kind not in MUST_APPLY or not parses([text]):
            return False
        same_lines = sorted(text.split("\n")) == sorted(self.after.split("\n"))
        return same_lines and program(self.before) != program(self.after) == program(text)
