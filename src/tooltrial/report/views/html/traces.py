"""A task and its trials as the page shows them: steps of labelled texts, with every number already written."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from tooltrial.records.exchanges import exchanges_of
from tooltrial.records.messages import Message
from tooltrial.records.run_folder import Result
from tooltrial.records.score import CORRECT_ANS, Score
from tooltrial.records.state import STATE
from tooltrial.records.trial import ToolCall, Trial, Turn
from tooltrial.records.usage import Spend, known_usage
from tooltrial.report import numbers
from tooltrial.report.summary import measures
from tooltrial.report.views.html.state_steps import StateStep, check_steps, setup_steps

Field = tuple[str, str, int]
"""A label, a text, and how many characters were cut from its end."""
Step = dict[str, Any]
_Waiting = Mapping[str, deque[ToolCall]]

_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
_LINE = 100


class Tracer:
    def __init__(self, limit: int) -> None:
        self._limit = limit

    def of_task(self, results: Sequence[Result]) -> dict[str, Any]:
        task = results[0].task
        labels = task.model_dump(
            exclude={"id", "question", "metadata", "expected_calls", "setup_calls", "check_calls"}, exclude_none=True
        )
        if task.expected_calls is not None:
            calls = [f"{call.tool}({'…' if call.args is None else _encode(call.args)})" for call in task.expected_calls]
            labels["expected calls"] = "\n".join(calls) or "no call"
        return {
            "question": self._field("question", task.question),
            "labels": self._facts(labels),
            "metadata": self._facts(task.metadata),
            "trials": [self._trial(result) for result in results],
        }

    def _trial(self, result: Result) -> dict[str, Any]:
        trial = result.trial
        scores = sorted(result.scores.items(), key=lambda named: named[0] != CORRECT_ANS)
        return {
            "totals": list(_totals(trial)),
            "ending": self._fields(answer=trial.answer, error=trial.error),
            "steps": [
                *self._state(setup_steps(trial)),
                *(self._exchanges(result) if trial.exchanges else self._steps(trial, result.task.question)),
                *self._state(check_steps(result.task, trial)),
            ],
            "scores": [self._score(name, score) for name, score in scores],
            "evidence": self._facts({key: value for key, value in trial.evidence.items() if key != STATE}),
            "details": self._facts(_details(trial)),
        }

    def _exchanges(self, result: Result) -> Iterator[Step]:
        turns, failed = iter(result.task.turn_tasks), measures.failed_turn(result)
        for number, part in enumerate(exchanges_of(result.trial), 1):
            said, turn = part.messages[0].text, next(turns, None)
            figures = ["simulated"] * (turn is None and number > 1) + ["first to fail"] * (failed == str(number))
            yield _step("user", f"User, turn {number}", figures, [self._field("", said)])
            yield from self._steps(part, said)
            yield from self._state(check_steps(turn, part) if turn else ())

    def _steps(self, trial: Trial, question: str) -> Iterator[Step]:
        """Each call stands after the reply that asked for it. An outside agent may tell of calls but no replies."""
        waiting: defaultdict[str, deque[ToolCall]] = defaultdict(deque)
        asked = sorted((one for one in (*trial.steps, *trial.calls) if one.step is None), key=lambda one: one.turn)
        for call in asked:
            waiting[call.id].append(call)
        results = {(call.id, call.result) for call in asked}
        replies = sum(message.role == "assistant" for message in trial.messages)
        turns = deque(trial.turns)
        in_step = len(turns) in (replies, replies + (trial.end != "answered"))
        for position, message in enumerate(trial.messages):
            if message.role == "assistant":
                if position == len(trial.messages) - 1 and not message.calls:
                    yield from self._unclaimed(waiting, trial)
                yield from self._reply(message, turns.popleft() if in_step else None, waiting, trial)
            elif message.role == "user" and (position or message.text != question):
                yield _step("user", "User", [], [self._field("", message.text)])
            elif message.role == "tool" and (message.call_id or "", message.text) not in results:
                yield _step("call", "Tool message", [], [self._field("result", message.text)])
        yield from self._unclaimed(waiting, trial)
        yield from (_step("model", "Model request", _turn_figures(turn, trial), []) for turn in turns)

    def _state(self, steps: Iterable[StateStep]) -> Iterator[Step]:
        for step in steps:
            kind = "call failed" if step.is_unmet else "call"
            yield _step(kind, step.title[: self._limit], step.figures, self._facts(step.facts))

    def _reply(self, message: Message, turn: Turn | None, waiting: _Waiting, trial: Trial) -> Iterator[Step]:
        fields = self._fields(reasoning="\n".join(_reasoning(message.reasoning)) or None)
        if message.text.strip():
            fields.append(self._field("", message.text))
        yield _step("model", "Model", _turn_figures(turn, trial) if turn else [], fields)
        for request in message.calls:
            if waiting.get(request.id):
                call = waiting[request.id].popleft()
                made = [one for one in trial.calls if (one.turn, one.step) == (call.turn, call.id)]
                yield from (self._call(one, trial) for one in (call, *made))
            else:
                arguments = self._field("arguments", request.malformed or _as_text(request.args))
                yield _step("call", request.name[: self._limit], ["no call recorded"], [arguments])

    def _unclaimed(self, waiting: _Waiting, trial: Trial) -> Iterator[Step]:
        for calls in waiting.values():
            while calls:
                yield self._call(calls.popleft(), trial)

    def _call(self, call: ToolCall, trial: Trial) -> Step:
        failed = measures.call_failed(call)
        figures = [call.status.replace("_", " ")] * failed + [call.server] * bool(call.server)
        figures += [f"injected fault: {call.fault}"] * bool(call.fault) + ["from code"] * (call.step is not None)
        if not trial.replayed and call.seconds is not None:
            inside = "" if call.server_seconds is None else f" ({numbers.seconds(call.server_seconds)} in the tool)"
            figures.append(numbers.seconds(call.seconds) + inside)
        figures += [f"{figure} inside" for figure in _spent(call.inner)]
        arguments = _as_text(call.args) if call.malformed is None else call.malformed
        fields = self._fields(
            arguments=None if "arguments" in trial.unreported and not call.args else arguments,
            result=None if "results" in trial.unreported and not call.result else call.result,
        )
        fields += self._facts(call.evidence)
        return _step("call failed" if failed or call.fault else "call", call.tool[: self._limit], figures, fields)

    def _score(self, name: str, score: Score) -> dict[str, Any]:
        value = score.value
        return {
            "name": name,
            "value": "unscored" if value is None else str(value) if isinstance(value, bool) else f"{value:.4g}",
            "tone": "unscored" if value is None else "right" if value == 1 else "wrong" if value == 0 else "",
            "fields": self._fields(reason=score.reason or None, extracted=score.extracted),
        }

    def _facts(self, facts: Mapping[str, Any]) -> list[Field]:
        """One level of nesting is opened, so that a query or a diff inside it reads as text."""
        fields = []
        for name, value in facts.items():
            if isinstance(value, dict) and value:
                fields += [self._field(f"{name}.{key}", _as_text(inner)) for key, inner in value.items()]
            elif value is not None:
                fields.append(self._field(name, _as_text(value)))
        return fields

    def _fields(self, **texts: str | None) -> list[Field]:
        return [self._field(label, text) for label, text in texts.items() if text is not None]

    def _field(self, label: str, text: str) -> Field:
        return label, text[: self._limit], max(0, len(text) - self._limit)


def _step(kind: str, title: str, figures: list[str], fields: list[Field]) -> Step:
    return {"kind": kind, "title": title, "figures": figures, "fields": fields}


def _as_text(value: object) -> str:
    """JSON on one line where it is short, else one item a line."""
    if isinstance(value, str):
        return value
    text = _encode(value)
    if len(text) > _LINE and isinstance(value, dict):
        return "\n".join(f"{key}: {_block(item)}" for key, item in value.items())
    if len(text) > _LINE and isinstance(value, list) and isinstance(value[0], list | dict):
        return "\n".join(map(_encode, value))
    return text


def _block(value: object) -> str:
    return f"\n{value}" if isinstance(value, str) and "\n" in value else _encode(value)


def _reasoning(blocks: Iterable[Any]) -> Iterator[str]:
    """The readable part of any provider's blocks, without their signatures."""
    for block in blocks:
        for key, value in block.items() if isinstance(block, dict) else ():
            if not isinstance(value, str):
                yield from _reasoning(value if isinstance(value, list) else [value])
            elif key in ("text", "reasoning", "reasoning_content", "thinking"):
                yield value


def _spent(spends: Sequence[Spend]) -> list[str]:
    usage = known_usage(spends)
    return [] if usage is None else [f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"]


def _turn_figures(turn: Turn, trial: Trial) -> list[str]:
    return ([numbers.seconds(turn.seconds)] if not trial.replayed and turn.seconds else []) + _spent([turn])


def _totals(trial: Trial) -> Iterator[str]:
    if trial.replayed:
        yield "replayed"
    if (latency := measures.latency_of(trial)) is not None:
        yield numbers.seconds(latency)
    if (tokens := measures.tokens_of(trial)) is not None:
        yield numbers.at_least(numbers.counted(tokens, "token"), complete=trial.usage_complete)
    if (cost := trial.cost_usd) is not None:
        yield numbers.at_least(numbers.dollars(cost), complete=trial.cost_complete)
    if "calls" not in trial.unreported:
        yield numbers.counted(len(trial.calls), "call")


def _details(trial: Trial) -> dict[str, str | None]:
    details: dict[str, str | None] = {
        "model": trial.model or None,
        "started": f"{trial.started_at:%Y-%m-%d %H:%M:%S %Z}",
    }
    if trial.timing is not None and not trial.replayed:
        parts = {name: value for name, value in trial.timing if value and name != "latency"}
        joint = {"tool": "tool and transport"} if trial.timing.transport is None else {}
        times = [f"{joint.get(name, name)} {numbers.seconds(value)}" for name, value in parts.items()]
        details["time"] = ", ".join(times) or None
    if trial.tools is not None:
        details["tools on offer"] = ", ".join(tool.name for tool in trial.tools)
    for number, turn in enumerate(trial.turns, start=1):
        if turn.tools is not None:
            details[f"tools from request {number} on"] = ", ".join(tool.name for tool in turn.tools)
    details["simulated user"] = ", ".join(_spent(trial.user_spends)) or None
    details["server instructions"] = trial.instructions
    return details | {"not reported": ", ".join(trial.unreported) or None, "trace id": trial.trace_id}
