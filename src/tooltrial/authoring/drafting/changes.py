"""Tasks that change something, graded by what a read-only tool shows afterwards."""

from collections.abc import Iterator, Sequence
from typing import Any

from tooltrial.authoring.drafting import prompts
from tooltrial.authoring.drafting.brief import NO_CHANGE, UNSTEADY, UNUSABLE, Brief, Dropped
from tooltrial.authoring.drafting.explorer import Explorer, required_of
from tooltrial.authoring.drafting.lead import Drafted
from tooltrial.authoring.drafting.questions import arguments_of, given, purpose_of, worded
from tooltrial.authoring.drafting.server import Step
from tooltrial.authoring.drafting.text import leaves
from tooltrial.authoring.journal import key_of
from tooltrial.eval_functions.state.holding import Contents
from tooltrial.records.tools import ToolDefinition

_LONGEST_SETUP = 3


class Changes:
    def __init__(self, explorer: Explorer) -> None:
        self._explorer = explorer
        self._worlds: list[tuple[Step, ...]] = []
        """Calls that have worked in turn. They give a later call something to edit or delete."""

    async def draft(self, tool: ToolDefinition, attempt: int) -> Drafted:
        explorer = self._explorer
        worlds = [world for world in self._worlds if world[0].tool.server == tool.server] or [()]
        setup = worlds[attempt % len(worlds)]
        proposed = await explorer.proposals(tool, setup)
        if not proposed:
            raise Dropped(UNUSABLE)
        change, shown, check = await self._watch(setup, tool, proposed[0])
        if not check:
            raise Dropped(NO_CHANGE if change.result else UNUSABLE)
        if (await self._watch(setup, tool, proposed[0]))[2] != check:
            raise Dropped(UNSTEADY)
        if len(setup) < _LONGEST_SETUP and "absent" not in check:
            self._worlds.append((*setup, change))
            explorer.add(shown)
        arguments = arguments_of(change)
        checked = [value for value in (*check.get("expected", ()), *check.get("absent", ())) if value in change.values]
        card = f"Action: {purpose_of(tool)}\n{given(arguments)}"
        brief = Brief(explorer.server.tools, card, arguments, quoted=checked)
        request = await worded(explorer.writer, prompts.REQUEST, card)
        brief.check(request)
        fields = {
            "question": request,
            "setup_calls": [step.call for step in setup] or None,
            "expected_calls": [change.call],
            "check_calls": [check],
            "group": "change",
            "cluster": "c" + key_of(change.call)[:8],
        }
        return Drafted(fields, brief.check)

    async def _watch(
        self, setup: Sequence[Step], tool: ToolDefinition, args: dict[str, Any]
    ) -> tuple[Step, Step, dict[str, Any]]:
        """Makes the change on a fresh server. Also gives the look that shows most of it, and that look as a check."""
        async with self._explorer.server.session(setup) as send:
            looks = list(self._looks(tool, args))
            before = [await send(*look) for look in looks]
            change = await send(tool, args)
            after = [await send(*look) for look in looks] if change.result else []
        named, earlier = _texts(change), [text for step in setup for text in _texts(step)]
        best: tuple[int, Step, dict[str, Any]] = 0, change, {}
        for old, new in zip(before, after, strict=False):
            was, now = (set(filter(Contents(one.result or "").holds, (*named, *earlier))) for one in (old, new))
            if new.result and (changed := len((was ^ now) & set(named))) > best[0]:
                # What the set-up made and the change left must stay, so that a careless agent is wrong.
                lists = {"expected": sorted(now), "absent": sorted((was - now) & set(named))}
                best = changed, new, new.call | {name: texts for name, texts in lists.items() if texts}
        return change, best[1], best[2]

    def _looks(self, tool: ToolDefinition, args: dict[str, Any]) -> Iterator[tuple[ToolDefinition, dict[str, Any]]]:
        """Read-only calls that need no arguments, or only the change's own, or that have worked before."""
        values = dict(leaves(args)) | args
        for reader in self._explorer.server.readers:
            if reader.server == tool.server:
                if set(required_of(reader)) <= values.keys():
                    yield reader, {name: values[name] for name in required_of(reader)}
                known = next((step for step in self._explorer.steps if step.tool is reader), None)
                if known and known.args:
                    yield reader, known.args


def _texts(step: Step) -> list[str]:
    return [str(value).strip() for _, value in leaves(step.args) if type(value) in (str, int) and str(value).strip()]
