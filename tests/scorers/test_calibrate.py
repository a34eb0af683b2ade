import csv
import json
import random
import re
from pathlib import Path

import pytest

from tests.support.scripts import by_question, http_error
from tooltrial.eval_functions.statistics.agreement import Pair, measure_agreement, measure_gain
from tooltrial.eval_functions.statistics.intervals import wilson
from tooltrial.runner.grading.calibrate import calibrate, choose_rows
from tooltrial.runner.grading.verdict_files import read_judged_answers
from tooltrial.system.errors import InputError

ROWS = """\
question,gold,answer,verdict
Capital of France?,Paris,It is Paris.,yes
Capital of France?,Paris,It is not Paris.,no
Largest city of India?,"[""Mumbai"", ""Delhi""]",Bombay,yes
What is 4 + 4?,8,=18,no
What is 4 + 4?,8,,no
"""


def saved(text, name="rows.csv"):
    Path(name).write_text(text)
    return Path(name)


def figures(output, title):
    return re.split(r"\s{2,}", re.search(rf"^{title}\s+(.*?)\s*$", output, re.MULTILINE)[1])


def test_reports_each_grader_and_where_it_disagrees(cli, openai_server):
    openai_server.script = by_question(
        {"=18": "That is not true.", "not Paris": '{"verdict": "incorrect"}'},
        '{"reason": "Same.", "verdict": "correct"}',
    )
    out = cli("calibrate", saved(ROWS), "--judge-model-id", "gpt-4o-mini", "--output", "out/all.csv").stdout
    assert "5 answers to 3 questions; people say that 2 are right." in out
    assert [cell.split()[0] for cell in figures(out, "Agreement  ")] == ["40.0%", "80.0%", "100.0%"]
    assert figures(out, "Only the grader says right") == ["2", "0", "0"]
    assert figures(out, "Unscored, left out") == ["0", "0", "1"]
    assert "matcher against containment, in points: +40.0" in out
    assert "requests: 4; tokens: 480" in out
    assert "row 4: What is 4 + 4?" in out
    rows = list(csv.DictReader(Path("out/all.csv").read_text().splitlines()))
    assert [row["judge"] for row in rows] == ["True", "False", "True", "", "False"]
    assert rows[3]["answer"] == "'=18"
    assert read_judged_answers(Path("out/all.csv")) == read_judged_answers(Path("rows.csv"))


def test_a_judge_that_never_answers_is_a_failure_and_no_figure(cli, openai_server):
    openai_server.script = http_error(401, "Incorrect API key provided.")
    done = cli("calibrate", saved(ROWS), "--judge-model-id", "gpt-4o-mini", status=3)
    assert "Incorrect API key" in done.stderr


def test_the_input_is_never_overwritten(cli):
    assert "would overwrite" in cli("calibrate", saved(ROWS), "--output", "./rows.csv", status=2).stderr
    assert Path("rows.csv").read_text() == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question,gold,answer,verdict\nQ,a,b,perhaps\n", "row 2: the verdict 'perhaps'"),
        ("question,gold,answer,verdict\nQ,a,b,\n", "there is no verdict"),
        ("question,answer,verdict\nQ,b,yes\n", "--gold FILE"),
        ("question,gold,verdict\nQ,a,yes\n", "there is no answer"),
        ("gold,answer,verdict\na,b,yes\n", "there is no question"),
    ],
)
def test_a_bad_row_is_refused_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        read_judged_answers(saved(text))


def test_golds_are_joined_on_the_question():
    golds = saved(json.dumps({"question": "who  won?", "answer": ["Ann", 7]}), "golds.jsonl")
    rows = saved(json.dumps({"question": "Who won?", "answer": 0, "verdict": False}), "rows.jsonl")
    (row,) = read_judged_answers(rows, golds)
    assert (row.task.expected, row.answer, row.verdict) == (["Ann", 7], "0", False)
    with pytest.raises(InputError, match="lacks the question 'Capital of France"):
        read_judged_answers(saved(ROWS), golds)


def test_halves_share_no_question_and_a_sample_follows_its_seed():
    rows = read_judged_answers(
        saved("question,gold,answer,verdict\n" + "".join(f"Q{n % 20},a,b,no\n" for n in range(60)))
    )
    tune, test = (choose_rows(rows, half=half, limit=None, seed=0) for half in ("tune", "test"))
    assert len(tune) + len(test) == 60
    assert {row.task.question for row in tune}.isdisjoint(row.task.question for row in test)
    first, again, other = (choose_rows(rows, half=None, limit=9, seed=seed) for seed in (1, 1, 2))
    assert len(first) == 9
    assert first == again != other


def test_kappa_of_a_table_worked_by_arithmetic():
    counts = {Pair(True, True): 20, Pair(True, False): 5, Pair(False, True): 10, Pair(False, False): 15}
    pairs = [pair for pair, count in counts.items() for _ in range(count)]
    measured = measure_agreement((str(index), pair) for index, pair in enumerate(pairs))
    assert measured.agreement.interval == pytest.approx(wilson(0.7, 50))
    assert measured.kappa.value == pytest.approx((0.7 - 0.5) / (1 - 0.5))
    assert (measured.false_accepts.value, measured.false_rejects.value) == (5 / 20, 10 / 30)
    repeated = measure_agreement((str(index), pair) for index, pair in enumerate(pairs) for _ in range(9))
    assert repeated.agreement == measured.agreement


def test_small_and_one_sided_tables_claim_no_certainty():
    assert measure_agreement([]).agreement is None
    assert measure_agreement([("q", Pair(True, True))]).kappa is None
    perfect = measure_agreement((str(index), Pair(index < 3, index < 3)) for index in range(6)).kappa
    assert perfect.interval[0] < 0.5 < perfect.value == 1


def test_intervals_cover_when_answers_to_a_question_go_together():
    chance, covered = random.Random(0), [0, 0, 0]
    for _ in range(300):
        rows = []
        for question in range(60):
            rate = chance.choice([0.55, 0.95])
            people = [chance.random() < 0.5 for _ in range(5)]
            rows += [(str(question), Pair(person == (chance.random() < rate), person)) for person in people]
        measured = measure_agreement(rows)
        gain = measure_gain([(question, 1 if pair.grader == pair.person else -1) for question, pair in rows])
        for index, (estimate, truth) in enumerate([(measured.agreement, 0.75), (measured.kappa, 0.5), (gain, 0.5)]):
            covered[index] += estimate.interval[0] <= truth <= estimate.interval[1]
    assert min(covered) >= 0.92 * 300


@pytest.mark.anyio
async def test_the_matcher_beats_containment_on_questions_it_was_not_tuned_on(shared_data):
    folder = shared_data / "nq301"
    rows = read_judged_answers(folder / "NQ301_human.tsv", folder / "NQ301_text-davinci-003_zeroshot.jsonl")
    assert len(rows) == 1490
    calibration = await calibrate(choose_rows(rows, half="test", limit=None, seed=0))
    assert calibration.gain("matcher", "containment").value > 0
