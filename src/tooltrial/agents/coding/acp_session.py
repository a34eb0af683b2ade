"""One question to an agent, through the official SDK of the Agent Client Protocol."""

import asyncio
import re
from typing import Any, cast

from acp import PROTOCOL_VERSION, Client, RequestError, connect_to_agent, schema
from pydantic import ValidationError

from tooltrial.agents.coding.base import Setup
from tooltrial.agents.coding.program import Program
from tooltrial.agents.coding.transcript import Transcript
from tooltrial.records.trial import End, NoAnswer
from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line

_ENDS: dict[str, End] = {"max_turn_requests": "step_limit", "max_tokens": "model_error", "refusal": "model_error"}
_FAILURES = (RequestError, ConnectionError, ValidationError)
_GREETING_SECONDS = 60
_SKILL = re.compile(r"(?i)(activate_)?skill(__|\b)")
_TOOL_SEARCH = re.compile(r"(?i)tool_?search(__|\b)")

_Call = schema.ToolCall | schema.ToolCallUpdate


async def version_of(program: Program, *, needs_http: bool) -> str:
    try:
        async with connect_to_agent(cast(Client, object()), program.stdin, program.stdout) as agent:
            greeting = await asyncio.wait_for(agent.initialize(PROTOCOL_VERSION), _GREETING_SECONDS)
    except TimeoutError:
        raise InputError("The agent gave no greeting. Does its command lack an option such as --acp?") from None
    except _FAILURES as error:
        said = await program.last_words() if isinstance(error, ConnectionError) else one_line(str(error), 300)
        raise InputError(f"The agent's command does not speak the Agent Client Protocol: {said}") from None
    takes = greeting.agent_capabilities and greeting.agent_capabilities.mcp_capabilities
    if needs_http and not (takes and takes.http):
        raise InputError("The agent takes no MCP server over HTTP, which is how it would be given yours.")
    return one_line(f"{info.name} {info.version}", 200) if (info := greeting.agent_info) else "unknown"


class Session:
    """The protocol's client. It offers no files and no terminal, so the agent uses its own, where it runs."""

    def __init__(self, program: Program, transcript: Transcript, setup: Setup) -> None:
        self._program, self._transcript, self._setup = program, transcript, setup
        self._text = ""
        """Since the last call."""
        self._for_servers: set[str] = set()

    async def ask(self, prompt: str) -> str:
        servers = [schema.HttpMcpServer(name=name, url=url, headers=[]) for name, url in self._setup.servers.items()]
        try:
            async with connect_to_agent(cast(Client, self), self._program.stdin, self._program.stdout) as agent:
                await agent.initialize(PROTOCOL_VERSION)
                session = await agent.new_session(str(self._setup.cwd), mcp_servers=[*servers])
                ending = (await agent.prompt(session.session_id, [schema.TextContentBlock(text=prompt)])).stop_reason
        except ConnectionError:
            raise await self._program.broke_off() from None
        except _FAILURES as error:  # the provider's refusals end the trial in the relay, so this is the program's own
            raise NoAnswer("harness_error", f"The agent's program failed: {one_line(str(error), 600)}") from None
        finally:
            answer = self._store_text()
        if not self._transcript.trial.turns:
            raise NoAnswer("harness_error", "The agent ended without asking the model at the endpoint it was given.")
        if ending != "end_turn":
            raise NoAnswer(_ENDS.get(ending, "harness_error"), f"The agent stopped with '{ending}'.")
        return answer

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if isinstance(update, schema.AgentMessageChunk) and isinstance(update.content, schema.TextContentBlock):
            is_retry = (update.field_meta or {}).get("reset")  # Gemini CLI's, after a stream that broke off
            self._text = ("" if is_retry else self._text) + update.content.text
        elif isinstance(update, schema.ToolCallStart | schema.ToolCallProgress):
            self._note(update, is_new=isinstance(update, schema.ToolCallStart))

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """Outside the sandbox, only for the servers' tools and for loading a skill."""
        is_ours = tool_call.tool_call_id in self._for_servers or self._is_for_server(tool_call)
        is_allowed = self._setup.is_confined or is_ours or _is_named(tool_call, _SKILL)
        kinds = ("allow_once", "allow_always") if is_allowed else ("reject_once", "reject_always")
        chosen = next((option.option_id for kind in kinds for option in options if option.kind == kind), None)
        outcome = schema.DeniedOutcome() if chosen is None else schema.AllowedOutcome(option_id=chosen)
        return schema.RequestPermissionResponse(outcome=outcome)

    def _note(self, call: _Call, *, is_new: bool) -> None:
        """The proxy records the calls to servers."""
        if is_new:
            self._store_text()
            if self._is_for_server(call):
                self._for_servers.add(call.tool_call_id)
            else:
                args = call.raw_input if isinstance(call.raw_input, dict) and call.raw_input else {"title": call.title}
                name, counts = call.name or call.kind or "other", not _is_named(call, _TOOL_SEARCH)
                self._transcript.start_builtin(call.tool_call_id, name, args, counts=counts)
        if call.status in ("completed", "failed"):
            blocks = [part.content for part in call.content or () if isinstance(part, schema.ContentToolCallContent)]
            text = "\n".join(block.text for block in blocks if isinstance(block, schema.TextContentBlock))
            self._transcript.end_builtin(call.tool_call_id, text, call.status == "failed")

    def _is_for_server(self, call: _Call) -> bool:
        """The protocol does not say so, but agents name such a call after its tool, or its server and tool."""
        tools = "|".join(re.escape(tool.name) for tool in self._transcript.episode.toolbox.tools)
        server = rf"(Tool: |mcp[_.]+)?({'|'.join(self._setup.servers)})[_./]+"
        return bool(tools) and _is_named(call, re.compile(rf"({server})?({tools})(__|\(| \(|$)"))

    def _store_text(self) -> str:
        text, self._text = self._text, ""
        if text:
            self._transcript.say(text)
        return text


def _is_named(call: _Call, pattern: re.Pattern[str]) -> bool:
    """The model writes the title of a command or an edit, so such a call never counts."""
    names = (call.name, call.tool_call_id, call.title)
    return call.kind in (None, "other") and any(pattern.match(name) for name in names if name)
