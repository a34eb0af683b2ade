"""`promote` and `compare` on folders that `watch` wrote."""

import random
from pathlib import Path

import pytest

import tooltrial
from tests.online.support import Watching, agent_trace
from tooltrial.envs.task_files import read_tasks
from tooltrial.eval_functions.statistics.intervals import wilson
from tooltrial.online.promote import Choice, promote
from tooltrial.report.changes.traffic import _joined, _two_rates_p


def watched(folder, *traces):
    with Watching(folder) as watching:
        watching.send([span for trace in traces for span in trace])
    return Path(folder)


@pytest.fixture
def run():
    bad = [agent_trace(number, a="forty", question='Add "forty",\nplease') for number in (2, 3)]
    return watched("run", agent_trace(1), *bad, agent_trace(4, content=False))


@pytest.mark.parametrize("name", ["tasks.jsonl", "tasks.json", "tasks.yaml", "tasks.csv"])
def test_failures_are_promoted_once_and_without_a_label(run, name):
    assert promote(run, Path(name), Choice()) == (1, 1, 0)
    assert promote(run, Path(name), Choice()) == (0, 2, 0)
    (task,) = read_tasks(Path(name))
    assert (task.question, task.expected, task.metadata["trace_id"]) == ('Add "forty",\nplease', None, f"{2:032x}")
    assert task.metadata["promoted_because"].startswith("valid_arguments was 0.")


def test_a_person_s_labels_are_kept(run):
    labelled = '{"id": 7, "question": "Question 1?", "expected": 42}\n'
    Path("tasks.jsonl").write_text(labelled)
    assert promote(run, Path("tasks.jsonl"), Choice(everything=True)) == (1, 2, 1)
    assert Path("tasks.jsonl").read_text().startswith(labelled)


def test_trials_are_chosen_by_id_or_score(run):
    assert promote(run, Path("a.jsonl"), Choice(ids=[f"{1:032x}"])) == (1, 0, 0)
    assert promote(run, Path("b.jsonl"), Choice(under={"redundant_calls": 1})) == (0, 0, 0)


@pytest.mark.parametrize(
    ("target", "choice", "reason"),
    [
        ("a.jsonl", Choice(under={"valid": 1}), "no metric 'valid'"),
        ("a.jsonl", Choice(ids=["9"]), "no task or trace"),
        ("run/tasks.jsonl", Choice(), "own files"),
    ],
)
def test_a_bad_choice_is_refused(run, target, choice, reason):
    with pytest.raises(tooltrial.InputError, match=reason):
        promote(run, Path(target), choice)


def test_two_watched_folders_are_compared_without_pairing(cli):
    watched("old", *(agent_trace(number) for number in range(1, 41)))
    watched("new", *(agent_trace(number, a=40 if number % 2 else "forty") for number in range(41, 101)))
    shown = cli("compare", "old", "new", "--fail-if-worse", status=1).stdout
    assert "valid_arguments: worse. From 100.0% (n = 40) to 50.0% (n = 60)" in shown
    assert "Gate failed: --fail-if-worse on agent.valid_arguments" in shown
    assert "Gate passed: --fail-if-worse on agent.redundant_calls" in shown


def test_the_unpaired_test_agrees_with_scipy():
    from scipy.stats import chi2_contingency

    old, new = [1.0] * 48 + [0.0] * 32, [1.0] * 56 + [0.0] * 14
    assert _two_rates_p(old, new) == pytest.approx(chi2_contingency([[48, 32], [56, 14]]).pvalue)
    assert _two_rates_p([1.0] * 3, [1.0] * 5) == 1


def test_the_unpaired_interval_covers_the_true_difference():
    draw, covered = random.Random(0), 0
    for _ in range(1000):
        old, new = ([float(draw.random() < rate) for _ in range(size)] for rate, size in ((0.9, 40), (0.7, 60)))
        low, high = _joined(old, new, wilson(sum(old) / 40, 40), wilson(sum(new) / 60, 60))
        covered += low <= -0.2 <= high
    assert 930 <= covered <= 975
