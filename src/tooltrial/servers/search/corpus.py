"""Reads a corpus: a folder of text, Markdown and HTML, or a JSON Lines file."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path

from tooltrial.system.errors import InputError
from tooltrial.system.text_files.decoding import decode, read_bytes

BUNDLED_CORPUS = Path(__file__).with_name("corpus.jsonl")
MAX_DOCUMENT_BYTES = 16 * 2**20
_HTML, _JSON_LINES = (".html", ".htm"), (".jsonl", ".ndjson")
_PAGES = (".txt", ".md", ".markdown", *_HTML)
_HEADING = re.compile(r"\s*(?:---\n.*?\n---\s*)?#{1,6} +([^\n]+)", re.DOTALL)


@dataclass(frozen=True)
class Document:
    title: str
    url: str
    text: str


def corpus_files(corpus: Path) -> list[Path]:
    """In a fixed order. Hidden files, and folders behind links, are passed over."""
    if corpus.is_file() and corpus.suffix.lower() in (*_JSON_LINES, *_PAGES):
        return [corpus]
    if not corpus.is_dir():
        problem = "is neither a folder nor a .jsonl file" if corpus.exists() else "does not exist"
        raise InputError(f"The corpus {corpus} {problem}.")
    files = []
    for folder, subfolders, names in os.walk(corpus, onerror=_refuse_unreadable):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        pages = [Path(folder, name) for name in sorted(names) if name.lower().endswith(_PAGES) and name[0] != "."]
        files += [page for page in pages if page.is_file()]
    if not files:
        raise InputError(f"The corpus {corpus} has no {', '.join(_PAGES)} file. For JSON Lines, name the file itself.")
    return files


def read_documents(corpus: Path, files: list[Path]) -> Iterator[Document]:
    for path in files:
        if path.suffix.lower() in _JSON_LINES:
            yield from _rows(path)
        else:
            yield _page(path, path.name if path == corpus else path.relative_to(corpus).as_posix())


def _refuse_unreadable(error: OSError) -> None:
    raise InputError(f"Cannot read {error.filename}: {error.strerror}.")


def _rows(path: Path) -> Iterator[Document]:
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_DOCUMENT_BYTES + 1), b""), start=1):
            if len(line) > MAX_DOCUMENT_BYTES:
                raise InputError(f"{path}, line {number} is over the limit of {MAX_DOCUMENT_BYTES // 2**20} MiB.")
            if line.strip():
                yield _row(line, path, number)


def _row(line: bytes, path: Path, number: int) -> Document:
    try:
        row = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}, line {number} is not JSON in UTF-8: {error}") from None
    if not isinstance(row, dict) or not isinstance(row.get("text"), str):
        raise InputError(f'{path}, line {number} must be an object with a "text" string, and may have "title", "url".')
    fields = (row.get("title") or "", row.get("url") or f"{path.name}#{number}", row["text"])
    return Document(*(_encodable(str(field)) for field in fields))


def _page(path: Path, url: str) -> Document:
    text, title = _read(path).replace("\r\n", "\n"), ""
    if path.suffix.lower() in _HTML:
        page = _HtmlText()
        page.feed(text)
        page.close()
        title, text = " ".join("".join(page.title).split()), re.sub(r"\s*\n\s*", "\n", "".join(page.parts))
    elif heading := _HEADING.match(text[:4000]):
        title = heading[1].strip()
    return Document(_encodable(title or path.stem), _encodable(url), text.strip())


def _read(path: Path) -> str:
    data = read_bytes(path, MAX_DOCUMENT_BYTES)
    if b"\0" not in data:  # else it is UTF-16
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    return decode(data, path).text


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


class _HtmlText(HTMLParser):
    """What a reader of the page sees."""

    _UNSEEN = frozenset({"script", "style", "template", "noscript", "svg", "title"})
    _INLINE = frozenset({"a", "abbr", "b", "code", "em", "font", "i", "mark", "small", "span", "strong", "sub", "sup"})

    def __init__(self) -> None:
        super().__init__()
        self.title: list[str] = []
        self.parts: list[str] = []
        self._inside: str | None = None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in self._UNSEEN:
            self._inside = self._inside or tag
        elif tag not in self._INLINE:
            self.parts.append(" " if tag in ("td", "th") else "\n")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._inside:
            self._inside = None
        elif tag not in self._INLINE and tag not in ("td", "th"):
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        if self._inside is None:
            self.parts.append(re.sub(r"\s+", " ", data))
        elif self._inside == "title":
            self.title.append(data)
