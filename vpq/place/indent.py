"""Moving added lines to the indentation that their place has now."""

from collections.abc import Sequence

from vpq.place.outcome import NoPlace
from vpq.place.target import Span, Target, written
from vpq.syntax.outline import Outline
from vpq.text import indent_of

_CANNOT = "its lines can't follow the new indentation"


def reindented(target: Target, span: Span, added: Sequence[str], shift: int) -> list[str]:
    """Text inside a string stays as it is."""
    if not shift:
        return list(added)
    near = target.lines[max(span.start - 1, 0) : span.stop + 1]
    units = {line[0] for line in written([*near, *added])} & {" ", "\t"} or {" "}
    result = Outline(target.path, [*target.lines[: span.start], *added, *target.lines[span.stop :]])
    if len(units) > 1 or _is_data(result, span.start):
        raise NoPlace(_CANNOT)
    [unit] = units
    lines = []
    for number, line in enumerate(added, span.start):
        if line.isspace() or _is_data(result, number):
            lines.append(line)
        elif indent_of(line) + shift < 0:
            raise NoPlace(_CANNOT)
        else:
            lines.append(unit * shift + line if shift > 0 else line[-shift:])
    return lines


def _is_data(file: Outline, number: int) -> bool:
    """A docstring is prose that follows its code; any other string is data."""
    if number not in file.quoted:
        return False
    if file.quoted[number].strip() not in ("", "r"):
        return True
    while number in file.quoted:
        number -= 1
    above = (file.lines[n].strip() for n in range(number - 1, -1, -1))
    return not next(filter(None, above), "").endswith(":")
