"""Run vLLM's real scheduler until a small pool has served every request, some by preemption.

Usage: schedule.py MODEL RESULT. Writes what the scheduler held after each step.
"""

import json
import sys
from pathlib import Path

import no_device

no_device.select()

from tests.v1.core.utils import create_requests, create_scheduler  # noqa: E402
from vllm.v1.outputs import ModelRunnerOutput  # noqa: E402

POOL_BLOCKS = 13


def build(model, requests, prompt_tokens, new_tokens, **limits):
    scheduler = create_scheduler(
        model=model, skip_tokenizer_init=True, max_model_len=1024, block_size=16, **limits
    )
    for request in create_requests(
        requests, num_tokens=prompt_tokens, max_tokens=new_tokens, ignore_eos=True
    ):
        scheduler.add_request(request)
    return scheduler


def answer(scheduler, output, **more):
    """Stand in for the model: one token for each request that is past its prompt."""
    ids = list(output.num_scheduled_tokens)
    requests = [scheduler.requests[request_id] for request_id in ids]
    fields = {
        "req_ids": ids,
        "sampled_token_ids": [
            [7] if request.num_computed_tokens >= request.num_tokens else [] for request in requests
        ],
    }
    if "req_id_to_index" in ModelRunnerOutput.__dataclass_fields__:
        fields["req_id_to_index"] = {request_id: index for index, request_id in enumerate(ids)}
    scheduler.update_from_output(output, ModelRunnerOutput(**fields, **more))


def main(model, result):
    scheduler = build(model, 6, 40, 40, num_blocks=POOL_BLOCKS, max_num_seqs=4)
    pool = scheduler.kv_cache_manager.block_pool
    steps = []
    while scheduler.get_num_unfinished_requests():
        output = scheduler.schedule()
        steps.append(
            {
                "pool": len(pool.blocks),
                "referenced": sum(block.ref_cnt > 0 and not block.is_null for block in pool.blocks),
                "counts": scheduler.get_request_counts(),
                "scheduled": output.num_scheduled_tokens,
            }
        )
        answer(scheduler, output)
    Path(result).write_text(json.dumps(steps))


if __name__ == "__main__":
    main(*sys.argv[1:])
