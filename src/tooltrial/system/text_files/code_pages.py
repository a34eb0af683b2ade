"""Which legacy code page a text is in.

Statistical detectors confuse the Latin code pages, and the East Asian ones, on a short file. So those are told apart by
the characters that each language uses.
"""

import re

_WESTERN = ("àâçéèêëîïôœùûüÿ", "äöüßé", "áéíóúüñ", "áàâãçéêíóôõú", "àèéìòù", "åäæöøé", "áéèëïóöü")
_ALPHABETS = (
    *(("cp1252", letters) for letters in _WESTERN),
    ("cp1250", "ąćęłńóśźż"),
    ("cp1250", "áäčďéěíĺľňóôřšťúůýž"),
    ("cp1250", "áéíóöőúüű"),
    ("cp1250", "čćđšž"),
    ("cp1250", "ăâîşţ"),
    ("cp1254", "âçğıîöşûü"),
    ("cp1252", "".join(_WESTERN) + "ðþý"),
    ("mac_roman", "".join(_WESTERN)),
    ("cp850", "".join(_WESTERN)),
)
# Each standard keeps its punctuation and everyday characters in known ranges. Korean comes before Chinese, whose range
# covers its own. The number is how many characters make a chance fit unlikely.
_EVERYDAY_CODES = (
    ("cp932", 6, ((0x8140, 0x8396), (0x889F, 0x9872))),
    ("cp949", 16, ((0xA1A1, 0xA3FE), (0xB0A1, 0xC8FE))),
    ("gb18030", 8, ((0xA1A1, 0xA3FE), (0xB0A1, 0xD7F9))),
    ("cp950", 8, ((0xA140, 0xA2FE), (0xA440, 0xC67E))),
)
_OTHER_SCRIPTS = ["cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "gb18030", "cp950", "cp949"]

_PUNCTUATION = "‘’“”„«»–—…\xa0´·×÷"
_SIGNS = "€£¥¢°²³½¼¾±µ§©®™•¿¡ºª"
_SIGN_IN_WORD = re.compile(rf"[a-zA-Z][{_SIGNS}„“”«»][a-z]|[£¥¢§©®™•²³¼½¾][a-z]")
_LETTER_RUN = re.compile(rf"[^\x00-\x7f{_PUNCTUATION}]+")
_SAMPLE_LINES = 2000


def guess_code_page(data: bytes) -> str | None:
    """None where no reading is clearly the right one."""
    sample = b"\n".join([line[:2000] for line in data.splitlines() if not line.isascii()][:_SAMPLE_LINES])
    if b"\0" in sample:
        return None
    latin = (page for page, letters in _ALPHABETS if _is_written_in(sample.decode(page, "replace"), letters))
    code_page = next(latin, None) or _east_asian(data) or _other_script(data)
    return code_page if code_page and "\ufffd" not in data.decode(code_page, "replace") else None


def _is_written_in(text: str, letters: str) -> bool:
    allowed = set(letters + letters.upper() + _PUNCTUATION + _SIGNS + ("İ" if "ı" in letters else ""))
    if not all(character.isascii() or character in allowed for character in set(text)) or _SIGN_IN_WORD.search(text):
        return False
    runs = list(_LETTER_RUN.finditer(text))
    if any(_is_capital_inside_word(text, run) for run in runs):
        return False
    # In Latin script, accented letters stand among plain ones. Another script, misread, gives whole words of them.
    alone = [run for run in runs if len(run[0]) > 1 and not _touches_letter(text, run)]
    return sum(len(run[0]) for run in alone) * 3 <= sum(len(run[0]) for run in runs)


def _is_capital_inside_word(text: str, run: re.Match[str]) -> bool:
    before, after = text[run.start() - 1 : run.start()], text[run.end() : run.end() + 1]
    return run[0][0].isupper() and before.isalpha() and (before.islower() or after.islower())


def _touches_letter(text: str, run: re.Match[str]) -> bool:
    return len(run[0]) < 5 and (text[run.start() - 1 : run.start()] + text[run.end() : run.end() + 1]).lower().islower()


def _east_asian(data: bytes) -> str | None:
    for code_page, enough, ranges in _EVERYDAY_CODES:
        characters = re.findall(r"[^\x00-\x7f]", data.decode(code_page, "replace"))
        if "\ufffd" in characters:
            continue
        codes = [int.from_bytes(character.encode(code_page)) for character in characters[:5000]]
        everyday = sum(low <= code <= high for code in codes for low, high in ranges)
        if codes and everyday >= 0.97 * len(codes):
            return code_page if len(set(codes)) >= enough else None
    return None


def _other_script(data: bytes) -> str | None:
    from charset_normalizer import from_bytes

    words = b" ".join(re.findall(rb"[\x80-\xff][^\s\x00-\x2f]*", data[: 2**22])[:5000])
    readings = [reading for reading in from_bytes(words, cp_isolation=_OTHER_SCRIPTS) if reading.chaos < 0.1]
    readings.sort(key=lambda reading: reading.coherence, reverse=True)
    if not readings or len(words) < 20:
        return None
    if len(readings) > 1 and readings[0].coherence - readings[1].coherence < 0.1:
        return None
    return readings[0].encoding if readings[0].coherence >= 0.1 else None
