"""Generate greedily with vLLM 0.18.1 on the CPU.

Usage: generate.py MODEL RESULT. Writes the token ids for each prompt.
"""

import json
import sys
from pathlib import Path

import torch
import vllm.platforms
from vllm.platforms.cpu import CpuPlatform

PROMPTS = ["The capital of France is", "Once upon a time", "def fibonacci(n):"]
NEW_TOKENS = 24


class TestKernelsPlatform(CpuPlatform):
    @classmethod
    def import_kernels(cls):
        # vLLM picks one of three builds by instruction set; scripts/live-env makes only this.
        import vllm._C  # noqa: F401


def load(model):
    vllm.platforms._current_platform = TestKernelsPlatform()
    # vLLM 0.18.1 was written for torch 2.10, which had this function here.
    torch._C._cpu._is_amx_tile_supported = torch.cpu._is_amx_tile_supported

    from vllm.v1.executor import uniproc_executor

    # torch's TCP store would listen on every interface.
    store = Path("torch-store").absolute().as_uri()
    uniproc_executor.UniProcExecutor._distributed_args = lambda self: (store, 0, 0)
    return vllm.LLM(model, dtype="float32", enforce_eager=True, max_model_len=256)


def send_empty_batches(llm):
    """As an engine does while it waits for remote KV, and then from the worker's warm-up."""
    from vllm.v1.core.sched.output import SchedulerOutput
    from vllm.v1.worker.cpu_worker import CPUWorker

    def send(worker):
        for _ in range(3):
            worker.execute_model(SchedulerOutput.make_empty())

    llm.collective_rpc(send)
    # This runner's own warm-up does not call execute_model, but the V2 runner's does.
    CPUWorker.compile_or_warm_up_model = send
    llm.collective_rpc("compile_or_warm_up_model")


def main(model, result):
    llm = load(model)
    greedy = vllm.SamplingParams(temperature=0, max_tokens=NEW_TOKENS, ignore_eos=True)
    outputs = [output.outputs[0] for output in llm.generate(PROMPTS, greedy, use_tqdm=False)]
    send_empty_batches(llm)
    Path(result).write_text(
        json.dumps([{"tokens": list(each.token_ids), "text": each.text} for each in outputs])
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
