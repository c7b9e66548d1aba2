"""Which release a series comes from, for the checks that compare the two."""

from functools import cache

from vpq.errors import VpqError
from vpq.series.folder import Series
from vpq.settings import FitOptions, Settings
from vpq.source import Source
from vpq.stack.move import Move
from vpq.upstream.base import open_base, open_source
from vpq.versions import is_version, without_name


def origin_of(series: Series, fit: FitOptions) -> str | None:
    foreign = (each.version for each in (series, *series.lower) if each.is_foreign)
    return fit.base or next(foreign, None)


def move_to(settings: Settings, version: str | None, base: str | None) -> Move:
    """`base` is a version or a folder, as `--base` names it, or None on the series' own release."""
    if base is None:
        return Move(version, is_foreign=False)
    named = without_name(base, settings.package.distribution)
    given = None if is_version(named) else open_base(settings, base)
    base_version = given.version if given else named

    @cache
    def opened() -> Source | None:
        try:
            source = given or open_source(settings, base)
            source.folder()  # Any download fails here.
            return source
        except VpqError as error:
            hint = "--base DIR names the source that the series was written for"
            settings.listener.warn(f"can't compare with {base}: {error.cause}; {hint}")
            return None

    return Move(version, version is None or version != base_version, base_version, opened)
