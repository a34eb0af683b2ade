import json
import re
from decimal import Decimal

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.scorers.support import grade
from tooltrial import Task
from tooltrial.eval_functions.answers.matching import match_answer, read_and_match

FRAMES = st.sampled_from(
    [
        "{}", "{}.", "**{}**", "The result is {}.", r"$\boxed{{{}}}$", "x = {}", "It comes to {} meters.",
        "First, 3 + 4 = 7.\nSo the total is {}.", "The answer is {}, because 3 * 4 = 12.", "结果是{}。",
        "<think>Perhaps 17.</think>{}", "It is {} (rounded to 2 decimal places).",
    ]
)  # fmt: skip
PIECES = st.sampled_from(
    [
        *"0123456789 \n.,;:!?()[]{}$%^*_-+/=<>\\πe√½²万亿十一点零",
        *["分之", r"\frac{", r"\boxed{", "**", " or ", " and ", " is ", "one", " half", " point ", " million", "10^"],
        *["answer is ", "not ", "May ", "Paris", "hours", "min", "yes", "\ud800", "٣", "ſ", "İ", "\u0301", "ª"],
    ]
)


@given(st.integers(-(10**40), 10**40), FRAMES, st.sampled_from(["{}", "{:,}"]))
def test_an_integer_matches_itself_and_no_neighbour(number, frame, form):
    answer = frame.format(form.format(number))
    assert grade(number, answer).value is True
    assert not any(grade(other, answer).value for other in {number + 1, number - 1, -number} - {number})


@given(st.integers(-(10**9), 10**9), st.integers(1, 4), st.integers(-49, 49), FRAMES)
def test_a_decimal_label_matches_what_rounds_to_it(digits, places, error, frame):
    label, step = Decimal(digits).scaleb(-places), Decimal(1).scaleb(-places)
    answer = frame.format(f"{label + step * error / 100:f}")
    assert grade(f"{label:f}", answer).value is True
    assert grade(f"{label + step:f}", answer).value is False


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_float_matches_its_own_spelling(number):
    assert grade(number, repr(number)).value is True


@given(st.lists(st.integers(0, 10**6), min_size=2, max_size=12, unique=True), st.sampled_from([", ", " or ", "\n"]))
def test_listing_numbers_wins_none_of_them(numbers, joint):
    answer = joint.join(map(str, numbers))
    assert not any(grade(number, answer).value for number in numbers)


@given(st.text(st.characters(categories=["Lu", "Ll", "Lo"]), min_size=1, max_size=12))
def test_a_word_matches_itself(word):
    assume(word.isprintable())
    assert grade(word, word).value is True


@settings(max_examples=500)
@given(*[st.lists(PIECES, min_size=1, max_size=size).map("".join) for size in (25, 4, 8)])
def test_any_text_gets_a_verdict(answer, label, question):
    label, question = (text.replace("\ud800", "?") for text in (label, question))
    assert isinstance(grade([label, 7, True], answer, question).value, bool)


def test_the_answer_at_the_end_of_a_very_long_text_is_read():
    assert grade(42, "We think on. " * 100_000 + "The result is 42.").value is True


@pytest.mark.parametrize(("lines", "least"), [(slice(-1, None), 0.985), (slice(None), 0.98)], ids=["last", "all"])
def test_agrees_with_the_labels_of_worked_solutions(shared_data, lines, least):
    rows = [json.loads(line) for line in (shared_data / "gsm8k" / "test.jsonl").read_text().splitlines()]
    right = 0
    for row in rows:
        steps, label = re.sub("<<.*?>>", "", row["answer"]).split("####")
        right += grade(label.strip(), "\n".join(steps.strip().splitlines()[lines]), row["question"]).value
    print(f"{right} of {len(rows)}")
    assert right >= least * len(rows)


@given(
    st.integers(-(10**12), 10**12),
    st.sampled_from(["{}", "Answer: {}"]),
    st.sampled_from(["What is {} plus 0?", "How much, in USD millions?", "In which year?", "What percent?"]),
)
def test_the_quick_way_for_a_bare_integer_gives_the_readers_score(number, wording, question):
    task, answer = Task(id="1", question=question.format(number), expected=number), wording.format(number)
    assert match_answer(task, answer) == read_and_match(task, answer)
