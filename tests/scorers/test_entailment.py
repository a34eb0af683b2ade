import pytest

import tooltrial
from tests.scorers.support import ScriptedJudge, task
from tests.support.runs import run_on, write
from tests.support.scripts import say
from tooltrial.eval_functions.judges.answer import judge_answer
from tooltrial.eval_functions.judges.entailment import LOCAL_NLI, EntailmentJudge
from tooltrial.system.errors import InputError, RunError

WHERE = task("Where is the supplier based?", expected="United Kingdom")
WHO = task("Who signed?", expected="Robert Tannick")


@pytest.fixture(scope="module")
def judge():
    try:
        return EntailmentJudge()
    except (InputError, RunError) as error:
        pytest.skip(str(error))


@pytest.mark.anyio
async def test_the_model_knows_other_names_and_no_others(judge):
    cases = [(WHERE, "In the UK.", True), (WHO, "Bob Tannick signed it.", True)]
    cases += [(WHERE, "In Ireland.", False), (WHERE, "Not in the UK.", False), (WHO, "Tom Tannick signed it.", False)]
    for asked, answer, right in cases:
        score = await judge_answer(asked, answer, judge)
        assert (score.value, score.doubtful) == (right, False), answer


@pytest.mark.anyio
async def test_it_computes_what_transformers_does(judge):
    """The figures are those of transformers on PyTorch. The second text is long enough for the far distances."""
    long = "The mill stood by the river for years, and it rained. " * 20 + "Ann may have built it."
    for premise, hypothesis, wanted in [
        ("who won? Leeds", "who won? Leeds United", 0.1077),
        (long, "Ann built the mill.", 0.2139),
    ]:
        assert float((await judge.ask(premise, hypothesis)).text) == pytest.approx(wanted, abs=0.005)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("asked", "answer", "right"),
    [
        (WHERE, "The United Kingdom", True),
        (WHERE, "Not the United Kingdom", False),
        (WHERE, "UK or France", False),
        (WHERE, "Answer: UK, France and Spain", False),
        (WHERE, "- France\n- UK", False),
        (WHERE, "I don't know.", False),
        (task(expected=17), "Eighteen or so, I think.", False),
        (task(expected="5 km"), "It is 6 km.", False),
        (task(expected="the 6th century BC"), "It was in 900 BC.", False),
        (task(expected=True), "Hard to say.", False),
    ],
)
async def test_it_is_not_asked_about_matches_lists_refusals_or_numbers(asked, answer, right):
    eager = ScriptedJudge("1.0")
    eager.model_id = LOCAL_NLI
    assert ((await judge_answer(asked, answer, eager)).value, eager.questions) == (right, [])


def test_it_serves_a_run_score_and_calibrate_but_no_rubric(judge, cli, openai_server):
    openai_server.script = say("In the UK.")
    [judged] = run_on(openai_server, [WHERE], arms=["none"], judge_model_id=LOCAL_NLI).results()
    assert judged.scores["correct_ans"].value is True
    run = run_on(openai_server, [WHERE], arms=["none"], run_dir="unjudged")
    assert "changed in 1" in cli("score", run.path, "--judge-model-id", LOCAL_NLI).stderr
    [result] = tooltrial.open_run(run.path).results()
    assert (result.scores["correct_ans"].value, result.scores["answer_match"].value) == (True, False)
    refused = cli("score", run.path, "--judge-model-id", LOCAL_NLI, "--metrics", "task_completion", status=2)
    assert "needs a chat model" in refused.stderr
    rows = write("rows.csv", "question,gold,answer,verdict\nWho signed?,Robert Tannick,Bob Tannick signed it.,yes\n")
    assert "+100.0" in cli("calibrate", rows, "--judge-model-id", LOCAL_NLI).stdout
