import click

from vpq.cli import options
from vpq.cli.options import command, flag
from vpq.cli.reports import show_moves
from vpq.cli.tables import show_matrix, show_matrix_markdown, show_rebase
from vpq.cli.terminal import say, say_json
from vpq.commands import rebase
from vpq.commands.export import export
from vpq.commands.matrix import matrix
from vpq.errors import Refusal, some
from vpq.report.outcome import CONFLICT
from vpq.settings import Settings


@command("matrix", "vpq matrix '>=0.30'", "vpq matrix latest --check --markdown")
@click.argument("versions", nargs=-1, metavar="[VERSION...]")
@flag("--check", help="Exit 1 if a required patch conflicts anywhere.")
@flag("--markdown", help="Print a Markdown table.")
@options.base_option
@options.checks_option
@options.json_option
def matrix_command(
    settings: Settings,
    versions: tuple[str, ...],
    check: bool,
    markdown: bool,
    base: str | None,
    no_checks: bool,
    as_json: bool,
) -> None:
    """Show every patch against many releases.

    A VERSION may be a range or `latest`. By default they are those from the series' version on.
    It needs no vLLM installed.
    """
    if markdown and as_json:
        raise click.UsageError("give --json or --markdown, not both")
    result = matrix(settings, versions, base, not no_checks)
    if as_json:
        say_json(result.as_json())
    else:
        (show_matrix_markdown if markdown else show_matrix)(result)
    if check and result.failing:
        raise Refusal(f"conflicts in {some(result.failing)}", "`vpq rebase VERSION` shows them")


@command("rebase", "vpq rebase 0.35.0", "vpq rebase ~/src/vllm --from 0.35.0")
@click.argument("to", required=False, metavar="[TO]", type=click.Path())
@flag("--continue", "resume", help="Go on, with the conflict resolved.")
@flag("--skip", help="Go on, and drop the patch that conflicts.")
@flag("--abort", help="Give up, and leave things as they were.")
@flag("-f", "--force", help="Replace a series that exists already.")
@options.dry_run_option
@options.base_option
@options.checks_option
@options.json_option
def rebase_command(
    settings: Settings,
    to: str | None,
    resume: bool,
    skip: bool,
    abort: bool,
    force: bool,
    dry_run: bool,
    base: str | None,
    no_checks: bool,
    as_json: bool,
) -> None:
    """Write the series for another version, from the nearest one.

    TO is a version, `latest`, or a tree of your own; with no TO it is the vLLM in use. On a
    conflict it stops with marks in a work tree.
    """
    if sum(map(bool, (to or dry_run, resume, skip, abort))) > 1:
        raise click.UsageError("--continue, --skip and --abort each stand alone")
    if abort:
        rebase.abort(settings)
        say("gave up the rebase")
        return
    how = rebase.RebaseOptions(dry_run, force, not no_checks, base)
    goes_on = resume or skip
    result = rebase.resume(settings, skip, how) if goes_on else rebase.start(settings, to, how)
    if as_json:
        say_json(result.as_json())
    else:
        show_rebase(result)
    failed = [new.outcome for new in result.patches if new.outcome.state == CONFLICT]
    if result.work:
        raise Refusal(
            f"{failed[0].name} does not fit vLLM {result.version}; the rebase has stopped",
            f"resolve it in {result.work.tree}",
            "then `vpq rebase --continue`; or --skip to drop the patch, or --abort",
            details=failed[0].notes,
        )
    if failed:
        names = some([patch.name for patch in failed])
        raise Refusal(f"conflicts in {names}", "without --dry-run it stops at each, with marks")
    if not dry_run:
        settings.listener.note(f"wrote {result.folder}")


@command("export", "vpq export my-fixes --tree ~/src/vllm")
@click.argument("branch", required=False, metavar="[BRANCH]")
@click.option("--onto", default="HEAD", metavar="REF", help="Start the branch here, not at HEAD.")
@flag("-f", "--force", help="Replace a branch that exists already.")
def export_command(settings: Settings, branch: str | None, onto: str, force: bool) -> None:
    """Make a commit of each patch, on a new branch of a git checkout.

    BRANCH is vpq/VERSION unless you name it. The checkout's files and HEAD stay as they are.
    """
    branch, report = export(settings, branch, onto, force)
    show_moves(report)
    say(f"wrote the branch {branch}")
