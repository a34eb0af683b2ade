"""One row for each trial: the CSV, and the same as a DataFrame."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tooltrial.eval_functions.answers.matching import show_expected
from tooltrial.records.run_folder import Result, RunFolder
from tooltrial.records.score import CORRECT_ANS, CORRECT_RESULT, TOOL_SELECTION
from tooltrial.records.trial import BUILTIN, Trial
from tooltrial.report.summary import measures
from tooltrial.system.terminal import printable

if TYPE_CHECKING:
    import pandas as pd

_TEXT, _TRUTH, _WHOLE, _REAL = "string", "boolean", "Int64", "float64"
COLUMNS = {
    "id": _TEXT,
    "question": _TEXT,
    "used_tool": _TEXT,
    "tool_ground_truth": _TEXT,
    "tool_selection_accuracy": _TRUTH,
    "args": _TEXT,
    "result": _TEXT,
    "expected": _TEXT,
    "correct_ans": _TRUTH,
    "latency": _REAL,
    "input_tokens": _WHOLE,
    "output_tokens": _WHOLE,
    "total_tokens": _WHOLE,
    "error": _TEXT,
    "arm": _TEXT,
    "model": _TEXT,
    "repeat": _WHOLE,
    "end": _TEXT,
    "answer": _TEXT,
    "correct_result": _TRUTH,
    "cost_usd": _REAL,
    "group": _TEXT,
    "extracted": _TEXT,
    "reason": _TEXT,
    "failure": _TEXT,
    "tool_calls": _WHOLE,
    "tool_errors": _WHOLE,
    "turns": _WHOLE,
    "inner_tokens": _WHOLE,
    "tokens_complete": _TRUTH,
    "cost_complete": _TRUTH,
    "model_seconds": _REAL,
    "tool_seconds": _REAL,
    "transport_seconds": _REAL,
    "harness_seconds": _REAL,
    "startup_seconds": _REAL,
    "replayed": _TRUTH,
    "cluster": _TEXT,
    "doubtful": _TRUTH,
    "read_from": _TEXT,
    "failed_turn": _TEXT,
    "builtin_calls": _WHOLE,
    "found_tools": _TRUTH,
}
"""With their pandas types. A column for each further scorer follows."""

_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_FORMULA = re.compile(r"[\t\n]|[\s\ufeff]*[-+=@＝＋－＠]")
_MAX_CELL = 32_000
"""A spreadsheet's cell holds 32,767 characters, and spills the rest into rows of its own."""


def write_csv(folder: RunFolder, scorers: Iterable[str], path: Path) -> None:
    further = _further_columns(scorers)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(csv_cell, [*COLUMNS, *further]))
        for row in _rows(folder, further):
            writer.writerow(map(csv_cell, row))


def dataframe(folder: RunFolder) -> "pd.DataFrame":
    """The CSV's columns with their types, and text as it was stored."""
    import pandas as pd

    further = _further_columns(name for result in folder.results() for name in result.scores)
    frame = pd.DataFrame(_rows(folder, further), columns=[*COLUMNS, *further], dtype=object)
    truths = {name for name in further if all(isinstance(value, bool | None) for value in frame[name])}
    return frame.astype(COLUMNS | {name: _TRUTH if name in truths else _REAL for name in further})


def csv_cell(value: object) -> object:
    """Text that a spreadsheet would take for a formula is led by an apostrophe. A number is left alone."""
    if not isinstance(value, str):
        return value
    text = printable(value[:_MAX_CELL].replace("\r\n", "\n"))
    if len(value) > _MAX_CELL or len(text) > _MAX_CELL:
        text = text[: _MAX_CELL - 1] + "…"
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _further_columns(scorers: Iterable[str]) -> dict[str, str]:
    """Each further scorer by its column, which may not take the name of a standard one."""
    names = sorted(set(scorers) - {CORRECT_ANS, TOOL_SELECTION, CORRECT_RESULT})
    return {f"score_{name}" if name in COLUMNS else name: name for name in names}


def _rows(folder: RunFolder, further: dict[str, str]) -> Iterator[Sequence[object]]:
    has_tools = {info.arm.name: info.has_tools for info in folder.info.arms}
    coding = {info.arm.name for info in folder.info.arms if info.arm.is_coding}
    for result in folder.results():
        trial = result.trial
        row = _task_cells(result) | _trial_cells(trial) | _spend_cells(trial) | _time_cells(trial)
        row |= _score_cells(result, has_tools=has_tools[trial.arm])
        if trial.arm in coding:
            row["builtin_calls"] = sum(call.backend == BUILTIN for call in trial.calls)
        yield [*map(row.get, COLUMNS), *(_score(result, name) for name in further.values())]


def _task_cells(result: Result) -> dict[str, Any]:
    task = result.task
    expected = task.expected if isinstance(task.expected, str | None) else json.dumps(task.expected, ensure_ascii=False)
    if expected is None and task.assertions:
        expected = "; ".join(task.assertions)
    if expected is None and task.turns:
        labels = ((number, show_expected(turn)) for number, turn in enumerate(task.turn_tasks, 1))
        expected = "; ".join(f"turn {number}: {label}" for number, label in labels if label) or None
    return {
        "id": task.id,
        "question": task.question,
        "tool_ground_truth": measures.expected_tool(result),
        "expected": expected,
        "group": task.group,
        "cluster": task.cluster,
    }


def _trial_cells(trial: Trial) -> dict[str, Any]:
    cells = {
        "error": trial.error,
        "arm": trial.arm,
        "model": trial.model,
        "repeat": trial.repeat,
        "end": trial.end,
        "answer": trial.answer,
        "tool_calls": len(trial.calls),
        "tool_errors": measures.tool_errors(trial),
        "turns": len(trial.turns),
        "replayed": trial.replayed,
        "found_tools": trial.found_tools,
    }
    if trial.calls:
        first = trial.calls[0]
        args = first.args if first.malformed is None else first.malformed
        cells |= {"used_tool": first.tool, "args": json.dumps(args, ensure_ascii=False), "result": first.result}
    return cells


def _spend_cells(trial: Trial) -> dict[str, Any]:
    usage, inner, cost = trial.usage, trial.inner_usage, trial.cost_usd
    return {
        "input_tokens": usage and usage.input_tokens,
        "output_tokens": usage and usage.output_tokens,
        "inner_tokens": inner and inner.total_tokens,
        "total_tokens": measures.tokens_of(trial),
        "cost_usd": None if cost is None else round(cost, 12),
        "tokens_complete": trial.usage_complete,
        "cost_complete": trial.cost_complete,
    }


def _time_cells(trial: Trial) -> dict[str, Any]:
    timing = trial.timing
    if timing is None or trial.replayed:
        return {}
    cells = {
        "latency": timing.latency,
        "model_seconds": timing.model,
        "tool_seconds": timing.tool,
        "transport_seconds": timing.transport,
        "harness_seconds": timing.harness,
        "startup_seconds": timing.startup,
    }
    return {name: round(value, 6) for name, value in cells.items() if value is not None}


def _score_cells(result: Result, *, has_tools: bool) -> dict[str, Any]:
    primary = result.scores.get(CORRECT_ANS)
    return {
        CORRECT_ANS: measures.is_right(result),
        TOOL_SELECTION: _score(result, TOOL_SELECTION),
        CORRECT_RESULT: _score(result, CORRECT_RESULT),
        "extracted": primary and primary.extracted,
        "reason": primary and primary.reason,
        "doubtful": None if measures.is_right(result) is None else measures.is_doubtful(result),
        "read_from": primary and primary.read_from,
        "failed_turn": measures.failed_turn(result),
        "failure": measures.failure_cause(result, has_tools=has_tools),
    }


def _score(result: Result, name: str) -> bool | float | None:
    return result.scores[name].value if name in result.scores else None
