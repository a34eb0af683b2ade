"""The judge's model, as scorers see it."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace

from tooltrial.eval_functions.base import JudgeReply
from tooltrial.eval_functions.judges.entailment import LOCAL_NLI, EntailmentJudge
from tooltrial.models.base import ModelSettings, Prefix
from tooltrial.models.gateway import Gateway, Gateways
from tooltrial.records.usage import Price
from tooltrial.system.concurrency import in_thread

_CACHED_QUESTIONS = 50_000


class ModelJudge:
    def __init__(self, gateway: Gateway, warn: Callable[[str], None]) -> None:
        self.model_id = gateway.model_id
        self._gateway = gateway
        self._warn = warn
        self._prefixes: dict[str, Prefix] = {}
        self._replies: dict[bytes, asyncio.Future[JudgeReply | None]] = {}
        self.refusal: str | None = None

    async def ask(self, system: str, prompt: str) -> JudgeReply:
        key = hashlib.sha256(f"{system}\0{prompt}".encode(errors="replace")).digest()
        while key in self._replies:
            if (shared := await asyncio.shield(self._replies[key])) is not None:
                return replace(shared, spends=())
        if self.refusal is not None:
            return JudgeReply(None, self.refusal)
        if len(self._replies) >= _CACHED_QUESTIONS:
            del self._replies[next(iter(self._replies))]
        asked = self._replies[key] = asyncio.get_running_loop().create_future()
        reply = None
        try:
            reply = await self._ask_model(system, prompt)
            return reply
        finally:
            if reply is None or reply.text is None:  # a failure is not cached
                self._replies.pop(key, None)
                reply = None
            asked.set_result(reply)

    async def _ask_model(self, system: str, prompt: str) -> JudgeReply:
        completion = await self._gateway.complete(prompt, self._prefixes.setdefault(system, Prefix(system)))
        if completion.signals.fatal and self.refusal is None:
            self.refusal = completion.signals.fatal
            self._warn(f"The judge cannot be used, so its scores stay empty until `tooltrial score`: {self.refusal}")
        return JudgeReply(completion.text, completion.error or None, completion.signals.spends)


@asynccontextmanager
async def open_judge(
    model_id: str,
    *,
    prices: Mapping[str, Price] | None = None,
    concurrency: int = 8,
    warn: Callable[[str], None] = lambda text: None,
    gateways: Gateways | None = None,
) -> AsyncIterator[ModelJudge | EntailmentJudge]:
    """On a run's gateways, or on its own for work outside a run."""
    if model_id == LOCAL_NLI:
        yield await in_thread(EntailmentJudge)
        return
    own = Gateways(ModelSettings(concurrency=concurrency), prices, warn)
    gateway = (own if gateways is None else gateways).to(model_id)
    try:
        await gateway.open()
        yield ModelJudge(gateway, warn)
    finally:
        await own.close()
