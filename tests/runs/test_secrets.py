"""Secrets reach no file or message, and other people's text never acts."""

from pathlib import Path

from tests.support.runs import config_of, odd_server, run_on, tasks_of, then_repeats, trials_of, write
from tests.support.scripts import by_question, call, http_error, say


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
