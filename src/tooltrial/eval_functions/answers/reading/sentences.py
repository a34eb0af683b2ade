"""Splits an answer into sentences, and tells what each is for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

_BREAK = re.compile(
    r"\n"
    r"|(?<!\b[A-Z])(?<!\b[a-z]\.[a-z])(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|No|vs|sq|cu|Rs))(?<!\bMrs)(?<!\b[aA]pprox)(?<!\.\.)"
    r"\.[\"')]?(?= |$)"
    r"|(?<=[°\d][A-Z])\.(?= )|\?(?= |$)|(?<![\d)])!(?= |$)|!(?= [A-Z])"
)


def _opening(words: str) -> re.Pattern[str]:
    return re.compile(rf"[\W_]{{0,6}}(?:{words})", re.IGNORECASE)


ANSWER_MARK = re.compile(
    r"\b(?<!here is the )(?<!here's the )"
    r"(?:answer(?: to (?:your|the|this) (?:question|problem))?|final (?:result|value))\"?"
    r"(?: ?[:=]| (?:is|was|would be|should be|will be)\b:?)"
    r"(?! (?:based|found|in|not|from|as follows|below|given|calculated|obtained|derived|rounded|correct|right)\b)"
    r"(?! (?:clear|simple|straightforward)\b)"
    r"|答案(?:[是为]|应该是|:)|答:",
    re.IGNORECASE,
)
_NAMED_ANSWER = re.compile(r"(?<!here )\bis (?:the|my|our|your) (?:final |correct |right )?answer\b", re.IGNORECASE)
_CONCLUSION = _opening(
    r"(?:so|therefore|thus|hence|finally|in (?:total|all|conclusion|summary)|altogether|overall)\b|所以|因此|综上|故"
)
_CORRECTION = _opening(r"(?:(?:but |no, |oh,? )?wait|actually|correction|oops|sorry|i made (?:a mistake|an error))\b")
_PLAN = _opening(r"(?:to \w+|first(?:ly)?|next|then|now|let(?:'s| us| me)?|step|we (?:need|start)|start)\b|首先|然后")
_CHECK = _opening(
    r"(?:(?:to|let's|let me|(?:we|you) can|as a|quick|double)[ -](?:double-|quickly )?)?"
    r"(?:check|verif|confirm|sanity)|proof\b|验证|检验|验算"
)
_EXPLANATION = _opening(
    r"here(?:'s| is| are) (?:how|why|the (?:breakdown|calculation|step|work|reason))|explanation|reasoning\b|why\b"
    r"|(?:calculation|steps|breakdown|working|details):|how i\b|解释|解析|理由"
)
_REMARK = _opening(
    r"note\b|n\.?b\b|please\b|let me know|feel free|if you(?:'d| (?:need|want|would|meant|prefer|have any))"
    r"|for (?:reference|comparison|context|example)|by the way|keep in mind|remember|fun fact|sources?:|confidence"
    r"|(?:this|that|it)(?:'s| is| was) (?:because|since|based|due|(?:calculat|comput|obtain|deriv|determin)ed|found\b)"
    r"|(?:this|that) (?:\w+ )?(?:uses|assumes|comes from|follows|includes|excludes)|because\b|the next\b"
    r"|i(?:'m| am) \d+%|注[:意]|因为|这是因为"
)


@dataclass(frozen=True)
class Sentence:
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_question(self) -> bool:
        return self.text.endswith("?") and not ANSWER_MARK.search(self.text)

    @cached_property
    def answer_from(self) -> int | None:
        """Where the answer begins, in a sentence that says that it gives the answer."""
        marks = [mark.end() for mark in ANSWER_MARK.finditer(self.text)]
        return marks[-1] if marks else 0 if _NAMED_ANSWER.search(self.text) else None

    @property
    def concludes(self) -> bool:
        return bool(_CONCLUSION.match(self.text))

    @property
    def corrects(self) -> bool:
        return bool(_CORRECTION.match(self.text))

    @property
    def plans(self) -> bool:
        return bool(_PLAN.match(self.text))

    @property
    def is_call(self) -> bool:
        """A tool call that the model wrote out as text."""
        return bool(re.search(r'"(?:arguments|parameters)": ?\{', self.text))

    @property
    def checks(self) -> bool:
        return bool(_CHECK.match(self.text))

    @property
    def explains(self) -> bool:
        return bool(_EXPLANATION.match(self.text))

    @property
    def is_remark(self) -> bool:
        return bool(_REMARK.match(self.text) or re.fullmatch(r"\([^()]*\)\.?", self.text))


def split_sentences(text: str) -> Iterator[Sentence]:
    start = 0
    for end in [*(stop.end() for stop in _BREAK.finditer(text)), len(text)]:
        piece = text[start:end]
        if piece.strip():
            yield Sentence(end - len(piece.lstrip()), piece.strip())
        start = end
