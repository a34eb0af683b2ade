"""Signs that one trial's writes may have reached another."""

from collections.abc import Iterable, Iterator

from tooltrial.records.run_folder import Result
from tooltrial.records.run_info import RunInfo
from tooltrial.records.score import FINAL_STATE
from tooltrial.records.state import StateEvidence
from tooltrial.records.trial import BUILTIN
from tooltrial.report.numbers import counted
from tooltrial.report.sentences import some
from tooltrial.system.terminal import one_line


class OrderTally:
    def __init__(self, info: RunInfo) -> None:
        self._arms = {arm.arm.name: arm for arm in info.arms}
        self._lasting = {arm.arm.name: {server.name for server in arm.arm.lasting_servers} for arm in info.arms}
        self._never_undone: set[str] = set()
        self._passed_idle: list[str] = []

    def add_task(self, results: Iterable[Result]) -> None:
        for result in results:
            if (lasting := self._lasting[result.trial.arm]) or FINAL_STATE in result.scores:
                self._add(result, lasting)

    def _add(self, result: Result, lasting: set[str]) -> None:
        task, trial = result.task, result.trial
        tools, seen = self._arms[trial.arm].tools_in(trial), StateEvidence.of(trial.evidence)
        writes = [call for call in trial.calls if call.sent_at or trial.replayed if call.may_write(tools)]
        if not (task.setup_calls or {"setup", "teardown"} & set(seen.hooks)):
            self._never_undone |= {call.tool for call in writes if call.server in lasting}
        passed = FINAL_STATE in result.scores and result.scores[FINAL_STATE].value
        has_own_tools = self._arms[trial.arm].arm.is_deployed or any(call.backend == BUILTIN for call in trial.calls)
        if passed and not writes and not has_own_tools and not task.only_reads(tools):
            self._passed_idle.append(task.id)

    def warnings(self) -> Iterator[str]:
        if self._never_undone:
            yield (
                "Results may depend on the order of trials: tools that are not marked read-only "
                f"({some([one_line(name) for name in sorted(self._never_undone)])}) were called on a lasting server, "
                "and nothing resets it. If they write, use {scratch}, --fresh-servers, setup_calls or --hooks."
            )
        if self._passed_idle:
            yield (
                f"{counted(len(self._passed_idle), 'trial')} passed the check_calls without a call that could write, "
                f"as in task '{one_line(self._passed_idle[0])}'. The checks may pass untouched, or an earlier trial "
                "or run may have left that state. A task that should change nothing can say so with "
                "`expected_calls: []`."
            )
