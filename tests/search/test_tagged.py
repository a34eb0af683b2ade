"""Reading search tags from a reply."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tooltrial.agents.tagged import queries_in


@pytest.mark.parametrize(
    ("reply", "queries"),
    [
        ("Paris", []),
        ("Let me look. <websearch>\n a < b \n</WEBSEARCH>", ["a < b"]),
        ("<WebSearch>a</WebSearch><WebSearch>b</WebSearch><WebSearch>a</WebSearch>", ["a", "b"]),
        ("<WebSearch>cut short", ["cut short"]),
        ("<WebSearch></WebSearch>", [""]),
        ("I will use <WebSearch> now: <WebSearch>a</WebSearch>", ["a"]),
        ("<think>Maybe <WebSearch>a</WebSearch>? No.</think>Paris", []),
        ("<WebSearch>a</WebSearch><SearchResults>made up</SearchResults><WebSearch>b</WebSearch>", ["a"]),
        ("The <SearchResults> were poor. <WebSearch>b</WebSearch>", ["b"]),
        ("I needed no <WebSearch> tag.\nThe answer is Paris.", []),
    ],
)
def test_queries_are_read_from_tags(reply, queries):
    assert queries_in(reply) == queries


@given(st.lists(st.text(st.characters(exclude_characters="<[")).map(str.strip), unique=True, max_size=4))
def test_any_query_survives_its_tag(queries):
    assert queries_in(" and ".join(f"<WebSearch>{query}</WebSearch>" for query in queries)) == queries
