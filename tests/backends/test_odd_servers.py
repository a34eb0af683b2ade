"""Whatever a server does ends as a classified trial or a clear message, and leaves no process."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.runs import (
    assert_no_server_is_left,
    config_of,
    lines_of,
    odd_server,
    run_on,
    tasks_of,
    then_repeats,
    trials_of,
    wait_until,
)
from tests.support.scripts import by_question, call, say
from tooltrial import InputError, RunError, Task, ToolDefinition
from tooltrial.backends.wrappers.aliased import with_aliases


def run_calls(server, turns, config=None, **settings):
    server.script = by_question({f"q{number}": then_repeats(turn) for number, turn in enumerate(turns)})
    tasks = tasks_of(*(f"q{number}" for number in range(len(turns))))
    return trials_of(run_on(server, tasks, mcp_config=config or config_of(), arms=["mcp"], **settings))


def calls_received(name):
    return [entry for entry in lines_of("server.log") if entry.get("params", {}).get("name") == name]


def test_every_kind_of_result_becomes_one_string(provider):
    expected = {
        "structured": ("ok", '{"n": 1}'),
        "empty": ("ok", "(no output)"),
        "two_blocks": ("ok", "one\ntwo"),
        "audio": ("ok", "[audio, not shown: audio/wav]"),
        "link": ("ok", "[link to notes: file:///notes.txt]"),
        "bad_bytes": ("ok", "caf\ufffd"),
        "rpc_error": ("error", "Error: The shelf is empty."),
        "off_schema": (
            "error",
            "Error: The result does not match the tool's output schema: n must be a whole number",
        ),
    }
    trials = run_calls(provider, [call(name) for name in expected])
    assert {trial.calls[0].tool: (trial.calls[0].status, trial.answer) for trial in trials} == expected
    assert all(trial.timing.transport is None and trial.timing.tool > 0 for trial in trials)


def test_a_huge_result_is_cut_with_a_mark(openai_server):
    (trial,) = run_calls(openai_server, [call("huge", size=20_000_000)])
    assert trial.calls[0].result == "x" * 500_000 + "\n[cut: the result had 20,000,000 characters]"


def test_a_message_past_the_limit_is_a_server_error(openai_server, monkeypatch):
    monkeypatch.setattr("tooltrial.backends.mcp.stdio.MAX_MESSAGE_BYTES", 2**20)
    big, after = run_calls(openai_server, [call("huge", size=2**21), call("echo", text="42")], concurrency=1)
    assert (big.end, after.answer) == ("server_error", "42")
    assert "more than 1 MiB" in big.error


def test_a_server_that_exits_fails_one_trial_and_is_replaced(openai_server):
    first, second, third = run_calls(
        openai_server, [call("spawn"), call("exit"), call("echo", text="42")], concurrency=1
    )
    assert [trial.end for trial in (first, second, third)] == ["answered", "server_error", "answered"]
    assert "exited with status 7" in second.error
    assert "the disk caught fire" in second.error
    assert len(calls_received("exit")) == 1
    assert_no_server_is_left()


def test_a_reply_that_breaks_the_protocol_is_a_server_error(openai_server):
    (trial,) = run_calls(openai_server, [call("nonsense")])
    assert trial.end == "server_error"
    assert "breaks the protocol" in trial.error


def test_calls_in_flight_at_a_crash_are_marked(openai_server):
    def exit_once_the_other_is_in_flight(request):
        wait_until(lambda: calls_received("sleep"), "the other call has arrived")
        return call("exit")

    trials = run_calls(openai_server, [call("sleep", seconds=100), exit_once_the_other_is_in_flight, say("42")])[:2]
    assert [(trial.end, trial.calls[0].status) for trial in trials] == [("outage", "in_flight")] * 2
    assert "perhaps not the cause" in trials[0].error


def test_a_slow_call_is_cancelled_and_the_session_lasts(openai_server):
    turns = [call("pid"), call("sleep", seconds=100), call("pid")]
    before, slow, after = run_calls(openai_server, turns, concurrency=1, tool_timeout=2)
    assert (slow.end, slow.calls[0].status, before.answer) == ("answered", "timeout", after.answer)
    (notice,) = (entry for entry in lines_of("server.log") if entry.get("method") == "notifications/cancelled")
    assert notice["params"]["requestId"] == calls_received("sleep")[0]["id"]


def test_a_frozen_server_is_replaced(openai_server):
    frozen, after = run_calls(openai_server, [call("freeze"), call("echo", text="42")], concurrency=1, tool_timeout=2)
    assert (frozen.calls[0].status, after.answer) == ("timeout", "42")
    assert_no_server_is_left()


def test_a_server_that_keeps_dying_stops_the_run(openai_server):
    with pytest.raises(RunError, match=r"failed 5 times in a row.*status 7"):
        run_calls(openai_server, [call("exit")] * 9, concurrency=1, run_dir="run")
    assert [trial["end"] for trial in lines_of("run/trials.jsonl")] == ["server_error"] * 5
    assert Path("run/results.csv").exists()


@pytest.mark.parametrize(
    ("mode", "message"),
    [
        ("dies", r"(?s)'odd' exited with status 1.*cannot find my settings"),
        ("mute", "did not start and list its tools within 3 s"),
        ("future", r"needs another protocol revision.*2099-01-01.*up to 2025"),
    ],
)
def test_a_server_that_cannot_start_is_named_with_the_cause(openai_server, monkeypatch, mode, message):
    if mode == "mute":
        monkeypatch.setattr("tooltrial.backends.supervisor.MIN_START_SECONDS", 3)
    with pytest.raises(RunError, match=message):
        run_calls(openai_server, [call("pid")], config_of(odd=odd_server(mode)), tool_timeout=1)
    assert not openai_server.requests
    assert_no_server_is_left()


def test_a_missing_command_is_named(openai_server):
    with pytest.raises(RunError, match="cannot be started: No such file or directory: 'no-such-program'"):
        run_calls(openai_server, [call("pid")], config_of(odd={"command": "no-such-program"}))


def test_odd_and_shared_names_get_aliases_while_labels_keep_the_real_ones(provider):
    long = "n" * 70
    config = config_of(a=odd_server("A", "search", "get-weather", "files/read", long), b=odd_server("B", "search"))
    labels = {
        "a_search": "a.search",
        "b_search": "b/search",
        "get-weather": "get-weather",
        "files_read": "files/read",
        "nnnn": long,
    }
    provider.script = then_repeats(
        lambda request: call(
            next(name for name in request.tools if name.replace("t_w", "t-w").startswith(request.question))
        )  # Nova is sent no hyphen
    )
    tasks = [Task(id=start, question=start, tool=label) for start, label in labels.items()]
    tasks.append(Task(id="other server", question="a_search", tool="b.search"))
    results = list(run_on(provider, tasks, mcp_config=config, arms=["mcp"]).results())
    assert [result.trial.answer for result in results[:5]] == [
        "A:search",
        "B:search",
        "A:get-weather",
        "A:files/read",
        f"A:{long}",
    ]
    assert [result.scores["tool_selection_accuracy"].value for result in results] == [True] * 5 + [False]
    assert results[3].trial.calls[0].tool == "files/read"


NAMES = st.lists(st.sampled_from(["a", "b", "c", "_", ".", "/", "é", "x" * 40]), min_size=1, max_size=3).map("".join)


@given(st.sets(st.tuples(NAMES, NAMES), max_size=12))
@example({("a_b", "c"), ("a", "b_c"), ("z", "c"), ("z", "b_c"), ("y", "a_b_c")})
def test_aliases_are_legal_and_distinct(pairs):
    tools = [ToolDefinition(server=server, name=name, input_schema={}) for server, name in sorted(pairs)]
    aliases = [tool.alias for tool in with_aliases(tools)]
    assert len(set(aliases)) == len(pairs)
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", alias) for alias in aliases)


def test_tools_are_filtered_by_name(openai_server):
    run_calls(openai_server, [say("42")], only_tools="e*,odd.pid", skip_tools="erase,exit")
    assert openai_server.requests[0].tools == ["empty", "echo", "pid", "env"]
    with pytest.raises(InputError, match=r"'ecko' matches no tool.*Did you mean 'echo'"):
        run_calls(openai_server, [say("42")], only_tools="ecko")


def test_a_server_gets_its_own_environment_and_not_our_keys(openai_server, monkeypatch):
    monkeypatch.setenv("COLOUR", "green")
    Path("home").mkdir()
    (trial,) = run_calls(
        openai_server, [call("env")], config_of(odd=odd_server(env={"PAINT": "${COLOUR}"}, cwd="home"))
    )
    seen = json.loads(trial.answer)
    assert (seen["PAINT"], seen["cwd"]) == ("green", str(Path("home").resolve()))
    assert "OPENAI_API_KEY" not in seen


def test_a_fresh_server_and_scratch_folder_for_each_trial(openai_server):
    trials = run_calls(openai_server, [call("env")] * 2, config_of(odd=odd_server(cwd="{scratch}")))
    folders = {json.loads(trial.answer)["cwd"] for trial in trials}
    assert len(folders) == 2
    assert not any(Path(folder).exists() for folder in folders)
    assert all(trial.timing.startup > 0 for trial in trials)
    assert len({trial.answer for trial in run_calls(openai_server, [call("pid")] * 3, fresh_servers=True)}) == 3
    assert_no_server_is_left()


def test_destructive_tools_get_a_warning(openai_server, caplog):
    run_calls(openai_server, [say("42")])
    assert "marked as destructive: erase" in caplog.text
