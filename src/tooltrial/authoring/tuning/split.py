"""Divides the tasks, and says what the held-out half could prove."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tooltrial.eval_functions.statistics.intervals import boundary
from tooltrial.eval_functions.statistics.verdicts import units_to_show
from tooltrial.records.task import Task
from tooltrial.report.numbers import count, counted
from tooltrial.system.errors import InputError

BROKEN_SHARE = 0.05
"""A rewrite also breaks some tasks, which makes a gain harder to prove. This many are allowed for."""
_GAINS_TO_PLAN_FOR = (0.2, 0.1, 0.05)


@dataclass(frozen=True)
class Split:
    learn: list[Task]
    choose: list[Task]
    held_out: list[Task]
    held_out_units: int

    def sentences(self) -> Iterator[str]:
        units, held_out = self.held_out_units, len(self.held_out)
        tasks = len(self.learn) + len(self.choose) + held_out
        clusters = f" in {counted(units, 'cluster')}" if units < held_out else ""
        yield (
            f"Of {count(tasks)} tasks, {count(len(self.learn))} are to learn from, {count(len(self.choose))} to choose "
            f"by, and {count(held_out)}{clusters} are held out for one verdict."
        )
        if (gain := provable_gain(units)) is None:
            yield "That is too few to count on proving any gain."
        else:
            yield f"Those would prove a gain of about {gain * 100:.0f} points or more, four times in five."
        more = {aim: math.ceil((_units_for(aim) / units - 1) * tasks / 10) * 10 for aim in _GAINS_TO_PLAN_FOR}
        if aims := [f"{count(number)} more for {aim * 100:.0f} points" for aim, number in more.items() if number > 0]:
            yield f"To prove less, draft more tasks first: about {', or '.join(aims[:2])}."


def split_tasks(tasks: Iterable[Task], seed: int) -> Split:
    """Clusters are dealt out whole, tool by tool, so that each part meets each tool. The file's order plays no part."""
    units: dict[str, list[Task]] = {}
    for task in sorted(tasks, key=lambda task: task.id):
        units.setdefault(f"cluster {task.cluster}" if task.cluster else f"task {task.id}", []).append(task)
    if len(units) < 4:
        raise InputError(
            f"tune needs at least 4 tasks or clusters with a right answer, and there are {len(units)}. "
            "`tooltrial draft` writes more."
        )

    def shuffled(*names: str) -> list[bytes]:
        return [hashlib.sha256(f"{seed} {name}".encode(errors="replace")).digest() for name in names]

    order = sorted(units, key=lambda name: shuffled(next(iter(expected_tools(units[name][0])), ""), name))
    dealt = order[1::4], order[3::4], order[::2]
    learn, choose, held_out = ([task for name in names for task in units[name]] for names in dealt)
    return Split(learn, choose, held_out, len(dealt[-1]))


def expected_tools(task: Task) -> list[str]:
    of_parts = ([call.tool for call in part.expected_calls or ()] or part.accepted_tools[:1] for part in task.parts)
    return [tool for tools in of_parts for tool in tools]


def provable_gain(units: int) -> float | None:
    most = 1 - 2 * BROKEN_SHARE
    return boundary(lambda gain: _units_for(gain) <= units, most, 0.0) if _units_for(most) <= units else None


def _units_for(gain: float) -> float:
    return units_to_show(gain, square=gain + 2 * BROKEN_SHARE)
