"""What a question tells about its answer: the numbers that it gave, and the thing that it asks for."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from tooltrial.eval_functions.answers.reading.layout import split_sentences
from tooltrial.eval_functions.answers.reading.markup import to_plain
from tooltrial.eval_functions.answers.reading.quantities import SUFFIXES, find_quantities
from tooltrial.eval_functions.answers.reading.words import content_words, neighbours, unit_name

YEAR = re.compile(r"(?<![\d,.$])(?:1[5-9]|20)\d\d(?!\d)")
_MAX_LENGTH = 20_000
_ASKED_UNIT = re.compile(
    r"\bhow many (?:more |fewer |total |square |cubic )?([a-z]+)(?: ([a-z]+))?"
    r"|\b(?:in|to|into) (?:degrees |square |cubic )?([a-z]+)(?=[?.,)]|$| (?:does|do|did|is|was|will)\b)"
    r"|(percent)|(how much)|(?:多少|几)([一-鿿])"
)
_ASKED_SCALE = re.compile(
    r"(?:\bin|\bhow many|\(|多少) ?(?:(?:us ?)?[$€£]|usd|eur|gbp|us dollars|units of)? ?"
    r"(thousand|[mbt]r?illion|bn|mn|[万亿]|(?<=[$€£])[kmb])(?:s?\b|(?<=[万亿]))"
)
_ASKS_YEAR = re.compile(r"^\W*when\b|\bwhen (?:did|was|were|is|does|will)\b|\b(?:what|which) year\b|哪一?年|何时|时候")
_ASKS_PLACE = re.compile(r"\b(?:where|locat|city|town|capital|state|country|place)")
_ASKS_SEVERAL = re.compile(
    r"^(?!.*\bwhich \w+[^s] ).*\b(?:are|were|list|some)\b|\bwh\w+ (?:\w+ )?\w{3,}s (?:did|do)\b|哪些"
)
_PICKS_ONE = re.compile(r"\b(?:which|most|least|best|top|(?!forest|interest)\w{3,}est|or)\b|哪|最")


@dataclass(frozen=True)
class Question:
    text: str
    """Plain, in lower case."""
    given: dict[Fraction, set[tuple[str, str]]]
    """Each number in it, with the words on either side."""
    topic: frozenset[str]
    """The words of the sentence that asks."""
    units: frozenset[str]
    scale: int
    """A million for "in USD millions"."""
    years: frozenset[str]
    asks_year: bool
    asks_place: bool
    asks_several: bool
    picks_one: bool
    """It asks for one out of a set, as "Which depot is busiest?" does."""

    def relevance(self, sentence: str) -> int:
        return len(self.topic & content_words(sentence))


@lru_cache(maxsize=256)
def read_question(question: str) -> Question:
    plain = to_plain(re.sub(r"\$(?=[ )]?[kKmMbB])", "€", question[-_MAX_LENGTH:]))  # a lone $ would pass for LaTeX
    given: dict[Fraction, set[tuple[str, str]]] = {}
    for quantity in find_quantities(plain):
        given.setdefault(quantity.value, set()).add(neighbours(plain, quantity.start, quantity.end))
        for part in quantity.parts:
            given.setdefault(Fraction(part), set())
    text = plain.casefold()
    sentences = split_sentences(text) or [""]
    asking = next((sentence for sentence in reversed(sentences) if sentence.endswith("?")), sentences[-1])
    instructions = text[text.rfind(asking) :]
    asking = asking[max(0, asking.rfind("how m"), asking.rfind(", what")) :]
    units = {unit_name(word) for match in _ASKED_UNIT.findall(instructions) for word in match}
    scales = _ASKED_SCALE.findall(instructions) or _ASKED_SCALE.findall(text)
    return Question(
        text=text,
        given=given,
        topic=frozenset(content_words(re.sub(r"\([^()]*\)", "", asking))),
        units=frozenset(units - {"", "$" if "cent" in units else ""}),
        scale=SUFFIXES.get(scales[-1], 1) if scales else 1,
        years=frozenset(YEAR.findall(text)),
        asks_year=bool(_ASKS_YEAR.search(asking)),
        asks_place=bool(_ASKS_PLACE.search(asking)),
        asks_several=(asks_several := bool(_ASKS_SEVERAL.search(asking))),
        picks_one=bool(_PICKS_ONE.search(asking)) and not asks_several,
    )
