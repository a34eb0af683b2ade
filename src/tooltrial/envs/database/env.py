"""Questions about a database, answered through SQL or through plain language."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack, aclosing, asynccontextmanager, closing
from functools import partial
from pathlib import Path

from tooltrial import few_shot_data
from tooltrial.envs.base import BundledPrompt, Env, Finding, TrialWorld, UserServers
from tooltrial.envs.database.checks import check_task
from tooltrial.envs.database.execution import execute_at, execute_if_small
from tooltrial.envs.database.golds import gold_queries
from tooltrial.eval_functions.sql.match import EVIDENCE, changes_data, sql_match
from tooltrial.eval_functions.sql.tables import TABLES_MATCH
from tooltrial.records.arm import Arm
from tooltrial.records.experiment import Experiment
from tooltrial.records.task import Task
from tooltrial.records.tools import ARM_MODEL, ServerSpec
from tooltrial.records.trial import Trial
from tooltrial.servers.database.database import Database
from tooltrial.servers.database.settings import DatabaseSettings
from tooltrial.system.concurrency import in_thread
from tooltrial.system.errors import InputError
from tooltrial.system.worker import Worker

log = logging.getLogger(__name__)

_DATABASE_NAME = re.compile(r"\w[\w.-]*")
_COMPARISONS_AT_ONCE = 2
"""Each holds two whole results in memory."""


class DatabaseEnv(Env):
    system_prompt = BundledPrompt(
        "Answer the user's question about a database. If you have tools, get the data with them, and never guess it. "
        "Make your last query return exactly what is asked for. End with the final answer."
    )
    tasks_file = Path(__file__).with_name("tasks.json")
    few_shot_file: Path | None = Path(few_shot_data.__file__).with_name("database.json")  # type: ignore[misc]
    scorers = ("sql_match", TABLES_MATCH)

    def __new__(cls, settings: Mapping[str, str]) -> "DatabaseEnv":
        if cls is DatabaseEnv and DatabaseSettings.parse(settings).writable:
            from tooltrial.envs.database.writable.env import WritableDatabaseEnv

            return super().__new__(WritableDatabaseEnv)
        return super().__new__(cls)

    def __init__(self, settings: Mapping[str, str]) -> None:
        self._given = dict(settings)
        self._settings = DatabaseSettings.parse(settings)
        self._databases: dict[str | None, Database] = {}
        if self._settings.url is not None:
            self.few_shot_file = None  # the examples show the bundled tables

    def servers(self) -> list[ServerSpec]:
        return [self._server(self._settings.interface)]

    def arms(self, user: UserServers) -> dict[str, Arm]:
        arms = super().arms(user)
        nl = Arm(name="nl", backend="mcp", servers=[self._server("nl"), *user.from_tools_file])
        return {"native": arms["native"], "mcp": arms["mcp"], "nl": nl, "none": arms["none"]}

    def default_arms(self, user: UserServers, tasks: Sequence[Task]) -> list[str]:
        left_out = {"nl"} if user.from_mcp_config else set()
        if tasks and all(part.expected is None and not part.assertions for task in tasks for part in task.parts):
            left_out.add("none")
        return [name for name in super().default_arms(user, tasks) if name not in left_out]

    @classmethod
    def primary_scorer(cls, task: Task) -> str | None:
        has_only_gold = task.sql is not None and task.expected is None and task.check is None
        if not has_only_gold:
            return super().primary_scorer(task)
        return TABLES_MATCH if changes_data(task) else "sql_match"

    def refuse_unfit(self, experiment: Experiment, arm: Arm, tasks: Sequence[Task]) -> None:
        is_new_run = not (experiment.resume or experiment.replay)  # an earlier release left such tasks unscored
        if is_new_run and not any(map(sql_match.applies_to, tasks)) and (text := self._why_writable(tasks)):
            raise InputError(text)

    def question(self, task: Task) -> str:
        return f"{task.question}\n\n{str(task.metadata.get('instructions') or '').strip()}".strip()

    @asynccontextmanager
    async def open(self, tasks: Sequence[Task]) -> AsyncIterator[None]:
        self._comparing = asyncio.Semaphore(_COMPARISONS_AT_ONCE)
        self._worker = Worker()
        self._refuse_one_url_for_many_databases(tasks)
        if text := self._why_writable(tasks):
            log.warning("%s Without it, such a gold grades nothing.", text)
        with ExitStack() as cleanup:
            async with aclosing(self._worker):
                for url in dict.fromkeys([self._url_for(task) for task in tasks] or [self._url_for(None)]):
                    on_it = [task for task in tasks if self._url_for(task) == url]
                    self._databases[url] = await self._connect(url, on_it, cleanup)
                for task in tasks:
                    if sql_match.applies_to(task):
                        gold_queries(task, self._database_for(task).url.get_backend_name())
                yield

    @asynccontextmanager
    async def stage(self, task: Task | None, arm: Arm) -> AsyncIterator[TrialWorld]:
        yield TrialWorld(
            [
                spec.filled({"db": _database_name(task)}) if "{db}" in spec.model_dump_json() else spec
                for spec in arm.servers
            ]
        )

    async def observe(self, task: Task, trial: Trial, stage: TrialWorld) -> None:
        if sql_match.applies_to(task) and trial.calls:
            database = self._database_for(task)
            async with self._comparing:
                seen = await in_thread(partial(execute_if_small, database, task, trial.calls))
                if seen is None:
                    url, seconds = database.url.render_as_string(hide_password=False), self._settings.query_timeout
                    seen = await self._worker.call(execute_at, url, seconds, task, trial.calls)
            trial.evidence[EVIDENCE] = seen.model_dump()

    async def check_tasks(self, tasks: Sequence[Task]) -> list[Finding]:
        with_gold = [task for task in tasks if task.sql is not None]
        findings = []
        for task in with_gold:
            findings += await in_thread(partial(check_task, self._database_for(task), task))
        return [*findings, Finding("note", "Gold queries", f"run for {len(with_gold)} of {len(tasks)} tasks.")]

    async def _connect(self, url: str | None, tasks: Sequence[Task], cleanup: ExitStack) -> Database:
        """The database on which these tasks' queries are graded."""
        database = cleanup.enter_context(closing(Database(url, self._settings.query_timeout, idle_connections=1)))
        database.verify()
        return database

    def _why_writable(self, tasks: Sequence[Task]) -> str | None:
        task = None if self._settings.writable else next(filter(changes_data, tasks), None)
        return None if task is None else f"The sql of task '{task.id}' changes data. Add --set writable=true."

    def _server(self, interface: str) -> ServerSpec:
        return ServerSpec(
            name="database",
            registry="tooltrial.servers.database.server:build",
            settings={**self._given, "interface": interface},
            model=(self._settings.model or ARM_MODEL) if interface == "nl" else None,
        )

    def _url_for(self, task: Task | None) -> str | None:
        url = self._settings.url
        return url.replace("{db}", _database_name(task)) if url and "{db}" in url else url

    def _database_for(self, task: Task) -> Database:
        return self._databases[self._url_for(task)]

    def _refuse_one_url_for_many_databases(self, tasks: Sequence[Task]) -> None:
        names = sorted({str(name) for task in tasks if (name := task.metadata.get("db_name"))})
        if names and (self._settings.url is None or (len(names) > 1 and "{db}" not in self._settings.url)):
            raise InputError(
                f"The tasks name their databases ({', '.join(names[:3])}{', …' if names[3:] else ''}). "
                "Add --set url=URL, with {db} where the name goes."
            )


def _database_name(task: Task | None) -> str:
    if task is None:
        raise InputError("{db} is filled from a task's db_name, and there is no task here. Name one database.")
    name = str(task.metadata.get("db_name") or "")
    if not _DATABASE_NAME.fullmatch(name):
        raise InputError(f"To fill {{db}}, task '{task.id}' needs a db_name or db_id of letters, digits and _ . -")
    return name
