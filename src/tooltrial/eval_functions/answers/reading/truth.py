"""Reads a yes or a no."""

import re

from tooltrial.eval_functions.answers.reading.markup import Plain
from tooltrial.eval_functions.answers.reading.question import Question
from tooltrial.eval_functions.answers.reading.sentences import Sentence, split_sentences
from tooltrial.eval_functions.answers.reading.words import content_words
from tooltrial.records.task import Label

_LABELS = {"true": True, "yes": True, "是": True, "false": False, "no": False, "否": False}
_YES = r"yes|yeah|yep|true|correct|是的|是|对|正确"
_NO = r"no|nope|false|incorrect|不是|不对|否|错误"
_VERDICT = re.compile(
    rf"(?:^\W*(?:(?:so|therefore|thus|hence|actually),? )?|(?:\b(?:is|was)|'s|:) \W?|(?P<negated>(?:\bnot|n't) ))"
    rf"(?:(?P<yes>{_YES})|{_NO})(?=\W*$| ?[,.;:!(—-]| (?:that|because|since|as)\b)|^\W*(?P<plain_yes>yes) ",
    re.IGNORECASE,
)
_BOTH = re.compile(
    r"(?i)\b(?:(?:yes|true)\W{1,3}(?:(?:or|and|maybe) ){0,2}(?:no|false)|(?:no|false)\W{1,3}(?:(?:or|and|maybe) ){0,2}"
    r"(?:yes|true))\b(?! \w)"
)
_DOUBT = re.compile(r"(?i)\b(?:whether|if|may|might|maybe|could|cannot|can't|unable|unsure|sure|know|check)\b")
_NEGATION = re.compile(r"(?i)\b(?:not|never|no)\b|n't")


def truth_label(label: Label) -> bool | None:
    return (
        label if isinstance(label, bool) else _LABELS.get(label.strip().casefold()) if isinstance(label, str) else None
    )


def read_truth(answer: Plain, question: Question) -> bool | None:
    """None where the answer gives neither, or both."""
    if answer.boxed.starts:
        return _verdict(answer.text[answer.boxed.starts[-1] : answer.boxed.ends[-1]])
    sentences = [sentence for sentence in split_sentences(answer.text) if not sentence.is_question]
    for sentence in reversed(sentences):
        if sentence.answer_from and (marked := _verdict(sentence.text[sentence.answer_from :])) is not None:
            return marked
    verdicts = {_verdict(sentence.text) for sentence in sentences} - {None}
    if not verdicts:
        verdicts = {_restated(sentence, question) for sentence in sentences} - {None}
    return verdicts.pop() if len(verdicts) == 1 else None


def _verdict(text: str) -> bool | None:
    match = _VERDICT.search(text)
    if match is None or _BOTH.search(text) or _DOUBT.search(text, 0, match.start()):
        return None
    return bool(match["yes"] or match["plain_yes"]) != bool(match["negated"])


def _restated(sentence: Sentence, question: Question) -> bool | None:
    """Reads "97 is not prime" as the no to "Is 97 prime?"."""
    words = content_words(sentence.text) - {"not", "isn", "doesn", "number", "indeed", "so", "therefore", "thus"}
    if not question.topic or words != question.topic - {"number"} or _DOUBT.search(sentence.text):
        return None
    if _NEGATION.search(question.text) or re.findall(r"\d+", sentence.text) != re.findall(r"\d+", question.text):
        return None
    if sentence.text.casefold().rstrip(".") in question.text:
        return None
    return not _NEGATION.search(sentence.text)
