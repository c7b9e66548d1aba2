"""The DEP-3 fields above a diff, and those among them that vpq acts on."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from vpq.errors import InputError
from vpq.paths import is_off_limits
from vpq.text import split_lines

_FIELD = re.compile(r"([A-Za-z][\w -]{0,30}?)[ \t]*:(.*)", re.DOTALL)
# A condition may go on over further lines, as long as each starts with a quoted text.
_FOLDED = re.compile(r"[ \t]+[\"']")
_CONDITIONS = ("marker", "applies-if", "fixed-if")
_OWN = (*_CONDITIONS, "optional", "exclude", "accept")
_COMMON = ("subject", "description", "from", "author", "date", "origin", "forwarded")
_TRUTH = {"yes": True, "true": True, "no": False, "false": False}


class Condition(NamedTuple):
    """Holds when the file contains every text, white space aside."""

    path: str
    texts: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join([shlex.quote(self.path), *map(quoted, self.texts)])


class Headers(NamedTuple):
    markers: tuple[Condition, ...] = ()
    applies_if: tuple[Condition, ...] = ()
    fixed_if: tuple[Condition, ...] = ()
    optional: bool = False
    exclude: tuple[str, ...] = ()
    accept: tuple[str, ...] = ()

    @property
    def paths(self) -> list[str]:
        return [each.path for each in (*self.markers, *self.applies_if, *self.fixed_if)]

    def excludes(self, path: str) -> bool:
        globs = (*self.exclude, *(f"{folder.rstrip('/')}/*" for folder in self.exclude))
        return any(fnmatchcase(path, glob) for glob in globs)


def quoted(text: str) -> str:
    """As one word of a field's value."""
    return '"{}"'.format(re.sub(r'(["\\])', r"\\\1", text))


def parse_headers(header: str, name: str) -> Headers:
    conditions: dict[str, list[Condition]] = {key: [] for key in _CONDITIONS}
    optional = False
    exclude: list[str] = []
    accept: list[str] = []
    for number, written, value in _fields(header):
        key = written.lower()
        try:
            if key in conditions:
                conditions[key].append(_condition(written, value))
            elif key == "optional":
                optional = _truth(value)
            elif key == "exclude":
                exclude += _words(written, value)
            elif key == "accept":
                # Earlier releases took this line for prose, so no value may be an error.
                accept += value.replace(",", " ").split()
            elif key not in _COMMON:
                _check_spelling(written, value)
        except InputError as error:
            raise InputError(f"{name}, line {number}: {error.cause}", *error.hints) from None
    markers, applies_if, fixed_if = map(tuple, conditions.values())
    return Headers(markers, applies_if, fixed_if, optional, tuple(exclude), tuple(accept))


def is_only_a_header(text: str) -> bool:
    """Is it blank, or what `vpq new` and `vpq header` write? A mail that is cut off is neither."""
    first = _FIELD.match(text.lstrip())
    is_own = first and first[1].lower() in (*_OWN, "subject", "description", "author", "origin")
    return not text.strip() or bool(
        is_own and not re.search(r"(?m)^(?:---$|[\s>]*@@|\*{15})", text)
    )


def as_word(text: str) -> str:
    return text if re.fullmatch(r"[^\s'\"\\]+", text) else quoted(text)


def with_field(header: str, name: str, value: str) -> str:
    return with_paragraph(header, f"{name}: {value}\n")


def with_markers(header: str, markers: Sequence[Condition]) -> str:
    """With these markers, and no others."""
    if tuple(markers) == parse_headers(header, "").markers:
        return header
    header = without_fields(header, ("marker",))
    for marker in markers:
        header = with_field(header, "Marker", str(marker))
    return header if header.strip() else ""


def without_fields(header: str, keys: Collection[str] = _OWN) -> str:
    lines = split_lines(header)
    for number, written, _ in reversed(list(_fields(header))):
        if written.lower() in keys:
            end = number
            while end < len(lines) and _FOLDED.match(lines[end]):
                end += 1
            del lines[number - 1 : end]
    return "".join(lines)


def with_paragraph(header: str, text: str) -> str:
    """Add it at the end of the description, above a mail's `---` line and its statistics."""
    rule = re.search(r"(?m)^---$", header)
    above, below = (header[: rule.start()], header[rule.start() :]) if rule else (header, "\n")
    lines = split_lines(above.rstrip() + "\n") if above.strip() else []
    gap = "\n" if lines and not (_FIELD.match(lines[-1]) and _FIELD.match(text)) else ""
    return f"{''.join(lines)}{gap}{text}{below}"


def with_moved_paths(header: str, moved: dict[tuple[str, Condition], str]) -> str:
    """Point conditions, given with their field's name in lower case, at other files."""
    lines = split_lines(header)
    for number, written, value in _fields(header):
        if written.lower() in _CONDITIONS:
            condition = _condition(written, value)
            if path := moved.get((written.lower(), condition)):
                lines[number - 1] = lines[number - 1].replace(condition.path, path, 1)
    return "".join(lines)


def _fields(header: str) -> Iterator[tuple[int, str, str]]:
    lines = split_lines(header)
    for number, line in enumerate(lines, 1):
        if found := _FIELD.match(line):
            value, following = found[2], number
            while following < len(lines) and _FOLDED.match(lines[following]):
                value, following = value + lines[following], following + 1
            yield number, found[1], value.strip()


def _words(name: str, value: str) -> list[str]:
    try:
        return shlex.split(value)
    except ValueError as error:
        cause = f"can't read {name}: {str(error).lower()}"
        hint = "quote its texts as in a shell, or indent it if it is prose"
        raise InputError(cause, hint) from None


def _condition(name: str, value: str) -> Condition:
    path, *texts = _words(name, value) or [""]
    if not texts or not all(text.strip() for text in texts) or not re.search("[./]", path):
        hint = f'write it like `{name}: vllm/envs.py "TEXT"`, or indent it if it is prose'
        raise InputError(f"{name} needs a path and at least one text", hint)
    path = path.removeprefix("./")
    if is_off_limits(path):
        hint = "write its path from the folder that holds the package"
        raise InputError(f"{name} names {path}, which is outside the source", hint)
    return Condition(path, tuple(texts))


def _truth(value: str) -> bool:
    if value.lower() not in _TRUTH:
        raise InputError(f"Optional is {value!r}", "write yes or no, or indent it if it is prose")
    return _TRUTH[value.lower()]


def _check_spelling(written: str, value: str) -> None:
    """A misspelt header would be ignored, and its patch then pushed where it should not be."""
    path = r"""["']?(?=\S*\w)(?!\S*://)\S*(?:[/*]|\.[a-z]+)\S*"""
    forms = {f"{path}\\s+[\"'].*": _CONDITIONS, f"{path}(?:\\s+{path})*": ("exclude",)}
    # Only a value that would suit the header counts. `make: *** [all]` is prose, not a Marker.
    suited = [
        key for form, keys in forms.items() if re.fullmatch(form, value, re.S) for key in keys
    ]
    suited += ["optional"] * (value.lower() in _TRUTH)
    suited += _CONDITIONS if re.fullmatch(rf"\w+/{path}\s+\S+", value) else ()
    if not suited:
        return
    from difflib import get_close_matches

    for meant in get_close_matches(re.sub("[ _]", "-", written.lower()), suited, 1, 0.8):
        hint = f"write {meant.title()}, or indent the line if it is prose"
        raise InputError(f"{written} looks like a misspelling of the header {meant.title()}", hint)


def may_be_optional(data: bytes) -> bool:
    """A quick look at a patch file's bytes. One that is compressed, or in UTF-16, may be."""
    pattern = rb"(?im)^\W{0,3}optional[ \t]*:|\A(?:\x1f\x8b|BZh|\xfd7z|\xff\xfe|\xfe\xff)"
    return re.search(pattern, data) is not None
