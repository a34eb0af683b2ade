"""Plays a conversation: the user's messages one by one, each with the limits of a single question."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from tooltrial.agents.episode import Episode
from tooltrial.records.exchanges import add_exchange, exchanges_of
from tooltrial.records.messages import Message
from tooltrial.records.task import Task
from tooltrial.records.trial import NoAnswer, Trial
from tooltrial.system.clock import Clock

User = Callable[[Task, Trial], Awaitable[str | None]]
"""Gives the next message of a conversation so far, or None to end it. NoAnswer is its own failure."""


async def scripted_user(task: Task, trial: Trial) -> str | None:
    return next((turn.question for turn in (task.turns or [])[len(trial.exchanges) :]), None)


def recorded_user(recorded: Trial) -> User:
    """Says what a stored trial's simulated user said."""
    said = [part.messages[0].text for part in exchanges_of(recorded)]

    async def user(task: Task, trial: Trial) -> str | None:
        trial.user_spends = recorded.user_spends[: len(trial.exchanges)]
        return next(iter(said[len(trial.exchanges) :]), None)

    return user


async def converse(
    task: Task,
    episode: Episode,
    user: User,
    play: Callable[[Episode], Awaitable[None]],
    check_turn: Callable[[Task, Trial], Awaitable[None]],
) -> None:
    """The episode's trial holds the first message, and gets the whole. No clock runs while the user thinks."""
    whole, tools = episode.trial, episode.tools
    turns = iter(task.turn_tasks)
    names, episode.session = whole.model_dump(include={"id", "task_id", "arm", "repeat", "model"}), {}
    text: str | None = whole.messages.pop().text
    while text is not None:
        part = Trial(messages=[Message(role="user", text=text)], **names)
        exchange = replace(episode, trial=part, earlier=list(whole.messages), clock=Clock())
        exchange.tools = tools  # so that a change between two exchanges is recorded
        try:
            await play(exchange)
            if (turn := next(turns, None)) and turn.check_calls and part.end == "answered":
                await check_turn(turn, part)
        finally:
            add_exchange(whole, part)
        tools = exchange.tools
        try:
            text = await user(task, whole) if whole.end == "answered" else None
        except NoAnswer as failure:
            whole.end, whole.error, whole.answer, text = failure.end, str(failure), None, None
