"""A run goes on with the tasks that it stored, though a later release reads more from their file."""

from contextlib import suppress

from tooltrial.envs.task_files.dates import with_dates_as_in
from tooltrial.envs.task_files.field_names import OPTIONAL_FIELDS, folded
from tooltrial.envs.task_files.rows import Row
from tooltrial.envs.task_files.tasks import task_from_row
from tooltrial.records.task import Task
from tooltrial.system.errors import InputError
from tooltrial.system.redaction import same_but_for_masks


def as_in_run_of(stored: Task, task: Task) -> Task:
    """The stored task, if its row would be read today as `task`; else `task`, whose row has changed."""
    task = with_dates_as_in(stored, task.as_in_run_of(stored))
    holds_later_field = not set(map(folded, stored.metadata)).isdisjoint(map(folded, OPTIONAL_FIELDS))
    if task == stored or ("history" in stored.model_fields_set and not holds_later_field):
        return task
    fields = stored.model_dump(exclude_none=True, exclude={"metadata", "expected"})
    for column in ("expected", "__expected"):  # a run does not store which it was
        label = {} if stored.expected is None else {column: stored.expected}
        with suppress(InputError):
            today = task_from_row(Row(stored.metadata | fields | label, "", 1)).as_in_run_of(stored)
            if same_but_for_masks(today.model_dump(), task.model_dump()):
                return stored
    return task
