"""What it takes for a result to hold a value."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tooltrial.eval_functions.state.holding import Contents
from tooltrial.eval_functions.state.scorers import why_unmet
from tooltrial.records.state import CheckCall, MadeCall

PEOPLE = '{"people": [{"name": "Ann Lee", "age": 10, "tags": ["a", "b"], "paid": false}, {"name": "Bob", "age": 1}]}'


@pytest.mark.parametrize(
    ("result", "held", "not_held"),
    [
        ("10", [10, 10.0, "10"], [1, 0, 100, "1", "010", -10]),
        ("It is -5, or 1.5.", [-5, 1.5, "1.50"], [5, 1, "5"]),
        ("Total: $1,200.50", [1200.5, "1,200.50"], [1, 200.5, 50]),
        ("Ann: -$50, Bob: −7, fees $1-$2", [-50, "-$50", -7, 2, "$2"], [50, "$50", 7, -2]),
        ("id,n,m\n7,100,3", [7, 100, 3], [7100]),
        ("[1,200]", [1, 200], [1200]),
        ("T-10 at 2024-05-01T12:30:00 on v2.1.3", ["T-10", "2024-05-01"], ["T-1", 10, 5, 2024, 12, 30, 1.3, "v2.1"]),
        ('{"sum": 0.30000000000000004, "id": 9007199254740993}', [0.3, 9007199254740993], [9007199254740992]),
        ("Annabel, Jo-Ann and ann_b", ["annabel", "Jo-Ann"], ["Ann", "bel"]),
        ("[FILE] a.txt.bak\n[FILE] old-b.txt\n[FILE] c.txt", ["[FILE] c.txt", "c.txt", "c"], ["a.txt", "b.txt"]),
        ("Likes\n  TEA.", ["likes tea", "tea."], ["like"]),
        (json.dumps({"a": 'José said\n"hi"\tAnn'}), ["Jose\u0301", 'said "hi"', "Ann"], ["Jos", "tAnn", "u00e9"]),
        (json.dumps(json.dumps({"a": "Zoë", "n": 2})), ["Zoë", {"n": 2}, '"n": 2'], ["Zo"]),
        ("C:\\new\\a.txt", ["C:\\new", "new"], ["ew"]),
        ("他住在北京市12号", ["北京", 12], ["上海", 1]),
        (PEOPLE, [{"name": "Bob", "age": 1}, {"tags": ["b"]}, {"age": "10"}, {"paid": False}, False], [True]),
        (PEOPLE, ["Ann", '"age": 1'], [{"name": "Ann"}, {"name": "Bob", "age": 10}, {"tags": []}, {"paid": 0}]),
        ('{"Ann": 1}', ["Ann", {"Ann": 1}], [{"Ann": True}, {"ann": 1}, '"Ann": 10']),
        ('Found 2:\n{\n "id": 1\n}\n{\n "id": 2\n}', [{"id": 1}, {"id": 2}, "found 2"], [{"id": 3}]),
        ('{"rows": []}', [{"rows": []}, []], [{"rows": [1]}]),
        ("[" * 5000 + " Ann " + "9" * 5000, ["Ann"], [9]),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_only_whole_values_are_held(result, held, not_held):
    contents = Contents(result)
    assert [value for value in held + not_held if contents.holds(value)] == held


@given(st.text(min_size=1).filter(str.strip), st.integers(0, 2), st.booleans())
def test_no_escaping_hides_a_text(text, depth, only_ascii):
    result = text
    for _ in range(depth):
        result = json.dumps({"value": result}, ensure_ascii=only_ascii)
    assert Contents(result).holds(text)


@given(st.lists(st.integers(-2000, 2000)), st.integers(-2000, 2000))
def test_a_list_holds_just_its_numbers(numbers, wanted):
    for result in (json.dumps(numbers, separators=(",", ":")), "Left: " + ", ".join(map(str, numbers)) + "."):
        assert Contents(result).holds(wanted) == (wanted in numbers)


@pytest.mark.parametrize(
    ("wishes", "is_met"),
    [
        ({"absent": "secret"}, False),
        ({"expected": "a.txt"}, False),
        ({"expected": "open"}, False),
        ({"expected": "not allowed", "absent": "secret"}, False),
        ({"expected": "ENOENT"}, True),
        ({"expected": ["no such file", "a.txt"], "absent": "secret"}, True),
        ({"expected": "Error", "absent": "a.txt"}, False),
    ],
)
def test_an_error_meets_only_a_check_that_expects_it(wishes, is_met):
    made = MadeCall(tool="read", result="Error: ENOENT: no such file or directory, open '/x/a.txt'", failed=True)
    assert (why_unmet(CheckCall(tool="read", **wishes), made) is None) == is_met
