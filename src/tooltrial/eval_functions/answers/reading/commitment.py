"""The number that a whole answer commits to. It is chosen without sight of the label, so guessing widely cannot pay."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tooltrial.eval_functions.answers.reading.claims import Claim, claim_of
from tooltrial.eval_functions.answers.reading.markup import Plain
from tooltrial.eval_functions.answers.reading.mentions import Mention, mentions_in
from tooltrial.eval_functions.answers.reading.quantities import Quantity, find_quantities
from tooltrial.eval_functions.answers.reading.question import Question
from tooltrial.eval_functions.answers.reading.sentences import Sentence, split_sentences

_MAX_FORMS = 8


@dataclass(frozen=True)
class Commitment:
    candidates: Sequence[Mention]
    """One number, or all that a hedge or a list leaves open."""
    finer_forms: Sequence[Mention] = ()
    """The same value with more digits, as in "1/3, or about 0.33"."""


def read_commitment(plain: Plain, question: Question) -> Commitment | None:
    sentences = list(split_sentences(plain.text))
    claims = _after_last_correction(list(_claims(sentences, plain, question)), sentences)
    if not claims:
        return None
    chosen = _choose(claims, sentences, question)
    candidates = _distinct([*chosen.listed, *_rivals(chosen, claims)])
    if len(candidates) > 1:
        return Commitment(candidates)
    others = [mention for mention in chosen.all_mentions if mention.is_candidate and not mention.echo]
    return Commitment(candidates, [other for other in others if _is_rounding(candidates[0].quantity, other.quantity)])


def _claims(sentences: list[Sentence], plain: Plain, question: Question) -> Iterator[Claim]:
    pending = deque(find_quantities(plain.text))
    for sentence in sentences:
        quantities = []
        while pending and pending[0].start < sentence.end:
            quantities.append(pending.popleft())
        if claim := claim_of(sentence, list(mentions_in(sentence, quantities, plain, question)), question):
            yield claim


def _after_last_correction(claims: list[Claim], sentences: list[Sentence]) -> list[Claim]:
    last_firm = max((claim.sentence.start for claim in claims if claim.is_firm), default=-1)
    start = max((s.start for s in sentences if s.start <= last_firm and s.corrects), default=0)
    return [claim for claim in claims if claim.sentence.start >= start]


def _choose(claims: list[Claim], sentences: list[Sentence], question: Question) -> Claim:
    if marked := [claim for claim in claims if claim.is_marked]:
        return next((claim for claim in reversed(marked) if claim.mention.boxed), marked[-1])
    claims = [claim for claim in claims if not claim.sentence.is_remark] or claims
    claims = [claim for claim in claims if claim.is_firm or _concludes_with(claim)] or claims
    claims = _without_checks(claims, sentences)
    last = claims[-1]
    if last.sentence.concludes:
        return last
    return _headline(claims, sentences, question) or last


def _concludes_with(claim: Claim) -> bool:
    return claim.sentence.concludes and not claim.mention.circumstance


def _without_checks(claims: list[Claim], sentences: list[Sentence]) -> list[Claim]:
    """A check works back to the question's numbers, so only a conclusion counts after one."""
    start = next((s.start for s in sentences if s.start > claims[0].sentence.start and s.checks), None)
    if start is None:
        return claims
    return [c for c in claims if c.sentence.start < start or (c.sentence.concludes and not c.mention.echo)]


def _headline(claims: list[Claim], sentences: list[Sentence], question: Question) -> Claim | None:
    """An earlier claim that is the answer, where what follows only explains it."""
    first, last = claims[0], claims[-1]
    explained = any(first.sentence.start < s.start <= last.sentence.start and s.explains for s in sentences)
    if (first.is_bare and first.sentence is sentences[0]) or (explained and first.relevance):
        return first
    bold = [claim for claim in claims if claim.mention.bold and not claim.mention.is_weak]
    if bold and bold[-1].relevance >= last.relevance and not _is_a_step(bold[-1], claims, question):
        return bold[-1]
    if question.asks_year:
        return max(claims, key=lambda claim: claim.relevance)
    best = max(reversed(claims), key=lambda claim: (claim.relevance, bool(claim.relevance) and _restates(claim)))
    is_on_topic = best.relevance * 2 >= len(question.topic) or not (last.mention.computed or last.relevance)
    return best if is_on_topic and not _is_a_step(best, claims, question) else None


def _restates(claim: Claim) -> bool:
    """Whether a plain statement takes up one of the question's numbers, as an answer does and a side fact does not."""
    return not claim.mention.computed and any(mention.echo and not mention.operand for mention in claim.all_mentions)


def _is_a_step(claim: Claim, claims: list[Claim], question: Question) -> bool:
    """Whether a later calculation goes on from this claim to a new number."""
    value = claim.mention.quantity.value
    later = [other for other in claims if other.sentence.start > claim.sentence.start]
    if any(other.mention.quantity.value == value for other in later):
        return False
    if claim.sentence.plans or (claim.mention.echo and claim.relevance < len(question.topic)):
        return True
    # Arriving at one of the question's numbers is a check, once the question has been answered.
    onward = [other for other in later if other.relevance or not (other.mention.echo and claim.relevance)]
    worked_out = [other for other in onward if other.mention.computed]
    if claim.mention.computed or claim.mention.echo:
        return bool(worked_out)
    used = [mention.quantity for other in worked_out for mention in other.all_mentions]
    return any(value in (quantity.value, *quantity.parts) for quantity in used)


def _rivals(chosen: Claim, claims: list[Claim]) -> Iterator[Mention]:
    """Numbers that the answer leaves open beside the chosen one."""
    at = next(index for index, claim in enumerate(claims) if claim is chosen)
    for index, claim in enumerate(claims):
        if index >= at or chosen.mention.hedged:
            yield from (mention for mention in claim.all_mentions if mention.hedged and mention.is_candidate)
        if abs(index - at) == 1 and chosen.is_bare and claim.is_bare and claim.mention.units == chosen.mention.units:
            yield claim.mention
    if chosen.mention.hedged:
        earlier = [*(claim.mention for claim in claims[max(0, at - 1) : at]), *chosen.all_mentions]
        yield from (m for m in earlier if m.is_candidate and m.stated and not m.computed and not m.echo)


def _distinct(mentions: list[Mention]) -> list[Mention]:
    """Without repeats, and without those that only round another."""
    by_amount = {mention.quantity.amount: mention for mention in sorted(mentions, key=lambda m: m.quantity.start)}
    unique = list(by_amount.values())
    if len(unique) > _MAX_FORMS:
        return unique
    return [m for m in unique if not any(_is_rounding(m.quantity, other.quantity) for other in unique)]


def _is_rounding(coarse: Quantity, fine: Quantity) -> bool:
    return fine.precision < coarse.precision and 0 < abs(coarse.amount - fine.amount) * 2 <= coarse.precision
