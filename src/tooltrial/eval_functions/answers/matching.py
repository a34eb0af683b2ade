"""Grades an answer against a task's `expected`, without a judge."""

from decimal import Decimal

from tooltrial.eval_functions.answers.reading.commitment import read_commitment
from tooltrial.eval_functions.answers.reading.markup import Plain, to_plain
from tooltrial.eval_functions.answers.reading.mentions import Mention
from tooltrial.eval_functions.answers.reading.number_labels import NumberLabel, number_label
from tooltrial.eval_functions.answers.reading.passage import Passage
from tooltrial.eval_functions.answers.reading.phrases import find_label
from tooltrial.eval_functions.answers.reading.quantities import find_quantities
from tooltrial.eval_functions.answers.reading.question import Question, read_question
from tooltrial.eval_functions.answers.reading.truth import read_truth, truth_label
from tooltrial.eval_functions.wording import listing, shorten
from tooltrial.records.messages import without_thinking
from tooltrial.records.score import Score
from tooltrial.records.task import Label, Task

READ_AT_EACH_END = 20_000
"""Characters. An answer comes first or last, so the middle of a longer text is passed over."""


def match_answer(task: Task, answer: str) -> Score:
    """Whether the value that `answer` commits to is one that the task accepts. Never unscored."""
    plain = to_plain(_both_ends(without_thinking(answer)))
    if not plain.text.strip():
        return Score(value=False, reason="The answer is empty.")
    question = read_question(task.question)
    numbers, truths, texts = _sort_labels(task)
    scores = []
    if numbers:
        scores.append(_match_number(numbers, plain, question, task.tolerance))
    if truths:
        scores.append(_match_truth(truths, plain, question))
    if texts or not scores:
        scores.append(_match_text(texts, plain, question))
    best = max(scores, key=lambda score: (bool(score.value), score.extracted is not None))
    return best.model_copy(update={"reason": f"{best.reason}; expected {show_expected(task)}."})


def holds_expected(task: Task, result: str) -> bool:
    """Whether an accepted value occurs in a tool's result. A tool does not hedge, so any place will do."""
    text = to_plain(_both_ends(result)).text
    question = read_question(task.question)
    numbers, truths, texts = _sort_labels(task)
    passage = Passage(text)
    return (
        any(
            label.accepts(quantity, question, task.tolerance, echo=False)
            for quantity in (find_quantities(text) if numbers else ())
            for label in numbers
        )
        or any(truth_label(line) in truths for line in text.splitlines())
        or any(passage.has(to_plain(label).text.strip()) for label in texts if label.strip())
    )


def _sort_labels(task: Task) -> tuple[list[NumberLabel], list[bool], list[str]]:
    numbers, truths, texts = [], [], []
    for label in task.accepted_answers:
        if (number := number_label(label)) is not None:
            numbers.append(number)
        elif (truth := truth_label(label)) is not None:
            truths.append(truth)
        else:
            texts.append(str(label))
    return numbers, truths, texts


def label_text(label: Label) -> str:
    return str(Decimal(label) if type(label) is int else label)  # str() refuses a very long integer


def show_expected(task: Task) -> str:
    labels = listing([shorten(label_text(label)) for label in task.accepted_answers], " or ")
    return f"{labels} ± {task.tolerance:g}" if task.tolerance else labels


def _both_ends(text: str) -> str:
    if len(text) <= 2 * READ_AT_EACH_END:
        return text
    return f"{text[:READ_AT_EACH_END]}\n{text[-READ_AT_EACH_END:]}"


def _match_number(labels: list[NumberLabel], answer: Plain, question: Question, tolerance: float | None) -> Score:
    def accepted(mention: Mention) -> bool:
        echo = mention.echo and not mention.computed
        return any(label.accepts(mention.quantity, question, tolerance, echo=echo) for label in labels)

    commitment = read_commitment(answer, question)
    if commitment is None:
        return Score(value=False, reason="The answer commits to no number")
    shown = commitment.candidates
    right = all(map(accepted, shown))
    if not right and (finer := next(filter(accepted, commitment.finer_forms), None)):
        shown, right = [finer], True
    extracted = listing([shorten(mention.text) for mention in shown])
    verb = "gives" if len(shown) == 1 or right else "does not choose among"
    return Score(value=right, reason=f"The answer {verb} {extracted}", extracted=extracted)


def _match_truth(labels: list[bool], answer: Plain, question: Question) -> Score:
    truth = read_truth(answer, question)
    if truth is None:
        return Score(value=False, reason="The answer commits to neither yes nor no")
    extracted = "yes" if truth else "no"
    return Score(value=truth in labels, reason=f"The answer is {extracted}", extracted=extracted)


def _match_text(labels: list[str], answer: Plain, question: Question) -> Score:
    found = find_label(labels, answer, question.text)
    if found is None:
        return Score(value=False, reason="The answer gives no accepted text")
    extracted = shorten(found.text)
    if found.fault:
        return Score(value=False, reason=f'The answer {found.fault} "{extracted}"')
    return Score(value=True, reason=f'The answer gives "{extracted}"', extracted=extracted)
