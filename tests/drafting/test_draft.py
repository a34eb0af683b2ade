"""`tooltrial draft` on real servers, with scripted writers."""

import re
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.drafting.shop_server import ORDERS
from tests.drafting.writers import drafted, faithful
from tests.support.openai_server import OpenAIServer
from tests.support.runs import config_of, write
from tests.support.scripts import call, calls
from tooltrial.authoring.drafting import brief, prompts
from tooltrial.cli.draft import command
from tooltrial.envs.task_files import read_tasks
from tooltrial.records.experiment import Experiment
from tooltrial.runner.checking.check import check
from tooltrial.runner.progress import Progress

pytestmark = pytest.mark.anyio
ORDER = re.compile(r"A-1\d")


@pytest.fixture
def shop():
    script = str(Path(__file__).with_name("shop_server.py"))
    return config_of(shop={"command": sys.executable, "args": [script], "env": {"LOG": str(Path("log").resolve())}})


def called():
    return set(Path("log").read_text().split())


async def findings(config, level):
    experiment = Experiment(mcp_config=config, tasks="tasks.yaml", arms=["mcp"])
    report = await check(experiment, None, Progress(), allow_writes=True)
    return [finding.message for finding in report.findings if finding.level == level]


def test_the_command_drafts_grounded_tasks_of_each_kind(cli, shop, openai_server):
    pick = "Q: What is the van called?\nA: Petrel"
    openai_server.script = faithful({"count_stock": {"item": "kettle"}}, pick, "Petrel")
    options = ["--mcp-config", shop, "--writer-model-id", openai_server.model_id, "--read-only", "count_*"]
    printed = cli("draft", *options, "--paraphrases", 1).stdout

    tasks = read_tasks(Path("tasks.yaml"))
    assert {task.group for task in tasks} == {"single", "neighbour", "chain", "no-tool"}
    assert {42, "Petrel"} <= {task.expected for task in tasks}
    for task in (task for task in tasks if task.group in ("chain", "neighbour")):
        last = task.expected_calls[-1]
        customer, shipping, billing = ORDERS[last.args["order"]]
        assert task.expected == {"shipping_address": shipping, "billing_address": billing}[last.tool]
        assert last.tool.removesuffix("_address") in task.question
        assert (customer in task.question and not ORDER.search(task.question)) == (task.group == "chain")
    assert all(task.expected_calls == [] and task.expected is None for task in tasks if task.group == "no-tool")
    assert [task.cluster for task in tasks[::2]] == [task.cluster for task in tasks[1::2]]
    assert len({task.cluster for task in tasks}) == len(tasks) / 2

    assert Path("tasks.yaml").read_text().startswith(f"# Model-labelled: drafted by {openai_server.model_id}")
    assert {task.metadata["model_labelled_by"] for task in tasks} == {openai_server.model_id}
    assert f"1  {brief.UNSTEADY}" in printed
    assert "No task for queue_length (no question was kept)." in printed
    assert "No task for wipe_orders (not called: not marked read-only" in printed
    assert "wipe_orders" not in called()


@pytest.mark.parametrize(
    ("pick", "reading", "reason"),
    [
        ("Q: What is the gate code?\nA: 9999", "9999", brief.UNGROUNDED),
        ("Q: What is the gate code?\nA: Petrel", "Petrel", brief.AMBIGUOUS),
        ("Q: What is the gate code?\nA: 4417", "unknown", brief.AMBIGUOUS),
    ],
    ids=["invented", "of another line", "not confirmed"],
)
async def test_a_lying_writer_labels_nothing_and_calls_no_writing_tool(shop, openai_server, pick, reading, reason):
    def liar(request):
        if request.tools:
            return calls(call("wipe_orders"), call("count_stock", item="kettle"))
        if request.system == prompts.ASK.system:
            return faithful()(request) + "\nA: Atlantis"
        return faithful(pick=pick, reading=reading)(request)

    openai_server.script = liar
    only = {"only_tools": "read_notice,count_stock,wipe_orders,billing_address"}
    report = await drafted(openai_server, shop, experiment=only)
    assert not Path("tasks.yaml").exists()
    assert report.dropped == {reason: 1}
    assert called() == {"read_notice"}


async def test_a_budget_stops_it_and_resume_keeps_edits_and_pays_once(shop, openai_server):
    openai_server.script = faithful()
    limited = {"max_tokens": 5 * 120, "concurrency": 1}
    first = await drafted(openai_server, shop, experiment=limited, count=8)
    assert (first.stopped, len(openai_server.requests)) == ("The run reached --max-tokens 600.", 5)

    head, deleted, *others = re.split(r"(?m)^(?=- id)", Path("tasks.yaml").read_text())
    edited = f"{head}# mine\n{''.join(others)}- id: mine\n  question: Who founded the shop?\n  expected: Ana\n"
    Path("tasks.yaml").write_text(edited)
    second = await drafted(openai_server, shop, count=8, resume=True)
    assert (second.stopped, second.count, len(second.spends)) == (None, 8, len(openai_server.requests))
    assert Path("tasks.yaml").read_text().startswith(edited)
    assert first.tasks[0].cluster in deleted and first.tasks[0].cluster not in Path("tasks.yaml").read_text()
    assert len({request.raw for request in openai_server.requests}) == len(openai_server.requests)


async def test_the_writer_is_the_arm_s_model_at_the_arm_s_endpoint(shop, openai_server):
    with OpenAIServer(faithful()) as own:
        arm = {"model_id": "openai:own", "base_url": own.env["OPENAI_BASE_URL"], "api_key": own.key}
        report = await drafted(openai_server, shop, experiment={"arms": {"mcp": arm}}, count=1)
    assert (report.model_id, report.count, openai_server.requests) == ("openai:own", 1, [])


async def test_files_give_only_plain_facts_and_check_sees_a_label_go_stale(reference_server, openai_server, tmp_path):
    (tmp_path / "site/old").mkdir(parents=True)
    write("site/old/list.txt", "Summary: Old stock\nName: Kestrel\n")
    about = write("site/about.txt", "Keeper: Ana Reis\nFounded: 1987\n")
    config = config_of(files=reference_server("filesystem", str(about.parent)))
    openai_server.script = faithful()
    only = {"only_tools": "read_text_file,list_*,write_file"}
    report = await drafted(openai_server, config, experiment=only, allow_writes=True)

    assert {"Ana Reis", 1987} <= {task.expected for task in report.tasks}
    assert not {"Old stock", "Kestrel"} & {task.expected for task in report.tasks if isinstance(task.expected, str)}
    totals = [task for task in report.tasks if task.tool == "list_directory_with_sizes"]
    assert {task.expected_calls[0].args["path"] for task in totals} == {str(about.parent / "old")}
    assert [names for why, names in report.uncovered.items() if "writes need" in why] == [["write_file"]]
    assert await findings(config, "error") == []
    about.write_text(about.read_text().replace("1987", "1988"))
    assert ["1987" in message for message in await findings(config, "warning")] == [True]


async def test_fresh_state_gives_stateful_tasks_that_pass_check(reference_server, openai_server):
    config = config_of(memory=reference_server("memory", env={"MEMORY_FILE_PATH": "{scratch}/memory.json"}))
    birds = [{"name": name, "entityType": "bird", "observations": []} for name in ("Kestrel", "Wren")]
    openai_server.script = faithful(
        {"create_entities": {"entities": birds}, "delete_entities": {"entityNames": ["Wren"]}}
    )
    only = {"only_tools": "create_entities,delete_entities,read_graph"}
    await drafted(openai_server, config, experiment=only, allow_writes=True, count=3)

    changes = {task.expected_calls[0].tool: task for task in read_tasks(Path("tasks.yaml")) if task.check_calls}
    assert changes["create_entities"].check_calls[0].expected == ["Kestrel", "Wren", "bird"]
    (after,), (before,) = changes["delete_entities"].check_calls, changes["delete_entities"].setup_calls
    assert (before.tool, after.expected, after.absent) == ("create_entities", ["Kestrel", "bird"], ["Wren"])
    assert await findings(config, "error") == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "mine.yaml"], "mine.yaml exists. Add to it with --resume"),
        (["--output", "tasks.txt"], "must end in .yaml"),
        (["--tasks", "mine.yaml"], "No such option"),
        (["--faults", "error:0.5"], "No such option"),
        (["--config", "study.yaml"], "takes no hooks, strategy, distractors or faults"),
        (["--only-tools", "count_stock"], "--read-only A,B"),
    ],
)
def test_what_cannot_work_is_refused_by_name(shop, options, message):
    mine = write("mine.yaml", "- question: Mine?")
    write("study.yaml", "faults: {error: 0.5}")
    result = CliRunner().invoke(command, ["--mcp-config", str(shop), *options])
    assert message in f"{result.exception} {result.output}"
    assert mine.read_text() == "- question: Mine?"
    assert not Path("log").exists()
