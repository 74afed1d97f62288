#!/usr/bin/env python3
"""Harness overhead of terminal coding agents, side by side, against a scripted model.

    ./install-peers.sh DIR
    PEERS_DIR=DIR [PAICLI_BIN=path/to/paicli] ./peers.py [--runs N] [--only a,b] [--json FILE]

Linux only. Everything runs in a new network namespace that has only loopback, and each agent
gets an empty environment, its own scratch HOME and a small git repository. Approvals, the peers'
sandboxes, update checks and telemetry are off; everything else is at its default. One discarded turn warms
each HOME; agents then take turns and medians are reported. Every measurement runs at least once;
slow ones stop repeating as --budget runs out, and `n` counts the runs (turn/echo/loop).

    request   launch until the first request for the user's prompt has arrived
    turn      launch until exit, for a turn with one answer and no tool call
    first     body size of that first request
    side      other model requests in that turn (titles, memory extraction)
    step      end of a response until the next request, in a loop of 50 `tee` calls, which may write
    lost      steps whose output never reached the model (a run fails if half are lost)
    prefix    mean share of a loop request (tools + messages) that repeats the start of the last
    breaks    loop requests that do not start with the whole of the last one
    RSS       peak RSS (VmHWM) summed over the live process tree, read at every loop request:
              at the first, and the highest
    echo      launch in a pty until a typed character is drawn (retyped until it is)
"""

import argparse
import ctypes
import fcntl
import json
import math
import os
import pty
import re
import select
import signal
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, pairwise, product
from pathlib import Path
from time import perf_counter as now
from typing import Any

Json = dict[str, Any]
Call = tuple[str, Json]  # tool name, arguments
PROMPT, ANSWER, MODEL, KEY = "Look at the notes", "Finished-looking", "mock-model", "mock-key"
STEPS, TIMEOUT = 50, 90


@dataclass
class Agent:
    name: str
    tui: list[str]  # command line of the interactive mode
    headless: list[str]  # added to `tui`, followed by the prompt
    shell: Callable[[str], Call]  # how the model runs a command
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str | Json] = field(default_factory=dict)  # written under HOME


def agents(peers: Path, url: str) -> list[Agent]:
    """The contestants. `$HOME` in env values and files stands for the scratch HOME."""

    def npm(pattern: str) -> str:
        return str(min((peers / "node_modules").glob(pattern), default=pattern))

    codex_config = f"""
        model = "{MODEL}"
        model_provider = "mock"
        approval_policy = "never"
        sandbox_mode = "danger-full-access"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        projects."$HOME/work".trust_level = "trusted"
        model_providers.mock = {{ name = "mock", base_url = "{url}", env_key = "MOCK_KEY" }}
        [features]  # these fetch catalogues or updates
        api_key_model_discovery = false
        apps = false
        daemon_auto_start = false  # the TUI's daemon brings an updater with it
        in_app_updates = false
        plugins = false
        remote_plugin = false
    """

    def codex(name: str, binary: str) -> Agent:
        return Agent(
            name,
            [npm(binary)],
            ["exec"],
            lambda c: ("exec_command", {"cmd": c}),
            {"MOCK_KEY": KEY},
            {".codex/config.toml": codex_config},
        )

    table = [
        codex("codex", "@openai/codex-linux-*/vendor/*/bin/codex"),
        codex("codex-npm", ".bin/codex"),
        Agent(
            "opencode",
            [npm("opencode-linux-*64/bin/opencode"), "--pure"],
            ["run"],
            lambda c: ("bash", {"command": c, "description": "Read a note"}),
            {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_LSP_DOWNLOAD": "1", "npm_config_offline": "true"},
            {
                ".config/opencode/opencode.json": {
                    "model": f"mock/{MODEL}",
                    "autoupdate": False,
                    "share": "disabled",
                    "provider": {
                        "mock": {
                            "npm": "@ai-sdk/openai-compatible",
                            "models": {MODEL: {}},
                            "options": {"baseURL": url, "apiKey": KEY},
                        }
                    },
                },
                # As after a first start online; otherwise every start retries an npm install.
                ".config/opencode/node_modules/.keep": "",
                ".config/opencode/package-lock.json": {
                    "packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}
                },
            },
        ),
        Agent(
            "pi",
            [npm(".bin/pi"), "--model", f"mock/{MODEL}"],
            ["-p"],
            lambda c: ("bash", {"command": c}),
            {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"},
            {
                ".pi/agent/models.json": {
                    "providers": {
                        "mock": {"baseUrl": url, "api": "openai-completions", "apiKey": KEY, "models": [{"id": MODEL}]}
                    }
                }
            },
        ),
    ]
    if binary := os.environ.get("PAICLI_BIN"):
        table.insert(
            0,
            Agent(
                "paicli",
                [os.path.abspath(binary), "--approval", "auto"],
                ["-p"],
                lambda c: ("execute_command", {"command": c}),
                {"PAICLI_HOME": "$HOME/.paicli", "PAICLI_BASE_URL": url, "PAICLI_API_KEY": KEY, "PAICLI_MODEL": MODEL},
            ),
        )
    return table


# ---- The scripted model ----


def chat_events(n: int, reply: Call | str) -> list[Json]:
    delta: Json = (
        {"content": reply}
        if isinstance(reply, str)
        else {
            "tool_calls": [
                {
                    "index": 0,
                    "id": f"call_{n}",
                    "type": "function",
                    "function": {"name": reply[0], "arguments": json.dumps(reply[1])},
                }
            ]
        }
    )
    head = {"id": f"chat_{n}", "object": "chat.completion.chunk", "created": 1, "model": MODEL}
    finish = "stop" if isinstance(reply, str) else "tool_calls"
    return [
        head | {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta}]},
        head
        | {
            "choices": [{"index": 0, "delta": {}, "finish_reason": finish}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
        },
    ]


def responses_events(n: int, reply: Call | str) -> list[Json]:
    item: Json = {"id": f"item_{n}"} | (
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
        if isinstance(reply, str)
        else {"type": "function_call", "call_id": f"call_{n}", "name": reply[0], "arguments": json.dumps(reply[1])}
    )
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return [
        {"type": "response.created", "response": {"id": f"resp_{n}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{n}", "usage": usage}},
    ]


@dataclass
class Exchange:
    body: bytes
    arrived: float
    answered: float


@dataclass
class Script:
    """One turn: `steps` shell calls, then the answer."""

    agent: Agent
    steps: int = 0
    on_request: Callable[[], None] = lambda: None
    log: list[Exchange] = field(default_factory=list)
    side: int = 0

    @property
    def lost(self) -> int:
        return self.steps - sum(f"content-{n}-end".encode() in e.body for n, e in enumerate(self.log[1:]))

    def reply(self, body: bytes) -> Call | str | None:
        """The next move, or None if this request is not part of the user's turn."""
        shell, n = self.agent.shell, len(self.log)
        if n > self.steps or f'"{shell("")[0]}"'.encode() not in body:
            return None
        return shell(f"tee /dev/null <note{n}.txt") if n < self.steps else ANSWER


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    ids = count()
    script: Script

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        arrived, script = now(), self.script
        script.on_request()
        reply = script.reply(body)
        chat = self.path.endswith("/chat/completions")
        events = (chat_events if chat else responses_events)(next(self.ids), reply or "Nothing")
        sse = "".join(f"data: {json.dumps(e)}\n\n" for e in events) + "data: [DONE]\n\n" * chat
        if reply is None:
            script.side += 1
        else:  # Stamped before the write: the agent may get the CPU first afterwards.
            script.log.append(Exchange(body, arrived, now()))
        self.wfile.write(
            f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {len(sse)}\r\n\r\n{sse}".encode()
        )

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass


# ---- Processes ----


def isolate() -> None:
    """Re-executes this script in a new network namespace, with loopback up and nothing else."""
    if os.environ.get("PEERS_ISOLATED") != str(os.getpid()):
        os.environ["PEERS_ISOLATED"] = str(os.getpid())
        os.execvp("unshare", ["unshare", "-rn" if os.geteuid() else "-n", sys.executable, *sys.argv])
    with socket.socket() as s:
        fcntl.ioctl(s, 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
    ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER: daemons stay in our tree


def descendants(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for task in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError):
                for child in map(int, Path(f"/proc/{pid}/task/{task}/children").read_text().split()):
                    yield child
                    yield from descendants(child)


def tree_peak_mib() -> float:
    kib = 0
    for pid in descendants(os.getpid()):
        with suppress(OSError):
            flags = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[6])
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
            if peak and not flags & 0x40:  # PF_FORKNOEXEC would count its parent's pages twice
                kib += int(peak[1])
    return kib / 1024


@dataclass
class Seat:
    """An agent with its scratch HOME."""

    agent: Agent
    home: Path
    path: str

    @property
    def env(self) -> dict[str, str]:
        own = {k: v.replace("$HOME", str(self.home)) for k, v in self.agent.env.items()}
        return {
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "PATH": self.path,
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
        } | own

    def prepare(self) -> None:
        notes = {f"work/note{n}.txt": f"content-{n}-end\n" for n in range(STEPS)}
        for name, content in (self.agent.files | notes | {"tmp/.keep": ""}).items():
            text = content if isinstance(content, str) else json.dumps(content)
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(text.replace("$HOME", str(self.home)))
        for args in (
            "init -q",
            "config user.name bench",
            "config user.email bench@localhost",
            "add .",
            "commit -qm notes",
        ):
            subprocess.run(["git", *args.split()], cwd=self.home / "work", env=self.env, check=True)

    @contextmanager
    def launch(self, argv: list[str], **io: Any) -> Iterator[subprocess.Popen[bytes]]:
        process = subprocess.Popen(argv, cwd=self.home / "work", env=self.env, **io)
        watchdog = threading.Timer(TIMEOUT, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()
            process.wait()
            while left := list(descendants(os.getpid())):
                for pid in left:
                    with suppress(OSError):
                        os.kill(pid, signal.SIGKILL)
                        os.waitpid(pid, 0)


# ---- Measurements ----


def headless(seat: Seat, script: Script) -> tuple[float, float]:
    """Runs one turn and checks that it really happened. Returns its start and end times."""
    Handler.script = script
    with tempfile.TemporaryFile() as out:
        start = now()
        with seat.launch(
            [*seat.agent.tui, *seat.agent.headless, PROMPT],
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=out,
            start_new_session=True,
        ) as process:
            status, end = process.wait(), now()
        out.seek(0)
        output = out.read().decode(errors="replace")
    if status or script.lost > script.steps / 2 or ANSWER not in output:
        raise RuntimeError(f"exit {status}, {script.lost} tool results lost: {output[-600:]}")
    return start, end


def turn(seat: Seat) -> dict[str, float]:
    script = Script(seat.agent)
    start, end = headless(seat, script)
    return {
        "request ms": (script.log[0].arrived - start) * 1e3,
        "turn ms": (end - start) * 1e3,
        "first bytes": len(script.log[0].body),
        "side": script.side,
    }


def cacheable(body: bytes) -> str:
    """What a provider's prompt cache sees, in order, with the agent's own key order."""
    request = json.loads(body)
    parts = [request.get("tools"), request.get("instructions"), *(request.get("messages") or request["input"])]
    return "".join(json.dumps(part) for part in parts)


def loop(seat: Seat) -> dict[str, float]:
    peaks: list[float] = []  # Read while the agent waits for the model, so outside `step`.
    script = Script(seat.agent, STEPS, lambda: peaks.append(tree_peak_mib()))
    headless(seat, script)
    pairs = list(pairwise(cacheable(e.body) for e in script.log))
    return {
        "step ms": statistics.median(b.arrived - a.answered for a, b in pairwise(script.log)) * 1e3,
        "prefix %": statistics.mean(len(os.path.commonprefix(p)) / len(p[1]) for p in pairs) * 100,
        "breaks": sum(not b.startswith(a) for a, b in pairs),
        "lost": script.lost,
        "RSS first MiB": peaks[0],
        "RSS loop MiB": max(peaks),
    }


# What a terminal answers, so that no agent is timed waiting for a reply.
TERMINAL = {
    b"\x1b[6n": b"\x1b[1;1R",
    b"\x1b]10;?": b"\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
    b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x1b\\",
    b"\x1b[c": b"\x1b[?62;22c",
}


def echo(seat: Seat) -> dict[str, float]:
    Handler.script = Script(seat.agent)
    key, screen, typed = "ж".encode(), b"", 0.0
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (40, 120))
    mode = termios.tcgetattr(slave)
    mode[3] &= ~termios.ECHO  # Only the agent's echo counts, not the kernel's.
    termios.tcsetattr(slave, termios.TCSANOW, mode)
    start = now()
    with (
        open(master, "r+b", 0) as terminal,
        open(slave, "r+b", 0) as tty,
        seat.launch(["setsid", "--ctty", *seat.agent.tui], stdin=tty, stdout=tty, stderr=tty) as process,
    ):
        while key not in screen:
            if process.poll() is not None:
                raise RuntimeError(f"no echo: {screen[-600:]!r}")
            # Keys wait for raw mode and slow down, so that a slow starter faces no big backlog.
            due = now() - typed > max(0.01, (now() - start) / 30)
            if due and not termios.tcgetattr(tty)[3] & termios.ICANON:
                terminal.write(key)
                typed = now()
            if select.select([terminal], [], [], 0.001)[0]:
                chunk = terminal.read(65536)
                screen += chunk
                terminal.write(b"".join(a for query, a in TERMINAL.items() if query in chunk))
        return {"echo ms": (now() - start) * 1e3}


COLUMNS = {
    "request ms": 0,
    "turn ms": 0,
    "first bytes": 0,
    "side": 0,
    "step ms": 1,
    "lost": 0,
    "prefix %": 1,
    "breaks": 0,
    "RSS first MiB": 0,
    "RSS loop MiB": 0,
    "echo ms": 0,
}  # decimals
Samples = dict[str, dict[str, list[float]]]  # agent, column, values


def compare(seats: list[Seat], runs: int, deadline: float) -> tuple[Samples, bool]:
    """Returns the samples, and whether every run succeeded."""
    samples: Samples = {seat.agent.name: defaultdict(list) for seat in seats}
    took: dict[tuple[str, str], float] = {}  # the last duration; infinite after a failure
    for run in range(runs + 1):
        print(f"round {run}" if run else "warm-up", file=sys.stderr)
        for measure, seat in product((turn, echo, loop) if run else (turn,), seats):
            cell, start = (seat.agent.name, measure.__name__), now()
            if run > 1 and took[cell] > (deadline - start) / 6:
                continue
            try:
                values = measure(seat)
                took[cell] = now() - start
            except (OSError, RuntimeError) as error:
                print("FAILED", *cell, error, file=sys.stderr)
                values, took[cell] = {}, math.inf
            if run:
                for column, value in values.items():
                    samples[seat.agent.name][column].append(value)
    return samples, math.inf not in took.values()


def report(samples: Samples) -> None:
    print("| agent |", " | ".join(COLUMNS), "| n |\n|---|" + "--:|" * (len(COLUMNS) + 1))
    for name, row in samples.items():
        cells = [f"{statistics.median(row[c]):.{d}f}" if c in row else "-" for c, d in COLUMNS.items()]
        n = "/".join(str(len(row.get(c, ()))) for c in ("turn ms", "echo ms", "RSS first MiB"))
        print("|", " | ".join([name, *cells, n]), "|")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peers", nargs="?", type=Path, default=os.environ.get("PEERS_DIR"))
    parser.add_argument("--runs", type=int, default=7, help="most runs of each measurement")
    parser.add_argument("--budget", type=float, default=280, help="seconds to aim for in all")
    parser.add_argument("--only", help="agent names, separated by commas")
    parser.add_argument("--json", type=Path, help="write every sample here")
    args = parser.parse_args()
    if not args.peers:
        parser.error("give the peers' folder, or set PEERS_DIR")
    isolate()
    peers, deadline = args.peers.resolve(), now() + args.budget
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    # Not in the system's temporary folder: codex will not set itself up there.
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=peers) as scratch:
        seats = [
            Seat(a, Path(scratch, a.name), f"{peers}/node/bin:{os.defpath}")
            for a in agents(peers, f"http://127.0.0.1:{server.server_port}/v1")
            if not args.only or a.name in args.only.split(",")
        ]
        for seat in seats:
            seat.prepare()
        samples, ok = compare(seats, args.runs, deadline)
    report(samples)
    if args.json:
        args.json.write_text(json.dumps(samples, indent=1) + "\n")
    return 0 if ok else 1


if __name__ == "__main__":
    sys.exit(main())
