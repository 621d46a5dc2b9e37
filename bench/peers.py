"""Runs `hearken bench` and the same jobs in CTranslate2, llama.cpp and PyTorch, in turns.

    pip install torch transformers peft ctranslate2
    micromamba install --channel conda-forge llama.cpp
    python bench/peers.py target/release/hearken

Each side gets every core. Prints one JSON object.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import ctranslate2
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoTokenizer, BartForConditionalGeneration

BACKBONE = "facebook/bart-base"
TOKENS_IN, TOKENS_OUT, BATCH, RUNS = 128, 32, 16, 7
THREADS = torch.get_num_threads()
# They let glibc keep freed memory, as Hearken's allocator does.
MALLOC = {
    "MALLOC_MMAP_THRESHOLD_": "4000000000",
    "MALLOC_TRIM_THRESHOLD_": "8000000000",
}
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


def reply_ms(folder: str) -> float:
    """Greedy decoding in int8, without the adapter that Hearken carries."""
    converter = ctranslate2.converters.TransformersConverter(BACKBONE)
    path = converter.convert(f"{folder}/bart", quantization="int8")
    model = ctranslate2.Translator(path, compute_type="int8", intra_threads=THREADS)
    source = AutoTokenizer.from_pretrained(BACKBONE).convert_ids_to_tokens(
        tokens(TOKENS_IN, 1)[0].tolist()
    )

    def reply() -> None:
        lengths = {"min_decoding_length": TOKENS_OUT, "max_decoding_length": TOKENS_OUT}
        [out] = model.translate_batch([source], beam_size=1, **lengths)
        assert len(out.hypotheses[0]) == TOKENS_OUT

    return 1e3 * median_seconds(reply)


def voice_tokens_per_s(binary: str, folder: str) -> list[float]:
    """Reading and writing. The exported voice is the backbone in Q8_0, with other values."""
    path = f"{folder}/voice.gguf"
    subprocess.check_output([binary, "export", "gguf", "--out", path])
    options = f"-p {TOKENS_IN} -n {TOKENS_OUT} -t {THREADS} -r {RUNS} -o json".split()
    jobs = json.loads(subprocess.check_output(["llama-bench", "-m", path, *options]))
    return [statistics.median(job["samples_ts"]) for job in jobs]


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


def beside(ours: float, theirs: float, is_time: bool = False) -> dict[str, float]:
    return {
        "ours": ours,
        "theirs": theirs,
        "ratio": theirs / ours if is_time else ours / theirs,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Times Hearken beside its peers.")
    parser.add_argument("binary", help="a release build of hearken")
    parser.add_argument(
        "--bf16",
        action="store_true",
        help="train PyTorch in bfloat16, which is slow on a CPU without it",
    )
    args = parser.parse_args()
    if not MALLOC.keys() <= os.environ.keys():
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | MALLOC)
    os.environ["RAYON_NUM_THREADS"] = str(THREADS)

    with tempfile.TemporaryDirectory() as folder:
        own, reply = hearken(args.binary, "reply"), reply_ms(folder)
        own |= hearken(args.binary, "turn,start,voice")
        read, write = voice_tokens_per_s(args.binary, folder)
    own |= hearken(args.binary, "train")
    train = train_tokens_per_s(args.bf16)
    figures = {
        "reply": beside(own["bart_reply_ms"], reply, is_time=True),
        "read": beside(own["voice_read_tps"], read),
        "write": beside(own["voice_write_tps"], write),
        "turn": beside(
            own["turn_ms"], 1e3 * (TOKENS_IN / read + TOKENS_OUT / write), is_time=True
        ),
        "train": beside(own["train_tokens_per_s"], train),
        "train_f32": beside(own["train_f32_tokens_per_s"], train),
        "own": own | {"turn_20_ratio": own["turn_20_ms"] / own["turn_ms"]},
        "versions": {
            "ctranslate2": ctranslate2.__version__,
            "torch": torch.__version__,
        },
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
