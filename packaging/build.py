#!/usr/bin/env python3
"""Builds one platform's binary, and packs it as an archive, an npm package and a wheel. Nothing is published."""

import argparse
import base64
import hashlib
import io
import json
import os
import shutil
import struct
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["package"]
VERSION: str = CRATE["version"]
# Every file gets this time, so that the same binary gives the same contents. It is the first that a zip can hold.
FILE_TIME = 315_532_800
ELF_INTERPRETER = 3


@dataclass(frozen=True)
class Platform:
    npm_os: str
    npm_cpu: str
    wheel_tags: tuple[str, ...]
    # The C compiler for it, and the Debian package that has that.
    compiler: tuple[str, str] | None = None

    @property
    def binary_name(self) -> str:
        return "paicli.exe" if self.npm_os == "win32" else "paicli"

    def npm_name(self, name: str) -> str:
        return f"{name}-{self.npm_os}-{self.npm_cpu}"


def static_linux(npm_cpu: str, machine: str) -> Platform:
    tags = tuple(f"{system}_{machine}" for system in ("manylinux2014", "manylinux_2_17", "musllinux_1_1"))
    return Platform("linux", npm_cpu, tags, ("musl-gcc", "musl-tools"))


RELEASED = {
    "x86_64-unknown-linux-musl": static_linux("x64", "x86_64"),
    "aarch64-unknown-linux-musl": static_linux("arm64", "aarch64"),
    "x86_64-apple-darwin": Platform("darwin", "x64", ("macosx_10_12_x86_64",)),
    "aarch64-apple-darwin": Platform("darwin", "arm64", ("macosx_11_0_arm64",)),
    "x86_64-pc-windows-gnu": Platform(
        "win32", "x64", ("win_amd64",), ("x86_64-w64-mingw32-gcc", "gcc-mingw-w64-x86-64-win32")
    ),
}
# These need the C library of the machine that built them, and PyPI refuses their wheels.
LOCAL = {
    "x86_64-unknown-linux-gnu": Platform("linux", "x64", ("linux_x86_64",)),
    "aarch64-unknown-linux-gnu": Platform("linux", "arm64", ("linux_aarch64",)),
}
PLATFORMS = RELEASED | LOCAL


@dataclass(frozen=True)
class Entry:
    path: str
    content: bytes
    mode: int = 0o644


def host_target() -> str:
    return subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()


def static_form(target: str) -> str:
    return target.replace("linux-gnu", "linux-musl")


def is_static(binary: bytes) -> bool:
    """Whether it is a 64-bit ELF file that names no dynamic loader."""
    if not binary.startswith(b"\x7fELF\x02"):
        return False
    (start,) = struct.unpack_from("<Q", binary, 32)
    size, count = struct.unpack_from("<HH", binary, 54)
    return all(struct.unpack_from("<I", binary, start + size * at)[0] != ELF_INTERPRETER for at in range(count))


def install_compiler(program: str, package: str) -> None:
    if shutil.which(program):
        return
    if not shutil.which("apt-get"):
        sys.exit(f"This target needs {program}. Install it, and run this again.")
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    subprocess.run([*as_root, "apt-get", "update"], check=True)
    subprocess.run([*as_root, "apt-get", "install", "-y", "--no-install-recommends", package], check=True)


def compile_binary(target: str) -> Path:
    platform = PLATFORMS[target]
    environment = dict(os.environ)
    if platform.compiler:
        install_compiler(*platform.compiler)
        environment.setdefault(f"CC_{target.replace('-', '_')}", platform.compiler[0])
    if target == "aarch64-unknown-linux-musl":
        # Otherwise the C code calls helpers in libgcc that need glibc.
        environment.setdefault("CFLAGS_aarch64_unknown_linux_musl", "-mno-outline-atomics")
    subprocess.run(["rustup", "target", "add", target], cwd=ROOT, check=True)
    subprocess.run(
        ["cargo", "build", "--release", "--locked", "--target", target], cwd=ROOT, env=environment, check=True
    )
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / target / "release" / platform.binary_name


def from_checkout(*patterns: str) -> list[Entry]:
    files = sorted(file for pattern in patterns for file in ROOT.glob(pattern) if file.is_file())
    return [Entry(file.relative_to(ROOT).as_posix(), file.read_bytes()) for file in files]


def write_tar(file: Path, folder: str, entries: list[Entry]) -> None:
    with tarfile.open(file, "w:gz", compresslevel=6) as archive:
        for entry in entries:
            header = tarfile.TarInfo(f"{folder}/{entry.path}")
            header.size, header.mode, header.mtime = len(entry.content), entry.mode, FILE_TIME
            archive.addfile(header, io.BytesIO(entry.content))


def write_zip(file: Path, prefix: str, entries: list[Entry]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for entry in entries:
            header = zipfile.ZipInfo(prefix + entry.path)
            header.create_system, header.external_attr = 3, (0o100000 | entry.mode) << 16
            archive.writestr(header, entry.content, zipfile.ZIP_DEFLATED)


def pack_archive(out: Path, target: str, binary: Entry, runnable: Path | None) -> None:
    entries = [binary, *from_checkout("README*.md", "LICENSE", "docs/**/*")]
    if runnable:
        for shell in ("bash", "zsh", "fish"):
            script = subprocess.check_output([runnable, "completions", shell])
            entries.append(Entry(f"completions/paicli.{shell}", script))
    folder = f"paicli-v{VERSION}-{target}"
    if "windows" in target:
        write_zip(out / f"{folder}.zip", f"{folder}/", entries)
    else:
        write_tar(out / f"{folder}.tar.gz", folder, entries)


def write_npm(out: Path, name: str, fields: dict[str, object], entries: list[Entry]) -> None:
    manifest = {"name": name, "version": VERSION, "description": CRATE["description"], "license": CRATE["license"]}
    entries = [Entry("package.json", json.dumps(manifest | fields, indent=2).encode()), *entries]
    write_tar(out / f"{name.lstrip('@').replace('/', '-')}-{VERSION}.tgz", "package", entries)


def pack_npm(out: Path, name: str, platform: Platform, binary: Entry) -> None:
    """The launcher's package is the same for all platforms. Neither has an install script."""
    limits: dict[str, object] = {"os": [platform.npm_os], "cpu": [platform.npm_cpu], "preferUnplugged": True}
    write_npm(out, platform.npm_name(name), limits, [binary, *from_checkout("LICENSE")])
    fields: dict[str, object] = {
        "bin": {"paicli": "launcher.js"},
        "engines": {"node": ">=16"},
        "optionalDependencies": {other.npm_name(name): VERSION for other in RELEASED.values()},
    }
    launcher = Entry("launcher.js", (ROOT / "packaging/launcher.js").read_bytes(), 0o755)
    write_npm(out, name, fields, [launcher, *from_checkout("README.md", "LICENSE")])


def record_line(entry: Entry) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(entry.content).digest()).rstrip(b"=").decode()
    return f"{entry.path},sha256={digest},{len(entry.content)}\n"


def pack_wheel(out: Path, name: str, platform: Platform, binary: Entry) -> None:
    """The binary is the wheel's script, so no Python runs before it."""
    stem = f"{name.replace('-', '_')}-{VERSION}"
    metadata = (
        f"Metadata-Version: 2.4\nName: {name}\nVersion: {VERSION}\nSummary: {CRATE['description']}\n"
        f"License-Expression: {CRATE['license']}\nLicense-File: LICENSE\nDescription-Content-Type: text/markdown\n\n"
    )
    tags = "".join(f"Tag: py3-none-{tag}\n" for tag in platform.wheel_tags)
    wheel = f"Wheel-Version: 1.0\nGenerator: paicli\nRoot-Is-Purelib: false\n{tags}"
    entries = [
        Entry(f"{stem}.data/scripts/{binary.path}", binary.content, binary.mode),
        Entry(f"{stem}.dist-info/METADATA", metadata.encode() + (ROOT / "README.md").read_bytes()),
        Entry(f"{stem}.dist-info/WHEEL", wheel.encode()),
        Entry(f"{stem}.dist-info/licenses/LICENSE", (ROOT / "LICENSE").read_bytes()),
    ]
    record = f"{stem}.dist-info/RECORD"
    entries.append(Entry(record, ("".join(map(record_line, entries)) + f"{record},,\n").encode()))
    write_zip(out / f"{stem}-py3-none-{'.'.join(platform.wheel_tags)}.whl", "", entries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", choices=PLATFORMS, help="default: this machine, and on Linux the static build")
    parser.add_argument("--binary", type=Path, help="pack this binary, and compile nothing")
    parser.add_argument("--out", type=Path, default=ROOT / "target/dist", help="default: target/dist")
    parser.add_argument("--npm-name", default="paicli", help="the name on npm, which may have a scope")
    parser.add_argument("--wheel-name", default="paicli", help="the name on PyPI")
    arguments = parser.parse_args()

    if arguments.binary and not arguments.binary.is_file():
        sys.exit(f"{arguments.binary} is no file. Build it first, or leave --binary out.")
    host = host_target()
    is_dynamic = arguments.binary and not is_static(arguments.binary.read_bytes())
    target: str = arguments.target or (host if is_dynamic else static_form(host))
    if target not in PLATFORMS:
        sys.exit(f"There are no packages for {target}. Name one of these with --target: {', '.join(PLATFORMS)}")
    platform = PLATFORMS[target]
    path: Path = (arguments.binary or compile_binary(target)).resolve()
    binary = Entry(platform.binary_name, path.read_bytes(), 0o755)
    if "musl" in target and not is_static(binary.content):
        sys.exit(f"{path} is not a static binary, so it can't be packed for {target}.")

    arguments.out.mkdir(parents=True, exist_ok=True)
    pack_archive(arguments.out, target, binary, path if static_form(target) == static_form(host) else None)
    pack_npm(arguments.out, arguments.npm_name, platform, binary)
    pack_wheel(arguments.out, arguments.wheel_name, platform, binary)
    for file in sorted(arguments.out.iterdir()):
        print(f"{file.stat().st_size:>12,}  {file}")


if __name__ == "__main__":
    main()
