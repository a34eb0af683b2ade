"""Rolling means, and one alert for each time that one crosses its threshold."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from typing import Literal

import httpx
from pydantic import BaseModel, Field

from tooltrial.records.score import ScoreSheet
from tooltrial.report import numbers
from tooltrial.runner.progress import Progress
from tooltrial.system.errors import describe

_MAX_UNSENT = 100
_RETRY_SECONDS = (1, 2, 4, 8, 15, 30, 60, 60, 60, 60)


class Alert(BaseModel):
    """The webhook's body. Chat services show `text`."""

    text: str
    status: Literal["firing", "recovered"]
    metric: str
    mean: float
    threshold: float
    window: int
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))


class _Rolling(BaseModel):
    values: dict[str, float] = Field(default_factory=dict)
    """By trace, oldest first: a trial that a late span has changed counts once."""
    is_firing: bool = False
    good_in_a_row: int = 0


class _State(BaseModel):
    metrics: dict[str, _Rolling] = Field(default_factory=dict)
    unsent: list[Alert] = Field(default_factory=list)


class Alerts:
    """Its state is saved with the spool, so a restart neither repeats an alert nor forgets one."""

    def __init__(
        self, thresholds: Mapping[str, float], window: int, webhook: str | None, saved: str | None, progress: Progress
    ) -> None:
        self._thresholds = thresholds
        self._window = window
        self._webhook = webhook
        self._progress = progress
        self._state = _State.model_validate_json(saved) if saved else _State()
        self._state.metrics = {name: self._state.metrics.get(name, _Rolling()) for name in thresholds}

    def saved(self) -> str:
        return self._state.model_dump_json()

    def add(self, sheet: ScoreSheet) -> None:
        for metric, rolling in self._state.metrics.items():
            if (score := sheet.scores.get(metric)) and score.value is not None:
                rolling.values[sheet.task_id] = float(score.value)
                while len(rolling.values) > self._window:
                    del rolling.values[next(iter(rolling.values))]
                if len(rolling.values) == self._window:
                    self._check(metric, rolling)

    async def deliver(self, save: Callable[[], Awaitable[None]]) -> None:
        """Posts alerts in order, for ever. A dead webhook holds up nothing else."""
        if self._webhook is None:
            return
        async with httpx.AsyncClient(timeout=10) as client:
            while True:
                while self._state.unsent:
                    await self._post(client, self._webhook, self._state.unsent[0])
                    del self._state.unsent[0]
                    await save()
                await asyncio.sleep(0.1)

    def _check(self, metric: str, rolling: _Rolling) -> None:
        """Recovery must hold for a fifth of the window, or a mean near the threshold would alert on every trial."""
        mean, threshold = math.fsum(rolling.values.values()) / self._window, self._thresholds[metric]
        is_low = mean < threshold - 1e-9
        rolling.good_in_a_row = 0 if is_low else rolling.good_in_a_row + 1
        if is_low == rolling.is_firing or (not is_low and rolling.good_in_a_row < self._window // 5):
            return
        rolling.is_firing = is_low
        text = (
            f"{'Alert' if is_low else 'Recovered'}: {metric} is {numbers.beside(mean, threshold)} over the last "
            f"{numbers.counted(self._window, 'scored trial')}; its threshold is {numbers.plain(threshold)}."
        )
        self._progress.notice(text)
        if self._webhook is not None:
            status: Literal["firing", "recovered"] = "firing" if is_low else "recovered"
            self._state.unsent.append(
                Alert(text=text, status=status, metric=metric, mean=mean, threshold=threshold, window=self._window)
            )
            del self._state.unsent[1:-_MAX_UNSENT]  # the first may be on its way

    async def _post(self, client: httpx.AsyncClient, url: str, alert: Alert) -> None:
        for pause in (*_RETRY_SECONDS, None):
            try:
                async with client.stream("POST", url, json=alert.model_dump(mode="json")) as response:
                    status = response.status_code
                if response.is_success:
                    return
                cause, may_pass = f"HTTP {status}", status in (408, 429) or status >= 500
            except httpx.HTTPError as error:
                cause, may_pass = describe(error), True
            if pause is None or not may_pass:
                self._progress.warning(f"The webhook did not take the alert on {alert.metric} ({cause}).")
                return
            if pause == _RETRY_SECONDS[0]:
                self._progress.warning(f"The webhook failed ({cause}); trying again for five minutes.")
            await asyncio.sleep(pause)
