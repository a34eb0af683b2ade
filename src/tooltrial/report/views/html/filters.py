"""The filters that each trial and task passes. They follow `measures`, so a figure lists just what it counts."""

from collections.abc import Iterator, Mapping, Sequence

from tooltrial.records.arm import ArmInfo
from tooltrial.records.run_folder import Result
from tooltrial.records.score import CORRECT_ANS, TOOL_SELECTION
from tooltrial.report.sentences import AMOUNT_FORMATS, metric_label
from tooltrial.report.summary import measures
from tooltrial.report.summary.conditions import fault_outcome, search_outcome
from tooltrial.report.summary.measures import ACCURACY, TaskMeans
from tooltrial.report.summary.model import OUTCOME_LABELS, Comparison

Filter = tuple[str, str]
"""A key and a value, as they stand in the page's address."""

GRADED, VALID, TIMED, METERED, REPLAYED = (("is", name) for name in ("graded", "valid", "timed", "metered", "replayed"))
DOUBTFUL = ("is", "doubtful")
RIGHT = ("outcome", "right")
ANY_CALL, FAILED_CALL = ("calls", "any"), ("calls", "failed")
SLOWEST, MOST_TOKENS, COSTLIEST = (("sort", name) for name in ("latency", "tokens", "cost"))

_LABELS = {
    GRADED: "inside accuracy",
    VALID: "answered and scored",
    TIMED: "answered, with a latency",
    METERED: "answered, with known usage",
    DOUBTFUL: "with a doubtful grade",
    ANY_CALL: "with a call",
    FAILED_CALL: "with a failed call",
}
_PREFIXES = {
    "tool": "called",
    "tool_failed": "failed call of",
    "server": "called server",
    "server_failed": "failed call on",
    "scored": "scored by",
    "missed": "missed",
    "unscored": "unscored by",
}


def compound(key: str, *parts: str) -> Filter:
    """Slashes in the parts are escaped, so that no two filters collide."""
    return key, "/".join(part.replace("%", "%25").replace("/", "%2F") for part in parts)


def of_confusion(expected: str | None, chosen: str | None) -> Filter:
    return compound("confusion", expected or "", *([] if chosen is None else [chosen]))


def of_comparison(comparison: Comparison, part: str) -> Filter:
    """`part` is `paired`, `left_out`, or one of `whole_tasks`."""
    return compound("pair", comparison.metric, comparison.arm, comparison.baseline, part)


def outcome_of(result: Result) -> str:
    if measures.is_lost(result):
        return "lost"
    if measures.is_unscored(result):
        return "unscored"
    return {True: "right", False: "wrong", None: "ungraded"}[measures.is_right(result)]


def trial_filters(result: Result, arm: ArmInfo) -> Iterator[Filter]:
    """A filter on calls comes once for each call, so that the page can count those too."""
    trial, valid = result.trial, measures.is_valid(result)
    yield "outcome", outcome_of(result)
    yield "end", trial.end
    traits = {
        GRADED: measures.is_graded(result),
        VALID: valid,
        TIMED: valid and measures.latency_of(trial) is not None,
        METERED: valid and trial.usage_complete,
        REPLAYED: trial.replayed,
        DOUBTFUL: measures.is_doubtful(result),
    }
    yield from (trait for trait, holds in traits.items() if holds)
    if cause := measures.failure_cause(result, has_tools=arm.has_tools):
        yield "cause", cause
    if turn := measures.failed_turn(result):
        yield "turn", turn
    if confusion := measures.confusion(result):
        yield of_confusion(*confusion)
    outcomes = {"fault": fault_outcome(result), "search": search_outcome(result, arm)}
    yield from ((key, outcome) for key, outcome in outcomes.items() if outcome)
    yield from _score_filters(result, arm)
    for call in trial.calls:
        yield from (ANY_CALL, compound("tool", call.server, call.tool), ("server", call.server))
        if measures.call_failed(call):
            yield from (FAILED_CALL, compound("tool_failed", call.server, call.tool), ("server_failed", call.server))


def _score_filters(result: Result, arm: ArmInfo) -> Iterator[Filter]:
    """Tool selection counts lost and unscored trials as misses. Any other scorer leaves them out."""
    if measures.is_lost(result):
        if measures.is_lost_selection(result, arm):
            yield from (("scored", TOOL_SELECTION), ("missed", TOOL_SELECTION))
        return
    for name, score in result.scores.items():
        if name == CORRECT_ANS:
            continue
        if score.value is None:
            yield "unscored", name
        if score.value is not None or name == TOOL_SELECTION:
            yield "scored", name
            if score.value != 1:
                yield "missed", name


def task_parts(means: Mapping[str, TaskMeans], comparison: Comparison) -> Sequence[str]:
    """The parts of a comparison that a task counts toward."""
    if comparison.arm not in means or comparison.baseline not in means:
        return ()
    ours, theirs, metric = means[comparison.arm], means[comparison.baseline], comparison.metric
    if metric != ACCURACY and (ours.lost or theirs.lost):
        return ("left_out",) if all(side.lost or metric in side.values for side in (ours, theirs)) else ()
    if metric not in ours.values or metric not in theirs.values:
        return ()
    arm, baseline = ours.values[metric], theirs.values[metric]
    if arm is None or baseline is None:
        return ("left_out",)
    return ("paired",) if comparison.verdict is None else ("paired", measures.paired_part(arm, baseline))


def cause_label(cause: str) -> str:
    return "right result, wrong answer" if cause == "right_result_wrong_answer" else cause.replace("_", " ")


def label_of(found: Filter) -> str:
    key, value = found
    parts = [part.replace("%2F", "/").replace("%25", "%") for part in value.split("/")]
    if key == "pair":
        return _pair_label(*parts)
    if key == "turn":
        return f"failed {measures.turn_label(value)}"
    if key in ("fault", "search"):
        return f"{'met a fault' if key == 'fault' else 'the labelled tool'}: {OUTCOME_LABELS[value]}"
    if key == "confusion":
        return f"{parts[1] if len(parts) > 1 else 'no call'} in place of {parts[0] or 'no call'}"
    if key in _PREFIXES:
        name = ".".join(filter(None, parts)) if key.startswith("tool") else metric_label(value)
        return f"{_PREFIXES[key]} {name}"
    return cause_label(value) if key in ("cause", "end") else _LABELS.get(found, value)


def _pair_label(metric: str, arm: str, baseline: str, part: str) -> str:
    label = {
        "paired": f"{arm} paired with {baseline}",
        "left_out": f"left out of {arm} against {baseline}",
        "both": f"right in both {arm} and {baseline}",
        "only_arm": f"{arm} ahead of {baseline}",
        "only_baseline": f"{baseline} ahead of {arm}",
        "level": f"{arm} level with {baseline}",
        "neither": f"wrong in both {arm} and {baseline}",
    }[part]
    return f"{AMOUNT_FORMATS[metric][0] if metric in AMOUNT_FORMATS else metric_label(metric)}: {label}"
