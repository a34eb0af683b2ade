"""Every request to a model goes through here: limits, retries, prices and the class of each failure."""

import asyncio
import itertools
import random
import time
from collections.abc import Callable, Mapping, Sequence

from tooltrial.agents.episode import TrialEnded
from tooltrial.models.base import ModelFailure, ModelSettings, Prefix, Reply
from tooltrial.models.catalog import create_model
from tooltrial.models.prices import cost_of, warm_prices
from tooltrial.models.throttle import Gate, Throttle
from tooltrial.records.messages import Message
from tooltrial.records.trial import Turn
from tooltrial.records.usage import Price, Spend, Usage, known_cost, known_usage
from tooltrial.servers.signals import Completion, Signals
from tooltrial.system.clock import Clock
from tooltrial.system.concurrency import in_thread
from tooltrial.system.errors import RunError
from tooltrial.system.redaction import redact_message

_RETRIES = {"throttled": 7, "unavailable": 3}
_FIRST_BACKOFF_SECONDS = 0.5
MAX_RETRY_AFTER_SECONDS = 120.0


class Gateway:
    def __init__(
        self, model_id: str, settings: ModelSettings, prices: Mapping[str, Price], notice: Callable[[str], None]
    ) -> None:
        self.model_id = model_id
        self.model = create_model(model_id, settings)
        self._prices = prices
        self._notice = notice
        self.throttle: Gate = Throttle(1 if self.model.is_local else settings.concurrency)
        self._bare_prefix = Prefix()

    async def open(self) -> None:
        await self.model.open()
        await in_thread(lambda: warm_prices(self.model_id))

    def cost(self, usage: Usage) -> float | None:
        return cost_of(self.model_id, usage, self._prices)

    async def ask(self, prefix: Prefix, messages: Sequence[Message], turn: Turn, clock: Clock) -> Message:
        """Raises TrialEnded, or RunError when no request can succeed."""
        for attempt in itertools.count():
            try:
                reply = await self._attempt(prefix, messages, turn, clock)
                break
            except ModelFailure as failure:
                self._book(turn, failure.usage)
                pause = self._pause_before_retry(failure, attempt)
            clock.credit(turn.seconds)
            turn.seconds = 0.0
            with clock.waiting():
                await asyncio.sleep(pause)
        turn.seconds -= reply.queued_seconds
        if reply.queued_seconds:
            clock.credit(reply.queued_seconds)
        self._book(turn, reply.usage)
        return reply.message

    async def complete(self, prompt: str, prefix: Prefix | None = None) -> Completion:
        """One prompt outside any agent's conversation, for a server or the judge. Never raises for a failure."""
        turn, clock, signals = Turn(model=self.model_id), Clock(), Signals()
        text, error = None, ""
        try:
            async with clock.limited(self.model.settings.timeout):
                text = (
                    await self.ask(prefix or self._bare_prefix, [Message(role="user", text=prompt)], turn, clock)
                ).text
        except TimeoutError:
            error = f"{self.model_id} gave no reply within {self.model.settings.timeout:g} s."
        except TrialEnded as ended:
            error = str(ended)
            signals.outage = error if ended.end == "outage" else None
        except RunError as fatal:
            error = signals.fatal = str(fatal)
        signals.spends = [Spend(model=self.model_id, usage=turn.usage, cost_usd=turn.cost_usd)]
        signals.queued_seconds = clock.queued
        return Completion(text, signals, error)

    def slow_down(self, sent_at: float, pause: float) -> None:
        if limit := self.throttle.throttled(sent_at, pause):
            self._notice(f"{self.model_id} is throttling; sending {limit} at a time.")

    async def _attempt(self, prefix: Prefix, messages: Sequence[Message], turn: Turn, clock: Clock) -> Reply:
        if not self.throttle.try_enter():
            with clock.waiting():
                await self.throttle.enter()
        sent_at = time.perf_counter()
        try:
            reply = await self.model.reply(prefix, messages)
        except ModelFailure as failure:
            if failure.kind == "throttled":
                self.slow_down(sent_at, min(failure.retry_after or 0.0, MAX_RETRY_AFTER_SECONDS))
            raise
        finally:
            turn.seconds = time.perf_counter() - sent_at
            self.throttle.leave()
        self.throttle.succeeded()
        return reply

    def _pause_before_retry(self, failure: ModelFailure, attempt: int) -> float:
        message = redact_message(str(failure))
        if failure.kind == "fatal":
            raise RunError(message) from None
        if failure.kind == "rejected":
            raise TrialEnded("model_error", message) from None
        if attempt >= _RETRIES[failure.kind] or (failure.retry_after or 0.0) > MAX_RETRY_AFTER_SECONDS:
            raise TrialEnded("outage", message) from None
        if failure.retry_after is not None:
            return failure.retry_after
        return _FIRST_BACKOFF_SECONDS * 2.0**attempt * random.uniform(0.5, 1.0)

    def _book(self, turn: Turn, usage: Usage | None) -> None:
        """Adds, because an attempt that failed may have been billed too."""
        if usage is not None:
            attempts = [turn, Spend(model=self.model_id, usage=usage, cost_usd=self.cost(usage))]
            turn.usage, turn.cost_usd = known_usage(attempts), known_cost(attempts)
