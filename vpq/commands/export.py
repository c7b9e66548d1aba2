"""`export`: make a commit of each patch on a new branch. No checked-out file changes."""

from contextlib import ExitStack

from vpq.errors import InputError, Refusal
from vpq.report.outcome import APPLIED
from vpq.report.report import Report, conflict_failure, report_on
from vpq.series.choose import choose_series
from vpq.series.messages import Message, message_of
from vpq.settings import Settings
from vpq.stack.plan import Plan, rules_for
from vpq.stack.stack import Stack
from vpq.store.store import open_store
from vpq.text import encode
from vpq.tree.git import Git, GitError
from vpq.tree.identity import described_version
from vpq.versions import public


def export(settings: Settings, branch: str | None, onto: str, replace: bool) -> tuple[str, Report]:
    with open_store(settings) as store, ExitStack() as opened:
        git, version = store.tree.git, store.version
        try:
            start = opened.enter_context(git.commit(onto, settings.package))
        except GitError:
            raise InputError(f"{onto} is not a commit in {git.folder}", "check --onto") from None
        commit = start.commit.hexsha
        if onto != "HEAD" and not settings.vllm_version:
            version = described_version(store.tree, commit) or version
        series = choose_series(settings, version)
        branch = branch or f"vpq/{public(version or 'series')}"
        if git.text("for-each-ref", f"refs/heads/{branch}") and not replace:
            raise Refusal(f"the branch {branch} exists already", "name another, or give --force")
        plan = Plan(series.enabled(store.guards), rules_for(series), listener=settings.listener)
        stack = Stack.on(start).restack(plan)
        report = report_on(stack.top, version, series.folder, stack.outcomes)
        report = report._replace(pushed=stack.outcomes)
        if report.failed:
            raise conflict_failure(report, "no branch was made", "check --onto")
        for height, patch in enumerate(plan.patches):
            if stack.entries[height].outcome.state == APPLIED:
                tree = start.write_tree(stack.at(height + 1).changes)
                commit = _commit(git, tree, commit, message_of(patch.header, patch.name))
        git.run("branch", "--force", "--", branch, commit)
    return branch, report


def _commit(git: Git, tree: str, parent: str, message: Message) -> str:
    """Git's own command reads any form of date, and knows the user's identity."""
    author = {"NAME": message.author or message.email, "EMAIL": message.email, "DATE": message.date}
    environment = {f"GIT_AUTHOR_{key}": value for key, value in author.items() if value}
    return git.text("commit-tree", tree, "-p", parent, stdin=encode(message.text), env=environment)
