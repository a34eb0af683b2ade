import asyncio
import sys
from pathlib import Path

import numpy
import pytest

from tests.scorers.support import task, trial
from tooltrial.eval_functions import user_scorers
from tooltrial.eval_functions.base import ScoringContext
from tooltrial.eval_functions.user_scorers import as_scorer, load_user_scorer
from tooltrial.records.score import Score
from tooltrial.system.errors import InputError

pytestmark = pytest.mark.anyio

SOURCE = """
def is_short(task, trial):
    return len(trial.answer) < 10

def one_argument(trial): ...
def answer_match(task, trial): ...
LIMIT = 3
"""


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


async def run(function):
    return await as_scorer("mine", function).grade(task(), trial(), ScoringContext())


@pytest.mark.parametrize(
    ("returned", "value"),
    [(True, True), (False, False), (0.25, 0.25), (1, 1.0), (0, 0.0), (numpy.True_, True), (numpy.float32(0.5), 0.5)],
)
async def test_sync_and_async_functions_give_scores(returned, value):
    async def later(task, trial):
        return returned

    for score in [await run(lambda task, trial: returned), await run(later)]:
        assert (score.value, type(score.value)) == (value, type(value))


async def test_a_score_is_kept_and_none_does_not_apply():
    assert await run(lambda task, trial: Score(value=0.5, reason="Half.")) == Score(value=0.5, reason="Half.")
    assert await run(lambda task, trial: None) is None


@pytest.mark.parametrize("returned", [1.5, -0.1, float("nan"), "yes", [True], Score(value=7.0)], ids=repr)
async def test_a_value_out_of_range_is_unscored(returned):
    score = await run(lambda task, trial: returned)
    assert score.value is None
    assert "neither a bool nor a number from 0 to 1" in score.reason


async def test_a_raise_an_exit_or_a_hang_is_unscored(monkeypatch):
    assert await run(lambda task, trial: {}["x"]) == Score(value=None, reason="mine raised KeyError: 'x'.")
    assert (await run(lambda task, trial: sys.exit(1))).value is None
    monkeypatch.setattr(user_scorers, "TIMEOUT", 0.01)
    never = asyncio.get_running_loop().create_future()
    assert await run(lambda task, trial: never) == Score(value=None, reason="mine took more than 0.01 s.")


async def test_a_scorer_cannot_change_the_records():
    stored = trial()
    await as_scorer("mine", lambda task, trial: trial.evidence.update(x=1)).grade(task(), stored, ScoringContext())
    assert stored.evidence == {}


@pytest.mark.parametrize("target", ["my_scorers.py:is_short", "my_scorers:is_short"])
async def test_loads_from_a_file_or_a_module(target):
    Path("my_scorers.py").write_text(SOURCE)
    scorer = load_user_scorer(target)
    sys.modules.pop("my_scorers", None)
    assert scorer.name == "is_short"
    assert (await scorer.grade(task(), trial(answer="Hi"), ScoringContext())).value is True


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("mine.py:is_shrot", "Did you mean 'is_short'"),
        ("mine.py:one_argument", r"takes \(task, trial\)"),
        ("mine.py:LIMIT", r"takes \(task, trial\)"),
        ("mine.py:answer_match", "already a scorer"),
        ("mine.py:", "FILE.py:function"),
        ("absent.py:f", "no Python file"),
        ("absent_module:f", "No module named"),
        ("broken.py:f", "SyntaxError"),
    ],
)
def test_a_bad_target_is_refused_with_its_cause(target, message):
    Path("mine.py").write_text(SOURCE)
    Path("broken.py").write_text("def f(:")
    with pytest.raises(InputError, match=message):
        load_user_scorer(target)
