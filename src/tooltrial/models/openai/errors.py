"""An OpenAI-compatible endpoint's errors, by what the run should do about them."""

import re
from collections.abc import Mapping

from tooltrial.models.base import FailureKind, ModelFailure
from tooltrial.models.failures import failure, kind_of_status

# The status alone misleads: an empty balance is a 429 at OpenAI, and a bad key or model is a 400 elsewhere.
_FATAL = re.compile(
    r"(?i)insufficient_quota|billing_(hard_limit|not_active)|arrearage|credit balance|insufficient (balance|credits)"
    r"|invalid_api_key|api key not valid|incorrect api key"
    r"|model_not_found|model not exist|invalid model|not a valid model|unknown model"
)
_ABOUT_THIS_REQUEST = re.compile(
    r"(?i)request too large|requires moderation|content_filter|context_length_exceeded|invalid_prompt"
)
_HINTS = {401: " Check OPENAI_API_KEY.", 404: " Check the model id and OPENAI_BASE_URL, which usually ends in /v1."}


def refusal(model: str, status: int, error: object, headers: Mapping[str, str] | None = None) -> ModelFailure:
    """`error` is the reply's error object, or its text."""
    message, code = _message_and_code(error)
    kind = _kind(status, f"{code} {message}")
    sentence = f"The endpoint answered {status} for {model}: {message.rstrip('.')[:4000]}.{_HINTS.get(status, '')}"
    return failure(kind, sentence, headers)


def error_in_reply(model: str, error: object) -> ModelFailure:
    """Gateways send an error with status 200, and put the real status in its code."""
    _, code = _message_and_code(error)
    status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else 429 if "rate_limit" in code else 502
    return refusal(model, status, error)


def unreachable(url: str, error: BaseException) -> ModelFailure:
    cause = error.__cause__ or error
    return failure("unavailable", f"No reply from {url}: {str(cause) or type(cause).__name__}")


def _kind(status: int, said: str) -> FailureKind:
    if _FATAL.search(said):
        return "fatal"
    return "rejected" if _ABOUT_THIS_REQUEST.search(said) else kind_of_status(status, said)


def _message_and_code(error: object) -> tuple[str, str]:
    if isinstance(error, list) and error:
        error = error[0]
    if isinstance(error, dict) and error.get("error"):
        error = error["error"]
    if not isinstance(error, dict):
        return str(error or "no message"), ""
    return str(error.get("message") or error.get("detail") or error), str(error.get("code") or error.get("type") or "")
