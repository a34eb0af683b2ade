"""What a task's fields are called, here and in public data sets."""

import re
from functools import lru_cache

# Our own name comes first. Where a row has several, the earliest counts and the others are metadata.
NAMES = {
    "id": ("id", "unique_id", "instance_id", "task_id"),
    "question": ("question", "prompt", "input", "problem_statement"),
    "expected": ("expected", "expected_output", "expected_answer", "answer", "final_answer"),
    "tolerance": ("tolerance",),
    "tool": ("tool", "expected_tool"),
    "expected_calls": ("expected_calls", "expected_tools"),
    "sql": ("sql", "query"),
    "check": ("check",),
    "group": ("group", "query_category"),
    "cluster": ("cluster",),
    "metadata": ("metadata",),
}
LATER_FIELDS = ("cluster",)
"""Files had columns of these names before they were fields. One that does not fit stays metadata."""
OPTIONAL_FIELDS = ("setup_calls", "check_calls", "turns", "user")
"""A run stores these only where a task has them. The first runs stored such columns as metadata."""


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """The same for `Expected Output`, `expected_output` and `expectedOutput`."""
    return re.sub(r"[\s_\ufeff\u200b-]", "", name).casefold()


_FIELDS = {folded(name): field for field, names in NAMES.items() for name in names}


def field_of(name: str) -> str | None:
    return _FIELDS.get(folded(name))
