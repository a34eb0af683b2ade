"""Arms with an endpoint, a key and sampling of their own."""

import pickle
from pathlib import Path

import pytest

import tooltrial
from tests.models.talk import QUESTION
from tests.support.openai_server import OpenAIServer
from tests.support.runs import run_on, tasks_of, trials_of, write
from tests.support.scripts import call, http_error, say, steps
from tooltrial.models.base import ModelSettings, Prefix
from tooltrial.models.gateway import Gateways, model_key
from tooltrial.records.arm import Arm
from tooltrial.records.run_folder import RunFolder
from tooltrial.runner.cluster.parcel import pack
from tooltrial.runner.planning.plan import make_plan
from tooltrial.system.errors import InputError, RunError

pytestmark = pytest.mark.anyio

OWN_KEY = "sk-own-dummy-key-of-one-arm"


@pytest.fixture
def other_server():
    with OpenAIServer() as server:
        yield server


@pytest.fixture
def study(openai_server, other_server, monkeypatch):
    monkeypatch.setenv("OTHER", OWN_KEY)
    write("tasks.csv", "question,expected\nq,42\n")
    return write(
        "study.yaml",
        f"""
        model_id: openai:gpt-6-luna
        tasks: tasks.csv
        temperature: 0.5
        arms:
          none:
          tuned: {{like: none, temperature: 0, reasoning_effort: none, max_output_tokens: 77}}
          there: {{like: none, model_id: "openai:qwen3", base_url: {other_server.url}/v1, api_key: "${{OTHER}}"}}
          short: {{like: none, model_id: "openai:phi", base_url: {other_server.url}/v1, api_key: k3y-z}}
        """,
    )


def test_each_arm_is_sent_and_records_its_own_settings_and_no_key_is_stored(study, openai_server, other_server):
    run = tooltrial.run(tooltrial.load_experiment(study))
    sent = [
        (request.body["temperature"], request.body.get("reasoning"), request.body.get("max_output_tokens"))
        for request in openai_server.requests
    ]
    assert sorted(sent, key=str) == [(0, {"effort": "none"}, 77), (0.5, None, None)]
    keys = {request.body["model"]: request.headers["authorization"] for request in other_server.requests}
    assert keys == {"qwen3": f"Bearer {OWN_KEY}", "phi": "Bearer k3y-z"}
    info = RunFolder(run.path).info
    assert info.arm("there").sampling == {"temperature": 0.5, "base_url": f"{other_server.url}/v1"}
    assert info.arm("tuned").sampling["reasoning_effort"] == "none"
    stored = "".join(path.read_text() for path in run.path.iterdir())
    assert OWN_KEY not in stored and "k3y-z" not in stored


def test_such_a_run_replays_and_resumes_or_says_why_not(study, other_server):
    tooltrial.run(tooltrial.load_experiment(study, run_dir="run"))
    assert [trial.answer for trial in trials_of(tooltrial.run(tooltrial.Experiment(replay="run")))] == ["42"] * 4
    with pytest.raises(InputError, match=r"stores no secrets.*--config again"):
        tooltrial.run(tooltrial.Experiment(run_dir="run", resume=True))
    Path("run/trials.jsonl").write_text(Path("run/trials.jsonl").read_text().partition("\n")[0] + "\n")
    study.write_text(study.read_text().replace("k3y-z", "a-new-key"))
    assert len(trials_of(tooltrial.run(tooltrial.load_experiment(study, run_dir="run", resume=True)))) == 4
    study.write_text(study.read_text().replace("/v1", "/moved/v1"))
    with pytest.raises(InputError, match="moved"):
        tooltrial.run(tooltrial.load_experiment(study, run_dir="run", resume=True))


def test_a_clusters_worker_gets_the_same_gateways(study, other_server):
    plan = make_plan(tooltrial.load_experiment(study))
    parcel = pickle.loads(pickle.dumps(pack(plan, same_machine=False)[0]))
    settings = parcel.plan(Path.cwd(), plan.tasks).gateways(print).to(model_key(plan.arms["there"])).model.settings
    assert (settings.base_url, settings.api_key, OWN_KEY in parcel.secrets) == (f"{other_server.url}/v1", OWN_KEY, True)


async def test_an_arms_endpoint_never_gets_the_environments_key(any_server, open_model):
    path = "/v1" * any_server.model_id.startswith("openai:")
    keys = [OWN_KEY] if any_server.model_id.startswith("azure:") else [OWN_KEY, None]
    with type(any_server)() as other:
        for key in keys:
            await (await open_model(any_server.model_id, base_url=other.url + path, api_key=key)).reply(
                Prefix(), QUESTION
            )
            headers = str(other.requests[-1].headers)
            assert (OWN_KEY in headers) == bool(key)
            assert any_server.key not in headers and "dummy-access-key" not in headers
    await (await open_model(any_server.model_id, base_url=f"{any_server.url}{path}/")).reply(Prefix(), QUESTION)
    (request,) = any_server.requests
    assert any_server.key in str(request.headers) or "dummy-access-key" in str(request.headers)


async def test_the_environments_headers_are_not_sent_elsewhere(openai_server, other_server, open_model, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: dummy")
    with pytest.raises(InputError, match="OPENAI_CUSTOM_HEADERS"):
        await open_model("gpt-6-luna", base_url=f"{other_server.url}/v1")


def test_a_refused_key_names_the_arms_own(openai_server, other_server):
    other_server.script = http_error(401)
    with pytest.raises(RunError, match="Check the arm's api_key"):
        run_on(openai_server, tasks_of("q"), arms={"none": {"base_url": f"{other_server.url}/v1"}})


def test_a_server_that_borrows_the_model_reaches_the_arms_endpoint(openai_server, other_server):
    other_server.script = lambda request: (
        steps(call("get_data", query="q"), say("42")) if request.tools else "SELECT 42"
    )
    run_on(openai_server, tasks_of("q"), env="database", arms={"nl": {"base_url": f"{other_server.url}/v1"}})
    assert ([bool(request.tools) for request in other_server.requests], openai_server.requests) == (
        [True, False, True],
        [],
    )


def test_arms_on_one_account_share_its_throttle_and_a_local_model_is_loaded_once():
    arms = [
        Arm(name=f"{name}-hot", model=f"{name}:x", model_settings={"temperature": 1.0}) for name in ("openai", "local")
    ]
    arms.append(Arm(name="there", model="openai:x", model_settings={"base_url": "http://127.0.0.1/v1"}))
    gateways = Gateways(ModelSettings(), arms=arms)
    hot, local, there = (gateways.to(model_key(arm)) for arm in arms)
    assert hot.throttle is gateways.to("openai:x").throttle is not there.throttle
    assert local.model._host is gateways["local:x"].model
    assert [one.model.sampling["temperature"] for one in (local, gateways["local:x"])] == [1, 0]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"arms": {"a": {"model_id": "local", "base_url": "http://127.0.0.1"}}}, "base_url does not go with"),
        ({"model_id": "anthropic:claude-haiku-5-5", "api": "responses"}, "api does not go with"),
        ({"arms": {"a": {"agent": "http://127.0.0.1", "temperature": 1}}}, "brings its own model"),
        ({"model_id": ["gpt-6-luna", "anthropic:x"], "arms": {"a": {"api_key": OWN_KEY}}}, "only one provider"),
        ({"arms": {"a": {"reasoning_effort": "huge"}}}, "reasoning_effort"),
    ],
)
def test_a_setting_that_cannot_hold_is_refused_by_name(settings, said):
    with pytest.raises(InputError, match=said):
        make_plan(tooltrial.load_experiment(**settings), with_tasks=False)
