"""Where a sentence has a text label: whole, or in a shorter form that loses nothing of it."""

import re
from collections.abc import Iterator
from itertools import groupby

from tooltrial.eval_functions.answers.reading.question import Question
from tooltrial.eval_functions.answers.reading.tokens import find_runs, read_tokens
from tooltrial.eval_functions.answers.reading.words import FUNCTION_WORDS, HAN, neighbours, stem

Span = tuple[int, int]

_FILLERS = FUNCTION_WORDS | {stem(word) for word in FUNCTION_WORDS}
_TITLES = r"President|General|Senator|Captain|Professor|King|Queen|Prince|Princess|Doctor|Dr|Mr|Mrs|Ms|Sir|Dame|Lord"
_LEAD_IN = re.compile(
    r"^(?:(?i:in|at|on|by|to|from|during|around|about|approximately|roughly|typically|usually|an?|his|her|its),? )+"
    rf"(?=\w)|^(?:{_TITLES})\.? (?=\S+ \S)"
)
_ASKS_WHO = re.compile(r"\b(?:who|whom|whose)\b|\b(?:which|what) (?:\w+ )?(?:president|person|author|actor|singer)")
_ASKS_ORDER = re.compile(r"\b(?:order|rank|sort|sequence|top \d)|顺序|排")
_ITEMS = re.compile(r",? (?:and|&) |[,;] (?!\d{4}\b)|、")
_LONG_LABEL = 4


def content(text: str) -> set[str]:
    return {token.key for token in read_tokens(text) if token.key not in _FILLERS}


def whole_places(label: str, text: str) -> Iterator[Span]:
    wanted = read_tokens(label)
    if re.fullmatch("[A-Za-z]", label):  # a choice such as B, and not the article or the pronoun
        verb = r"(?! (?!is\b|or\b|and\b|because\b)[a-z])" if label in "AIai" else ""
        letter = rf"(?<![\w'.-])(?:{label.upper()}(?![\w'+#-]){verb}|{label.lower()}(?=[.)]?$|\)))"
        yield from (match.span() for match in re.finditer(letter, text))
    elif not wanted or (re.fullmatch(f"[{HAN}]+", label) and label in text and not wanted[0].is_number):
        # Signs alone, a name such as "The The", or one with a numeral in it, as 张三.
        edges = ("", "") if wanted else (r"(?<!\w)", r"(?!\w)")
        yield from (match.span() for match in re.finditer(re.escape(label).join(edges), text, re.IGNORECASE))
    else:
        needs_capital = label.casefold() in FUNCTION_WORDS | {"us"} and not label.islower() and " " in text  # May, US
        runs = find_runs(wanted, read_tokens(text))
        yield from ((start, end) for start, end in runs if not (needs_capital and text[start:end].islower()))


def places(label: str, text: str, question: Question) -> Iterator[Span]:
    """The label without its lead-in or its brackets, a person's name cut or filled out, a place without its region."""
    core = _LEAD_IN.sub("", label)
    forms = [label, core, re.sub(r" ?\([^()]*\)", "", core), *re.findall(r"\(([A-Z]{3,})\)", core)]
    for form in filter(None, dict.fromkeys(forms)):
        yield from whole_places(form, text)
    words = forms[2].split()
    if 1 < len(words) <= 4 and all(word[0].isupper() for word in words) and _ASKS_WHO.search(question.text):
        yield from _names(words, text, question)
    if question.asks_place and re.search(", | in ", core):
        for place in (part.split(", ")[0] for part in core.split(" in ")):
            for start, end in whole_places(place, text) if place[:1].isupper() else ():
                region = re.match(r" ?, ([A-Z]\w+)", text[end:])
                if not (region and ", " in core and region[1] not in core):
                    yield start, end


def _names(name: list[str], text: str, question: Question) -> Iterator[Span]:
    """The surname, after no other first name than the label's."""
    given = [token.key for token in read_tokens(" ".join(name[:-1]).replace(".", " "))]
    for start, end in whole_places(name[-1], text) if given and len(name[-1]) > 3 else ():
        word = r"[^\W\d][\w'-]*" if text.islower() else r"[A-ZÀ-Þ][\w'-]*"
        before = re.search(rf"(?:\"?{word}\.?\"? ){{0,4}}$", re.sub(rf"\b(?:{_TITLES})\b", "", text[:start])[-80:])
        said = [token.key for token in read_tokens(before[0].replace(".", " ") if before else "")]
        said = [key for key in said if len(key) == 1 or key not in _FILLERS - {*given}]
        first = next((at for at, key in enumerate(said) if _agree(key, given[0])), 0)
        agrees = all(map(_agree, said[first:], given)) or said[-1:] == given[-1:]
        is_surname = (text.islower() or text[start].isupper()) and not re.match(r" (?!Jr|Sr)[A-Z]", text[end:])
        if agrees and is_surname and name[-1].casefold() not in question.text:
            yield start - (len(before[0]) if before and said else 0), end


def _agree(name: str, other: str) -> bool:
    """Will and W. agree with William, and Paul does not with Paula."""
    short, long = sorted((name, other), key=len)
    return long.startswith(short) and (len(long) - len(short) != 1 or len(short) == 1)


def find_places(label: str, sentences: list[str], question: Question) -> Iterator[tuple[int, Span, bool]]:
    """Each sentence and span with the label in one piece (True); failing any, with its items or words apart."""

    def search(wanted: str) -> list[tuple[int, Span]]:
        return [(at, span) for at, text in enumerate(sentences) for span in places(wanted, text, question)]

    whole, given = search(label), content(question.text)
    yield from ((at, span, True) for at, span in whole)
    items = [item for item in _ITEMS.split(label) if content(item) - given or len(item) == 1]
    if whole or _ASKS_ORDER.search(question.text) or sum(not re.search(r"[^\W\d]{2}", item) for item in items) > 1:
        return
    found = [[(at, s) for at, s in search(item) if not sentences[at].endswith("not ", 0, s[0])] for item in items]
    if found and all(found):
        yield *min(map(min, found)), False
    else:
        yield from ((at, span, False) for at, text in enumerate(sentences) if (span := _described(label, text, given)))


def _described(label: str, text: str, given: set[str]) -> Span | None:
    """Most words of a long label. A short one may lose words at its ends, where no others take their place."""
    words = [token for token in read_tokens(label) if token.key not in _FILLERS or label[token.start :] in ("A", "I")]
    vital = {t.key for t in words if t.is_number or t.key in ("not", "no") or (t.start and label[t.start].isupper())}
    keys, tokens = [_root(token.key) for token in words], read_tokens(text)
    needed = set(keys) - set(map(_root, given))
    said = [at for at, token in enumerate(tokens) if _root(token.key) in keys]
    missing = needed - {_root(tokens[at].key) for at in said}
    if len(label) <= 3 or missing == needed or not vital - given <= {token.key for token in tokens}:
        return None
    if len(needed) >= _LONG_LABEL:
        return (tokens[said[0]].start, tokens[said[-1]].end) if len(missing) * 3 <= len(needed) else None
    if missing and not (len(keys) > 2 and missing <= {"early", "late", "mid", keys[-1]}):
        return None
    for _, group in groupby(enumerate(said), lambda pair: pair[1] - pair[0]):
        run = [at for _, at in group]
        roots = [_root(tokens[at].key) for at in run]
        start, end = tokens[run[0]].start, tokens[run[-1]].end
        beside = zip(neighbours(text, start, end), (roots[0] != keys[0], roots[-1] != keys[-1]), strict=True)
        is_replaced = any(is_cut and content(word) - given for word, is_cut in beside)
        if needed - missing <= set(roots) and roots == [key for key in keys if key in roots] and not is_replaced:
            return start, end
    return None


def _root(key: str) -> str:
    return re.sub(r"(?<=\w{5})(?:ing|ed|er|ion|e|al|ly)$", "", key)


def resembles(label: str, text: str, question: Question) -> bool:
    """Whether the text has much of the label, or the initials of one are in the other."""
    needed, said = content(label) - content(question.text), content(text)
    initials = [
        "".join(re.findall(r"\b[A-Z]", name)).lower()
        for name in re.findall(r"(?:[A-Z]\w+ ?(?:of )?){2,}", f"{label}, {text}")
    ]
    return len(needed & said) * 2 >= max(len(needed), 1) or any(short in said | needed for short in initials)
