from collections import defaultdict
from dataclasses import dataclass
from unittest.mock import MagicMock

import pytest

from tests.bundled.lifting import lift


class Counter:
    value = 0

    def inc(self, amount):
        if amount < 0:
            raise ValueError("Counters can only be incremented by non-negative amounts.")
        self.value += amount


def record(tree, **prefill):
    """Run the tree's own statistics and logger, and return the counter for each source."""
    metrics = tree / "vllm/v1/metrics"
    stats = dataclass(lift(metrics / "stats.py", "PromptTokenStats", __name__=__name__))()
    stats.update_from_output(**prefill)
    counters = defaultdict(lambda: [Counter()])
    names = {"PromptTokenStats": type(stats), "envs": MagicMock()}
    lift(metrics / "loggers.py", "PrometheusStatLogger.record", **names)(
        MagicMock(counter_prompt_tokens_by_source=counters),
        None,
        MagicMock(prompt_token_stats=stats),
    )
    return {source: counter.value for source, (counter,) in counters.items()}


def test_only_a_negative_count_changes(release, patched):
    stock, fixed = release("0.18.1"), patched("0.18.1")
    usual = {"num_cached_tokens": 48, "num_external_computed_tokens": 16, "prompt_len": 100}
    assert record(fixed, **usual) == record(stock, **usual)

    negative = {"num_cached_tokens": 16, "num_external_computed_tokens": 48, "prompt_len": 100}
    with pytest.raises(ValueError, match="non-negative"):
        record(stock, **negative)
    assert record(fixed, **negative) == {
        "local_compute": 84,
        "local_cache_hit": 0,
        "external_kv_transfer": 48,
    }


@pytest.mark.parametrize(
    ("version", "state"),
    [("0.19.0", "present"), ("0.20.0", "not-needed"), ("0.35.0", "not-needed")],
)
def test_later_releases(version, state, excerpt, states):
    tree = excerpt(version, series="0.18.1")
    assert states(tree, "--from", "0.18.1")["clamp-prompt-counters"] == state
