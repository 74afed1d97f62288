"""What one command step costs with and without the sandbox, and the memory that a very large call takes. Linux only."""

import argparse
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from statistics import median
from time import perf_counter

from harness import Call, Reply, Request, model, print_table, scratch

# The first two run the same builtin. Only the second is judged to write, so it also pays for a snapshot.
CASES = [
    ("only reads", "echo {}", []),
    ("may write", "declare step={}", []),
    ("may write, 100 protected files", "declare step={}", ["--protect", "./db"]),
]


def step_ms(command: str, flags: list[str], steps: int) -> float:
    """The median time from a reply with one command to the next request."""
    requests: list[Request] = []

    def answer(request: Request) -> Reply:
        requests.append(request)
        return [("execute_command", {"command": command.format(len(requests))})] if len(requests) <= steps else "done"

    with scratch() as place, model(answer) as url:
        (place.work / "db").mkdir()
        for number in range(100):
            (place.work / "db" / f"{number}.sql").write_text("select 1;\n" * 100)
        place.run(["-p", "go", "--approval", "auto", *flags], url)
    results = [message["content"] for message in requests[-1].json()["messages"] if message["role"] == "tool"]
    if len(results) != steps or not all(result.startswith("Exit code 0") for result in results):
        sys.exit(f"The commands did not run: {results[:1]}")
    return 1000 * median(after.started - before.answered for before, after in pairwise(requests))


def bare_bash_ms(runs: int) -> float:
    def once() -> float:
        started = perf_counter()
        subprocess.run(["bash", "-c", "echo 1"], stdin=subprocess.DEVNULL, capture_output=True, check=True)
        return perf_counter() - started

    return 1000 * median(once() for _ in range(runs))


def peak_mib(call: Call, file_lines: int = 0) -> tuple[float, float]:
    """The peak resident memory and the seconds of a turn with this one call, beside a file of that many lines.

    It is read from /proc, since the figure that `wait4` gives includes this script's own memory.
    """
    peaks: list[float] = []

    def answer(request: Request) -> Reply:
        sizes = dict(re.findall(r"(Vm\w+):\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()))
        peaks.append(int(sizes["VmHWM"]) / 1024)
        if len(peaks) == 1:
            return [call]
        results.extend(message["content"] for message in request.json()["messages"] if message["role"] == "tool")
        return "done"

    results: list[str] = []
    with scratch() as place, model(answer) as url:
        (place.work / "lines.txt").write_text("a\n" * file_lines)
        started = perf_counter()
        process = place.start(["-p", "go", "--approval", "auto"], url)
        process.communicate()
    if process.returncode or not results or not results[0].startswith(("Exit code 0", "Changed")):
        sys.exit(f"The turn with {call} failed: {results[:1]}")
    return peaks[-1], perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--flood-mb", type=int, default=200)
    options = parser.parse_args()

    bash = bare_bash_ms(options.steps)
    rows = []
    for name, command, flags in CASES:
        off, on = (step_ms(command, [*flags, "--sandbox", mode], options.steps) for mode in ("off", "required"))
        rows.append((name, bash, off, on, on / off))
    print_table(["Command step", "bash alone, ms", "No sandbox, ms", "Sandbox, ms", "Ratio"], rows)

    size = options.flood_mb * 10**6
    floods = [
        ("one line", "echo 1"),
        (f"{options.flood_mb} MB of short lines", f"yes 写入完成 | head -c {size}"),
        (f"{options.flood_mb} MB in one line", f"head -c {size} /dev/zero | tr '\\0' x"),
    ]
    peaks = [(f"output: {name}", *peak_mib(("execute_command", {"command": command}))) for name, command in floods]
    edit = ("edit_file", {"path": "lines.txt", "old_text": "a", "new_text": "b", "replace_all": True})
    peaks.append(("replace_all on 7 million lines, 14 MB", *peak_mib(edit, 7_000_000)))
    print()
    print_table(["Call", "Peak memory, MiB", "Seconds"], peaks)


if __name__ == "__main__":
    main()
