"""The local provider: BM25 over a corpus, on tantivy, with the part of each page that the query is about."""

import math
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from tantivy import DocAddress, Occur, Query

from tooltrial.servers.search.base import MAX_COUNT, Hit, Provider
from tooltrial.servers.search.corpus import BUNDLED_CORPUS
from tooltrial.servers.search.index_store import SCHEMA, open_index, terms_of
from tooltrial.system.concurrency import in_thread

SNIPPET_CHARACTERS = 300
_SENTENCE = re.compile(r"\S.{0,198}?(?:[.!?](?=\s)|[。！？]|$)|\S.{0,198}(?=\s)|\S.{0,199}", re.MULTILINE)


class LocalProvider(Provider):
    def __init__(self, corpus: str | None) -> None:
        index = open_index(Path(corpus).expanduser() if corpus else BUNDLED_CORPUS)
        self._searcher = index.searcher
        self.version = f"corpus-{index.digest}"

    async def search(self, query: str, count: int) -> list[Hit]:
        return await in_thread(partial(self.find, query, count))

    def find(self, query: str, count: int) -> list[Hit]:
        """A query is plain words; no character in it is an operator."""
        searcher = self._searcher
        frequencies = {term: searcher.doc_freq("terms", term) for term in terms_of(query)}
        weights = {term: math.log(1 + searcher.num_docs / found) for term, found in frequencies.items() if found}
        if not weights:
            return []
        any_term = Query.boolean_query(
            [(Occur.Should, Query.term_query(SCHEMA, "terms", term, index_option="freq")) for term in weights]
        )
        return [self._hit(address, weights) for address in self._ranked(any_term)[:count]]

    def _ranked(self, query: Query) -> list[DocAddress]:
        """Equal scores keep the order of the corpus."""
        scored = self._searcher.search(query, MAX_COUNT, count=False).hits
        positions = self._searcher.fast_field_values("position", [address for _, address in scored])
        order = sorted(range(len(scored)), key=lambda rank: (-scored[rank][0], positions[rank]))
        return [scored[rank][1] for rank in order]

    def _hit(self, address: DocAddress, weights: dict[str, float]) -> Hit:
        stored = self._searcher.doc(address)
        title, url, text = (bytes(stored[name][0]).decode() for name in ("title", "url", "text"))
        return Hit(title, url, best_snippet(text, weights), text)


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
