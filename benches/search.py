"""Code search on two real codebases: how often it is right, its speed beside rg, and how indexing scales.

Needs rg, pip and cargo. The sources are fetched at pinned versions into target/bench-sources.
Name the parts to run (quality, speed, scale), or none for all.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

from harness import Reply, Request, Scratch, model, print_table, scratch

HERE = Path(__file__).resolve().parent
SOURCES = HERE.parent / "target/bench-sources"
DJANGO = "5.1.4"
CARGO = "0.85.0"
ROUNDS = 15
# A rare word, a common one, and one that is not ASCII.
PATTERNS = ("deadlock", "version", "密码")


@dataclass(frozen=True)
class Question:
    held_out: bool
    text: str
    answers: list[str]


@dataclass(frozen=True)
class Verdict:
    question: Question
    first: bool
    in_five: bool
    baseline_first: bool


def fetch_django() -> Path:
    folder = SOURCES / f"Django-{DJANGO}"
    if not folder.is_dir():
        with tempfile.TemporaryDirectory() as download:
            wanted = ["--no-deps", "--no-binary", "django", f"django=={DJANGO}"]
            subprocess.run([sys.executable, "-m", "pip", "download", "-q", "-d", download, *wanted], check=True)
            unpack(next(Path(download).iterdir()))
    return folder


def fetch_cargo() -> Path:
    folder = SOURCES / f"cargo-{CARGO}"
    if not folder.is_dir():
        subprocess.run(["cargo", "info", "-q", f"cargo@{CARGO}"], check=True, stdout=subprocess.DEVNULL)
        cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        unpack(next(cargo_home.glob(f"registry/cache/*/cargo-{CARGO}.crate")))
    return folder


def unpack(archive: Path) -> None:
    with tarfile.open(archive) as files:
        files.extractall(SOURCES, filter="data")


def questions(name: str) -> list[Question]:
    lines = (HERE / "questions" / f"{name}.tsv").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return [Question(part == "held-out", text, answers.split()) for part, text, answers in rows]


def judge(place: Scratch, asked: list[Question]) -> list[Verdict]:
    baseline = place.run(["bench", "code", "baseline", *(question.text for question in asked)])[1].splitlines()
    verdicts = []
    for question, plain in zip(asked, baseline, strict=True):
        hits = json.loads(place.run(["search", "--json", "--top", "5", question.text])[1])
        right = [hit["path"] in question.answers for hit in hits]
        verdicts.append(Verdict(question, any(right[:1]), any(right), json.loads(plain) in question.answers))
    return verdicts


def quality_row(label: str, verdicts: list[Verdict]) -> list[object]:
    misses = sum(not verdict.first for verdict in verdicts)
    baseline = sum(not verdict.baseline_first for verdict in verdicts)
    outside = sum(not verdict.in_five for verdict in verdicts)
    return [label, len(verdicts), misses, baseline, misses / max(baseline, 1), outside]


def print_quality(by_codebase: dict[str, list[Verdict]]) -> None:
    every = [verdict for verdicts in by_codebase.values() for verdict in verdicts]
    held_out = [verdict for verdict in every if verdict.question.held_out]
    groups = by_codebase | {
        "all": every,
        "tuned on": [verdict for verdict in every if not verdict.question.held_out],
        "held out": held_out,
        "held out, English": [verdict for verdict in held_out if verdict.question.text.isascii()],
        "held out, Chinese": [verdict for verdict in held_out if not verdict.question.text.isascii()],
    }
    print("\nA miss is a first result in the wrong file. The goal is a ratio of at most 0.67.\n")
    header = ["Questions", "Count", "search misses", "BM25 misses", "Ratio", "Not in search's first 5"]
    print_table(header, [quality_row(label, verdicts) for label, verdicts in groups.items()])


def time_rg(place: Scratch, pattern: str) -> float:
    command = ["rg", "--no-config", "--line-number", "--fixed-strings", pattern, "."]
    started = perf_counter()
    subprocess.run(command, cwd=place.work, env=place.env(), stdout=subprocess.PIPE, check=False)
    return perf_counter() - started


def time_grep_code(place: Scratch, pattern: str) -> float:
    """From the reply that asks for it to the request that carries its result, in a new process."""
    requests: list[Request] = []

    def answer(request: Request) -> Reply:
        requests.append(request)
        return [("grep_code", {"pattern": pattern})] if len(requests) == 1 else "done"

    with model(answer) as url:
        place.run(["--approval", "read-only", "-p", "go"], url)
    result = requests[1].json()["messages"][-1]["content"]
    if "matching line" not in result and not result.startswith("No matches"):
        sys.exit(f"grep_code failed: {result}")
    return requests[1].started - requests[0].answered


def speed_rows(name: str, place: Scratch, asked: list[Question]) -> list[list[object]]:
    def row(what: str, pairs: list[tuple[float, float]]) -> list[object]:
        ours, theirs = (median(times) for times in zip(*pairs, strict=True))
        return [name, what, ours * 1000, theirs * 1000, ours / theirs]

    rows = []
    for language, is_ascii in (("English", True), ("Chinese", False)):
        texts = [question.text for question in asked if question.text.isascii() == is_ascii]
        pairs = [(place.run(["search", text])[0], time_rg(place, PATTERNS[0])) for text in texts]
        rows.append(row(f"warm search, {language}", pairs))
    for pattern in PATTERNS:
        pairs = [(time_grep_code(place, pattern), time_rg(place, pattern)) for _ in range(ROUNDS)]
        rows.append(row(f"grep_code {pattern}", pairs))
    return rows


def measure_indexing(source: Path, copies: int) -> list[float]:
    """Seconds by the clock, seconds of CPU, peak MiB of memory and MiB on disk."""
    with scratch() as place:
        for copy in range(copies):
            shutil.copytree(source, place.work / str(copy))
        started = perf_counter()
        with place.start(["search", "--top", "1", "anything"]) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = perf_counter() - started
        if status:
            sys.exit(f"Indexing {source.name} failed.")
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        disk = sum(file.stat().st_size for file in place.data.glob("index/*/*")) / 2**20
        return [seconds, usage.ru_utime + usage.ru_stime, peak, disk]


def scale_rows(name: str, source: Path) -> list[list[object]]:
    small, large = measure_indexing(source, 1), measure_indexing(source, 10)
    measures = ("seconds", "CPU seconds", "peak MiB", "MiB on disk")
    return [[name, what, one, ten, ten / one] for what, one, ten in zip(measures, small, large, strict=True)]


def main() -> None:
    parts = sys.argv[1:] or ["quality", "speed", "scale"]
    sources = {"django": fetch_django(), "cargo": fetch_cargo()}
    verdicts, speeds = {}, []
    for name, source in sources.items() if {"quality", "speed"} & set(parts) else ():
        with scratch() as place:
            shutil.copytree(source, place.work, dirs_exist_ok=True)
            sleep(0.1)  # The index does not yet trust the times of files that are newer.
            place.run(["search", "anything"])
            if "quality" in parts:
                verdicts[name] = judge(place, questions(name))
            if "speed" in parts:
                speeds += speed_rows(name, place, questions(name))
    if verdicts:
        print_quality(verdicts)
    if speeds:
        print("\nMedians of alternating runs. The goals are 3 for search and 1.5 for grep_code.\n")
        print_table(["Codebase", "What", "ms", "rg ms", "Ratio"], speeds)
    if "scale" in parts:
        print("\nA first search over one copy and over ten. Copies add no new words. Linear growth is 10.\n")
        rows = [row for name, source in sources.items() for row in scale_rows(name, source)]
        print_table(["Codebase", "Measure", "One", "Ten", "Ratio"], rows)


if __name__ == "__main__":
    main()
