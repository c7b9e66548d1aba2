"""Score patch tools on vLLM's real drift, and print the table."""

import argparse
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from .case import KINDS, MUST_APPLY
from .releases import load_cases, release
from .tools import TOOLS, Job
from .trial import try_case

TRIPLES = ["0.18.1,0.19.0,0.22.0", "0.30.0,0.31.0,0.35.0"]
Tally = Counter[tuple[str, str]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m scripts.drift", description=__doc__)
    add = parser.add_argument
    add("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    add("--releases", nargs="+", metavar="BASE,NEXT,TARGET", default=TRIPLES)
    add("--per-kind", type=int, default=100, help="cases per kind and triple")
    add("--several-hunks", action="store_true", help="use whole files, partly merged")
    add("--keep", type=Path, help="write each case that is not right here")
    return parser.parse_args()


def score(tool: str, args: argparse.Namespace) -> Tally:
    tally: Tally = Counter()
    keep = args.keep and args.keep / tool
    for triple in args.releases:
        versions = triple.split(",")
        base, pristine = release(versions[0]), release(versions[1 if args.several_hunks else 2])
        with tempfile.TemporaryDirectory() as scratch:
            job = Job(Path(scratch, "tree"), Path(scratch, "case.patch"), base, pristine)
            shutil.copytree(pristine / "vllm", job.tree / "vllm", copy_function=shutil.copyfile)
            for case in load_cases(versions, args.per_kind, args.several_hunks):
                tally[case.kind, try_case(case, TOOLS[tool], job, keep)] += 1
    return tally


def row(tool: str, tally: Tally) -> str:
    def share(*kinds: str) -> str:
        total = sum(count for (kind, _), count in tally.items() if kind in kinds)
        return f"{sum(tally[kind, 'right'] for kind in kinds) / total:.1%}" if total else "-"

    wrong = sum(tally[kind, outcome] for kind in KINDS for outcome in ("wrong", "crashed"))
    cells = (share("shifted"), share(*MUST_APPLY[1:]), share("upstreamed"))
    return f"| {tool} | {' | '.join(cells)} | {wrong} of {tally.total()} |"


def main() -> None:
    args = parse_arguments()
    print("| tool | shifted | carried | recognised | wrong |\n|---|---|---|---|---|")
    for tool in args.tools:
        print(row(tool, score(tool, args)), flush=True)


if __name__ == "__main__":
    main()
