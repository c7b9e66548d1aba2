import click

from vpq.cli import options
from vpq.cli.options import command
from vpq.cli.reports import reported, show_moves
from vpq.settings import Settings
from vpq.stack.pop import pop
from vpq.stack.push import Goal, PushOptions, push


@command("push", "vpq push -a", "vpq push -a --from 0.28.0 --base 0.28.0 --dry-run")
@options.patch_argument("[N | NAME]")
@click.option(
    "-a", "--all", "everything", is_flag=True, help="Bring the tree in line with the series."
)
@click.option("-f", "--force", is_flag=True, help="Apply what fits, and mark the rest in the file.")
@options.dry_run_option
@options.fit_options
@options.json_option
@options.ray_options
def push_command(
    settings: Settings,
    name: str | None,
    everything: bool,
    force: bool,
    dry_run: bool,
    strict: bool,
    base: str | None,
    no_checks: bool,
    as_json: bool,
    ray: str | None,
    ray_timeout: float,
) -> None:
    """Apply the next patch, the next N, those up to NAME, or all.

    It stops at the first conflict, and keeps the patches below it. With -a it first rolls back
    any patches that were edited, reordered or dropped since they were pushed.
    """
    goal, how = (
        _goal(name, everything, ray),
        PushOptions(dry_run, strict, force, not no_checks, base),
    )
    if ray:
        from vpq.cli.cluster import on_cluster

        on_cluster(settings, ray, ray_timeout, as_json, "push", how)
    else:
        reported(lambda: push(settings, goal, how), show_moves, as_json)


@command("pop", "vpq pop -a")
@options.patch_argument("[N | NAME]")
@click.option("-a", "--all", "everything", is_flag=True, help="Give back the original tree.")
@click.option("-f", "--force", is_flag=True, help="Save unrefreshed edits to a file, and pop.")
@options.dry_run_option
@options.json_option
@options.ray_options
def pop_command(
    settings: Settings,
    name: str | None,
    everything: bool,
    force: bool,
    dry_run: bool,
    as_json: bool,
    ray: str | None,
    ray_timeout: float,
) -> None:
    """Undo the top patch, the top N, those above NAME, or all."""
    goal = _goal(name, everything, ray)
    if ray:
        from vpq.cli.cluster import on_cluster

        on_cluster(settings, ray, ray_timeout, as_json, "pop", PushOptions(dry_run, force=force))
    else:
        reported(lambda: pop(settings, goal, force, dry_run), show_moves, as_json)


def _goal(name: str | None, everything: bool, ray: str | None) -> Goal:
    if everything and name is not None:
        raise click.UsageError("give -a, a number or a name, not two of them")
    if ray and not everything:
        raise click.UsageError("--ray needs -a")
    if name is None:
        return None if everything else 1
    return int(name) if name.isascii() and name.isdecimal() and len(name) < 10 else name
