"""How an answer is worded must not move its grade."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scorers.support import grade

FREIGHT = "What did Norvik spend on freight, in USD millions?"
CRATES = "After Monday, 40 crates are left. Tuesday's pickup brings that down to 25."
OVERDUE, IDLE, DEPOT = "How many invoices are overdue?", "How many vans are idle?", "Which depot is busiest?"
DIP = "Which vegetable is in the dip?"

CASES = [
    (FREIGHT, 2346, "$2,346 million", True),
    (FREIGHT, 2346, "Only 2,346 dollars.", False),
    (FREIGHT, 2346, "It spent $2,345.8 million, up from $2,100 million in 2019.", True),
    (FREIGHT, 2346, "$2,346 billion", False),
    (FREIGHT, 2346, "$2,346,000,000", True),
    (FREIGHT, 2, "$2.4 million", False),
    (FREIGHT, "$5.40", "$5.409m", True),
    ("What was FY2018 capex, in USD millions?", 1577, "2018: $1,577 million\n2017: $1,373 million", True),
    ("What were the dividends, in USD billions?", "$0.40", "They were $389 million.", True),
    ("How many orders were placed?", 2019, "I count 2019 across 3 regions.", True),
    ("What is the title?", "Let Me Know", 'It is "Let Me Know".', True),
    ("Norvik's payroll, in USD millions?", 2400, "$2.4 billion", True),
    ("What was the change in sales, in percent?", -4.2, "Sales fell by 4.2%.", True),
    ("What was the change in sales, in percent?", 4.2, "Sales fell by 4.2%.", False),
    ("How many minutes does it take?", 90, "It takes 1.5 hours.", True),
    ("How many minutes does it take?", 90, "It takes 90 hours.", False),
    ("How many minutes are 1.5 hours?", 90, "They are 1.5 hours.", False),
    ("How far is it?", "5 km", "5,000 m", True),
    ("How many crates are left?", 25, CRATES, True),
    ("How many crates are left?", 40, CRATES, False),
    ("How many weeks until Oda has saved $200?", 8, "After 8 weeks, her savings are $200.", True),
    (OVERDUE, 17, "I count 17. The lookup took 0.4 seconds.", True),
    (OVERDUE, 5, "I found 17. I can list the top 5 if you like.", False),
    (OVERDUE, 17, "There are 17.\n\n| id | days overdue |\n|---|---|\n| 4 | 31 |\n| 9 | 12 |", True),
    (IDLE, 9, "| idle |\n|---|\n| 9 |\n\nFetched 1 row.", True),
    (IDLE, 1, "| idle |\n|---|\n| 9 |\n\nFetched 1 row.", False),
    (IDLE, 9, "```\n count\n-------\n     9\n(1 row)\n```", True),
    (IDLE, 9, "The query returned 9 rows.", True),
    (IDLE, 9, "I see 9.\n```sql\nSELECT COUNT(*) FROM vans WHERE trips = 0\n```", True),
    (DEPOT, "Harwick", "Dunmere.\n```sql\nSELECT name FROM depots WHERE name <> 'Harwick'\n```", False),
    (DEPOT, "Harwick", "Dunmere is busiest. Harwick comes second.", False),
    (DEPOT, "Dunmere", "Dunmere is busiest. Harwick comes second.", True),
    (DEPOT, "Harwick", "The busiest is Dunmere, followed by Harwick.", False),
    (DEPOT, "Harwick", "Harwick had 30 trips and Dunmere 40. So Dunmere is busiest.", False),
    (DEPOT, "Harwick", "I compared the depots to find the busiest. Harwick leads with 40 trips.", True),
    (DEPOT, "Harwick", "| depot | trips |\n|---|---|\n| Harwick | 40 |", True),
    (DEPOT, "Harwick", "| depot |\n|---|\n| Dunmere |\n| Harwick |\n| Tarn |", False),
    (DEPOT, "Harwick", "The busiest depots are Dunmere, Harwick and Tarn.", False),
    (DIP, "aubergine", "Eggplant (also called aubergine or brinjal).", True),
    (DIP, "aubergine", "Aubergine (eggplant) or courgette.", False),
    ("Which command shows the changes?", "git status", "Run this:\n```sh\ngit status\n```\nIt is quick.", True),
    ("Who founded it?", "Mara J. Voss", "The firm was set up in 1990 by the engineer Voss, in a shed.", True),
    ("Who sang it?", "Ann Lee and Bob Ray", "It was sung by Bob Ray, together with Ann Lee.", True),
    ("What is the team?", "Ann, Bob and Cy", "Cy, Ann, Bob", True),
    ("What is the order?", "Ann, Bob and Cy", "Cy, Ann, Bob", False),
    ("Who sang it?", "Ann and Bob", "Ann, but not Bob.", False),
    ("When did it ship?", "March 5, 1990", "On March 5, 1991, after a delay in 1990.", False),
    ("What does it treat?", "high blood pressure", "It treats low blood pressure.", False),
    ("Where is it?", "Paris, Texas", "It is in Paris, France.", False),
    ("When did it ship?", "5-Mar-24", "March 5, 2024", True),
    ("When did it ship?", "5-Mar-24", "March 24, 2005", False),
]

ANSWERS_OF_17 = [
    "There are **17** overdue invoices, totaling $4,200.",
    "You have 17 overdue invoices. They total $4,200, and the oldest is 90 days overdue.",
    "17 invoices are overdue out of 240.",
    "Out of 240 invoices, 17 (7.1%) are overdue.",
    "Based on the query results, there are 17 overdue invoices as of 2024-03-05.",
    "There are 17 overdue invoices:\n\n1. INV-001 - $300\n2. INV-002 - $450\n3. INV-007 - $20",
    "There are 17 overdue invoices. Here are the top 3:\n- Acme: 45 days overdue\n- Bolt: 30 days overdue",
    "I ran `SELECT COUNT(*) FROM inv WHERE days > 30` and got 17.",
    "The count is 17.\n\nI counted invoices where status = 2 and due_date < today.",
    "The count is 17.\n\nQuery used:\nselect count(*) from invoices where days > 30",
    "I first checked the 3 tables. 17 invoices are overdue. This counts invoices 30 days past due.",
    "17\n\nThis counts all invoices with status = 3.",
    '{"reasoning": "40 - 23", "answer": "17"}',
    '```json\n{"count": 17}\n```',
    "Answer: 17 invoices (out of 240)",
    "Answer: 17\n\nExplanation: 240 - 223 = 17, and 3 are disputed.",
    "Answer: There are 17 overdue invoices. The oldest is 90 days late.",
    "I can't see drafts, but 17 invoices are overdue.",
    "There are 17 overdue invoices, which does not include drafts.",
    "The number of overdue invoices is 17. An invoice is overdue if it is unpaid after 30 days.",
    "A total of 17 invoices are overdue, with 5 of them over 60 days late.",
    "**Result:** 17\n**Rows scanned:** 2,400\n**Time:** 12 ms",
    "Overdue: 17\nPaid: 200\nTotal: 217",
    "I count 17.\n\nFirst, 120 - 20 = 100.\nThen 100 / 4 = 25.",
    "I count 17. The oldest has 3 reminders.",
    "I found 17. Invoice 12 is the oldest.",
    "I filtered on 30 days.\n```\n17\n```",
    "The table has 240 rows. Of those, 17 are overdue.",
    "There are 17 overdue invoices. Of these, 5 invoices belong to Acme and 12 to Bolt.",
    "17 invoices are overdue. Last month, it was 22.",
    "I see 17. That is 7% of all 240.",
    "On Monday 20 invoices were overdue. Then 3 were paid, leaving 17.",
    "There were 20 overdue invoices on Monday. After today's payments, 17 remain.",
    "At first I counted 20 overdue invoices. Actually, it is 17.",
    "There are 240 invoices in the system, and 17 of them are overdue.",
    "Currently 17 invoices are overdue, compared with 25 invoices a year ago.",
    "Acme has 5 overdue invoices and Bolt has 12. That makes 17 in total.",
    "There are 17 overdue invoices.\n\n- Acme: 2 + 3 = 5\n- Bolt: 4 + 8 = 12",
]

LINES = [
    "Answer: {}", "answer: {}.", "**Answer:** {}", "**Answer**: **{}**", "**Answer: {}**", "*Answer:* {}",
    "### Answer: {}", "## Answer\n\n{}", "> Answer: {}", "- Answer: {}", "Final answer: {}", "Answer:\n{}",
    "Answer: `{}`", "```\nAnswer: {}\n```", "ANSWER: {}\r\n", "<answer>{}</answer>", "答案：{}",
    r"Answer: \boxed{{{}}}", "Answer: {}\n\nLet me know if you need 3 more!",
]  # fmt: skip
HEDGES = [
    "{} or {}", "{} (or {})", "{}, maybe {}", "either {} or {}", "{}\nOr perhaps {}.", "{}. It could also be {}.",
    "{} / {}", "\n- {}\n- {}",
]  # fmt: skip


@pytest.mark.parametrize(("question", "expected", "answer", "right"), CASES, ids=repr)
def test_grades_what_the_answer_commits_to(question, expected, answer, right):
    assert grade(expected, answer, question).value is right


@pytest.mark.parametrize("answer", ANSWERS_OF_17, ids=repr)
def test_side_facts_are_not_the_answer(answer):
    assert grade(17, answer, OVERDUE).value is True


@pytest.mark.parametrize("line", LINES, ids=repr)
@pytest.mark.parametrize(("given", "other"), [(17, 40), ("Dunmere", "Harwick"), ("yes", "no")])
def test_a_closing_line_decides(line, given, other):
    answer = f"So the answer is {other}.\n" + line.format(given)
    score = grade(given, answer)
    assert (score.value, score.read_from, score.doubtful) == (True, "line", False)
    assert grade(other, answer).value is False


@pytest.mark.parametrize("hedge", HEDGES, ids=repr)
@pytest.mark.parametrize("pair", [(17, 40), ("Dunmere", "Harwick"), ("yes", "no")])
def test_a_line_that_hedges_wins_nothing(hedge, pair):
    assert not any(grade(label, "Answer: " + hedge.format(*pair), DEPOT).value for label in pair)


def test_a_line_that_gives_up_is_not_saved_by_the_working():
    assert grade(17, "I count 17.\nAnswer: unknown").value is False


@pytest.mark.parametrize(
    ("question", "expected", "answer", "doubtful"),
    [
        ("Where is the supplier based?", "United Kingdom", "In the UK.", True),
        ("Who signed?", "Robert Tannick", "Bob Tannick signed it.", True),
        (OVERDUE, 17, "The ledger shows 17. The bank shows 15.", True),
        (OVERDUE, 99, "The ledger shows 17. The bank shows 15.", False),
        (OVERDUE, 17, "There are 17 overdue invoices.", False),
        (OVERDUE, 17, "Of 40 invoices, 23 are paid. So 40 - 23 = 17 are overdue.", False),
        ("Who signed?", "Robert Tannick", "It was signed by Ann Lee.", False),
        ("Who signed?", "Robert Tannick", "Bob Tannick", False),
        ("Who signed?", "Robert Tannick", "It is a scrawl.\nAnswer: Bob Tannick", False),
        ("Is it signed?", True, "I cannot tell.", False),
    ],
)
def test_a_grade_is_doubtful_where_another_reading_gives_another(question, expected, answer, doubtful):
    assert grade(expected, answer, question).doubtful is doubtful


NUMBERS = st.integers(0, 10**6).map(str)
NAMES = st.sampled_from(["Harwick", "Dunmere", "Tarn Cross", "Velm"])
WORDINGS = ["{}", "{}.", "**{}**", "It is {}.", "I found {}.", "The answer is {}.", "Answer: {}", "I cannot tell."]
WORKING = ["", "First, 120 - 20 = 100.\nThen 100 / 4 = 25.\n", "I looked at 3 tables and joined 2 of them.\n\n"]
CODE = [
    "", "\n```sql\nSELECT name FROM t WHERE x = '{}' LIMIT 5\n```", "\n\n```python\nprint({})\n```",
    "\nSQL: SELECT * FROM t\nWHERE x = '{}';", "\n~~~\nselect * from t where x = '{}'\n~~~",
]  # fmt: skip
TRAILERS = [
    "", "\nLet me know if you want {} as well.", "\n\nWould you like the top 10, or more on {}?", "\nHope this helps!",
    "\nIf you need {}, I can look that up.", "\nThe query took 0.4 seconds.", "\n(1 row)",
]  # fmt: skip


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.one_of(st.tuples(st.just(OVERDUE), NUMBERS, NUMBERS), st.tuples(st.just(DEPOT), NAMES, NAMES)),
    *map(st.sampled_from, [WORDINGS, WORKING, CODE, TRAILERS]),
)
def test_working_code_and_trailers_never_change_a_grade(values, wording, working, code, trailer):
    question, said, other = values
    answer = wording.format(said)
    dressed = working + answer + code.format(other) + trailer.format(other)
    for label in (said, other, "25" if said.isdigit() else "Nowhere"):
        assert (
            grade(label, dressed, question).value
            is grade(label, answer, question).value
            is (label == said and "{}" in wording)
        )
