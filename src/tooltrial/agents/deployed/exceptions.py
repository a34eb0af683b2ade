"""How a trial ends when an outside agent raises, in this process or in a trace."""

import re

from tooltrial.records.trial import End

# By the names that the providers' SDKs give their errors, so that none of them has to be imported.
_ENDS: tuple[tuple[re.Pattern[str], End], ...] = (
    (re.compile(r"GraphRecursionError|MaxTurnsExceeded"), "step_limit"),
    (
        re.compile(r"RateLimitError|Throttling|ServiceUnavailable|Overloaded|APIConnectionError|EndpointConnection"),
        "outage",
    ),
    (re.compile(r"Timeout"), "timeout"),
    (re.compile(r"BadRequestError|ContextOverflow|ValidationException|OutputParserException"), "model_error"),
)
_REFUSED_KEY = re.compile(r"AuthenticationError|NoCredentialsError|ExpiredToken|UnrecognizedClient")


def end_of(error_type: str) -> End:
    """Any other failure is the agent's own, as an HTTP 500 is."""
    return next((end for pattern, end in _ENDS if pattern.search(error_type)), "server_error")


def is_refused_key(error_type: str) -> bool:
    return bool(_REFUSED_KEY.search(error_type))
