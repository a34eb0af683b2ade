"""Results that are not fields: the stretches to ask about, and whether a question points at its answer."""

import re
from collections.abc import Sequence

from tooltrial.authoring.drafting.server import Step
from tooltrial.authoring.drafting.text import holds, roots
from tooltrial.authoring.journal import key_of

_PASSAGES_PER_RESULT = 4
_LONGEST_LINE = 160
_CODE = re.compile(r"[=(){}<>|#@`_]|[:,]$|--|\.\.")


def pieces_of(text: str) -> list[str]:
    """Lines, sentences and the rows of one-line JSON."""
    return [" ".join(piece.split()) for piece in re.split(r"\n|(?<=[a-z][.!?]) +|(?<=[\]}]), ?", text) if piece.strip()]


def passages_of(step: Step, lines: int, seed: int) -> list[str]:
    """Stretches of a result that is mostly not fields. A lone line of code says too little to ask about."""
    pieces = pieces_of(step.text)
    if step.facts and (re.match(r'[{]|\[\s*[{"]', step.text) or 3 * len(step.facts) >= len(pieces)):
        return []
    pieces = [piece for piece in pieces if piece.partition(":")[0] not in {fact.field for fact in step.facts}]
    stretches = ("\n".join(pieces[at : at + lines]) for at in range(0, len(pieces), lines))
    fitting = [text for text in stretches if len(text.split()) > 2 or ": " in text or lines > 1]
    fitting = [text for text in fitting if len(text) <= _LONGEST_LINE * lines and (lines > 1 or not _CODE.search(text))]
    fitting.sort(key=lambda text: (not re.search(r"\b\d+\b|: ", text), key_of(seed, text)))
    return fitting[:_PASSAGES_PER_RESULT]


def singles_out(question: str, answer: str, pieces: Sequence[str]) -> bool:
    """In the whole result, the lines that share most words with the question all hold the answer."""

    def cues(text: str) -> set[str]:
        return {*roots(text), *re.findall(r"\w[\w./-]*[./\d][\w./-]*\w|\d+", text)}

    asked = cues(question) - cues(answer)
    shared = [len(asked & cues(piece)) for piece in pieces]
    best = [piece for piece, count in zip(pieces, shared, strict=True) if count == max(shared)]
    return (max(shared) > 0 or len(pieces) == 1) and all(holds(piece, answer) for piece in best)


def surroundings(passage: str, pieces: Sequence[str]) -> str:
    """A lone line gets those beside it, so that a second reading has others to choose from."""
    if passage not in pieces:
        return passage
    at = pieces.index(passage)
    return "\n".join(piece[:_LONGEST_LINE] for piece in pieces[max(0, at - 2) : at + 3])
