"""Downloading a patch: a pull request, a commit, or any URL."""

import re

from vpq.errors import InputError
from vpq.settings import Settings
from vpq.text import MAX_PATCH_BYTES
from vpq.upstream.config import index_config
from vpq.upstream.http import Client, Unreachable, retrying, shown

_PAGE = re.compile(
    r"(https?://.*/(?:pull/\d+|commit/[0-9a-f]{7,40}))(?:/files|/commits|/changes)?/?"
)
_COMMIT_IN_PULL = re.compile(r"/pull/\d+/(?:commits|changes)/(?=[0-9a-f]{7})")


def download_patch(settings: Settings, source: str, repository: str | None) -> tuple[str, bytes]:
    """Where it is from, fit for an `Origin` header, and its bytes."""
    if source.startswith("pr:"):
        if not re.fullmatch("#?[0-9]+", source[3:]):
            raise InputError(f"{source} is not a pull request", "write it like pr:40932")
        repository = repository or settings.package.repository
        if not repository.startswith(("http://", "https://")):
            raise InputError("pr: needs a repository's web address", "give --repo an https URL")
        source = f"{repository.rstrip('/').removesuffix('.git')}/pull/{source[3:].lstrip('#')}"
    client = Client(index_config(settings))
    url = client.without_login(source)
    if settings.offline:
        raise InputError(f"{shown(url)} can't be fetched offline", "leave out --offline")
    origin = _COMMIT_IN_PULL.sub("/commit/", shown(url))
    if page := _PAGE.fullmatch(origin):
        # A pull request's `.diff` is its net change, and a commit's `.patch` keeps its message.
        origin, url = page[1], page[1] + (".diff" if "/pull/" in page[1] else ".patch")

    def attempt() -> bytes:
        data = bytearray()
        for chunk in client.chunks(url):
            data += chunk
            if len(data) > MAX_PATCH_BYTES:
                break
        return bytes(data)

    try:
        return origin, retrying(url, attempt)
    except Unreachable as error:
        first = "check the number or address" if error.status == 404 else "try again later"
        raise InputError(error.cause, f"{first}, or download it and import the file") from None
