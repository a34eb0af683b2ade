"""An arm's worked examples, as they would go under a strategy: so that every arm is taught the same."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from tooltrial.agents.few_shot import dialogues
from tooltrial.backends.code.functions import function_name, identifier
from tooltrial.backends.wrappers.coded import RUN_CODE
from tooltrial.backends.wrappers.searched import SEARCH, found_text
from tooltrial.records.arm import Arm
from tooltrial.records.conditions import Strategy
from tooltrial.records.messages import CallRequest, Message


def examples_under(strategy: Strategy, arm: Arm) -> list[Message]:
    """No server runs yet, so only the arm's filters can tell which examples call a tool that it lacks."""
    rewrite = _with_search if strategy == "tool_search" else _as_code
    usable = [one for one in dialogues(arm.examples) if all(_passes(name, arm) for name in _called(one))]
    return [message for dialogue in usable for message in rewrite(dialogue)]


def _with_search(dialogue: Sequence[Message]) -> Iterator[Message]:
    yield dialogue[0]
    if names := _called(dialogue):
        query = " ".join(names).replace("_", " ")
        search = CallRequest(id=f"s{dialogue[1].calls[0].id[1:]}", name=SEARCH.alias, args={"query": query})
        yield Message(role="assistant", calls=[search])
        yield Message(role="tool", call_id=search.id, text=found_text(names))
    yield from dialogue[1:]


def _as_code(dialogue: Sequence[Message]) -> Iterator[Message]:
    for message in dialogue:
        calls = [call.model_copy(update={"name": RUN_CODE, "args": {"code": _code(call)}}) for call in message.calls]
        yield message.model_copy(update={"calls": calls})


def _code(call: CallRequest) -> str:
    arguments = (f"{identifier(name)}={value!r}" for name, value in call.args.items())
    return f"{function_name(_bare(call.name))}({', '.join(arguments)})"


def _called(dialogue: Sequence[Message]) -> list[str]:
    return list(dict.fromkeys(_bare(call.name) for message in dialogue for call in message.calls))


def _passes(name: str, arm: Arm) -> bool:
    only, skip = (any(fnmatchcase(name, _bare(one)) for one in some) for some in (arm.only_tools, arm.skip_tools))
    return (only or not arm.only_tools) and not skip


def _bare(label: str) -> str:
    """Without its server."""
    return re.split("[./]", label)[-1]
