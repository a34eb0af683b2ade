import json
import random
from functools import partial
from urllib.parse import quote

import pytest

from tooltrial.eval_functions.wording import shorten
from tooltrial.system.redaction import (
    clip,
    redact,
    redact_message,
    redact_settings,
    remember_environment,
    remember_secret,
)
from tooltrial.system.sandbox.process import shortened
from tooltrial.system.terminal import one_line


@pytest.mark.parametrize(
    ("name", "value", "is_masked"),
    [
        ("MYSQL_PWD", "hunter2-hunter2", True),
        ("AUTH_HEADER", "Basic bWU6aHVudGVy", True),
        ("AWS_SECRET_ACCESS_KEY", "/Jalr/XUtnFEMI/K7MDENG", True),
        ("AUTH_HEADER", "Authorization", False),
        ("AUTH_MODE", "production", False),
        ("OLDPWD", "/home/somebody", False),
        ("SSH_AUTH_SOCK", "/run/agent/socket", False),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/keys/service.json", False),
        ("COMMIT_MESSAGE", "auth: implement login", False),
    ],
)
def test_only_the_environments_secrets_are_masked_in_answers(monkeypatch, name, value, is_masked):
    monkeypatch.setenv(name, value)
    remember_environment()
    assert redact(value) == ("***" if is_masked else value)


def test_stored_settings_hold_no_secret_however_short():
    settings = {
        "set": {"db_pass": "x", "url": "postgres://me:pw@h/db", "auth_mode": "oauth"},
        "agent": {"headers": {"X-Anything": "y"}},
        "system_prompt": "Links look like https://h/?key=KEY.",
    }
    assert redact_settings(settings) == settings | {
        "set": {"db_pass": "***", "url": "postgres://me:***@h/db", "auth_mode": "oauth"},
        "agent": {"headers": {"X-Anything": "***"}},
    }


def test_a_secret_is_masked_however_it_is_escaped_and_wherever_it_is_cut():
    chance = random.Random(1)
    escapes = [json.dumps, partial(json.dumps, ensure_ascii=False), lambda text: json.dumps(text).replace("/", "\\/")]
    for number in range(150):
        secret = "".join(chance.choices("\"'\\/é😀\n <&+", k=chance.randint(1, 4))).join([f"Qx{number}Qx", "Zv9Zv"])
        remember_secret(secret)
        text = f"said {secret} twice"
        assert redact(quote(text)) == "said%20***%20twice"
        assert "Qx" not in redact(ascii(text))
        for escape in chance.choices(escapes, k=chance.randint(0, 3)):
            text = escape(text)
        at = chance.randrange(len(text))
        for shown in (redact(clip(text, at)), one_line(text, at + 1), shorten(text, at), redact(shortened(text, at))):
            assert not set("QZv") & set(shown), (secret, text, at)


def test_a_plain_word_is_masked_only_where_it_is_used_as_a_password():
    remember_secret("postgres")
    prose = "It is postgres: see postgres.json, or mail postgres@example.com with engine=postgres."
    assert redact(prose) == prose
    for used in ("db://postgres:_@h/postgres", "PGPASSWORD=_", '{\\"password\\": \\"_\\"}', '["--password", "_"]'):
        assert redact(used.replace("_", "postgres")) == used.replace("_", "***")


def test_a_message_holds_no_credentials_of_a_url():
    assert redact_message("at odbc://me:a@h/?pwd=b&apiKey=c&n=1") == "at odbc://me:***@h/?pwd=***&apiKey=***&n=1"


def test_a_bad_config_ends_the_command_with_a_sentence_and_no_secret(cli, save):
    server = {"command": "x", "args": ["--api-key", "sk-0123456789", "${NOT_SET_ANYWHERE}"]}
    config = save("mcp.json", json.dumps({"mcpServers": {"s": server}}))
    tasks = save("t.csv", "question,expected\nQ?,1\n")
    done = cli("--benchmark", "--mcp-config", config, "--tasks", tasks, "--model-id", "gpt-4o-mini", status=2)
    assert "NOT_SET_ANYWHERE is not set" in done.stderr
    assert "sk-0123456789" not in done.stderr + done.stdout
