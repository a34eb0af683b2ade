"""The one number that a sentence puts forward, with the others that it lists beside it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tooltrial.eval_functions.answers.reading.mentions import ABOUT, Mention, asides
from tooltrial.eval_functions.answers.reading.question import Question
from tooltrial.eval_functions.answers.reading.sentences import Sentence
from tooltrial.eval_functions.answers.reading.words import WORD, content_words

_LIST_GAP = re.compile(
    r"[\"')]?(?: ?(?!(?:or|and|to|is|in|on|at|for|of|by|with|per|from|over|after|than|as|are|was)\b|的)"
    r"[^\W\d]{1,12}| ?°[CF]?)??"
    r"(?P<joint>[,;]? ?(?:or\b|and\b|to\b|或者?|还是|[和到至~])|[,;、]| (?=$))"
    rf"(?: |maybe|perhaps|possibly|else|even|{ABOUT}|(?:it|the answer)(?:'s| is| \w+ be)|x_?\d? ?=|[\"'($€£])*+",
    re.IGNORECASE,
)
_MAX_GAP = 60


@dataclass(frozen=True)
class Claim:
    sentence: Sentence
    mention: Mention
    listed: Sequence[Mention]
    """The mention and those in one list or range with it."""
    all_mentions: Sequence[Mention]
    is_marked: bool
    """Boxed, or called the answer."""
    is_bare: bool
    """The sentence is the number, with at most a unit."""
    relevance: int
    """How many of the question's words the sentence repeats."""

    @property
    def is_firm(self) -> bool:
        return not self.mention.is_weak or self.is_marked or self.is_bare or self.mention.bold


def claim_of(sentence: Sentence, mentions: Sequence[Mention], question: Question) -> Claim | None:
    usable = [mention for mention in mentions if mention.is_candidate]
    if not usable or sentence.is_question or sentence.is_call:
        return None
    zones = asides(sentence, mentions)

    def is_aside(mention: Mention) -> bool:
        return any(mention.quantity.start in zone for zone in zones)

    def follows_mark(mention: Mention) -> bool:
        return sentence.answer_from is not None and mention.quantity.start >= sentence.start + sentence.answer_from

    finalists = _narrow(
        usable,
        lambda mention: mention.boxed,
        follows_mark,
        lambda mention: question.asks_year and _is_year(mention),
        lambda mention: not mention.is_weak or mention.bold or not is_aside(mention),
        lambda mention: not is_aside(mention) and not (mention.is_weak and mention.circumstance),
        lambda mention: not mention.is_weak or mention.quantity.start == sentence.start,
        lambda mention: mention.bold,
        lambda mention: mention.stated or mention.has_asked_unit,
        lambda mention: mention.stated or not mention.circumstance,
    )
    if any(mention.has_asked_unit for mention in finalists):
        finalists = [mention for mention in finalists if mention.has_asked_unit or not mention.units]
    chosen = _break_tie(finalists, question)
    peers = [m for m in mentions if not m.operand and not m.denied and is_aside(m) == is_aside(chosen)]
    other_words = len(WORD.findall(sentence.text)) - len(WORD.findall(chosen.text))
    return Claim(
        sentence=sentence,
        mention=chosen,
        listed=_listed_with(chosen, peers, sentence),
        all_mentions=mentions,
        is_marked=chosen.boxed or follows_mark(chosen),
        is_bare=len(mentions) == 1 and other_words <= 2 and not chosen.subject and not chosen.computed,
        relevance=len(question.topic & content_words(sentence.text)),
    )


def _narrow(mentions: list[Mention], *preferences: Callable[[Mention], bool]) -> list[Mention]:
    """Apply each preference in turn, unless it would leave nothing."""
    for preferred in preferences:
        mentions = list(filter(preferred, mentions)) or mentions
    return mentions


def _is_year(mention: Mention) -> bool:
    return len(mention.text) == 4 and mention.text.isdigit()


def _break_tie(finalists: list[Mention], question: Question) -> Mention:
    """A calculation ends in its result. Of plain statements, take the one about what was asked."""
    if finalists[-1].computed or not finalists[-1].subject - {"round", "rounded", "approximately", "roughly"}:
        return finalists[-1]
    in_order = finalists if question.asks_year else reversed(finalists)
    return max(in_order, key=lambda mention: len(mention.subject & question.topic))


def _listed_with(chosen: Mention, peers: list[Mention], sentence: Sentence) -> list[Mention]:
    first = last = next(index for index, mention in enumerate(peers) if mention is chosen)
    while first > 0 and _are_joined(peers[first - 1], peers[first], sentence):
        first -= 1
    while last + 1 < len(peers) and _are_joined(peers[last], peers[last + 1], sentence):
        last += 1
    return peers[first : last + 1]


def _are_joined(left: Mention, right: Mention, sentence: Sentence) -> bool:
    if right.quantity.start - left.quantity.end > _MAX_GAP:
        return False
    gap = sentence.text[left.quantity.end - sentence.start : right.quantity.start - sentence.start]
    link = _LIST_GAP.fullmatch(gap)
    if link is None:
        return False
    if left.units and right.units and left.units[0] != right.units[0]:  # "120 minutes, or 2 hours"
        return False
    joint = link["joint"].strip(",;、 ").casefold()
    if joint == "to":  # "from 5 to 8" is a change where 5 was given
        return not left.echo
    if not joint:  # "8 apples, 3 of them red"
        following = sentence.text[right.quantity.end - sentence.start :][:5]
        return bool(right.units or not left.units) and not following.startswith((" of ", " is ", " for ", " per "))
    return True
