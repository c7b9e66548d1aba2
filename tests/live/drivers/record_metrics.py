"""Give vLLM's Prometheus logger a prefill with more external tokens than cached ones.

Usage: record_metrics.py MODEL RESULT. Writes the error, or the counter for each source.
"""

import json
import sys
from pathlib import Path

import no_device

no_device.select()

from prometheus_client import REGISTRY  # noqa: E402
from vllm.config import ModelConfig, VllmConfig  # noqa: E402
from vllm.v1.metrics.loggers import PrometheusStatLogger  # noqa: E402
from vllm.v1.metrics.stats import IterationStats  # noqa: E402


def main(model, result):
    config = VllmConfig(model_config=ModelConfig(model=model, skip_tokenizer_init=True))
    logger = PrometheusStatLogger(config)
    stats = IterationStats()
    stats.prompt_token_stats.update_from_output(
        num_cached_tokens=16, num_external_computed_tokens=48, prompt_len=100
    )
    try:
        logger.record(None, stats)
    except ValueError as error:
        outcome = {"error": str(error)}
    else:
        outcome = {
            sample.labels["source"]: sample.value
            for metric in REGISTRY.collect()
            for sample in metric.samples
            if sample.name == "vllm:prompt_tokens_by_source_total"
        }
    Path(result).write_text(json.dumps(outcome))


if __name__ == "__main__":
    main(*sys.argv[1:])
