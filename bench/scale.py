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
TOPICS = ["turns", "everyday", "advice", "work"]

# The most exchanges that a job replies to, with some to spare.
ANSWERED = 260
# A chat goes round this many, since its own replies change what the guard makes of a message.
CHATTED = 50

Message = dict[str, str]


def exchanges() -> list[list[Message]]:
    rows: list[Message] = []
    for name in TOPICS:
        with (LISTENER / f"{name}.tsv").open(encoding="utf-8") as file:
            table = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            rows.extend({"role": row["role"], "content": row["text"]} for row in table)
    return [rows[start : start + 2] for start in range(0, len(rows), 2)]


def calm(binary: str, pairs: list[list[Message]]) -> list[list[Message]]:
    """Drops what the guard might refer from the exchanges that get a reply, since a fixed reply takes no time."""
    each = [conversation(pairs, first, 2) for first in range(ANSWERED)]
    found = subprocess.check_output(
        [binary, "analyze", "-", "--json"], input=json.dumps(each), text=True
    )
    scores = [json.loads(line)["risk"]["score"] for line in found.splitlines()]
    kept = [pair for pair, score in zip(pairs[1:], scores) if score < 0.2]
    return kept + pairs[ANSWERED + 1 :]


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
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as given,
        tempfile.TemporaryFile("w+", encoding="utf-8") as out,
    ):
        given.write(text)
        given.seek(0)
        started = time.perf_counter()
        child = subprocess.Popen(
            [binary, *arguments.split()],
            stdin=given,
            stdout=out,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        out.seek(0)
        printed = out.read()
    if printed.count("People who can help") > printed.count("\n") / 25:
        raise SystemExit(f"the guard gave too many replies of hearken {arguments}")
    if status:
        raise SystemExit(f"hearken {arguments} failed")
    return {"seconds": seconds, "mb": usage.ru_maxrss / 1024}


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
            "\n".join(
                f"{pairs[n % CHATTED][0]['content']} ({n})" for n in range(10 * times)
            ),
        ),
        "history": ("reply - --seed 0", file(1, 10 * times)),
        "file": ("reply - --seed 0", file(10 * times, 2)),
        "analyze": ("analyze - --json", file(100 * times, 3)),
        "build": (f"index build replies.json --out index{times}", ""),
        "indexed": (f"reply - --seed 0 --index index{times}", file(1, 1)),
    }


def main() -> None:
    binary = str(Path(sys.argv[1]).resolve())
    pairs = calm(binary, exchanges())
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
