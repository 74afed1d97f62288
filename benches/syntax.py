"""False alarms of the syntax check over real, valid code, and how many slips it catches there.

Each file is checked as if newly written, which is the hardest case. A slip is the loss of the bracket that ends
one line. Without arguments it reads the sources of our dependencies, Python's library, npm's modules and the
system's headers and scripts. Give further folders for the other languages. The goal is under 1% of files.
"""

import argparse
import json
import os
import random
import shutil
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from harness import print_table, scratch

LANGUAGES = {
    "Bash": (".sh", ".bash"),
    "C": (".c",),
    "C and C++ headers": (".h",),
    "C++": (".cc", ".cpp", ".hpp"),
    "Go": (".go",),
    "Java": (".java",),
    "JavaScript": (".js", ".mjs", ".cjs", ".jsx"),
    "JSON": (".json",),
    "Python": (".py",),
    "Rust": (".rs",),
    "TOML": (".toml",),
    "TypeScript": (".ts", ".tsx"),
    "Vue": (".vue",),
    "XML": (".xml", ".xsd", ".xsl", ".svg", ".plist", ".csproj", ".props"),
    "YAML": (".yml", ".yaml"),
}
# Test data is often broken on purpose.
SKIPPED = {"test", "tests", "testdata", "fixtures", "site-packages"}


def usual_folders() -> list[Path]:
    crates = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")) / "registry/src"
    npm = [Path(program).resolve().parent.parent for program in [shutil.which("npm")] if program]
    return [crates, Path(sysconfig.get_path("stdlib")), *npm, *map(Path, ("/usr/include", "/usr/share", "/usr/lib"))]


def files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in SKIPPED]
        yield from (Path(parent, name) for name in names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--sample", type=int, default=2000, help="files of each language")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", action="store_true", help="list the false alarms")
    arguments = parser.parse_args()
    files = sorted({file for folder in usual_folders() + arguments.folders for file in files_in(folder.resolve())})
    rows: list[list[object]] = []
    with scratch() as place:
        for language, extensions in LANGUAGES.items():
            found = [str(file) for file in files if file.suffix in extensions]
            if not found:
                rows.append([language, 0, "", "", ""])
                continue
            sample = random.Random(arguments.seed).sample(found, min(len(found), arguments.sample))
            (place.work / "list").write_text("\n".join(sample), encoding="utf-8")
            lines = place.run(["bench", "code", "syntax", "list"])[1].splitlines()
            results = [result for result in map(json.loads, lines) if result["read"]]
            alarms = [f"{result['path']}:{result['alarm']}" for result in results if result["alarm"]]
            slips = [result["caught"] for result in results if result["caught"] is not None]
            share = f"{len(alarms) / max(len(results), 1):.2%}"
            rows.append([language, len(results), len(alarms), share, f"{sum(slips)} of {len(slips)}"])
            if arguments.show and alarms:
                print("\n".join(alarms), flush=True)
    print_table(["Language", "Files", "False alarms", "Share", "Slips caught"], rows)


if __name__ == "__main__":
    main()
