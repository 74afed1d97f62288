#!/usr/bin/env python3
"""Whether a long conversation, or many of them, make PaiCLI slower or larger. Linux only.

step      from the end of a reply until the next request's headers arrive, in one turn of file reads; the median of 15 turns
memory    resident memory while PaiCLI waits for the model
resume    peak memory of `-c` on a 100 MB ledger, against a ledger with only a full context
list      `sessions` over 5,000 ledgers of 100 MB, against 5,000 short ones
"""

import os
import re
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from harness import Reply, Request, Scratch, model, print_table, scratch

STEPS, LEDGER_BYTES, CONVERSATIONS = 10_000, 100_000_000, 5_000
TIMED_TURNS = 15


@dataclass
class Reader:
    """A model that reads one file, at ever new offsets, until `enough` says so."""

    lines: int
    enough: Callable[[int], bool]
    pid: int = 0
    last: Request | None = None
    gaps: list[float] = field(default_factory=list)
    resident: list[float] = field(default_factory=list)
    peak: float = 0.0

    def __call__(self, request: Request) -> Reply:
        if b'"read_file"' not in request.body or b'"tools"' not in request.body:
            return "The user asked for notes.txt to be read, and the reading goes on."
        self.gaps.append(request.started - self.last.answered if self.last else 0.0)
        self.last = request
        sizes = dict(re.findall(r"(Vm\w+):\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text()))
        self.resident.append(int(sizes["VmRSS"]) / 1024)
        self.peak = int(sizes["VmHWM"]) / 1024
        if self.enough(len(self.gaps)):
            return "Done."
        return [("read_file", {"path": "notes.txt", "offset": len(self.gaps) % 50 + 1, "limit": self.lines})]

    def run(self, place: Scratch, *flags: str) -> "Reader":
        place.work.joinpath("notes.txt").write_text("".join(f"note {n}: {'word ' * 14}\n" for n in range(600)))
        with model(self) as url:
            process = place.start([*flags, "-p", "Read the notes"], url)
            self.pid = process.pid
            stderr = process.communicate()[1]
        if process.returncode:
            sys.exit(stderr[-2000:])
        return self


def ledger_of(place: Scratch) -> Path:
    return next(place.data.glob("sessions/*/*.jsonl"))


def listing_seconds(place: Scratch) -> float:
    ledger = ledger_of(place)
    for n in range(CONVERSATIONS - 1):
        os.link(ledger, ledger.with_stem(f"copy-{n}"))
    return statistics.median(place.run(["sessions", "--json"])[0] for _ in range(5))


def step_ms() -> tuple[float, float]:
    """The time of the steps around the 10th, and around the 1,000th, in one turn."""
    with scratch() as place:
        gaps = Reader(1, lambda step: step > 1010).run(place).gaps
    return statistics.median(gaps[5:16]) * 1e3, statistics.median(gaps[995:1006]) * 1e3


def main() -> None:
    early, late = zip(*(step_ms() for _ in range(TIMED_TURNS)), strict=True)
    rows = [("step 10 → step 1,000, ms", statistics.median(early), statistics.median(late))]
    with scratch() as place:
        run = Reader(1, lambda step: step > STEPS).run(place)
        rows.append(("memory in steps 1-5,000 → 5,001-10,000, MiB", max(run.resident[:5000]), max(run.resident[5000:])))
    with scratch() as short, scratch() as long:
        Reader(500, lambda step: step > 8).run(short)
        Reader(500, lambda _: ledger_of(long).stat().st_size > LEDGER_BYTES).run(long)
        small, large = (Reader(1, lambda _: True).run(place, "-c").peak for place in (short, long))
        rows.append(("resume of a short → a 100 MB ledger, MiB", small, large))
        rows.append(
            ("list of 5,000 short → 100 MB ledgers, ms", listing_seconds(short) * 1e3, listing_seconds(long) * 1e3)
        )
    print_table(["measure", "small", "large", "ratio"], [(*row, row[2] / row[1]) for row in rows])


if __name__ == "__main__":
    main()
