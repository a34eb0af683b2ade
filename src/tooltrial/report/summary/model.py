"""The summary model: summary.json, and the source of every figure in every report. docs/outputs.md describes it.

Rates run from 0 to 1, times are seconds, costs are US dollars, and None is unknown or does not apply.
"""

from typing import Literal

from pydantic import BaseModel, Field

from tooltrial.eval_functions.statistics.intervals import Interval
from tooltrial.eval_functions.statistics.verdicts import Verdict


class Rate(BaseModel):
    """The mean of one scorer."""

    mean: float | None
    ci: Interval | None
    trials: int
    """The trials in the mean."""
    unscored: int = 0


class Seconds(BaseModel):
    mean: float
    p50: float
    p95: float


class ToolUse(BaseModel):
    """One tool, or all the tools of one server."""

    server: str
    tool: str | None
    calls: int
    adoption: float | None
    """The share of trials with at least one call."""
    failures: int
    failure_rate: float | None
    latency: Seconds | None


class Confusion(BaseModel):
    """A first call that was not the labelled one. None stands for no call."""

    expected: str | None
    chosen: str | None
    trials: int


class FaultCounts(BaseModel):
    """Graded trials that met an injected fault."""

    met: int
    recovered: int
    gave_up: int
    misled: int


class SearchCounts(BaseModel):
    """Trials whose task names a tool, by what had become of that tool at the first call."""

    chosen: int
    not_chosen: int
    never_found: int
    never_searched: int


OUTCOME_LABELS = {name: name.replace("_", " ") for name in (*FaultCounts.model_fields, *SearchCounts.model_fields)} | {
    "not_chosen": "found, not chosen"
}


class CurvePoint(BaseModel):
    """One of the twins of an arm that differ in their distractors."""

    arm: str
    distractors: int
    tools: int | None
    """With the distractors; None where they vary by task."""
    tokens: float | None
    tokens_ci: Interval | None
    """The mean over tasks, of the answered, scored trials that reported all their usage."""


class ArmSummary(BaseModel):
    base_name: str
    model_label: str
    """The two parts of the arm's name. The second is empty unless the arm runs on several models."""
    model: str
    backend: str | None
    tasks: int
    trials: int
    replayed: int
    """Trials whose tokens and cost were recorded earlier, and not spent in this run."""
    ends: dict[str, int]
    lost: int
    """Trials that ended as `outage` or `harness_error`."""
    left_out_tasks: int
    """Tasks with a trial that was lost or unscored."""
    unfinished_tasks: int
    """Tasks of the run with a trial still to come."""

    graded_trials: int
    """The denominator of `accuracy`: every trial of a task that has a primary scorer."""
    right: int
    unscored: int
    doubtful: int
    doubtful_share: float | None
    """Of `valid_trials`, those that two fair readings of the answer would grade differently."""
    accuracy: float | None
    accuracy_ci: Interval | None
    valid_trials: int
    """Graded trials that were answered and scored."""
    valid_accuracy: float | None
    pass_at_k: float | None
    pass_hat_k: float | None
    """With k the number of repeats."""
    tool_selection_accuracy: float | None
    scores: dict[str, Rate]
    """Every scorer but the primary one."""
    groups: dict[str, Rate]
    """Accuracy by the tasks' `group`."""
    failures: dict[str, int]
    """By cause."""
    failed_turns: dict[str, int] = Field(default_factory=dict)
    """Wrong conversations, by the turn that first went wrong, or `end`."""

    latency_mean: float | None
    latency_p50: float | None
    latency_p95: float | None
    time: dict[str, Seconds]
    """The parts of latency: `model`, `tool`, `transport`, `tool_and_transport`, `harness`."""
    startup_seconds: float | None
    """To start the lasting servers, once."""
    trial_startup_seconds: float | None
    """The mean, where servers start for each trial."""

    input_tokens: float | None
    output_tokens: float | None
    inner_tokens: float | None
    mean_tokens: float | None
    """Three means over the answered, scored trials that reported all their usage, and their sum."""
    total_input_tokens: int | None
    total_output_tokens: int | None
    total_inner_tokens: int | None
    total_tokens: int | None
    """Three totals over all trials, and their sum."""
    tokens_complete: bool
    tool_definition_tokens: int | None
    """An estimate, for one request."""
    tool_definition_share: float | None
    """By that estimate, the share of `total_input_tokens` that went on the definitions."""
    cost_usd: float | None
    cost_complete: bool
    cost_per_task: float | None
    cost_per_right_answer: float | None

    tool_calls: int
    tool_calls_per_task: float | None
    tool_failure_rate: float | None
    builtin_calls: int | None = None
    """For a coding agent: those of `tool_calls` that went to its own tools."""
    trials_finding_tools: int | None = None
    trials_using_tools: int | None = None
    """For a coding agent with servers: the trials in which it listed their tools, and in which it called one."""
    tools: list[ToolUse]
    servers: list[ToolUse]
    confusions: list[Confusion]

    steps_per_task: float | None = None
    step_failure_rate: float | None = None
    """Of searches for tools, or runs of code."""
    search: SearchCounts | None = None
    faults: FaultCounts | None = None
    recovered_share: float | None = None
    gave_up_share: float | None = None
    misled_share: float | None = None
    fault_extra_tokens: float | None = None
    """The mean that the trials in `faults` used beyond the same trial without faults."""


class Comparison(BaseModel):
    """One metric of `arm` less that of `baseline`, on the tasks that both have whole.

    Rates get a test, a verdict and the four paired counts, which with repeats are sums of task means.
    """

    metric: str
    arm: str
    baseline: str
    pairs: int
    clusters: int | None = None
    """The units that those tasks make, where some share a cluster. The means and the difference are then over these."""
    left_out: int
    left_out_arm: int
    left_out_baseline: int
    arm_mean: float | None = None
    baseline_mean: float | None = None
    difference: float | None = None
    ci: Interval | None = None
    ci_with_unknown: Interval | None = None
    """From the low end with every lost, unscored or missing result against the arm, to the high end with all for it."""
    median: float | None = None
    median_ci: Interval | None = None
    """Of the differences in latency, whose mean a single timeout can decide."""
    both: int | float | None = None
    only_arm: int | float | None = None
    only_baseline: int | float | None = None
    neither: int | float | None = None
    whole_tasks: dict[str, int] = Field(default_factory=dict)
    """The same four, with each task counted once: by the arm that is ahead, else as both, neither or `level`."""
    p_value: float | None = None
    p_adjusted: float | None = None
    """After Holm's correction within the metric."""
    verdict: Verdict | None = None
    withheld: str | None = None
    """Why the verdict is `undecided` whatever the figures say."""
    tasks_needed: int | None = None
    anytime_valid: bool = False


class ToolChange(BaseModel):
    tool: str
    kind: Literal["added", "removed", "changed"]
    details: list[str] = Field(default_factory=list)
    characters: int
    """How much longer the definition that the model reads became."""


class Rewording(BaseModel):
    subject: str
    """A tool, `tool.parameter`, or "server instructions"."""
    old: str
    new: str


class Flip(BaseModel):
    task_id: str
    question: str
    """Its start."""
    changed_tools: list[str]
    """Those that either version called in it."""


class VersionChanges(BaseModel):
    reworded: list[Rewording] = Field(default_factory=list)
    broken: list[Flip] = Field(default_factory=list)
    fixed: list[Flip] = Field(default_factory=list)


class Pair(BaseModel):
    """Two arms that are compared, and what the model is given differently in them."""

    arm: str
    baseline: str
    set_up_alike: bool = False
    """The settings and the tool definitions differ in the backend alone."""
    identical_requests: bool = False
    """By the stored requests: no task's differed, but after the model itself had replied differently."""
    compared_tasks: int = 0
    identical_tasks: int = 0
    differing_tasks: int = 0
    """Of those with requests in both arms: with every hash the same; and with a difference that is not the model's."""
    differences: list[str] = Field(default_factory=list)
    """In anything but the tool definitions."""
    tool_changes: list[ToolChange] = Field(default_factory=list)
    versions: VersionChanges | None = Field(default=None, exclude_if=lambda found: found is None)
    """Where the two are versions of the user's server, on one model."""


class Rank(BaseModel):
    arm: str
    rank: int
    accuracy: float
    tasks: int
    """Those that every ranked arm has whole."""


class Total(BaseModel):
    """What some requests used. A total that is not complete is a lower bound."""

    requests: int = 0
    tokens: int | None = None
    tokens_complete: bool = True
    cost_usd: float | None = None
    cost_complete: bool = True


class RunSpend(BaseModel):
    total: Total
    """Trials, superseded attempts, the judge and the simulated user."""
    judge: Total
    user: Total = Field(default_factory=Total)
    superseded: Total
    recorded: Total
    """Replayed, and so outside `total`."""


class Summary(BaseModel):
    format: int = 1
    env: str
    tasks: int
    repeats: int
    trials: int
    planned_trials: int | None
    stopped: str | None
    control: str | None
    margin: float
    anytime_valid: bool
    decided_early: bool
    """The run left tasks out on purpose, since its comparisons were decided."""
    arms: dict[str, ArmSummary]
    pairs: list[Pair]
    comparisons: list[Comparison]
    rankings: list[list[Rank]]
    curves: dict[str, list[CurvePoint]] = Field(default_factory=dict)
    spend: RunSpend
    warnings: list[str]

    @property
    def scorers(self) -> list[str]:
        """Every scorer but the primary one that graded a trial."""
        return list(dict.fromkeys(name for arm in self.arms.values() for name in arm.scores))


class GateResult(BaseModel):
    name: str
    """Such as `mcp.accuracy >= 0.9`."""
    arm: str | None = None
    passed: bool
    message: str
    """One sentence that stands alone."""
