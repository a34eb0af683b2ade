"""A conversation's turns, and the one at which it failed."""

from concurrent.futures import ThreadPoolExecutor

from tests.html_report.browser import settle
from tests.support.runs import run_on, write
from tooltrial.records.run_folder import RunFolder


def test_a_failed_turn_leads_to_its_conversation(show, openai_server):
    tasks = [{"id": f"ends{last}", "turns": ["<b>Hi", {"question": "And?", "expected": last}]} for last in (42, 7)]
    with ThreadPoolExecutor() as pool:  # the browser's event loop has this thread
        run = pool.submit(run_on, openai_server, write("t.json", tasks), arms="none").result()
    page = show(RunFolder(run.path))
    table = page.locator("figure", has=page.get_by_role("heading", name="Where conversations fail"))
    assert "at turn 2" in table.inner_text()
    table.locator("a[title]").click()
    settle(page)
    assert page.locator("#tasks .id").all_inner_texts() == ["ends7"]

    page = show(RunFolder(run.path), "#trials?task=ends7")
    titles = page.locator("#task .steps > li > p bdi").all_inner_texts()
    assert titles == ["User, turn 1", "Model", "User, turn 2", "Model"]
    assert "first to fail" in page.locator("#task .steps > li").nth(2).inner_text()
