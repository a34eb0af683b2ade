"""Whether an answer stands behind a phrase in it, or only denies it, doubts it or lists it among others."""

import re
from collections.abc import Callable

from tooltrial.eval_functions.answers.reading.sentences import Sentence
from tooltrial.eval_functions.answers.reading.words import HAN, content_words

IsAccepted = Callable[[str], bool]

_WINDOW = 160
_DENIED = re.compile(
    r"(?:(?:\bnot|n't|\bnever|\bcannot)(?: (?:be|been|in|at|by|on|from|called|named|located|actually|really)){0,3}"
    r"|\b(?:neither|nor|unlike|except|rather than|instead of|other than)|不是|不在|并非|而非|不叫)"
    r"(?: (?:a|an|the))?[ \"']*$"
    r"|(?:\b(?:do not|don't) (?:think|believe)|\bnot (?:true|the case) that|\bno evidence)(?:(?!\bbut\b)[^,;:])*$"
    r"|(?:\b(?:know|sure|say|tell|determine|confirm|verify|unclear|find) (?:if|whether)|是否)[^,;:]*$",
    re.IGNORECASE,
)
_DENIED_AFTER = re.compile(
    r"[\"']? (?:is|was|are|were)(?:(?:n't| not) (?:the|it|correct|right)| wrong| incorrect)\b|不是|不对", re.IGNORECASE
)
_NEGATED_PREDICATE = re.compile(r" (?:(?:did|does|do|is|was|has)(?: not|n't)|never) (\w+(?: \w+)?)")
_OR = r"(?:\bor\b|或者|或|还是)"
_DOUBT = r"(?:maybe|perhaps|possibly|(?:it )?(?:could|might|may)(?: also)? be|也?可能是|也许是?)"
_OTHER = r"([^,;.()]{1,40})"
_ALTERNATIVE_BEFORE = re.compile(rf"{_OTHER},? ?{_OR} ?(?:{_DOUBT} ?)?(?:in |the |a |an )*[\"']?$", re.IGNORECASE)
_ALTERNATIVE_AFTER = re.compile(
    rf"[\"']?(?:(?:[,、] ?[^,、;.()]{{1,25}}){{0,8}},? ?{_OR}|[,;.]? ?(?:but )?{_DOUBT}|\. or\b)"
    rf"(?! (?:so|more|less|simply|just|also|rather|officially|as|not|(?-i:un[a-z]+))\b) ?{_OTHER}",
    re.IGNORECASE,
)
_DOUBTED = re.compile(rf"(?<![a-z]){_DOUBT}", re.IGNORECASE)
_PHRASE = "Xx"
"""Stands in for the phrase as one name, since it may hold commas of its own."""
_NAME = r"[A-Z][\w'-]*+(?: [A-Z][\w'-]*+){0,3}+"
_LIST_JOINT = re.compile(r",? and |[,;、/] ?|和")
_NAMES = re.compile(
    rf"\b{_NAME}(?:(?:,? and |[,;] | ?/ ?){_NAME}){{2,}}+"
    rf"|[{HAN}{_PHRASE}]{{1,12}}+(?:、[{HAN}{_PHRASE}]{{1,12}}+){{2,}}+"
)
_CHATTER = re.compile(r"(?i)(?:well|yes|no|ok|okay|sure|so|however|actually|of|in|i|not|which|as)\b|\W*$")
_SHORT_ITEM = 4
_LIST_SIZE = 3


def is_denied(text: str, sentence: Sentence, start: int, end: int, question: str) -> bool:
    """Also where the phrase did not do what the question asks about."""
    predicate = _NEGATED_PREDICATE.match(text, end)
    if predicate and not re.search(r"\bnot\b|n't|\bnever\b", question):
        stems = {word[:5] for word in content_words(question)}
        if any(word[:5] in stems for word in content_words(predicate[1])):
            return True
    before = text[max(sentence.start, start - _WINDOW) : start]
    return bool(_DENIED.search(before) or _DENIED_AFTER.match(text, end))


def has_alternative(text: str, sentence: Sentence, start: int, end: int, is_accepted: IsAccepted) -> bool:
    """Whether something else is offered beside the phrase, as in "Paris or Lyon"."""
    before = text[max(sentence.start, start - _WINDOW) : start]
    offers = [_ALTERNATIVE_BEFORE.search(before), _ALTERNATIVE_AFTER.match(text, end, end + _WINDOW)]
    if any(offer and not is_accepted(offer[1]) for offer in offers):
        return True
    if text[start].isdigit() and re.search(r"\d(?:-| to )$", before):  # the end of a range
        return True
    nearby = text[max(0, start - _WINDOW) : end + _WINDOW]
    return bool(_DOUBTED.search(before[-24:])) and len(_DOUBTED.findall(nearby)) > 1


def is_in_list(text: str, start: int, end: int, is_accepted: IsAccepted, *, may_be_address: bool) -> bool:
    """Whether the phrase is one of three or more items, most of which are not accepted."""
    items = _lines_around(text, start) or _items_around(text, start, end)
    if may_be_address and len(items) == _LIST_SIZE and "\n" not in text.strip():
        return False
    return len(items) >= _LIST_SIZE and sum(map(is_accepted, items)) * 2 < len(items)


def _is_short(item: str) -> bool:
    return len(item.split()) <= _SHORT_ITEM and len(item) <= 40 and ":" not in item


def _lines_around(text: str, position: int) -> list[str]:
    """The run of short lines that holds a position."""
    earlier = text[max(0, position - _WINDOW) : position].split("\n")
    later = text[position : position + _WINDOW].split("\n")
    items = [earlier.pop() + later.pop(0)]
    if not _is_short(items[0]):
        return []
    for lines in (reversed(earlier), later):
        for line in filter(str.strip, lines):
            if not _is_short(line):
                break
            items.append(line)
    return items if len(items) >= _LIST_SIZE else []


def _items_around(text: str, start: int, end: int) -> list[str]:
    """The whole of a text that is only a list, else the run of names that holds the phrase."""
    listed = text[max(0, start - _WINDOW) : start] + _PHRASE + text[end : end + _WINDOW]
    is_terse = all(len(item.split()) <= 2 and len(item) <= 24 for item in _LIST_JOINT.split(listed))
    if not is_terse or re.search(rf"[{HAN}]{{5}}|\d", listed):
        listed = next((names[0] for names in _NAMES.finditer(listed) if _PHRASE in names[0]), "")
    return [item.replace(_PHRASE, text[start:end]) for item in _LIST_JOINT.split(listed) if not _CHATTER.match(item)]
