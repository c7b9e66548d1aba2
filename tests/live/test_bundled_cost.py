"""The figures in docs/bundled-patches.md. Run with -rP to see them."""

# Microseconds: over ten times the documented figures, to hold on a slow machine.
CEILINGS = {
    "kv-snapshot, no line": 20,
    "kv-snapshot, a line, 16 requests": 3000,
    "kv-snapshot, a line, 256 requests": 30_000,
    "steptime, no CUDA": 200,
}


def test_probes_stay_cheap(live_tree, drive):
    run = drive("probe_cost", live_tree("0.18.1"))
    for name, cost in run.result.items():
        print(f"{name}: {cost} us")
    assert "[steptime] agg" in run.stderr
    assert {name for name, cost in run.result.items() if 0 < cost < CEILINGS[name]} == set(CEILINGS)
