"""Version numbers. Plain releases are handled without the cost of importing `packaging`."""

import re
from functools import cache
from typing import TYPE_CHECKING

from vpq.errors import InputError

if TYPE_CHECKING:
    from packaging.version import Version

_PLAIN = re.compile(r"(?:0|[1-9]\d*)(?:\.(?:0|[1-9]\d*))+(?:\+[a-z0-9.]+)?", re.ASCII)


@cache
def parsed(text: str) -> "Version | None":
    from packaging.version import InvalidVersion, Version

    try:
        return Version(text)
    except InvalidVersion:
        return None


def ordered(text: str) -> "Version":
    """A sort key, for text that has to be a version."""
    version = parsed(text)
    if version is None:
        raise InputError(f"{text!r} is not a version", "write it like 0.18.1")
    return version


def is_version(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text) or (re.match(r"v?\d+\.\d", text) and parsed(text)))


def normalized(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else str(ordered(text))


def known_version(version: str | None) -> str:
    if version is None:
        raise InputError("can't tell which version this is", "give --vllm-version")
    return version


def public(version: str) -> str:
    return version.partition("+")[0]


def source_version(version: str) -> str:
    """The version of a build's code. A dirty checkout of v0.19.0 builds as 0.19.1.dev0+g1a2b3c."""
    if dirty := re.fullmatch(r"(.*?)([1-9]\d*)\.dev0\+g[0-9a-f]{7,}\b.*", version):
        return f"{dirty[1]}{int(dirty[2]) - 1}"
    return public(version)


def without_fingerprint(version: str) -> str:
    return f"{public(version)}+{local_without_vpq(version)}".rstrip("+")


def local_without_vpq(version: str) -> str:
    """The local part, such as `cu129`, less the fingerprint of an earlier patched build."""
    return re.sub(r"\.?\bvpq\.h[0-9a-f]{12}", "", version.partition("+")[2]).strip(".")


def patched_version(version: str, fingerprint: str, local: str | None = None) -> str:
    """Such as `0.18.1+cu129.vpq.h3f09c2d41b7a`."""
    kept = local_without_vpq(version) if local is None else local
    if not re.fullmatch(r"([A-Za-z0-9]+([._-][A-Za-z0-9]+)*)?", kept):
        raise InputError(f"{kept!r} can't be a version's local part", "write it like cu129")
    return str(ordered(f"{public(version)}+{kept + '.' if kept else ''}vpq.{fingerprint}"))


def built_fingerprint(version: str) -> str | None:
    found = re.search(r"\bvpq\.(h[0-9a-f]{12})", version)
    return found[1] if found else None


def without_name(text: str, package: str) -> str:
    """A version or a range, from the form that pip takes, as in `vllm==0.18.1`."""
    text = re.sub(rf"(?i)^{re.escape(package)} *(?=[=<>~!]=|[<>])", "", text)
    exact = text.removeprefix("==").strip()
    return exact if is_version(exact) else text
