"""Runs the adapter under the real Harbor, with a stand-in for the container and a scripted model.

Usage: check.py PAICLI. It shows that the parts fit together, and gives no score.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, override

TEST = 'if grep -qx hello "$ROOT/app/greeting"; then echo 1; else echo 0; fi > "$ROOT/logs/verifier/reward.txt"'
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 0}}


class Model(BaseHTTPRequestHandler):
    """Writes the greeting if the task is the one named `solved`, and then says that it is done."""

    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        delta: dict[str, Any] = {"content": "Done."}
        if messages[-1]["role"] == "user" and "Task: solved" in messages[-1]["content"]:
            call = {"name": "execute_command", "arguments": json.dumps({"command": "echo hello > greeting"})}
            delta = {"tool_calls": [{"index": 0, "id": "1", "type": "function", "function": call}]}
        event = {"choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}], "usage": USAGE}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n".encode())

    @override
    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the output to Harbor's own."""


def write_task(folder: Path) -> None:
    files = {
        "task.toml": 'version = "1.0"\n',
        "instruction.md": f"Task: {folder.name}. Write hello into the file greeting.\n",
        "environment/Dockerfile": "FROM scratch\n",
        "tests/test.sh": f"#!/bin/bash\n{TEST}\n",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run_harbor(binary: Path, scratch: Path, port: int) -> None:
    price = {"currency": "USD", "input": 2, "output": 10}
    provider = {"baseUrl": f"http://127.0.0.1:{port}/v1", "models": {"model": {"price": price}}}
    settings = scratch / "config.json"
    settings.write_text(json.dumps({"providers": {"scripted": provider}}))
    command = [str(Path(sys.executable).with_name("harbor")), "run", "--path", "tasks", "--jobs-dir", "jobs"]
    command += ["--agent", "paicli_harbor:PaiCLI", "--env", "local_environment:LocalEnvironment"]
    command += ["--model", "scripted/model", "--ak", f"binary={binary}", "--ak", f"settings={settings}"]
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(scratch),
        "PYTHONPATH": str(Path(__file__).resolve().parent),
        "PYTHONDONTWRITEBYTECODE": "1",
        # Neither Harbor nor its price library may call out.
        "HARBOR_TELEMETRY": "off",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    subprocess.run(command, cwd=scratch, env=environment, stdin=subprocess.DEVNULL, check=True)


def main() -> None:
    server = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name in ("solved", "claimed"):
            write_task(scratch / "tasks" / name)
        run_harbor(Path(sys.argv[1]).resolve(), scratch, server.server_port)
        for name, reward, requests in (("solved", 1, 2), ("claimed", 0, 1)):
            [file] = scratch.glob(f"jobs/*/{name}__*/result.json")
            trial = json.loads(file.read_text())
            spent = trial["agent_result"]
            assert trial["exception_info"] is None, trial["exception_info"]
            assert trial["verifier_result"]["rewards"] == {"reward": reward}, trial["verifier_result"]
            assert (spent["n_input_tokens"], spent["n_output_tokens"]) == (1000 * requests, 100 * requests), spent
            assert math.isclose(spent["cost_usd"], 0.003 * requests), spent
    print("Harbor ran both trials, and has their rewards, tokens and cost.")


if __name__ == "__main__":
    main()
