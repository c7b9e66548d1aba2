"""Quilt's order file. Edits leave every other line as it was."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, islice
from pathlib import Path
from typing import NamedTuple

from vpq.errors import InputError
from vpq.text import check_no_merge_marks, decode_saved, encode, split_lines

ORDER_FILE = "series"
MAX_PATCHES = 10_000

_MOST_GUARD_SETS = 64
_COMMENT = re.compile(r"(?:^|\s)#")
_GUARD = re.compile(r"#([+-])(\w[\w.-]*)")

# The names of the guards that are on.
Guards = frozenset[str]


class Listing(NamedTuple):
    """One patch's line."""

    name: str
    strip: int | None = None
    reverse: bool = False
    guards: tuple[tuple[str, str], ...] = ()

    @property
    def options(self) -> str:
        strip = "" if self.strip in (None, 1) else f"-p{self.strip}"
        return f"{strip} {'-R' * self.reverse}".strip()

    def without_options(self) -> "Listing":
        """For a patch that vpq has rewritten, which needs no `-p` or `-R`."""
        return self._replace(strip=None, reverse=False)

    def is_enabled(self, active: Collection[str]) -> bool:
        """As in Mercurial Queues: any matching `-` guard wins, and one `+` guard is enough."""
        wanted = [name for sign, name in self.guards if sign == "+"]
        if any(sign == "-" and name in active for sign, name in self.guards):
            return False
        return not wanted or any(name in active for name in wanted)

    def enabling(self, active: Collection[str]) -> Guards:
        """The guards nearest to `active` under which this patch is enabled."""
        if self.is_enabled(active):
            return frozenset(active)
        wanted = [name for sign, name in self.guards if sign == "+"][:1]
        return frozenset({*active, *wanted} - {name for sign, name in self.guards if sign == "-"})


def guard_sets_near(active: Collection[str], names: Collection[str]) -> Iterator[Guards]:
    """The active guards with some of these names turned on or off, the fewest first."""
    toggled = (each for size in range(len(names)) for each in combinations(sorted(names), size + 1))
    return map(frozenset(active).symmetric_difference, islice(toggled, _MOST_GUARD_SETS))


class Order(NamedTuple):
    lines: tuple[tuple[str, Listing | None], ...] = ()

    @property
    def listings(self) -> list[Listing]:
        return [listing for _, listing in self.lines if listing]

    @property
    def names(self) -> list[str]:
        return [listing.name for listing in self.listings]

    def render(self) -> bytes:
        return encode("".join(text for text, _ in self.lines))

    def appended(self, line: str) -> "Order":
        return self._inserted(len(self.lines), line)

    def inserted_after(self, name: str | None, line: str) -> "Order":
        """With no name, the line goes before every patch."""
        listed = (n for n, (_, listing) in enumerate(self.lines) if listing)
        at = self.line_of(name) + 1 if name else next(listed, len(self.lines))
        return self._inserted(at, line)

    def without(self, name: str) -> "Order":
        at = self.line_of(name)
        return Order(self.lines[:at] + self.lines[at + 1 :])

    def moved(self, name: str, other: str, is_after: bool) -> "Order":
        """Comments on lines of their own stay where they are."""
        if name == other:
            return self
        rest = self.without(name)
        earlier = rest.names[: rest.names.index(other) + is_after]
        return rest.inserted_after(earlier[-1] if earlier else None, self.text_of(name))

    def replaced(self, name: str, new_names: Sequence[str]) -> "Order":
        """Each new line has the old one's options, guards and comment."""
        at, order = self.line_of(name), self.without(name)
        for new_name in reversed(new_names):
            order = order._inserted(at, self.text_of(name).replace(name, new_name, 1))
        return order

    def renamed(self, name: str, new_name: str) -> "Order":
        at = self.line_of(name)
        return self._with_line(at, self.lines[at][0].replace(name, new_name, 1))

    def without_options(self, name: str) -> "Order":
        """For a patch that has been rewritten in the usual `-p1` form."""
        at = self.line_of(name)
        return self._with_line(at, re.sub(r"^(\s*\S+)(?:[ \t]+-\S+)+", r"\1", self.lines[at][0]))

    def listing(self, name: str) -> Listing:
        return self.listings[self.names.index(name)]

    def text_of(self, name: str) -> str:
        return self.lines[self.line_of(name)][0].rstrip("\r\n")

    def line_of(self, name: str) -> int:
        return next(n for n, (_, each) in enumerate(self.lines) if each and each.name == name)

    def _with_line(self, at: int, text: str) -> "Order":
        return Order((*self.lines[:at], (text, _listing(text)), *self.lines[at + 1 :]))

    def _inserted(self, at: int, line: str) -> "Order":
        end = "\r\n" if self.lines and self.lines[0][0].endswith("\r\n") else "\n"
        above = [(t if t.endswith("\n") else t + end, each) for t, each in self.lines[:at]]
        result = Order((*above, (line + end, _listing(line)), *self.lines[at:]))
        _check_size(len(result.listings))
        return result


def parse_order(data: bytes, where: str) -> Order:
    lines: list[tuple[str, Listing | None]] = []
    seen: dict[str, int] = {}
    text = decode_saved(data, where)
    try:
        check_no_merge_marks(text)
    except InputError as error:
        raise InputError(f"{where}, {error.cause}", *error.hints) from None
    for number, line in enumerate(split_lines(re.sub("\r(?!\n)", "\n", text)), 1):
        try:
            listing = _listing(line)
            if listing and seen.setdefault(listing.name.removeprefix("./"), number) != number:
                first = seen[listing.name.removeprefix("./")]
                raise InputError(f"{listing.name} is also on line {first}", "remove one of them")
            _check_size(len(seen))
        except InputError as error:
            raise InputError(f"{where}, line {number}: {error.cause}", *error.hints) from None
        lines.append((line, listing))
    return Order(tuple(lines))


def _check_size(count: int) -> None:
    if count > MAX_PATCHES:
        raise InputError(f"a series may hold at most {MAX_PATCHES:,} patches", "merge some")


def _listing(line: str) -> Listing | None:
    if "\0" in line:
        raise InputError("this is not text", "an order file lists one patch name on each line")
    comment = _COMMENT.search(line)
    words = line[: comment.start() if comment else None].split()
    if not words:
        return None
    strip, reverse = None, False
    for option in words[1:]:
        if option == "-R":
            reverse = True
        elif re.fullmatch("-p[0-9]{1,3}", option):
            strip = int(option[2:])
        else:
            hint = "a line reads `NAME [-pN] [-R] [# comment]`, with no space in the name"
            raise InputError(f"unknown option {option!r}", hint)
    guards = _GUARD.findall(line, comment.start()) if comment else ()
    return Listing(words[0], strip, reverse, tuple(guards))


def has_order_file(folder: Path) -> bool:
    return (folder / ORDER_FILE).is_file()
