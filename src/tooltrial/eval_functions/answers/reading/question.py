"""What a question tells about its answer: the numbers that it gave, and the thing that it asks for."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from tooltrial.eval_functions.answers.reading.markup import to_plain
from tooltrial.eval_functions.answers.reading.quantities import Quantity, find_quantities
from tooltrial.eval_functions.answers.reading.sentences import split_sentences
from tooltrial.eval_functions.answers.reading.words import content_words, neighbours, unit_name

_MAX_LENGTH = 20_000
_ASKED_UNIT = re.compile(
    r"\bhow many (?:more |fewer |total |square |cubic )?([a-z]+)(?: ([a-z]+))?"
    r"|\b(?:in|to|into) (?:degrees |square |cubic )?([a-z]+)(?=[?.,)]|$)|(percent)|(how much)|(?:多少|几)([一-鿿])"
)
_ASKS_YEAR = re.compile(
    r"^\W*when\b|\bwhen (?:did|was|were|is|does|will)\b|\b(?:what|which) year\b|哪一?年|何时|什么时候"
)
_DIVISION = re.compile(r"divi[ds]|quotient|decimal|[/÷除]")


@dataclass(frozen=True)
class Question:
    text: str
    """Plain, in lower case."""
    given: dict[Fraction, set[tuple[str, str]]]
    """Each number in it, with the words on either side."""
    topic: frozenset[str]
    """The words of the sentence that asks."""
    units: frozenset[str]
    asks_year: bool

    def gave(self, quantity: Quantity) -> bool:
        return quantity.value in self.given

    def left_to_do(self, quantity: Quantity) -> bool:
        """Whether a form such as 12/5 or √144 only restates the work that was asked for."""
        if not quantity.parts:
            return False
        is_fraction = len(quantity.parts) == 2 and abs(quantity.value) * quantity.parts[1] == quantity.parts[0]
        from_question = self.gave(quantity) or all(Fraction(part) in self.given for part in quantity.parts)
        if is_fraction:
            return quantity.value.denominator == 1 or (from_question and bool(_DIVISION.search(self.text)))
        return from_question


@lru_cache(maxsize=256)
def read_question(question: str) -> Question:
    plain = to_plain(question[-_MAX_LENGTH:]).text
    given: dict[Fraction, set[tuple[str, str]]] = {}
    for quantity in find_quantities(plain):
        given.setdefault(quantity.value, set()).add(neighbours(plain, quantity.start, quantity.end))
        for part in quantity.parts:
            given.setdefault(Fraction(part), set())
    sentences = [sentence.text.casefold() for sentence in split_sentences(plain)] or [""]
    asking = next((text for text in reversed(sentences) if text.endswith("?")), sentences[-1])
    asking = asking[max(0, asking.rfind("how m"), asking.rfind(", what")) :]
    units = {unit_name(word) for match in _ASKED_UNIT.findall(asking) for word in match}
    return Question(
        text=plain.casefold(),
        given=given,
        topic=frozenset(content_words(asking)),
        units=frozenset(units - {""}),
        asks_year=bool(_ASKS_YEAR.search(asking)),
    )
