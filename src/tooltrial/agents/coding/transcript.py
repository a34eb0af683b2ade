"""Writes what a coding agent does into its trial, as it happens, so that a cut loses none of it."""

from collections.abc import Iterable
from typing import Any

from tooltrial.agents.deployed.reported_calls import result_text
from tooltrial.agents.episode import Episode
from tooltrial.models.prices import cost_of
from tooltrial.records.messages import CallRequest, Message
from tooltrial.records.trial import BUILTIN, NoAnswer, ToolCall, Turn
from tooltrial.records.usage import Usage, known_usage

_NO_TOKENS = Usage(input_tokens=0, output_tokens=0)


class Transcript:
    """The proxy writes the calls to servers, and the program's events give the rest."""

    def __init__(self, episode: Episode, base_url: str | None = None) -> None:
        self.episode, self.trial = episode, episode.trial
        self._base_url = base_url
        self._reply: Message | None = None
        self._running: dict[str, ToolCall] = {}
        self._heard_at = 0.0

    def heard(self) -> None:
        """The agent is getting on."""
        self._heard_at = self.episode.clock.elapsed

    def turn(self, usage: Usage | None = None, model: str | None = None) -> Turn:
        """A request to the model. What is said and called from now on belongs to it."""
        turn, self._reply = Turn(model=model or self.trial.model), None
        self.trial.turns.append(turn)
        self.book(turn, usage)
        return turn

    def book(self, turn: Turn, usage: Usage | None) -> None:
        turn.usage, turn.cost_usd = usage, cost_of(turn.model, usage, self.episode.prices, self._base_url)
        self.heard()

    def book_total(self, totals: Iterable[Usage | None]) -> None:
        """What the program's own total holds beyond the turns goes to the last of them."""
        parts, known = list(filter(None, totals)), known_usage(self.trial.turns) or _NO_TOKENS
        rest = {name: max(0, sum(getattr(part, name) for part in parts) - count) for name, count in known}
        if any(rest.values()):
            last = self.trial.turns[-1] if self.trial.turns else self.turn()
            self.book(last, Usage(**{name: count + rest[name] for name, count in last.usage or _NO_TOKENS}))

    def say(self, text: str) -> None:
        reply = self._open_reply()
        reply.text = f"{reply.text}\n\n{text}" if reply.text else text

    def start(self, call: ToolCall, *, counts: bool = True) -> None:
        """A call that does not count, such as the agent's search for tools, is only in the messages."""
        self._open_reply().calls.append(CallRequest(id=call.id, name=call.alias, args=call.args))
        self._running[call.id] = call
        if counts:
            call.turn = max(0, len(self.trial.turns) - 1)
            self.trial.calls.append(call)

    def end(self, call: ToolCall) -> None:
        self._running.pop(call.id, None)
        self.trial.messages.append(call.as_message())
        self.heard()

    def start_builtin(self, id: str, name: str, args: dict[str, Any], *, counts: bool = True) -> None:
        if id not in self._running:
            self.start(ToolCall(id=id, tool=name, alias=name, backend=BUILTIN, args=args), counts=counts)

    def end_builtin(self, id: str, result: Any, is_error: bool) -> None:
        if (call := self._running.get(id)) and call.backend == BUILTIN:
            call.status, call.result = "error" if is_error else "ok", result_text(result)
            self.end(call)

    def keep_budget(self) -> None:
        """Ask when the agent is about to go on. One trial can cost what many of our own agent's do."""
        if reason := self.episode.over_budget(self.trial):
            raise NoAnswer("outage", reason)

    def ran_out_of_time(self) -> None:
        """With no call running, the agent was waiting for its model, or had hung."""
        if not self._running:
            silence = self.episode.clock.elapsed - self._heard_at
            self.turn().seconds = silence

    def _open_reply(self) -> Message:
        self.heard()
        if self._reply is None:
            self._reply = Message(role="assistant")
            self.trial.messages.append(self._reply)
        return self._reply
