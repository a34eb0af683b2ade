"""The part that each number plays in its sentence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tooltrial.eval_functions.answers.reading.markup import Plain, Spans
from tooltrial.eval_functions.answers.reading.quantities import Quantity
from tooltrial.eval_functions.answers.reading.question import Question
from tooltrial.eval_functions.answers.reading.sentences import Sentence
from tooltrial.eval_functions.answers.reading.words import HAN, content_words, neighbours, unit_name

_WINDOW = 48
ABOUT = r"(?:(?:approx(?:imately|\.)?|about|around|roughly|nearly|exactly|precisely|just|only|simply) ?|[~≈约]|大约)"


def _before(cue: str) -> re.Pattern[str]:
    """A cue that leads up to a number."""
    filler = rf"(?:[ :\"'(\[]|{ABOUT}|(?:still|now|also|indeed|actually|therefore|thus|then|us|you) |US(?=\$))*+"
    return re.compile(rf"(?:{cue}){filler}[$€£¥₹]? ?$", re.IGNORECASE)


_OPERATOR = (
    r"(?:[-+*/÷]| x |(?<=\d)x|\b(?:plus|minus|times|(?:multiplied|divided) by|mod|modulo)\b|[加减乘除][以上去]?)"
)
_RIGHT_OPERAND = re.compile(
    rf"(?:[\d)%π!](?: ?[a-z/]{{1,12}}(?<!is)){{0,2}} ?(?!-){_OPERATOR}|[\d)%] ?-|\d [a-z]{{1,12}} - |[a-z] ?[*÷]|\^"
    r"|[a-z] \+ |\b[a-z] ?[+/]|±|\bpower of|\bout of|√|\b(?:sqrt|log|ln|sin|cos|tan|abs|exp|factorial)[_\d]*(?=\())"
    r" ?\(?[$€£]?$",
    re.IGNORECASE,
)
_LEFT_OPERAND = re.compile(
    rf"\)?(?: ?[a-z/]{{1,12}}){{0,2}}? ?(?!-){_OPERATOR} ?\(?[$€£]?(?:[-.]?\d|[π√])"
    r"|\)? ?- ?[($]?\d| [a-z]{1,12} - \$?\d"
    r"|\)? ?[+*^÷] ?[a-z(]|[xy]\b|-digit|\(\d|! ?(?:[=≈]|is\b|equals)"
    r"| (?:squared|cubed|factorial|raised|to the power)\b",
    re.IGNORECASE,
)
_COMPUTED = _before(r"[=≈→]|\b(?:equals?(?: to)?|gives?|yields?|get|got|leaves|leaving|results? in)|等于|得到?")
_STATED = _before(
    r"\b(?:is|are|was|were|be|becomes?|returned|returns|(?:comes?|came|works?|adds?|amounts?)(?: out| up)? to"
    r"|(?:rounds?|rounded|simplifies|evaluates|converts|reduces)(?: up| down| off)? to|(?:total|result) of|totals?"
    r"|totall?ing)|'s|:|[是为]|共有?"
)
_STATED_AFTER = re.compile(
    r"(?: [a-z]+)? (?:in (?:all|total)|total|altogether)\b| is (?:the|my|our|your|correct|right)\b", re.IGNORECASE
)
_DENIED = _before(
    r"(?:\bnot|n't|\bnever|\bcannot|\bneither|\bnor)(?: be| equal(?: to)?| get)?|≠|!=|\b(?:rather than|instead of)"
    r"|(?<!no )\b(?:more|less|greater|fewer|larger|smaller|higher|lower) than|\b(?:is|be) (?:over|under|above|below)"
    r"|(?<![-=])[<>]|不是|不等于|而非|[大小]于"
)
_DENIED_AFTER = re.compile(r" (?:is|was|would be)(?:n't| not| wrong| incorrect)\b", re.IGNORECASE)
_HEDGED = _before(
    r"\b(?:could|might|may)(?: also| well| even)? be|\b(?:maybe|perhaps|possibly)(?: it(?:'s| is))?"
    r"|^\W*or(?: it(?:'s| is))?|可能是|也许是?"
)
_CIRCUMSTANCE = _before(
    r"\b(?:for|in|over|after|before|with|at|per|from|of|on|by|to|among|across|into|than|every|each|all|the|these"
    r"|those|both|his|her|their|its|between)"
)
_AMOUNT_OF = _before(r"\ban? (\w+) of")
_PRONOUN = re.compile(r"(?i)\b(?:no|the|this|that|which|each|any|every|only|another) one$|\bone (?:of|can|could|by)\b")
_UNIT = re.compile(rf" ?(?:°|degrees? )?(?:square |cubic |more |fewer )?([{HAN}]|[a-z]+)(?: ([a-z]+))?", re.IGNORECASE)

_LEADING_CLAUSE = re.compile(
    r"\W{0,3}(?:(?:so|thus|therefore|then|and|hence),? )?(?:if|when|since|because|as|given|after|with|for|in|at|on|from"
    r"|out of|among|of|over|using|assuming|based on|according to)\b(?:[^,]|,(?=\d)){1,200},(?!\d)",
    re.IGNORECASE,
)
_CLAUSE = re.compile(
    r"(?P<reason>\b(?:because|since|given|assuming|where|using|compared|based on|as (?!a |an )|by \w+ing|i\.e\."
    r"|(?:calculat|comput|obtain|deriv)ed (?:as|by|from)|made up of|consisting|including|up from|down from"
    r"|with \w ?=)|因为|其中"
    r"|\b(?:which|that) is (?=\S+ \w+ \w)|(?<=\d): |—| - (?=[a-z]))"
    r"|(?P<condition>\b(?:if|when|after|(?<=, )with|while)\b)"
    r"|(?P<resume>\b(?:so|therefore|thus|hence|but|meaning)\b|所以|因此)|(?P<comma>[,;] )",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Mention:
    quantity: Quantity
    text: str
    operand: bool
    denied: bool
    """Negated, or only a bound."""
    computed: bool
    """The outcome of a calculation."""
    stated: bool
    """Put forward as a value: "is 8", "= 8", "8 in all"."""
    hedged: bool
    echo: bool
    """The question has the same number."""
    copied: bool
    """The question has it between the same words."""
    circumstance: bool
    """It follows a preposition or an article, as in "for 3 days"."""
    units: tuple[str, ...]
    has_asked_unit: bool
    subject: frozenset[str]
    """The words since the number before."""
    boxed: bool
    bold: bool

    @property
    def is_candidate(self) -> bool:
        return not (self.operand or self.denied or (self.copied and not self.stated and not self.boxed))

    @property
    def is_weak(self) -> bool:
        """It may be there only in passing."""
        return (self.echo or (self.quantity.in_words and not self.has_asked_unit)) and not (self.stated or self.boxed)


def mentions_in(
    sentence: Sentence, quantities: Sequence[Quantity], plain: Plain, question: Question
) -> Iterator[Mention]:
    previous_end = sentence.start
    for quantity in quantities:
        text = plain.text[quantity.start : quantity.end]
        before = plain.text[max(sentence.start, quantity.start - _WINDOW) : quantity.start]
        after = plain.text[quantity.end : min(sentence.end, quantity.end + _WINDOW)]
        if text.casefold() == "one" and (_PRONOUN.search(before + text) or _PRONOUN.match(text + after)):
            continue
        computed, echo = bool(_COMPUTED.search(before)), question.gave(quantity)
        stated = computed or bool(_STATED.search(before) or _STATED_AFTER.match(after))
        units = _units(quantity, before, after)
        yield Mention(
            quantity=quantity,
            text=text,
            operand=bool(_RIGHT_OPERAND.search(before) or _LEFT_OPERAND.match(after)) or question.left_to_do(quantity),
            denied=bool(_DENIED.search(before) or _DENIED_AFTER.match(after)),
            computed=computed,
            stated=stated or (not echo and _names_topic(before, question)),
            hedged=bool(_HEDGED.search(before)),
            echo=echo,
            copied=_is_copied(quantity, plain.text, question),
            circumstance=bool(_CIRCUMSTANCE.search(before)),
            units=units,
            has_asked_unit=not question.units.isdisjoint(units),
            subject=frozenset(content_words(plain.text[previous_end : quantity.start])),
            boxed=quantity.end - 1 in plain.boxed,
            bold=quantity.end - 1 in plain.bold,
        )
        previous_end = quantity.end


def _names_topic(before: str, question: Question) -> bool:
    """As in "a remainder of 2", where the remainder was asked for."""
    named = _AMOUNT_OF.search(before)
    return named is not None and not question.topic.isdisjoint(content_words(named[1]))


def _is_copied(quantity: Quantity, text: str, question: Question) -> bool:
    around = neighbours(text, quantity.start, quantity.end)
    return bool(around[0]) and around in question.given.get(quantity.value, ())


def _units(quantity: Quantity, before: str, after: str) -> tuple[str, ...]:
    if quantity.percent:
        return ("percent",)
    if before.endswith("$"):
        return ("dollar",)
    match = _UNIT.match(after)
    names = [unit_name(word.casefold()) for word in match.groups("")] if match else [""]
    return tuple(filter(None, names)) if names[0] else ()


def asides(sentence: Sentence, mentions: Sequence[Mention]) -> list[Spans]:
    """The parts of a sentence that only support its claim: brackets, an opening clause, and reasons that follow."""
    brackets, clauses = Spans(), Spans()
    for bracket in re.finditer(r"\((?:[^()]|\([^()]*+\))*+\)|\[[^\[\]]*+\]", sentence.text):
        brackets.add(sentence.start + bracket.start(), sentence.start + bracket.end())
    main_start = sentence.start
    if leading := _LEADING_CLAUSE.match(sentence.text):
        main_start += leading.end()
        clauses.add(sentence.start, main_start)
    claims = (m.quantity for m in mentions if m.is_candidate and (not m.is_weak or m.quantity.start == sentence.start))
    claim_end = next((claim.end for claim in claims if claim.start >= main_start), sentence.end)
    opened: re.Match[str] | None = None
    for turn in _CLAUSE.finditer(sentence.text, claim_end - sentence.start):
        if opened is None:
            opened = turn if turn.lastgroup in ("reason", "condition") else None
        elif turn["resume"] or (turn["comma"] and opened["condition"]):
            clauses.add(sentence.start + opened.start(), sentence.start + turn.start())
            opened = None
    if opened:
        clauses.add(sentence.start + opened.start(), sentence.end)
    return [brackets, clauses]
