"""Finds a task's answer or wording in a text, which would then teach the tasks and not the tool."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tooltrial.authoring.tuning.wording import Texts, Wording
from tooltrial.models.tool_checks import definition_text
from tooltrial.records.task import Task

WORDS_IN_A_ROW = 6
_WORD = re.compile(r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?|[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+")
_SAYS_NOTHING = {"", "yes", "no", "true", "false", "none", "a", "i"}
_PROSE = ("question", "content", "goal", "facts", "sql")
_NOT_LABELS = ("metadata", "args", "result")


class Leaks:
    def __init__(self, tasks: Iterable[Task], wording: Wording) -> None:
        self._wording = wording
        self._phrases = dict(found for task in tasks for found in _phrases(task.model_dump()))

    def in_text(self, label: str, text: str) -> str | None:
        """What the text holds. What the tool's definition said before is no leak."""
        tool = self._wording.places[label].tool
        said = "\n".join([self._wording.original[label], definition_text(tool) if tool else ""])
        old, new = (f" {' '.join(_words(one))} " for one in (said, text))
        leaked = (kind for phrase, kind in self._phrases.items() if f" {phrase} " in new and f" {phrase} " not in old)
        return next(leaked, None)

    def without(self, texts: Texts, notice: Callable[[str], None]) -> Texts:
        """For the held-out tasks, once the search is over: a refusal during it would tell the search about them."""
        leaks = {label: leak for label, text in texts.items() if (leak := self.in_text(label, text))}
        for label, leak in leaks.items():
            notice(f"Refused the best text for {label}: it holds a held-out task's {leak}.")
        return {label: text for label, text in texts.items() if label not in leaks}


def _phrases(value: Any, field: str = "") -> Iterator[tuple[str, str]]:
    """At any depth, since a task's turns and checks have questions and answers too."""
    if isinstance(value, dict):
        for name in value.keys() - _NOT_LABELS:
            yield from _phrases(value[name], name)
    elif isinstance(value, list):
        for item in value:
            yield from _phrases(item, field)
    elif field == "assertions" and value and not value.startswith("not-"):
        kind, _, listed = value.partition(":")
        yield from _phrases(listed.split(",") if kind.endswith(("-any", "-all", "-list")) else listed, "expected")
    elif field == "expected" and value is not None:
        if (answer := " ".join(_words(str(value)))) not in _SAYS_NOTHING:
            yield answer, "answer"
    elif field in _PROSE and value and len(words := _words(value)) > 2:
        for start in range(max(1, len(words) - WORDS_IN_A_ROW + 1)):
            yield " ".join(words[start : start + WORDS_IN_A_ROW]), "wording"


def _words(text: str) -> list[str]:
    """Without case or punctuation, and with 1,250.50 as 1250.5."""
    words = [word.replace(",", "") for word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold())]
    return [word.rstrip("0").rstrip(".") if "." in word else word for word in words]
