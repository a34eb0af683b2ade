"""A model that plays the user. Its prompt is short and asks for plain text, so that a small model can follow it."""

import re

from tooltrial.models.base import Prefix
from tooltrial.models.gateway import Gateway
from tooltrial.records.exchanges import dialogue
from tooltrial.records.messages import without_thinking
from tooltrial.records.task import SimulatedUser, Task
from tooltrial.records.trial import NoAnswer, Trial
from tooltrial.system.errors import RunError

_SYSTEM = """\
You play a user who is chatting with an assistant. Write only the user's next message, in one or two sentences.
If the assistant asks you something, answer from your private notes. Tell only what it asks, and invent nothing.
If the assistant has done what you want, or cannot do it, write only DONE."""
_NOTES, _GOAL = "Private notes:", "You want:"
_REPLY_WIDTH = 4000
_OWN_NAME = re.compile(r"\A[\s*]*+(?:user|you)\**:\**", re.IGNORECASE)
_OTHERS_LINES = re.compile(r"(?:\A|\n)[\s*]*+assistant\**:.*", re.IGNORECASE | re.DOTALL)
_DONE = re.compile(r"\A\W*+DONE\b\W*|(?<=[.!\n])[^\w.!\n]*+DONE\W*\Z")  # not as in "Set it to DONE"
_OFFER_OF_MORE = re.compile(r"(?i)\b(?:(?:any|some)thing else|any (?:other|more|further) (?:question|help))[^.?!]*\?")
_PARTING = re.compile("done|thanks?|(good)?bye")
_PLEASANTRY = re.compile(
    f"{_PARTING.pattern}|you|so|very|much|for|your|the|help|that|i?s|it|all|i|m|needed|great|perfect"
)


class UserModel:
    """One serves every arm, and is told nothing of the arm, its calls or the task's labels."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._prefix = gateway, Prefix(_SYSTEM)

    async def __call__(self, task: Task, trial: Trial) -> str | None:
        if task.user is None or len(trial.exchanges) >= task.user.max_turns:
            return None
        talk = dialogue(task, trial)
        completion = await self._gateway.complete(_prompt(task, task.user, talk), self._prefix)
        trial.user_spends += completion.signals.spends
        if completion.signals.fatal:
            raise RunError(f"The simulated user cannot be used: {completion.signals.fatal}")
        if completion.text is None:
            is_down = completion.signals.outage is not None
            raise NoAnswer("outage" if is_down else "harness_error", f"The simulated user failed: {completion.error}")
        return next_message(completion.text, was_asked=awaits_answer(talk[-1][1]))


def awaits_answer(reply: str) -> bool:
    """A closing "Anything else?" awaits none. Answered, it would draw a farewell, which would then be graded."""
    return bool(re.search("[?？]", _OFFER_OF_MORE.sub("", reply)))


def next_message(written: str, *, was_asked: bool) -> str | None:
    """What the agent is sent of the model's text; None ends the talk."""
    text = _OTHERS_LINES.sub("", _OWN_NAME.sub("", without_thinking(written))).strip()
    if not text or _NOTES in text or _GOAL in text:
        fault = "recited its private notes" if text else "wrote no message"
        raise NoAnswer("harness_error", f"The simulated user {fault}.")
    words = set(re.findall(r"\w+", text.lower()))
    # Thanks would draw a "You're welcome", which would then be the reply that is graded.
    if any(map(_PARTING.fullmatch, words)) and all(map(_PLEASANTRY.fullmatch, words)):
        return None
    if _DONE.search(text):  # "Yes, go ahead. DONE" must still reach an agent that waits for it
        return _DONE.sub("", text).strip() if was_asked else None
    return text


def _prompt(task: Task, user: SimulatedUser, talk: list[tuple[str, str]]) -> str:
    lines = [_NOTES, f"- {_GOAL} {user.goal}", *(f"- {fact}" for fact in user.facts), "", "The chat:"]
    lines += [f"{one.role.title()}: {_shortened(one.content)}" for one in task.history or () if one.role != "system"]
    for said, reply in talk:
        lines += [f"User: {said}", f"Assistant: {_shortened(reply) or '(nothing)'}"]
    return "\n".join([*lines, "", "Write the user's next message, or DONE."])


def _shortened(reply: str) -> str:
    """An arm must not lose its trial, rather than fail it, by overflowing the user's context."""
    half = _REPLY_WIDTH // 2
    return reply if len(reply) <= _REPLY_WIDTH else f"{reply[:half]} […] {reply[-half:]}"
