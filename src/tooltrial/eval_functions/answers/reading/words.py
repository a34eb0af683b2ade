"""Words and units, reduced so that their forms compare equal."""

import re
from fractions import Fraction

HAN = "\u3040-\u30ff\u3400-\u9fff"
"""Scripts without spaces, in which each character counts as a word."""
WORD = re.compile(rf"[{HAN}]|[^\W\d_{HAN}]+")

_FUNCTION_WORDS = """
    a an the of in on at to for from by with as and or but if so than then that this these those there here it its
    he she they we you i his her their our your my him them is are was were be been being am do does did has have had
    will would can could should may might must what which who whom whose when where why how many much s t into
    each per about find calculate compute please give tell me 的 是 了 在 和 有 多 少 什 么 哪 谁 几 个 为
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())

_MEASURES = [
    {"meter m metre": "1", "kilometer km kilometre": "1000", "centimeter cm centimetre": ".01", "millimeter mm": ".001"}
    | {"mile mi": "1609.344", "foot ft feet": ".3048", "inch": ".0254", "yard yd": ".9144"},
    {"gram g": "1", "kilogram kg": "1000", "milligram mg": ".001", "tonne": "1e6", "pound lb": "453.59237"},
    {"second sec": "1", "millisecond ms": ".001", "minute min": "60", "hour h hr": "3600", "day": "86400"},
    {"liter l litre": "1", "milliliter ml millilitre": ".001"},
    {"kilobyte kb": "1", "megabyte mb": "1e3", "gigabyte gb": "1e6", "terabyte tb": "1e9"},
    {"cent ¢": "1", "dollar": "100"},
]
_SIZES = [{names.split()[0]: Fraction(size) for names, size in units.items()} for units in _MEASURES]
_UNIT_NAMES = {name: names.split()[0] for units in _MEASURES for names in units for name in names.split()}
_UNIT_NAMES |= {"f": "fahrenheit", "c": "celsius", "k": "kelvin", "rad": "radian", "how much": "$"}


def stem(word: str) -> str:
    """Without a plural ending."""
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("ches", "shes", "xes", "sses", "oes")):
        return word[:-2]
    return word[:-1] if len(word) > 2 and word.endswith("s") and not word.endswith("ss") else word


def content_words(text: str) -> set[str]:
    return {stem(word) for word in WORD.findall(text.casefold()) if word not in FUNCTION_WORDS}


def unit_name(word: str) -> str:
    """One name for a unit's spellings; empty for a word that cannot be a unit."""
    return "" if word in FUNCTION_WORDS and word != "个" else _UNIT_NAMES.get(stem(word), stem(word))


def unit_ratio(unit: str, other: str) -> Fraction | None:
    """How many of the other unit make one; None where they do not measure the same thing."""
    return next((sizes[unit] / sizes[other] for sizes in _SIZES if unit in sizes and other in sizes), None)


def neighbours(text: str, start: int, end: int) -> tuple[str, str]:
    """The words just before and just after a stretch of text; empty where there is none."""
    before = re.search(r"([^\W\d]+)[ $]*$", text[max(0, start - 24) : start])
    after = re.match(r" ?([^\W\d]+)", text[end : end + 24])
    return before[1].casefold() if before else "", after[1].casefold() if after else ""
