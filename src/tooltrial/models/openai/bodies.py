"""What the replies of OpenAI's two APIs have in common."""

import json
from collections.abc import Callable
from typing import Any

from tooltrial.models.failures import unreadable
from tooltrial.models.openai.errors import error_in_reply
from tooltrial.models.replies import Draft, usage_from
from tooltrial.records.usage import Usage


def read_body(model: str, content: bytes, read: Callable[[Any], Draft]) -> Draft:
    """`read` may take the JSON's shape for granted: any other shape is the endpoint's fault."""
    text, body = content.decode(errors="replace"), None
    try:
        body = json.loads(text)
        if body.get("error"):
            raise error_in_reply(model, body["error"])
        return read(body)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        said = f"The endpoint's reply for {model} holds no answer: {text}"
        raise unreadable(error, said, read_usage(body)) from None


def read_usage(body: Any) -> Usage | None:
    usage = body.get("usage") if isinstance(body, dict) else None
    if not isinstance(usage, dict):
        return None
    names = ("prompt", "completion") if "prompt_tokens" in usage else ("input", "output")
    prompt, output, total = (usage.get(f"{name}_tokens") for name in (*names, "total"))
    if isinstance(prompt, int) and isinstance(output, int) and isinstance(total, int):
        output = max(output, total - prompt)  # some endpoints count reasoning, which is billed, only in the total
    details = usage.get(f"{names[0]}_tokens_details")
    details = details if isinstance(details, dict) else {}
    return usage_from(prompt, output, details.get("cached_tokens"), details.get("cache_write_tokens"))
