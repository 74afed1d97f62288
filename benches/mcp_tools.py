#!/usr/bin/env python3
"""What MCP tools add to the first request, with the tool search and with every schema sent."""

import json
import sys
from pathlib import Path

from harness import Json, Reply, Request, model, print_table, scratch

LIMIT = 2000
VERBS = ["list", "get", "create", "update", "delete", "search", "export", "archive", "assign", "approve"]
NOUNS = ["invoice", "order", "customer", "ticket", "shipment", "refund", "product", "coupon", "warehouse", "review"]
NOUNS += ["supplier", "payment", "contract", "campaign", "report", "employee", "project", "budget", "asset", "lease"]


def tool(number: int) -> Json:
    verb, noun = VERBS[number % len(VERBS)], NOUNS[number // len(VERBS)]
    fields = {
        "id": {"type": "string", "description": f"The {noun}'s identifier, as its page shows it"},
        "fields": {"type": "array", "items": {"type": "string"}, "description": "The fields to return; all if empty"},
        "limit": {"type": "integer", "description": "The most rows to return, from 1 to 100"},
    }
    return {
        "name": f"{verb}_{noun}",
        "description": f"Use this to {verb} a {noun} in the account. It returns the {noun} with its state and owner.",
        "inputSchema": {"type": "object", "properties": fields, "required": ["id"]},
    }


def tools(server: int, servers: int, total: int) -> list[Json]:
    return [tool(number) for number in range(server * total // servers, (server + 1) * total // servers)]


def serve(offered: list[Json]) -> None:
    """This script is its own MCP server."""
    greeting = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
    results = {
        "initialize": greeting | {"serverInfo": {"name": "bench", "version": "1"}},
        "tools/list": {"tools": offered},
    }
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = results.get(request["method"])
            answer = {"result": result} if result else {"error": {"code": -32601, "message": "unknown method"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)


def tokens(value: object) -> int:
    """Three bytes a token, which counts more than the usual four."""
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()) // 3


def requests(servers: int, total: int) -> list[Json]:
    """The first request, and the one after a search if a search is offered."""
    seen: list[Json] = []

    def answer(request: Request) -> Reply:
        seen.append(request.json())
        searches = len(seen) == 1 and b'"search_tools"' in request.body
        return [("search_tools", {"query": "approve a lease"})] if searches else "Done."

    script = str(Path(__file__).resolve())
    entries = {
        f"shop{number}": {"command": sys.executable, "args": [script, str(number), str(servers), str(total)]}
        for number in range(servers)
    }
    with scratch() as place, model(answer) as url:
        place.extra_env["PAICLI_CONTEXT_WINDOW"] = "128000"
        place.data.mkdir()
        (place.data / "mcp.json").write_text(json.dumps({"mcpServers": entries}))
        place.run(["-p", "Approve the lease"], url)
    if ": connecting" in json.dumps(seen[0]["tools"]):
        sys.exit("A server did not connect in time.")
    return seen


def main() -> None:
    bare = tokens(requests(0, 0)[0])
    rows = []
    for servers, total in [(1, 10), (1, 200), (10, 200)]:
        seen = requests(servers, total)
        added, searched = tokens(seen[0]) - bare, tokens(seen[-1]) - bare
        if total == 200 and (added >= LIMIT or "__approve_lease" not in json.dumps(seen[-1]["tools"])):
            sys.exit(f"FAILED: {total} tools add {added} tokens, or the search missed the tool that it was asked for.")
        rows.append([total, servers, tokens(tools(0, 1, total)), added, searched if len(seen) > 1 else "no search"])
    print_table(["Tools", "Servers", "Tokens of all schemas", "Added to the first request", "After one search"], rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        serve(tools(*map(int, sys.argv[1:])))
    else:
        main()
