#!/usr/bin/env python3
"""What snapshots cost, beside git on the same tree. Needs git.

    benches/snapshots.py [--files 3000] [--large 100000] [--runs 5] [--clone REPOSITORY] [--dir FOLDER]

A turn is a whole `paicli -p` process, from launch to exit, against a model that answers at once, so
no work hides behind its thinking. Runs of PaiCLI and of git alternate, and medians are reported.
"""

import argparse
import random
import shutil
import subprocess
import sys
from collections.abc import Callable
from itertools import count, pairwise
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

from harness import Call, Reply, Request, Scratch, model, print_table, scratch

Row = tuple[str, float, str, float, float]
Timer = Callable[[], float]
MARKS = count()
STEPS = 40


def git(place: Scratch, *arguments: str) -> float:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    started = perf_counter()
    subprocess.run(["git", *identity, *arguments], cwd=place.work, env=place.env(), check=True, capture_output=True)
    return perf_counter() - started


def make_checkout(place: Scratch, files: int, lines: int) -> None:
    """Commits files of seeded, source-like lines, twenty to a folder."""
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghilmnoprstu_", k=rng.randint(2, 12))) for _ in range(2000)]
    pool = ["    " + " ".join(rng.choices(words, k=5)) + ";\n" for _ in range(20_000)]
    for at in range(files):
        path = place.work / f"m{at // 1000}" / f"p{at // 20 % 50}" / f"f{at}.rs"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(rng.choices(pool, k=rng.randint(1, 2 * lines))))
    (place.work / ".gitignore").write_text("target/\n*.log\n")
    git(place, "init")
    git(place, "add", "-A")
    git(place, "commit", "-m", "Start")


def settle(place: Scratch) -> None:
    """Lets git trust files that were written in the same second as its index."""
    sleep(1.1)
    git(place, "status")


def command() -> Call:
    return "execute_command", {"command": f"echo {next(MARKS)} >> notes.txt"}


def new_file() -> Call:
    return "write_file", {"path": f"new{next(MARKS)}.txt", "content": "new\n"}


def turn(place: Scratch, calls: list[Call], seen: list[Request] | None = None) -> float:
    replies: list[Reply] = [*([call] for call in calls), "done"]

    def answer(request: Request) -> Reply:
        if seen is not None:
            seen.append(request)
        return replies.pop(0)

    with model(answer) as url:
        return place.run(["--approval", "auto", "--sandbox", "off", "-p", "go"], url)[0]


def check_undo(place: Scratch) -> None:
    """A fast snapshot that restores nothing must not count."""
    path = min(place.work.glob("[!.]*/**/*.*"))
    original = path.read_bytes()
    turn(place, [("execute_command", {"command": f"rm '{path}'"})])
    was_removed = not path.exists()
    place.run(["undo"])
    if not was_removed or path.read_bytes() != original:
        sys.exit(f"{path} was not removed and restored.")


def compare(name: str, ours: Timer, baseline: str, theirs: Timer, runs: int) -> Row:
    pairs = [(ours(), theirs()) for _ in range(runs)]
    mine, other = median(pair[0] for pair in pairs), median(pair[1] for pair in pairs)
    return name, round(mine * 1000), baseline, round(other * 1000), mine / other


def first_turns(place: Scratch, runs: int, is_packed: bool) -> list[Row]:
    def first_turn(call: Callable[[], Call]) -> float:
        shutil.rmtree(place.data, ignore_errors=True)
        return turn(place, [call()])

    def add_all() -> float:
        side = place.root / "side"
        shutil.rmtree(side, ignore_errors=True)
        git(place, "init", "--bare", str(side))
        return git(place, f"--git-dir={side}", "--work-tree=.", "add", "-A")

    def row(name: str, call: Callable[[], Call]) -> Row:
        result = compare(f"first turn, {name}", lambda: first_turn(call), "git add -A", add_all, runs)
        check_undo(place)
        return result

    settle(place)
    rows = [] if is_packed else [row("a command, loose objects", command)]
    git(place, "gc")
    rows += [row("a command, packed objects", command), row("a file tool", new_file)]
    shutil.rmtree(place.work / ".git")
    return [*rows, row("a command, no git", command)]


def later_turns(place: Scratch, runs: int, files: int) -> list[Row]:
    def row(name: str, calls: Callable[[], list[Call]]) -> Row:
        title = f"later turn on {files:,} files, {name}"
        return compare(title, lambda: turn(place, calls()), "git status", lambda: git(place, "status"), runs)

    git(place, "gc")
    settle(place)
    turn(place, [command()])
    rows = [row("a command", lambda: [command()]), row("a file tool", lambda: [new_file()])]
    check_undo(place)
    with scratch() as empty:
        title = f"no write on {files:,} files"
        return [*rows, compare(title, lambda: turn(place, []), "an empty folder", lambda: turn(empty, []), runs)]


def between_steps(place: Scratch, calls: list[Call]) -> float:
    """The median milliseconds from a reply to the next request, the command's own time included."""
    seen: list[Request] = []
    turn(place, calls, seen)
    return median(later.started - earlier.answered for earlier, later in pairwise(seen)) * 1000


def steps(place: Scratch) -> Row:
    writing = between_steps(place, [command() for _ in range(STEPS)])
    reading = between_steps(place, [("execute_command", {"command": f"echo {at}"}) for at in range(STEPS)])
    return "a step on 100 files, a writing command", writing, "a command with no snapshot", reading, writing / reading


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=3000, help="files for the first turns")
    parser.add_argument("--large", type=int, default=100_000, help="files for the later turns")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--clone", type=Path, help="take the first turns in a clone of this local repository")
    parser.add_argument("--dir", type=Path, help="where the scratch trees go")
    options = parser.parse_args()

    with scratch(options.dir) as place:
        if options.clone:
            git(place, "clone", str(options.clone.resolve()), ".")
        else:
            make_checkout(place, options.files, lines=300)
        rows = first_turns(place, options.runs, is_packed=options.clone is not None)
    with scratch(options.dir) as place:
        make_checkout(place, options.large, lines=3)
        rows += later_turns(place, options.runs, options.large)
    with scratch(options.dir) as place:
        make_checkout(place, 100, lines=300)
        rows.append(steps(place))
    print_table(["case", "PaiCLI, ms", "beside", "ms", "ratio"], rows)


if __name__ == "__main__":
    main()
