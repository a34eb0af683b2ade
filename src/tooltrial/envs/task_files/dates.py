"""Labels such as 03/04/2024, whose order only the whole column can show."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from tooltrial.records.task import Label, ScriptedTurn, Task

_log = logging.getLogger(__name__)

_DATE = re.compile(r" *(3[01]|[12]\d|0?[1-9])([/-])(3[01]|[12]\d|0?[1-9])\2([12]\d{3}|(?<=/)\d\d) *")


def settle_date_order(tasks: Sequence[Task], path: Path) -> None:
    """Where any date has its day first, write all with points, as 03.04.2024, which is always read that way."""
    dates = [
        date for task in tasks for part in task.parts for label in part.accepted_answers if (date := _parts(label))
    ]
    day_first = next((date[0] for date in dates if int(date[1]) > 12 >= int(date[3])), None)
    month_first = next((date[0] for date in dates if int(date[3]) > 12 >= int(date[1])), None)
    either = next((date[0] for date in dates if 12 >= int(date[1]) != int(date[3]) <= 12), None)
    if day_first and not month_first:
        for task in tasks:
            labelled: list[Task | ScriptedTurn] = [task, *(task.turns or ())]
            for one in labelled:
                if isinstance(one.expected, list):
                    one.expected = list(map(_with_points, one.expected))
                elif one.expected is not None:
                    one.expected = _with_points(one.expected)
    elif either and (day_first or not month_first):
        cause = f"has both {day_first} and {month_first}" if day_first else "has no day over 12 to show its order"
        message = "%s: the column of dates %s, so %s is read month first. Write dates as YYYY-MM-DD to be sure."
        _log.warning(message, path, cause, either)


def with_dates_as_in(stored: Task, task: Task) -> Task:
    """A run from before dates were settled goes on with the labels that it stored."""
    is_same = list(map(_with_points, stored.accepted_answers)) == task.accepted_answers
    return task.model_copy(update={"expected": stored.expected}) if is_same else task


def _parts(label: Label) -> re.Match[str] | None:
    return _DATE.fullmatch(label) if isinstance(label, str) else None


def _with_points(label: Label) -> Label:
    date = _parts(label)
    if date is None or int(date[3]) > 12:
        return label
    century = "" if len(date[4]) == 4 else "20" if int(date[4]) < 69 else "19"
    return f"{date[1]}.{date[3]}.{century}{date[4]}"
