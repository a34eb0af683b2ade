"""What all hosted providers share: the rate limit, retries, the time limit, and what each failure means for a run."""

import asyncio
import os
from abc import abstractmethod

import httpx

from tooltrial.servers.search.base import Fault, FaultKind, Hit, Provider
from tooltrial.servers.search.pacing import Pacer, counted_as_queued
from tooltrial.servers.search.settings import SearchSettings
from tooltrial.servers.signals import Fatal, Outage
from tooltrial.system.errors import InputError
from tooltrial.system.redaction import redact_message
from tooltrial.system.retries import Retryable, with_retries

FIRST_BACKOFF_SECONDS = 0.5
_RETRIES: dict[FaultKind, int] = {"rate_limit": 5, "down": 2}
_MEANINGS: dict[FaultKind, str] = {
    "bad_key": "refused the key",
    "no_balance": "has no balance or quota left",
    "bad_set_up": "does not serve searches at this URL",
    "bad_query": "refused the query",
    "rate_limit": "is rate limiting",
    "down": "is unavailable",
}
_USUAL_FAULTS: dict[int, FaultKind] = {
    400: "bad_query",
    401: "bad_key",
    402: "no_balance",
    403: "bad_key",
    408: "down",
    413: "bad_query",
    414: "bad_query",
    422: "bad_query",
    429: "rate_limit",
}


def usual_fault(status: int) -> FaultKind:
    return _USUAL_FAULTS.get(status, "bad_set_up" if 300 <= status < 500 else "down")


def endpoint(settings: SearchSettings, variable: str, default: str | None, path: str, no_url: str = "") -> httpx.URL:
    """The base URL with the service's path, unless it already ends in that."""
    base = settings.base_url or os.environ.get(variable, "").strip() or default
    if base is None:
        raise InputError(f"{settings.provider} needs a URL: set {variable}, or --set base_url=URL. {no_url}")
    try:
        url = httpx.URL(base)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise InputError(f"The URL for {settings.provider} (base_url or {variable}) is no valid http or https URL.")
    return url.copy_with(path=url.path.rstrip("/").removesuffix(path.rstrip("/")) + path)


class HostedProvider(Provider):
    def __init__(self, settings: SearchSettings, account: str, usual_rate: float) -> None:
        self.settings = settings
        self._pacer = Pacer(account, settings.rate or usual_rate)

    @abstractmethod
    async def request(self, query: str, count: int) -> list[Hit]:
        """Make one attempt, and raise a Fault when it fails."""

    async def search(self, query: str, count: int) -> list[Hit]:
        faults: list[Fault] = []
        cause = ""

        async def attempt() -> list[Hit]:
            nonlocal cause
            cause = "; it was waiting for the rate limit (lower --concurrency, or raise the setting rate)"
            await self._pacer.wait_for_turn()
            cause = ""
            try:
                return await self.request(query, count)
            except Fault as fault:
                faults.append(fault)
                raise self._meaning_of(fault) from None

        async def sleep(seconds: float) -> None:
            if faults[-1].kind == "rate_limit" or faults[-1].retry_after is not None:
                self._pacer.pause(seconds)  # for every search
            else:
                with counted_as_queued():
                    await asyncio.sleep(seconds)

        try:
            async with asyncio.timeout(self.settings.timeout):
                return await with_retries(attempt, FIRST_BACKOFF_SECONDS, sleep)
        except Retryable as last:
            self._pacer.pause(last.retry_after or 0.0)
            raise Outage(str(last)) from None
        except TimeoutError:
            late = f"{self.settings.provider} gave no result within {self.settings.timeout:g} s{cause}."
            raise Outage(f"{late} {self._describe(faults[-1])}" if faults else late) from None

    def _meaning_of(self, fault: Fault) -> Exception:
        if fault.kind in _RETRIES:
            return Retryable(self._describe(fault), retries=_RETRIES[fault.kind], retry_after=fault.retry_after or None)
        return (ValueError if fault.kind == "bad_query" else Fatal)(self._describe(fault))

    def _describe(self, fault: Fault) -> str:
        return redact_message(f"{self.settings.provider} {_MEANINGS[fault.kind]}: {fault}")
