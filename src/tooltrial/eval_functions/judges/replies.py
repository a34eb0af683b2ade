"""Asks the judge, and reads its reply strictly: what is not plainly a verdict is unscored, never a default."""

import json
import re
from collections.abc import Mapping
from typing import Any

from tooltrial.eval_functions.base import Judge
from tooltrial.eval_functions.wording import as_json, shorten
from tooltrial.records.messages import without_thinking
from tooltrial.records.score import Score

_REASON_WIDTH = 1000
_MAX_REPLY = 50_000
_OBJECT_START = re.compile(r"^ {0,3}(?:```(?:json)? *)?(?=\{)", re.MULTILINE)
_OBJECT_END = re.compile(r"[ \r]*(?:``` *)?$", re.MULTILINE)


def quoted(text: str, width: int) -> str:
    """Someone else's text as one JSON string, which it cannot break out of."""
    return as_json(shorten(text, width))


async def ask_judge(judge: Judge | None, system: str, prompt: str, key: str, values: Mapping[str, float]) -> Score:
    """The reply must be one JSON object, in which `key` holds one of `values`."""
    if judge is None:
        return Score(value=None, reason="There is no judge: add --judge-model-id ID.")
    reply = await judge.ask(system, prompt)
    spends = list(reply.spends)
    if reply.text is None:
        return Score(value=None, reason=f"The judge failed: {reply.error}", spends=spends)
    verdict = _only_object(without_thinking(reply.text))
    value = values.get(str(verdict.get(key)).strip().casefold())
    if value is None:
        return Score(value=None, reason=f"The judge's reply holds no verdict: {quoted(reply.text, 300)}", spends=spends)
    reason = str(verdict.get("reason") or "The judge gave no reason.")
    return Score(value=value, reason=shorten(reason, _REASON_WIDTH), spends=spends)


def _only_object(reply: str) -> dict[str, Any]:
    """It must stand on lines of its own: an object inside a sentence may be quoted from the answer under test."""
    if len(reply) > _MAX_REPLY:
        return {}
    objects = []
    for start in _OBJECT_START.finditer(reply):
        try:
            found, end = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False).raw_decode(
                reply, start.end()
            )
        except (ValueError, RecursionError):
            return {}
        objects.append(found if _OBJECT_END.match(reply, end) else {})
    return objects[0] if len(objects) == 1 else {}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return dict(pairs)
