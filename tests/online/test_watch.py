import gzip
import signal
import threading
from pathlib import Path

import pytest

import tooltrial
from tests.deployed.loopback import Loopback
from tests.online.support import (
    Watching,
    agent_trace,
    as_json,
    as_protobuf,
    eventually,
    post,
    span,
    stored,
    watch_process,
)
from tooltrial.online import otlp, pipeline, spool

JUDGED = {"judge_model_id": "gpt-4o-mini", "metrics": ["valid_arguments", "task_completion"]}
VERDICT = '{"reason": "It did.", "score": 4}'


def traces(numbers, **options):
    return [one for number in numbers for one in agent_trace(number, **options)]


def lines_in(name):
    return Path("watched", name).read_text().count("\n")


def test_each_encoding_is_received():
    protobuf = {"Content-Type": otlp.PROTOBUF}
    packed = {"Content-Encoding": "gzip"}
    with Watching() as watching:
        replies = [
            post(watching.url, as_json(agent_trace(1)), {"Content-Type": "application/json; charset=utf-8"}),
            post(watching.url, gzip.compress(as_json(agent_trace(2))), packed),
            post(watching.url, as_protobuf(agent_trace(3)), protobuf),
            post(watching.url, gzip.compress(as_protobuf(agent_trace(4))), protobuf | packed),
        ]
    assert [(reply.status_code, reply.content) for reply in replies] == [(200, b"{}")] * 2 + [(200, b"")] * 2
    assert [(r.task.question, r.scores["valid_arguments"].value) for r in stored()] == [
        (f"Question {number}?", 1) for number in (1, 2, 3, 4)
    ]


def test_bad_requests_are_refused_and_good_ones_still_taken():
    too_much = b" " * (otlp.MAX_REQUEST_BYTES + 1)
    with Watching() as watching:
        for status, body, headers in [
            (400, b"{", {}),
            (400, b"[1]", {}),
            (400, b"\xff\xff", {"Content-Type": otlp.PROTOBUF}),
            (400, gzip.compress(b"{}")[:-4], {"Content-Encoding": "gzip"}),
            (413, too_much, {}),
            (413, iter([too_much]), {}),
            (413, gzip.compress(too_much, 1), {"Content-Encoding": "gzip"}),
            (415, b"{}", {"Content-Type": "text/plain"}),
            (415, b"{}", {"Content-Encoding": "br"}),
            (403, b"{}", {"Origin": "null"}),
        ]:
            assert post(watching.url, body, headers).status_code == status
        reply = post(watching.url, [*agent_trace(1), agent_trace(2)[0] | {"traceId": "xyz"}])
    assert reply.json()["partialSuccess"]["rejectedSpans"] == "1"
    assert len(stored()) == 1 and len(watching.said("HTTP 413")) == 1


def test_a_token_is_needed_once_set_and_is_never_stored():
    token = "watch-token-0123"
    with Watching(token=token) as watching:
        assert post(watching.url, agent_trace(1)).status_code == 401
        assert post(watching.url, agent_trace(2), {"Authorization": "Bearer another"}).status_code == 401
        assert post(watching.url, agent_trace(3, question=token), {"Authorization": f"Bearer {token}"}).is_success
    assert [result.task.question for result in stored()] == ["***"]
    assert not any(token.encode() in file.read_bytes() for file in Path("watched").iterdir())


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"host": "0.0.0.0"}, "set a token"),
        ({"token": ""}, "at least 8"),
        ({"sample": float("nan")}, "share from 0 to 1"),
        ({"experiment": {"metrics": ["tool_correctness"]}}, "needs labels"),
        ({"experiment": {"metrics": ["task_completion"]}}, "needs a judge"),
        ({"alert_under": {"valid_argument": 0.5}}, "Did you mean 'valid_arguments'"),
        ({"alert_under": {"valid_arguments": 90}}, "at most 1"),
        ({"webhook": "no address"}, "must be an http"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_made(settings, reason):
    with pytest.raises(tooltrial.InputError, match=reason), Watching(**settings):
        pass
    assert not Path("watched").exists()


def test_a_benchmark_s_folder_and_a_folder_in_use_are_refused(openai_server):
    tooltrial.run(tooltrial.Experiment(limit=1, arms=["none"], model_id="gpt-4o-mini", run_dir="run"))
    with pytest.raises(tooltrial.InputError, match="did not write"), Watching("run"):
        pass
    with Watching(), pytest.raises(tooltrial.InputError, match="Another process"), Watching():
        pass


def test_spans_that_come_twice_and_backwards_make_one_trial_even_across_a_restart():
    for _ in range(2):
        with Watching(settle=60) as watching:
            for one in reversed(agent_trace(1) * 2):
                watching.send([one])
    assert lines_in("trials.jsonl") == lines_in("scores.jsonl") == 1
    assert (len(stored()[0].trial.calls), stored()[0].trial.usage.total_tokens) == (1, 240)


def test_a_late_span_completes_its_trial():
    *early, late = agent_trace(1)
    with Watching() as watching:
        watching.send(early)
        assert eventually(stored)[0].trial.usage.total_tokens == 120
        watching.send([late])
    (result,) = stored()
    assert (result.trial.answer, result.trial.usage.total_tokens) == ("42", 240)
    assert tooltrial.open_run("watched").summary.spend.total.tokens == 240


def test_a_trace_waits_for_its_root_across_a_stop():
    root, *rest = agent_trace(1)
    with Watching(settle=60) as watching:
        watching.send(rest)
    assert not stored() and watching.said("1 trace without a root span")
    with Watching() as watching:
        watching.send([root])
    assert stored()[0].trial.timing.latency == 9


def test_a_span_of_a_closed_trace_does_not_replace_its_trial(monkeypatch):
    monkeypatch.setattr(pipeline, "_LATE_SECONDS", 0)
    with Watching() as watching:
        watching.send(agent_trace(1))
        eventually(lambda: "closed long ago" in post(watching.url, agent_trace(1)[:1]).text)
    assert lines_in("trials.jsonl") == 1


def test_a_trace_past_its_limit_is_lost_and_not_scored_in_part(monkeypatch):
    monkeypatch.setattr(spool, "MAX_TRACE_SPANS", 3)
    with Watching() as watching:
        assert post(watching.url, agent_trace(1)).json()["partialSuccess"]["rejectedSpans"] == "1"
    assert (stored()[0].trial.end, stored()[0].scores) == ("harness_error", {})


def test_senders_are_told_to_wait_while_storing_is_behind(monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_DUE_TRACES", -1)
    with Watching() as watching:
        reply = post(watching.url, agent_trace(1))
    assert (reply.status_code, reply.headers["retry-after"], stored()) == (503, "2", [])


def test_what_was_acknowledged_survives_a_kill():
    with watch_process("--settle", 600) as (process, url):
        assert post(url, traces(range(1, 51))).is_success
        process.kill()
    assert not stored()
    with watch_process("--settle", 600) as (process, url):
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0 and "Stored 50 trials" in process.stderr.read()
    assert [result.scores["valid_arguments"].value for result in stored()] == [1] * 50


def test_all_are_stored_and_the_same_sample_is_scored():
    for folder in ("one", "other"):
        with Watching(folder, sample=0.25) as watching:
            watching.send(traces(range(1, 201)))
    one, other = ({result.task.id for result in stored(folder) if result.scores} for folder in ("one", "other"))
    assert len(stored("one")) == 200 and 35 <= len(one) <= 65 and one == other


def test_a_trace_without_content_is_unscored_and_costs_no_judging(openai_server):
    with Watching(experiment={"judge_model_id": "gpt-4o-mini"}) as watching:
        watching.send(agent_trace(1, content=False))
        scores = eventually(lambda: [r.scores for r in stored() if len(r.scores) == 7])[0]
    assert {score.value for score in scores.values()} == {None}
    assert not openai_server.requests and watching.said("content capture")


def test_a_slow_judge_is_reported_holds_up_nothing_and_goes_on_after_a_restart(openai_server, monkeypatch):
    may_answer = threading.Event()
    openai_server.script = lambda request: may_answer.wait(100) and VERDICT
    monkeypatch.setattr(pipeline, "BEHIND_SECONDS", 0)
    monkeypatch.setattr(pipeline, "MAX_UNJUDGED", 3)
    with Watching(experiment=JUDGED) as watching:
        watching.send(traces(range(1, 5)))
        eventually(lambda: watching.said("The judge is behind by 3 trials"))
        assert [result.scores["valid_arguments"].value for result in stored()] == [1] * 4
    assert watching.said("3 trials for the judge") and watching.said("left unscored")
    with Watching(experiment=JUDGED) as watching:
        eventually(lambda: watching.said("is behind"))
        may_answer.set()
        eventually(lambda: watching.said("caught up"))
    assert [result.scores["task_completion"].value for result in stored()] == [1, 1, 1, None]


def test_one_alert_and_one_recovery_reach_the_log_and_the_webhook_across_a_restart():
    thresholds = {"metrics": ["live"], "collections": {"live": {"valid_arguments": 0.7}}}
    with Loopback() as hook:
        settings = {"experiment": thresholds, "window": 4, "webhook": f"{hook.url}/hook"}
        hook.answer = lambda received: (404, b"")
        with Watching(**settings) as first:
            first.send(traces(range(1, 5)) + traces(range(5, 12), a="forty"))
            eventually(lambda: first.said("did not take the alert"))
        hook.answer = lambda received: (503, b"") if len(hook.received) == 2 else b""
        with Watching(**settings) as second:
            second.send(traces(range(12, 16), a="forty") + traces(range(16, 24)))
            eventually(lambda: len(hook.received) == 3)
    assert first.said("Alert") == ["Alert: valid_arguments is 0.5 over the last 4 scored trials; its threshold is 0.7."]
    assert (len(second.said("Alert")), len(second.said("Recovered"))) == (0, 1)
    sent = [(received.json["status"], received.json["mean"]) for received in hook.received]
    assert sent == [("firing", 0.5), ("recovered", 0.75), ("recovered", 0.75)]


def test_a_mean_that_hovers_at_the_threshold_alerts_once():
    with Watching(alert_under={"valid_arguments": 0.5}, window=11) as watching:
        watching.send([span for n in range(1, 60) for span in agent_trace(n, a=40 if n % 2 else "forty")])
    assert (len(watching.said("Alert")), len(watching.said("Recovered"))) == (1, 0)


def test_a_sender_is_told_of_every_trace_that_is_not_stored():
    misnamed = [as_json(agent_trace(1)).replace(key, b"other") for key in (b"resourceSpans", b"scopeSpans", b"spans")]
    with Watching() as watching:
        assert [post(watching.url, body).status_code for body in [*misnamed, b"{}"]] == [400, 400, 400, 200]
        watching.send([span(2, 2, 1, {"gen_ai.operation.name": "chat"})])
        watching.send([span(2, 1, None, {})])
        reply = post(watching.url, [span(3, 1, None, {}), span(3, 2, 1, {"mcp.method.name": "tools/call"})])
    told = reply.json()["partialSuccess"]
    assert told["rejectedSpans"] == "2" and "no agent or model span" in told["errorMessage"]
    assert len(stored()) == 1 and watching.said("Not stored: 1 trace without")


def test_a_trace_that_cannot_be_read_is_stored_as_lost(monkeypatch):
    monkeypatch.setattr(pipeline, "assemble", lambda *_, **__: 1 / 0)
    with Watching() as watching:
        watching.send(agent_trace(1))
    (result,) = stored()
    assert result.trial.end == "harness_error" and "could not be read" in result.trial.error
    assert tooltrial.open_run("watched").summary.arms["agent"].lost == 1
