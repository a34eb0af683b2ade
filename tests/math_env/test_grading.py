"""The bundled tasks as the env loads them, under the answer scorer."""

from tests.math_env.test_tasks import TASKS
from tests.math_env.workings import ANSWERS
from tooltrial.envs.math.env import MathEnv
from tooltrial.eval_functions.answers.scorers import answer_match
from tooltrial.eval_functions.base import ScoringContext
from tooltrial.records.trial import Trial

LOADED = MathEnv({}).load_tasks(None)


def right_tasks(answer_to):
    def is_right(task):
        trial = Trial(task_id=task.id, arm="none", model="m", end="answered", answer=answer_to(task))
        return answer_match.grade(task, trial, ScoringContext()).value

    return {task.id for task in LOADED if is_right(task)}


def unrounded(task, factor=1):
    worked = ANSWERS[task.id]
    return worked if isinstance(worked, str) else f"{float(worked * factor):.12g}" if worked % 1 else worked * factor


def test_the_label_is_graded_right():
    assert right_tasks(lambda task: f"The answer is {task.accepted_answers[0]}.") == {task.id for task in TASKS}


def test_more_digits_are_right_unless_the_task_is_to_round():
    assert right_tasks(lambda task: f"The answer is {unrounded(task)}.") == {task.id for task in TASKS} - {"round-2"}


def test_a_wrong_number_is_graded_wrong():
    words = {task.id for task in TASKS if isinstance(ANSWERS[task.id], str)}
    assert right_tasks(lambda task: f"The answer is {unrounded(task, factor=2)}.") == words


def test_silence_and_repeating_the_question_win_nothing():
    assert right_tasks(lambda task: "") == set()
    assert right_tasks(lambda task: task.question) == set()
