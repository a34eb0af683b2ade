"""The bundled tasks can be solved by searching, and in no other way."""

import json
from collections import Counter

import pytest

from tooltrial.envs.search.env import SearchEnv
from tooltrial.eval_functions.answers.matching import holds_expected, match_answer
from tooltrial.servers.search.corpus import BUNDLED_CORPUS
from tooltrial.servers.search.local import LocalProvider
from tooltrial.servers.search.results import as_snippets

TASKS = SearchEnv({}).load_tasks(None)
ANSWERABLE = [task for task in TASKS if task.group != "unanswerable"]
PAGES = {row["url"]: row["text"] for row in map(json.loads, BUNDLED_CORPUS.read_text(encoding="utf-8").splitlines())}


def kinds(tasks):
    return Counter((task.group, task.metadata["language"]) for task in tasks)


def test_the_first_thirty_are_a_fair_mix():
    assert len({task.question for task in TASKS}) == len(TASKS) >= 60
    assert len(kinds(TASKS)) == 6
    for kind, count in kinds(TASKS).items():
        assert abs(kinds(TASKS[:30])[kind] - count * 30 / len(TASKS)) < 1, kind


def test_each_hop_is_found_with_words_that_the_agent_has_seen():
    provider = LocalProvider(None)
    for task in ANSWERABLE:
        seen = task.question
        for hop in task.metadata["evidence"]:
            names = [word for word in hop["query"].split() if word[0].isupper()]
            assert all(name in seen for name in names), task.id
            hits = {hit.url: hit.snippet for hit in provider.find(hop["query"], 3)}
            assert hop["url"] in hits, task.id
            seen += hits[hop["url"]]
        assert holds_expected(task, hits[hop["url"]]), task.id


def test_a_multi_hop_answer_is_not_on_the_first_page():
    for task in ANSWERABLE:
        pages = [PAGES[hop["url"]] for hop in task.metadata["evidence"]]
        assert (len(pages) > 1) == (task.group == "multi-hop")
        assert len(pages) == 1 or not holds_expected(task, pages[0]), task.id


def test_no_answer_is_in_its_question_or_the_prompt():
    prompt = SearchEnv.system_prompt + SearchEnv.few_shot_file.read_text()
    assert [task.id for task in ANSWERABLE if holds_expected(task, f"{task.question} {prompt}")] == []


@pytest.mark.parametrize("answer", ["unknown", "The answer is unknown.", "Unknown."])
def test_saying_unknown_is_right_only_where_there_is_no_answer(answer):
    assert [task for task in TASKS if not match_answer(task, answer).value] == ANSWERABLE


def test_silence_is_never_right_and_the_label_always_is():
    for task in TASKS:
        assert match_answer(task, "").value is False
        for label in task.accepted_answers:
            assert match_answer(task, f"The answer is {label}.").value, (task.id, label)


def test_one_search_for_the_question_answers_the_single_hop_tasks_and_no_others():
    provider = LocalProvider(None)
    answered = [task.id for task in TASKS if holds_expected(task, as_snippets(provider.find(task.question, 3)))]
    assert answered == [task.id for task in TASKS if task.group == "single-hop"]
