import shlex

import click

from vpq.cli import options
from vpq.cli.options import command
from vpq.cli.terminal import read_input, say
from vpq.errors import some
from vpq.series.order import Listing
from vpq.settings import Settings
from vpq.stack.capture import Captured, capture, import_from_tree
from vpq.stack.importing import ImportOptions, Incoming, import_patches


@command("import", "vpq import pr:40932", "vpq import patches/ bundled:kv-snapshot")
@click.argument("sources", nargs=-1, metavar="[SOURCE...]", type=click.Path())
@click.option("-P", "--name", metavar="NAME", help="Store it under this name.")
@click.option("--from-tree", metavar="NAME", help="Make a patch of the edits already in the tree.")
@click.option(
    "--git", "commits", metavar="RANGE", help="Make a patch of each commit of a checkout."
)
@click.option("-R", "--reverse", is_flag=True, help="Store the patch reversed.")
@options.strip_option
@options.exclude_option
@options.repo_option
@options.force_series_option
def import_command(
    settings: Settings,
    sources: tuple[str, ...],
    name: str | None,
    from_tree: str | None,
    commits: str | None,
    reverse: bool,
    strip: int | None,
    exclude: tuple[str, ...],
    repo: str | None,
    force: bool,
) -> None:
    """Add patches to the end of the series.

    A SOURCE is a file, a folder, `-` for standard input, a URL, pr:NUMBER or bundled:NAME. A
    file of several mails gives a patch for each.
    """
    if sum(map(bool, (sources, from_tree, commits))) != 1:
        raise click.UsageError("give SOURCE..., --from-tree NAME or --git RANGE")
    if from_tree:
        if name or reverse or exclude or strip is not None:
            raise click.UsageError("--from-tree takes no other option of import but --force")
        _show(import_from_tree(settings, from_tree, force))
        return
    how = ImportOptions(name, strip, reverse, exclude, repo, force)
    if commits:
        from vpq.carry.commits import import_commits

        names = import_commits(settings, commits, how)
    else:
        given = [Incoming(Listing("stdin"), read_input()) if s == "-" else s for s in sources]
        names = import_patches(settings, given, how)
    for each in names:
        say(f"imported {each}")


@command("capture", "vpq capture fix-oom -- python patch_oom.py")
@click.argument("name")
@options.command_argument
@options.force_series_option
def capture_command(settings: Settings, name: str, words: tuple[str, ...], force: bool) -> None:
    """Run a patcher script, and record what it did as a new patch.

    CMD runs in the current folder, with the tree's vLLM first on Python's path. If it fails,
    the tree is put back.
    """
    if not words:
        raise click.UsageError("give the command after --")
    _show(capture(settings, name, words, force))


def _show(captured: Captured) -> None:
    say(f"recorded {captured.name}: {some(captured.files, 20)}")
    if captured.marker:
        field = shlex.quote(f"Marker: {captured.marker}")
        hint = f"vpq header {shlex.quote(captured.name)} --add {field}"
        say(f"it adds a comment that would do as a marker: {hint}", "hint: ", "cyan", err=True)
