"""Bedrock's errors, by what the run should do about them."""

import re

from botocore import exceptions

from tooltrial.models.base import FailureKind, ModelFailure
from tooltrial.models.failures import failure, kind_of_status
from tooltrial.models.suggestions import suggestion_for

_KINDS: dict[str, FailureKind] = {
    "ThrottlingException": "throttled",
    "ServiceQuotaExceededException": "throttled",
    "ModelNotReadyException": "unavailable",
    "AccessDeniedException": "fatal",
    "UnrecognizedClientException": "fatal",
    "InvalidSignatureException": "fatal",
    "ExpiredTokenException": "fatal",
}
# These come as a ValidationException, like a prompt that is too long, but every request would meet them.
_ABOUT_THE_MODEL = re.compile(
    r"(?i)model identifier is invalid|on-demand throughput|at '(request\.)?modelId'|doesn't support the model"
    r"|operation not allowed|end of its life|access to .* is not allowed"
)
_TRY_AGAIN = re.compile(r"(?i)unexpected error.*try your request again")


def bedrock_failure(model: str, error: Exception) -> ModelFailure:
    if isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError | exceptions.IncompleteReadError):
        return failure("unavailable", f"No reply from Bedrock: {error}")
    if not isinstance(error, exceptions.ClientError):  # credentials that could not be refreshed, or a bad endpoint
        return failure("fatal", f"Bedrock cannot be used with these AWS settings: {error}")
    details, http = error.response.get("Error", {}), error.response.get("ResponseMetadata", {})
    code, message = details.get("Code") or "an error", details.get("Message") or "no message"
    if _ABOUT_THE_MODEL.search(message):
        kind: FailureKind = "fatal"
    elif _TRY_AGAIN.search(message):
        kind = "unavailable"
    else:
        kind = _KINDS.get(code) or kind_of_status(http.get("HTTPStatusCode", 500), message)
    hint = f" Try its inference profile, such as us.{model}." if "on-demand throughput" in message else ""
    hint += suggestion_for(model) if kind == "fatal" and "." not in model else ""  # a full id names its vendor
    return failure(kind, f"Bedrock answered {code} for {model}: {message}{hint}", http.get("HTTPHeaders"))
