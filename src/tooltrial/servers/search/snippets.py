"""Picks the part of a page that a query is about."""

import math
import re
from collections.abc import Mapping

from tooltrial.servers.search.terms import terms_of

SNIPPET_CHARACTERS = 300
_SENTENCE = re.compile(r"\S.{0,198}?(?:[.!?](?=\s)|[。！？]|$)|\S.{0,198}(?=\s)|\S.{0,199}", re.MULTILINE)


def best_snippet(text: str, weights: Mapping[str, float]) -> str:
    """The neighbouring sentences that fit in a snippet and hold the greatest weight of query terms.

    Among equals, those that start with the best sentence win, since what follows a match tends to explain it.
    """
    if len(text) <= SNIPPET_CHARACTERS:
        return text
    sentences = [(*match.span(), weights.keys() & terms_of(match[0])) for match in _SENTENCE.finditer(text)]
    best_weight, best = (0.0, 0.0), text[:SNIPPET_CHARACTERS]
    for first, (start, end, own_terms) in enumerate(sentences):
        if not own_terms:
            continue
        held = set(own_terms)
        for _, next_end, terms in sentences[first + 1 : first + 10]:
            if next_end - start > SNIPPET_CHARACTERS:
                break
            end, held = next_end, held | terms
        # fsum, because a set's order differs between processes, and every arm must get the same snippet.
        weight = math.fsum(weights[term] for term in held), math.fsum(weights[term] for term in own_terms)
        if weight > best_weight:
            best_weight, best = weight, text[start:end]
    return best
