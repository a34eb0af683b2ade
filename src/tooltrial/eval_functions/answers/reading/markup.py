"""Turns Markdown, LaTeX and typographic signs into plain text, in which a box stays as ⟦ and ⟧."""

import html
import re
import unicodedata

_MAX_NESTING = 6
_SIGNS = str.maketrans(
    dict.fromkeys("−‐‑‒–﹣", "-")
    | dict.fromkeys("\u200b\ufeff\r`", "")
    | dict.fromkeys("’‘", "'")
    | dict.fromkeys("“”「」《》", '"')
    | dict.fromkeys("×✕⋅∙", "*")
    | {"，": ", ", "。": ". ", "：": ": ", "；": "; ", "！": "! ", "？": "? ", "⁄": "/"}
    | {sign: " " + unicodedata.normalize("NFKC", sign).replace("⁄", "/") for sign in "½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅐⅛⅜⅝⅞⅑⅒"}
)
_COMMANDS = {
    "times": " * ", "cdot": " * ", "div": " ÷ ", "approx": " ≈ ", "neq": " ≠ ", "pm": " ± ", "pi": "π", "circ": "°",
    "Rightarrow": " → ", "rightarrow": " → ", "implies": " → ", "quad": " ", "left": "", "right": "", "sqrt": "√",
}  # fmt: skip
_GROUP = r"\s?\{([^{}]*)\}"


def _atom(text: str) -> str:
    return text.strip() if re.fullmatch(r" *[-+]?[\w.,√°]+ *", text) else f"({text})"


def _fraction(match: re.Match[str]) -> str:
    return f"{match[1] or ''} {_atom(match[2])}/{_atom(match[3])}".lstrip()


_LATEX = {
    r"\\\\(?![a-zA-Z(\[\])])": "\n",
    r"\\+[()\[\]]|\$\$|\\!|&(?==)|\\(?=[%$&#_*])|\\(?:begin|end)\{[a-z*]+\}": "",
    r"\\[,;: ]": " ",
    r"\{,\}": ",",
    r"\\(?:text[a-z]{0,6}|math[a-z]{2,3}|mbox|operatorname|boldsymbol|underline)" + _GROUP: r"\1",
    r"\\(?:boxed|fbox)" + _GROUP: r"⟦\1⟧",
}
_WORKED_LATEX = {
    r"\\(pi|circ)\b": lambda match: _COMMANDS[match[1]],
    r"(?<=[\d.])\\(?:overline|bar)\{(\d{1,16})\}": lambda match: match[1] * (16 // len(match[1]) + 1),
    r"(?:(\d) ?)?\\[dtc]?frac" + _GROUP * 2: _fraction,
    r"(?:(\d) ?)?\\[dtc]?frac ?(\d)(\d)": _fraction,
    r"(\\sqrt|[\^_])" + _GROUP: lambda match: match[1].replace("\\sqrt", "√") + _atom(match[2]),
}
_MARKDOWN = {
    r"[^\S\n]+": " ",
    r"\]\([^()\s]{1,500}\)": "]",
    r"(?<=[\d)])(?:\*\*| \*\* )(?=[\d(])|<sup>": "^",
    r"(?<![\w*)])(\*{1,3}|_{1,2})(?=\S)([^*_\n]{1,200})(?<=\S)\1(?![\w(])": r"\2",
    r"(?im)<(?:final_)?answer>\s*|^#### (?=[-$\d.,]+$)": "\nAnswer: ",
    r"(?m)^ ?#{1,6} (.*[^\W\d])(?=\n+.)": r"\1:",
    r"\$ ?\((\d[\d,.]*)\)": r"-$\1",  # as accountants write it
    r"(?m)</?[a-z_]{1,20} ?/?>|\$(?!-?\.?\d)|^ ?(?:#{1,6}|>) |\*\*|\^(?=°)": "",
    r"(?m)^ ?[-*+•] ": "• ",
    r"(?<=\d) ?· ?(?=\d)": " * ",
    r"  +": " ",
}
_NUMBERING = re.compile(r"(?m)^ ?\(?(\d{1,2})[.)] (?=\S)")


def to_plain(text: str) -> str:
    text = re.sub(r"&#?\w{2,8};", lambda entity: html.unescape(entity[0]), text)
    if not text.isascii():
        text = re.sub("[₀-₉]+", r"_\g<0>", re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺]+", r"^\g<0>", text))
    text = unicodedata.normalize("NFKC", text.translate(_SIGNS)).replace("−", "-")
    if "\\" in text or "{" in text:
        text = _without_latex(text)
    for pattern, replacement in _MARKDOWN.items():
        text = re.sub(pattern, replacement, text)
    # Only numbers that count up from 1 are a list's: "42. That is the sum." is an answer.
    return (_NUMBERING.sub("• ", text) if {"1", "2"} <= set(_NUMBERING.findall(text)) else text).strip()


def _without_latex(text: str) -> str:
    for _ in range(_MAX_NESTING):  # innermost groups first
        before = text
        for pattern, replacement in (_LATEX | _WORKED_LATEX).items():
            text = re.sub(pattern, replacement, text)
        if text == before:
            break
    return re.sub(r"\\([a-zA-Z]+)", lambda command: _COMMANDS.get(command[1], f" {command[1]}"), text)
