"""Remove each rule of placement, loosen each threshold, and fail if no example notices."""

import signal
import sys
from collections.abc import Callable, Iterable

from .exempt import EXEMPT
from .rules import import_with_switches
from .thresholds import LOOSENED, loosened, threshold_names

# An example takes milliseconds. This counts processor time, so a busy machine can't trip it.
SECONDS_FOR_A_LOOP = 5

Test = Callable[[], bool]


def give_up(*_: object) -> None:
    raise TimeoutError


def passes(test: Test) -> bool:
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_FOR_A_LOOP)
    try:
        return test()
    except Exception:
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def listed(problem: str, names: Iterable[str]) -> list[str]:
    return [f"{problem}: {name}" for name in sorted(names)]


def main() -> None:
    signal.signal(signal.SIGVTALRM, give_up)
    switches = import_with_switches()
    from .examples import read_examples  # It imports the engine, so it must come second.

    tests: dict[str, Test] = {example.name: example.passes for example in read_examples()}
    reaching: list[list[Test]] = [[] for _ in switches.mutants]
    for name, test in tests.items():
        switches.reached.clear()
        if not passes(test):
            sys.exit(f"{name} fails with no rule removed")
        for number in switches.reached:
            reaching[number].append(test)

    survivors = set()
    for number, mutant in enumerate(switches.mutants):
        with switches.thrown(number):
            if all(map(passes, reaching[number])):
                survivors.add(mutant.name)
    for name, value in LOOSENED.items():
        with loosened(name):
            if all(map(passes, tests.values())):
                survivors.add(f"thresholds: {name} = {value}")

    exempt = {name for names in EXEMPT.values() for name in names}
    total = len(switches.mutants) + len(LOOSENED)
    print(f"{total} mutants, {total - len(survivors)} killed, {len(survivors & exempt)} exempt")
    problems = [
        *listed("no example notices", survivors - exempt),
        *listed("exempt, but killed or gone", exempt - survivors),
        *listed("needs both a value and a loosened one", threshold_names() ^ LOOSENED.keys()),
    ]
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
