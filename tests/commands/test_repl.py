"""The REPL, from a pipe and on a terminal."""

import os
import pty
import select
import subprocess
from pathlib import Path

from tests.support.fixtures import TOOLTRIAL
from tests.support.runs import config_of, then_repeats, wait_until
from tests.support.scripts import by_question, call, say
from tooltrial.envs.task_files import read_tasks


def test_a_piped_conversation(cli, provider):
    provider.script = by_question({"7*8?": then_repeats(call("multiply", a=7, b=8))}, default="Noted.")
    lines = [
        "7*8?",
        "/save mine.jsonl",
        "",
        "/tools",
        "/backend none",
        "thanks",
        "/backend nope",
        "/tols",
        "/clear",
        "again",
        "quit",
        "late",
    ]
    done = cli("--model-id", provider.model_id, "--few-shot", "none", input="\n".join(lines))
    assert done.stdout.startswith(">>> ")
    assert done.stdout.endswith("Goodbye!\n")
    for text in ("-> multiply(a=7, b=8)", "<- multiply: 56", "\n56\n", "sqrt(x): ", "on the none arm"):
        assert text in done.stdout
    assert "no arm named 'nope'" in done.stderr
    assert "Did you mean '/tools'" in done.stderr
    assert [request.user_messages for request in provider.requests[2:]] == [["7*8?", "thanks"], ["again"]]
    (task,) = read_tasks(Path("mine.jsonl"))
    assert (task.question, str(task.expected), task.tool, task.expected_calls[0].args) == (
        "7*8?",
        "56",
        "multiply",
        {"a": 7, "b": 8},
    )


def test_switching_model_with_a_users_server_until_the_input_ends(cli, openai_server):
    openai_server.script = then_repeats(call("echo", text="hello"))
    done = cli("--model-id", "gpt-4o-mini", "--mcp-config", config_of(), input="one\n/model gpt-4o\ntwo\n")
    assert [request.body["model"] for request in openai_server.requests] == ["gpt-4o-mini"] * 2 + ["gpt-4o"] * 2
    assert openai_server.requests[-1].user_messages == ["one", "two"]
    assert done.stdout.endswith("Goodbye!\n")


def test_on_a_terminal_ctrl_c_cancels_the_question_and_history_recalls_one(openai_server, tmp_path):
    openai_server.script = by_question({"slow": say("late", delay=100)}, default="Noted.")
    ours, theirs = pty.openpty()
    screen = bytearray()

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 65536))
        return text in screen

    def type_at_prompt(keys, after=b""):
        wait_until(lambda: shows(after) and b">>>" in screen[screen.index(after) :], f"the prompt follows {after}")
        screen.clear()
        os.write(ours, keys)

    environment = {**os.environ, "TOOLTRIAL_CACHE_DIR": str(tmp_path), "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    command = [*TOOLTRIAL, "--model-id", "gpt-4o-mini", "--arms", "none", "--few-shot", "none"]
    process = subprocess.Popen(command, env=environment, preexec_fn=lambda: os.login_tty(theirs))
    try:
        type_at_prompt(b"slow\r")
        wait_until(lambda: openai_server.requests, "the question is asked")
        os.write(ours, b"\x03")
        type_at_prompt(b"quickk\x7f\r", after=b"Cancelled.")
        type_at_prompt(b"\x1b[A\r", after=b"Noted.")
        type_at_prompt(b"quit\r", after=b"Noted.")
        wait_until(lambda: shows(b"Goodbye!"), "it says goodbye")
        assert process.wait() == 0
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)
    assert openai_server.requests[-1].user_messages == ["quick", "quick"]
