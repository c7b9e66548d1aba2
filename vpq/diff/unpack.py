"""From the bytes of a patch file to its lines."""

import re
import zlib

from vpq.errors import InputError
from vpq.text import MAX_PATCH_BYTES, check_no_merge_marks, decode_saved, split_lines

_STRUCTURE_WITH_CR = re.compile(r"^(?:@@|diff --git |\+\+\+ [ab]/).*\r$", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def patch_lines(data: bytes) -> list[str]:
    """Undo what transport did to a patch: gzip, UTF-16, CRLF, colour, a lost last newline."""
    data = uncompressed(data)
    if len(data) > MAX_PATCH_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_PATCH_BYTES >> 20} MiB", "split it")
    text = decode_saved(data, "it")
    if "\x1b[" in text and re.search(r"^\x1b\[[0-9;]*m@@ ", text, re.MULTILINE):
        text = _COLOUR.sub("", text)
    if "\n" not in text:
        text = text.replace("\r", "\n")
    if text and not text.endswith("\n"):
        text += "\n"
    # A CR in the body alone may be content; one on a line that diff wrote cannot be.
    if "\r" in text and _STRUCTURE_WITH_CR.search(text):
        text = text.replace("\r\n", "\n")
    check_no_merge_marks(text)
    return split_lines(text)


def uncompressed(data: bytes) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    unpacked = b""
    while data.startswith(b"\x1f\x8b") and len(unpacked) <= MAX_PATCH_BYTES:
        stream = zlib.decompressobj(wbits=31)
        try:
            unpacked += stream.decompress(data, MAX_PATCH_BYTES + 1 - len(unpacked))
        except zlib.error:
            raise InputError("its gzip data is damaged", "download it again") from None
        if not stream.eof and len(unpacked) <= MAX_PATCH_BYTES:
            raise InputError("its gzip data is cut off", "download it again")
        data = stream.unused_data
    return unpacked
