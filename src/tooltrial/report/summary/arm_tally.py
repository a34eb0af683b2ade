"""One arm's results, task by task, into its summary."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from tooltrial.backends.unseen import unseen_warning
from tooltrial.eval_functions.base import ScoringContext
from tooltrial.eval_functions.calls.scorers import lacks_call, lacks_label
from tooltrial.records.arm import ArmInfo
from tooltrial.records.run_folder import Result
from tooltrial.records.score import CORRECT_ANS, TOOL_SELECTION
from tooltrial.records.trial import BUILTIN, LOST_ENDS, Timing, ToolCall, Trial
from tooltrial.report.changes.tools import estimated_tokens
from tooltrial.report.numbers import counted
from tooltrial.report.summary import measures
from tooltrial.report.summary.model import ArmSummary, Confusion
from tooltrial.report.summary.tallies import CallTally, RateTally, SpendTally, floats, mean, ratio, seconds


class ArmTally:
    def __init__(self, info: ArmInfo, repeats: int) -> None:
        self._info = info
        self._repeats = repeats
        self._tasks = self._finished_tasks = self._left_out_tasks = self._replayed = self._lacking_tasks = 0
        self._ends: Counter[str] = Counter()
        self._trials_with_new_tools = 0
        self._tools_by_unseen: defaultdict[str, set[str]] = defaultdict(set)
        self._scores = _Scores(info, repeats)
        self._times = _Times(info)
        self._spend = _Spend(info)
        self._calls = _Calls(info)

    def add_task(self, results: Sequence[Result]) -> None:
        task, context = results[0].task, ScoringContext.of(self._info, results[0].trial)
        self._tasks += 1
        self._finished_tasks += len(results) >= self._repeats
        self._left_out_tasks += any(measures.is_lost(result) or measures.is_unscored(result) for result in results)
        self._lacking_tasks += any(lacks_label(part, context) or lacks_call(part, context) for part in task.parts)
        self._scores.add_task(results)
        for result in results:
            trial, valid = result.trial, measures.is_valid(result)
            self._ends[trial.end] += 1
            self._replayed += trial.replayed
            self._times.add(trial, valid=valid)
            self._spend.add(trial, valid=valid, graded=measures.is_graded(result))
            self._calls.add(trial)
            self._trials_with_new_tools += any(turn.tools is not None for turn in trial.turns)
            for call in trial.calls:
                for what in call.unseen:
                    self._tools_by_unseen[what].add(call.tool)

    def warnings(self) -> Iterator[str]:
        if self._lacking_tasks:
            yield (
                f"{self._info.arm.name} lacks a tool that is named by {counted(self._lacking_tasks, 'task')}. Its "
                "calls are not scored there, and a task without an `expected` answer cannot tell whether it was right."
            )
        arm = self._info.arm
        for what, tools in self._tools_by_unseen.items():
            yield f"In {arm.name}, {unseen_warning(sorted(tools), what)}"
        if self._trials_with_new_tools and not (arm.conditions.retriever or all(spec.fresh for spec in arm.servers)):
            yield (
                f"In {arm.name}, a server changed its tools during {counted(self._trials_with_new_tools, 'trial')}. "
                "Trials share a server, so the others got the new list too. --fresh-servers keeps them apart."
            )

    def summary(self, planned_tasks: int, *, anytime: bool) -> ArmSummary:
        trials = self._ends.total()
        scores = self._scores.figures(anytime=anytime)
        return ArmSummary(
            base_name=self._info.arm.base_name,
            model_label=self._info.arm.model_label,
            model=self._info.arm.model,
            backend=self._info.arm.backend,
            tasks=self._tasks,
            trials=trials,
            replayed=self._replayed,
            ends=dict(self._ends.most_common()),
            lost=sum(self._ends[end] for end in LOST_ENDS),
            left_out_tasks=self._left_out_tasks,
            unfinished_tasks=max(0, planned_tasks - self._finished_tasks),
            **scores,
            **self._times.figures(),
            **self._spend.figures(trials, scores["right"]),
            **self._calls.figures(trials),
        )


class _Scores:
    def __init__(self, info: ArmInfo, repeats: int) -> None:
        self._info = info
        self._repeats = repeats
        self._accuracy = RateTally()
        self._valid = self._doubtful = 0
        self._at_k, self._hat_k = floats(), floats()
        self._groups: defaultdict[str, RateTally] = defaultdict(RateTally)
        self._scorers: defaultdict[str, RateTally] = defaultdict(RateTally)
        self._failures: Counter[str] = Counter()
        self._failed_turns: Counter[str] = Counter()
        self._confusions: Counter[tuple[str | None, str | None]] = Counter()

    def add_task(self, results: Sequence[Result]) -> None:
        if graded := [result for result in results if measures.is_graded(result)]:
            self._add_accuracy(graded)
        self._add_tool_selection(results)
        for name in dict.fromkeys(name for result in results for name in result.scores):
            if name not in (CORRECT_ANS, TOOL_SELECTION):
                self._add_scorer(name, results)
        for result in results:
            if cause := measures.failure_cause(result, has_tools=self._info.has_tools):
                self._failures[cause] += 1
            if turn := measures.failed_turn(result):
                self._failed_turns[turn] += 1
            if confusion := measures.confusion(result):
                self._confusions[confusion] += 1

    def _add_accuracy(self, graded: Sequence[Result]) -> None:
        rights = [bool(measures.is_right(result)) for result in graded]
        unscored = sum(map(measures.is_unscored, graded))
        self._accuracy.add_task(graded[0].task.cluster, rights, unscored)
        self._doubtful += sum(map(measures.is_doubtful, graded))
        self._valid += sum(map(measures.is_valid, graded))
        if (group := graded[0].task.group) is not None:
            self._groups[group].add_task(graded[0].task.cluster, rights, unscored)
        if len(rights) >= self._repeats > 1:
            self._at_k.append(measures.pass_at_k(sum(rights), len(rights), self._repeats))
            self._hat_k.append(measures.pass_hat_k(sum(rights), len(rights), self._repeats))

    def _add_tool_selection(self, results: Sequence[Result]) -> None:
        """Over all its trials, lost ones too, as accuracy is."""
        values = _values_of(TOOL_SELECTION, results)
        lost = sum(measures.is_lost_selection(result, self._info) for result in results)
        if values or lost:
            rights = [float(value or 0) for value in values] + [0.0] * lost
            self._scorers[TOOL_SELECTION].add_task(results[0].task.cluster, rights, values.count(None))

    def _add_scorer(self, name: str, results: Sequence[Result]) -> None:
        """Over the trials that have a score."""
        values = _values_of(name, results)
        known = [value for value in values if value is not None]
        self._scorers[name].add_task(results[0].task.cluster, known, values.count(None))

    def figures(self, *, anytime: bool) -> dict[str, Any]:
        accuracy = self._accuracy.rate(anytime=anytime)
        if accuracy.unscored == accuracy.trials:  # nothing is known, which is not the same as nothing being right
            accuracy.mean = accuracy.ci = None
        scores = {name: tally.rate(anytime=anytime) for name, tally in self._scorers.items()}
        return {
            "graded_trials": accuracy.trials,
            "right": round(self._accuracy.total),
            "unscored": accuracy.unscored,
            "doubtful": self._doubtful,
            "doubtful_share": ratio(self._doubtful, self._valid),
            "accuracy": accuracy.mean,
            "accuracy_ci": accuracy.ci,
            "valid_trials": self._valid,
            "valid_accuracy": ratio(self._accuracy.total, self._valid),
            "pass_at_k": mean(self._at_k),
            "pass_hat_k": mean(self._hat_k),
            "tool_selection_accuracy": scores[TOOL_SELECTION].mean if TOOL_SELECTION in scores else None,
            "scores": scores,
            "groups": {name: self._groups[name].rate(anytime=anytime) for name in sorted(self._groups)},
            "failures": dict(self._failures.most_common()),
            "failed_turns": {turn: self._failed_turns[turn] for turn in measures.in_turn_order(self._failed_turns)},
            "confusions": [
                Confusion(expected=expected, chosen=chosen, trials=trials)
                for (expected, chosen), trials in self._confusions.most_common()
            ],
        }


def _values_of(scorer: str, results: Sequence[Result]) -> list[float | None]:
    return [
        result.scores[scorer].value for result in results if scorer in result.scores and not measures.is_lost(result)
    ]


class _Times:
    def __init__(self, info: ArmInfo) -> None:
        self._info = info
        self._latency, self._startups = floats(), floats()
        self._parts = {part: floats() for part in ("model", "tool", "transport", "tool_and_transport", "harness")}
        self._transport_is_apart = True

    def add(self, trial: Trial, *, valid: bool) -> None:
        if trial.timing is None or trial.replayed:
            return
        self._startups.append(trial.timing.startup)
        if valid:
            self._latency.append(trial.timing.latency)
            self._add_parts(trial.timing, called=bool(trial.calls))

    def _add_parts(self, timing: Timing, *, called: bool) -> None:
        parts = {"model": timing.model, "harness": timing.harness}
        if timing.tool is not None and self._info.has_tools:
            transport = timing.transport or 0.0
            parts |= {"tool": timing.tool, "transport": transport, "tool_and_transport": timing.tool + transport}
            if called and timing.transport is None:
                self._transport_is_apart = False
        for part, value in parts.items():
            if value is not None:
                self._parts[part].append(value)

    def figures(self) -> dict[str, Any]:
        hidden = ("tool_and_transport",) if self._transport_is_apart else ("tool", "transport")
        latency = seconds(self._latency)
        return {
            "latency_mean": latency and latency.mean,
            "latency_p50": latency and latency.p50,
            "latency_p95": latency and latency.p95,
            "time": {part: seconds(values) for part, values in self._parts.items() if values and part not in hidden},
            "startup_seconds": self._slowest_start(),
            "trial_startup_seconds": mean(self._startups) or None,
        }

    def _slowest_start(self) -> float | None:
        measured = bool(self._startups)  # a replay holds the start-up times of the run that it replays
        return max((server.startup_seconds for server in self._info.servers if measured), default=0.0) or None


class _Spend:
    def __init__(self, info: ArmInfo) -> None:
        self._arm_definition_tokens = estimated_tokens(info.first_offer)
        self._definition_tokens = floats()
        self._spent_on_definitions = 0
        self._sends_all_definitions = not info.arm.is_coding
        self._own, self._inner, self._all, self._graded = SpendTally(), SpendTally(), SpendTally(), SpendTally()
        self._valid_own, self._valid_inner, self._valid_trials = SpendTally(), SpendTally(), 0

    def add(self, trial: Trial, *, valid: bool, graded: bool) -> None:
        definitions = self._arm_definition_tokens if trial.tools is None else estimated_tokens(trial.tools)
        self._definition_tokens.append(definitions)
        for turn in trial.turns:
            definitions = definitions if turn.tools is None else estimated_tokens(turn.tools)
            self._spent_on_definitions += min(definitions, turn.usage.input_tokens) if turn.usage else 0
        inner = trial.inner_spends
        self._own.add(trial.turns)
        self._inner.add(inner)
        self._all.add([*trial.turns, *inner])
        if graded:
            self._graded.add([*trial.turns, *inner])
        if not trial.turns:
            self._all.add_unknown()
        if valid and trial.usage_complete:
            self._valid_trials += 1
            self._valid_own.add(trial.turns)
            self._valid_inner.add(inner)

    def figures(self, trials: int, right: int) -> dict[str, Any]:
        total = self._all.total()
        own_input = self._own.input_tokens if self._sends_all_definitions else None
        valid, valid_inner = self._valid_own, self._valid_inner.total().tokens
        return {
            "input_tokens": ratio(valid.input_tokens, self._valid_trials),
            "output_tokens": ratio(valid.output_tokens, self._valid_trials),
            "inner_tokens": ratio(valid_inner, self._valid_trials),
            "mean_tokens": ratio((valid.total().tokens or 0) + (valid_inner or 0), self._valid_trials),
            "total_input_tokens": self._own.input_tokens,
            "total_output_tokens": self._own.output_tokens,
            "total_inner_tokens": self._inner.total().tokens,
            "total_tokens": total.tokens,
            "tokens_complete": total.tokens_complete,
            "tool_definition_tokens": round(mean(self._definition_tokens) or self._arm_definition_tokens) or None,
            "tool_definition_share": ratio(self._spent_on_definitions or None, own_input or 0),
            "cost_usd": total.cost_usd,
            "cost_complete": total.cost_complete,
            "cost_per_task": ratio(total.cost_usd, trials),
            "cost_per_right_answer": ratio(self._graded.total().cost_usd, right),
        }


class _Calls:
    def __init__(self, info: ArmInfo) -> None:
        self._info = info
        self._builtin_calls = self._finding = self._using = 0
        # A tool of None stands for its whole server. What was never called is listed too: that is a finding.
        self._tallies: defaultdict[tuple[str, str | None], CallTally] = defaultdict(CallTally)
        for tool in info.own_tools:
            self._tallies[tool.server, tool.name] = CallTally()
            self._tallies[tool.server, None] = CallTally()

    def add(self, trial: Trial) -> None:
        if self._info.arm.is_coding:
            self._builtin_calls += sum(call.backend == BUILTIN for call in trial.calls)
            self._finding += bool(trial.found_tools)
            self._using += any(call.server for call in trial.calls)
        calls: defaultdict[tuple[str, str | None], list[ToolCall]] = defaultdict(list)
        for call in trial.calls:
            calls[call.server, call.tool].append(call)
            if call.server:
                calls[call.server, None].append(call)
        for key, of_key in calls.items():
            self._tallies[key].add_trial(of_key, timed=measures.latency_of(trial) is not None)

    def figures(self, trials: int) -> dict[str, Any]:
        uses = [tally.use(server, tool, trials) for (server, tool), tally in self._tallies.items()]
        tools = sorted((use for use in uses if use.tool is not None), key=lambda use: -use.calls)
        calls = sum(use.calls for use in tools)
        is_coding = self._info.arm.is_coding
        return {
            "tool_calls": calls,
            "tool_calls_per_task": ratio(calls, trials) if self._info.has_tools or is_coding else None,
            "builtin_calls": self._builtin_calls if is_coding else None,
            "trials_finding_tools": self._finding if is_coding and self._info.has_tools else None,
            "trials_using_tools": self._using if is_coding and self._info.has_tools else None,
            "tool_failure_rate": ratio(sum(use.failures for use in tools), calls),
            "tools": tools,
            "servers": [use for use in uses if use.tool is None and use.server],
        }
