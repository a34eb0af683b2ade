"""Keeps a corpus's index in the cache folder, and builds it anew when the corpus has changed."""

import hashlib
import logging
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import tantivy
from filelock import FileLock

from tooltrial.servers.search.corpus import Document, corpus_files, read_documents
from tooltrial.servers.search.terms import ANALYZER, spaced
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
