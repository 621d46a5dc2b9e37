"""Regenerates the tables of docs/results.md.

    python bench/results.py target/release/hearken --peers DIR [TABLE ...]

results/jobs.txt has the commands, and results/tables.md the tables, in which

    {job.key}     is a figure of that job's JSON, and {job.key:1} the same to one decimal
    {job.key~}    has its interval too
    {a-b.key}     is the difference of two jobs' rows, with its interval

Each job's output is kept in --work, so a run that is stopped goes on where it was. Delete that
folder to measure again. The speed tables need an idle machine, and the packages of peers.py.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs/results.md"
FIGURE = re.compile(r"\{([\w-]+)\.([\w.]+)(~?)(?::(\d))?\}")
TABLE = re.compile(r"^<!-- table (\w+) -->\n\n((?:\|.*\n)+)", re.MULTILINE)


def replace(path: Path, text: str) -> None:
    """Writes the file in one step."""
    part = path.with_name(f"{path.name}.part")
    part.write_text(text, encoding="utf-8")
    part.replace(path)


def number(value: float, decimals: int, sign: str = "") -> str:
    return f"{round(value, decimals) + 0:{sign},.{decimals}f}".replace(
        "-", "\N{MINUS SIGN}"
    )


class Jobs:
    """Runs each job once, after those whose files it names."""

    def __init__(self, binary: Path, peers: Path | None, work: Path) -> None:
        self.binary, self.peers, self.work = binary.resolve(), peers, work.resolve()
        lines = (HERE / "results/jobs.txt").read_text(encoding="utf-8").splitlines()
        self.commands = dict(
            line.split(None, 1) for line in lines if line and line[0] != "#"
        )
        self.work.mkdir(parents=True, exist_ok=True)

    def command(self, name: str) -> str:
        if "-" in name:
            ours, theirs = name.split("-")
            return f"HEARKEN score @{ours} --against @{theirs} --json"
        return self.commands[name]

    def argument(self, name: str, word: str) -> list[str]:
        if word.startswith("@"):
            if other := word[1:]:
                self.run(other)
            return [str(self.work / f"{other or name}.out")]
        if word.startswith("PEERS/"):
            if self.peers is None:
                raise SystemExit(f"{name} needs --peers")
            return [str(self.peers.resolve() / word.removeprefix("PEERS/"))]
        if word.endswith(".py"):
            return [sys.executable, str(HERE / word)]
        return [str(self.binary) if word == "HEARKEN" else word]

    def run(self, name: str) -> str:
        kept = self.work / f"{name}.json"
        if not kept.exists():
            words = shlex.split(self.command(name))
            command = [part for word in words for part in self.argument(name, word)]
            print(f"{name}: {self.command(name)}", file=sys.stderr)
            try:
                output = subprocess.check_output(command, text=True)
            except subprocess.CalledProcessError:
                if words[1] != "train":
                    raise
                # A training run that was stopped refuses to start afresh.
                output = subprocess.check_output([*command, "--resume"], text=True)
            replace(kept, output)
        return kept.read_text(encoding="utf-8")

    def figure(self, found: re.Match[str]) -> str:
        name, path, ranged, decimals = found[1], found[2], found[3], int(found[4] or 2)
        value: Any = json.loads(self.run(name))
        for key in path.split("."):
            whole, value = value, value[int(key) if isinstance(value, list) else key]
        if isinstance(value, dict):
            text, ends = (
                number(value["value"] - value["against"], decimals, "+"),
                value["interval"],
            )
        else:
            text = number(value, decimals)
            ends = [whole[f"{path}_low"], whole[f"{path}_high"]] if ranged else []
        return text + (
            f" ({', '.join(number(end, decimals) for end in ends)})" if ends else ""
        )


def main() -> None:
    templates = dict(
        TABLE.findall((HERE / "results/tables.md").read_text(encoding="utf-8"))
    )
    parser = argparse.ArgumentParser(
        description="Regenerates the tables of docs/results.md."
    )
    parser.add_argument("binary", type=Path, help="a release build of hearken")
    parser.add_argument(
        "tables", nargs="*", help=f"of {', '.join(templates)} [default: all]"
    )
    parser.add_argument(
        "--peers", type=Path, help="the folder of other systems' replies"
    )
    parser.add_argument("--work", type=Path, default=HERE.parent / "target/results")
    args = parser.parse_intermixed_args()
    if unknown := set(args.tables) - set(templates):
        parser.error(f"no such table: {', '.join(unknown)}")
    jobs = Jobs(args.binary, args.peers, args.work)
    for name in args.tables or templates:
        table = FIGURE.sub(jobs.figure, templates[name])
        page = PAGE.read_text(encoding="utf-8")
        old = next((found for found in TABLE.finditer(page) if found[1] == name), None)
        if old is None:
            raise SystemExit(f"{PAGE} has no table {name}")
        replace(PAGE, page[: old.start(2)] + table + page[old.end(2) :])


if __name__ == "__main__":
    main()
