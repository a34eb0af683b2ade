"""Reads a yes or a no."""

import re

from tooltrial.eval_functions.answers.reading.layout import Layout
from tooltrial.eval_functions.answers.reading.question import Question
from tooltrial.eval_functions.answers.reading.words import content_words
from tooltrial.records.task import Label

_LABELS = {"true": True, "yes": True, "是": True, "false": False, "no": False, "否": False}
_VERDICT = re.compile(
    r"(?i)(?:^\W*(?:(?:so|therefore|thus|hence|actually),? )?|(?:\b(?:is|was)|'s|:) \W?|(?P<negated>(?:\bnot|n't) ))"
    r"(?:(?P<yes>yes|yeah|yep|true|correct|是的|是|对|正确)|no|nope|false|incorrect|不是|不对|否|错误)"
    r"(?=\W*$| ?[,.;:!(—-]| (?:that|because|since|as)\b)|^\W*(?P<plain_yes>yes) "
)
_OR = r"\W{1,3}(?:(?:or|and|maybe) ){0,2}"
_BOTH = re.compile(rf"(?i)\b(?:(?:yes|true){_OR}(?:no|false)|(?:no|false){_OR}(?:yes|true))\b(?! \w)")
_DOUBT = re.compile(r"(?i)\b(?:whether|if|may|might|maybe|perhaps|could|cannot|can't|unable|unsure|sure|know|check)\b")
_NEGATION = re.compile(r"(?i)\b(?:not|never|no)\b|n't")


def truth_label(label: Label) -> bool | None:
    return _LABELS.get(str(label).strip().casefold()) if isinstance(label, bool | str) else None


def read_truth(layout: Layout, question: Question) -> bool | None:
    """None where the answer gives neither, or both."""
    for part in [layout.marked] if layout.has_line else [layout.marked, layout.prose, layout.results]:
        sentences = [sentence for sentence in part if not sentence.endswith("?")]
        verdicts = set(map(_verdict, sentences)) - {None} or {_restated(text, question) for text in sentences} - {None}
        if verdicts:
            return verdicts.pop() if len(verdicts) == 1 and not any(map(_DOUBT.search, layout.marked[1:])) else None
    return None


def _verdict(text: str) -> bool | None:
    match = _VERDICT.search(text)
    if match is None or _BOTH.search(text) or _DOUBT.search(text, 0, match.start()):
        return None
    return bool(match["yes"] or match["plain_yes"]) != bool(match["negated"])


def _restated(sentence: str, question: Question) -> bool | None:
    """Reads "97 is not prime" as the no to "Is 97 prime?"."""
    words = content_words(sentence) - {"not", "isn", "doesn", "number", "indeed", "so", "therefore", "thus"}
    if not words or words != question.topic - {"number"} or _DOUBT.search(sentence) or _NEGATION.search(question.text):
        return None
    is_claim = sentence.casefold().rstrip(".") not in question.text
    same_numbers = re.findall(r"\d+", sentence) == re.findall(r"\d+", question.text)
    return not _NEGATION.search(sentence) if is_claim and same_numbers else None
