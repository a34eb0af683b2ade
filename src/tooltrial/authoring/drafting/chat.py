"""Requests that no tool should serve, each with a word from a tool's name as bait."""

import re
from collections.abc import Iterator
from functools import partial

from tooltrial.authoring.drafting import prompts
from tooltrial.authoring.drafting.brief import AMBIGUOUS, Brief, Dropped
from tooltrial.authoring.drafting.explorer import Explorer
from tooltrial.authoring.drafting.lead import Drafted, Lead
from tooltrial.authoring.drafting.questions import worded
from tooltrial.authoring.drafting.text import words
from tooltrial.authoring.journal import key_of

_KINDS = {"its meaning": "mean|defin", "a rhyme": "rhym|poem|verse|couplet", "a translation": "say|translat|word for"}
_POINTS_AT_DATA = re.compile(r"(?i)[\d/]|\b(my|our|this|these|current|latest|today)\b")


def chat_leads(explorer: Explorer) -> Iterator[Lead]:
    """A kind of request that some tool does serve, such as a translation, is left out."""
    tools = explorer.server.tools
    offered = " ".join(f"{tool.name} {tool.description.partition('.')[0]}" for tool in tools)
    kinds = [kind for kind, signs in _KINDS.items() if not re.search(rf"(?i)\b({signs})", offered)]
    for bait in dict.fromkeys(word for tool in tools for word in words(tool.name)[-1:]):
        for kind in kinds:
            yield Lead("chat", "", key_of(explorer.seed, bait, kind), partial(_draft, explorer, bait, kind), kind, bait)


async def _draft(explorer: Explorer, bait: str, kind: str) -> Drafted:
    card = f"Word: {bait}\nKind: {kind}"

    def check(wording: str) -> None:
        Brief([tool for tool in explorer.server.tools if tool.name != bait], card, quoted=[bait]).check(wording)
        if _POINTS_AT_DATA.search(wording) or not re.search(_KINDS[kind], wording, re.IGNORECASE):
            raise Dropped(AMBIGUOUS)

    question = await worded(explorer.writer, prompts.CHAT, card)
    check(question)
    fields = {"question": question, "expected_calls": [], "group": "no-tool", "cluster": "c" + key_of(bait, kind)[:8]}
    return Drafted(fields, check)
