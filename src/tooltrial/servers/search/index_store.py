"""A corpus's index: its terms, and its place in the cache, where it is built anew when the corpus has changed."""

import hashlib
import logging
import re
import shutil
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from operator import add
from pathlib import Path

import tantivy
from filelock import FileLock
from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from tooltrial.servers.search.corpus import Document, corpus_files, read_documents
from tooltrial.system.errors import InputError
from tooltrial.system.paths import cache_dir

_FORMAT = 1
"""Raise it whenever the schema, the terms or the reading of files change."""
_WRITER_BYTES = 64_000_000
_log = logging.getLogger(__name__)

SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("terms", tokenizer_name="terms", index_option="freq")
    .add_unsigned_field("position", fast=True)
    .add_bytes_field("title", stored=True)
    .add_bytes_field("url", stored=True)
    .add_bytes_field("text", stored=True)
    .build()
)
ANALYZER = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(80))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af]+")


@dataclass(frozen=True)
class OpenIndex:
    searcher: tantivy.Searcher
    """It keeps its view, even when another process replaces the index."""
    digest: str
    """Of the documents themselves, wherever they lie."""


def open_index(corpus: Path) -> OpenIndex:
    """Safe from many processes at once: one builds, and the others wait for it."""
    try:
        files = corpus_files(corpus)
        home = cache_dir("search", "indexes", _digest([str(corpus.resolve())]))
        folder = home / _digest([f"{_FORMAT} {version('tantivy')}", *(_stamp(file, corpus) for file in files)])
        with FileLock(home / "lock"):
            with suppress(OSError, ValueError):  # missing, half built or damaged
                return _open(folder)
            for stale in filter(Path.is_dir, home.iterdir()):
                shutil.rmtree(stale)
            _log.info("Indexing %s.", corpus)
            _build(folder, read_documents(corpus, files), corpus)
            return _open(folder)
    except (OSError, ValueError) as error:  # tantivy reports a full disk as a ValueError
        raise InputError(f"Cannot index {corpus}: {error}") from None


def _open(folder: Path) -> OpenIndex:
    digest = (folder / "digest").read_text()
    if not digest:
        raise ValueError("the index is not whole")
    index = tantivy.Index.open(str(folder))
    index.config_reader(reload_policy="manual")
    return OpenIndex(index.searcher(), digest)


def _build(folder: Path, documents: Iterable[Document], corpus: Path) -> None:
    folder.mkdir()
    index = tantivy.Index(SCHEMA, str(folder))
    index.config_reader(reload_policy="manual")
    index.register_tokenizer("terms", ANALYZER)
    writer = index.writer(_WRITER_BYTES, num_threads=1)
    contents, position = hashlib.sha256(), 0
    try:
        for position, document in enumerate(filter(lambda found: found.text.strip(), documents), start=1):
            entry = tantivy.Document()
            entry.add_text("terms", spaced(f"{document.title}\n{document.text}"))
            entry.add_unsigned("position", position)
            for name, value in vars(document).items():
                entry.add_bytes(name, encoded := value.encode())
                contents.update(encoded + b"\0")
            writer.add_document(entry)
        writer.commit()
    finally:
        writer.wait_merging_threads()
    if not position:
        raise InputError(f"The corpus {corpus} holds no text.")
    (folder / "digest").write_text(contents.hexdigest()[:16])  # written last: it marks the index as whole


def _stamp(path: Path, corpus: Path) -> str:
    """With the time of the last change of status, which even an edit that restores the file's date moves."""
    status = path.stat()
    return f"{path.parts[len(corpus.parts) :]} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]


def spaced(text: str) -> str:
    """The text as ANALYZER needs it: with Chinese, which has no spaces, cut into terms."""
    return text if text.isascii() else _UNSPACED.sub(_characters_and_pairs, unicodedata.normalize("NFKC", text))


def terms_of(text: str) -> list[str]:
    """English words by their stems, Chinese by single characters and pairs."""
    return ANALYZER.analyze(spaced(text))


def _characters_and_pairs(match: re.Match[str]) -> str:
    run = match[0]
    return f" {' '.join(run)} {' '.join(map(add, run, run[1:]))} "
