"""Runs `hearken bench` and the same jobs in PyTorch, in turns, and prints both with their ratio.

pip install torch transformers peft
cargo build --release
export MALLOC_MMAP_THRESHOLD_=4000000000 MALLOC_TRIM_THRESHOLD_=8000000000
python bench/peers.py target/release/hearken

The variables let glibc keep PyTorch's freed memory, as Hearken's allocator does.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import BartForConditionalGeneration, GenerationConfig

BACKBONE = "facebook/bart-base"
TOKENS_IN, TOKENS_OUT, BATCH, RUNS = 128, 32, 16, 7
LINEAR_LAYERS = ["q_proj", "k_proj", "v_proj", "out_proj", "fc1", "fc2"]


def tokens(count: int, rows: int) -> torch.Tensor:
    return (100 + 37 * torch.arange(count)).repeat(rows, 1)


def median_seconds(work: Callable[[], None]) -> float:
    """The median of RUNS runs, after one that warms up."""
    times = []
    for _ in range(RUNS + 1):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def reply_ms() -> float:
    """Greedy decoding with a KV cache, and without the adapter that Hearken carries."""
    model: Any = BartForConditionalGeneration.from_pretrained(BACKBONE)
    model.generation_config = GenerationConfig(
        decoder_start_token_id=2, eos_token_id=2, pad_token_id=1
    )

    def reply() -> None:
        with torch.inference_mode():
            out = model.generate(
                tokens(TOKENS_IN, 1),
                min_new_tokens=TOKENS_OUT,
                max_new_tokens=TOKENS_OUT,
            )
        assert out.shape == (1, 1 + TOKENS_OUT)

    return 1e3 * median_seconds(reply)


def train_tokens_per_s(bf16: bool) -> float:
    """Rank 16 on every linear layer, with residual dropout, clipping and AdamW."""
    bart = BartForConditionalGeneration.from_pretrained(
        BACKBONE, attention_dropout=0.0, activation_dropout=0.0
    )
    config = LoraConfig(r=16, lora_alpha=32, target_modules=LINEAR_LAYERS)
    model = get_peft_model(bart, config).train()
    trainable = [p for p in model.parameters() if p.requires_grad]
    optimiser = torch.optim.AdamW(trainable, lr=1e-4, fused=True)
    inputs, labels = tokens(TOKENS_IN, BATCH), tokens(TOKENS_OUT, BATCH)

    def step() -> None:
        with torch.autocast("cpu", dtype=torch.bfloat16, enabled=bf16):
            loss = model(input_ids=inputs, labels=labels).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trainable, 1.0)
        optimiser.step()
        optimiser.zero_grad()

    return BATCH * (TOKENS_IN + TOKENS_OUT) / median_seconds(step)


def hearken(binary: str, part: str) -> dict[str, float]:
    command = [binary, "bench", "--only", part, "--json"]
    figures: dict[str, float] = json.loads(subprocess.check_output(command))
    return figures


def report(job: str, ours: float, theirs: float, speed_up: float) -> None:
    print(f"{job:<42}Hearken {ours:7.0f}  PyTorch {theirs:7.0f}  {speed_up:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description="Times Hearken beside PyTorch.")
    parser.add_argument("binary", help="a release build of hearken")
    parser.add_argument(
        "--bf16",
        action="store_true",
        help="also train in bfloat16, which is slow on a CPU without it",
    )
    args = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = str(torch.get_num_threads())
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads each")

    ours, theirs = hearken(args.binary, "reply")["bart_reply_ms"], reply_ms()
    report("reply, ms, int8 against f32", ours, theirs, theirs / ours)

    figures, theirs = hearken(args.binary, "train"), train_tokens_per_s(bf16=False)
    int8, f32 = figures["train_tokens_per_s"], figures["train_f32_tokens_per_s"]
    report("training, tokens/s, int8 against f32", int8, theirs, int8 / theirs)
    report("training, tokens/s, f32 against f32", f32, theirs, f32 / theirs)
    if args.bf16:
        theirs = train_tokens_per_s(bf16=True)
        report("training, tokens/s, int8 against bf16", int8, theirs, int8 / theirs)


if __name__ == "__main__":
    main()
