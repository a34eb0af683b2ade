"""Each arm's patches, as the official SWE-bench harness takes them."""

import json
import re
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from tooltrial.eval_functions.check import lists_tests
from tooltrial.records.run_folder import Result, RunFolder
from tooltrial.records.trial import LOST_ENDS
from tooltrial.system.paths import replacing

DIFF = "diff"
PREDICTIONS_FOLDER = "predictions"


def prediction_names(folder: RunFolder) -> dict[tuple[str, int], str]:
    """By arm and repeat: the harness takes one patch for each instance, and names its report after this."""
    repeats = folder.info.experiment.repeats
    names: dict[tuple[str, int], str] = {}
    for info in folder.info.arms:
        for repeat in range(repeats):
            name = re.sub(r"[^\w-]", "_", info.arm.name) + (f"-repeat{repeat}" if repeats > 1 else "")
            while name in names.values():
                name += "_"
            names[info.arm.name, repeat] = name
    return names


def has_prediction(result: Result) -> bool:
    trial = result.trial
    return lists_tests(result.task) and trial.end not in LOST_ENDS and trial.evidence.get(DIFF) is not None


def write_predictions(run_dir: Path) -> None:
    folder = RunFolder(run_dir)
    if not any(map(lists_tests, folder.tasks.values())):
        return
    (run_dir / PREDICTIONS_FOLDER).mkdir(exist_ok=True)
    names = prediction_names(folder)
    files: dict[str, TextIO] = {}
    with ExitStack() as opened:
        for result in filter(has_prediction, folder.results()):
            name = names[result.trial.arm, result.trial.repeat]
            if name not in files:
                scratch = opened.enter_context(replacing(run_dir / PREDICTIONS_FOLDER / f"{name}.jsonl"))
                files[name] = opened.enter_context(scratch.open("w", encoding="utf-8"))
            row = {
                "instance_id": result.task.id,
                "model_name_or_path": name,
                "model_patch": result.trial.evidence[DIFF],
            }
            files[name].write(json.dumps(row) + "\n")
