"""Takes an answer apart: what it says, what it marks as its answer, and the code, tables and trailers around that."""

import re
from dataclasses import dataclass
from itertools import takewhile

from tooltrial.eval_functions.answers.reading.markup import to_plain

_FENCE = re.compile(r"(?ms)^[ \t]*(```|~~~)[`~]*+ *+([\w+-]*+)[ \t\r]*\n(.*?)(?:\1|\Z)")
_OUTPUT_FENCES = ("", "text", "txt", "plaintext", "markdown", "output", "json", "csv", "math", "latex")
_CODE = re.compile(
    r"`{1,3}(?i:select|with) [^`]{1,2000}`+|(?m:^)select .{1,2000} from .*"
    r"|\b(?:(?:SQL|Query): )?(?:SELECT\s(?=[^;]{0,2000}?\bFROM\b)|WITH \w+ AS\b)[^;\n`]*"
    r"(?:\n(?:[ \t)]|(?:SELECT|FROM|WHERE|GROUP|ORDER|HAVING|LIMIT|JOIN|LEFT|INNER|UNION|AND|ON)\b)[^;\n`]*)*;?"
    r'|\{[^\n]{0,200}"(?:arguments|parameters)": ?\{.*'
)
_TABLE = re.compile(r"(?m)(?:^ ?(?:\|.*\||\+-[-+]*) ?(?:\n|\Z))+")
_OPEN_LINE = re.compile(r"(?im)(:|=|\bis|^(?:final )?answer) ?\n\s*+(?!•|(?:final )?answer\b)")
_BREAK = re.compile(
    r"\n|(?:(?<!\b[A-Z]\.)(?<!\b[a-z]\.[a-z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|vs|sq|Rs)\.)(?<!\bMrs\.)(?<!pprox\.)"
    r"(?<!\b(?:Jan|Feb|Mar|Apr|Aug|Sep|Oct|Nov|Dec)\.)(?<!Sept\.)(?<!\.\.)(?<=[.?!])"
    r"|(?<=\.[\"')])|(?<=[°\d][A-Z]\.)) (?![=≈]|(?<=[\d!]\. |\d! )[a-z])"
)
_LINE = re.compile(r"(?i)^\W*(?:(?:my |the )?final )?answer(?: ?\([^()]*\))? ?(?::|[-—] )|^\W*(?:最终)?答案?:")
_MARK = re.compile(
    r"(?i)\b(?<!here is the )(?<!here's the )(?:answer(?: to (?:your|the|this) \w+)?|final (?:result|value))\"?"
    r"(?: ?[:=]| (?:is|was|would be|should be)\b:?)(?! (?:based|found|in|not|as follows|below|clear|\w+ed)\b)"
    r"|答案(?:[是为]|应该是|:)|^(?=.* is (?:the|my) (?:final |correct )?answer\b(?!:))"
)
_OFFER = re.compile(
    r"(?i)\b(?:let me know|feel free|would you like|do you want|want me to|hope (?:this|that)|happy to(?! help,))\b"
    r"|\bi (?:can|could) (?:also (?!confirm|see|say)|.{0,120}\b(?:if|should) (?:you|that|it|needed|useful|helpful)\b)"
    r"|^if .*, (?:i can|i could|just|please)\b|^如.{0,3}需.*(?:请|我可以)"
)
_NOTE = re.compile(
    r"(?i)^\W*(?:sources?:|references?:|rows \w+ed:|confidence|\[\d+\]:?|i(?:'m| am) \d+%)"
    r"|^\W*(?:(?:the|this|my|i) )?(?:(?:sql )?query |lookup |search |call |request |tool )?(?:fetched|returned|scanned"
    r"|retrieved|used|ran|made|took|executed|completed|finished|(?:execution |query |elapsed )?time:)"
    r"(?: in| about)? (?:[\d.,]+|one|two) ?(?:rows?|records?|results?|quer|tool|calls?|ms\b|s\b|(?:milli)?sec)"
    r"|^\W*\d+ rows?(?: (?:returned|fetched|affected|in set)\b|\))"
)
_CONTINUES = re.compile(r"(?i)•|\W*(?:or|maybe|perhaps|alternatively|(?:but )?it (?:could|might|may))\b")
_SHORT_LINE = 8

CONCLUSION = re.compile(
    r"(?i)\W*(?:(?:so|therefore|thus|hence|finally|in (?:total|all|conclusion|summary)|altogether|overall)\b|所以|因此)"
)
CORRECTION = re.compile(r"(?i)\W*(?:(?:but |no, |oh,? )?wait|actually|correction|oops|i made (?:a mistake|an error))\b")
REFUSAL = re.compile(
    r"(?i)\b(?:i|we)(?: do not| don't| cannot| can't| could not| couldn't|(?:'m| am| was) (?:unable|not able))\b"
    r"|(?:\bnot|n't) (?:provide|include|contain|available|possible to)|\bno (?:information|data)\b|无法|不知道"
)


@dataclass(frozen=True)
class Layout:
    """Each part is a list of plain sentences or rows."""

    prose: list[str]
    marked: list[str]
    """What follows the last `Answer:` or "the answer is", or stands in the last box."""
    has_line: bool
    """The marked part is a closing `Answer:` line."""
    results: list[str]
    """Tables and pasted output."""
    notes: list[str]
    """Sources, timings and counts of rows."""
    code: list[str]
    bold: str


def read_layout(answer: str) -> Layout:
    code: list[str] = []
    results: list[str] = []

    def lift_code(match: re.Match[str]) -> str:
        code.extend(to_plain(match[0]).splitlines())
        return "\n" if "\n" in match[0] or not match[0].startswith("`") else ""

    def lift_table(match: re.Match[str]) -> str:
        results.extend(_rows(match[0]))
        return ".\n"

    def lift_fence(match: re.Match[str]) -> str:
        if _LINE.match(match[3]):
            return match[3]
        if match[2].lower() not in _OUTPUT_FENCES or _CODE.search(match[3]) or re.search(r"\w\(|select ", match[3]):
            code.extend(to_plain(match[3]).splitlines())
        else:
            results.extend(split_sentences(_TABLE.sub(lift_table, to_plain(match[3]))))
        return ".\n"

    text = _TABLE.sub(lift_table, to_plain(_CODE.sub(lift_code, _FENCE.sub(lift_fence, answer))))
    text = _OPEN_LINE.sub(lambda line: line[1] + (": " if line[1].lower().endswith("answer") else " "), text)
    lines = [
        [kept for sentence in split_sentences(line) if (kept := _unoffered(sentence))] for line in text.split("\n")
    ]
    notes = [sentence for line in [*lines, results] for sentence in line if _NOTE.search(sentence)]
    lines = [[sentence for sentence in line if not _NOTE.search(sentence)] for line in lines]
    marked, has_line = _marked(lines)
    return Layout(
        prose=[re.sub("[⟦⟧]", "", sentence) for line in lines for sentence in line],
        marked=[re.sub("[⟦⟧]", "", sentence).strip() for sentence in marked if sentence.strip(" .")],
        has_line=has_line,
        results=[row for row in results if not _NOTE.search(row)],
        notes=notes,
        code=code,
        bold=to_plain("; ".join(re.findall(r"\*\*([^*\n]{1,60})\*\*", answer))),
    )


def split_sentences(text: str) -> list[str]:
    return [sentence for piece in _BREAK.split(text) if (sentence := piece.strip()).strip(".")]


def _unoffered(sentence: str) -> str:
    """Without an offer of more help, which may follow the answer in one sentence."""
    offer = _OFFER.search(sentence)
    if offer is None or offer[0].istitle() or _LINE.match(sentence):  # a title is no offer
        return sentence
    kept = re.match(r"(?i)(?!if )(.*)(?:[,;]| -|—) ?", sentence[: offer.start()])
    return kept[1] if kept else ""


def _rows(table: str) -> list[str]:
    """A single row of values is read as "heading: value" for each column."""
    rows = [line.strip("| ").split("|") for line in table.splitlines() if re.search(r"\w", line)]
    if len(rows) == 2 and not re.search(r"(?<!\w)\d", "".join(rows[0])):
        return [f"{heading.strip()}: {cell.strip()}" for heading, cell in zip(*rows, strict=False)]
    return ["• " + ": ".join(cell.strip() for cell in row) for row in rows]


def _marked(lines: list[list[str]]) -> tuple[list[str], bool]:
    """The last marked part that no correction follows, with any hedge or list that goes on from it."""
    later: list[str] = []
    for line in reversed(lines):
        for at, sentence in reversed(list(enumerate(line))):
            following = [*line[at + 1 :], *later]
            if mark := _LINE.match(sentence):
                value = [sentence[mark.end() :], *line[at + 1 :]]
                goes_on = list(takewhile(_CONTINUES.match, later))
                if not value[0].strip() or not any(more.startswith("•") for more in goes_on):
                    value += goes_on
                is_closing = len(value) > len(following)
                if is_closing or (len(value[0].split()) <= _SHORT_LINE and ":" not in value[0]):
                    return value, is_closing and any(re.search(r"[^\s.]", part) for part in value)
            elif "⟦" in sentence:
                return [sentence[sentence.find("⟦") : sentence.rfind("⟧")]], False
            elif marks := list(_MARK.finditer(sentence)):
                hedges = takewhile(lambda more: _CONTINUES.match(more) and not more.startswith("•"), following)
                return [sentence[marks[-1].end() :], *hedges], False
            elif CORRECTION.match(sentence):
                return [], False
        later = [*line, *later[: _SHORT_LINE * 8]]
    return [], False
