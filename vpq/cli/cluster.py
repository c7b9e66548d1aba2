"""`--ray`: a row for each node, and one verdict for the cluster."""

from collections import Counter

import click

from vpq.cli.terminal import say, say_json
from vpq.errors import Refusal, counted
from vpq.settings import Settings
from vpq.ship.cluster import Answer, ClusterReport, on_every_node
from vpq.stack.push import PushOptions


def on_cluster(
    settings: Settings,
    address: str,
    timeout: float,
    as_json: bool,
    name: str,
    how: PushOptions | None = None,
    expect: str | None = None,
) -> None:
    arguments = [name, *(["--expect", expect] if expect is not None else [])]
    if how:
        if how.base or how.force:
            raise click.UsageError("--ray takes neither --base nor --force")
        flags = {
            "-a": True,
            "--dry-run": how.dry_run,
            "--strict": how.strict,
            "--no-checks": not how.checks,
        }
        arguments += [flag for flag, is_set in flags.items() if is_set]
    report = on_every_node(
        settings, address, timeout, arguments, writes=bool(how and not how.dry_run)
    )
    if as_json:
        say_json(report.as_json())
    else:
        for answer in report.answers:
            _row(answer)
    _judge(settings, report, name)


def _row(answer: Answer) -> None:
    states = Counter(patch["state"] for patch in answer.report.get("patches", ()))
    columns = (
        f"{answer.address:<15}",
        answer.node[:8],
        answer.report.get("version") or "-",
        answer.fingerprint or "-",
        ", ".join(f"{count} {state}" for state, count in states.items()) or "-",
        answer.report.get("tree") or "",
    )
    label, colour = ("ok", "green") if answer.exit_code == 0 else ("failed", "red")
    say("  ".join(columns), f"{label:<8}", colour)
    for message in answer.messages:
        if answer.exit_code != 0 or message.startswith(("warning:", "recovered:")):
            say(f"  {message}")


def _judge(settings: Settings, report: ClusterReport, name: str) -> None:
    if report.failed and name != "status":
        effect = "; nothing was changed on any node" if report.is_dry_run else ""
        cause = f"{name} failed on {len(report.failed)} of {counted(len(report.answers), 'node')}"
        raise Refusal(cause + effect, "see to those nodes, and run it again")
    if len(report.fingerprints) > 1:
        cause = f"the nodes have different fingerprints: {', '.join(sorted(report.fingerprints))}"
        if name == "verify":
            raise Refusal(cause, "give them the same version of vLLM, then `vpq push -a --ray`")
        settings.listener.warn(cause)
