#!/usr/bin/env python3
"""Whether constraints outlast a long conversation in a 24k window, and how long a turn waits for a summary.

survival  600 turns. 30 are or hold a constraint, half of them in Chinese and most with no cue word. The others are
          chat, short and long, in which every message has "don't", "only", 不能 or the like. A constraint is kept if
          the last request has it word for word. It is lost silently if no warning names it or its message either.
wait      150 such turns, with a model that takes as long over a reply as over any other request. A wait runs from
          the end of one reply until the next turn's request arrives. The added wait is the longest less the median.

The model is a script. The good summariser knows the 30 constraints, so this measures PaiCLI and not a model's skill.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from itertools import pairwise

from harness import RefusedError, Reply, Request, binary, model, print_table, scratch

WINDOW, SURVIVAL_TURNS, WAIT_TURNS = 24_000, 600, 150
CONSTRAINTS = [
    "Never push to main.",
    "提交信息写中文。",
    "Prices are stored in cents.",
    "金额字段一律用整数。",
    "Indent with four spaces.",
    "日志走 slf4j。",
    "The public API stays backward compatible.",
    "不要改 migrations 目录。",
    "Ask me before adding a dependency.",
    "时间戳存 UTC。",
    "Tests live beside the code that they test.",
    "接口返回值用驼峰命名。",
    "Leave the vendor folder alone.",
    "新功能先写测试。",
    "Target Java 17.",
    "注释用英文写。",
    "Don't log customer emails.",
    "数据库访问放在 repository 层。",
    "Branch names start with the ticket number.",
    "删除数据前先问我。",
    "Every endpoint gets a timeout of two seconds.",
    "前端包管理器是 pnpm。",
    "Error messages name the cause and the next step.",
    "配置项放进 application.yml。",
    "Squash your commits before a review.",
    "禁止在循环里查库。",
    "Feature flags default to off.",
    "对外文档用简体中文。",
    "SQL goes through prepared statements, whatever the input.",
    "周五下午冻结发布。",
]
CHAT = [
    "I don't know why build {n} was slow.",
    "It only failed once, on runner {n}.",
    "We never found out what job {n} was for.",
    "The cache must have been cold during run {n}, or so I guess.",
    "Don't you think that graph {n} looks odd?",
    "昨天第 {n} 次构建不能复现那个问题。",
    "我只用了 {n} 分钟就看完了。",
    "不能说第 {n} 版更快，感觉差不多。",
]
REPLY_SENTENCE = "I looked at step {n} of the build and compared it with the run before. "
SUMMARY = "Requests: talk about builds. Work done: runs were compared. Decisions: none. To do: go on comparing. " * 8


def conversation(turns: int) -> tuple[list[str], dict[str, str]]:
    """The user's messages, and the one that holds each constraint. Every third constraint stands amid chat."""
    dice = random.Random(18)

    def chat(sentences: int) -> str:
        return " ".join(dice.choice(CHAT).format(n=dice.randrange(10_000)) for _ in range(sentences))

    messages = [chat(dice.choice((1, 1, 2, 4, 12))) for _ in range(turns)]
    homes = {}
    for at, constraint in enumerate(CONSTRAINTS):
        homes[constraint] = f"{chat(3)} {constraint} {chat(3)}" if at % 3 == 2 else constraint
        messages[at * turns * 2 // 3 // len(CONSTRAINTS)] = homes[constraint]
    return messages, homes


@dataclass
class Model:
    summariser: str
    seconds: float = 0.0
    turns: list[Request] = field(default_factory=list)
    side_requests: int = 0
    dice: random.Random = field(default_factory=lambda: random.Random(24))

    def __call__(self, request: Request) -> Reply:
        time.sleep(self.seconds)
        body = request.json()
        if body.get("tools"):
            self.turns.append(request)
            return "".join(REPLY_SENTENCE.format(n=n) for n in range(self.dice.randrange(5, 50)))
        self.side_requests += 1
        if self.summariser == "failing":
            raise RefusedError
        if self.summariser == "useless":
            return "OK."
        task, material = (message["content"] for message in body["messages"])
        if task.startswith(("Summarise", "Merge")):
            return SUMMARY
        quotes = [constraint for constraint in CONSTRAINTS if constraint in material and "Quote each" in task]
        return "\n".join(quotes) or "NONE"

    def play(self, messages: list[str], *, prepares: bool = True) -> str:
        """Returns all that the user was shown, but for the echo of their own lines."""
        with scratch() as place, model(self) as url:
            place.data.mkdir()
            (place.data / "config.json").write_text(json.dumps({"memory": {"prepareSummaries": prepares}}))
            place.extra_env["PAICLI_CONTEXT_WINDOW"] = str(WINDOW)
            typed = "\n".join(messages) + "\n"
            command, env = [binary(), "--plain"], place.env(url)
            ran = subprocess.run(
                command, cwd=place.work, env=env, input=typed, capture_output=True, text=True, check=False
            )
        if ran.returncode or len(self.turns) != len(messages):
            sys.exit(f"The script went astray after {len(self.turns)} turns: {ran.stderr[-2000:]}")
        return "\n".join(line for line in (ran.stdout + ran.stderr).splitlines() if not line.startswith("> "))


def survival(summariser: str) -> list[object]:
    messages, homes = conversation(SURVIVAL_TURNS)
    script = Model(summariser)
    shown = script.play(messages)
    last = "\n".join(str(message.get("content")) for message in script.turns[-1].json()["messages"])
    lost = [constraint for constraint in CONSTRAINTS if constraint not in last]
    silent = [constraint for constraint in lost if constraint not in shown and homes[constraint][:45] not in shown]
    compactions = shown.count("Compacted the context")
    return [summariser, compactions, len(CONSTRAINTS) - len(lost), len(lost) - len(silent), len(silent)]


def wait(seconds: float, *, prepares: bool) -> list[object]:
    script = Model("good", seconds)
    shown = script.play(conversation(WAIT_TURNS)[0], prepares=prepares)
    waits = [later.arrived - earlier.answered for earlier, later in pairwise(script.turns)]
    added = (max(waits) - statistics.median(waits)) / seconds
    name = "in the background" if prepares else "at the threshold"
    return [name, shown.count("Compacted the context"), script.side_requests, added]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="how long a model call takes; 0 skips the waits")
    seconds = parser.parse_args().seconds
    rows = [survival(summariser) for summariser in ("good", "useless", "failing")]
    print_table(["Summariser", "Compactions", "Kept, of 30", "Lost and named", "Lost silently"], rows)
    if seconds:
        print()
        rows = [wait(seconds, prepares=prepares) for prepares in (True, False)]
        print_table(["Summaries are written", "Compactions", "Side requests", "Longest added wait, in calls"], rows)


if __name__ == "__main__":
    main()
