"""The parts that each number plays in its sentence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tooltrial.eval_functions.answers.reading.quantities import Quantity, find_quantities
from tooltrial.eval_functions.answers.reading.question import YEAR, Question
from tooltrial.eval_functions.answers.reading.words import neighbours

_WINDOW = 48
ABOUT = r"(?:(?:approx(?:imately|\.)?|about|around|roughly|nearly|exactly|just|only) ?|[~≈约]|大约)"
_LEAD_UP = re.compile(rf"(?i)(?:[ \"'(\[$€£¥₹]|\b{ABOUT}|[~约]|\b(?:still|now|also|us|you|usd|eur|gbp)\b)*$")
_OPERATOR = r"(?:[+*/÷]| x |(?<=\d)x|\b(?:plus|minus|times|(?:multiplied|divided) by|mod)\b|[加减乘除][以上去]?)"
_CUES = {
    # Each role has what ends the text before a number, and what starts the text after it.
    "operand": (
        rf"[\d)%π!](?: ?[a-z/]{{1,12}}(?<!is)){{0,2}} ?{_OPERATOR}|[\d)%] ?-|\d ?[a-z]{{1,12}} -|[a-z] ?[*÷]|[\^±√]"
        r"|[a-z] \+|\b[a-z][+/]|\bpower of|\bout of|\b(?:sqrt|log|ln|sin|cos|tan|abs)[_\d]*"
        r"|\b(?:where|with|whose|having) [\w.]{2,} ?=",
        rf"\)?(?: ?[a-z/]{{1,12}}){{0,2}}? ?{_OPERATOR} ?\(?[$€£]?(?:[-.]?\d|[π√])|\)? ?- ?[($]?\d"
        r"|[ a-z]{2,12} - \$?\d|\)? ?[+*^÷] ?[a-z(]|y\b|-digit|\(\d|! ?(?:[=≈]|is\b)"
        r"| (?:squared|cubed|factorial|to the power)\b",
    ),
    "denied": (
        r"(?:\bnot|n't|\bnever|\bnor)(?: be| equal(?: to)?)?|≠|!=|\b(?:rather than|instead of)|(?<![-=])[<>]"
        r"|(?<!no )\b(?:more|less|greater|fewer|higher|lower) than|\b(?:is|be) (?:over|under|above|below)"
        r"|不是|[大小]于",
        r" (?:is|was|would be)(?:n't| not| wrong| incorrect)\b| or (?:more|less|fewer)\b",
    ),
    "computed": (
        r"[=≈→]|等于|得到?|\b(?:equal(?:s|ing)?(?: to)?|gives?|giving|get|that makes|leaves|leaving|result(?:s|ing) in"
        r"|totall?ing|yields?|(?:down|(?:that|it|total) up|brings? (?:that|it|the \w+)|rounds?(?:ed)?(?: up)?) to)",
        r" = [a-z ]+$",
    ),
    "stated": (
        r"\b(?:is|are|was|were|be|becomes?|returned|(?:comes?|came|works?|amounts?|amounted)(?: out)? to|total of"
        r"|totals?|totall?ed|found|count|(?:stood|stands) at)|'s|[:是为]|共有?",
        r"(?: [a-z]+)? (?:in all|total|altogether|remain|left)\b| (?:is (?:the|what)|of (?:them|those) are)\b",
    ),
    "hedged": (r"\b(?:(?:could|might|may)(?: also)? be|maybe|perhaps|possibly|otherwise,?)|^\W*or|可能是", "(?!)"),
    "circumstance": (
        r"\b(?:for|in|over|after|before|with|at|per|from|of|on|by|to|among|across|than|every|each|all|the|these|those"
        r"|his|her|their|its|top|first|last|between|against|fy|fiscal)",
        "(?!)",
    ),
    "fall": (
        r"\b(?:decrease|decline|drop|fell|fall|down|loss|lost|shrank|reduction)d?(?:ped)?(?: of| by)?",
        r" (?:decrease|decline|drop|loss|lower)\b",
    ),
}
_ROLES = {role: (re.compile(rf"(?i)(?:{pre})$"), re.compile(rf"(?i){post}")) for role, (pre, post) in _CUES.items()}
_PRONOUN = re.compile(r"(?i)\b(?:no|the|this|that|which|each|any|only) one\b|\bone (?:of|can|could|by)\b")
_CLAUSES = {
    "bracketed": r"\((?:[^()]|\([^()]*+\))*+\)|\[[^\[\]]*+\]",
    "follows": r", (?:so|therefore|thus|hence)\b.*|所以.*",
    "reason": r"(?:\b(?:because|since|given|assuming|where|using|based on|calculated|of which|compared|against"
    r"|including|with(?= \w ?=)|(?:if|when|after|while|meaning|(?<=, )from|(?<=, )with)(?![^=]*= ))\b|因为|其中)"
    r".*?(?=\b(?:so|but)\b|, (?:s?he|they|it|we|the)\b|$)",
}


@dataclass(frozen=True)
class Mention:
    quantity: Quantity
    text: str
    sentence: int
    roles: set[str]


def find_mentions(sentence: str, position: int, question: Question) -> Iterator[Mention]:
    quantities = list(find_quantities(sentence))
    first_new = next((quantity.start for quantity in quantities if quantity.value not in question.given), len(sentence))
    clauses = [
        (role, clause.span())
        for role, pattern in (_CLAUSES.items() if len(quantities) > 1 else ())
        for clause in re.finditer(pattern, sentence, re.IGNORECASE)
        if role != "reason" or clause.start() > first_new
    ]
    has_asked_unit = any(not question.units.isdisjoint(quantity.units) for quantity in quantities)
    for start, quantity in zip([0, *(quantity.end for quantity in quantities)], quantities, strict=False):
        text = sentence[quantity.start : quantity.end]
        if text.casefold() != "one" or not _PRONOUN.search(sentence[max(0, quantity.start - 6) : quantity.end + 6]):
            roles = _roles(quantity, sentence, question)
            roles |= {role for role, (low, high) in clauses if low <= quantity.start < high}
            if question.relevance(sentence[start : quantity.start]):
                roles.add("named")
            if has_asked_unit and quantity.units and "asked unit" not in roles:
                roles.add("other unit")
            yield Mention(quantity, text, position, roles)


def _roles(quantity: Quantity, sentence: str, question: Question) -> set[str]:
    before = _LEAD_UP.sub("", sentence[max(0, quantity.start - _WINDOW) : quantity.start])
    after = sentence[quantity.end : quantity.end + _WINDOW]
    roles = {role for role, (pre, post) in _ROLES.items() if pre.search(before[-32:]) or post.match(after)}
    is_stated = bool(roles & {"stated", "computed"})
    is_year = YEAR.fullmatch(sentence[quantity.start : quantity.end])
    around = neighbours(sentence, quantity.start, quantity.end)
    is_copied = not is_stated and around[0] and around in question.given.get(quantity.value, ())
    is_name = around[0] in question.units and after.startswith((" is ", " was ", " has "))  # "invoice 17 is late"
    is_factor = after.startswith("x") and quantity.step == 1  # 2x, but a ratio of 2.5x
    years = YEAR.findall(f"{re.split('[,;] | and ', before)[-1]} {re.split('[,;] | and ', after)[0]}")
    named = re.search(r"\ban? (\w+) of$", before)  # "a remainder of 2", where the remainder was asked for
    found = {
        "operand": is_copied or is_name or is_factor or _is_left_to_do(quantity, question),
        "asked amount": named and question.relevance(named[1]),
        "asked year" if question.asks_year else "year": is_year and (question.asks_year or not is_stated),
        "other period": question.years and years and question.years.isdisjoint(years) and not question.asks_year,
        "asked unit": not question.units.isdisjoint(quantity.units) or 1 not in (question.scale, quantity.scale),
        "echo": quantity.value in question.given and "computed" not in roles,
        "in words": quantity.in_words,
        "leads": not before,
    }
    return roles | {role for role, is_found in found.items() if is_found}


def _is_left_to_do(quantity: Quantity, question: Question) -> bool:
    """Whether a form such as 12/5 or √144 only restates the work that was asked for."""
    parts = quantity.parts
    from_question = bool(parts) and all(part in question.given for part in parts)
    if len(parts) == 2 and abs(quantity.value) * parts[1] == parts[0]:
        asks_to_divide = re.search(r"divi[ds]|quotient|decimal|[/÷除]", question.text)
        return quantity.value.denominator == 1 or (from_question and bool(asks_to_divide))
    return from_question
