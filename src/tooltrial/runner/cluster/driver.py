"""Starts the workers, checks that they are like us, and hands each trial to one of them."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import ray
from ray.exceptions import RayError

from tooltrial.records.arm import ArmInfo
from tooltrial.records.trial import Trial, TrialKey
from tooltrial.report.changes.tools import describe_change, tool_changes
from tooltrial.runner.cluster.connection import LOCAL, connected
from tooltrial.runner.cluster.link import Link, WorkerLost
from tooltrial.runner.cluster.messages import Said
from tooltrial.runner.cluster.parcel import pack
from tooltrial.runner.cluster.worker import Worker
from tooltrial.runner.running.open_arms import OpenArms
from tooltrial.runner.running.provenance import library_versions
from tooltrial.system.concurrency import gather_or_cancel
from tooltrial.system.errors import RunError

_FIRST_WORKER_SECONDS = 120
_OTHER_WORKERS_SECONDS = 30
_CLOSING_SECONDS = 10


@asynccontextmanager
async def open_cluster(opened: OpenArms, address: str) -> AsyncIterator["Cluster"]:
    cluster = Cluster(opened, address)
    async with connected(address, most_workers=cluster.most_workers):
        try:
            await cluster.start()
            yield cluster
        finally:
            await cluster.close()


class Cluster:
    def __init__(self, opened: OpenArms, address: str) -> None:
        plan = opened.plan
        self.most_workers = min(plan.concurrency, len(plan.tasks) * plan.experiment.repeats)
        self._opened = opened
        self._parcel, self._files = pack(plan, same_machine=address == LOCAL)
        self._actors: dict[Link, Any] = {}
        self._links: list[Link] = []
        self._homes: dict[tuple[str, int], Link] = {}
        self._heard: set[str] = set()

    async def start(self) -> None:
        files, tasks = ray.put(self._files), ray.put(self._opened.plan.tasks)
        for actor, name in await self._placed_workers():
            actor.serve.remote(self._parcel, files, tasks)
            self._actors[Link(actor, name, self._opened, self._hear)] = actor
        self._links = list(self._actors)
        await gather_or_cancel([self._admit(link) for link in self._links])
        self._opened.progress.notice(f"Running on {len(self._links)} Ray worker{'s' * (len(self._links) > 1)}.")

    async def run_trial(self, key: TrialKey) -> Trial:
        """A trial comes back once, because nothing more is heard from a worker that was given up."""
        while True:
            link = self._home_of(key)
            try:
                trial = await link.run_trial(key)
            except WorkerLost:
                self._give_up(link)
                continue
            for call in trial.calls:
                self._opened.progress.call(trial, call)
            return trial

    async def close(self) -> None:
        """Ray ends the actors themselves when the driver disconnects."""
        await asyncio.gather(*(link.close(within=_CLOSING_SECONDS) for link in self._actors))

    def _home_of(self, key: TrialKey) -> Link:
        """A task's arms share a worker, so that no arm is favoured by a quicker machine."""
        home = self._homes.get((key.task_id, key.repeat))
        if home is None or home not in self._links:
            self._refuse_no_workers()
            home = self._homes[key.task_id, key.repeat] = min(self._links, key=lambda link: link.load)
        return home

    def _give_up(self, link: Link) -> None:
        if link in self._links:
            self._links.remove(link)
            ray.kill(self._actors[link])
            text = f"The worker on {link.name} was lost. What its unfinished trials had spent is in no total."
            self._opened.progress.warning(text)
            self._opened.warnings.append(text)
        self._refuse_no_workers()

    def _refuse_no_workers(self) -> None:
        if not self._links:
            raise RunError("Every Ray worker was lost. Check the cluster, and that no native tool ends its process.")

    async def _admit(self, link: Link) -> None:
        try:
            refuse_other_tools(link.name, self._opened.infos, await link.offered_arms())
        except WorkerLost:
            self._give_up(link)

    async def _placed_workers(self) -> list[tuple[Any, str]]:
        """One worker per CPU. Those that a busy cluster has no room for are dropped."""
        count = min(self.most_workers, int(ray.cluster_resources().get("CPU", 0)))
        if not count:
            raise RunError("The Ray cluster has no CPU to run a worker on. Add a node, or start one with --num-cpus.")
        kind = ray.remote(Worker).options(num_cpus=1, scheduling_strategy="SPREAD", enable_task_events=False)
        actors: list[Any] = [kind.remote() for _ in range(count)]
        greetings = {asyncio.wrap_future(actor.identify.remote().future()): actor for actor in actors}
        try:
            placed, _ = await asyncio.wait(greetings, timeout=_FIRST_WORKER_SECONDS, return_when="FIRST_COMPLETED")
            if not placed:
                raise RunError(f"The Ray cluster had no free CPU for a worker within {_FIRST_WORKER_SECONDS} s.")
            placed, unplaced = await asyncio.wait(greetings, timeout=_OTHER_WORKERS_SECONDS)
            for greeting in unplaced:
                ray.kill(greetings[greeting])
            return [(greetings[greeting], self._name_from(greeting)) for greeting in placed]
        finally:
            for greeting in greetings:
                greeting.cancel()

    def _name_from(self, greeting: "asyncio.Future[tuple[str, dict[str, str]]]") -> str:
        try:
            name, versions = greeting.result()
        except RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise RunError(f"A Ray worker did not start. Is tooltrial installed on every node? {cause}") from None
        for text in version_warnings(name, versions):
            self._hear(Said("run warning", text))
        return name

    def _hear(self, said: Said) -> None:
        """Workers tend to say the same things."""
        if said.text in self._heard or said.text in self._opened.warnings:
            return
        self._heard.add(said.text)
        if said.level == "run warning":
            self._opened.warnings.append(said.text)
        else:
            (self._opened.progress.notice if said.level == "notice" else self._opened.progress.warning)(said.text)


def version_warnings(worker: str, theirs: Mapping[str, str]) -> list[str]:
    """Another version of a library is worth a warning; another tooltrial is refused."""
    ours = library_versions()
    if theirs.get("tooltrial") != ours.get("tooltrial"):
        raise RunError(
            f"The worker on {worker} has tooltrial {theirs.get('tooltrial')}, and this machine has "
            f"{ours.get('tooltrial')}. Install the same version on every node."
        )
    return [
        f"A worker has {library} {theirs[library]}, not the recorded {version}."
        for library, version in ours.items()
        if theirs.get(library, version) != version
    ]


def refuse_other_tools(worker: str, ours: Mapping[str, ArmInfo], theirs: Mapping[str, ArmInfo]) -> None:
    for name, info in ours.items():
        if theirs[name].tools != info.tools:
            change = next(map(describe_change, tool_changes(info.tools, theirs[name].tools)), "Their order differs.")
            raise RunError(f"The worker on {worker} offers other tools than this machine in the arm '{name}': {change}")
