"""Finds where an answer stands behind a text label."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from tooltrial.eval_functions.answers.reading.label_forms import places_of
from tooltrial.eval_functions.answers.reading.markup import Plain, to_plain
from tooltrial.eval_functions.answers.reading.passage import Passage, Span, passage_of
from tooltrial.eval_functions.answers.reading.sentences import Sentence, split_sentences
from tooltrial.eval_functions.answers.reading.stance import has_alternative, is_denied, is_in_list
from tooltrial.eval_functions.answers.reading.words import neighbours

_MAX_PLACES = 50
_COMPARED_WITH = re.compile(r"(?:\b(?:than|before|after|compared (?:to|with)|while|whereas)(?: the)? |比)$")


@dataclass(frozen=True)
class Found:
    text: str
    fault: str | None = None
    """Why it does not count."""


def find_label(labels: Sequence[str], answer: Plain, question: str) -> Found | None:
    """The first place where the answer stands behind a label; failing that, the first where it only names one."""
    search = _Search([plain for label in labels if (plain := to_plain(label).text.strip())], answer, question)
    rejected = None
    for label in search.labels:
        for start, end in search.places(label):
            found = Found(answer.text[start:end], search.fault(label, start, end))
            if found.fault is None:
                return found
            rejected = rejected or found
    return rejected


class _Search:
    def __init__(self, labels: list[str], answer: Plain, question: str) -> None:
        self.labels = labels
        self._answer = answer
        self._passage = Passage(answer.text)
        self._question = passage_of(question)
        self._sentences = list(split_sentences(answer.text))

    def places(self, label: str) -> list[Span]:
        low, high = self._scope(label)
        places = places_of(label, self._passage, self._question.text)
        return list(islice(((start, end) for start, end in places if low < end and start < high), _MAX_PLACES))

    def fault(self, label: str, start: int, end: int) -> str | None:
        text = self._answer.text
        sentence = self._sentences[max(0, bisect_right(self._sentences, start, key=lambda s: s.start) - 1)]
        is_asked = sentence.is_question and "?" not in label
        if is_asked or is_denied(text, sentence, start, end, self._question.text):
            return "does not affirm"
        if has_alternative(text, sentence, start, end, self._is_accepted) or is_in_list(
            text, start, end, self._is_accepted, may_be_address="where" in self._question.text
        ):
            return "lists other candidates beside"
        if self._question.has(label) and self._only_repeats(label, sentence, start, end):
            return "only repeats the question's"
        return None

    def _is_accepted(self, item: str) -> bool:
        return any(map(Passage(item).has, self.labels))

    def _scope(self, label: str) -> Span:
        """The part that gives the answer. Where the question names the label, any part may mention it in passing."""
        if self._answer.boxed.starts:
            return self._answer.boxed.starts[-1], self._answer.boxed.ends[-1]
        for sentence in reversed(self._sentences):
            if sentence.answer_from is not None and re.search(r"\w", sentence.text[sentence.answer_from :]):
                return sentence.start + sentence.answer_from, sentence.end
        if self._question.has(label) and self._sentences:
            bare = self._sentences[0] if len(self._sentences[0].text.split()) <= len(label.split()) else None
            if deciding := next((sentence for sentence in reversed(self._sentences) if sentence.concludes), bare):
                return deciding.start, deciding.end
        return 0, len(self._answer.text)

    def _relevance(self, label: str, sentence: Sentence) -> int:
        """How much of the question, the label aside, a sentence takes up; one that is only the label takes it all."""
        asked = self._question.content - passage_of(label).content
        said = passage_of(sentence.text).content - passage_of(label).content
        return len(said & asked) if said and sentence.answer_from is None and not sentence.concludes else len(asked)

    def _only_repeats(self, label: str, sentence: Sentence, start: int, end: int) -> bool:
        if _COMPARED_WITH.search(self._answer.text[max(0, start - 24) : start]):
            return True
        if " or " in self._question.text and self._relevance(label, sentence) < max(
            (self._relevance(label, other) for other in self._sentences[:_MAX_PLACES] if other.text[:1].isalnum()),
            default=0,
        ):
            return True
        around = neighbours(self._answer.text, start, end)
        in_question = [neighbours(self._question.text, *place) for place in self._question.places(label)]
        return bool(around[0]) and around in in_question and sentence.answer_from is None
