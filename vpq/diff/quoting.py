"""Git's C-style quoting of file names."""

import re

from vpq.text import decode, encode

QUOTED = r'"(?:[^"\\]|\\.)*"'

_ESCAPES = dict(zip(b'abtnvfr"\\', b'\a\b\t\n\v\f\r"\\', strict=True))


def unquote(name: str) -> str:
    if not re.fullmatch(QUOTED, name):
        return name

    def unescape(match: re.Match[bytes]) -> bytes:
        code = match[1]
        return bytes([int(code, 8) if len(code) == 3 else _ESCAPES.get(code[0], code[0])])

    return decode(re.sub(rb"\\([0-3][0-7]{2}|.)", unescape, encode(name[1:-1])))


def quote(name: str) -> str:
    if re.fullmatch(r"[!#-\[\]-~]+", name):
        return name
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03o}" for b in encode(name))
    return f'"{"".join(plain)}"'
