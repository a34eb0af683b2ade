"""Numbers written in English words and in Chinese numerals."""

import re
from decimal import Decimal
from fractions import Fraction


def _counted(words: str, start: int, step: int = 1) -> dict[str, int]:
    return {word: start + step * index for index, word in enumerate(words.split())}


_SMALL = _counted(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen",
    0,
)
_TENS = _counted("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
ORDINALS = _counted(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
    1,
)
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_PARTS = {"half": 2, "halve": 2, "quarter": 4} | {word: size for word, size in ORDINALS.items() if 3 <= size <= 10}

_DIGIT = f"(?:{'|'.join(list(_SMALL)[:10])})"
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[- ]{_DIGIT}\b)?|{'|'.join(_SMALL)})\b"
_BELOW_1000 = rf"(?:(?:{_BELOW_100}|a) hundred\b(?:(?: and)? {_BELOW_100})?|{_BELOW_100})"
_LARGE = r"(?:thousand|million|billion|trillion)\b"
_WHOLE = rf"(?:{_BELOW_1000}|a(?= {_LARGE}))(?: {_LARGE}(?:(?:,| and)? {_BELOW_1000})?){{0,4}}"
_PART = rf"(?:{'|'.join(_PARTS)})s?\b"
ENGLISH = (
    rf"\b(?:(?:{_WHOLE} and )?(?:{_DIGIT}[- ]{_PART}|a half\b|a quarter\b)|half\b"
    rf"|{_WHOLE}(?: point(?: {_DIGIT}\b){{1,20}}(?: {_LARGE})?)?)"
)

_CHINESE_DIGITS = _counted("零 一 二 三 四 五 六 七 八 九", 0) | {"〇": 0, "两": 2, "兩": 2}
CHINESE_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_NUMERAL = "".join(_CHINESE_DIGITS)
_SCALE = "".join(CHINESE_SCALES)
_CHINESE_WHOLE = rf"[{_NUMERAL}十][{_NUMERAL}{_SCALE}]{{0,30}}"
_CHINESE_DECIMAL = rf"{_CHINESE_WHOLE}(?:点[{_NUMERAL}]{{1,20}}[万亿]?)?"
_MIXED = r"(?:\d{1,12}(?:\.\d{1,12})? ?[百千万萬亿億]{1,3}){1,4}(?:\d{1,4}(?![\d.]))?"
# Words in which a numeral is no number, such as "in all", "triangle" and "to round".
_IDIOMS = "一[共下些样般起定直致切旦切]|十分(?![之钟])|四舍五入|[三四五六][角边]|二次|零下|两者"
CHINESE = (
    rf"(?:(?:{_CHINESE_WHOLE}|[百千万])分之(?:{_CHINESE_DECIMAL}|\d{{1,12}}(?:\.\d{{1,12}})?)|{_MIXED}"
    rf"|(?<![统唯之万同每这那进])(?<!四舍)(?!{_IDIOMS}){_CHINESE_DECIMAL})"
)


def english_value(text: str) -> Fraction:
    """The value of words that ENGLISH matched."""
    words = re.findall("[a-z]+", text.casefold())
    if part := _PARTS.get(words[-1].removesuffix("s")):
        count = _SMALL.get(words[-2], 1) if len(words) > 1 else 1
        return _english_whole(words[:-2]) + Fraction(count, part)
    if "point" not in words:
        return Fraction(_english_whole(words))
    point = words.index("point")
    digits = "".join(str(_SMALL[word]) for word in words[point + 1 :] if word in _SMALL)
    return (_english_whole(words[:point]) + Fraction(f"0.{digits}")) * SCALES.get(words[-1], 1)


def _english_whole(words: list[str]) -> int:
    total = group = 0
    for word in words:
        if word == "hundred":
            group = (group or 1) * 100
        elif word in SCALES:
            total, group = total + (group or 1) * SCALES[word], 0
        else:
            group += _SMALL.get(word, 0) + _TENS.get(word, 0)
    return total + group


def chinese_value(text: str) -> Fraction:
    """The value of numerals that CHINESE matched."""
    if "分之" in text:
        below, above = text.split("分之")
        return chinese_value(above) / (chinese_value(below) or 1)
    if "点" in text:
        whole, decimals = text.split("点")
        return (chinese_value(whole) + Fraction(f"0.{_digits(decimals)}")) * CHINESE_SCALES.get(text[-1], 1)
    if all(sign in _CHINESE_DIGITS for sign in text):  # digit by digit, as in a year
        return Fraction(_digits(text))
    return _scaled(re.findall(r"[\d.]+|\S", text))


def _digits(numerals: str) -> str:
    return "".join(str(_CHINESE_DIGITS[sign]) for sign in numerals if sign in _CHINESE_DIGITS)


def _scaled(signs: list[str]) -> Fraction:
    if not signs:
        return Fraction(0)
    at = max(range(len(signs)), key=lambda index: (CHINESE_SCALES.get(signs[index], 0), index))
    if signs[at] not in CHINESE_SCALES:
        return Fraction(Decimal(_CHINESE_DIGITS.get(signs[-1], signs[-1])))
    scale, rest = CHINESE_SCALES[signs[at]], signs[at + 1 :]
    shortened = len(rest) == 1 and rest[0] in _CHINESE_DIGITS  # 一万五 is 15,000
    return (_scaled(signs[:at]) or 1) * scale + _scaled(rest) * (scale // 10 if shortened else 1)
