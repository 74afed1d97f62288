#!/usr/bin/env python3
"""Checks that an installed binary needs nothing beside it: the demo, the skills, a turn and its undo."""

import json
import sys

from harness import Reply, Request, model, scratch


def answer(request: Request) -> Reply:
    if request.json()["messages"][-1]["role"] == "tool":
        return "Done."
    return [("edit_file", {"path": "config.py", "old_text": "80", "new_text": "8080"})]


def expect(what: str, holds: bool) -> None:
    if not holds:
        sys.exit(f"FAILED: {what}")
    print(f"ok: {what}")


def main() -> None:
    with scratch() as place, model(answer) as url:
        expect("the demo plays", "1 test passed" in place.run(["demo"])[1])
        expect("the skills are inside", len(json.loads(place.run(["skills", "--json"])[1])) >= 5)
        config = place.work / "config.py"
        config.write_text("port = 80\n")
        place.run(["--approval", "edits", "-p", "Change the port to 8080"], url)
        expect("a turn edits the file", config.read_text() == "port = 8080\n")
        place.run(["undo"])
        expect("undo takes it back", config.read_text() == "port = 80\n")


if __name__ == "__main__":
    main()
