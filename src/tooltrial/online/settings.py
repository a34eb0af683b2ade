"""What `watch` is told, checked before anything is opened."""

import copy
import ipaddress
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from tooltrial.envs.base import Env
from tooltrial.records.experiment import Experiment
from tooltrial.records.task import Task
from tooltrial.report.gates.thresholds import gates_of
from tooltrial.runner.grading.grader import Grader
from tooltrial.system.errors import InputError, did_you_mean
from tooltrial.system.redaction import remember_environment, remember_secret

_WITHOUT_JUDGE = ("valid_arguments", "redundant_calls")
_WITH_JUDGE = ("mcp_use", "argument_correctness", "task_completion", "step_efficiency", "answer_relevancy")
_MIN_TOKEN_LENGTH = 8


@dataclass(frozen=True)
class WatchSettings:
    run_dir: Path
    experiment: Experiment = field(default_factory=Experiment)
    """Its metrics, collections, judge, prices and concurrency are used."""
    host: str = "127.0.0.1"
    port: int = 4318
    token: str | None = None
    sample: float = 1.0
    settle: float = 10.0
    alert_under: dict[str, float] = field(default_factory=dict)
    window: int = 50
    webhook: str | None = None

    def check(self) -> None:
        remember_environment()
        for secret in (self.token, self.webhook):  # a chat service's webhook has its key in the path
            remember_secret(secret or "")
        if self.token is not None and len(self.token.strip()) < _MIN_TOKEN_LENGTH:
            raise InputError(f"The token must have at least {_MIN_TOKEN_LENGTH} characters.")
        if self.token is None and not _is_loopback(self.host):
            raise InputError(f"To listen on '{self.host}', set a token: --token, or TOOLTRIAL_WATCH_TOKEN.")
        if not (0 <= self.sample <= 1 and 0 <= self.settle <= 3600):
            raise InputError("--sample is a share from 0 to 1, and --settle is from 0 to 3600 seconds.")
        if self.webhook is not None and not _is_web_address(self.webhook):
            raise InputError("The webhook must be an http:// or https:// URL.")


class Scoring:
    """The scorers, in two parts: those without a judge never wait for it."""

    def __init__(self, settings: WatchSettings) -> None:
        asked = settings.experiment
        default = [*_WITHOUT_JUDGE, *(_WITH_JUDGE if asked.judge_model_id else ())]
        self.experiment = Experiment(
            metrics=asked.metrics or default,
            **{name: getattr(asked, name) for name in ("collections", "judge_model_id", "prices", "margin")},
        )
        grader = Grader(Env, self.experiment)
        scorers = {scorer.name: scorer for scorer in grader.chosen}
        for name, scorer in scorers.items():
            if not scorer.applies_to(Task(id="1", question="?")):
                raise InputError(f"The metric '{name}' needs labels, and production traffic has none.")
        self.names = list(scorers)
        self.quick, self.judged = copy.copy(grader), copy.copy(grader)
        self.quick.scorers = [scorer for scorer in scorers.values() if not scorer.needs_judge]
        self.judged.scorers = [scorer for scorer in scorers.values() if scorer.needs_judge]
        self.thresholds = {gate.metric: gate.limit for gate in gates_of(self.experiment)} | settings.alert_under
        self._check_thresholds(settings)

    def _check_thresholds(self, settings: WatchSettings) -> None:
        for metric, threshold in self.thresholds.items():
            if metric not in self.names:
                hint = did_you_mean(metric, self.names)
                raise InputError(f"Cannot alert on '{metric}': the metrics are {', '.join(self.names)}.{hint}")
            if not 0 < threshold <= 1:
                raise InputError(f"The threshold of {metric} must be over 0 and at most 1, as its scores are.")
        if settings.webhook and not self.thresholds:
            raise InputError("The webhook would never be called: add --alert-under METRIC=VALUE.")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_web_address(text: str) -> bool:
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, ValueError):
        return False
    return url.scheme in ("http", "https") and bool(url.host) and (url.port or 0) <= 65535
