import click

from vpq.cli.options import command, flag, force_series_option, patch_argument
from vpq.cli.terminal import say, say_bytes
from vpq.commands.add import add
from vpq.commands.diff import diff
from vpq.commands.edit import edit
from vpq.commands.new import new
from vpq.commands.refresh import refresh
from vpq.errors import some
from vpq.settings import Settings


@command("new", "vpq new fix-oom.patch -m 'Free the cache before profiling'")
@click.argument("name")
@click.option("-m", "--subject", metavar="TEXT", help="Start the header with this Subject.")
@force_series_option
def new_command(settings: Settings, name: str, subject: str | None, any_folder: bool) -> None:
    """Start a patch on top of the stack.

    Then edit any files, and run `vpq refresh`.
    """
    say(f"started {new(settings, name, subject, any_folder)}; edit the tree, then `vpq refresh`")


@command("edit", "vpq edit vllm/v1/core/sched/scheduler.py")
@click.argument("files", nargs=-1, metavar="[FILE...]", type=click.Path())
def edit_command(settings: Settings, files: tuple[str, ...]) -> None:
    """Reopen the top patch, and start $EDITOR on any FILEs."""
    name, paths = edit(settings, files)
    if paths:
        click.edit(filename=[str(path) for path in paths])
    say(f"{name} is open; `vpq refresh` records your edits")


@command("add", "vpq add vllm/_version.py")
@click.argument("files", nargs=-1, required=True, metavar="FILE...", type=click.Path())
def add_command(settings: Settings, files: tuple[str, ...]) -> None:
    """Have the top patch track files, before you edit them.

    This is rarely needed: after `new` or `edit`, `refresh` finds every edit by itself, except
    in files that pass for leftovers or build output.
    """
    name, paths = add(settings, files)
    say(f"{name} now tracks {some(paths, 20)}" if paths else f"{name} tracks them already")


@command("refresh", "vpq refresh")
@patch_argument()
@flag("-f", "--force", help="Also write a shared, edited or emptied patch.")
def refresh_command(settings: Settings, name: str | None, force: bool) -> None:
    """Write the tree's edits into the top patch, or into NAME."""
    done = refresh(settings, name, force)
    changed = f"refreshed {done.name}: {some(done.files, 20)}"
    say(changed if done.is_changed else f"{done.name} is unchanged")


@command("diff", "vpq diff -z")
@patch_argument()
@flag("-z", "--unrefreshed", help="Show only what is not yet in the patch.")
def diff_command(settings: Settings, name: str | None, unrefreshed: bool) -> None:
    """Show the top patch, or NAME, as the tree has it now."""
    say_bytes(diff(settings, name, unrefreshed), is_diff=True)
