"""Words, reduced so that their forms compare equal."""

import re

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

_UNIT_NAMES = {
    "km": "kilometer", "kilometre": "kilometer", "m": "meter", "metre": "meter", "cm": "centimeter",
    "centimetre": "centimeter", "mm": "millimeter", "mi": "mile", "ft": "foot", "feet": "foot", "kg": "kilogram",
    "g": "gram", "lb": "pound", "oz": "ounce", "l": "liter", "litre": "liter", "ml": "milliliter", "h": "hour",
    "hr": "hour", "min": "minute", "sec": "second", "f": "fahrenheit", "c": "celsius", "k": "kelvin",
    "rad": "radian", "$": "dollar", "usd": "dollar", "how much": "dollar", "%": "percent",
}  # fmt: skip


def stem(word: str) -> str:
    """Without a plural ending."""
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("ches", "shes", "xes", "sses", "oes")):
        return word[:-2]
    return word[:-1] if len(word) > 2 and word.endswith("s") and not word.endswith("ss") else word


def unit_name(word: str) -> str:
    """One name for a unit's spellings; empty for a word that cannot be a unit."""
    return "" if word in FUNCTION_WORDS - {"个"} else stem(_UNIT_NAMES.get(stem(word), word))


def content_words(text: str) -> set[str]:
    return {stem(word) for word in WORD.findall(text.casefold()) if word not in FUNCTION_WORDS}


def neighbours(text: str, start: int, end: int) -> tuple[str, str]:
    """The words just before and just after a stretch of text; empty where there is none."""
    before = re.search(r"([^\W\d]+)[ $]*$", text[max(0, start - 24) : start])
    after = re.match(r" ?([^\W\d]+)", text[end : end + 24])
    return before[1].casefold() if before else "", after[1].casefold() if after else ""
