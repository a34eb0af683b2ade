"""Each numbered folder was stored by a release, on a scripted model. Add a folder for a new format; never edit one.

`1-state` has the fields that format 1 gained: state, conversations, overrides, strategies, distractors and faults.
"""

import json
import shutil
from pathlib import Path

import pytest

import tooltrial
from tests.support.runs import lines_of
from tooltrial.records.run_folder import RunFolder
from tooltrial.records.run_info import FORMAT
from tooltrial.runner.planning.stored_arms import as_it_began


@pytest.fixture(params=range(1, FORMAT + 1))
def sample(request):
    return Path(shutil.copytree(Path(__file__).with_name(str(request.param)), "sample"))


def assert_kept(stored, loaded):
    """A later release may add fields, and may lose none."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_kept(value, loaded[key])
    elif isinstance(stored, list):
        for pair in zip(stored, loaded, strict=True):
            assert_kept(*pair)
    else:
        assert loaded == stored


def as_json(records):
    return [record.model_dump(mode="json") for record in records]


@pytest.mark.parametrize("sample", [*range(1, FORMAT + 1), "1-state"], indirect=True)
def test_a_run_folder_opens_whole(sample):
    folder = RunFolder(sample / "run")
    assert_kept(json.loads((sample / "run/run.json").read_text()), folder.info.model_dump(mode="json"))
    assert_kept(lines_of(sample / "run/tasks.jsonl"), as_json(folder.tasks.values()))
    assert_kept(lines_of(sample / "run/trials.jsonl"), as_json(folder.attempts()))
    assert_kept(lines_of(sample / "run/scores.jsonl"), as_json(folder.score_sheets()))


def test_its_reports_are_rebuilt_from_the_records_alone(sample, cli):
    cli("report", sample / "run")
    arms = json.loads((sample / "run/summary.json").read_text())["arms"]
    assert (arms["basics"]["accuracy"], arms["basics"]["ends"]) == (1, {"answered": 3})
    assert (arms["none"]["accuracy"], arms["none"]["ends"]) == (0, {"answered": 2, "model_error": 1})
    assert arms["basics"]["cost_usd"] == pytest.approx(6 * (100 * 0.15 + 20 * 0.60) / 1e6)


def test_an_experiment_and_its_task_file_still_mean_the_same(sample, openai_server):
    run = tooltrial.run(tooltrial.load_experiment(sample / "experiment.yaml"))
    then, now = RunFolder(sample / "run"), RunFolder(run.path)
    assert now.tasks == then.tasks
    stored = [info.arm.model_copy(update={"text_only": info.ran_text_only}) for info in then.info.arms]
    assert [as_it_began(info.arm, then.info.arms) for info in now.info.arms] == stored
    for name in ("baseline", "prices", "temperature"):
        assert getattr(now.info.experiment, name) == getattr(then.info.experiment, name)


@pytest.mark.parametrize("sample", ["1-state"], indirect=True)
def test_state_conversations_and_strategies_replay_to_their_stored_verdicts(sample):
    def verdicts(results):
        return {result.trial.key: (result.trial.end, result.scores["correct_ans"].value) for result in results}

    stored = verdicts(RunFolder(sample / "run").results())
    assert len(stored) == 12
    assert verdicts(tooltrial.run(tooltrial.Experiment(replay=sample / "run")).results()) == stored
