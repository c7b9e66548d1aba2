"""`export` and `import --git`: a series as commits, and back. No checked-out file changes."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from vpq.carry.messages import Message, header_of, message_of
from vpq.diff.model import Patch
from vpq.diff.parse import parse_patch
from vpq.diff.paths import map_paths
from vpq.diff.render import render_patch
from vpq.errors import InputError, Refusal
from vpq.package.model import Package
from vpq.report.outcome import APPLIED
from vpq.report.report import Report, conflict_failure
from vpq.series.order import Listing
from vpq.settings import Settings
from vpq.source import Overlay, Source
from vpq.stack.importing import ImportOptions, Incoming, import_patches, slug
from vpq.stack.regenerate import regenerate
from vpq.stack.stack import Files
from vpq.stack.trial import Trial, rules_for
from vpq.stack.workspace import open_workspace
from vpq.text import File, decode, encode, plain_mode
from vpq.tree.files import Tree
from vpq.tree.git import Git, GitError
from vpq.tree.identity import described_version
from vpq.tree.locate import locate
from vpq.versions import public


class CommitSource(Source):
    def __init__(self, git: Git, commit: str, package: Package) -> None:
        super().__init__(package)
        self._git = git
        self._listing = git.listing(commit)
        self._files: dict[str, File | None] = {}

    def read(self, path: str) -> File | None:
        self.prefetch([path])
        return self._files[path]

    def paths(self) -> Iterable[str]:
        return self._listing

    def covers(self, path: str) -> bool:
        return True

    def prefetch(self, paths: Iterable[str]) -> None:
        unread = [path for path in paths if path not in self._files]
        self._files |= dict.fromkeys(unread) | self._git.files(self._listing, unread)


def export(settings: Settings, branch: str | None, onto: str, force: bool) -> tuple[str, Report]:
    with open_workspace(settings) as workspace:
        git = _checkout(workspace.tree)
        commit = _commit_id(git, onto)
        if onto != "HEAD" and not settings.vllm_version:
            workspace.version = described_version(workspace.tree, commit) or workspace.version
        series = workspace.series()
        branch = branch or f"vpq/{public(workspace.version or 'series')}"
        if git.text("for-each-ref", f"refs/heads/{branch}") and not force:
            raise Refusal(f"the branch {branch} exists already", "name another, or give --force")
        patches = series.enabled(workspace.guards)
        source = Overlay(CommitSource(git, commit, settings.package))
        verdicts = list(Trial(patches, source, rules_for(series), listener=settings.listener).run())
        outcomes = tuple(verdict.outcome for verdict in verdicts)
        report = workspace.report(series, outcomes)._replace(pushed=outcomes)
        if report.failed:
            raise conflict_failure(report, "no branch was made", "check --onto")
        for patch, verdict in zip(patches, verdicts, strict=True):
            if verdict.outcome.state == APPLIED:
                commit = _commit(git, commit, verdict.changes, message_of(patch.header, patch.name))
        git.run("branch", "--force", "--", branch, commit)
    return branch, report


def import_commits(settings: Settings, commits: str, options: ImportOptions) -> list[str]:
    tree = locate(settings)
    git = _checkout(tree)
    span = commits if ".." in commits else f"{commits}..HEAD"
    rows = git.text("rev-list", "--reverse", "--parents", "--end-of-options", span, "--")
    chain = [row.split() for row in rows.splitlines()]
    if not chain:
        raise InputError(f"{span} holds no commits", "write it like v0.35.0..my-branch")
    if odd := [ids[0][:12] for ids in chain if len(ids) != 2]:
        raise Refusal(
            f"commit {odd[0]} is a merge or a root", "rebase the branch into a line first"
        )
    # The patches are for the version that they start from, not the one that they lead to.
    version = settings.vllm_version or described_version(tree, chain[0][1])
    incoming = list(_as_patches(git, chain, settings))
    return import_patches(settings._replace(vllm_version=version), incoming, options)


def _checkout(tree: Tree) -> Git:
    if not tree.is_git:
        raise InputError(f"{tree.root} is not a git checkout", "get one with `vpq checkout --git`")
    return Git(tree.root)


def _commit_id(git: Git, ref: str) -> str:
    try:
        return git.text("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except GitError:
        raise InputError(f"{ref} is not a commit in {git.folder}", "check --onto") from None


def _commit(git: Git, parent: str, changes: Files, message: Message) -> str:
    rows = []
    for path, file in changes.items():
        blob = (
            git.text("hash-object", "-w", "--stdin", stdin=file.data) if file else "0" * len(parent)
        )
        mode = f"100{plain_mode(file.mode):o}" if file else "0"
        rows.append(f"{mode} {blob}\t{path}\0")
    with tempfile.TemporaryDirectory() as scratch:
        own_index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git.run("read-tree", parent, env=own_index)
        git.run("update-index", "-z", "--index-info", stdin=encode("".join(rows)), env=own_index)
        tree = git.text("write-tree", env=own_index)
    author = {"NAME": message.author or message.email, "EMAIL": message.email, "DATE": message.date}
    environment = {f"GIT_AUTHOR_{key}": value for key, value in author.items() if value}
    return git.text("commit-tree", tree, "-p", parent, stdin=encode(message.text), env=environment)


def _as_patches(git: Git, chain: list[list[str]], settings: Settings) -> Iterator[Incoming]:
    names: set[str] = set()
    for commit, parent in chain:
        shown = decode(git.run("log", "-1", "--format=%an%x00%ae%x00%aD%x00%B", commit))
        author, email, date, text = shown.split("\0", 3)
        header, name = header_of(Message(text, author, email, date))
        raw = git.run("diff-tree", "-p", "-M", "--binary", parent, commit)
        if not raw:
            settings.listener.note(f"passing over {commit[:12]}, which changes nothing")
            continue
        before, after = (
            CommitSource(git, parent, settings.package),
            CommitSource(git, commit, settings.package),
        )
        files = map_paths(parse_patch(raw, commit), before, 1).files
        plain = [file for file in files if not file.unsupported]
        changes = {path: after.read(path) for file in plain for path in file.paths}
        written = (*regenerate(before, changes, plain), *(f for f in files if f.unsupported))
        name = Path(name or f"{slug(text.partition(chr(10))[0]) or commit[:12]}.patch").name
        name = f"{commit[:7]}-{name}" if name in names else name
        names.add(name)
        yield Incoming(Listing(name), render_patch(Patch(header, written)))
