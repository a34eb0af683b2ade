import json
from pathlib import Path

import pytest
from openpyxl import Workbook

from tests.report.runs import comparison, make_run, paired, printed
from tests.report.test_stopping import stop_of
from tooltrial.envs.task_files import append_tasks, read_tasks
from tooltrial.records.run_writer import as_line
from tooltrial.records.task import Task
from tooltrial.report.changes.runs import compare_runs
from tooltrial.report.summary.build import summarise


def in_clusters(sizes):
    names = [f"c{number}" for number, size in enumerate(sizes) for _ in range(size)]
    return [Task(id=f"t{n}", question="?", expected=1, cluster=name) for n, name in enumerate(names)]


def copied(trials, copies):
    return "".join(letter * copies for letter in trials)


def test_copies_add_no_evidence():
    ours, theirs = paired(3, 4, 1, 2)
    once = summarise(make_run({"mcp": ours, "none": theirs}, "once"))
    outcomes, tasks = {"mcp": copied(ours, 8), "none": copied(theirs, 8)}, in_clusters([8] * 10)
    clustered = summarise(make_run(outcomes, tasks=tasks))
    runs = compare_runs(*(make_run({"mcp": outcomes[name]}, name, tasks=tasks) for name in ("none", "mcp")))
    assert comparison(summarise(make_run(outcomes, "unclustered"))).verdict == "better"
    for found in (comparison(clustered), comparison(runs)):
        assert (found.verdict, found.pairs, found.clusters) == ("undecided", 80, 10)
        assert (*found.ci, found.p_value) == pytest.approx((*comparison(once).ci, comparison(once).p_value))
        assert found.tasks_needed == pytest.approx(8 * comparison(once).tasks_needed, rel=0.1)
    assert clustered.arms["mcp"].accuracy_ci == pytest.approx(once.arms["mcp"].accuracy_ci)
    assert "on 80 tasks in 10 clusters" in printed(clustered)


def test_a_large_cluster_counts_once_in_a_comparison():
    tasks = [*in_clusters([6]), Task(id="c0", question="?", expected=1)]
    summary = summarise(make_run({"mcp": "RRRRRRW", "none": "WWWWWWR"}, tasks=tasks))
    assert (comparison(summary).difference, comparison(summary).clusters) == (0, 2)
    assert summary.arms["mcp"].accuracy == 6 / 7


def test_until_decided_counts_clusters():
    tasks, outcomes = in_clusters([4] * 12), {"mcp": "R" * 48, "none": "W" * 48}
    stop = stop_of(outcomes, tasks=tasks)
    assert stop == 8 * 4 + 1  # the next cluster's first task shows that the eighth is whole
    cut = {name: trials[:stop].ljust(48, ".") for name, trials in outcomes.items()}
    summary = summarise(make_run(cut, tasks=tasks, until_decided=True))
    assert (comparison(summary).verdict, summary.decided_early) == ("better", True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", '[{"question": "a", "Cluster": 7}, {"question": "b", "Cluster": null}]'),
        ("t.jsonl", '{"question": "a", "cluster": "7"}\n{"question": "b"}\n'),
        ("t.yaml", "- {question: a, cluster: 7}\n- {question: b}\n"),
        ("t.csv", "question,cluster\na, 7\nb,\n"),
        ("t.tsv", "question\tCLUSTER\na\t7\nb\t\n"),
    ],
)
def test_every_text_format_reads_and_adds_it(name, text):
    Path(name).write_text(text)
    append_tasks(Path(name), [Task(id="x", question="c", cluster="doc")])
    assert [(task.cluster, task.metadata) for task in read_tasks(Path(name))] == [("7", {}), (None, {}), ("doc", {})]


def test_a_workbook_has_it_and_is_not_refused_for_it():
    book = Workbook()
    for row in (["question", "cluster"], ["a", 7], ["b", 12345678901234567890]):
        book.active.append(row)
    book.save("t.xlsx")
    first, second = read_tasks(Path("t.xlsx"))
    assert (first.cluster, second.cluster is None) == ("7", False)


@pytest.mark.parametrize("fields", [{"cluster": ["a"]}, {"cluster": {"n": 2}}, {"cluster": "a", "Cluster": "b"}])
def test_a_column_of_another_shape_stays_metadata(fields, caplog):
    Path("t.json").write_text(json.dumps([{"question": "a", **fields}]))
    (task,) = read_tasks(Path("t.json"))
    assert (task.cluster, task.metadata) == (None, fields)
    assert "'cluster' is kept as metadata" in caplog.text


def test_a_run_that_stored_it_as_metadata_has_the_same_tasks():
    Path("t.json").write_text('[{"question": "a", "x": 1, "Cluster": 7, "y": 2}]')
    (task,) = read_tasks(Path("t.json"))
    line = Task(id="1", question="a", metadata={"x": 1, "Cluster": 7, "y": 2}).model_dump_json(exclude={"cluster"})
    stored = Task.model_validate_json(line)
    assert as_line(task.as_in_run_of(stored)) == as_line(stored) != as_line(task)
    assert task.as_in_run_of(Task.model_validate_json(as_line(stored))) == task
    Path("tasks.jsonl").write_text(line)
    assert read_tasks(Path("tasks.jsonl")) == [stored]
