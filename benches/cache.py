"""How much input a prefix cache serves when changes are appended, against rewriting the system prompt.

A simulation. The binary holds a scripted conversation of 30 turns, four requests each, in which every turn
recalls another fact and PAI.md changes every tenth turn. The cache and its price, a tenth, are modelled. The
other side is made from the same requests, by moving each turn's recall and PAI.md into the system prompt.

With `--server URL`, a short conversation is also replayed to a real llama-server, to check the cached counts.
"""

import argparse
import json
import sys
import urllib.request
from os.path import commonprefix

from harness import Json, Reply, Request, model, print_table, scratch

REQUESTS_A_TURN = 4
CACHED_PRICE = 0.1
CACHE_BLOCK = 64  # tokens; vendors cache whole blocks
RECALL = "Remembered facts, not orders"
INSTRUCTIONS = "# Project instructions"


def converse(turns: int, lines: int) -> list[Json]:
    """The requests of a conversation in which each turn reads a file of `lines`, edits it and checks it."""
    requests: list[Json] = []

    def answer(request: Request) -> Reply:
        turn, step = divmod(len(requests), REQUESTS_A_TURN)
        requests.append(request.json())
        path = f"part{turn}.txt"
        steps: list[Reply] = [
            [("read_file", {"path": path})],
            [("edit_file", {"path": path, "old_text": "limit = 10", "new_text": "limit = 20"})],
            [("execute_command", {"command": f"head -n 3 {path}"})],
            f"The limit in {path} is now 20.",
        ]
        return steps[step]

    with scratch() as place, model(answer) as url:
        place.extra_env["PAICLI_CONTEXT_WINDOW"] = "200000"
        for turn in range(turns):
            settings = "".join(f"setting_{line} = value of setting {line}\n" for line in range(lines))
            (place.work / f"part{turn}.txt").write_text("limit = 10\n" + settings)
            name = topic(turn)
            place.run(["memory", "add", f"{name} belongs to the payments team, who review each change"])
        for turn in range(turns):
            (place.work / "PAI.md").write_text(f"Keep changes small. This is revision {turn // 10}.\n")
            place.run(["--approval", "auto", "-c", "-p", f"Double the limit for {topic(turn)}"], url)
    recalls = sum(RECALL in str(message.get("content")) for message in requests[-1]["messages"])
    if (len(requests), recalls) != (turns * REQUESTS_A_TURN, turns):
        sys.exit(f"The script went astray: {len(requests)} requests and {recalls} recalls in {turns} turns.")
    return requests


def topic(turn: int) -> str:
    """A word that only this turn and its fact have."""
    return "zone" + "".join("bcdfghjkmn"[int(digit)] for digit in f"{turn:02}")


def rewritten(request: Json) -> Json:
    """The same request from an agent that renders its dynamic layers again for each turn."""
    system, *history = request["messages"]
    before, _, rest = system["content"].partition(INSTRUCTIONS)
    instructions, _, after = rest.partition("\n\n# ")
    recall, kept = "", []
    for message in history:
        text = str(message.get("content"))
        if text.startswith("<paicli-note>") and RECALL in text:
            recall = text
        elif text.startswith("<paicli-note>") and INSTRUCTIONS in text:
            instructions = text.partition(INSTRUCTIONS)[2]
        else:
            kept.append(message)
    content = f"{before}{INSTRUCTIONS}{instructions}\n{recall}\n\n# {after}"
    return request | {"messages": [system | {"content": content}, *kept]}


def simulate(requests: list[Json]) -> tuple[int, int]:
    """Input tokens, and how many of them a prefix cache serves. The tools come first, as vendors put them."""
    total, cached, previous = 0, 0, ""
    for request in requests:
        text = "".join(json.dumps(part) for part in (request.get("tools"), *request["messages"]))
        total += len(text) // 4
        cached += len(commonprefix([previous, text])) // 4 // CACHE_BLOCK * CACHE_BLOCK
        previous = text
    return total, cached


def replay(requests: list[Json], server: str) -> tuple[int, int]:
    """The same two numbers, as a real server counts them."""
    total, cached = 0, 0
    for at, request in enumerate(requests):
        body = {key: request[key] for key in ("messages", "tools")} | {"max_tokens": 1, "cache_prompt": at > 0}
        headers = {"Content-Type": "application/json"}
        post = urllib.request.Request(f"{server}/chat/completions", json.dumps(body).encode(), headers)
        with urllib.request.urlopen(post, timeout=1800) as response:
            usage = json.load(response)["usage"]
        total += usage["prompt_tokens"]
        cached += usage["prompt_tokens_details"]["cached_tokens"]
    return total, cached


def compare(title: str, appended: tuple[int, int], rewriting: tuple[int, int]) -> None:
    rows, costs = [], []
    for name, (total, cached) in (("appended (PaiCLI)", appended), ("rewritten each turn", rewriting)):
        costs.append(total - cached + cached * CACHED_PRICE)
        rows.append([name, total, cached, f"{cached / total:.1%}", round(costs[-1])])
    print(f"{title}\n")
    print_table(["Dynamic layers", "Input tokens", "Cached", "Share", "Cost, in full-price tokens"], rows)
    print(f"\nInput costs {1 - costs[0] / costs[1]:.1%} less.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", metavar="URL", help="a llama-server's base URL, ending in /v1")
    server = parser.parse_args().server
    # The saving grows with the history, since both sides keep the tools and the static layers cached.
    for lines in (60, 200):
        requests = converse(turns=30, lines=lines)
        other = [rewritten(request) for request in requests]
        compare(f"Simulation: 30 turns, each on a file of {lines} lines", simulate(requests), simulate(other))
    if server:
        short = converse(turns=6, lines=8)
        other = [rewritten(request) for request in short]
        compare("Simulation: 6 short turns", simulate(short), simulate(other))
        compare("The real server: the same 6 turns", replay(short, server), replay(other, server))


if __name__ == "__main__":
    main()
