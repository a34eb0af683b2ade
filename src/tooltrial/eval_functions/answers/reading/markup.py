"""Turns Markdown, LaTeX and typographic signs into plain text, and remembers what was boxed or bold."""

import html
import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass, field

_BOX, _END_BOX, _BOLD, _END_BOLD = "\x01\x02\x03\x04"
_MAX_NESTING = 6

_SIGNS = str.maketrans(
    dict.fromkeys("−‐‑‒–﹣", "-")
    | dict.fromkeys("\x01\x02\x03\x04\u200b\ufeff\r`", "")
    | dict.fromkeys("’‘", "'")
    | dict.fromkeys("“”「」《》", '"')
    | dict.fromkeys("×✕⋅∙", "*")
    | {"，": ", ", "。": ". ", "：": ": ", "；": "; ", "！": "! ", "？": "? ", "⁄": "/", "≅": "≈", "≃": "≈"}
    | {sign: " " + unicodedata.normalize("NFKC", sign).replace("⁄", "/") for sign in "½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅐⅛⅜⅝⅞⅑⅒"}
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_COMMANDS = {
    "times": " * ", "cdot": " * ", "div": " ÷ ", "approx": " ≈ ", "simeq": " ≈ ", "sim": " ~ ", "neq": " ≠ ",
    "ne": " ≠ ", "pm": " ± ", "pi": "π", "le": " ≤ ", "leq": " ≤ ", "ge": " ≥ ", "geq": " ≥ ", "lt": " < ",
    "gt": " > ", "circ": "°", "degree": "°", "ldots": "...", "dots": "...", "cdots": "...", "Rightarrow": " → ",
    "rightarrow": " → ", "implies": " → ", "to": " → ", "therefore": " so ", "quad": " ", "qquad": " ", "left": "",
    "right": "", "displaystyle": "", "sqrt": "√",
}  # fmt: skip
_GROUP = r"\s?\{([^{}]*)\}"


def _atom(text: str) -> str:
    text = text.strip()
    return text if re.fullmatch(r"[-+]?[\w.,√°]+", text) else f"({text})"


def _fraction(match: re.Match[str]) -> str:
    whole = f"{match[1]} " if match[1] else ""
    return f"{whole}{_atom(match[2])}/{_atom(match[3])}"


def _repeating(match: re.Match[str]) -> str:
    return match[1] * (16 // len(match[1]) + 1)


_BRACED = [
    (re.compile(r"\\(?:boxed|fbox)" + _GROUP), rf"{_BOX}\1{_END_BOX}"),
    (re.compile(r"\\(?:textbf|mathbf|boldsymbol|bm)" + _GROUP), rf"{_BOLD}\1{_END_BOLD}"),
    (re.compile(r"\\(?:text[a-z]{0,6}|math[a-z]{2,3}|mbox|operatorname|underline|num)" + _GROUP), r"\1"),
    (re.compile(r"\\(?:begin|end)" + _GROUP), ""),
]
_COMPUTED = [
    (re.compile(r"(?<=[\d.])\\(?:overline|bar)\{(\d{1,16})\}"), _repeating),
    (re.compile(r"(?:(\d) ?)?\\[dtc]?frac" + _GROUP * 2), _fraction),
    (re.compile(r"(?:(\d) ?)?\\[dtc]?frac ?(\d)(\d)"), _fraction),
    (re.compile(r"\\sqrt" + _GROUP), lambda match: f"√{_atom(match[1])}"),
    (re.compile(r"([\^_])" + _GROUP), lambda match: match[1] + _atom(match[2])),
]
_LATEX_SPACING = [
    (re.compile(r"\\\\(?![a-zA-Z(\[\])])"), "\n"),
    (re.compile(r"\\+[()\[\]]|\$\$|\\!|&(?==)"), ""),
    (re.compile(r"\\[,;: ]"), " "),
    (re.compile(r"\\([%$&#_*])"), r"\1"),
    (re.compile(r"\{,\}"), ","),
]
_MARKDOWN = [
    (re.compile(r"\]\([^()\s]{1,500}\)"), "]"),
    (re.compile(r"(?<=[\d)])(?:\*\*| \*\* )(?=[\d(])"), "^"),
    (re.compile(r"(?:\*\*\*?|__|<b>|<strong>)([^*\n]{1,300}?)(?:\*\*\*?|__|</b>|</strong>)"), rf"{_BOLD}\1{_END_BOLD}"),
    (re.compile(r"(?<![\w*)])([*_])(?=\S)([^*_\n]{1,200})(?<=\S)\1(?![\w(])"), r"\2"),
    (re.compile(r"<(?:final_)?answer>\s*|^#### (?=\S+$)", re.IGNORECASE | re.MULTILINE), "\nFinal answer: "),
    (re.compile(r"<sup>"), "^"),
    (re.compile(r"</?[a-z_]{1,20} ?/?>|\$(?!-?\.?\d)|^ ?(?:#{1,6}|>) |\*\*", re.MULTILINE), ""),
    (re.compile(r"^ ?[-*+•] ", re.MULTILINE), "• "),
    (re.compile(r"\^°"), "°"),
    (re.compile(r"(?<=\d) ?· ?(?=\d)"), " * "),
]
_NUMBERING = re.compile(rf"^ ?({_BOLD}?)\(?(\d{{1,2}})[.)]({_END_BOLD}?) (?=\S)", re.MULTILINE)
# A line such as "The answer is:" goes on in the next.
_OPEN_LINE = re.compile(rf"(?i)(:|=|\bis|^{_BOLD}?(?:final )?answer)({_END_BOLD}?) ?\n\s*+(?!•)", re.MULTILINE)


@dataclass
class Spans:
    """Stretches of a text, in order and apart."""

    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)

    def add(self, start: int, end: int) -> None:
        self.starts.append(start)
        self.ends.append(end)

    def __contains__(self, position: int) -> bool:
        index = bisect_right(self.starts, position) - 1
        return index >= 0 and position < self.ends[index]


@dataclass(frozen=True)
class Plain:
    text: str
    boxed: Spans
    bold: Spans


def to_plain(text: str) -> Plain:
    text = re.sub(r"[^\S\n]+", " ", _without_latex(_plain_signs(text)))
    for pattern, replacement in _MARKDOWN:
        text = pattern.sub(replacement, text)
    text = _OPEN_LINE.sub(_continue_line, _numbering_as_bullets(text))
    return _lift_marks(re.sub(r" +", " ", text))


def _plain_signs(text: str) -> str:
    text = re.sub(r"&#?\w{2,8};", lambda entity: html.unescape(entity[0]), text)
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺]+", lambda power: "^" + power[0].translate(_SUPERSCRIPTS), text)
    text = re.sub("[₀-₉]+", r"_\g<0>", text)
    return unicodedata.normalize("NFKC", text.translate(_SIGNS))


def _without_latex(text: str) -> str:
    if "\\" not in text and "{" not in text:
        return text
    for pattern, replacement in _LATEX_SPACING:
        text = pattern.sub(replacement, text)
    text = re.sub(r"\\(pi|circ)\b", lambda command: _COMMANDS[command[1]], text)
    for _ in range(_MAX_NESTING):  # innermost groups first
        before = text
        for pattern, replacement in _BRACED:
            text = pattern.sub(replacement, text)
        for pattern, rewrite in _COMPUTED:
            text = pattern.sub(rewrite, text)
        if text == before:
            break
    return re.sub(r"\\([a-zA-Z]+)", lambda command: _COMMANDS.get(command[1], f" {command[1]}"), text)


def _numbering_as_bullets(text: str) -> str:
    """Only numbers that count up from 1 are a list's: "42. That is the sum." is an answer."""
    numbers = {int(match[2]) for match in _NUMBERING.finditer(text)}
    length = next(count for count in range(len(numbers) + 1) if count + 1 not in numbers)
    if length < 2:
        return text
    return _NUMBERING.sub(lambda match: f"• {match[1]}{match[3]}" if int(match[2]) <= length else match[0], text)


def _continue_line(match: re.Match[str]) -> str:
    return f"{match[1]}{':' if match[1].lower().endswith('answer') else ''}{match[2]} "


def _lift_marks(marked: str) -> Plain:
    boxed, bold = Spans(), Spans()
    closes = {_END_BOX: (_BOX, boxed), _END_BOLD: (_BOLD, bold)}
    opened: dict[str, int] = {}
    for lifted, mark in enumerate(re.finditer("[\x01-\x04]", marked)):
        position = mark.start() - lifted
        if mark[0] not in closes:
            opened[mark[0]] = position
        elif closes[mark[0]][0] in opened:
            opener, spans = closes[mark[0]]
            spans.add(opened.pop(opener), position)
    return Plain(re.sub("[\x01-\x04]", "", marked), boxed, bold)
