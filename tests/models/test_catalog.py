import subprocess
import sys

import pytest

from tooltrial.models.catalog import DEFAULT_MODEL_ID, resolve_model_id
from tooltrial.system.errors import InputError


@pytest.mark.parametrize(
    ("model_id", "provider"),
    [
        ("gpt-4o", "openai"),
        ("o3-mini", "openai"),
        ("ft:gpt-4o-mini:acme::abc", "openai"),
        ("us.amazon.nova-lite-v1:0", "bedrock"),
        ("us-gov.anthropic.claude-3-haiku-20240307-v1:0", "bedrock"),
        ("openai.gpt-oss-20b-1:0", "bedrock"),
        ("arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/abc123", "bedrock"),
        ("models/small.GGUF", "local"),
    ],
)
def test_a_plain_id_gets_its_provider(model_id, provider):
    assert resolve_model_id(model_id) == f"{provider}:{model_id}"
    assert resolve_model_id(f"{provider}:{model_id}") == f"{provider}:{model_id}"


@pytest.mark.parametrize("model_id", ["llama3.1:8b", "qwen2.5", "claude-sonnet-4", "gpt-oss:20b", "org/model", ""])
def test_an_unclear_id_is_shown_the_prefixes(model_id):
    with pytest.raises(InputError, match=r"bedrock:ID, openai:ID.*local:REPO_OR_FILE"):
        resolve_model_id(model_id)


def test_a_mistyped_or_lone_prefix_is_named():
    with pytest.raises(InputError, match="Did you mean 'openai:'"):
        resolve_model_id("opnai:gpt-4o")
    with pytest.raises(InputError, match="names no model"):
        resolve_model_id("openai:")


def test_the_default_is_the_bedrock_variable_else_the_local_model(monkeypatch):
    assert resolve_model_id(None) == DEFAULT_MODEL_ID
    monkeypatch.setenv("BEDROCK_MODEL_ID", "amazon.nova-pro-v1:0")
    assert resolve_model_id(None) == "bedrock:amazon.nova-pro-v1:0"


def test_nothing_heavy_is_imported_before_a_model_opens():
    program = """
import sys
from tooltrial.models import base, catalog, prices, tool_checks
for model_id in ("gpt-4o", "amazon.nova-pro-v1:0"):
    catalog.create_model(model_id, base.ModelSettings())
print(sorted({"openai", "botocore", "langchain_core", "genai_prices"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
