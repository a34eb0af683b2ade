"""A conversation is one trial. Each exchange of it is played, and graded, as a trial of its own."""

from itertools import islice

from tooltrial.records.messages import without_thinking
from tooltrial.records.task import Task
from tooltrial.records.trial import Exchange, Timing, Trial


def add_exchange(whole: Trial, part: Trial) -> None:
    """The whole ends as its last exchange did."""
    first_turn = max(len(whole.turns), whole.calls[-1].turn + 1 if whole.calls else 0)
    whole.calls += [call.model_copy(update={"turn": first_turn + call.turn}) for call in part.calls]
    whole.steps += [step.model_copy(update={"turn": first_turn + step.turn}) for step in part.steps]
    whole.messages += part.messages
    whole.turns += part.turns
    sizes = {name: len(getattr(part, name)) for name in ("messages", "turns", "calls")}
    whole.exchanges.append(Exchange(**sizes, unreported=part.unreported, evidence=part.evidence))
    whole.unreported = list(dict.fromkeys([*whole.unreported, *part.unreported]))
    whole.end, whole.error, whole.answer = part.end, part.error, part.answer
    whole.timing = _added(whole.timing, part.timing) if whole.timing and part.timing else whole.timing or part.timing
    whole.trace_id = whole.trace_id or part.trace_id


def exchanges_of(whole: Trial) -> list[Trial]:
    """Each with only its own question, calls and answer."""
    items = {name: iter(getattr(whole, name)) for name in ("messages", "turns", "calls")}
    parts = []
    for exchange in whole.exchanges:
        own = {name: list(islice(rest, getattr(exchange, name))) for name, rest in items.items()}
        part = whole.model_copy(
            update={**own, "unreported": exchange.unreported, "evidence": exchange.evidence, "exchanges": []}
        )
        if exchange is not whole.exchanges[-1]:
            part.end, part.error = "answered", None
            part.answer = next((one.text for one in reversed(part.messages) if one.role == "assistant"), "")
        parts.append(part)
    return parts


def dialogue(task: Task, trial: Trial) -> list[tuple[str, str]]:
    """Each message of the user with the reply to it, as the user saw them: without calls or thinking."""
    return [
        (part.messages[0].text if position else task.question, without_thinking(part.answer or "").strip())
        for position, part in enumerate(exchanges_of(trial))
    ]


def _added(before: Timing, now: Timing) -> Timing:
    sums = {name: (value or 0) + (getattr(now, name) or 0) for name, value in before if value is not None}
    if before.transport is None or now.transport is None:  # a server that reports no time of its own
        sums.pop("transport", None)
        if "tool" in sums:
            sums["tool"] += (before.transport or 0) + (now.transport or 0)
    return Timing(**sums)
