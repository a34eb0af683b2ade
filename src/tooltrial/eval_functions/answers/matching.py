"""Grades an answer against a task's `expected`, without a judge."""

import re
from contextlib import suppress
from decimal import Decimal

from tooltrial.eval_functions.answers.reading.commitment import read_commitment
from tooltrial.eval_functions.answers.reading.dates import in_order_of
from tooltrial.eval_functions.answers.reading.layout import REFUSAL, Layout, read_layout
from tooltrial.eval_functions.answers.reading.markup import to_plain
from tooltrial.eval_functions.answers.reading.mentions import Mention
from tooltrial.eval_functions.answers.reading.number_labels import accepts, number_label
from tooltrial.eval_functions.answers.reading.phrases import resembles, whole_places
from tooltrial.eval_functions.answers.reading.quantities import Quantity, find_quantities
from tooltrial.eval_functions.answers.reading.question import Question, read_question
from tooltrial.eval_functions.answers.reading.stance import DENIED, find_label
from tooltrial.eval_functions.answers.reading.truth import read_truth, truth_label
from tooltrial.eval_functions.answers.reading.words import FUNCTION_WORDS
from tooltrial.eval_functions.wording import listing, shorten
from tooltrial.records.messages import without_thinking
from tooltrial.records.score import Score
from tooltrial.records.task import Label, Task

READ_AT_EACH_END = 20_000
"""Characters. An answer comes first or last, so the middle of a longer text is passed over."""
NO_TEXT = "The answer gives no accepted text"
_BARE_WORDS = 5
_PROSE_WORDS = FUNCTION_WORDS - {"the", "a", "an", "of", "and", "or", "may"}


def match_answer(task: Task, answer: str) -> Score:
    """Whether the value that `answer` commits to is one that the task accepts. Never unscored."""
    if not without_thinking(answer).strip():
        return Score(value=False, reason="The answer is empty.")
    if _is_expected_integer(task, value := answer.strip().removeprefix("Answer: ")):
        reason = f"The answer gives {value}; expected {show_expected(task)}."
        return Score(
            value=True, reason=reason, extracted=value, read_from="prose" if value == answer.strip() else "line"
        )
    return read_and_match(task, answer)


def read_and_match(task: Task, answer: str) -> Score:
    numbers, truths, texts = sort_labels(task)
    layout, question = layout_of(in_order_of(texts, answer)), read_question(task.question)
    scores = []
    if numbers:
        scores.append(_match_number(numbers, layout, question, task.tolerance))
    if truths:
        scores.append(_match_truth(truths, layout, question))
    if texts or not scores:
        scores.append(_match_text(texts, layout, question))
    best = max(scores, key=lambda score: (bool(score.value), not score.doubtful, score.extracted is not None))
    best.doubtful = (best.doubtful if best.value else any(s.doubtful for s in scores)) and not _is_sure(layout)
    best.read_from = "line" if layout.has_line else "prose"
    best.reason += f"; expected {show_expected(task)}."
    return best


def holds_expected(task: Task, result: str) -> bool:
    """Whether an accepted value occurs in a tool's result. A tool does not hedge, so any place will do."""
    if _is_expected_integer(task, result):
        return True
    text = to_plain(_both_ends(result))
    question = read_question(task.question)
    numbers, truths, texts = sort_labels(task)
    quantities = find_quantities(text) if numbers else ()
    return (
        any(accepts(label, found, question, task.tolerance, set()) for found in quantities for label in numbers)
        or any(truth_label(line) in truths for line in text.splitlines())
        or any(any(whole_places(label, in_order_of([label], text))) for label in texts)
    )


def layout_of(answer: str) -> Layout:
    return read_layout(_both_ends(without_thinking(answer)))


def sort_labels(task: Task) -> tuple[list[Quantity], list[bool], list[str]]:
    """Numbers, truths and plain texts. A number with a unit is a text as well."""
    numbers, truths, texts = [], [], []
    for label in task.accepted_answers:
        if isinstance(label, str):
            with suppress(UnicodeError):  # UTF-8 that was once read as Windows-1252, as "DÃ¡in"
                label = label.encode("cp1252").decode()
        if number := number_label(label):
            numbers.append(number)
        if (truth := truth_label(label)) is not None:
            truths.append(truth)
        elif (number is None or number.units) and (text := re.sub("[⟦⟧]", "", to_plain(str(label)))):
            texts.append(text)
    return numbers, truths, texts


def label_text(label: Label) -> str:
    return str(Decimal(label) if type(label) is int else label)  # str() refuses a very long integer


def show_expected(task: Task) -> str:
    if task.assertions and task.expected is None:
        return shorten("; ".join(task.assertions))
    labels = listing([shorten(label_text(label)) for label in task.accepted_answers], " or ")
    return f"{labels} ± {task.tolerance:g}" if task.tolerance else labels


def _is_expected_integer(task: Task, text: str) -> bool:
    """The commonest right answer, which needs no reading; that costs a tenth of a trial's CPU time."""
    return len(text) < 20 and type(task.expected) is int and text == label_text(task.expected)


def _both_ends(text: str) -> str:
    if len(text) <= 2 * READ_AT_EACH_END:
        return text
    return f"{text[:READ_AT_EACH_END]}\n{text[-READ_AT_EACH_END:]}"


def _is_sure(layout: Layout) -> bool:
    """An answer line, a bare value and a refusal leave one reading."""
    words = re.findall(r"[^\W_]+", " ".join([*layout.prose, *layout.results]).casefold())
    is_bare = len(layout.prose) <= 1 and len(words) <= _BARE_WORDS and _PROSE_WORDS.isdisjoint(words)
    return layout.has_line or is_bare or (bool(layout.prose) and all(map(REFUSAL.search, layout.prose)))


def _match_number(labels: list[Quantity], layout: Layout, question: Question, tolerance: float | None) -> Score:
    def accepted(mention: Mention) -> bool:
        return any(accepts(label, mention.quantity, question, tolerance, mention.roles) for label in labels)

    commitment = read_commitment(layout, question)
    if commitment is None:
        return Score(value=False, reason="The answer commits to no number")
    shown = commitment.candidates
    right = all(map(accepted, shown))
    if not right and (finer := next(filter(accepted, commitment.finer_forms), None)):
        shown, right = [finer], True
    extracted = listing([shorten(mention.text) for mention in shown])
    verb = "gives" if len(shown) == 1 or right else "does not choose among"
    doubtful = len(shown) == 1 and any(accepted(other) != right for other in commitment.other_readings)
    return Score(value=right, reason=f"The answer {verb} {extracted}", extracted=extracted, doubtful=doubtful)


def _match_truth(labels: list[bool], layout: Layout, question: Question) -> Score:
    truth = read_truth(layout, question)
    if truth is None:
        return Score(value=False, reason="The answer commits to neither yes nor no", doubtful=True)
    extracted = "yes" if truth else "no"
    return Score(value=truth in labels, reason=f"The answer is {extracted}", extracted=extracted)


def _match_text(labels: list[str], layout: Layout, question: Question) -> Score:
    found = find_label(labels, layout, question)
    if found is None:
        said = " ".join([*layout.prose, *layout.results])
        return Score(value=False, reason=NO_TEXT, doubtful=any(resembles(label, said, question) for label in labels))
    extracted = shorten(found.text)
    if found.fault:
        return Score(value=False, reason=f'The answer {found.fault} "{extracted}"', doubtful=found.fault != DENIED)
    return Score(value=True, reason=f'The answer gives "{extracted}"', extracted=extracted, doubtful=not found.is_plain)
