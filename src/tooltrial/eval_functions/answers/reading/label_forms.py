"""The shorter ways of saying a text label that lose nothing of it."""

import re
from collections.abc import Iterator

from tooltrial.eval_functions.answers.reading.passage import Passage, Span, passage_of

_LEAD_IN = re.compile(
    r"^(?:(?:in|at|on|by|to|from|during|around|about|approximately|roughly|typically|usually|an?|An?),? )+(?=\S)"
    r"|^(?:President|General|Senator|Captain|Professor|Prof\.|Doctor|Dr\.?|Mr\.?|Mrs\.?|Ms\.?|Sir|Dame) (?=\S+ \S)"
)
_GLOSS = re.compile(r"(?P<term>.*\S) \((?P<gloss>[^()]+)\)")
_PERSON = re.compile(r"[^\W\d_][\w.'-]*(?: [^\W\d_][\w.'-]*){1,3}")
_PLACE_WITHIN = re.compile(r",| in ")
_ASKS_WHO = re.compile(r"\b(?:who|whom|whose)\b|\bwhich (?:president|person|author|actor|scientist)")


def places_of(label: str, answer: Passage, question: str) -> Iterator[Span]:
    """Where the answer has the label, in any of its forms."""
    for form in _forms(label):
        yield from answer.places(form)
        if _is_person(form, question):
            yield from answer.places_of_name(form)
        yield from _conjuncts(form, answer)
        yield from _short_answer(form, answer, question)


def _forms(label: str) -> list[str]:
    forms = [label, _LEAD_IN.sub("", label)]
    if glossed := _GLOSS.fullmatch(forms[-1]):
        forms.append(glossed["term"])
        if glossed["gloss"].isupper() and len(glossed["gloss"]) > 2:
            forms.append(glossed["gloss"])
    return list(dict.fromkeys(forms))


def _is_person(label: str, question: str) -> bool:
    is_name = _PERSON.fullmatch(label) and all(word[0].isupper() for word in label.split())
    return bool(is_name and _ASKS_WHO.search(question)) and len(passage_of(label).written) > 1


def _conjuncts(label: str, answer: Passage) -> Iterator[Span]:
    """A pair, such as "Ann and Bob", in the other order."""
    parts = label.split(" and ")
    if len(parts) == 2 and all(parts) and "," not in label:
        yield from answer.places(f"{parts[1]} and {parts[0]}")


def _short_answer(label: str, answer: Passage, question: str) -> Iterator[Span]:
    """The heart of the label, in an answer that adds nothing else: "Nixon", but not "Pat Nixon"."""
    wanted, given = passage_of(label), passage_of(question).content
    said = answer.content - given
    if not said or not said <= wanted.content:
        return
    hearts = [wanted.content - given]
    if _is_person(label, question):
        hearts.append({wanted.tokens[-1].key})
    if question.startswith("where"):
        hearts.append(passage_of(_PLACE_WITHIN.split(label)[0]).content)
    if re.fullmatch(r"[\d.,]+ ?[^\W\d]+", label) and len(wanted.tokens) == 2:  # a number and its unit
        hearts.append({wanted.tokens[0].key})
    places = [token for token in answer.tokens if token.key in said]
    in_order = [token.key for token in places] == [token.key for token in wanted.tokens if token.key in said]
    if in_order and said != wanted.content and any(heart and heart <= said for heart in hearts):
        yield places[0].start, places[-1].end
