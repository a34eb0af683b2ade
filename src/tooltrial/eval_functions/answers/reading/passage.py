"""Plain text in which labels are looked up."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from tooltrial.eval_functions.answers.reading.tokens import Token, read_tokens, written_tokens
from tooltrial.eval_functions.answers.reading.words import FUNCTION_WORDS, stem

Span = tuple[int, int]

_FILLERS = FUNCTION_WORDS | {stem(word) for word in FUNCTION_WORDS} | {"answer", "final", "approximately", "called"}
_COMMON_WORDS = FUNCTION_WORDS | {"us"}
_VERB_FOLLOWS = re.compile(r" (?!is\b|or\b|and\b|because\b)[a-z]")


class Passage:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def tokens(self) -> list[Token]:
        return read_tokens(self.text)

    @cached_property
    def written(self) -> list[Token]:
        return written_tokens(self.text)

    @cached_property
    def content(self) -> set[str]:
        return {token.key for token in self.tokens} - _FILLERS

    def has(self, label: str) -> bool:
        return next(self.places(label), None) is not None

    def places(self, label: str) -> Iterator[Span]:
        wanted = passage_of(label)
        if len(label) == 1 and label.isascii() and label.isalpha():
            yield from self._letter(label)
        elif not wanted.tokens:  # signs alone, or a name such as "The The"
            yield from (match.span() for match in re.finditer(rf"(?i)(?<!\w){re.escape(label)}(?!\w)", self.text))
        elif label.casefold() in _COMMON_WORDS and not label.islower() and len(self.tokens) > 1:  # May, US
            runs = _runs(wanted.tokens, self.tokens)
            yield from ((start, end) for start, end in runs if not self.text[start:end].islower())
        else:
            yield from _runs(wanted.tokens, self.tokens)
            if not label.isascii() and not wanted.tokens[0].is_number:  # a numeral in a name, as in 张三
                yield from _runs(wanted.written, self.written)

    def places_of_name(self, name: str) -> Iterator[Span]:
        """A person's name, with middle names added, left out or cut to initials."""
        first, *middle, last = [token.key for token in passage_of(name).written]
        for start, token in enumerate(self.written):
            if token.key != first:
                continue
            following = self.written[start + 1 : start + 4]
            count = next((count for count, other in enumerate(following) if other.key == last), None)
            if count is None or re.search(r"[,;\n]", self.text[token.end : following[count].start]):
                continue
            between = [other.key for other in following[:count]]
            agree = all(a.startswith(b) or b.startswith(a) for a, b in zip(middle, between, strict=False))
            if agree and not any(len(key) > 1 and key in _FILLERS for key in between):
                yield token.start, following[count].end

    def _letter(self, letter: str) -> Iterator[Span]:
        """A choice such as B, and not the article or the pronoun."""
        pattern = rf"(?<![\w'.-])(?:{letter.upper()}(?![\w'+#-])|{letter.lower()}(?=[.)]?$|\)))"
        for match in re.finditer(pattern, self.text):
            if letter.upper() not in "AI" or not _VERB_FOLLOWS.match(self.text, match.end()):
                yield match.span()


@lru_cache(maxsize=1024)
def passage_of(text: str) -> Passage:
    """For labels and questions, which come up again and again."""
    return Passage(text)


def _runs(wanted: list[Token], tokens: list[Token]) -> Iterator[Span]:
    """Runs of whole tokens that spell the label, wherever the spaces fall: "e-mail" is "email"."""
    target = "".join(map(_spelling, wanted))
    for first, token in enumerate(tokens):
        position, last = 0, first
        while last < len(tokens) and target.startswith(spelling := _spelling(tokens[last]), position):
            position += len(spelling)
            if position == len(target):
                if len(target) > 5 or last - first + 1 == len(wanted):  # short words join by chance: "a part", "no on"
                    yield token.start, tokens[last].end
                break
            last += 1


def _spelling(token: Token) -> str:
    return f"<{token.key}>" if token.is_number else token.key
