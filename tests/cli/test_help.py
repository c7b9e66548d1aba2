import os
import pty
import re
import shlex
import subprocess
import sys

import pytest

from tests.support.cli import VPQ
from tests.support.dists import run
from tests.support.paths import REPO
from tests.support.trees import ENVS, PORT, edit_of
from vpq.cli.main import SECTIONS
from vpq.cli.main import vpq as group

COMMANDS = [name for section in SECTIONS.values() for name in section]
PAGES = [REPO / "README.md", *sorted((REPO / "docs").glob("*.md"))]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example(vpq, name):
    assert f"vpq {name}" in vpq(name, "--help").out.partition("Example:")[2]
    assert name in vpq("--help").out.partition("Use a series")[2].split()


def test_no_summary_is_cut_short(vpq):
    assert "..." not in vpq("--help").out.partition("Use a series")[2]


def test_the_reference_is_current():
    written = (REPO / "docs/commands.md").read_text()
    assert run(sys.executable, REPO / "scripts/reference.py") == written


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_name_only_real_commands_options_and_files(page):
    text = page.read_text()
    for line in re.findall(r"(?m)(?:^(?:\$ |RUN )?|`)vpq ([a-z][^`#|\n&]*)", text):
        name, *words = shlex.split(line.partition(" -- ")[0].replace("'", ""))
        if name in COMMANDS:
            known = {flag for each in group.get_command(None, name).params for flag in each.opts}
            assert {word for word in words if word.startswith("--")} <= known | {"--help", "--"}, (
                line
            )
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize(
    "arguments",
    [[], ["psuh"], ["push", "--nope"], ["push", "-a", "3"], ["apply"], ["run"], ["import"]],
)
def test_wrong_usage_is_exit_2(vpq, arguments):
    assert "Usage:" in vpq(*arguments, code=2).err


def test_completion_offers_commands_and_patch_names(project, vpq):
    project.set_series(port=PORT)
    assert "_VPQ_COMPLETE" in vpq("completion", "bash").out
    for words, offered in (("vpq pus", "push"), ("vpq push --tree tree po", "port.patch")):
        env = {
            "_VPQ_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": words.count(" "),
        }
        assert vpq(env=env, process=True).out == f"plain,{offered}\n"


def test_a_conflict_reads_as_promised(project):
    project.set_series(
        a=edit_of("vllm/envs.py", ENVS.replace("8000", "80"), "PORT = 80", "PORT = 90")
    )
    first, where, *rest = project("push", code=1).err.splitlines()[1:]
    assert first == "error: a.patch does not fit vLLM 1.0.0; nothing was changed"
    assert where == "  vllm/envs.py:4, hunk 1: the lines that it changes are not there"
    assert rest == [
        "    upstream:",
        "      - PORT = 80",
        "      + PORT = 8000",
        "    the patch:",
        "      - PORT = 80",
        "      + PORT = 90",
        "hint: `vpq push --force` applies the rest and marks this place; "
        "then edit and `vpq refresh`",
    ]


def test_a_header_is_escaped_on_a_terminal_and_exact_in_a_pipe(project):
    project.set_series(a="Subject: \x1b]0;owned\x07\n" + PORT)
    command = [*VPQ, "header", "a"]
    ours, theirs = pty.openpty()
    subprocess.run(command, stdout=theirs, check=True)
    assert os.read(ours, 100) == b"Subject: \\x1b]0;owned\\x07\r\n"
    assert subprocess.check_output(command) == b"Subject: \x1b]0;owned\x07\n"


def test_the_architecture_page_names_every_top_level_module():
    text = (REPO / "docs/architecture.md").read_text()
    modules = [f"{path.parent.name}/" for path in REPO.glob("vpq/*/__init__.py")]
    modules += [path.name for path in REPO.glob("vpq/*.py")]
    assert [name for name in modules if f"`{name}`" not in text] == []
