"""What a run would spend, guessed from its prompts and labels without calling a model."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from tooltrial.agents.few_shot import examples_for
from tooltrial.models.prices import cost_of
from tooltrial.models.tool_checks import definition_tokens
from tooltrial.records.arm import Arm, ArmInfo
from tooltrial.records.task import Task
from tooltrial.records.usage import Spend, Usage, known_cost, known_usage
from tooltrial.runner.checking.preflight import refuse_bad_set_up
from tooltrial.runner.planning.plan import Plan
from tooltrial.runner.progress import Progress
from tooltrial.runner.running.open_arms import open_arms

TOKENS_PER_REPLY = 60
TOKENS_PER_RESULT = 100
SIMULATED_TURNS = 3
_BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Estimate:
    trials: int
    usage: Usage | None
    """None for an outside or a coding agent, whose prompts we do not know."""
    cost_usd: float | None


async def estimate(plan: Plan, progress: Progress) -> dict[str, Estimate]:
    """By arm. The servers are started, since their definitions are most of a prompt."""
    async with open_arms(plan, progress, with_models=False) as opened:
        refuse_bad_set_up(opened)
    return {name: _estimate_arm(plan, info) for name, info in opened.infos.items()}


def _estimate_arm(plan: Plan, info: ArmInfo) -> Estimate:
    arm, repeats = info.arm, plan.experiment.repeats
    if not arm.model or arm.is_coding:
        return Estimate(len(plan.tasks) * repeats, None, None)
    prefix, requests = _prefix_tokens(info), []
    base_url = arm.model_settings.get("base_url")
    for task in plan.tasks.values():
        for tokens in _request_sizes(plan, arm, task):
            usage = Usage(input_tokens=prefix + tokens, output_tokens=TOKENS_PER_REPLY)
            requests += [
                Spend(
                    model=arm.model, usage=usage, cost_usd=cost_of(arm.model, usage, plan.experiment.prices, base_url)
                )
            ] * repeats
    return Estimate(len(plan.tasks) * repeats, known_usage(requests), known_cost(requests))


def _request_sizes(plan: Plan, arm: Arm, task: Task) -> Iterator[int]:
    """Without the prefix. Each request holds all that came before it."""
    first, *later = task.turn_tasks or [task]
    exchanges = [(_tokens(plan.envs[arm.name].question(task)), first.expected_calls)]
    exchanges += [(_tokens(turn.question), turn.expected_calls) for turn in later]
    if task.user and plan.experiment.user_model_id:
        exchanges += [(TOKENS_PER_REPLY, [])] * (min(task.user.max_turns, SIMULATED_TURNS) - 1)
    size = sum(_tokens(message.content) for message in task.history or ())
    for question, expected in exchanges:
        calls = 1 if expected is None else len(expected)
        calls += bool(calls) and arm.conditions.strategy == "tool_search"
        size += question
        for _ in range(calls if arm.backend and not arm.first_turn_only else 0):
            yield size
            size += TOKENS_PER_REPLY + TOKENS_PER_RESULT
        yield size
        size += TOKENS_PER_REPLY


def _prefix_tokens(info: ArmInfo) -> int:
    examples = examples_for(info.arm.examples, info.first_offer)
    texts = [info.arm.system_prompt + info.instructions, *(message.text for message in examples)]
    texts += [call.name + json.dumps(call.args) for message in examples for call in message.calls]
    return sum(map(_tokens, texts)) + sum(map(definition_tokens, info.first_offer))


def _tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES_PER_TOKEN + 4  # with a message's framing
