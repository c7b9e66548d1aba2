from collections.abc import Iterable

from vpq.cli.options import command
from vpq.cli.terminal import say
from vpq.settings import Settings
from vpq.stack import listing


@command("series", "vpq series")
def series_command(settings: Settings) -> None:
    """List all patches of the series."""
    _say_each(listing.listed(settings))


@command("applied", "vpq applied")
def applied_command(settings: Settings) -> None:
    """List the patches that vpq has put into the tree."""
    _say_each(listing.applied(settings))


@command("unapplied", "vpq unapplied")
def unapplied_command(settings: Settings) -> None:
    """List the patches that are still to be pushed."""
    _say_each(listing.unapplied(settings))


@command("top", "vpq top")
def top_command(settings: Settings) -> None:
    """Name the patch on top of the stack."""
    if name := listing.top(settings):
        say(name)
    else:
        settings.listener.note("no patch is pushed")


def _say_each(names: Iterable[str]) -> None:
    for name in names:
        say(name)
