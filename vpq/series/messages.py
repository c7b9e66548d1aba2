"""Between a patch's header and a commit's author and message."""

import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from email.utils import parseaddr
from typing import NamedTuple

from vpq.errors import InputError
from vpq.series.headers import parse_headers
from vpq.text import split_lines

_NAME_TRAILER = re.compile(r"(?m)^Patch-Name: *(\S+)\n?")
_MAIL_ONLY = re.compile(
    r"(?im)^(?:From [0-9a-f]{7,} |MIME-Version:|Content-Type:|Content-Transfer-Encoding:).*\n"
)


class Message(NamedTuple):
    text: str
    author: str = ""
    email: str = ""
    date: str = ""


def message_of(header: str, name: str) -> Message:
    """vpq's own headers stay in the body, and a trailer keeps the name, so nothing is lost."""
    body = _MAIL_ONLY.sub("", re.split(r"(?m)^---$", header)[0])
    author, body = _take_field(body, "From|Author")
    date, body = _take_field(body, "Date")
    subject, body = _take_field(body, "Subject")
    if not subject:
        first = re.search(r"(?im)^Description: *(\S.*)|^(?![\w-]+:)(\S.*)", body)
        subject = first[1] or first[2] if first else name.rpartition("/")[2].removesuffix(".patch")
        body = body.replace(first[0], "", 1) if first and first[2] else body
    subject = re.sub(r"^\[PATCH[^]]*\] *", "", subject)
    parts = (subject, body.strip("\n"), f"Patch-Name: {name.rpartition('/')[2]}")
    return Message("\n\n".join(filter(None, parts)) + "\n", *parseaddr(author), date)


def header_of(message: Message) -> tuple[str, str | None]:
    """Also the name that the patch had when it was exported."""
    name = _NAME_TRAILER.search(message.text)
    subject, _, body = _NAME_TRAILER.sub("", message.text).strip().partition("\n\n")
    # A diff that the message quotes must not be read as part of the patch.
    body = re.sub(r"(?m)^(?=diff --|--- |\+\+\+ |@@|---$)", "> ", body.strip("\n"))
    body = "".join(line if _is_fit_for_header(line) else f" {line}" for line in split_lines(body))
    fields = f"From: {message.author} <{message.email}>\nDate: {message.date}\n"
    fields += f"Subject: {' '.join(subject.split())}\n\n"
    return fields + (f"{body}\n\n" if body else ""), name[1] if name else None


def _take_field(text: str, names: str) -> tuple[str, str]:
    found = re.search(rf"(?im)^(?:{names}): *(.*(?:\n[ \t]+\S.*)*)\n?", text)
    if not found:
        return "", text
    value = " ".join(found[1].split())
    with suppress(ValueError, LookupError, HeaderParseError):
        value = str(make_header(decode_header(value))) if "=?" in value else value
    return value, text[: found.start()] + text[found.end() :]


def _is_fit_for_header(line: str) -> bool:
    """Prose that starts like one of vpq's fields has to be indented."""
    try:
        parse_headers(line, "")
    except InputError:
        return False
    return True
