"""From text to search terms: English words by their stems, Chinese by single characters and pairs."""

import re
import unicodedata
from operator import add

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

ANALYZER = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(80))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af]+")


def spaced(text: str) -> str:
    """The text as ANALYZER needs it: with Chinese, which has no spaces, cut into terms."""
    return text if text.isascii() else _UNSPACED.sub(_characters_and_pairs, unicodedata.normalize("NFKC", text))


def terms_of(text: str) -> list[str]:
    return ANALYZER.analyze(spaced(text))


def _characters_and_pairs(match: re.Match[str]) -> str:
    run = match[0]
    return f" {' '.join(run)} {' '.join(map(add, run, run[1:]))} "
