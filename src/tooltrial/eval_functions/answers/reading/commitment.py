"""The number that a whole answer commits to. It is chosen without sight of the label, so guessing widely cannot pay."""

import re
from dataclasses import dataclass
from itertools import pairwise

from tooltrial.eval_functions.answers.reading.layout import CONCLUSION, CORRECTION, REFUSAL, Layout
from tooltrial.eval_functions.answers.reading.mentions import ABOUT, Mention, find_mentions
from tooltrial.eval_functions.answers.reading.quantities import Quantity, find_quantities
from tooltrial.eval_functions.answers.reading.question import Question
from tooltrial.eval_functions.answers.reading.words import WORD, content_words

WEIGHTS = {
    "asked year": 12, "bare": 10, "bold": 6, "concludes": 6, "asked amount": 4, "asked unit": 4, "named": 4,
    "stated": 3, "takes up": 3, "on topic": 3, "computed": 2, "follows": 2, "leads": 2, "last": 2, "goes on": 1,
    "opens": 1, "plans": -2, "used": -2, "circumstance": -3, "in words": -4, "other period": -5, "shown": -6,
    "year": -8, "reason": -8, "bracketed": -8, "other unit": -10, "gloss": -12, "overtaken": -13, "support": -16,
    "note": -16,
}  # fmt: skip
"""What each role says for a number's being the answer; benchmarks/grading/fit_weights.py fits these."""
_CLOSE_CALL = 3
_MAX_FORMS = 8
_ASIDES = {"support", "gloss", "bracketed", "reason", "shown", "note"}
_OPENINGS = {
    "goes on": re.compile(r"(?i)\W*(?:step|then|now|next|after(?:wards)?|later|that leaves|adding|subtracting)\b"),
    "plans": re.compile(r"(?i)\W*(?:step|first|to|let|we)\b"),
    "gloss": re.compile(
        r"(?i)\W*(?:note\b|please\b|for (?:reference|comparison|context|example)|in other words|注[:意]|因为"
        r"|because(?!.*, )|(?:this|that|it)(?:'s| is| was) (?:because|based|calculated|found\b|[\d.]+% of)"
        r"|(?:this|that) (?:\w+ )?(?:uses|assumes|counts|includes|excludes|indicates|suggests))|\([^()]*\)\.?$"
    ),
}
_SUPPORT = re.compile(
    r"(?i)\W*(?:(?:to|let's|let me|we can|double)[ -])?(?:check|verif|confirm|proof\b|验证|解释|this makes sense"
    r"|indeed|here(?:'s| is| are) (?:how|why|the)|(?:explanation|reasoning|calculation|breakdown|working):)"
)
_LIST_GAP = re.compile(
    r"(?i)[\"')]?(?: ?(?!(?:or|and|to|is|in|on|at|for|of|by|with|per|from|than|as|are|was)\b|的)[^\W\d]{1,12})??"
    r"(?:[,;]? ?\(?(?:(?P<choice>or\b|maybe|或者?|还是)|and\b|to\b|[和到至~])|[,;、]| /| (?=$))"
    rf"(?: |maybe|perhaps|possibly|{ABOUT}|(?:it|the answer)(?:'s| is| \w+ be)|x_?\d? ?=|[\"'($€£])*+"
)


@dataclass(frozen=True)
class Commitment:
    candidates: list[Mention]
    """One number, or all that a hedge or a list leaves open."""
    finer_forms: list[Mention]
    """The same value with more digits, as in "1/3, or about 0.33"."""
    other_readings: list[Mention]
    """What came close to being taken for the answer."""


def read_mentions(layout: Layout, question: Question) -> tuple[list[Mention], list[str]]:
    """The numbers of the marked part, or else of the whole answer; and the sentences that they are in."""
    mentions = _weighed(layout.marked, layout, question)
    if layout.has_line or any(map(is_candidate, mentions)):
        return mentions, layout.marked
    sentences = layout.prose + ([] if any(map(REFUSAL.search, layout.prose)) else layout.results + layout.notes)
    return _weighed(sentences, layout, question), sentences


def read_commitment(layout: Layout, question: Question) -> Commitment | None:
    mentions, sentences = read_mentions(layout, question)
    candidates = list(filter(is_candidate, mentions))
    if not candidates:
        return None
    chosen = max(candidates if question.asks_year else reversed(candidates), key=weight)
    if REFUSAL.match(sentences[-1]) and not chosen.roles & {"on topic", "concludes", "opens"}:
        return None  # working that came to nothing
    left_open = list({m.quantity.amount: m for m in _left_open(chosen, mentions, sentences)}.values())
    if len(left_open) <= _MAX_FORMS:
        left_open = [m for m in left_open if not any(_rounds(m.quantity, other.quantity) for other in left_open)]
    beside = [m for m in candidates if m.sentence == chosen.sentence and "echo" not in m.roles and len(left_open) == 1]
    finer = [mention for mention in beside if _rounds(left_open[0].quantity, mention.quantity)]
    return Commitment(left_open, finer, [m for m in candidates if weight(chosen) - weight(m) <= _CLOSE_CALL])


def weight(mention: Mention) -> int:
    return sum(WEIGHTS.get(role, 0) for role in mention.roles)


def is_candidate(mention: Mention) -> bool:
    return mention.roles.isdisjoint({"operand", "denied", "corrected"})


def _weighed(sentences: list[str], layout: Layout, question: Question) -> list[Mention]:
    """Every number, with the roles that it has from its sentence and from its place in the answer."""
    mentions: list[Mention] = []
    bold, section = {quantity.value for quantity in find_quantities(layout.bold)}, set()
    relevances = list(map(question.relevance, sentences))
    most = max(relevances, default=0)
    for at, sentence in enumerate(sentences):
        found = list(find_mentions(_asserted(sentence), at, question))
        is_bare = len(found) == 1 and len(WORD.findall(sentence.replace(found[0].text, ""))) <= 2
        is_bare = is_bare and not content_words(sentence[: found[0].quantity.start])
        concludes = CONCLUSION.match(sentence) or (is_bare and sentence[0] != "•" and layout.prose[-1:] == [sentence])
        answers = (m for m in mentions[-_MAX_FORMS:] if is_candidate(m) and "echo" not in m.roles)
        if (_SUPPORT.match(sentence) or (at == 1 and sentence.startswith("First,"))) and any(answers):
            section = {"support"}
        elif concludes:
            section = set()
        for mention in mentions if CORRECTION.match(sentence) and re.search(r"\d", "".join(sentences[at:])) else ():
            mention.roles.add("corrected")
        roles = {role: opening.match(sentence) for role, opening in _OPENINGS.items()} | {
            "opens": not at and not sentence.startswith("•"),
            "bare": is_bare,
            "concludes": concludes,
            "on topic": relevances[at] == most > 0,
            "takes up": relevances[at] and any("echo" in m.roles for m in found),
            "shown": sentence in layout.results,
            "note": sentence in layout.notes,
        }
        for mention in found:
            mention.roles.update(section, filter(roles.get, roles), ["bold"] * (mention.quantity.value in bold))
        mentions += found
        if not at and relevances[0] * 2 > len(question.topic) and _is_headline(found, " ".join(sentences[1:])):
            section = {"support"}
    _mark_steps(mentions)
    return mentions


def _is_headline(mentions: list[Mention], rest: str) -> bool:
    """Whether an opening sentence gives a number that the list or the sums after it do not go on from."""
    plain = [m for m in mentions if is_candidate(m) and m.roles.isdisjoint({"echo", "plans", "year"})]
    is_step = any("computed" in m.roles for m in mentions) or any(m.text.split()[0] in rest for m in plain)
    return bool(plain and re.search("[•=]", rest)) and not is_step


def _asserted(sentence: str) -> str:
    """Nothing of a question, and of a refusal only what comes before it, unless it goes on to an answer."""
    refusal = REFUSAL.search(sentence)
    if refusal and not re.search(r"\b(?:but|so(?! I can))\b|[=≈;]", sentence[refusal.end() :]):
        return sentence[: refusal.start()]
    return "" if sentence.endswith("?") else sentence


def _mark_steps(mentions: list[Mention]) -> None:
    """Marks what later working goes on from, or goes past; and the last number and result."""
    used, has_result, is_last = set(), False, True
    for mention in reversed(mentions):
        roles, is_main = mention.roles, mention.roles.isdisjoint(_ASIDES)
        if "operand" in roles:
            used |= {mention.quantity.value, *mention.quantity.parts}
        elif is_candidate(mention):
            found = {"used": mention.quantity.value in used, "overtaken": has_result, "last": is_last and is_main}
            roles.update(filter(found.get, found) if "asked year" not in roles else ())
            has_result |= is_main and bool(roles & {"computed", "goes on", "concludes"}) and "echo" not in roles
            is_last &= not is_main or ("echo" in roles and "stated" not in roles)


def _left_open(chosen: Mention, mentions: list[Mention], sentences: list[str]) -> list[Mention]:
    """The chosen number, with those in one list or range with it, and those that the answer offers in its place."""
    peers = [m for m in mentions if m.sentence == chosen.sentence and "denied" not in m.roles]
    runs = [peers[:1]]
    for left, right in pairwise(peers):
        if not _are_joined(left, right, sentences[chosen.sentence]):
            runs.append([])
        runs[-1].append(right)
    listed = next(run for run in runs if chosen in run)
    units = ((), chosen.quantity.units[:1])
    for other in filter(is_candidate, mentions):
        is_beside = abs(other.sentence - chosen.sentence) <= 1 and other.roles.isdisjoint({"computed", "echo", "shown"})
        is_twin = "bare" in chosen.roles & other.roles and chosen.quantity.units == other.quantity.units
        is_guess = "hedged" in other.roles and other.quantity.units[:1] in units and other.sentence >= chosen.sentence
        if is_guess or (is_beside and (is_twin or "hedged" in chosen.roles)):
            listed.append(other)
    return listed


def _are_joined(left: Mention, right: Mention, sentence: str) -> bool:
    link = _LIST_GAP.fullmatch(sentence[left.quantity.end : right.quantity.start][:60])
    units = left.quantity.units[:1], right.quantity.units[:1]
    if link is None or (all(units) and units[0] != units[1]):  # "120 minutes, or 2 hours"
        return False
    if " to " in link[0]:  # "from 5 to 8" is a change
        return "echo" not in left.roles and not re.search(r"(?<!ranges )from \W?$", sentence[: left.quantity.start])
    is_detail = (units[0] and not units[1]) or re.match(r" (?:of|is|in|for) ", sentence[right.quantity.end :])
    return bool(link["choice"]) or not (is_detail or right.roles & {"operand", "computed"})


def _rounds(coarse: Quantity, fine: Quantity) -> bool:
    step, finer_step = (quantity.step / (100 if quantity.percent else 1) for quantity in (coarse, fine))
    return finer_step < step and 0 < abs(coarse.amount - fine.amount) * 2 <= step
