"""What the benchmarks share: a scripted model on loopback, and the binary in a scratch home."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from time import perf_counter
from typing import Any

Json = dict[str, Any]
Call = tuple[str, Json]  # tool name, arguments
Reply = str | list[Call]
CALL_IDS = count()


def binary() -> str:
    path = Path(os.environ.get("PAICLI_BIN", Path(__file__).parent.parent / "target/release/paicli"))
    if not path.is_file():
        sys.exit(f"{path} is missing. Run `cargo build --release --features bench`, or set PAICLI_BIN.")
    return str(path.resolve())


class RefusedError(Exception):
    """Raised by a scripted model to answer with HTTP 400."""


@dataclass
class Request:
    body: bytes
    started: float  # its headers had arrived
    arrived: float  # its body had arrived
    answered: float = 0.0

    def json(self) -> Json:
        parsed: Json = json.loads(self.body)
        return parsed


def stream_of(reply: Reply) -> bytes:
    delta: Json = {"content": reply}
    if not isinstance(reply, str):
        functions = ({"name": name, "arguments": json.dumps(arguments)} for name, arguments in reply)
        calls = [{"index": i, "id": f"call_{next(CALL_IDS)}", "function": f} for i, f in enumerate(functions)]
        delta = {"tool_calls": calls}
    choice = {"index": 0, "delta": delta, "finish_reason": "stop" if isinstance(reply, str) else "tool_calls"}
    return f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode()


@contextmanager
def model(answer: Callable[[Request], Reply]) -> Iterator[str]:
    """Serves `answer`, a thread for each connection, and yields the base URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            started = perf_counter()
            request = Request(self.rfile.read(int(self.headers["Content-Length"])), started, perf_counter())
            if not self.path.endswith("/chat/completions"):
                self.send_error(404)
                return
            try:
                stream = stream_of(answer(request))
            except RefusedError:
                self.send_error(400)
                return
            head = f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {len(stream)}\r\n\r\n"
            request.answered = perf_counter()
            self.wfile.write(head.encode() + stream)

        def handle(self) -> None:
            with suppress(ConnectionError):
                super().handle()

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


@dataclass
class Scratch:
    root: Path
    extra_env: dict[str, str] = field(default_factory=dict)

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def data(self) -> Path:
        """PAICLI_HOME."""
        return self.root / "data"

    def env(self, url: str | None = None) -> dict[str, str]:
        env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "PAICLI_HOME": str(self.data)}
        env |= {"HOME": str(self.root / "home"), "TMPDIR": str(self.root / "tmp")}
        # Without these, a program on Windows finds neither the network nor other programs.
        env |= {name: os.environ[name] for name in ("SYSTEMROOT", "PATHEXT", "TEMP") if os.name == "nt"}
        return env | ({"PAICLI_BASE_URL": url, "PAICLI_MODEL": "scripted"} if url else {}) | self.extra_env

    def start(self, arguments: Sequence[str], url: str | None = None) -> subprocess.Popen[str]:
        pipe = subprocess.PIPE
        command = [binary(), *arguments]
        return subprocess.Popen(
            command,
            cwd=self.work,
            env=self.env(url),
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            encoding="utf-8",
        )

    def run(self, arguments: Sequence[str], url: str | None = None) -> tuple[float, str]:
        """Returns the seconds taken and stdout. A failed run ends the benchmark."""
        started = perf_counter()
        process = self.start(arguments, url)
        stdout, stderr = process.communicate()
        if process.returncode:
            sys.exit(f"paicli {' '.join(arguments)} exited with {process.returncode}: {stderr[-2000:]}")
        return perf_counter() - started, stdout


@contextmanager
def scratch(parent: Path | None = None) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="paicli-bench-", dir=parent) as root:
        for name in ("work", "home", "tmp"):
            Path(root, name).mkdir()
        yield Scratch(Path(root).resolve())


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints Markdown."""
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row), "|")
