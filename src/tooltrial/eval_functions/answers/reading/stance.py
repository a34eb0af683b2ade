"""Whether an answer stands behind a text label, or only denies it, lists it among others or mentions it in passing."""

import re
from dataclasses import dataclass
from itertools import islice, takewhile

from tooltrial.eval_functions.answers.reading.layout import CONCLUSION, CORRECTION, REFUSAL, Layout, split_sentences
from tooltrial.eval_functions.answers.reading.phrases import Span, content, find_places, places, whole_places
from tooltrial.eval_functions.answers.reading.question import Question
from tooltrial.eval_functions.answers.reading.words import HAN, neighbours

DENIED, LISTED, PASSING = "does not affirm", "lists other candidates beside", "only mentions in passing"
_MAX_PLACES = 50
_WINDOW = 160
# These read a sentence in which ¤ stands for the label.
_DENIES = re.compile(
    r"(?i)(?:(?:\bnot|n't|\bnever|\bcannot)(?: (?:be|been|in|at|by|on|from|called|located|actually)){0,3}"
    r"|\b(?:neither|nor|unlike|except|(?:rather|other) than|instead of|if|whether)(?: it is)?|不是|不在|并非|而非|是否)"
    r"(?: an?| the)?[ \"']*¤|\b(?:do not|don't) (?:think|believe)(?:(?!\bbut\b)[^,;:])*¤"
    r"|¤[\"']? (?:is|was|are)(?:(?:n't| not) (?:the|it|correct|right)| wrong| incorrect)\b|¤不是"
)
_NEGATED_VERB = re.compile(r"¤ (?:(?:did|does|do|is|was|has)(?: not|n't)|never) (\w{2,5})")
_RUNNER_UP = re.compile(
    r"(?i)(?:\b(?:followed by|ahead of|than|runner-up(?: is|:)?|compared (?:to|with)|while|whereas) |比)¤"
    r"|¤,? (?:comes|came|is|was|ranks)(?: in| a close| the)? (?:second|third|next|runner-up)\b"
)
_DOUBT = r"(?:maybe|perhaps|possibly|alternatively,?|(?:it )?(?:could|might|may)(?: also)? be|也?可能是|也许是?)"
_OR = rf"(?: \([^()]*\))?[,;.]? ?\(?(?:(?:\bor\b|或者?|还是)(?: ?{_DOUBT})?|(?<=[,;(] |.\()(?:but )?{_DOUBT})"
_ALTERNATIVES = [
    re.compile(rf"(?i)([^,;.()¤]{{1,40}}?){_OR} ?(?:in |the |an? )*\W?¤"),
    re.compile(rf"(?i){_DOUBT} ([^.¤]{{1,40}})\. {_DOUBT} ¤|([^.¤]{{1,40}})\. it \w+ also be ¤|(\d)(?:-| to )¤"),
    re.compile(
        rf"(?i)¤[\"']?(?:[,、] ?\w+(?: \w+)??){{0,8}}(?:{_OR}|\. {_DOUBT})"
        r"(?! (?:so|more|less|simply|just|also|rather|officially|as|not|(?-i:un[a-z]+))\b) ?([^,;.()]{1,40})"
    ),
]
_OTHER_NAME = re.compile(r"(?i)(?:\(also|\b(?:also (?:known as|called|spelled)|a\.?k\.?a|referred to as))\b[^.;()]*¤")
_NAME = r"[A-Z¤][\w'-]*+(?: [A-Z¤][\w'-]*+){0,3}+"
_NAMED = re.compile(rf"(?:\b(?:is|was|be)|'s|:) (?:the )?({_NAME})|({_NAME})(?= (?:is|was|has|had)\b)|^({_NAME})\W*$")
_JOINT = re.compile(r",? and |[,;、/] ?|和")
_NAMES = re.compile(
    rf"{_NAME}(?:(?:,? and |[,;] | ?/ ?){_NAME}){{2,}}+|[{HAN}¤]{{1,12}}+(?:、[{HAN}¤]{{1,12}}+){{2,}}+"
)
_ITEM = re.compile(r"(?:•(?: \S+){1,5}(?<!:)|\S+(?: \S+){0,2}(?<![:.]))$")
_CHATTER = content("well yes no ok okay sure however actually course certainly not answer result summary thanks done")


@dataclass(frozen=True)
class Found:
    text: str
    fault: str | None
    """Why it does not count."""
    is_plain: bool
    """The label stands in one piece, and at an end of the answer or in a sentence that takes up the question."""


def find_label(labels: list[str], layout: Layout, question: Question) -> Found | None:
    """The best place where the answer stands behind a label; failing that, one where it only names one."""
    sentences = layout.marked or [*layout.prose, *layout.results]
    if not layout.marked:  # a command may be the answer, where a query that names the label is not
        says_nothing = all(re.search(r":\W*$", sentence) for sentence in sentences)
        sentences += [line for line in layout.notes + layout.code if says_nothing or (" " in line and line in labels)]
    if any(len(split_sentences(label)) > 1 for label in labels):  # "Warner Bros. Pictures"
        sentences = [" ".join(sentences)]
    stance, found = _Stance(labels, sentences, question), []
    for label in labels:
        for at, span, is_whole in islice(find_places(label, sentences, question), _MAX_PLACES):
            leads = at in (0, len(sentences) - 1) or question.relevance(sentences[at]) * 2 >= len(question.topic)
            found.append(Found(sentences[at][slice(*span)], stance.fault(label, at, span), is_whole and leads))
    return min(found, key=lambda place: (place.fault is not None, not place.is_plain), default=None)


@dataclass(frozen=True)
class _Stance:
    labels: list[str]
    sentences: list[str]
    question: Question

    def fault(self, label: str, at: int, span: Span) -> str | None:
        question, sentence = self.question, self.sentences[at]
        text = f"{sentence[: span[0]][-_WINDOW:]}¤{sentence[span[1] :][:_WINDOW]}"
        verb = _NEGATED_VERB.search(text)
        did_not = verb and f" {verb[1]}" in question.text and not re.search(r"\bnot\b|n't", question.text)
        if did_not or (text.endswith("?") and "?" not in label) or _DENIES.search(text):
            return DENIED
        nearby = " ".join([*self.sentences[max(0, at - 1) : at], text, *self.sentences[at + 1 : at + 2]])
        offers = [offer[offer.lastindex or 0] for form in _ALTERNATIVES if (offer := form.search(nearby))]
        if (not all(map(self._is_accepted, offers)) and not _OTHER_NAME.search(text)) or self._is_in_list(at, text):
            return LISTED
        in_question = [neighbours(question.text, *place) for place in whole_places(label, question.text)]
        around = neighbours(sentence, *span)
        is_echo = in_question and ((around[0] and around in in_question) or REFUSAL.search(text))
        is_runner_up = _RUNNER_UP.search(text) and not re.search(r"second|third|next|runner|2nd|3rd", question.text)
        if is_echo or (is_runner_up and (in_question or question.picks_one)):
            return PASSING
        # Where several names may each be part of the answer, only a new subject is a rival.
        may_lose = question.picks_one or re.match(r"\W*(?:The )?¤", text)
        given = content(label) | (set() if in_question else content(question.text))
        squarer = (other for other in self.sentences[:_MAX_PLACES] if self._rank(other) > self._rank(sentence))
        return PASSING if may_lose and any(self._names_rival(other, given) for other in squarer) else None

    def _is_accepted(self, item: str) -> bool:
        is_part = any(item.strip("•. ") in _JOINT.split(label) for label in self.labels)
        return "¤" in item or is_part or any(any(places(label, item, self.question)) for label in self.labels)

    def _is_in_list(self, at: int, text: str) -> bool:
        """Whether it is one item of several, half or more of them not accepted, where one thing was asked for."""
        question = self.question
        items = [*takewhile(_ITEM.match, reversed(self.sentences[:at])), *takewhile(_ITEM.match, self.sentences[at:])]
        is_list = _ITEM.match(text) and len(items) > (1 if text.startswith("•") else 2)
        if not is_list or sum(question.relevance(item) >= question.relevance(text) for item in items) < 2:
            if any(len(item.split()) > 2 for item in _JOINT.split(text)) or re.search(rf"[{HAN}]{{5}}|\d", text):
                listed = next((names[0] for names in _NAMES.finditer(text) if "¤" in names[0]), "")
            else:
                listed = text
            items = [item for item in _JOINT.split(listed) if "¤" in item or content(item) - _CHATTER]
            is_address = len(items) <= 3 and question.asks_place and not re.search(" and |/", listed)
            all_did = (
                " and " in listed
                and (question.relevance(text) or " by " in text or " includ" in text)
                and not question.picks_one
            )
            is_pair = len(items) == 2 and _is_bare(listed) and ("/" in listed or question.picks_one)
            is_list = (is_pair or len(items) > 2) and not is_address and not all_did
        return bool(is_list) and not question.asks_several and sum(map(self._is_accepted, items)) * 2 <= len(items)

    def _rank(self, sentence: str) -> int:
        """How squarely a sentence answers: by its share of the question's words, or by being bare or a conclusion."""
        decides = CONCLUSION.match(sentence) or CORRECTION.match(sentence) or _is_bare(sentence)
        return len(self.question.topic) + 1 if decides else self.question.relevance(sentence)

    def _names_rival(self, sentence: str, given: set[str]) -> bool:
        is_lead_in = re.search(r"(?i)^\W*(?:i|we|let|to|first|here)\b|[:?]\W*$", sentence)
        names = [content(name) - _CHATTER for match in _NAMED.findall(sentence) for name in match]
        return any(name and name.isdisjoint(given) for name in names) and not (
            is_lead_in or self._is_accepted(sentence)
        )


def _is_bare(text: str) -> bool:
    """Names and nothing else, as in "It is Tarn Cross"."""
    return not content(" ".join(re.findall(r"\b[a-z\d]\w*", text))) and not text.startswith("•")
