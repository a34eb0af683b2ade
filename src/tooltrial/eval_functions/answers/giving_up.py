"""Whether an answer gives up, or commits to a value."""

import re

from tooltrial.eval_functions.answers.matching import layout_of, sort_labels
from tooltrial.eval_functions.answers.reading.commitment import read_commitment
from tooltrial.eval_functions.answers.reading.layout import REFUSAL
from tooltrial.eval_functions.answers.reading.question import read_question
from tooltrial.records.task import Task

_NO_VALUE = re.compile(
    r"(?i)\b(?:sorry|apolog\w+|unfortunately|unable|cannot|can't|could(?: not|n't)|unknown|unavailable|undetermined"
    r"|fail\w*|errors?|timed? ?out|rate.limit\w*|too many requests|(?:giv\w+|gave) up"
    r"|(?:try|tried|retr\w+) (?:again|later)"
    r"|not (?:sure|known|found|work\w*|respond\w*|able)|(?:did|does|is)(?: not|n't) (?:work|respond|return|give)\w*"
    r"|no (?:answer|idea|output|results?|response|value)|returned nothing|empty|truncated|incomplete|cut off)\b"
    r"|^\W*(?:n/a|none|null|please\b.*|i tried\b.*)\W*$|抱歉|失败"
)
_CLAUSE_END = re.compile(r"(?i);|,? \b(?:but|however|so|instead|though|although)\b,?")


def gives_up(task: Task, answer: str) -> bool:
    """Apart from telling of a failure, it says nothing, or gives no number where the task asks for one."""
    layout = layout_of(answer)
    clauses = [part for one in layout.marked or [*layout.prose, *layout.results] for part in _CLAUSE_END.split(one)]
    claims = [one for one in clauses if re.search(r"\w", one) and not (REFUSAL.search(one) or _NO_VALUE.search(one))]
    numbers, truths, _ = sort_labels(task)
    if not claims or not numbers or truths:
        return not claims
    commitment = read_commitment(layout_of("\n".join(claims)), read_question(task.question))
    if commitment is None or layout.marked:
        return commitment is None
    return all("echo" in one.roles and "bare" not in one.roles for one in commitment.candidates)  # it retells the task
