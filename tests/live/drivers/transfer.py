"""Run vLLM's real scheduler with a mock KV connector that is slow to receive and to send.

Usage: transfer.py MODEL RESULT [STEP_MS]. Writes what the pool held after each step.
"""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path

import no_device

no_device.select()

from schedule import answer  # noqa: E402
from tests.v1.core.utils import create_requests, create_scheduler, mock_kv  # noqa: E402
from vllm.v1.outputs import KVConnectorOutput  # noqa: E402

POOL_BLOCKS, REQUESTS, ARRIVAL_STEPS = 101, 24, 5
REMOTE_TOKENS, RECEIVE_STEPS, SEND_STEPS = 128, 20, 4


def arrivals():
    """Requests by the step at which they arrive. Every fourth has the same prompt."""
    sizes = {"num_tokens": 136, "max_tokens": 40, "ignore_eos": True}
    distinct = create_requests(REQUESTS, **sizes)
    alike = create_requests(REQUESTS, same_prompt=True, **sizes)
    return {n * ARRIVAL_STEPS: (distinct if n % 4 else alike)[n] for n in range(REQUESTS)}


def main(model, result, step_ms="0"):
    scheduler = create_scheduler(
        model=model,
        skip_tokenizer_init=True,
        max_model_len=1024,
        num_blocks=POOL_BLOCKS,
        enable_prefix_caching=True,
        use_kv_connector=mock_kv(REMOTE_TOKENS, is_async=True),
    )
    received, sent = defaultdict(set), defaultdict(set)
    steps = []

    def remote_tokens(request, cached):
        missing = max(REMOTE_TOKENS - cached, 0)
        return missing, missing > 0

    def start_receiving(request, blocks, tokens):
        if tokens:
            received[len(steps) + RECEIVE_STEPS].add(request.request_id)

    def start_sending(request, block_ids):
        sent[len(steps) + SEND_STEPS].add(request.request_id)
        return True, None

    scheduler.connector.get_num_new_matched_tokens = remote_tokens
    scheduler.connector.update_state_after_alloc = start_receiving
    scheduler.connector.request_finished = start_sending

    coming, pool = arrivals(), scheduler.kv_cache_manager.block_pool
    while coming or scheduler.requests:
        assert len(steps) < 5000, "the scheduler is stuck"
        if request := coming.pop(len(steps), None):
            scheduler.add_request(request)
        output = scheduler.schedule()
        references = [block.ref_cnt for block in pool.blocks if not block.is_null]
        steps.append({"references": sum(references), "referenced": sum(map(bool, references))})
        time.sleep(float(step_ms) / 1000)
        done = KVConnectorOutput(
            finished_sending=sent.pop(len(steps), None),
            finished_recving=received.pop(len(steps), None),
        )
        answer(scheduler, output, kv_connector_output=done)
    Path(result).write_text(json.dumps(steps))


if __name__ == "__main__":
    main(*sys.argv[1:])
