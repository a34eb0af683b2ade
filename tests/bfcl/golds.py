"""Builds calls out of BFCL's accepted values, and grades them."""

from tooltrial.eval_functions.base import ScoringContext
from tooltrial.eval_functions.calls.bfcl import bfcl_match
from tooltrial.records.trial import ToolCall, Trial

SIZES = {"simple_python": 400, "multiple": 200, "parallel": 200, "parallel_multiple": 200, "irrelevance": 240}


def bfcl_file(shared_data, category):
    return shared_data / "bfcl" / f"BFCL_v4_{category}.json"


def _filled(accepted, pick, keep):
    """One value for each name. An optional one is left out unless `keep` names it."""
    chosen = {}
    for name, options in accepted.items():
        given = [option for option in options if option != ""]
        if "" not in options or (given and name in keep):
            chosen[name] = pick(given) if given else None
    return chosen


def _plain(value, pick):
    if isinstance(value, dict):
        return _filled(value, pick, keep=value)
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return [_plain(item, pick) for item in value]
    return value


def gold_answer(task, pick=lambda options: options[0], optional=True):
    """(name, args) for each gold call; with the optional parameters too, or with the required ones alone."""
    schemas = {function["name"]: function["parameters"] for function in task.metadata["function"]}
    answer = []
    for call in task.metadata["ground_truth"]:
        ((name, accepted),) = call.items()
        args = _filled(accepted, pick, keep=schemas[name]["properties" if optional else "required"])
        answer.append((name, {key: _plain(value, pick) for key, value in args.items()}))
    return answer


def grade(task, calls, **fields):
    made = [call if isinstance(call, ToolCall) else ToolCall(tool=call[0], args=call[1], status="ok") for call in calls]
    fields = {"end": "answered", "answer": "" if calls else "None of these helps.", **fields}
    return bfcl_match.grade(task, Trial(task_id=task.id, arm="mcp", model="m", calls=made, **fields), ScoringContext())
