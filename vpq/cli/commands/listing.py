from vpq.cli.options import command
from vpq.cli.terminal import say, say_each
from vpq.commands.applied import applied
from vpq.commands.series import series
from vpq.commands.top import top
from vpq.commands.unapplied import unapplied
from vpq.settings import Settings


@command("series", "vpq series")
def series_command(settings: Settings) -> None:
    """List all patches of the series."""
    say_each(series(settings))


@command("applied", "vpq applied")
def applied_command(settings: Settings) -> None:
    """List the patches that vpq has put into the tree."""
    say_each(applied(settings))


@command("unapplied", "vpq unapplied")
def unapplied_command(settings: Settings) -> None:
    """List the patches that are still to be pushed."""
    say_each(unapplied(settings))


@command("top", "vpq top")
def top_command(settings: Settings) -> None:
    """Name the patch on top of the stack."""
    if name := top(settings):
        say(name)
    else:
        settings.listener.note("no patch is pushed")
