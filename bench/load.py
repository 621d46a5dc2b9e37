"""Loads `hearken serve` on loopback with one conversation and then with eight. Linux only.

    python3 bench/load.py target/release/hearken [--requests 1000]

The messages are the seekers' turns of the project's model-written conversations. Each client resends
its history with the server's own replies. Prints one JSON object.
"""

import argparse
import csv
import http.client
import json
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

LISTENER = Path(__file__).parent.parent / "crates/lab/data/listener"
CLIENTS = 8


def scripts() -> list[list[str]]:
    """Each conversation's messages, with the topics mixed."""
    found: dict[str, list[str]] = {}
    for path in sorted(LISTENER.glob("*.tsv")):
        with path.open(encoding="utf-8") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                if row["role"] == "user" and path.stem != "awkward":
                    found.setdefault(row["conversation_id"], []).append(row["text"])
    return [found[name] for name in sorted(found, key=lambda name: name[::-1])]


class Load:
    """A server, and what has been seen of it."""

    def __init__(self, port: int, pid: int) -> None:
        self.port, self.pid = port, pid
        self.scripts: Iterator[list[str]] = iter(scripts())
        self.statuses: Counter[int] = Counter()
        self.resident_mb: list[float] = []
        self.health_ms: list[float] = []
        self.done = threading.Event()

    def call(self, path: str, body: object = None) -> tuple[int, bytes]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        try:
            connection.request(
                "POST" if body else "GET", path, json.dumps(body) if body else None
            )
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def memory_mb(self, field: str) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024

    def watch_health(self) -> None:
        while not self.done.wait(0.1):
            started = time.perf_counter()
            self.call("/health")
            self.health_ms.append(1000 * (time.perf_counter() - started))

    def talk(self, requests: int) -> int:
        """Returns how many of its replies the model wrote, rather than the guard."""
        written = 0
        while requests > 0:
            messages = []
            for text in next(self.scripts)[:requests]:
                messages.append({"role": "user", "content": text})
                status, body = self.call("/v1/chat/completions", {"messages": messages})
                requests -= 1
                self.statuses[status] += 1
                self.resident_mb.append(self.memory_mb("VmRSS"))
                if status != 200:
                    break
                reply = json.loads(body)["hearken"]
                written += reply["strategy"] is not None
                if reply["risk"]["refer"]:
                    break
                messages.append({"role": "assistant", "content": reply["text"]})
        return written

    def replies_a_second(self, clients: int, requests: int) -> float:
        started = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            written = sum(pool.map(self.talk, [requests // clients] * clients))
        return written / (time.perf_counter() - started)


def measure(load: Load, requests: int) -> dict[str, object]:
    load.talk(2)
    threading.Thread(target=load.watch_health, daemon=True).start()
    one = load.replies_a_second(1, max(requests // 12, 12))
    load.resident_mb.clear()
    eight = load.replies_a_second(CLIENTS, requests)
    load.done.set()
    fifth = len(load.resident_mb) // 5
    fifths = [load.resident_mb[part * fifth :][:fifth] for part in range(5)]
    return {
        "replies_a_second": [round(one, 3), round(eight, 3)],
        "ratio": round(eight / one, 2),
        "failures": load.statuses.total() - load.statuses[200],
        "median_resident_mb_by_fifth": [
            round(statistics.median(part)) for part in fifths
        ],
        "peak_resident_mb": round(load.memory_mb("VmHWM")),
        "health_ms": {
            "median": round(statistics.median(load.health_ms), 1),
            "worst": round(max(load.health_ms), 1),
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--requests", type=int, default=1000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        command = [args.binary, "serve", "--port", "0", "--store", f"{folder}/load.db"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                ready = next(
                    (line for line in server.stderr or [] if "listening on" in line),
                    None,
                )
                if ready is None:
                    raise SystemExit("the server did not start")
                load = Load(int(ready.rsplit(":", 1)[1]), server.pid)
                print(json.dumps(measure(load, args.requests)))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
