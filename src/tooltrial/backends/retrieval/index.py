"""An index of tools: by their words (BM25), and with embeddings also by their meaning."""

import re
from collections.abc import Sequence
from functools import lru_cache

from tooltrial.records.conditions import Retriever
from tooltrial.records.tools import ToolDefinition

_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_-]")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")  # Chinese and Japanese have no spaces
_MAX_QUERY_CHARACTERS = 2_000
_CANDIDATES = 50
_WEIGHT_OF_WORDS = 0.1
"""What the best match by words adds to a cosine: enough for a rare name that the embedding does not know."""


class ToolIndex:
    def __init__(self, texts: Sequence[str], retriever: Retriever) -> None:
        import tantivy

        fields = tantivy.SchemaBuilder().add_text_field("words", tokenizer_name="en_stem")
        self._index = tantivy.Index(fields.add_integer_field("place", stored=True).build())
        writer = self._index.writer(num_threads=1)
        for place, text in enumerate(texts):
            writer.add_document(tantivy.Document(words=_words(text), place=place))
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()
        self._vectors = None
        if retriever == "embeddings" and texts:
            from tooltrial.backends.retrieval.embeddings import embed_all

            self._vectors = embed_all(texts)

    def best(self, query: str, count: int) -> list[int]:
        """The places of the texts that fit, the best first."""
        query = _spelled_out(query[:_MAX_QUERY_CHARACTERS])
        by_words = self._by_words(query)
        if self._vectors is None:
            return list(by_words)[:count]
        from tooltrial.backends.retrieval.embeddings import cosines

        scores = cosines(self._vectors, query)
        for place, share in by_words.items():
            scores[place] += _WEIGHT_OF_WORDS * share
        return [int(place) for place in (-scores).argsort(kind="stable")[:count]]

    def _by_words(self, query: str) -> dict[int, float]:
        """Each match's score as a share of the best one's."""
        if not (words := _words(query)):
            return {}
        searcher = self._index.searcher()
        hits = searcher.search(self._index.parse_query(words, ["words"]), _CANDIDATES).hits
        return {searcher.doc(address)["place"][0]: score / hits[0][0] for score, address in hits}


def index_of(tools: Sequence[ToolDefinition], retriever: Retriever) -> ToolIndex:
    """Slow the first time that it meets these tools: call it off the event loop."""
    return _index(tuple((tool.name, tool.description, _parameters(tool)) for tool in tools), retriever)


@lru_cache(maxsize=64)
def _index(tools: tuple[tuple[str, str, str], ...], retriever: Retriever) -> ToolIndex:
    return ToolIndex([_spelled_out(f"{name}: {text} {parameters}") for name, text, parameters in tools], retriever)


def _parameters(tool: ToolDefinition) -> str:
    """Not by `tool.parameters`, whose copies would cost a search more than its ranking does."""
    fields = tool.input_schema.get("properties")
    return " ".join(fields) if isinstance(fields, dict) else ""


def _spelled_out(text: str) -> str:
    """`getHTTPStatus` and `get_http_status` are three words."""
    return _HUMP.sub(" ", text.encode(errors="replace").decode())


def _words(text: str) -> str:
    """Nothing that the query language would read as a command."""
    return " ".join(_WORD.findall(text.lower()))
