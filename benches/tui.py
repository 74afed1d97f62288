"""The terminal interface: the cost of a frame and of streaming, the first echo, and CPU use when idle.

Needs a binary built with `--features bench`. The idle figures are read from /proc, so they need Linux.
"""

import os
import pty
import select
import subprocess
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from time import perf_counter

from harness import Scratch, binary, model, print_table, scratch

STARTS = 21
IDLE_SECONDS = 10
SETTLE_SECONDS = 15  # the runtime's spare threads end after ten


@dataclass
class Terminal:
    fd: int
    pid: int
    started: float

    def read_until(self, text: str) -> None:
        seen = b""
        while text.encode() not in seen:
            if not select.select([self.fd], [], [], 30)[0]:
                sys.exit(f"Gave up waiting for {text!r} after {seen[-500:]!r}")
            seen += os.read(self.fd, 1 << 16)

    def read_for(self, seconds: float) -> int:
        """Returns how many bytes were written in that time."""
        size, end = 0, perf_counter() + seconds
        while select.select([self.fd], [], [], max(0.0, end - perf_counter()))[0]:
            size += len(os.read(self.fd, 1 << 16))
        return size


@contextmanager
def terminal(command: list[str], home: Scratch, url: str, typed: str = "") -> Iterator[Terminal]:
    """A terminal that answers no query and echoes nothing itself. `typed` is there before the program starts."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (30, 100))
    modes = termios.tcgetattr(theirs)
    modes[3] &= ~(termios.ECHO | termios.ICANON)
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    os.write(ours, typed.encode())
    env, started = home.env(url) | {"TERM": "xterm-256color"}, perf_counter()
    with subprocess.Popen(
        command, cwd=home.work, env=env, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    ) as process:
        try:
            yield Terminal(ours, process.pid, started)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def first_echo_ms(command: list[str], home: Scratch, url: str) -> float:
    with terminal(command, home, url, typed="好") as screen:
        screen.read_until("好")
        return (perf_counter() - screen.started) * 1000


def cpu_ns_and_wakeups(pid: int) -> tuple[int, int]:
    threads = [path.read_text().split() for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(fields[0]) for fields in threads), sum(int(fields[2]) for fields in threads)


def main() -> None:
    with scratch() as home, model(lambda _: "Answered.") as url:
        print(home.run(["bench", "tui"])[1])

        echoes = [[first_echo_ms(command, home, url) for command in ([binary()], ["cat"])] for _ in range(STARTS)]
        ours, floor = (median(times) for times in zip(*echoes, strict=True))
        print_table(["From start to the first key's echo", "Median ms"], [["paicli", ours], ["cat", floor]])
        print()

        with terminal([binary(), "hello"], home, url) as screen:
            screen.read_until("Answered.")
            screen.read_for(SETTLE_SECONDS)
            before = cpu_ns_and_wakeups(screen.pid)
            written = screen.read_for(IDLE_SECONDS)
            after = cpu_ns_and_wakeups(screen.pid)
        idle = [f"{IDLE_SECONDS} s", (after[0] - before[0]) / 1e6, after[1] - before[1], written]
        print_table(["Idle after a turn", "CPU ms", "Wake-ups", "Bytes written"], [idle])


if __name__ == "__main__":
    main()
