import json

import pytest

from tooltrial.system.redaction import redact, redact_message, redact_settings, remember_environment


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
    server = {
        "args": ["--password", "p", "--token=t", "-e", "API_KEY=a b", "--port", "81", "postgres://me:pw@h/db"],
        "env": {"DB_PASS": "x", "DSN": "host=h password=h2", "AUTH_MODE": "oauth"},
        "headers": {"X-Anything": "y"},
    }
    assert redact_settings(server) == {
        "args": ["--password", "***", "--token=***", "-e", "API_KEY=***", "--port", "81", "postgres://me:***@h/db"],
        "env": {"DB_PASS": "***", "DSN": "host=h password=***", "AUTH_MODE": "oauth"},
        "headers": {"X-Anything": "***"},
    }


def test_a_message_holds_no_credentials_of_a_url():
    assert redact_message("at odbc://me:a@h/?pwd=b&apiKey=c&n=1") == "at odbc://me:***@h/?pwd=***&apiKey=***&n=1"


def test_a_bad_config_ends_the_command_with_a_sentence_and_no_secret(cli, save):
    server = {"command": "x", "args": ["--api-key", "sk-0123456789", "${NOT_SET_ANYWHERE}"]}
    config = save("mcp.json", json.dumps({"mcpServers": {"s": server}}))
    tasks = save("t.csv", "question,expected\nQ?,1\n")
    done = cli("--benchmark", "--mcp-config", config, "--tasks", tasks, "--model-id", "gpt-4o-mini", status=2)
    assert "NOT_SET_ANYWHERE is not set" in done.stderr
    assert "sk-0123456789" not in done.stderr + done.stdout
