"""Time and peak memory at the usual sizes and at ten times those. Linux only.

    python3 bench/scale.py target/release/hearken

The text is the project's model-written conversations. Prints one JSON object.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

LISTENER = Path(__file__).parent.parent / "crates/lab/data/listener"
# The guard finds nothing in these, so the model writes each reply.
CALM = ["turns", "everyday", "advice", "work"]

Message = dict[str, str]


def exchanges() -> list[list[Message]]:
    rows: list[Message] = []
    for name in CALM:
        with (LISTENER / f"{name}.tsv").open(encoding="utf-8") as file:
            table = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            rows.extend({"role": row["role"], "content": row["text"]} for row in table)
    return [rows[start : start + 2] for start in range(0, len(rows), 2)]


def conversation(pairs: list[list[Message]], first: int, count: int) -> list[Message]:
    """It ends with the person's message. A number keeps each from being found in a cache."""
    own = [
        message
        for pair in islice(cycle(pairs), first, first + count)
        for message in pair
    ]
    return [
        {**message, "content": f"{message['content']} ({first})"}
        for message in own[:-1]
    ]


def measure(binary: str, arguments: str, text: str) -> dict[str, float]:
    with tempfile.TemporaryFile("w+", encoding="utf-8") as given:
        given.write(text)
        given.seek(0)
        started = time.perf_counter()
        child = subprocess.Popen(
            [binary, *arguments.split()],
            stdin=given,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"hearken {arguments} failed")
    return {"seconds": time.perf_counter() - started, "mb": usage.ru_maxrss / 1024}


def jobs(pairs: list[list[Message]], times: int) -> dict[str, tuple[str, str]]:
    """Each one's arguments and input."""

    def file(count: int, length: int) -> str:
        return json.dumps(
            [
                {"messages": conversation(pairs, length * n, length)}
                for n in range(count)
            ]
        )

    rows = enumerate(islice(cycle(pairs), 1300 * times))
    replies = [
        {"seeker": f"{said['content']} ({n})", "reply": f"{reply['content']} ({n})"}
        for n, (said, reply) in rows
    ]
    Path("replies.json").write_text(json.dumps(replies), encoding="utf-8")
    return {
        "chat": (
            "chat --seed 0",
            "\n".join(said["content"] for said, _ in pairs[: 10 * times]),
        ),
        "history": ("reply - --seed 0", file(1, 10 * times)),
        "file": ("reply - --seed 0", file(10 * times, 2)),
        "analyze": ("analyze - --json", file(100 * times, 3)),
        "build": (f"index build replies.json --out index{times}", ""),
        "indexed": (f"reply - --seed 0 --index index{times}", file(1, 1)),
    }


def main() -> None:
    binary, pairs = str(Path(sys.argv[1]).resolve()), exchanges()
    figures: dict[str, list[dict[str, float]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure(binary, "reply --text hello", "")
        for times in [1, 10]:
            for name, (arguments, text) in jobs(pairs, times).items():
                figures.setdefault(name, []).append(measure(binary, arguments, text))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
