"""Throttling, budgets, order and early stops."""

import time
from collections import Counter

import pytest

import tooltrial
from tests.support.runs import lines_of, run_on, tasks_of, trials_of
from tests.support.scripts import http_error, in_order, say
from tooltrial import Experiment, InputError

NONE = ["none"]


def numbered(count):
    return tasks_of(*map(str, range(count)))


def test_retry_after_is_honoured_and_counts_toward_no_latency_or_time_limit(provider):
    arrivals = []
    replies = in_order(http_error(429, retry_after=3), "42")
    provider.script = lambda request: arrivals.append(time.monotonic()) or replies
    (trial,) = trials_of(run_on(provider, tasks_of("q"), arms=NONE, timeout=2.5))
    assert (trial.end, len(trial.turns), trial.usage_complete) == ("answered", 1, True)
    assert arrivals[1] - arrivals[0] >= 3
    assert trial.timing.queued >= 3 > trial.timing.latency


def test_throttling_lowers_the_concurrency_until_requests_pass(openai_server, caplog):
    active = []

    def two_at_most(request):
        active.append(request)
        is_crowded = len(active) > 2
        time.sleep(0 if is_crowded else 0.05)
        active.pop()
        return http_error(429, retry_after=0.05) if is_crowded else "42"

    openai_server.script = two_at_most
    with caplog.at_level("INFO", "tooltrial"):
        run = run_on(openai_server, numbered(40), arms=NONE, concurrency=16)
    assert run.summary.arms["none"].ends == {"answered": 40}
    assert "throttling; sending 8 at a time" in caplog.text


def test_a_budget_stops_the_run_and_still_counts_after_a_resume(openai_server):
    run = run_on(openai_server, numbered(10), arms=NONE, concurrency=1, max_tokens=300, run_dir="run")
    assert (len(trials_of(run)), run.summary.stopped) == (3, "The run reached --max-tokens 300.")
    assert len(trials_of(tooltrial.run(Experiment(resume=True, run_dir="run", max_tokens=600)))) == 5
    assert tooltrial.run(Experiment(resume=True, run_dir="run", max_tokens=1200)).summary.stopped is None


def test_max_cost_exits_with_status_3_and_says_how_to_go_on(cli, openai_server):
    flags = ["--model-id", "openai:mine", "--price", "openai:mine=10000,0", "--max-cost", 2, "--concurrency", 1]
    done = cli("--benchmark", "--arms", "none", "--run-dir", "run", *flags, status=3)
    assert len(lines_of("run/trials.jsonl")) == 2
    assert "--max-cost 2" in done.stdout
    assert "--resume" in done.stderr


def test_a_budget_that_cannot_be_kept_is_not_pretended(openai_server):
    with pytest.raises(InputError, match="needs a price for openai:mine"):
        run_on(openai_server, numbered(3), arms=NONE, model_id="openai:mine", max_cost=1)
    openai_server.script = say("42", usage=None)
    run = run_on(openai_server, numbered(3), arms=NONE, max_tokens=1000, concurrency=1)
    assert "reports no token usage" in run.summary.stopped


def test_a_provider_that_stays_down_stops_the_run(openai_server):
    openai_server.script = in_order("42", http_error(503, retry_after=0))
    run = run_on(openai_server, numbered(100), arms=NONE, concurrency=1)
    assert run.summary.arms["none"].ends == {"answered": 1, "outage": 25}


def test_a_tasks_arms_run_together_in_seeded_random_order(openai_server):
    def order(seed):
        run = run_on(openai_server, numbered(20), arms=["native", "none"], concurrency=1, seed=seed)
        return [(trial["task_id"], trial["arm"]) for trial in lines_of(run.path / "trials.jsonl")]

    first = order(0)
    assert first == order(0) != order(1)
    assert [task for task, _ in first[::2]] == [task for task, _ in first[1::2]]
    assert min(Counter(arm for _, arm in first[::2]).values()) >= 5


def test_until_decided_stops_early_and_a_resume_adds_nothing(openai_server):
    openai_server.script = lambda request: "42" if request.tools else "0"
    arms = ["native", "none"]
    run = run_on(openai_server, numbered(200), arms=arms, baseline="none", until_decided=True, run_dir="run")
    ran = {trial.task_id for trial in trials_of(run)}
    assert len(ran) < 40
    assert max(map(int, ran)) > 100
    assert (run.summary.comparisons[0].verdict, run.summary.stopped) == ("better", None)
    assert {trial.task_id for trial in trials_of(tooltrial.run(Experiment(resume=True, run_dir="run")))} == ran
