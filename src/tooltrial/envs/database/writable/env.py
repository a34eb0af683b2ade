"""The database env with `writable=true`."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, closing
from pathlib import Path

from tooltrial import few_shot_data
from tooltrial.envs.base import BundledPrompt, Env, Finding, TrialWorld, UserServers
from tooltrial.envs.database.env import DatabaseEnv
from tooltrial.envs.database.writable.original import Original
from tooltrial.eval_functions.answers.matching import match_answer
from tooltrial.eval_functions.sql.match import changes_data
from tooltrial.eval_functions.sql.tables import TABLES_MATCH
from tooltrial.records.arm import Arm
from tooltrial.records.experiment import Experiment
from tooltrial.records.task import Task
from tooltrial.records.tools import ServerSpec
from tooltrial.records.trial import LOST_ENDS, Trial
from tooltrial.servers.database.database import Database
from tooltrial.servers.database.settings import COPIES, COPY, parse_url
from tooltrial.system.concurrency import gather_or_cancel
from tooltrial.system.errors import InputError

_CHECKS_AT_ONCE = 8


class WritableDatabaseEnv(DatabaseEnv):
    system_prompt = BundledPrompt(
        "Carry out the user's request on a database, with your tools. Change only what is asked for. If the request "
        'breaks a rule, or names something that does not exist, change nothing and answer "declined". '
        'After a change, answer "done". For a question, answer with what is asked for.'
    )
    tasks_file = Path(__file__).with_name("tasks.json")
    few_shot_file: Path | None = Path(few_shot_data.__file__).with_name("database_writable.json")  # type: ignore[misc]

    def __init__(self, settings: Mapping[str, str]) -> None:
        super().__init__(settings)
        self._originals: dict[str | None, Original] = {}
        if not self._settings.writable:
            raise InputError("With writable=true the tables are graded in every arm, so no arm can turn it off.")
        if self._settings.interface == "nl":
            raise InputError("interface=nl only reads, so it does not go with writable=true.")
        if self._settings.url and parse_url(self._settings.url).get_backend_name() == "mysql":
            raise InputError("writable=true works on SQLite and PostgreSQL. MySQL has no quick copy of a database.")

    def arms(self, user: UserServers) -> dict[str, Arm]:
        fresh = [one.model_copy(update={"fresh": one.fresh or _asks_for_copy(one)}) for one in user.from_mcp_config]
        return Env.arms(self, UserServers(user.from_tools_file, fresh))

    def refuse_unfit(self, experiment: Experiment, arm: Arm, tasks: Sequence[Task]) -> None:
        if experiment.ray is not None:
            raise InputError("writable=true makes its copies from one machine. Leave out --ray.")
        if task := next((task for task in tasks if task.has_state_calls), None):
            raise InputError(f"Task '{task.id}' has setup_calls or check_calls. With writable=true, its sql decides.")
        if arm.is_outside:
            raise InputError(f"writable=true cannot hand a trial's copy to the deployed agent of the arm '{arm.name}'.")
        if arm.servers and not any(self._is_ours(spec) or _asks_for_copy(spec) for spec in arm.servers):
            raise InputError(
                f"The servers of the arm '{arm.name}' would write to their own database, not to a trial's copy. In "
                "the config, write {copy_url} for its URL, or {copy} for its file or name."
            )

    @asynccontextmanager
    async def stage(self, task: Task | None, arm: Arm) -> AsyncIterator[TrialWorld]:
        original = self._original_for(task)
        async with super().stage(task, arm) as world, original.copy() as number:
            prefix = original.copies.prefix
            servers = [
                spec.model_copy(update={"settings": {**spec.settings, COPIES: prefix}, "meta": {COPY: number}})
                if self._is_ours(spec)
                else spec.filled({"copy": prefix + number, "copy_url": original.url_of(number)})
                for spec in world.servers
            ]
            yield TrialWorld(servers, {COPY: number})

    async def observe(self, task: Task, trial: Trial, stage: TrialWorld) -> None:
        await super().observe(task, trial, stage)
        if trial.end not in LOST_ENDS:
            outcome = await self._original_for(task).outcome(task, stage.values[COPY], trial.started_at.timestamp())
            trial.evidence[TABLES_MATCH] = outcome.model_dump()

    async def check_tasks(self, tasks: Sequence[Task]) -> list[Finding]:
        turns = asyncio.Semaphore(_CHECKS_AT_ONCE)

        async def findings_on(task: Task) -> list[Finding]:
            if changes_data(task):
                async with turns:
                    return await self._original_for(task).check(task)
            if task.expected is not None and match_answer(task, "Done.").value:
                return [Finding("error", f"Task '{task.id}'", "it has no gold that writes, so a bare 'Done.' passes.")]
            return []

        found = await gather_or_cancel(map(findings_on, tasks))
        writes = [of_task for task, of_task in zip(tasks, found, strict=True) if changes_data(task)]
        sound = f"{writes.count([]):,} of {len(writes):,} fail untouched and pass after their gold."
        reading = [task for task in tasks if task.sql is not None and not changes_data(task)]
        return [
            *(await super().check_tasks(reading) if reading else []),
            *(finding for of_task in found for finding in of_task),
            Finding("note", "Tasks that change data", sound),
        ]

    async def _connect(self, url: str | None, tasks: Sequence[Task], cleanup: ExitStack) -> Database:
        """Queries are graded on a copy too, so that they see the rows that the trials began with."""
        with closing(await super()._connect(url, tasks, cleanup)) as database:
            original = self._originals[url] = Original(database, self._worker, self._comparing)
            cleanup.callback(original.copies.close)
            await original.open(tasks)
        return cleanup.enter_context(closing(Database(original.untouched, self._settings.query_timeout)))

    def _original_for(self, task: Task | None) -> Original:
        return self._originals[self._url_for(task)]

    def _is_ours(self, spec: ServerSpec) -> bool:
        return spec.registry == self.servers()[0].registry


def _asks_for_copy(spec: ServerSpec) -> bool:
    return any(name in spec.model_dump_json() for name in ("{copy}", "{copy_url}"))
