"""NDCG@10 of `paicli search` on labelled questions that are kept outside this repository.

QUESTIONS is a JSON file: {"repos": [{"name", "root", "questions": [{"query", "relevant", "secondary"}]}]}. Each label
has a `path` from the top of its repository, and perhaps a `start_line` and an `end_line`. CHECKOUTS holds a folder
for each `name`, of which `root` is searched. A label counts at the first result that covers it, and all weigh the same.
"""

import argparse
import json
import shutil
from math import log2
from pathlib import Path
from statistics import mean
from typing import Any

from harness import print_table, scratch

TOP = 10

Record = dict[str, Any]


def covers(hit: Record, label: Record, root: str) -> bool:
    if Path(root, hit["path"]) != Path(label["path"]):
        return False
    return "start_line" not in label or (hit["line"] <= label["end_line"] and label["start_line"] <= hit["end_line"])


def ndcg(hits: list[Record], labels: list[Record], root: str) -> float:
    firsts = {next((at for at, hit in enumerate(hits) if covers(hit, label, root)), None) for label in labels}
    gain = sum(1 / log2(at + 2) for at in firsts if at is not None)
    return gain / sum(1 / log2(at + 2) for at in range(min(len(labels), TOP)))


def scores(repository: Record, checkouts: Path) -> list[float]:
    found = []
    with scratch() as place:
        shutil.copytree(checkouts / repository["name"] / repository["root"], place.work, dirs_exist_ok=True)
        for question in repository["questions"]:
            hits = json.loads(place.run(["search", "--json", "--top", str(TOP), "--", question["query"]])[1])
            found.append(ndcg(hits, question["relevant"] + question["secondary"], repository["root"]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path)
    parser.add_argument("checkouts", type=Path)
    arguments = parser.parse_args()
    repositories = json.loads(arguments.questions.read_text(encoding="utf-8"))["repos"]
    groups = {repository["name"]: scores(repository, arguments.checkouts) for repository in repositories}
    groups["all"] = [score for group in groups.values() for score in group]
    rows: list[list[object]] = [[name, len(group), f"{mean(group):.3f}"] for name, group in groups.items()]
    print_table(["Repository", "Questions", "NDCG@10"], rows)


if __name__ == "__main__":
    main()
