"""Moving added lines to the indentation that their place has now."""

from collections.abc import Sequence

from vpq.merge.reasons import NoPlace, Why
from vpq.syntax.lines import nonblank
from vpq.syntax.outline import Outline
from vpq.text import Span, indent_of


def reindented(file: Outline, span: Span, added: Sequence[str], change: int) -> list[str]:
    """Text inside a string stays as it is."""
    if not change:
        return list(added)
    near = file.lines[max(span.start - 1, 0) : span.stop + 1]
    units = {line[0] for line in nonblank([*near, *added])} & {" ", "\t"} or {" "}
    result = Outline(file.path, [*file.lines[: span.start], *added, *file.lines[span.stop :]])
    if len(units) > 1 or _is_data(result, span.start):
        raise NoPlace(Why.CANNOT_REINDENT())
    [unit] = units
    lines = []
    for number, line in enumerate(added, span.start):
        if line.isspace() or _is_data(result, number):
            lines.append(line)
        elif indent_of(line) + change < 0:
            raise NoPlace(Why.CANNOT_REINDENT())
        else:
            lines.append(unit * change + line if change > 0 else line[-change:])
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
