"""What code finds in a result, and what it lets a question be."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import settings as limits
from hypothesis import strategies as st

from tooltrial.authoring.drafting import brief
from tooltrial.authoring.drafting.brief import Brief, Dropped, gives_away, lengthened, shortened
from tooltrial.authoring.drafting.facts import facts_in, names_in
from tooltrial.authoring.journal import open_journal
from tooltrial.records.tools import ToolDefinition
from tooltrial.system.errors import InputError

TOOLS = [ToolDefinition(name=name, input_schema={}) for name in ("git_log", "search")]


@pytest.mark.parametrize(
    ("result", "facts"),
    [
        ("42", [("", "42", None)]),
        ("count(*)\n42", [("", "42", None)]),
        ("| id | n |\n|--|--|\n| a | 5 |\n| b | NULL |", [("n", "5", ("id", "a"))]),
        ("The sum of 40 and 2 is 42.", []),
        ('{"result": {"address": {"city": "Porto"}, "paid": true}}', [("address city", "Porto", None)]),
        ('{"id": 1, "n": 5}\n{"id": 2, "n": 5}', [("n", "5", ("id", "1")), ("n", "5", ("id", "2"))]),
        ('{"open": [{"id": 1, "n": 5}, {"id": 2}], "shut": [{"id": 1, "n": 6}, {"id": 3}]}', []),
        ('[{"id": "a", "parts": [{"id": "c"}]}, {"id": "b"}]', []),
        ("Name: a\nTag: x\nTag: y", [("Name", "a", None)]),
        (
            "By: Ana <a@b.pt>\nOn: 2020-01-02 10:00:00",
            [("By", "Ana", None), ("By email", "a@b.pt", None), ("On", "2020-01-02", None)],
        ),
        (f"On: {datetime.now(UTC):%F}\nAt: 10:00:00\nDay: Monday", []),
        ("Email: Ana <a@b.pt>\nsize: int\nUsed: 0 B", [("Email", "a@b.pt", None)]),
        ("--- a/x.py\n+++ b/x.py\n+1", [("changed file", "x.py", None)]),
        ("--- a/x.py\n+++ b/x.py\n--- a/y.py\n+++ /dev/null", []),
        ("Total: 3 files, 2 folders", [("Total files", "3", None), ("Total folders", "2", None)]),
        ("Prose.\n\nNote: not a field\n\nLIMIT = 7\nsize = len(x)", [("LIMIT", "7", None)]),
    ],
)
def test_facts(result, facts):
    assert [fact[:3] for fact in facts_in(result)] == facts


PLAIN = st.text("ab1 :\n", max_size=6) | st.integers(0, 9) | st.none()
DATA = st.recursive(
    PLAIN, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("xyz"), inner), max_leaves=12
)


@limits(max_examples=60)
@given(st.text("ab1 :=\"'[]{},\n-", max_size=60) | DATA.map(json.dumps))
def test_any_fact_is_in_its_result_and_alone_in_its_place(result):
    facts = facts_in(result)
    assert all(word in result for fact in facts for word in fact.value.split())
    assert len({fact.place for fact in facts}) == len(facts)
    list(names_in(result))


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ('Who is the author of the commit with the message "Fix it" in /srv/a?', None),
        ('In /srv/a, search for the message "Fix it": who is its author?', None),
        ('Who is the author of the message "Fix it" in /srv/a/b?', brief.INCOMPLETE),
        ('Who is the author of revision "Fix it" in /srv/a?', brief.INCOMPLETE),
        ('Who is the author of the message "Fix it" of 2019 in /srv/a?', brief.INCOMPLETE),
        ('Who is the author of the message "Fix it" in /srv/a at /head?', brief.INCOMPLETE),
        ('Who is the author, Reis Ana, of the message "Fix it" in /srv/a?', brief.GIVES_ANSWER),
        ('In the Git log of /srv/a, who is the author of the message "Fix it"?', brief.NAMES_TOOL),
        ('Use search: who is the author of the message "Fix it" in /srv/a?', brief.NAMES_TOOL),
        ('What is the author date of the message "Fix it" in /srv/a?', brief.AMBIGUOUS),
        ('Is there an author of the message "Fix it" in /srv/a?', brief.AMBIGUOUS),
        ('Who is the author of the message "Fix it" in /srv/a?\nA: Bo', brief.UNUSABLE),
        ("", brief.UNUSABLE),
    ],
)
def test_a_wording_is_dropped_for_its_reason(question, reason):
    asked = Brief(TOOLS, "", [("path", "/srv/a")], hidden=["Ana Reis"], anchors=[("Message", "Fix it")])
    asked.wanted, asked.other_fields = "Author", ["Date", "Message", "Commit"]
    if reason is None:
        asked.check(question)
    else:
        with pytest.raises(Dropped, match=reason):
            asked.check(question)


def test_a_number_inside_a_name_is_given_away():
    told = [gives_away("What is in h11-0.16.0.zip?", answer) for answer in ("0.16.0", "0.16", "16", "11")]
    assert told == [True, False, False, False]


def test_a_query_may_be_put_in_words_but_keeps_its_values():
    asked = Brief(TOOLS, "", [("sql", "SELECT count(*) FROM orders WHERE city = 'Porto'")])
    asked.check("How many orders go to the city of Porto?")
    with pytest.raises(Dropped, match=brief.INCOMPLETE):
        asked.check("How many orders go to the city of Lund?")


def test_a_hash_is_shown_short_and_asked_whole():
    card = f"Commit {'5048a77' + 'c' * 33}"
    assert lengthened(f"{shortened(card)}?", card) == f"{card}?" != f"{shortened(card)}?"


def test_a_journal_survives_a_torn_line_and_has_one_writer(tmp_path):
    path = tmp_path / "journal"
    with open_journal(path, resume=False) as journal:
        journal.add("a", 1)
        with pytest.raises(InputError, match="Another process"), open_journal(path, resume=False):
            pass
    path.write_bytes(path.read_bytes() + b'{"id": "b", "res')
    with open_journal(path, resume=True) as journal:
        journal.add("c", [2])
    with open_journal(path, resume=True) as journal:
        assert journal.values == {"a": 1, "c": [2]}
