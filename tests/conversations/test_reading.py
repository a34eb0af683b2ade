"""`turns` and `user` in task files, and what a simulated user's text means."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.runs import write
from tooltrial.envs.task_files import append_tasks, read_tasks
from tooltrial.envs.task_files.stored import as_in_run_of
from tooltrial.records.exchanges import add_exchange, exchanges_of
from tooltrial.records.messages import Message
from tooltrial.records.task import Task
from tooltrial.records.trial import NoAnswer, Timing, ToolCall, Trial, Turn
from tooltrial.runner.running.simulated_user import awaits_answer, next_message
from tooltrial.system.errors import InputError

TURNS = [{"question": "6 * 7?", "expected": "1.10", "tool": "multiply"}, {"question": "Thanks", "expected_calls": []}]
TALK = Task(id="1", turns=TURNS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", json.dumps({"turns": TURNS})),
        ("t.csv", 'question;Turns\n;"' + json.dumps(TURNS).replace('"', '""') + '"\n'),
        (
            "t.yaml",
            "- turns:\n  - {Input: 6 * 7?, Answer: 1.10, tool: multiply}\n  - {prompt: Thanks, expected calls: []}",
        ),
    ],
)
def test_a_turn_has_the_names_and_forms_of_a_task(name, text):
    assert read_tasks(write(name, text)) == [TALK]


def test_the_dates_of_turns_settle_each_others_order():
    turns = ["Hello", {"question": "a", "expected": "03/04/2024"}, {"question": "b", "expected": "25/04/2024"}]
    (task,) = read_tasks(write("t.json", [{"turns": turns}]))
    assert [turn.expected for turn in task.turns] == [None, "03.04.2024", "25.04.2024"]


@pytest.mark.parametrize(
    ("turns", "cause"),
    [
        (3, "'turns' must be a list"),
        (["a", {"expected": 1}], "turn 2: there is no question"),
        ([{"question": "a", "expcted": 1}], "turn 1: .*Did you mean 'expected'"),
        ([{"question": "a", "sql": "SELECT 1"}], "a turn has no 'sql'"),
        ([{"question": "a", "check_calls": [{"tool": "x"}]}], "'check_calls' cannot be run"),
        (["a"] * 101, "100"),
    ],
)
def test_bad_turns_are_refused_by_place(turns, cause):
    with pytest.raises(InputError, match=cause):
        read_tasks(write("t.json", [{"turns": turns}]))


@pytest.mark.parametrize(
    "column",
    [
        {"turns": 3},
        {"turns": ["Another"]},
        {"user": "Ann Lee"},
        {"user": "Lee, Ann M."},
        {"user": 7},
        {"user": {"id": 7}},
    ],
)
def test_an_older_column_without_the_shape_stays_metadata(column):
    assert read_tasks(write("t.json", [{"question": "Q?", **column}])) == [Task(id="1", question="Q?", metadata=column)]


def test_a_run_that_stored_the_user_as_metadata_keeps_that_task():
    column = {"user": "Wants a refund for order 7."}
    (task,) = read_tasks(write("t.json", [{"question": "Q?", **column}]))
    stored = Task(id="1", question="Q?", history=None, metadata=column)
    assert (task.user.goal, as_in_run_of(stored, task)) == (column["user"], stored)


@pytest.mark.parametrize("name", ["t.csv", "t.yaml", "t.jsonl"])
def test_conversations_survive_appending(name):
    longer = Task(id="2", turns=[*TURNS, {"question": "Bye"}])
    simulated = Task(id="3", question="Hi", user={"goal": "a refund", "facts": {"order": 7}, "max_turns": 3})
    assert append_tasks(Path(name), [TALK, longer, TALK, simulated]) == 3
    assert read_tasks(Path(name)) == [TALK, longer, simulated]


@pytest.mark.parametrize(
    ("written", "was_asked", "sent"),
    [
        ("DONE", True, None),
        ("**Done.**", False, None),
        ("Great, thank you so much!", True, None),
        ("That is the total I wanted. DONE", False, None),
        ("Yes, go ahead. DONE", True, "Yes, go ahead."),
        ("Set it to DONE", False, "Set it to DONE"),
        ("Thanks. Now delete it.", False, "Thanks. Now delete it."),
        ("Great", True, "Great"),
        ("<think>The notes say 7.</think>User: Order 7.\nAssistant: Refunded.\nUser: DONE", True, "Order 7."),
    ],
)
def test_what_the_agent_is_sent_of_a_simulated_users_text(written, was_asked, sent):
    assert next_message(written, was_asked=was_asked) == sent


def test_an_offer_of_more_help_is_no_question_to_answer():
    assert not awaits_answer("It costs 42 euros. Is there anything else I can help with?")
    assert awaits_answer("Shall I book it? And do you need anything else?")


@pytest.mark.parametrize(
    "written", [" ", "Assistant: How can I help?", "Private notes:\n- PIN 7", "- You want: a refund"]
)
def test_no_message_or_the_notes_themselves_lose_the_trial(written):
    with pytest.raises(NoAnswer) as failure:
        next_message(written, was_asked=True)
    assert failure.value.end == "harness_error"


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=5))
def test_exchanges_come_apart_as_they_were_joined(shapes):
    whole, parts = Trial(task_id="1", arm="a", model="m"), []
    for number, (calls, is_timed_inside) in enumerate(shapes):
        part = Trial(task_id="1", arm="a", model="m", end="answered", answer=f"a{number}")
        part.messages = [Message(role="user", text=f"q{number}"), Message(role="assistant", text=part.answer)]
        part.calls = [ToolCall(tool=f"t{number}", turn=turn) for turn in range(calls)]
        part.turns = [Turn(model=f"m{number}")] * (calls + 1)
        part.timing = Timing(latency=7, model=1, tool=2 if is_timed_inside else 6, harness=0)
        part.timing.transport = 4 if is_timed_inside else None
        add_exchange(whole, part)
        parts.append(part)

    def own(part):
        return part.answer, part.messages, part.turns, [call.tool for call in part.calls]

    assert list(map(own, exchanges_of(Trial.model_validate_json(whole.model_dump_json())))) == list(map(own, parts))
    assert all(whole.turns[call.turn].model[1:] == call.tool[1:] for call in whole.calls)
    timing = whole.timing
    assert timing.model + timing.tool + (timing.transport or 0) == timing.latency == 7 * len(shapes)
