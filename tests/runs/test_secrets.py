"""Secrets reach no file or message, and other people's text never acts."""

import re
from pathlib import Path

import pytest

import tooltrial
from tests.support.runs import config_of, lines_of, odd_server, run_on, tasks_of, then_repeats, trials_of, write
from tests.support.scripts import by_question, call, http_error, malformed, say, steps
from tooltrial.backends.wrappers.cut import MAX_RESULT_CHARACTERS


def test_secrets_reach_no_file_and_no_output(cli, openai_server):
    secrets = {"MY_TOKEN": "tok-from-variable-1", "OPENAI_API_KEY": "sk-provider-key-22"}
    inline = ["flag-value-4444", "url-password-55555"]
    entry = odd_server(
        "normal", "--api-key", inline[0], env={"API_TOKEN": "${MY_TOKEN}", "DB": f"postgresql://me:{inline[1]}@db/x"}
    )
    openai_server.script = by_question(
        {
            "leak": then_repeats(call("env")),
            "crash": call("exit"),
            "quote": http_error(400, f"Bad request with key {secrets['OPENAI_API_KEY']}"),
        }
    )
    write("tasks.json", [{"question": question, "expected": 1} for question in ("leak", "crash", "quote")])
    flags = ["--tasks", "tasks.json", "--mcp-config", config_of(odd=entry), "--only-tools", "env,exit", "--arms", "mcp"]
    done = cli(
        "--benchmark",
        "-v",
        "--model-id",
        openai_server.model_id,
        "--run-dir",
        "run",
        "--concurrency",
        1,
        *flags,
        env=secrets,
    )
    assert secrets["MY_TOKEN"] in openai_server.requests[1].tool_results[0]  # the model's input is not altered
    written = done.stdout + done.stderr + "".join(path.read_text() for path in Path("run").iterdir())
    assert "the disk caught fire ***" in written
    assert [secret for secret in [*secrets.values(), *inline] if secret in written] == []


def stored_text(run_dir="run"):
    return "".join(path.read_text() for path in Path(run_dir).iterdir())


def grades(run_dir):
    return [result.scores["correct_ans"].value for result in tooltrial.open_run(run_dir).results()]


def test_nothing_of_a_config_is_stored_and_a_server_that_repeats_it_is_masked(cli, openai_server):
    env = {"A": "app:QZv2-key@tcp(h)/db", "B": "app/QZv3-key@h/db", "API_TOKEN": 'QZv4"é-QZv4', "C": "QZv5Tk81bb0c2e77"}
    entry = odd_server("normal", "https://QZv0-key@h", "https://h/?code=QZv1-key", env=env | {"PIN": "no-telling"})
    write("one.json", {"mcpServers": {"odd": entry}})
    write("two.json", {"mcpServers": {"odd": entry | {"env": entry["env"] | {"API_TOKEN": "QZv4-another"}}}})
    arms = {name: {"mcp_config": f"{name}.json", "only_tools": "env,echo"} for name in ("one", "two")}
    write("tasks.json", [{"question": "q", "expected": 1}])
    write("e.yaml", {"arms": arms, "tasks": "tasks.json", "model_id": openai_server.model_id})
    openai_server.script = then_repeats(call("env"))
    cli("--benchmark", "--config", "e.yaml", "--run-dir", "run")
    assert all(f"QZv{number}" in openai_server.requests[-1].tool_results[0] for number in range(6))
    assert "QZv" not in stored_text()
    assert not re.search("no-telling|odd_server", Path("run/run.json").read_text())
    assert "servers behind the tools" in Path("run/summary.json").read_text()
    cli("--replay", "run", "--live", "tools", "--run-dir", "live")
    assert "QZv" not in stored_text("live")


def test_no_part_of_a_secret_at_a_cut_is_stored(cli, openai_server):
    key = "QZvQZv-0123456789-XWyXWy"
    openai_server.script = by_question(
        {
            "result": steps(call("echo", text="." * (MAX_RESULT_CHARACTERS - 10) + key), say("1")),
            "reason": steps(call("echo", text="." * 60 + key + "." * 200 + key + "." * 25), say("1")),
            "malformed": steps(malformed("echo", "{" * 490 + key), say("1")),
            "refusal": http_error(400, "." * 640 + key * 4),
        }
    )
    labels = {"expected_calls": [{"tool": "echo", "args": {"text": "x"}}], "expected": 1}
    write("tasks.json", [{"question": question, **labels} for question in ("result", "reason", "malformed", "refusal")])
    flags = ["--tasks", "tasks.json", "--mcp-config", config_of(), "--arms", "mcp", "--run-dir", "run"]
    cli("--benchmark", "--model-id", openai_server.model_id, *flags, env={"SHOP_KEY": key})
    written = stored_text()
    assert all(mark in written for mark in ("[cut: the result had", "characters cut", "not a valid JSON object"))
    assert not re.search("QZv|XWy", written)


@pytest.mark.parametrize(("password", "is_stored"), [("postgres", True), ("postgres16", False)])
def test_masking_changes_no_grade_and_blocks_no_resume(cli, openai_server, password, is_stored):
    write(f"{password}.json", {"mcpServers": {password: odd_server()}})
    write("tasks.json", [{"id": f"{password}-{n}", "question": str(n), "expected": password} for n in range(3)])
    write("e.yaml", {"arms": {password: {"mcp_config": f"{password}.json"}}, "tasks": "tasks.json"})
    answers = {"0": say(f"It is {password.title()}."), "1": say(f"It is {password}."), "2": say("It is MySQL.")}
    openai_server.script, env = by_question(answers), {"POSTGRES_PASSWORD": password}
    flags = ["--config", "e.yaml", "--model-id", openai_server.model_id, "--run-dir", "run", "--concurrency", 1]
    cli("--benchmark", *flags, "--max-tokens", 1, status=3, env=env)
    cli("--resume", "--run-dir", "run", "--max-tokens", 10**6, env=env)
    assert grades("run") == [True, True, False]
    assert (lines_of("run/tasks.jsonl")[0]["expected"] == password) == is_stored
    cli("score", "run", env=env)
    cli("--replay", "run", "--run-dir", "again", env=env)
    assert grades("run") == grades("again") == [True, True, False]


def test_no_markup_or_escape_sequence_acts_in_the_terminal(cli, openai_server):
    text = "[bold]\x1b]0;owned\x07[/nope]"
    openai_server.script = then_repeats(call("echo", text=text))
    write("tasks.json", [{"id": text, "question": "q", "expected": 1, "group": text}])
    flags = ["--model-id", openai_server.model_id, "--mcp-config", config_of(), "--arms", "mcp"]
    for done in (cli("--benchmark", "-v", "--tasks", "tasks.json", *flags), cli(*flags, input="q\n")):
        output = done.stdout + done.stderr
        assert "\x1b" not in output
        assert "[bold]\\x1b]0;owned\\x07[/nope]" in output


def test_half_a_surrogate_pair_from_a_model_does_not_lose_the_trial(openai_server):
    openai_server.script = by_question({"a": say("42 \ud83d"), "b": then_repeats(call("echo", text="\ud83d"))})
    run = run_on(openai_server, tasks_of("a", "b"), mcp_config=config_of(), arms=["mcp"])
    assert [trial.end for trial in trials_of(run)] == ["answered", "answered"]
