"""PaiCLI as a Harbor agent: `--agent paicli_harbor:PaiCLI`. See docs/evaluation.md.

Harbor's ACP agent would run PaiCLI too, but version 1 of that protocol has no field for token counts.
"""

import json
import shlex
from pathlib import Path
from typing import Any, override

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from pydantic import Field, FilePath

BINARY = "/installed-agent/paicli"
TASK = "/installed-agent/task.md"
EVENTS = "paicli.jsonl"


class Options(InstalledAgentOptions):
    binary: FilePath = Field(description="A paicli built for the tasks' system.")
    settings: FilePath | None = Field(default=None, description="A config.json, such as one with the model's price.")
    flags: str = Field(default="", description="More flags for paicli, such as --max-steps 200.")


class PaiCLI(BaseInstalledAgent):
    """Copies the binary into the task's container, and runs one `-p` turn there."""

    capabilities = AgentCapabilities()
    options_model = Options
    options: Options

    @staticmethod
    @override
    def name() -> str:
        return "paicli"

    @override
    def get_version_command(self) -> str:
        return f"{BINARY} --version"

    @override
    def parse_version(self, stdout: str) -> str:
        return stdout.split()[-1]

    @override
    async def install(self, environment: BaseEnvironment) -> None:
        await environment.upload_file(self.options.binary, BINARY)
        # A binary that the image can't run should fail the set-up, and not count as a failed task.
        await self.exec_as_root(environment, f"chmod 755 {BINARY} && {BINARY} --version")
        if self.options.settings:
            settings = "/installed-agent/config.json"
            await environment.upload_file(self.options.settings, settings)
            await self.exec_as_root(environment, f"chmod 644 {settings}")
            await self.exec_as_agent(environment, f"mkdir -p ~/.paicli && cp {settings} ~/.paicli/config.json")

    @override
    @with_prompt_template
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        # As piped input, a task may be of any length, and may start with a slash or a dash.
        task = self.logs_dir / "task.md"
        task.write_text(instruction, encoding="utf-8")
        await environment.upload_file(task, TASK)
        await self.exec_as_root(environment, f"chmod 644 {TASK}")
        # The container is the sandbox, and tasks install packages all over it.
        words = [BINARY, "--approval", "auto", "--sandbox", "off", "--output-format", "jsonl"]
        if self.model_name:
            provider, slash, model = self.model_name.partition("/")
            words += ["--provider", provider, "--model", model] if slash else ["--model", self.model_name]
        words += [*shlex.split(self.options.flags), "-p"]
        events = shlex.quote(str(self.environment_logs_dir / EVENTS))
        await self.exec_as_agent(environment, f"{shlex.join(words)} < {TASK} > {events}")

    @override
    def populate_context_post_run(self, context: AgentContext) -> None:
        """Takes the latest running total, so that a run which Harbor timed out is counted too."""
        for event in read_events(self.logs_dir / EVENTS):
            if event.get("type") in ("usage", "state"):
                total = event["total"]
                context.n_input_tokens = total["usage"]["input_tokens"]
                context.n_cache_tokens = total["usage"]["cached_tokens"]
                context.n_output_tokens = total["usage"]["output_tokens"]
                # Harbor knows only dollars, and no exchange rate is ours to choose.
                context.cost_usd = None if total["unpriced"] or total["cny"] else total["usd"]
                context.metadata = {**(context.metadata or {}), "cost_cny": None if total["unpriced"] else total["cny"]}
            elif event.get("type") == "turn_ended":
                context.metadata = {**(context.metadata or {}), "status": event["status"], "steps": event["steps"]}


def read_events(path: Path) -> list[dict[str, Any]]:
    """The file is missing if PaiCLI never started, and its last line is torn if PaiCLI was killed."""
    events = []
    for line in path.read_bytes().splitlines() if path.is_file() else []:
        try:
            events.append(json.loads(line))
        except ValueError:
            continue
    return events
