import pytest

from tests.support.runs import write
from tooltrial.envs.task_files import read_tasks
from tooltrial.eval_functions.answers.matching import match_answer

APRIL, MARCH = "3 April 2024", "March 4, 2024"


@pytest.mark.parametrize(
    ("other", "label", "right", "wrong", "warning"),
    [
        ("13/02/2024", "03/04/2024", APRIL, MARCH, None),
        ("13/2/24", "3/4/24", "2024-04-03", "04/03/2024", None),
        ("13-02-2024", "03-04-2024", APRIL, MARCH, None),
        ("02/13/2024", "03/04/2024", MARCH, APRIL, None),
        ("05/06/2024", "03/04/2024", MARCH, APRIL, "has no day over 12"),
        ("13/02/2024\nWhen?,02/13/2024", "03/04/2024", MARCH, APRIL, "has both 13/02/2024 and 02/13/2024"),
        ("6-Apr-24", "5-Mar-24", "March 5, 2024", "March 24, 2005", None),
    ],
)
def test_a_column_of_dates_is_read_as_a_whole(caplog, other, label, right, wrong, warning):
    task = read_tasks(write("tasks.csv", f"question,expected\nWhen?,{other}\nWhen did it ship?,{label}\n"))[-1]
    assert [match_answer(task, f"On {answer}.").value for answer in (label, right, wrong)] == [True, True, False]
    assert warning in caplog.text if warning else not caplog.text
