"""Moving added lines to the indentation that their place has now."""

from collections.abc import Sequence

from vpq.outline import Outline
from vpq.place.target import Target
from vpq.text import indent_of


def reindented(target: Target, span: range, added: Sequence[str], shift: int) -> list[str] | None:
    """None if a line has too little indentation to lose. Text inside a string stays as it is."""
    if not shift:
        return list(added)
    lines = [*target.lines[: span.start], *added, *target.lines[span.stop :]]
    quoted = Outline(target.path, lines).quoted
    unit = "\t" if any(line.startswith("\t") for line in added) else " "
    result = []
    for number, line in enumerate(added, span.start):
        # A docstring is prose that follows its code; any other string is data.
        is_data = number in quoted and not _opens_docstring(lines, number, quoted)
        if is_data or line.isspace():
            result.append(line)
        elif indent_of(line) + shift < 0:
            return None
        else:
            result.append(unit * shift + line if shift > 0 else line[-shift:])
    return result


def _opens_docstring(lines: Sequence[str], number: int, quoted: dict[int, str]) -> bool:
    if quoted[number].strip() not in ("", "r"):
        return False
    while number in quoted:
        number -= 1
    previous = next((line for line in reversed(lines[:number]) if line.strip()), "")
    return previous.rstrip().endswith(":")
