"""Claude Code, through `claude -p` and its stream of JSON events."""

import json
import os
from typing import Any

from tooltrial.agents.coding.base import NO_LIMIT_SECONDS, CodingAgent, Invocation, Setup
from tooltrial.agents.coding.program import Program
from tooltrial.agents.coding.transcript import Transcript
from tooltrial.agents.deployed.reported_calls import reported_call, result_text
from tooltrial.models.anthropic import ANTHROPIC
from tooltrial.models.replies import usage_from
from tooltrial.records.trial import NoAnswer, Turn
from tooltrial.records.usage import Usage
from tooltrial.system.retries import MAX_RETRY_AFTER_SECONDS

_QUIET = (
    *("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY"),
    *("DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER"),
)
_PASSED_ON = (
    *("ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_MAX_RETRIES"),
    *("CLAUDE_CODE_MAX_OUTPUT_TOKENS", "ENABLE_TOOL_SEARCH"),
)
_ALLOWED_WHEN_CONFINED = ("Bash", "Edit", "Write", "Read", "Glob", "Grep", "NotebookEdit")
_TOOL_SEARCH = "ToolSearch"
_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "refusal")
# It gives up on these with no HTTP status, as on a dead endpoint. But a server's long results can cause them.
_OWN_DOING = (
    "prompt_too_long",
    "blocking_limit",
    "rapid_refill_breaker",
    "image_error",
    "malformed_tool_use_exhausted",
)
_MCP_CONFIG = ".tooltrial-mcp.json"
_TOKENS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_TOTALS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")

Event = dict[str, Any]


class ClaudeCode(CodingAgent):
    executable = "claude"
    install = "npm install -g @anthropic-ai/claude-code --allow-scripts=@anthropic-ai/claude-code"
    services = {"anthropic": ANTHROPIC}  # noqa: RUF012
    known_settings = (*CodingAgent.known_settings, "reasoning_effort")

    def invocation(self, setup: Setup) -> Invocation:
        allowed = [*(f"mcp__{name}" for name in setup.servers), "Skill", *_ALLOWED_WHEN_CONFINED * setup.is_confined]
        options = {
            "--output-format": "stream-json",
            "--model": self.model_name,
            "--mcp-config": str(setup.home / _MCP_CONFIG),
            "--setting-sources": "user,project",
            "--permission-mode": "dontAsk",
            "--allowedTools": ",".join(allowed),
            "--max-turns": str(setup.max_turns),
            "--tools": None if self.has_builtin_tools else "",
            "--effort": self.arm.model_settings.get("reasoning_effort"),
            "--append-system-prompt": self.arm.system_prompt or None,
        }
        args = ["-p", "--verbose", "--include-partial-messages", "--strict-mcp-config", "--no-session-persistence"]
        args += [word for name, value in options.items() if value is not None for word in (name, value)]
        is_token = setup.endpoint.key_source == "ANTHROPIC_AUTH_TOKEN"
        env = {
            **dict.fromkeys(_QUIET, "1"),
            "CLAUDE_CODE_MAX_RETRIES": "7",  # as for our own agent
            **{name: os.environ[name] for name in _PASSED_ON if name in os.environ},
            "MCP_TOOL_TIMEOUT": str(NO_LIMIT_SECONDS * 1000),
            "ANTHROPIC_BASE_URL": setup.endpoint.url,
            "ANTHROPIC_AUTH_TOKEN" if is_token else "ANTHROPIC_API_KEY": setup.endpoint.key,
        }
        servers = {name: {"type": "http", "url": url} for name, url in setup.servers.items()}
        return Invocation(args, env, {_MCP_CONFIG: json.dumps({"mcpServers": servers})})

    async def converse(self, program: Program, transcript: Transcript, setup: Setup) -> str:
        """A task that it left running in the background can bring a second result, so the last counts."""
        stream, result = _Stream(transcript), None
        question = transcript.trial.messages[-1].text
        async for event in program.events(f" {question}" if question.startswith("/") else question):  # no command
            if event.get("subtype") == "api_retry":
                self._note_retry(event, transcript)
            elif event.get("type") == "result":
                result = event
            else:
                stream.read(event)
        if result is None:
            raise await program.broke_off()
        transcript.book_total([_usage(total, _TOTALS) for total in result.get("modelUsage", {}).values()])
        if result.get("subtype") == "error_max_turns":
            raise NoAnswer("step_limit", f"No answer within {setup.max_turns} turns.")
        said = result.get("result") or " ".join(result.get("errors", ()))
        status = result.get("api_error_status")
        if not status and (stream.is_cut_off or result.get("terminal_reason") in _OWN_DOING):
            raise NoAnswer("model_error", said or "The model's reply was cut off.")
        if result.get("is_error"):
            raise self.refusal(transcript, status, said or str(result.get("subtype")))
        return said

    def _note_retry(self, event: Event, transcript: Transcript) -> None:
        """Its wait is nobody's latency, and does not run down the time limit."""
        status, pause = event.get("error_status"), event.get("retry_delay_ms", 0) / 1000
        message = f"HTTP {status} ({event.get('error')})."
        self.stop_if_fatal(status, message)
        if pause > MAX_RETRY_AFTER_SECONDS:
            raise self.refusal(transcript, status, f"{message} It was told to wait {pause:.0f} s.")
        transcript.episode.clock.credit(pause)


class _Stream:
    """Each block of a reply is an event of its own, with the reply's id and its opening usage."""

    def __init__(self, transcript: Transcript) -> None:
        self.is_cut_off = False
        self._transcript = transcript
        self._turns: dict[str, tuple[Turn, Event]] = {}
        self._streaming: dict[str | None, str] = {}
        self._for_servers: dict[str, Event] = {}

    def read(self, event: Event) -> None:
        subagent = event.get("parent_tool_use_id")
        match event:
            case {"type": "stream_event", "event": {"type": "message_start", "message": message}}:
                self._begin(message, subagent)
            case {"type": "stream_event", "event": {"type": "message_delta", "usage": usage, "delta": delta}}:
                turn, opening = self._turns[self._streaming[subagent]]
                closing = {name: count for name, count in usage.items() if count}
                self._transcript.book(turn, _usage(opening | closing, _TOKENS))
                self.is_cut_off = delta.get("stop_reason") in _CUT_OFF
            case {"type": "stream_event"}:
                self._transcript.heard()
            case {"type": "assistant", "message": message} if message.get("model") != "<synthetic>":
                self._begin(message, subagent)
                for block in message["content"]:
                    self._read_block(block)
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    if block.get("type") == "tool_result":
                        self._read_result(block)
                self._transcript.keep_budget()

    def _begin(self, message: Event, subagent: str | None) -> None:
        if message["id"] not in self._turns:
            usage, model = message.get("usage") or {}, f"anthropic:{message.get('model')}" if subagent else None
            turn = self._transcript.turn(_usage(usage, _TOKENS), model)
            self._turns[message["id"]], self._streaming[subagent] = (turn, usage), message["id"]

    def _read_block(self, block: Event) -> None:
        match block:
            case {"type": "text", "text": text}:
                self._transcript.say(text)
            case {"type": "tool_use", "id": id, "name": name} if name.startswith("mcp__"):
                self._for_servers[id] = block
            case {"type": "tool_use", "id": id, "name": name, "input": args}:
                self._transcript.start_builtin(id, name, args, counts=name != _TOOL_SEARCH)

    def _read_result(self, block: Event) -> None:
        transcript, id, content = self._transcript, block["tool_use_id"], block.get("content", "")
        if (use := self._for_servers.pop(id, None)) is None:
            transcript.end_builtin(id, content, bool(block.get("is_error")))
        elif block.get("is_error") and all(call.id != id for call in transcript.trial.calls):  # it never left
            call = reported_call(use["name"], use["input"], transcript.episode.toolbox.tools, id=id)
            call.status, call.result = "error" if call.server else "unknown_tool", result_text(content)
            transcript.start(call)
            transcript.end(call)


def _usage(counts: Event, names: tuple[str, ...]) -> Usage | None:
    fresh, output, read, written = (counts.get(name) or 0 for name in names)
    return usage_from(fresh + read + written, output, read, written)
