"""A run as a program sees it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tooltrial.envs.catalog import ENVS
from tooltrial.records.experiment import Experiment
from tooltrial.records.run_folder import Result, RunFolder
from tooltrial.report.gates import assertions
from tooltrial.report.outputs import apply_gates, write_reports
from tooltrial.report.summary.build import summarise
from tooltrial.report.summary.model import GateResult, Summary
from tooltrial.report.views.table import dataframe
from tooltrial.runner.running.recording import live_result_gates

if TYPE_CHECKING:
    import pandas as pd


class Run:
    """A stored run, finished or not. Get one from `run`, `arun` or `open_run`."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self.gates: Sequence[GateResult] = ()
        """The experiment's gates, as checked when the run ended; empty after `open_run`."""

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self._folder.path

    @cached_property
    def summary(self) -> Summary:
        """What summary.json holds."""
        return summarise(self._folder)

    def results(self) -> Iterator[Result]:
        """Each trial with its task and scores."""
        return self._folder.results()

    def to_pandas(self) -> "pd.DataFrame":
        """The CSV's rows and columns, typed."""
        return dataframe(self._folder)

    def assert_at_least(self, metric: str, value: float) -> None:
        """As `--fail-under METRIC=VALUE`; raises an AssertionError that names the failed tasks."""
        __tracebackhide__ = True
        assertions.assert_at_least(self._folder, metric, value)

    def assert_at_most(self, metric: str, value: float) -> None:
        """As `--fail-over METRIC=VALUE`."""
        __tracebackhide__ = True
        assertions.assert_at_most(self._folder, metric, value)

    def assert_no_worse_than(self, old: "Run", max_drop: float | None = None) -> None:
        """As `compare --fail-if-worse` or, with `max_drop` in points, `compare --max-drop`."""
        __tracebackhide__ = True
        assertions.assert_no_worse_than(self._folder, old._folder, max_drop)


def publish(folder: RunFolder, experiment: Experiment) -> Run:
    """Write every derived file, and check the gates."""
    run = Run(folder)
    run.summary = write_reports(folder, Path(experiment.output) if experiment.output else None)
    export_env_files(folder)
    run.gates = apply_gates(folder, run.summary, experiment, live_result_gates(folder) if experiment.live else [])
    return run


def export_env_files(folder: RunFolder) -> None:
    """A run whose env is not installed here still gets its other reports."""
    if folder.info.env in ENVS.names():
        ENVS.get(folder.info.env).export(folder.path)
