"""From a file's bytes to its text, and back in the same encoding."""

import codecs
import logging
import re
from dataclasses import dataclass
from pathlib import Path

from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line
from tooltrial.system.text_files.code_pages import guess_code_page

_log = logging.getLogger(__name__)

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_NOT_TEXT = {
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"PK\x03\x04": "a zip archive, not text",
    b"PAR1": "a Parquet file. Export it as JSON Lines",
    b"%PDF-": "a PDF file, not text",
    b"{\\rtf": "rich text. Save it as plain text",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as xlsx or CSV, without a password",
    b"version https://git-lfs": "a Git LFS pointer. Fetch the file itself with 'git lfs pull'",
}
_SAMPLE = 4096


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            if path.stat().st_size <= limit and len(data := file.read(limit + 1)) <= limit:
                return data
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    raise InputError(f"{path} is larger than the limit of {limit // 2**20} MiB.")


def decode(data: bytes, path: Path) -> Decoded:
    for start, kind in _NOT_TEXT.items():
        if data.startswith(start):
            raise InputError(f"{path} is {kind}.")
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    encoding = _MARKS[mark] if mark else _unmarked_encoding(data[:_SAMPLE])
    body = data[len(mark) :]
    try:
        text = body.decode(encoding)
    except UnicodeDecodeError as error:
        line = body[: error.start].decode(encoding).count("\n") + 1
        if mark or encoding != "utf-8" or _is_mostly_utf8(body):
            raise InputError(
                f"{path}, line {line}: not valid {encoding.upper()}, unlike the rest. Mend the line and save as UTF-8."
            ) from None
        encoding = _code_page(body, path, line)
        text = body.decode(encoding)
    if re.match(r"\s*```", text):
        raise InputError(f"{path} starts with a Markdown code fence. Remove the lines with ```.")
    return Decoded(text.lstrip("\ufeff"), encoding, mark)


def _unmarked_encoding(sample: bytes) -> str:
    """UTF-16 gives itself away by the zero byte beside each ASCII character."""
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) * 16 <= len(sample) or min(even, odd) * 2 > max(even, odd) or max(even, odd) < 2:
        return "utf-8"
    return "utf-16-le" if odd > even else "utf-16-be"


def _is_mostly_utf8(data: bytes) -> bool:
    """Whether lines of UTF-8 were mixed with others: no code page would read both kinds rightly."""
    lines = [line.decode(errors="replace") for line in data.splitlines() if not line.isascii()]
    valid = sum("\ufffd" not in line for line in lines)
    return valid * 10 >= len(lines)


def _code_page(data: bytes, path: Path, line: int) -> str:
    code_page = guess_code_page(data)
    if code_page is None:
        raise InputError(
            f"{path}, line {line}: the text is not UTF-8, and its encoding cannot be told for sure. "
            "Save it as UTF-8 (in Excel: 'CSV UTF-8')."
        )
    # Only what is not ASCII is shown: the rest of the line could be a secret.
    characters = "".join(dict.fromkeys(re.findall(r"[^\x00-\x7f]", data.decode(code_page))))
    _log.warning(
        "%s is not UTF-8, and was read as %s. If it does not hold the characters %s, save it as UTF-8.",
        path,
        code_page,
        one_line(characters, 20),
    )
    return code_page
