"""What every test shares: no way to a real provider, seeded properties, no skips in CI, and `--quick`."""

import gc
import os
import re

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.support.fixtures", "tests.support.model_fixtures"]

gc.set_threshold(50_000)  # with this many libraries loaded, a full collection takes a second

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

PROVIDERS = ("AWS_", "BEDROCK_", "OPENAI_", "ANTHROPIC_", "AZURE_", "GOOGLE_", "GEMINI_", "OLLAMA_")
for name in [name for name in os.environ if name.startswith((*PROVIDERS, "OTEL_", "LANGSMITH_"))]:
    del os.environ[name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="dummy-access-key",
    AWS_SECRET_ACCESS_KEY="dummy-secret-key",
    AWS_REGION="us-east-1",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    OLLAMA_HOST="127.0.0.1:0",  # it needs no key, so it gets an address that is refused before any connection
    NO_GCE_CHECK="true",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGCHAIN_TRACING_V2="false",
)

SLOW_FOLDERS = {"backends", "cluster", "deployed", "local_model", "online", "search", "workspace"}
SLOW_FIXTURES = re.compile(r"\w*servers?|provider|cli|browser|shared_data")


def pytest_addoption(parser):
    parser.addoption(
        "--quick", action="store_true", help="leave out what needs a server, the command, a browser or the public data"
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if _is_slow(item)])
        items[:] = [item for item in items if not _is_slow(item)]


def _is_slow(item):
    return item.path.parent.name in SLOW_FOLDERS or any(map(SLOW_FIXTURES.fullmatch, item.fixturenames))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skip_in_ci((yield))


def _no_skip_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip fails in CI: {report.longrepr}"
    return report
