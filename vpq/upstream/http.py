"""Fetching, with retries. Credentials are split off a URL at once, so no message can hold them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar
from urllib.parse import unquote, urlsplit

import requests
import urllib3

from vpq import __version__
from vpq.errors import InputError
from vpq.upstream.config import IndexConfig

T = TypeVar("T")

ATTEMPTS = 4
_FIRST_PAUSE = 0.2
_LONGEST_PAUSE = 20
_CHUNK = 1 << 18
_BROKEN = (requests.RequestException, urllib3.exceptions.HTTPError)


class Unreachable(InputError):
    def __init__(self, cause: str, *hints: str, status: int | None = None) -> None:
        super().__init__(cause, *hints)
        self.status = status


class Transient(Exception):
    """Worth another try."""

    def __init__(self, reason: str, status: int | None = None, pause: float = 0) -> None:
        super().__init__(reason)
        self.status = status
        self.pause = pause


def shown(url: str) -> str:
    """Without credentials, and without the query, which may hold a token."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


def retrying(url: str, attempt: Callable[[], T]) -> T:
    for number in range(ATTEMPTS):
        try:
            return attempt()
        except Transient as error:
            failure = error
        except requests.exceptions.SSLError:
            hint = "name your certificates with PIP_CERT or SSL_CERT_FILE"
            raise Unreachable(f"can't get {shown(url)}: no trusted TLS connection", hint) from None
        except _BROKEN as error:
            failure = Transient(_reason(error))
        if failure.pause > _LONGEST_PAUSE:
            break
        if number + 1 < ATTEMPTS:
            time.sleep(max(failure.pause, _FIRST_PAUSE * 2**number))
    hint = "check the network and try again later; --offline works from the cache alone"
    raise Unreachable(f"can't get {shown(url)}: {failure}", hint, status=failure.status)


def _reason(error: Exception) -> str:
    if isinstance(error, requests.exceptions.ProxyError):
        return "the proxy refuses"
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return "no answer in time"
    if isinstance(error, requests.TooManyRedirects):
        return "too many redirects"
    return "the address is not valid" if isinstance(error, ValueError) else "the connection failed"


class Client:
    def __init__(self, config: IndexConfig) -> None:
        self._config = config
        self._logins: dict[str, tuple[str, str]] = {}
        self._session = requests.Session()
        self._session.headers["User-Agent"] = f"vpq/{__version__}"
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=64))
        for index in filter(None, config.indexes):
            self.without_login(index)

    def without_login(self, url: str) -> str:
        """Remember the URL's credentials for its host alone."""
        try:
            parts = urlsplit(url)
        except ValueError:
            raise InputError("an address is not a valid URL", "check it") from None
        host = parts.netloc.rpartition("@")[2]
        if parts.username:
            self._logins[host] = (unquote(parts.username), unquote(parts.password or ""))
        return parts._replace(netloc=host).geturl()

    @contextmanager
    def get(self, url: str, headers: dict[str, str] | None = None) -> Iterator[requests.Response]:
        """One attempt, for use inside `retrying`."""
        url, config = self.without_login(url), self._config
        parts = urlsplit(url)
        is_trusted = not {parts.netloc, parts.hostname}.isdisjoint(config.trusted_hosts)
        with self._session.get(
            url,
            headers=headers,
            stream=True,
            timeout=config.timeout,
            auth=self._logins.get(parts.netloc),
            verify=False if is_trusted else config.cert or True,
            cert=config.client_cert,
            proxies=dict.fromkeys(("http", "https"), config.proxy) if config.proxy else None,
        ) as response:
            _check_status(url, response)
            yield response

    def chunks(self, url: str, headers: dict[str, str] | None = None) -> Iterator[bytes]:
        if url.startswith("file:"):
            with open(unquote(urlsplit(url).path), "rb") as file:
                yield from iter(partial(file.read, _CHUNK), b"")
        else:
            with self.get(url, headers) as response:
                yield from response.iter_content(_CHUNK)


def _check_status(url: str, response: requests.Response) -> None:
    status = response.status_code
    is_used_up = response.headers.get("X-RateLimit-Remaining") == "0"
    is_limited = status == 429 or (status == 403 and is_used_up)
    if is_limited or status >= 500 or status == 408:
        after = response.headers.get("Retry-After", "")
        reason = "the server's rate limit is reached" if is_limited else "the server failed"
        raise Transient(f"{reason} (HTTP {status})", status, int(after) if after.isdecimal() else 0)
    if status >= 400:
        hint = "check the credentials" if status in (401, 403) else "check the address"
        cause = f"can't get {shown(url)}: HTTP {status} {response.reason}"
        raise Unreachable(cause, hint, status=status)
