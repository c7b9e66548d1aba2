"""The user's pip and uv settings: where releases come from, and how to reach them."""

import configparser
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from vpq.errors import InputError
from vpq.settings import Settings, folders_upward, read_toml

_Layer = dict[str, str]

_UV_VARIABLES = {
    "UV_INDEX_URL": "index-url",
    "UV_DEFAULT_INDEX": "index-url",
    "UV_EXTRA_INDEX_URL": "extra-index-url",
    "UV_INDEX": "extra-index-url",
    "UV_FIND_LINKS": "find-links",
    "UV_INSECURE_HOST": "trusted-host",
    "SSL_CLIENT_CERT": "client-cert",
}


class IndexConfig(NamedTuple):
    # None stands for the client library's default index.
    indexes: tuple[str | None, ...]
    folders: tuple[str, ...] = ()
    cert: str | None = None
    client_cert: str | None = None
    proxy: str | None = None
    trusted_hosts: tuple[str, ...] = ()
    timeout: float = 30


def index_config(settings: Settings) -> IndexConfig:
    merged: _Layer = {}
    try:
        uv_files = list(_uv_files())
    except (AttributeError, TypeError):
        hint = "correct uv.toml or [tool.uv]"
        raise InputError("uv's index settings have the wrong form", hint) from None
    for layer in (_pip_files(), *uv_files, _pip_variables(), _uv_variables()):
        merged |= layer
    indexes = (merged.get("index-url"), *merged.get("extra-index-url", "").split())
    if merged.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        indexes = ()
    timeout = merged.get("timeout") or merged.get("default-timeout") or ""
    return IndexConfig(
        (settings.index_url,) if settings.index_url else indexes,
        () if settings.index_url else tuple(merged.get("find-links", "").split()),
        merged.get("cert")
        or os.environ.get("REQUESTS_CA_BUNDLE")
        or os.environ.get("SSL_CERT_FILE"),
        merged.get("client-cert"),
        merged.get("proxy"),
        tuple(merged.get("trusted-host", "").split()),
        float(timeout) if timeout.replace(".", "", 1).isdecimal() and float(timeout) else 30,
    )


def _config_folders() -> list[Path]:
    """Least important first."""
    system = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return [Path(folder) for folder in (*system, user)]


def _pip_files() -> _Layer:
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return {}
    *system, user = (folder / "pip/pip.conf" for folder in _config_folders())
    own = [] if chosen and os.path.exists(chosen) else [os.path.expanduser("~/.pip/pip.conf"), user]
    environment = Path(os.environ.get("VIRTUAL_ENV") or sys.prefix, "pip.conf")
    parser = configparser.RawConfigParser(strict=False)
    for path in (*system, "/etc/pip.conf", *own, environment, *filter(None, [chosen])):
        try:
            parser.read(str(path), "utf-8-sig")
        except (configparser.Error, UnicodeError):
            raise InputError(f"can't read pip's settings in {path}", "correct the file") from None
    sections = [name for name in ("global", "install", "download") if name in parser]
    return {key.replace("_", "-"): value for name in sections for key, value in parser.items(name)}


def _pip_variables() -> _Layer:
    found = ((name, value) for name, value in os.environ.items() if name.startswith("PIP_"))
    return {name[4:].lower().replace("_", "-"): value for name, value in found if value}


def _uv_variables() -> _Layer:
    def without_names(value: str) -> str:
        return re.sub(r"(?<!\S)[^\s/=]*=", "", " ".join(value.split()))

    found = ((key, os.environ.get(name)) for name, key in _UV_VARIABLES.items())
    return {key: without_names(value) for key, value in found if value}


def _uv_files() -> Iterator[_Layer]:
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        yield _uv_layer(read_toml(Path(chosen)))
    elif not os.environ.get("UV_NO_CONFIG"):
        for folder in (Path("/etc"), *_config_folders()):
            if os.path.isfile(folder / "uv/uv.toml"):
                yield _uv_layer(read_toml(folder / "uv/uv.toml"))
        yield _uv_layer(next(_uv_projects(), {}))


def _uv_projects() -> Iterator[dict[str, Any]]:
    for folder in folders_upward():
        project = folder / "pyproject.toml"
        if os.path.isfile(folder / "uv.toml"):
            yield read_toml(folder / "uv.toml")
        elif os.path.isfile(project) and b"tool.uv" in project.read_bytes():
            yield read_toml(project).get("tool", {}).get("uv", {})


def _uv_layer(table: dict[str, Any]) -> _Layer:
    table = table | table.get("pip", {})
    indexes = [i for i in table.get("index", ()) if "url" in i and not i.get("explicit")]
    default = next((each["url"] for each in indexes if each.get("default")), None)
    extra = [each["url"] for each in indexes if not each.get("default")]
    layer = {
        "index-url": default or table.get("index-url", ""),
        "extra-index-url": " ".join([*extra, *table.get("extra-index-url", ())]),
        "trusted-host": " ".join(table.get("allow-insecure-host", ())),
    }
    return {key: value.strip() for key, value in layer.items() if value}
