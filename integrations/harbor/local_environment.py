"""A stand-in for Harbor's container, for `check.py` alone. It confines nothing, so never give it a real task."""

import asyncio
import os
import re
import shutil
from pathlib import Path
from typing import override

from harbor.environments.base import BaseEnvironment, ExecResult

FOLDERS = ("app", "home", "installed-agent", "logs", "solution", "tests")
CONTAINER_PATH = re.compile(rf"(?<![\w/.~-])/(?:{'|'.join(FOLDERS)})(?![\w.-])")


class LocalEnvironment(BaseEnvironment):
    """Runs commands on this machine, with the container's folders moved into the trial's own."""

    @staticmethod
    @override
    def type() -> str:
        return "local"

    @property
    def root(self) -> Path:
        return self.trial_paths.trial_dir.resolve() / "root"

    def moved(self, text: str) -> str:
        return CONTAINER_PATH.sub(lambda path: f"{self.root}{path[0]}", text)

    def inside(self, path: str) -> Path:
        return self.root / path.lstrip("/")

    @override
    def _validate_definition(self) -> None:
        """There is no image to build."""

    @override
    async def start(self, force_build: bool) -> None:
        for folder in (*FOLDERS, "logs/agent", "logs/verifier", "logs/artifacts"):
            self.inside(folder).mkdir(parents=True, exist_ok=True)

    @override
    async def stop(self, delete: bool) -> None:
        shutil.rmtree(self.root)

    @override
    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        shutil.copy(source_path, self.inside(target_path))

    @override
    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        shutil.copytree(source_dir, self.inside(target_dir), dirs_exist_ok=True)

    @override
    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        shutil.copy(self.inside(source_path), target_path)

    @override
    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        shutil.copytree(self.inside(source_dir), target_dir, dirs_exist_ok=True)

    @override
    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        own = {"PATH": os.environ["PATH"], "HOME": str(self.inside("home")), "ROOT": str(self.root)}
        self.logger.debug("local: %s", self.moved(command))
        process = await asyncio.create_subprocess_exec(
            *("bash", "-c", self.moved(command)),
            cwd=self.inside(cwd or "app"),
            env={**own, **(self._merge_env(env) or {})},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        stdout, stderr = await asyncio.wait_for(process.communicate(), timeout_sec)
        return ExecResult(stdout=stdout.decode(), stderr=stderr.decode(), return_code=await process.wait())
