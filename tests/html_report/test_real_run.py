"""The page that the command writes, of a run through a real MCP server."""

from pathlib import Path

from tests.html_report.browser import settle
from tests.support.runs import then_repeats, write
from tests.support.scripts import call


def test_a_run_writes_its_page_and_report_rebuilds_it(cli, openai_server, browser):
    openai_server.script = then_repeats(call("multiply", a=6, b=7))
    write("tasks.json", [{"id": "product", "question": "What is 6 times 7?", "expected": 42, "tool": "multiply"}])
    settings = ["--model-id", openai_server.model_id, "--tasks", "tasks.json", "--arms", "native,mcp"]
    cli("--benchmark", *settings, "--run-dir", "run")
    path = Path("run/report.html").resolve()
    written = path.read_bytes()
    path.unlink()
    cli("report", "run")
    assert path.read_bytes() == written

    page = browser.new_page()
    page.goto(f"{path.as_uri()}#trials?task=product")
    settle(page)
    for column in page.locator("#task article").all():
        assert column.locator(".steps > li > p bdi").all_inner_texts() == ["Model", "multiply", "Model"]
        assert column.locator(".call pre").all_inner_texts() == ['{"a": 6, "b": 7}', "42"]
    assert page.locator("#task .outcome b").all_inner_texts() == ["right", "right"]
