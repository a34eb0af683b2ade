"""promptfoo's `__expected` columns, as a task's `expected` and `assertions`."""

import re
from difflib import get_close_matches

from tooltrial.envs.task_files.rows import Row
from tooltrial.records.task import ASSERTION
from tooltrial.system.terminal import one_line

_KNOWN = ("equals", "contains", "icontains", "starts-with")
_LACKED = (
    *("bleu", "classifier", "cost", "eval", "factuality", "file", "fn", "gleu", "grade", "guardrails", "javascript"),
    *("latency", "levenshtein", "meteor", "moderation", "perplexity", "pi", "python", "regex", "ruby", "similar"),
    *("trajectory", "webhook"),
)
_TYPED = re.compile(r"(?is)([a-z][a-z0-9-]{1,40})(?:\([0-9.]+\))?\s*+:\s*+(.*)")
_WITHOUT_VALUE = re.compile(
    r"(not-)?((is|contains)-(json|html|sql|xml|refusal|valid-[a-z-]+)|moderation|guardrails"
    r"|(answer|context|conversation)-(relevance|faithfulness|recall))(\([0-9.]+\))?"
)


def assertion_columns(row: Row) -> list[str]:
    return [name for name in row.names if name.strip().lower().startswith("__expected")]


def is_assertion(label: str) -> bool:
    typed = _TYPED.fullmatch(label)
    return bool(typed and (typed[1].lower() == "equals" or ASSERTION.fullmatch(f"{typed[1].lower()}: x")))


def read_assertion(row: Row, column: str) -> tuple[str, str] | None:
    """The cell's type and value; None for a plain label."""
    cell = str(row.fields[column]).strip()
    typed = _TYPED.fullmatch(cell)
    if typed and is_assertion(cell):
        kind, value = typed[1].lower(), typed[2]
        if not value.strip(", ") or value.startswith("file://") or "{{" in value:
            raise row.error(f"the assertion '{kind}' in '{column}' needs its value written out.")
        return kind, value
    kind = typed[1] if typed else cell
    near = get_close_matches(kind.lower(), _KNOWN, n=1, cutoff=0.85) if typed else []
    # A hyphen also marks the types that promptfoo adds later.
    is_lacked = typed and (kind.lower() in _LACKED or re.fullmatch(r"[A-Za-z][a-z]*(-[a-z][a-z0-9]*)+", kind))
    if near or is_lacked or _WITHOUT_VALUE.fullmatch(cell.lower()):
        raise row.error(
            f"tooltrial lacks the assertion '{one_line(kind)}' in '{column}'. It has equals, and contains, icontains, "
            "their -any and -all forms and starts-with, each also after not-. For plain text, put 'equals: ' first."
        )
    return None
