"""Keeps trials that share state from overlapping.

There is one queue for a whole run, since nothing shows whether two arms' servers share a file or a database.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator

from tooltrial.records.arm import Arm
from tooltrial.records.trial import Trial, TrialKey
from tooltrial.runner.planning.plan import Plan

RunTrial = Callable[[TrialKey], Awaitable[Trial]]


def taking_turns(plan: Plan, run_trial: RunTrial) -> RunTrial:
    """A stateful trial on shared state runs alone, and plain ones together in between. No clock runs in the queue."""
    sharing = {name for name, arm in plan.arms.items() if plan.hooks or _shares_state(arm)}
    if not (sharing and _touches_state(plan)):
        return run_trial
    door, none_inside, inside = asyncio.Lock(), asyncio.Event(), set[TrialKey]()
    none_inside.set()

    async def run(key: TrialKey) -> Trial:
        if key.arm not in sharing:
            return await run_trial(key)
        async with door:
            if plan.is_stateful(plan.tasks[key.task_id]):
                await none_inside.wait()
                return await run_trial(key)
            inside.add(key)
            none_inside.clear()
        try:
            return await run_trial(key)
        finally:
            inside.remove(key)
            if not inside:
                none_inside.set()

    return run


def isolation_notices(plan: Plan) -> Iterator[str]:
    arms, is_parallel = plan.arms.values(), plan.concurrency > 1
    if not _touches_state(plan):
        return
    if any(arm.is_deployed and arm.servers for arm in arms):
        yield "Set-up and check calls go to the servers of the config, which must hold the deployed agent's own data."
    if is_parallel and (cause := _why_turns(plan)):
        yield f"Stateful trials take turns, across arms too, so this run is slower: {cause}."
    elif is_parallel and not all(arm.has_only_scratch for arm in arms):
        yield "Stateful trials run side by side on fresh servers. If those keep data in a file, put it in {scratch}."


def _touches_state(plan: Plan) -> bool:
    is_live = not plan.experiment.replay or plan.experiment.live is not None
    return is_live and any(map(plan.is_stateful, plan.tasks.values()))


def _shares_state(arm: Arm) -> bool:
    return arm.is_deployed or bool(arm.lasting_servers) or _shares_modules(arm)


def _shares_modules(arm: Arm) -> bool:
    """A fresh start runs the user's file again, but not what it imports."""
    return arm.backend == "native" and not all(spec.is_bundled for spec in arm.servers)


def _why_turns(plan: Plan) -> str | None:
    lasting = [server for arm in plan.arms.values() for server in arm.lasting_servers]
    if plan.hooks:
        return "they share whatever --hooks sets up and checks"
    if any(arm.is_deployed for arm in plan.arms.values()):
        return "they share the deployed agent's data"
    if remote := next((server for server in lasting if server.url), None):
        return f"they share the remote server '{remote.name}'"
    advice = "With {scratch} in its config, or --fresh-servers, they run side by side"
    if lasting:
        return f"they share the server '{lasting[0].name}'. {advice}"
    in_process = "native tools share the modules that they import, which --fresh-servers does not reset"
    return in_process if any(map(_shares_modules, plan.arms.values())) else None
