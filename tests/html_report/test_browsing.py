"""Filters, search, links, the keyboard, and other screens."""

import re

from tests.html_report.browser import settle
from tooltrial.report.summary import measures


def ids_in(page):
    settle(page)
    return page.locator("#tasks .id").all_inner_texts()


def open_task(page):
    settle(page)
    return page.inner_text("#task-title") if page.is_visible("#task") else None


def test_filters_combine_and_survive_a_reload(show, varied):
    wanted = [
        result.task.id
        for result in varied.results()
        if (result.trial.arm, result.task.group, measures.is_right(result)) == ("none", "arithmetic", False)
    ]
    page = show(varied)
    assert page.inner_text("#status") == "180 trials in 60 tasks"
    for menu, value in {"Arm": "none", "Outcome": "wrong", "Group": "arithmetic"}.items():
        page.get_by_label(menu, exact=True).select_option(value)
    assert ids_in(page) == wanted != []
    page.reload()
    assert ids_in(page) == wanted
    page.click(".chip >> text=arithmetic")
    assert set(ids_in(page)) > set(wanted)
    page.click("text=Clear all")
    assert len(ids_in(page)) == 50
    page.click("#more")
    assert len(ids_in(page)) == 60


def test_search_reads_questions_and_on_request_whole_traces(show, varied):
    result = next(result for result in varied.results() if result.trial.calls and result.task.id == "t7")
    page = show(varied)
    page.fill("#search", "ON 12 AND")
    assert ids_in(page) == ["t12"]
    page.fill("#search", result.trial.calls[0].result)
    assert ids_in(page) == []
    page.check("#deep")
    assert ids_in(page) == ["t7"]
    assert page.inner_text("#status") == "1 trial in 1 task"


def test_slowest_first(show, varied):
    of_arm = [result.trial for result in varied.results() if result.trial.arm == "mcp"]
    slowest = sorted(of_arm, key=lambda trial: -trial.timing.latency)[:50]
    assert ids_in(show(varied, "#trials?arm=mcp&sort=latency")) == [trial.task_id for trial in slowest]


def test_the_keyboard_alone_finds_and_opens_a_task(show, varied):
    page = show(varied)
    page.keyboard.press("/")
    page.keyboard.type("t2")
    assert ids_in(page)[:3] == ["t2", "t20", "t21"]
    for key in ("Enter", "j", "ArrowDown", "k", "Enter"):
        page.keyboard.press(key)
    assert open_task(page) == "Task t20"
    page.keyboard.press("j")
    assert open_task(page) == "Task t21"
    page.keyboard.press("Escape")
    assert open_task(page) is None
    assert page.evaluate("document.activeElement.textContent") == "t21"
    assert page.url.endswith("#trials?q=t2")


def test_a_link_opens_a_task_with_its_arms_side_by_side(show, varied):
    results = [result for result in varied.results() if result.task.id == "t59"]
    page = show(varied, "#trials?task=t59")
    assert open_task(page) == "Task t59"
    columns = page.locator("#task article").all()
    assert len({column.bounding_box()["y"] for column in columns}) == 1
    for column, result in zip(columns, results, strict=True):
        assert column.locator("h3").inner_text() == result.trial.arm
        assert column.locator(".call > p bdi").all_inner_texts() == [call.tool for call in result.trial.calls]
        texts = [result.trial.answer or result.trial.error, *(call.result for call in result.trial.calls)]
        assert all(text in column.inner_text() for text in [*texts, "Expected 59."])


def test_an_address_that_names_nothing_says_so(show, varied):
    page = show(varied, "#trials?cause=gremlins&task=absent&sort=constructor")
    assert page.inner_text("#status") == "0 trials in 0 tasks"
    assert "no trial of a task with that id" in page.inner_text("#task-body")


def test_dark_follows_the_system_and_the_switch(show, varied):
    def brightness():
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    page = show(varied, color_scheme="dark")
    assert brightness() < 50
    page.click("#theme")
    assert brightness() > 200


def test_a_phone_needs_no_sideways_scrolling(show, varied):
    page = show(varied, viewport={"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#verdict td svg").first.bounding_box()["width"] > 300
    page.click("#tasks .question >> nth=0")
    assert open_task(page) == "Task t0"
    assert page.locator("#task-body").evaluate("body => body.scrollWidth") == 360


def test_printing_unfolds_every_row(show, varied):
    page = show(varied)
    assert page.locator("tr[hidden]").count() > 0
    page.pdf()
    assert page.locator("tr[hidden]").count() == 0
    assert page.locator("#verdict td .point").count() == page.locator("#verdict tbody tr").count()


def test_the_policy_stops_a_request(show, varied, openai_server):
    page = show(varied)
    reached = page.evaluate("url => fetch(url, {mode: 'no-cors'}).then(() => true, () => false)", openai_server.url)
    assert not reached
    assert any("Content Security Policy" in str(fault) for fault in show.faults)
    show.faults.clear()
