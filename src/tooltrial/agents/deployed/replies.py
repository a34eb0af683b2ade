"""Reads an outside agent's reply into its trial."""

from typing import Any

from tooltrial.agents.deployed.reported_calls import MAX_CALLS, conversation, reported_call, result_text
from tooltrial.agents.deployed.shapes import ABSENT, value_at
from tooltrial.agents.episode import Episode
from tooltrial.records.experiment import AgentSpec
from tooltrial.records.trial import NoAnswer
from tooltrial.system.redaction import redact_message
from tooltrial.system.terminal import one_line


def wrong_shape(finding: str) -> NoAnswer:
    return NoAnswer("server_error", f"The agent's reply has the wrong shape: {finding}")


def excerpt(data: Any) -> str:
    """Masked before it is cut, or half a secret would be left."""
    return one_line(redact_message(result_text(data)), 300)


def read_reply(reply: Any, spec: AgentSpec, episode: Episode) -> str:
    read_calls(reply, spec, episode)
    answer = read_answer(reply, spec)
    episode.trial.messages += conversation(episode.trial.calls, answer)
    return answer


def read_answer(reply: Any, spec: AgentSpec) -> str:
    answer = value_at(reply, spec.output_path)
    if answer is ABSENT:
        raise wrong_shape(f"it has no '{spec.output_path}'; output_path names the answer's place. {excerpt(reply)}")
    if not isinstance(answer, str | int | float):
        raise wrong_shape(f"'{spec.output_path}' must be text or a number, but is {excerpt(answer)}")
    return answer if isinstance(answer, str) else result_text(answer)


def read_calls(reply: Any, spec: AgentSpec, episode: Episode) -> None:
    """A reply without the list leaves the calls unreported; only an empty list means that nothing was called."""
    items = value_at(reply, spec.tools_path)
    if items is ABSENT or items is None:
        return
    if not isinstance(items, list):
        raise wrong_shape(f"'{spec.tools_path}' must be a list, but is {excerpt(items)}")
    if len(items) > MAX_CALLS:
        raise wrong_shape(f"it lists {len(items):,} calls; the limit is {MAX_CALLS:,}.")
    calls, unreported = [], set()
    for number, item in enumerate(items):
        name = item if isinstance(item, str) else value_at(item, spec.name_path)
        if not isinstance(name, str) or not name:
            raise wrong_shape(f"call {number + 1} has no '{spec.name_path}'; name_path names it. {excerpt(item)}")
        arguments, result = (
            ABSENT if item is name else value_at(item, path) for path in (spec.arguments_path, spec.result_path)
        )
        unreported |= {part for part, value in (("arguments", arguments), ("results", result)) if value is ABSENT}
        calls.append(
            reported_call(
                name,
                None if arguments is ABSENT else arguments,
                episode.toolbox.tools,
                id=f"call_{number + 1}",
                turn=number,
                status="ok",
                result="" if result is ABSENT else result_text(result),
            )
        )
    trial = episode.trial
    trial.calls += calls
    trial.unreported = [part for part in ("arguments", "results") if part in unreported]
    for call in calls:
        episode.on_call(trial, call)
