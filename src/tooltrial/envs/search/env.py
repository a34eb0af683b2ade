"""Questions that need a search, with one tool over any provider."""

import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from tooltrial import few_shot_data
from tooltrial.envs.base import BundledPrompt, Env, Finding, TrialWorld, UserServers
from tooltrial.envs.search.variants import REGISTRY, server_variants
from tooltrial.records.arm import Arm
from tooltrial.records.task import Task
from tooltrial.records.tools import ServerSpec
from tooltrial.servers.search.results import as_snippets
from tooltrial.servers.search.settings import LOCAL, SearchSettings, make_provider
from tooltrial.system.concurrency import in_thread
from tooltrial.system.errors import InputError

_log = logging.getLogger(__name__)


class SearchEnv(Env):
    system_prompt = BundledPrompt(
        "Answer the user's question. If you can search, search first, for one fact at a time, and rely on what you "
        "find. End with a short final answer in the language of the question. "
        'If you cannot find or do not know the answer, say "unknown".'
    )
    tasks_file = Path(__file__).with_name("tasks.jsonl")
    variables = (
        *("BRAVE_", "TAVILY_", "EXA_", "FIRECRAWL_", "BOCHA_", "IQS_", "ALIYUN_IQS_"),
        *("SEARXNG_", "BING_", "DUCKDUCKGO_", "DDGS_"),
    )
    few_shot_file = Path(few_shot_data.__file__).with_name("search.json")

    def __init__(self, settings: Mapping[str, str]) -> None:
        self._variants = server_variants(settings)
        self._named_provider = settings.get("provider", "").strip().lower()
        self._ready: set[SearchSettings] = set()

    def servers(self) -> list[ServerSpec]:
        if len(self._variants) > 1:
            raise InputError("One server has one provider and one detail; a list of them is for a benchmark.")
        return list(self._variants.values())

    def load_tasks(self, path: Path | None) -> list[Task]:
        if path is None and any(one.provider != LOCAL or one.corpus for one in self._settings()):
            _log.warning("Only the bundled corpus can answer the bundled search tasks. Name your own with --tasks.")
        return super().load_tasks(path)

    def arms(self, user: UserServers) -> dict[str, Arm]:
        arms = []
        for variant, server in self._variants.items():
            suffix, servers = f":{variant}" if variant else "", [server, *user.from_tools_file]
            arms.append(Arm(name=f"native{suffix}", backend="native", servers=servers))
            if variant or not user.from_mcp_config:
                arms.append(Arm(name=f"mcp{suffix}", backend="mcp", servers=servers))
            elif self._named_provider:  # so that it can stand beside a vendor's own server
                arms.append(Arm(name=f"mcp:{self._named_provider}", backend="mcp", servers=servers))
            arms.append(Arm(name=f"tagged{suffix}", backend="mcp", servers=[server], agent="tagged"))
        if user.from_mcp_config:
            arms.append(Arm(name="mcp", backend="mcp", servers=list(user.from_mcp_config)))
        arms += [Arm(name="none"), Arm(name="builtin", model_options={"builtin_search": True})]
        return {arm.name: arm for arm in arms}

    def default_arms(self, user: UserServers, tasks: Sequence[Task]) -> list[str]:
        return [
            name for name in super().default_arms(user, tasks) if name in ("native", "none") or name.startswith("mcp")
        ]

    @asynccontextmanager
    async def stage(self, task: Task | None, arm: Arm) -> AsyncIterator[TrialWorld]:
        """Finds a missing key before anything is spent, and indexes outside the time limit on a server's start.

        It is not left to `open`, which does not know the arms: `--arms none` needs no key.
        """
        for server in arm.servers:
            if server.registry == REGISTRY and (settings := SearchSettings.parse(server.settings)) not in self._ready:
                await in_thread(partial(make_provider, settings))
                self._ready.add(settings)
        yield TrialWorld(arm.servers)

    async def check_tasks(self, tasks: Sequence[Task]) -> list[Finding]:
        """Only the local provider is asked, since a hosted one would charge."""
        from tooltrial.eval_functions.answers.matching import holds_expected

        settings = next((one for one in self._settings() if one.provider == LOCAL and one in self._ready), None)
        labelled = [task for task in tasks if task.expected is not None]
        if settings is None or not labelled:
            return []
        provider = make_provider(settings)
        results = [as_snippets(await provider.search(task.question, settings.count)) for task in labelled]
        found = sum(map(holds_expected, labelled, results))
        message = f"a search for the question itself shows the expected answer for {found} of {len(labelled)} tasks."
        return [Finding("note" if found else "warning", "Corpus", message)]

    def _settings(self) -> list[SearchSettings]:
        return [SearchSettings.parse(server.settings) for server in self._variants.values()]
