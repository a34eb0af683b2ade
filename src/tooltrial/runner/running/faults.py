"""Decides whose fault a failure is. A trial is wrong only for what the model or the tools under test did in it.

Anything else is lost. Where the server may be to blame, the trial runs again alone: a failure that then repeats,
although the server has served others since the first one, is its own.
"""

from collections import defaultdict, deque
from collections.abc import Mapping
from datetime import UTC, datetime

from tooltrial.records.arm import ArmInfo
from tooltrial.records.state import STATE, StateEvidence
from tooltrial.records.trial import LOST_ENDS, ToolCall, Trial, TrialKey

MAX_REFUSALS, OF_THE_LAST = 10, 15
MAX_SERVER_ERRORS_IN_A_ROW = 20
_UNCLEAR = ("in_flight", "turned_away")
_NEVER = datetime.min.replace(tzinfo=UTC)
_NOT_FOUND = "The agent never listed the tools, so the trial says nothing about them."
_START_UP = ""
"""In place of a server's name, for a trial whose own servers did not start."""
_OTHER_START = (
    "Before the agent began, the checks found another state than in this task's first trial, so its set-up does not "
    "undo what trials do. Reset that state in setup_calls or a hook, or keep it in {scratch}."
)


class Faults:
    def __init__(self, arms: Mapping[str, ArmInfo], timeout: float) -> None:
        self.to_run_alone: dict[TrialKey, None] = {}
        self.reason_to_stop: str | None = None
        self._arms = arms
        self._timeout = timeout
        self._failed_at: dict[TrialKey, datetime] = {}
        self._served_at: dict[tuple[str, str], datetime] = {}
        self._recent: defaultdict[str, deque[Trial]] = defaultdict(lambda: deque(maxlen=MAX_SERVER_ERRORS_IN_A_ROW))
        self._failing_arms: set[str] = set()
        self._firsts: defaultdict[str, dict[str, StateEvidence]] = defaultdict(dict)

    def started_as_the_first(self, trial: Trial) -> bool:
        """Whether its checks found, before its agent, what they found in each arm's first trial of its task."""
        if STATE not in trial.evidence or not (seen := StateEvidence.of(trial.evidence)).start:
            return True
        firsts = self._firsts[trial.task_id]
        for arm, first in firsts.items():
            ends = [None] * (len(first.start) - len(first.end)) + [*first.end]
            for was, end, now in zip(first.start, ends, seen.start, strict=True):
                if not _alike(was, now) and (arm == trial.arm or _may_be_left_over(was, end, now)):
                    return False
        firsts.setdefault(trial.arm, StateEvidence(start=seen.start, end=seen.end))
        return True

    def recall(self, trial: Trial) -> None:
        """Take note of a trial from before the run was resumed."""
        self._note_success(trial)
        if trial.end == "outage" and (failure := _unclear_failure(trial)):
            self.to_run_alone[trial.key], self._failed_at[trial.key] = None, failure[1]

    def settle(self, trial: Trial, *, ran_alone: bool) -> list[Trial]:
        """Give the trial its final end. Returns lost trials to store over earlier ones that were not to blame."""
        self._note_success(trial)
        if not self.started_as_the_first(trial):
            trial.end, trial.error, trial.answer = "harness_error", _OTHER_START, None
        elif trial.found_tools is False and trial.end not in LOST_ENDS:
            trial.end, trial.error, trial.answer = "outage", f"{_NOT_FOUND} {trial.error or ''}".strip(), None
        elif trial.end == "server_error" and (failure := _unclear_failure(trial)):
            self._settle_unclear(trial, *failure, ran_alone)
        elif self._has_stalled(trial):
            trial.end, trial.error = (
                "outage",
                f"The provider left a request unanswered for {trial.turns[-1].seconds:.0f} s.",
            )
            if not ran_alone and self._is_safe_to_repeat(trial):
                self.to_run_alone[trial.key] = None
        elif trial.arm in self._failing_arms and (_was_refused(trial) or trial.end == "server_error"):
            trial.end = "outage"
        elif not ran_alone:
            return self._watch_for_a_pattern(trial)
        return []

    def at_the_end(self) -> list[Trial]:
        """A short run can be refused throughout, too."""
        lost = []
        for recent in self._recent.values():
            refused = [trial for trial in recent if _was_refused(trial)]
            if len(refused) >= 3 and len(refused) / len(recent) >= MAX_REFUSALS / OF_THE_LAST:
                lost += self._give_up(refused, "was refused in")
        return lost

    def _settle_unclear(self, trial: Trial, server: str, failed_at: datetime, ran_alone: bool) -> None:
        first_failure = self._failed_at.setdefault(trial.key, failed_at)
        if ran_alone and self._served_at.get((trial.arm, server), _NEVER) > first_failure:
            for call in trial.calls:
                call.status = "server_error" if call.status in _UNCLEAR else call.status
            trial.error = f"{trial.error} It failed again when it ran alone, though other tasks were served."
            return
        trial.end = "outage"
        if not ran_alone and self._is_safe_to_repeat(trial):
            self.to_run_alone[trial.key] = None

    def _note_success(self, trial: Trial) -> None:
        if trial.end == "answered":
            served = [(call.server, call.sent_at) for call in trial.calls if call.status == "ok" and call.sent_at]
            for server, at in [(_START_UP, trial.started_at), *served]:
                self._served_at[trial.arm, server] = max(at, self._served_at.get((trial.arm, server), _NEVER))

    def _has_stalled(self, trial: Trial) -> bool:
        """One request took most of the trial's time, and was still open at its end."""
        if trial.end != "timeout" or not trial.turns:
            return False
        is_waiting = trial.messages[-1].role != "assistant" or self._arms[trial.arm].arm.is_coding
        return is_waiting and trial.turns[-1].usage is None and trial.turns[-1].seconds > self._timeout / 2

    def _is_safe_to_repeat(self, trial: Trial) -> bool:
        sent = [call for call in trial.calls if call.sent_at and call.status != "turned_away"]
        return all(self._leaves_nothing_behind(call, trial) for call in sent)

    def _leaves_nothing_behind(self, call: ToolCall, trial: Trial) -> bool:
        info = self._arms[trial.arm]
        tools = [tool for tool in info.tools_in(trial) if tool.server == call.server]
        marks = next((tool.annotations for tool in tools if tool.name == call.tool), {})
        spec = next((spec for spec in info.arm.servers if spec.name == call.server), None)
        if marks.get("readOnlyHint") or marks.get("idempotentHint"):
            return True
        if spec is None:  # the env made it up for this trial, and may share it
            return False
        # A new process is a fresh state, unless the server marks its tools and so tells us that this one writes.
        has_died = any(one.server == call.server and one.status == "in_flight" for one in trial.calls)
        return spec.url is None and (spec.fresh or (has_died and not any(tool.annotations for tool in tools)))

    def _watch_for_a_pattern(self, trial: Trial) -> list[Trial]:
        """What happens to trial after trial, whatever the task, says nothing about any of them."""
        recent = self._recent[trial.arm]
        recent.append(trial)
        if _was_refused(trial) and sum(map(_was_refused, list(recent)[-OF_THE_LAST:])) >= MAX_REFUSALS:
            lost = self._give_up(list(filter(_was_refused, recent)), "was refused in")
        elif sum(one.end == "server_error" for one in recent) == MAX_SERVER_ERRORS_IN_A_ROW:
            lost = self._give_up(list(recent), "met a server error in")
        else:
            return []
        trial.end = "outage"
        return lost[:-1]

    def _give_up(self, trials: list[Trial], verb: str) -> list[Trial]:
        last, recent = trials[-1], self._recent[trials[-1].arm]
        self.reason_to_stop = (
            f"The arm '{last.arm}' {verb} {len(trials)} of its last {len(recent)} trials: {last.error}"
        )
        self._failing_arms.add(last.arm)
        recent.clear()
        kept = {"task_id", "arm", "repeat", "model", "error"}  # what they spent stays with the first record
        return [Trial(end="outage", messages=trial.messages[:1], **trial.model_dump(include=kept)) for trial in trials]


def _unclear_failure(trial: Trial) -> tuple[str, datetime] | None:
    """The server that failed the trial for a reason that may lie elsewhere, and when."""
    if any(call.status == "server_error" for call in trial.calls):
        return None
    if trial.end == "server_error" and trial.timing is None:
        return _START_UP, trial.started_at
    failed = next((call for call in trial.calls if call.status in _UNCLEAR), None)
    return None if failed is None else (failed.server, failed.sent_at or trial.started_at)


def _alike(first: list[bool], now: list[bool]) -> bool:
    """An empty list is a check that failed. Where one server fails, another may give an empty result."""
    return first == now if first and now else not (any(first + now) and all(first + now))


def _may_be_left_over(was: list[bool], end: list[bool] | None, now: list[bool]) -> bool:
    """Where another arm's trial changed nothing, a difference is the servers' own, as between two versions."""
    if was and end and now:
        return any(before != after == found for before, after, found in zip(was, end, now, strict=True))
    return was != end


def _was_refused(trial: Trial) -> bool:
    """A reply that was cut off or unusable has tokens, and is the model's own."""
    return trial.end == "model_error" and not (trial.turns and trial.turns[-1].usage)
